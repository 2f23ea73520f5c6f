"""Predicts the paths on which a base may stop, if it gets one more command and then zero.

A base cannot change its speed or its turning rate at once, and only its weakest braking is known.
It therefore leaves the commanded arc by an unknown amount. Several plausible bases are simulated,
with one path for each.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rcan_depth.base.motion import BRISK, approach, axis_of
from rcan_depth.geometry import Footprint, Numbers, Points, Velocity
from rcan_depth.settings.gate import REVISION_S, Braking

# Pairs of (acceleration, deceleration), as multiples of the weakest deceleration: first for speed,
# then for turning. `_SPEEDS` and `_TURNS` pick one pair of each for every simulated base.
_RATES = (((BRISK, 1), (1, BRISK)), ((BRISK, 1), (1, 1), (2, 2), (2 * BRISK, 2 * BRISK)))
_SPEEDS, _TURNS = np.array([0, 0, 0, 0, 1]), np.array([0, 1, 2, 3, 0])
_STEP_M = 0.05
_MAX_STEPS = 40


class Paths(NamedTuple):
    """Poses in the robot's frame, indexed [base, step]."""

    times_s: Numbers
    places: Points
    facings: Points  # of length 1

    def skidded(self, pivot_m: float) -> Paths:
        """Return the paths of a skidding base, which turns about a point this far ahead."""
        return self._replace(places=self.places + pivot_m * (1 - self.facings)) if pivot_m else self

    def seen_along(self, points: Points) -> Points:
        """Transform points, fixed or one for each step, into every pose: [point, base, step]."""
        return np.asarray((points - self.places) * self.facings.conjugate())


def stop_time_s(velocity: Velocity, braking: Braking) -> float:
    """Return how long the base takes to lose this velocity."""
    return max(
        math.hypot(velocity.x, velocity.y) / braking.deceleration_mps2,
        abs(velocity.yaw) / braking.turn_deceleration_radps2,
    )


def horizon_s(velocity: Velocity, braking: Braking) -> float:
    """Return the stopping distance, reaction included, as a time at this velocity."""
    return braking.delay_s + braking.revision_s + stop_time_s(velocity, braking) / 2


def factor_to_rest(free_s: float, command: Velocity, braking: Braking, end: float = 0.0) -> float:
    """Return the share of a command from which the base slows to the share `end` in time.

    `free_s` is how long the whole command could go on.
    """
    reaction_s, stop_s = braking.delay_s + braking.revision_s, stop_time_s(command, braking)
    reach = free_s + stop_s * end**2 / 2
    return max(2 * reach / (reaction_s + math.sqrt(reaction_s**2 + 2 * stop_s * reach)), end)


def committed(
    body: Footprint,
    twist: Velocity,
    velocity: Velocity,
    under_way: Sequence[tuple[float, Velocity]],
    braking: Braking,
) -> tuple[float, float]:
    """Predict the motion that the commands already sent will cause, on a base with a long delay.

    The prediction covers the base's delay, except for its last REVISION_S. Return the distance, as
    a time at `twist`, and the final speed, as a fraction of `twist`.

    Braking by the present gap alone would overshoot, since those commands were for a larger gap.
    """

    def along(other: Velocity) -> float:
        return other.x * twist.x + other.y * twist.y + other.yaw * twist.yaw * body.reach_m**2

    if not (whole := along(twist)):
        return 0.0, 0.0
    way_s, share, left_s = 0.0, along(velocity) / whole, braking.delay_s - REVISION_S
    for duration_s, sent in under_way:
        if (time_s := min(duration_s, left_s)) > 0:
            target, lost = along(sent) / whole, time_s / stop_time_s(twist, braking)
            before, share = max(share, target), max(share - lost, target)
            way_s, left_s = way_s + (before + share) / 2 * time_s, left_s - time_s
    return max(way_s, 0), max(share, 0)


def without_committed(braking: Braking) -> Braking:
    """Return the braking settings without the part of the delay that `committed` covers."""
    return replace(braking, delay_s=REVISION_S) if braking.delay_s > REVISION_S else braking


