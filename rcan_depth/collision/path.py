"""How much of a command is safe among given points. Pure: all is in the robot's frame."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcan_depth.collision.stopping import Paths, factor_to_rest
from rcan_depth.collision.sweep import contact_times_s
from rcan_depth.geometry import Footprint, Numbers, Points, Pose, Velocity
from rcan_depth.settings.gate import Braking

_AT_REST_M = 0.005
# Inside its margin a robot may keep its gap, rounded down to this. Were it not rounded, a
# tolerance for noise would let the robot close in by that much at every step.
_GAP_STEP_M = 0.005
_MOVER_MARGIN_M, _MOVER_SPREAD_MPS, _MOVER_LEAD_S = 0.12, 0.08, 0.45
_HALVINGS = 5


class Obstacles(NamedTuple):
    """Points, the room to leave around each, and which of them a sensor sees now."""

    places: Points
    margins_m: Numbers
    in_view: NDArray[np.bool_]

    def only(self, which: NDArray[np.bool_]) -> Obstacles:
        """Return some of them."""
        return Obstacles(self.places[which], self.margins_m[which], self.in_view[which])


def yielding(body: Footprint, obstacles: Obstacles, command: Velocity) -> Obstacles:
    """Shrink the margins to the gap that the robot has, so that it is never trapped in them.

    A point that touches the body gets no margin (-Inf), or a boundless one (+Inf) if the command
    pushes into it.
    """
    places, margins_m, in_view = obstacles
    near = np.flatnonzero(np.abs(places) <= body.reach_m + margins_m + _GAP_STEP_M)
    if not len(near):
        return obstacles
    gaps_m = body.gaps_m(places[near])
    if not (is_inside := gaps_m <= margins_m[near]).any():
        return obstacles
    kept_m = (math.ceil(gaps_m[is_inside].min() / _GAP_STEP_M - 1e-6) - 1) * _GAP_STEP_M
    margins_m = np.minimum(margins_m, max(kept_m, _GAP_STEP_M))
    if not (touches := gaps_m <= margins_m[near]).any():
        return Obstacles(places, margins_m, in_view)
    touching, gaps_m = near[touches], gaps_m[touches]
    nudged = Pose().driven(command, _GAP_STEP_M / max(body.top_speed_mps(command), 1e-9))
    pushes = body.gaps_m(nudged.to_local(places[touching])) < gaps_m - _GAP_STEP_M / 100
    is_ahead = (places[touching] * command.linear.conjugate()).real > 0
    pushes |= in_view[touching] & (gaps_m < 0) & is_ahead
    margins_m[touching] = np.where(pushes, math.inf, -math.inf)
    return Obstacles(places, margins_m, in_view)


def free_times_s(
    body: Footprint, command: Velocity, obstacles: Obstacles, leads_m: Numbers
) -> Numbers:
    """Return how long the command can go on before the robot must be at rest for each point.

    It rests a lead before the margin when it drives, and at the margin when it turns on the spot.
    """
    places, margins_m, _ = obstacles
    times_s = contact_times_s(body, command, places, np.minimum(np.abs(margins_m), 2))
    times_s[margins_m == -math.inf] = math.inf
    return times_s - leads_m * (abs(command.linear) / body.top_speed_mps(command) ** 2)


def factor_for(free_s: float, body: Footprint, command: Velocity, braking: Braking) -> float:
    """Return the share of the command from which the robot comes to rest in time."""
    if free_s == math.inf:
        return math.inf
    is_there = free_s * body.top_speed_mps(command) <= _AT_REST_M
    return 0.0 if is_there else factor_to_rest(free_s, command, braking)


def met_mover(
    body: Footprint, paths: Paths, movers: Sequence[tuple[complex, complex, float]]
) -> complex | None:
    """Return the place of a mover who would reach the robot before it is at rest."""
    for place, velocity, radius_m in movers:
        gap_m = float(body.gaps_m(np.array([place]))[0]) - radius_m
        margin_m = min(_MOVER_MARGIN_M, max(gap_m - _GAP_STEP_M, 0.03))
        margins_m = margin_m + _MOVER_SPREAD_MPS * paths.times_s
        times_s = paths.times_s + np.array([[[0]], [[_MOVER_LEAD_S]]])
        local = paths.seen_along(place + velocity * times_s)
        if (body.gaps_m(local.ravel()).reshape(local.shape) < radius_m + margins_m).any():
            return place
    return None


def greatest_factor(most: float, is_safe: Callable[[float], bool]) -> float:
    """Search below a share of the command that is known not to be safe."""
    if not is_safe(0.0):
        return 0.0
    low, high = 0.0, most
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_safe(middle) else (low, middle)
    return low
