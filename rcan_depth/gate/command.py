"""Holds the current velocity command. After it arrives, its speed can only be reduced."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rcan_depth.base.steering import Steering
from rcan_depth.collision.limit import Limit
from rcan_depth.geometry import ZERO, Velocity, is_valid
from rcan_depth.settings.shared import Body

_LATE = (
    'commands arrive late by their stamps, and count as zero: the link lags, or their sender '
    'repeats a stamp. If its clock was set back, call safety/clear'
)
_UNDRIVABLE = 'a car cannot turn on the spot, move sideways, or steer beyond robot.max_steer_deg'


class HeldCommand:
    """Holds one command, from its arrival until it is dropped or replaced.

    `asked` is the command as it arrived. `live` is what the gate still tries to carry out, after
    steering. `sent` is the last output, which is `live` scaled by the strictest limit.
    """

    def __init__(self, robot: Body) -> None:
        self._steering = Steering(robot) if robot.wheelbase_m else None
        self.asked = ZERO  # stays after a drop, to show what was blocked
        self.live = ZERO
        self.sent = ZERO
        self.asked_s = -math.inf
        self._factor_sent = 0.0
        self._is_late = self._is_undrivable = self.is_steered = False

    def take(self, arrived_s: float, command: Velocity, *, is_late: bool = False) -> None:
        """Make this the live command. One that is invalid or late becomes zero."""
        self.asked = command if is_valid(command) else ZERO
        self.live = ZERO if is_late else self.asked
        self.asked_s, self._factor_sent, self._is_late = arrived_s, math.inf, is_late
        self.is_steered = False
        if self._steering:
            drivable = self._steering.drivable(self.live)
            self._is_undrivable = drivable.flushed() != self.live.flushed()
            self.live = drivable

    def steer(self, twist: Velocity | None) -> None:
        """Replace the command that has just arrived with the assist's twist, if there is one."""
        if twist is not None:
            self.live, self.is_steered = twist, True

    def limits(self) -> Iterator[Limit]:
        """Yield a limit for a command that is steered, impossible for a car, or late."""
        if self.is_steered and self.live != ZERO:
            yield Limit('assist', 'steering past an obstacle, or back to the heading asked for', 1)
        if self._is_undrivable and self.asked != ZERO:
            yield Limit('steering', _UNDRIVABLE, 0 if self.live == ZERO else 1)
        if self._is_late and self.asked != ZERO:
            yield Limit('late', _LATE)

    def drop(self) -> None:
        """End the live command, so that only a new one moves the robot."""
        self.live = ZERO

    def expire(self) -> None:
        """End the live command because commands have ceased."""
        self.asked = self.live = ZERO

    def output(self, factor: float) -> Velocity | None:
        """Return what must be sent now: a new command, or the live one at a lower factor."""
        if self.live == ZERO and self.sent != ZERO:
            factor = 0.0
        if factor >= self._factor_sent:
            return None
        self.sent = self.live.scaled(factor)
        self._factor_sent = 0.0 if self.sent == ZERO else factor
        return self.sent
