"""The paths on which a moving base may come to rest, if it gets one more command and then zero.

A base cannot change its speed or its turning rate at once, and it is only known how weakly it
brakes at worst. So it leaves the commanded arc, by more or less, and each of these is followed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Footprint, Numbers, Points, Velocity
from rcan_depth.mapping.motion import BRISK, approach, axis_of
from rcan_depth.settings.gate import Braking

# Speed is revised on the gate's next tick or reading, which adds to the base's own delay.
REVISION_S = 0.1
# How fast a base gains and loses speed, and then turning rate, in its worst decelerations.
_BASES = (
    (BRISK, 1, BRISK, 1),
    (BRISK, 1, 1, 1),
    (BRISK, 1, 2, 2),
    (BRISK, 1, 2 * BRISK, 2 * BRISK),
    (1, BRISK, BRISK, 1),
)
_STEP_M = 0.05
_MAX_STEPS = 40


class Paths(NamedTuple):
    """Poses in the robot's frame, indexed [base, step]."""

    times_s: Numbers
    places: Points
    facings: Points  # of length 1

    def seen_along(self, points: Points) -> Points:
        """Take points, fixed or one for each step, into every pose: [point, base, step]."""
        return np.asarray((points - self.places) * self.facings.conjugate())


def stop_time_s(velocity: Velocity, braking: Braking) -> float:
    """Return how long the base takes to lose this velocity."""
    return max(
        abs(velocity.linear) / braking.deceleration_mps2,
        abs(velocity.yaw) / braking.turn_deceleration_radps2,
    )


def horizon_s(velocity: Velocity, braking: Braking) -> float:
    """Return how long this velocity would take over the path on which the base comes to rest."""
    return braking.delay_s + REVISION_S + stop_time_s(velocity, braking) / 2


def factor_to_rest(free_s: float, command: Velocity, braking: Braking, end: float = 0.0) -> float:
    """Return the share of a command from which the base slows to the share `end` in time.

    `free_s` is how long the whole command could go on.
    """
    reaction_s, stop_s = braking.delay_s + REVISION_S, stop_time_s(command, braking)
    reach = free_s + stop_s * end**2 / 2
    return max(2 * reach / (reaction_s + math.sqrt(reaction_s**2 + 2 * stop_s * reach)), end)


def stopping_paths(
    body: Footprint,
    velocity: Velocity,
    under_way: Sequence[tuple[float, Velocity]],
    command: Velocity,
    braking: Braking,
) -> Paths:
    """Follow the base through the commands under way, each for its time, and this one, to rest."""
    worst = (braking.deceleration_mps2, braking.turn_deceleration_radps2)
    knots = []
    for base in _BASES:
        for axis, rate in enumerate(worst):
            gain, loss = base[2 * axis] * rate, base[2 * axis + 1] * rate
            first = acting = axis_of(velocity, axis)
            for duration_s, target in under_way:
                acting = approach(acting, axis_of(target, axis), gain, loss, duration_s)
            last = approach(acting, axis_of(command, axis), gain, loss, REVISION_S)
            knots.append((first, acting, last, loss / max(abs(last), 1e-9)))
    firsts, actings, lasts, decays = np.array(knots, complex).T[:, :, None]

    delay_s, zero_s = max(braking.delay_s, 1e-9), braking.delay_s + REVISION_S
    total_s = zero_s + 1 / float(decays.real.min())
    peaks = np.abs(np.array(knots, complex)[:, :3]).reshape(-1, 2, 3).max(axis=(0, 2))
    steps = min(int((peaks[0] + peaks[1] * body.reach_m) * total_s / _STEP_M) + 4, _MAX_STEPS)
    step_s = total_s / steps
    middles_s = (np.arange(steps) + 0.5) * step_s
    delayed = np.minimum(middles_s / delay_s, 1)
    revised = np.minimum(np.maximum(middles_s - delay_s, 0) / REVISION_S, 1)
    left = np.maximum(1 - np.maximum(middles_s - zero_s, 0) * decays.real, 0)
    moves = (firsts + (actings - firsts) * delayed + (lasts - actings) * revised) * (left * step_s)

    turns = moves[1::2].real
    headings = turns.cumsum(axis=1)
    places = (moves[::2] * np.exp(1j * (headings - turns / 2))).cumsum(axis=1)
    return Paths(middles_s + step_s / 2, places, np.exp(1j * headings))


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
