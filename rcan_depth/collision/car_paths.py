"""The paths on which a car may come to rest. They take the place of `stopping_paths`.

A car follows its present steering angle until the wheels have turned. Each path keeps the command
until the wheels have reached its angle, and then brakes. A car that sets off beside a wall with its
wheels turned toward it is therefore slowed until they are straight, and not stopped at the wall.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rcan_depth.base.motion import BRISK, approach
from rcan_depth.base.steering import Steering
from rcan_depth.collision.stopping import Paths
from rcan_depth.geometry import Numbers, Velocity
from rcan_depth.settings.gate import Braking

_STEP_M = 0.05
_MAX_STEPS = 40


def held_s(steering: Steering, command: Velocity, braking: Braking) -> float:
    """Return how long the paths keep a command before they brake."""
    return max(steering.settling_s(command), braking.revision_s) if command.x else 0.0


def car_paths(
    steering: Steering,
    velocity: Velocity,
    under_way: Sequence[tuple[float, Velocity]],
    command: Velocity,
    braking: Braking,
) -> Paths:
    """Simulate the commands already sent, each for its duration, then this one, then a stop."""
    commands = [*under_way, (held_s(steering, command, braking), command)]
    knots_s, speeds_mps = _speed_profile(velocity.x, commands, braking.deceleration_mps2)
    way_m = max(map(abs, speeds_mps)) * knots_s[-1]
    steps = min(int(way_m / _STEP_M) + 4, _MAX_STEPS)
    step_s = knots_s[-1] / steps
    middles_s = np.arange(0.5, steps) * step_s

    moves_m = np.interp(middles_s, knots_s, speeds_mps) * step_s
    turns = moves_m * np.tan(_angles_rad(steering, commands, middles_s)) / steering.wheelbase_m
    headings = turns.cumsum(axis=1)
    places = (moves_m * np.exp(1j * (headings - turns / 2))).cumsum(axis=1)
    return Paths(middles_s + step_s / 2, places, np.exp(1j * headings))


def _speed_profile(
    speed_mps: float, commands: Sequence[tuple[float, Velocity]], deceleration_mps2: float
) -> tuple[list[float], list[float]]:
    """Return times and speeds, for a base that is quick to gain speed and slow to lose it."""
    knots_s, speeds_mps = [0.0], [speed_mps]
    for duration_s, command in commands:
        gain, before = BRISK * deceleration_mps2, speeds_mps[-1]
        after = approach(before, command.x, gain, deceleration_mps2, duration_s).real
        change_s = abs(after - before) / (
            deceleration_mps2 if (after - before) * before < 0 else gain
        )
        knots_s += [knots_s[-1] + min(change_s, duration_s), knots_s[-1] + duration_s]
        speeds_mps += [after, after]
    rest_s = knots_s[-1] + max(abs(speeds_mps[-1]) / deceleration_mps2, 1e-6)
    return [*knots_s, rest_s], [*speeds_mps, 0.0]


def _angles_rad(
    steering: Steering, commands: Sequence[tuple[float, Velocity]], times_s: Numbers
) -> Numbers:
    """Return the steering angle [path, time], for each way in which the wheels may behave."""
    low_rad, high_rad, rate = steering.low_rad, steering.high_rad, steering.rate_radps
    # Slow wheels from either end of the range and from its middle, and quick wheels.
    middle_rad = (low_rad + high_rad) / 2
    starts = [(low_rad, rate), (middle_rad, rate), (high_rad, rate), (middle_rad, BRISK * rate)]
    angles_rad, rates = np.array(starts * 2).T[:, :, None]
    straightens = np.repeat([True, False], len(starts))[:, None]  # at a zero command

    result, begins_s = np.zeros((len(angles_rad), len(times_s))), 0.0
    for duration_s, command in [*commands, (times_s[-1], Velocity())]:
        targets_rad = (
            steering.angle_for(command) if command.x else np.where(straightens, 0, angles_rad)
        )
        turns_rad = rates * np.append(np.maximum(times_s - begins_s, 0), duration_s)
        moved_rad = angles_rad + np.clip(targets_rad - angles_rad, -turns_rad, turns_rad)
        result = np.where(times_s >= begins_s, moved_rad[:, :-1], result)
        angles_rad, begins_s = moved_rad[:, -1:], begins_s + duration_s
    return result
