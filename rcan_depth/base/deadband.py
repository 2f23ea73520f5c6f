"""Handles a base that ignores slow commands: its configured deadband, and detecting one."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rcan_depth.geometry import Velocity
from rcan_depth.settings.shared import Body

# No deadband is wider than this, so a base that ignores more has another fault.
_WIDEST = {'robot.min_speed_mps': 0.45, 'robot.min_turn_radps': 0.6}
_UNITS = {'robot.min_speed_mps': 'm/s', 'robot.min_turn_radps': 'rad/s'}
_WORKING_SHARE = 0.8  # only commands under this fraction of a followed one can be in the deadband


def least_factor(command: Velocity, robot: Body) -> float:
    """Return the smallest factor of a command at which the base still moves.

    Return 0 if the base has no deadband, or would ignore even the whole command. The linear speed
    decides while the robot drives, and the turning rate in a turn on the spot.
    """
    speed_mps, turn_radps = abs(command.linear), abs(command.yaw)
    if speed_mps and speed_mps >= robot.min_speed_mps:
        return robot.min_speed_mps / speed_mps
    if turn_radps and turn_radps >= robot.min_turn_radps:
        return robot.min_turn_radps / turn_radps
    return 0.0


def is_in_deadband(command: Velocity, robot: Body) -> bool:
    """Whether a command drives, or turns on the spot, more slowly than the base can."""
    if command.linear:
        return abs(command.linear) < robot.min_speed_mps
    return abs(command.yaw) < robot.min_turn_radps


class IgnoredCommands:
    """Notices a base that stands still at slow commands, so that odometry is not blamed."""

    def __init__(self) -> None:
        self._ignored: dict[str, float] = {}  # by parameter, the fastest command that was ignored
        self._followed = dict.fromkeys(_WIDEST, math.inf)  # and the slowest that was followed

    def __bool__(self) -> bool:
        return bool(self._ignored)

    def note(self, command: Velocity, *, is_followed: bool) -> None:
        """Take in a command that the base has had time to follow."""
        parameter = 'robot.min_speed_mps' if command.linear else 'robot.min_turn_radps'
        speed = abs(command.linear or command.yaw)
        if is_followed:
            self._followed[parameter] = min(self._followed[parameter], speed)
            if speed <= self._ignored.get(parameter, 0):
                del self._ignored[parameter]
        elif speed <= min(_WIDEST[parameter], _WORKING_SHARE * self._followed[parameter]):
            self._ignored[parameter] = max(self._ignored.get(parameter, 0), speed)
        else:
            self._ignored.clear()

    def warnings(self) -> Iterator[str]:
        """Yield a warning that names the deadband parameter to set."""
        for parameter, speed in self._ignored.items():
            yield (
                f'the base stood still at commands of up to {speed:.2f} {_UNITS[parameter]}; '
                f'if it ignores slow commands, set {parameter} to the least that moves it'
            )