def stopping_paths(
    body: Footprint,
    velocity: Velocity,
    under_way: Sequence[tuple[float, Velocity]],
    command: Velocity,
    braking: Braking,
) -> Paths:
    """Simulate the commands already sent, each for its duration, then this one, then a stop."""
    worst = (braking.deceleration_mps2, braking.turn_deceleration_radps2)
    delay_s, zero_s = max(braking.delay_s, 1e-9), braking.delay_s + braking.revision_s
    knots, stops_s, peaks = [], [], [0.0, 0.0]
    for axis, rate in enumerate(worst):
        first, asked = axis_of(velocity, axis), axis_of(command, axis)
        targets = [(duration_s, axis_of(target, axis)) for duration_s, target in under_way]
        for gain, loss in _RATES[axis]:
            acting = first
            for duration_s, target in targets:
                acting = approach(acting, target, gain * rate, loss * rate, duration_s)
            last = approach(acting, asked, gain * rate, loss * rate, braking.revision_s)
            knots.append((first, acting - first, last - acting))
            stops_s.append([max(abs(last), 1e-9) / (loss * rate)])
            peaks[axis] = max(peaks[axis], abs(first), abs(acting), abs(last))

    total_s = zero_s + max(stops_s)[0]
    steps = min(int((peaks[0] + peaks[1] * body.reach_m) * total_s / _STEP_M) + 4, _MAX_STEPS)
    step_s = total_s / steps
    middles_s = np.arange(0.5, steps) * step_s
    # The share of each change that has come about by each step, and of the speed that is left.
    shares = (middles_s - [[-1], [0], [delay_s]]) * [[1], [1 / delay_s], [1 / braking.revision_s]]
    left = np.maximum(np.minimum(1 - (middles_s - zero_s) / stops_s, 1), 0)
    moves = np.dot(knots, np.maximum(np.minimum(shares, 1), 0)) * (left * step_s)

    turns = moves[len(_RATES[0]) :].real[_TURNS]
    headings = turns.cumsum(axis=1)
    places = (moves[_SPEEDS] * np.exp(1j * (headings - turns / 2))).cumsum(axis=1)
    return Paths(middles_s + step_s / 2, places, np.exp(1j * headings))


def reach_box(
    body: Footprint, twists: Sequence[Velocity], braking: Braking
) -> tuple[complex, complex]:
    """Return two corners of a box that holds the body on any path between these twists and rest."""
    speed_mps, yaw = (max([abs(axis_of(each, axis)) for each in twists]) for axis in (0, 1))
    way_m = speed_mps * horizon_s(Velocity(x=speed_mps), braking)
    turn_rad = yaw * horizon_s(Velocity(yaw=yaw), braking)
    # A turn adds a share of the way, and of the body's reach, in any direction.
    swing = min(turn_rad, 2) * (way_m + body.reach_m - body.radius_m) * (1 + 1j)
    xs, ys = [0, *(each.x for each in twists)], [0, *(each.y for each in twists)]
    time_s, (low, high) = way_m / (speed_mps or 1), body.bounds
    return (
        low + complex(min(xs), min(ys)) * time_s - swing,
        high + complex(max(xs), max(ys)) * time_s + swing,
    )


def first_touched(body: Footprint, paths: Paths, points: Points, margins_m: Numbers) -> int | None:
    """Return the index of a point that some path brings within its margin."""
    local = paths.seen_along(points[:, None, None]).reshape(len(points), paths.places.size)
    low, high = body.bounds
    local_m, reach_m = local - (low + high) / 2, margins_m[:, None]
    half = (high - low) / 2
    in_box = (np.abs(local_m.real) < half.real + reach_m) & (
        np.abs(local_m.imag) < half.imag + reach_m
    )
    if not in_box.any():
        return None
    which = np.nonzero(in_box)[0]
    room_m = body.gaps_m(local[in_box]) - margins_m[which]
    return int(which[room_m.argmin()]) if room_m.min() < 0 else None
