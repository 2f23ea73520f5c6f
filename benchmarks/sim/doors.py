"""A sliding door in a wall that runs across the x axis."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

from rcan_depth.demo.world.scene import Box, Solid, Span
from sim.rooms import TALL

_LEAF_M = 0.04
_WALL_END_M = 6.0
_FLUSH_M = 0.002  # so that a leaf inside the wall does not show through it


class Door(NamedTuple):
    """Its leaves slide into the wall."""

    face_m: float  # of the wall
    opening: Span  # between the jambs
    ways: tuple[int, ...] = (1,)  # to which side each leaf slides; two leaves are (-1, 1)
    speed_mps: float = 0.5  # of each leaf
    wall_m: float = 0.12
    recess_m: float = 0.0

    @classmethod
    def varied(cls, random: Random, face_m: float, half_width_m: float) -> Door:
        """Draw one that leaves 10 to 50 cm on each side of a body."""
        right_m, left_m = (half_width_m + random.uniform(0.1, 0.5) for _ in range(2))
        ways, wall_m = random.choice([(1,), (-1,), (-1, 1), (-1, 1)]), random.uniform(0.1, 0.3)
        recess_m = random.choice([0, random.uniform(0.02, wall_m - _LEAF_M - 0.01)])
        return cls(face_m, (-right_m, left_m), ways, random.uniform(0.2, 0.8), wall_m, recess_m)

    @property
    def jambs(self) -> tuple[Solid, ...]:
        """The wall to both sides."""
        x, (right_m, left_m) = (self.face_m, self.face_m + self.wall_m), self.opening
        return Box(x, (-_WALL_END_M, right_m), TALL), Box(x, (left_m, _WALL_END_M), TALL)

    def leaves(self, since_s: float) -> tuple[Solid, ...]:
        """Return the leaves, this long after they began to slide."""
        (right_m, left_m), face_m = self.opening, self.face_m + self.recess_m + _FLUSH_M
        width_m = (left_m - right_m) / len(self.ways)
        slid_m = min(max(since_s, 0) * self.speed_mps, width_m)
        edges_m = [right_m + n * width_m + way * slid_m for n, way in enumerate(self.ways)]
        return tuple(Box((face_m, face_m + _LEAF_M), (y, y + width_m), TALL) for y in edges_m)
