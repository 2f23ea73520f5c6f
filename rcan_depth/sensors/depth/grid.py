"""Pools a frame into cells that each keep their nearest obstacle pixel.

No pixel is skipped, so a thin pole survives, while the later steps see some thousands of cells
at any resolution. Cells are indexed [column, row], and none straddles two zones.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from rcan_depth.geometry import Mount
from rcan_depth.sensors.depth.frame import MAX_CODE, Intrinsics, Pixels
from rcan_depth.sensors.depth.kernel import zone_slices
from rcan_depth.sensors.depth.rays import Rays, optical_to_level

# Pixels no deeper than a cell's nearest times this lie on the same surface.
_SAME_SURFACE = 1.04


@dataclass(frozen=True, eq=False)
class Cells:
    """What each cell of one frame holds."""

    depth_m: Pixels  # of its nearest obstacle pixel; +Inf without one
    pixels: Pixels  # how many of its pixels lie on that same surface
    full: int  # how many pixels a cell has


class Grid:
    """The cell layout for one image size."""

    def __init__(self, height: int, width: int, scale_m: float, across: int) -> None:
        self.size = size = min(max(1, round(max(width, height) / across)), 180)
        self._scale_m = np.float32(scale_m)
        self._least_nearness: Pixels | None = None
        # Pixels are held as nearness, 65536 less the code, in which 0 is no obstacle.
        self._nearness = np.zeros((-(-height // size) * size, width), np.uint16)
        self._flags = np.zeros(self._nearness.shape, bool)

        starts = [np.arange(zone.start, zone.stop, size) for zone in zone_slices(width)]
        self.zone_starts = np.cumsum([0, len(starts[0]), len(starts[1])])
        self.first_columns = np.concatenate(starts)
        self.first_rows = np.arange(0, height, size)
        self._first_pixels = self.first_columns[:, None] + self.first_rows * width
        widths = np.diff(self.first_columns, append=width)
        offsets = np.arange(size)[:, None]
        self._members = self.first_columns + np.minimum(offsets, widths - 1)
        self._repeats = np.nonzero(offsets >= widths)
        self._cell_of_column = np.repeat(np.arange(len(widths)), widths)
        self.middle_columns = self.first_columns + (widths - 1) / 2
        self.middle_rows = self.first_rows + (np.diff(self.first_rows, append=height) - 1) / 2

    def limit(self, limits_m: Pixels) -> None:
        """From now on, leave out each pixel that is deeper than its limit."""
        limit_codes = np.minimum(limits_m / float(self._scale_m), MAX_CODE - 1).astype(np.uint16)
        self._least_nearness = MAX_CODE - limit_codes

    def pool(self, codes: Pixels) -> Cells:
        """Find each cell's nearest pixel, and count its pixels that lie on the same surface."""
        nearness, flags = self._nearness[: len(codes)], self._flags[: len(codes)]
        np.negative(codes, out=nearness)
        if self._least_nearness is not None:
            np.greater(nearness, self._least_nearness, out=flags)
            np.multiply(nearness, flags, out=nearness)
        if self.size == 1:
            nearest = np.negative(cv2.transpose(nearness))
            depth_m = self._metres(nearest)
            return Cells(depth_m, (depth_m < np.inf).view(np.uint8), 1)

        bands = self._nearness.reshape(-1, self.size, nearness.shape[1])
        nearest = np.negative(self._by_cell(bands.max(axis=1)).max(axis=0))

        surface_end = np.minimum(nearest * np.float32(_SAME_SURFACE), np.float32(MAX_CODE - 1))
        # An empty cell gets the code 1, whose nearness none of its pixels reaches.
        least = np.negative(np.maximum(surface_end.astype(np.uint16), np.uint16(1)))
        least = cv2.transpose(least.take(self._cell_of_column, axis=0))
        on_surface = np.greater_equal(bands, least[:, None], out=self._flags.reshape(bands.shape))
        counts = self._by_cell(on_surface.view(np.uint8).sum(axis=1, dtype=np.uint8))
        counts[self._repeats] = 0
        return Cells(self._metres(nearest), counts.sum(axis=0, dtype=np.uint16), self.size**2)

    def any_in_cell(self, flags: Pixels) -> Pixels:
        """Say for each cell whether one of its pixels is flagged."""
        bands = np.logical_or.reduceat(flags, self.first_rows, axis=0)
        return np.asarray(bands.T[self._members].any(axis=0))

    def sample(self, image: Pixels) -> Pixels:
        """Take one pixel of each cell."""
        return np.asarray(image.take(self._first_pixels))

    def cell_at(self, columns: Pixels, rows: Pixels) -> Pixels:
        """Return the flat indices of the cells that hold these pixels."""
        return np.asarray(self._cell_of_column[columns] * len(self.first_rows) + rows // self.size)

    def middle_rays(self, camera: Intrinsics, mount: Mount) -> Rays:
        """Return the ray through the middle of each cell."""
        return Rays(camera, mount, self.middle_columns[:, None], self.middle_rows)

    def lowest_rays(self, camera: Intrinsics, mount: Mount) -> Rays:
        """Return the ray through each cell's lowest corner, where a floor is nearest."""
        to_right, to_bottom = -np.sign(optical_to_level(mount)[2, :2].round(6))
        columns = self.middle_columns + to_right * (self.middle_columns - self.first_columns)
        rows = self.middle_rows + to_bottom * (self.middle_rows - self.first_rows)
        return Rays(camera, mount, columns[:, None], rows)

    def _by_cell(self, bands: Pixels) -> Pixels:
        """Stack the columns of each cell, with the last repeated where the cell is narrow."""
        return np.asarray(cv2.transpose(bands).take(self._members, axis=0))

    def _metres(self, codes: Pixels) -> Pixels:
        depth_m = codes * self._scale_m
        np.putmask(depth_m, codes + np.uint16(1) <= 1, np.inf)  # 65535 wraps to lie beside 0
        return np.asarray(depth_m)
