"""Height profiles for `Terrain`: a ramp, a step down and a door sill."""

from __future__ import annotations

import math

from rcan_depth.demo.world.terrain import Profile


def ramp(at_m: float, slope_deg: float, length_m: float = 2.0) -> Profile:
    """Return a ramp between two levels. A negative slope leads down."""
    return (at_m, 0), (at_m + length_m, length_m * math.tan(math.radians(slope_deg)))


def drop(at_m: float, depth_m: float) -> Profile:
    """Return one step down: 0.1 m makes a kerb, and 1.2 m a loading dock."""
    return (at_m, 0), (at_m, -depth_m)


def sill(at_m: float, height_m: float = 0.01, width_m: float = 0.08) -> Profile:
    """Return a low bar, as in a doorway."""
    return (at_m, 0), (at_m, height_m), (at_m + width_m, height_m), (at_m + width_m, 0)
