"""Everything around the robot: solids, the ground and people."""

from __future__ import annotations

import math
from dataclasses import dataclass

from rcan_depth.demo.world.scene import Solid
from rcan_depth.demo.world.terrain import FLAT, Terrain
from rcan_depth.demo.world.walker import Walker

_ROCKING_HZ = 1.5


@dataclass
class World:
    """A scenario may replace any part while it runs."""

    solids: tuple[Solid, ...] = ()
    terrain: Terrain = FLAT
    walkers: tuple[Walker, ...] = ()
    rocking_deg: float = 0.0  # how far the robot's body rocks each way

    def people(self, now_s: float) -> list[Solid]:
        """Return the walkers' solids."""
        return [solid for walker in self.walkers for solid in walker.solids(now_s)]

    def body_pitch_rad(self, now_s: float) -> float:
        """Return how far the body is pitched down."""
        return math.radians(self.rocking_deg) * math.sin(math.tau * _ROCKING_HZ * now_s)
