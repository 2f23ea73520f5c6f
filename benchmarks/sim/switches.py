"""A bumper and a cliff sensor. Each returns the fields of the Range that it would send."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from rcan_depth.demo.world.lidar import header
from rcan_depth.demo.world.scene import Array, Solid
from rcan_depth.demo.world.terrain import Terrain
from rcan_depth.geometry import Mount, Pose

_TRAVEL_M = 0.01  # a bumper stands this far proud of the body
_CLIFF_RANGE_M = (0.01, 0.15)


class _Switch:
    def __init__(self, mount: Mount) -> None:
        self.mount = mount

    def covers(self, points: Array) -> Array:
        """Return that it sees none of these points ahead of time."""
        return np.zeros(len(points), bool)


class Bumper(_Switch):
    """A straight bar, 0.4 m wide, across its mount."""

    def message(self, solids: Sequence[Solid], robot: Pose, *_: object) -> SimpleNamespace:
        """Return -Inf while it touches anything, even glass."""
        bar = robot.then(self.mount.pose).to_world(_TRAVEL_M + 1j * np.linspace(-0.2, 0.2, 21))
        points = np.array([bar.real, bar.imag, np.full(len(bar), self.mount.height_m)])
        is_pressed = any(
            (planes[:, :3] @ points <= planes[:, 3:]).all(axis=0).any()
            for planes in (solid.convex.planes for solid in solids)
        )
        return _range(-math.inf if is_pressed else math.inf, 0.0, 0.0)


class Cliff(_Switch):
    """Measures straight down."""

    def message(
        self, _solids: Sequence[Solid], robot: Pose, terrain: Terrain, *_: object
    ) -> SimpleNamespace:
        """Return the distance to the ground, or +Inf beyond its range."""
        fall_m = terrain.height_m(robot.place) - terrain.height_m(robot.then(self.mount.pose).place)
        range_m = self.mount.height_m + fall_m
        return _range(range_m if range_m < _CLIFF_RANGE_M[1] else math.inf, *_CLIFF_RANGE_M)


def _range(range_m: float, least_m: float, most_m: float) -> SimpleNamespace:
    return SimpleNamespace(
        header=header(0, 'switch'),
        radiation_type=1,
        field_of_view=0.0,
        min_range=least_m,
        max_range=most_m,
        range=range_m,
    )
