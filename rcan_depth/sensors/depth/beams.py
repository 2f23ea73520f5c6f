"""Gathers cells by bearing into `depth/scan`."""

from __future__ import annotations

import numpy as np

from rcan_depth.observation import RANGE_MIN_M, Scan
from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.depth.rays import Rays

# Cells this far behind a beam's nearest one belong to the same obstacle.
_OBSTACLE_THICKNESS_M = 0.05
# Cameras leave blank borders, and an obstacle needs some area in view to be believed.
_USABLE_VIEW = 0.85


class Beams:
    """Which cells make up each beam, for one camera and mount."""

    def __init__(self, rays: Rays, increment_rad: float, unmasked: Pixels) -> None:
        self.angle_min_rad, self.increment_rad = float(rays.bearing_rad.min()), increment_rad
        steps = (rays.bearing_rad - self.angle_min_rad) / increment_rad
        self.of_cell = np.rint(steps).astype(np.intp)
        beam = self.of_cell.ravel()
        self.count = int(beam.max()) + 1
        self.bearings_rad = self.angle_min_rad + increment_rad * np.arange(self.count)

        cells = np.flatnonzero(unmasked)
        self._cells = cells[np.argsort(beam[cells], kind='stable')]
        self._beams, self._starts, self._sizes = np.unique(
            beam[self._cells], return_index=True, return_counts=True
        )
        self._range_per_depth = rays.range_per_depth.ravel()[self._cells]
        self._hidden_per_depth = _hidden_per_depth(rays.x, rays.z, unmasked).ravel()[self._cells]

    def scan(self, depth_m: Pixels, measured: Pixels, min_valid_share: float) -> Scan:
        """Reduce the cells' obstacle depths to one range per bearing."""
        depth_m = depth_m.ravel().take(self._cells)
        cell_range_m = depth_m * self._range_per_depth
        nearest_m = np.minimum.reduceat(cell_range_m, self._starts)
        in_front = cell_range_m <= np.repeat(nearest_m + _OBSTACLE_THICKNESS_M, self._sizes)
        hidden_m = np.where(in_front, depth_m * self._hidden_per_depth, np.float32('inf'))
        hidden_m = np.minimum.reduceat(hidden_m, self._starts)

        seen = np.add.reduceat(measured.ravel().take(self._cells), self._starts, dtype=np.int32)
        unknown = np.isinf(nearest_m) & ((seen < min_valid_share * self._sizes) | (seen == 0))

        ranges_m = np.full(self.count, np.nan, np.float32)
        ranges_m[self._beams] = np.where(unknown, np.nan, np.maximum(nearest_m, RANGE_MIN_M))
        hidden_within_m = np.zeros(self.count, np.float32)
        hidden_within_m[self._beams] = np.where(np.isinf(nearest_m), 0, hidden_m)
        return Scan(self.angle_min_rad, self.increment_rad, ranges_m, hidden_within_m)


def _hidden_per_depth(x: Pixels, z: Pixels, unmasked: Pixels) -> Pixels:
    """Return the forward distance, per metre of depth, at which a cell's point leaves the view."""
    slope = z / x.clip(1e-3)
    # The line of cells that reaches least far up or down decides, since bearings change.
    upright_axis = int(abs(slope[0, -1] - slope[0, 0]) >= abs(slope[-1, 0] - slope[0, 0]))
    top = np.where(unmasked, slope, -np.inf).max(axis=upright_axis)
    bottom = np.where(unmasked, slope, np.inf).min(axis=upright_axis)
    top_slope = top[np.isfinite(top)].min(initial=np.inf)
    bottom_slope = bottom[np.isfinite(bottom)].max(initial=-np.inf)
    edge = np.where(z > 0, top_slope, -bottom_slope).clip(1e-3)
    return np.asarray(np.minimum(abs(z) / edge, x).clip(1e-6) / _USABLE_VIEW, np.float32)
