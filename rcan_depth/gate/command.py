"""The held command, which can only ever be turned down."""

from __future__ import annotations

import math

from rcan_depth.geometry import ZERO, Velocity, is_valid


class HeldCommand:
    """Holds one command, from its arrival until it is dropped or replaced."""

    def __init__(self) -> None:
        self.asked = ZERO  # stays after a drop, to show what was blocked
        self.live = ZERO
        self.sent = ZERO
        self.asked_s = -math.inf
        self._factor_sent = 0.0

    def take(self, arrived_s: float, command: Velocity) -> None:
        """Make this the live command. An invalid one becomes zero."""
        self.asked = self.live = command if is_valid(command) else ZERO
        self.asked_s, self._factor_sent = arrived_s, math.inf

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
