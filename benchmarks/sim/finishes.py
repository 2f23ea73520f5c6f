"""Surfaces that return little or no depth."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from rcan_depth.demo.world.scene import Finish, Solid

DARK = Finish((25, 25, 25), 0.97)
GLOSSY = Finish((200, 190, 180), 0.4)
GLASS = Finish((235, 225, 200), 1.0)


@lru_cache(maxsize=64)
def silenced(solid: Solid) -> Solid:
    """Return the same solid, with a surface that returns nothing."""
    return replace(solid, finish=solid.finish._replace(dropout=1.0))
