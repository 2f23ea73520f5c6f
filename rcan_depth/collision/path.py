"""Computes what fraction of a command is safe among points in the robot's frame."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcan_depth.collision.stopping import factor_to_rest
from rcan_depth.collision.sweep import contact_times_s
from rcan_depth.geometry import Footprint, Numbers, Points, Pose, Velocity
from rcan_depth.mapping.cells import UNDER_BODY_M
from rcan_depth.settings.gate import Braking

_AT_REST_M = 0.005
# A robot that is already inside its margin may keep its present gap, rounded down to this step. A
# tolerance for noise instead of rounding would let it creep closer on every cycle.
_GAP_STEP_M = 0.005
_SAME_CLUSTER_M = 0.35  # a wall keeps its gap for this far on, which is beyond any standoff
_HALVINGS = 5


class Obstacles(NamedTuple):
    """Points, the room to leave around each, and which of them a sensor sees now."""

    places: Points
    margins_m: Numbers
    in_view: NDArray[np.bool_]

    def only(self, which: Any) -> Obstacles:
        """Return some of them."""
        return Obstacles(self.places[which], self.margins_m[which], self.in_view[which])


def shrink_margins_to_gap(body: Footprint, obstacles: Obstacles, command: Velocity) -> Obstacles:
    """Shrink each obstacle's margin to the present gap, so that a robot inside it can still move.

    A point that touches the body gets a margin of -Inf, and is ignored. If the command pushes into
    such a point, it gets +Inf, and blocks the command.
    """
    places, margins_m, in_view = obstacles
    near = (np.abs(places) <= margins_m + (body.reach_m + _GAP_STEP_M)).nonzero()[0]
    if not len(near):
        return obstacles
    gaps_m = body.gaps_m(places[near])
    if not (is_inside := gaps_m <= margins_m[near]).any():
        return obstacles
    kept_m = (np.ceil(gaps_m[is_inside] / _GAP_STEP_M - 1e-6) - 1).clip(1) * _GAP_STEP_M
    is_same_cluster = np.abs(places[:, None] - places[near[is_inside]]) < _SAME_CLUSTER_M
    margins_m = np.minimum(margins_m, np.where(is_same_cluster, kept_m, math.inf).min(axis=1))
    if not (touches := gaps_m <= margins_m[near]).any():
        return Obstacles(places, margins_m, in_view)
    touching, gaps_m = near[touches], gaps_m[touches]
    pushes = _closes_in(body, command, places[touching], gaps_m)
    # What lies well inside the outline may be anywhere about the body, so only away is safe.
    toward = (places[touching] * command.linear.conjugate()).real
    pushes = np.where(gaps_m < -UNDER_BODY_M, toward >= 0, pushes)
    pushes |= in_view[touching] & (gaps_m < 0) & (toward > 0)
    margins_m[touching] = np.where(pushes, math.inf, -math.inf)
    return Obstacles(places, margins_m, in_view)


def needs_skid(
    body: Footprint, command: Velocity, skidding: Velocity, places: Points, within_m: float
) -> NDArray[np.bool_]:
    """Return a mask of the close points that the command clears only if the base skids."""
    gaps_m = body.gaps_m(places)
    if (is_close := gaps_m < within_m).any():
        gripped, skidded = (_closes_in(body, each, places, gaps_m) for each in (command, skidding))
        is_close &= gripped & ~skidded
    return np.asarray(is_close)


def _closes_in(
    body: Footprint, command: Velocity, places: Points, gaps_m: Numbers
) -> NDArray[np.bool_]:
    """Return a mask of the points that the body gets closer to as the command starts."""
    nudged = Pose().driven(command, _GAP_STEP_M / max(body.top_speed_mps(command), 1e-9))
    return np.asarray(body.gaps_m(nudged.to_local(places)) < gaps_m - _GAP_STEP_M / 100)


def touch_times_s(body: Footprint, command: Velocity, obstacles: Obstacles) -> Numbers:
    """Return how long the command can go on before the body is at each point's margin."""
    places, margins_m, _ = obstacles
    times_s = contact_times_s(body, command, places, np.minimum(np.abs(margins_m), 2))
    times_s[margins_m == -math.inf] = math.inf
    return times_s


def factor_for(free_s: float, body: Footprint, command: Velocity, braking: Braking) -> float:
    """Return the share of the command from which the robot comes to rest in time."""
    if free_s == math.inf:
        return math.inf
    is_there = free_s * body.top_speed_mps(command) <= _AT_REST_M
    return 0.0 if is_there else factor_to_rest(free_s, command, braking)


def greatest_factor(most: float, is_safe: Callable[[float], bool]) -> float:
    """Find the largest safe factor by bisection. `most` is known to be unsafe."""
    if not is_safe(0.0):
        return 0.0
    low, high = 0.0, most
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_safe(middle) else (low, middle)
    return low
