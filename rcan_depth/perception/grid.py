"""Pools a frame into cells that each keep their nearest obstacle pixel.

No pixel is skipped, so a thin pole survives, while the later steps see some 16,000 cells
at any resolution. Cells are indexed [column, row], and none straddles two zones.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from rcan_depth.perception.frame import MAX_CODE, Pixels
from rcan_depth.perception.kernel import zone_slices

_CELLS_ACROSS = 160
# Pixels no deeper than a cell's nearest times this lie on the same surface.
_SAME_SURFACE = np.float32(1.04)


@dataclass(frozen=True, eq=False)
class Cells:
    """What each cell of one frame holds."""

    depth_m: Pixels  # of its nearest obstacle pixel; +Inf without one
    pixels: Pixels  # how many of its pixels lie on that same surface
    full: int  # how many pixels a cell has


class Grid:
    """The cell layout for one image size, with each pixel's limit."""

    def __init__(self, limits_m: Pixels, scale_m: float) -> None:
        height, width = limits_m.shape
        self.size = size = min(max(1, round(max(width, height) / _CELLS_ACROSS)), 180)
        self._scale_m = np.float32(scale_m)

        # Pixels are held as nearness, 65536 less the code, in which 0 is no obstacle.
        limit_codes = np.minimum(limits_m / scale_m, MAX_CODE - 1).astype(np.uint16)
        self._least_nearness = MAX_CODE - limit_codes
        self._nearness = np.zeros((-(-height // size) * size, width), np.uint16)
        self._flags = np.zeros(self._nearness.shape, bool)

        starts = [np.arange(zone.start, zone.stop, size) for zone in zone_slices(width)]
        self.zone_starts = np.cumsum([0, len(starts[0]), len(starts[1])])
        self.first_columns = np.concatenate(starts)
        self.first_rows = np.arange(0, height, size)
        widths = np.diff(self.first_columns, append=width)
        offsets = np.arange(size)[:, None]
        self._members = self.first_columns + np.minimum(offsets, widths - 1)
        self._is_repeat = offsets >= widths
        self._cell_of_column = np.repeat(np.arange(len(widths)), widths)
        self.middle_columns = self.first_columns + (widths - 1) / 2
        self.middle_rows = self.first_rows + (np.diff(self.first_rows, append=height) - 1) / 2

    def pool(self, codes: Pixels) -> Cells:
        """Find each cell's nearest obstacle pixel, and how many pixels back it up."""
        nearness, flags = self._nearness[: len(codes)], self._flags[: len(codes)]
        np.negative(codes, out=nearness)
        np.greater(nearness, self._least_nearness, out=flags)
        np.multiply(nearness, flags, out=nearness)

        bands = self._nearness.reshape(-1, self.size, nearness.shape[1])
        nearest = np.negative(cv2.transpose(bands.max(axis=1))[self._members].max(axis=0))

        surface_end = np.clip(nearest * _SAME_SURFACE, 1, MAX_CODE)
        least = cv2.transpose(np.negative(surface_end.astype(np.uint16))[self._cell_of_column])
        on_surface = np.greater_equal(bands, least[:, None], out=self._flags.reshape(bands.shape))
        counts = cv2.transpose(on_surface.view(np.uint8).sum(axis=1, dtype=np.uint8))[self._members]
        counts[self._is_repeat] = 0

        depth_m = np.where(nearest > 0, nearest * self._scale_m, np.float32('inf'))
        return Cells(depth_m, counts.sum(axis=0, dtype=np.uint16), self.size**2)

    def any_in_cell(self, flags: Pixels) -> Pixels:
        """Say for each cell whether one of its pixels is flagged."""
        bands = np.logical_or.reduceat(flags, self.first_rows, axis=0)
        return np.asarray(bands.T[self._members].any(axis=0))

    def sample(self, image: Pixels) -> Pixels:
        """Take one pixel of each cell."""
        return np.asarray(image[:: self.size].T[self.first_columns])
