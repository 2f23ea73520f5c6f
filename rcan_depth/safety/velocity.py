"""A velocity command, and the only ways in which the gate changes one."""

from __future__ import annotations

import math
from typing import NamedTuple

# No robot is this fast, and arithmetic on larger numbers can overflow.
_ABSURD_SPEED = 1e6


class Velocity(NamedTuple):
    """The six axes of a Twist."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    def scaled(self, factor: float) -> Velocity:
        """Scale all axes alike, so that the path keeps its curve."""
        if factor >= 1:
            return self
        return Velocity(*(axis * factor for axis in self)) if factor > 0 else ZERO

    def factor_within(self, speed_mps: float, turn_radps: float) -> float:
        """Return the greatest factor, up to 1, that keeps within both limits."""
        speed, turn = math.hypot(*self[:3]), math.hypot(*self[3:])
        return min(
            speed_mps / speed if speed > speed_mps else 1.0,
            turn_radps / turn if turn > turn_radps else 1.0,
        )


ZERO = Velocity()


def is_valid(velocity: Velocity) -> bool:
    """Whether no axis is NaN, infinite or absurd."""
    return all(abs(axis) < _ABSURD_SPEED for axis in velocity)
