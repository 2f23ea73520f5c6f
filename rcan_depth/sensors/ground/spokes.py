"""Resamples the cells along spokes that run outwards over the floor, whatever the camera's roll."""

from __future__ import annotations

import math

import numpy as np

from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.depth.grid import Grid
from rcan_depth.sensors.depth.rays import Rays, optical_to_level
from rcan_depth.settings.zones import ZonesSettings

SPOKE_RAD = math.radians(2)
_WIDEST_RAD = math.radians(80)
_STEEPEST_RAD = math.radians(75)
_BODY_PITCH_DEG = 4.0


class Spokes:
    """Which cell lies at each [ring, spoke]. Rings rise from the bottom of the view."""

    def __init__(self, grid: Grid, rays: Rays, camera: Intrinsics, settings: ZonesSettings) -> None:
        self.ring_rad = max(math.atan(grid.size / camera.fy), math.radians(0.4))
        elevation = np.arctan(rays.slope)
        lowest = max(float(elevation.min()), -_STEEPEST_RAD)
        highest = math.radians(settings.floor.max_slope_deg + _BODY_PITCH_DEG)
        rings = np.arange(lowest, highest, self.ring_rad)[:, None]
        half = math.ceil(min(float(abs(rays.bearing_rad).max()), _WIDEST_RAD) / SPOKE_RAD)
        self.bearings_rad = np.arange(-half, half + 1) * SPOKE_RAD

        level = np.broadcast_arrays(
            np.cos(self.bearings_rad), np.sin(self.bearings_rad), np.tan(rings)
        )
        right, down, ahead = np.tensordot(optical_to_level(settings.mount).T, level, 1)
        columns = np.rint(camera.cx + camera.fx * right / ahead.clip(1e-3))
        rows = np.rint(camera.cy + camera.fy * down / ahead.clip(1e-3))
        inside = columns.clip(0, camera.width - 1), rows.clip(0, camera.height - 1)
        self.in_view = (columns == inside[0]) & (rows == inside[1])
        self.cells = grid.cell_at(*(pixel.astype(np.intp) for pixel in inside))
        self.range_per_depth = rays.range_per_depth.take(self.cells)

        # For each cell, the place just below it on the nearest spoke.
        ring = ((elevation - lowest) / self.ring_rad - 1).clip(0, len(rings) - 1).astype(np.intp)
        self.place_below = ring * len(self.bearings_rad) + self.spoke_of(rays.bearing_rad)

    def spoke_of(self, bearings_rad: Pixels) -> Pixels:
        """Return the spokes nearest to these bearings."""
        spokes = np.rint((bearings_rad - self.bearings_rad[0]) / SPOKE_RAD)
        return np.asarray(spokes.clip(0, len(self.bearings_rad) - 1), np.intp)
