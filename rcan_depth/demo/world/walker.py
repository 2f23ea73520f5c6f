"""A simulated person who walks."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from rcan_depth.demo.world.scene import Box, Finish, Post, Solid

_CLOTHES = Finish((130, 70, 50))
_STRIDE_HZ = 0.9
CHANGE_S = 0.5  # the time that a person takes to turn, stop or start: about one step


class Walker(NamedTuple):
    """A person who follows a fixed path, and never avoids the robot."""

    start: complex  # where they are at time 0
    velocity: complex
    has_legs: bool = False  # else they are one column, 0.4 m across
    changes: tuple[tuple[float, complex], ...] = ()  # when their velocity changes, and by what
    facing_rad: float | None = None  # else they face the way that they walk

    def place(self, now_s: float) -> complex:
        """Return where their centre is."""
        place = self.start + self.velocity * now_s
        for at_s, change in self.changes:
            share = _share_done(now_s - at_s)
            place += change * share * (now_s - at_s - share * CHANGE_S / 2)
        return place

    def velocity_at(self, now_s: float) -> complex:
        """Return how fast their centre moves."""
        return self.velocity + sum(by * _share_done(now_s - at_s) for at_s, by in self.changes)

    def solids(self, now_s: float) -> list[Solid]:
        """Return their shape. Each leg swings from rest to twice the walking speed."""
        place, velocity = self.place(now_s), self.velocity_at(now_s)
        heading_rad = self.facing_rad
        if heading_rad is None:
            heading_rad = cmath.phase(velocity or self.velocity)
        if not self.has_legs:
            return [Post(place, 0.2, (0, 1.7), _CLOTHES)]
        rate = math.tau * _STRIDE_HZ
        leg = velocity * math.sin(rate * now_s) / rate + cmath.rect(0.1, heading_rad) * 1j
        return [
            *(Post(place + side * leg, 0.07, (0, 0.85), _CLOTHES) for side in (-1, 1)),
            Box.at(place, 0.25 + 0.45j, (0.85, 1.7), heading_rad, _CLOTHES),
        ]

    def __str__(self) -> str:
        shape = 'two legs' if self.has_legs else 'a column'
        changes = ''.join(f', changed by {by:.2f} at {at_s:.2f} s' for at_s, by in self.changes)
        return f'{shape} from {self.start:.2f} at {self.velocity:.2f} m/s{changes}'


def _share_done(since_s: float) -> float:
    return min(max(since_s / CHANGE_S, 0), 1)
