"""Lookup tables that depend only on the camera and its mount. Each is built on demand."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.sensors.depth.beams import Beams
from rcan_depth.sensors.depth.frame import DepthFrame, Intrinsics, Pixels, quarter_turns, turned
from rcan_depth.sensors.depth.grid import Grid
from rcan_depth.sensors.depth.kernel import zone_slices
from rcan_depth.sensors.depth.limits import masked_pixels, obstacle_limits_m
from rcan_depth.sensors.depth.projection import Projection
from rcan_depth.sensors.depth.rays import Rays
from rcan_depth.sensors.ground.segmentation import GroundSegmenter
from rcan_depth.settings.zones import ZonesSettings, mask_rectangles

# Floor tracking costs more per cell, so it uses a coarser grid.
_CELLS_ACROSS, _TRACKED_CELLS_ACROSS = 160, 84


class Layout:
    """One camera's tables. They assume an upright frame, whose left is the robot's left."""

    def __init__(self, sent: Intrinsics, scale_m: float, settings: ZonesSettings) -> None:
        self.key = (sent, scale_m)
        self.mount = mount = settings.mount
        self.turns = quarter_turns(mount.roll_deg)
        self.camera = sent.turned(self.turns)
        roll_deg = math.remainder(mount.roll_deg - 90 * self.turns, 360)
        self.settings = replace(settings, mount=replace(mount, roll_deg=roll_deg))
        self.is_filtering = bool(settings.filters)
        self._scale_m = scale_m

        self._unmasked: Pixels | None = None
        self.unmasked_shares: tuple[float, ...] | None = None
        if mask_rectangles(settings.mask):
            unmasked = (~masked_pixels(sent, settings.mask)).view(np.uint8)
            if not unmasked.any():
                raise InputError('mask hides the whole image')
            self._unmasked = unmasked = turned(unmasked, self.turns)
            zones = zone_slices(self.camera.width)
            self.unmasked_shares = tuple(float(unmasked[:, zone].mean()) for zone in zones)

    def without_robot(self, frame: DepthFrame) -> DepthFrame:
        """Return an upright frame with nothing measured where it is masked."""
        if self._unmasked is None:
            return frame
        return replace(frame, codes=cv2.copyTo(frame.codes, self._unmasked))

    @cached_property
    def segmenter(self) -> GroundSegmenter | None:
        """The floor tracker, if `floor.track` is on and this mount sees enough floor."""
        if not (self.settings.floor.track and self.mount.height_m):
            return None
        grid = self._new_grid(_TRACKED_CELLS_ACROSS)
        segmenter = GroundSegmenter(
            grid, self.camera, self.settings, self._unmasked_cells(grid, whole=True)
        )
        return segmenter if segmenter.sees_floor else None

    @cached_property
    def grid(self) -> Grid:
        """The cells. Over a fixed floor they hold obstacles only."""
        if self.segmenter:
            return self.segmenter.grid
        grid = self._new_grid(_CELLS_ACROSS)
        grid.limit(obstacle_limits_m(self.camera, self.settings))
        return grid

    @cached_property
    def beams(self) -> Beams:
        """The cells by bearing."""
        increment_rad = math.atan(self.grid.size / self.camera.fx)
        return Beams(self._rays, increment_rad, self._unmasked_cells(self.grid))

    @cached_property
    def projection(self) -> Projection:
        """The cells by bearing and slope."""
        return Projection(self._rays, self.beams, self._unmasked_cells(self.grid), self.settings)

    @cached_property
    def column_bearings_rad(self) -> Pixels:
        """The bearing of each column of cells, at the height of the optical axis."""
        return np.asarray(np.arctan((self.camera.cx - self.grid.middle_columns) / self.camera.fx))

    @cached_property
    def _rays(self) -> Rays:
        return self.grid.middle_rays(self.camera, self.settings.mount)

    def _new_grid(self, across: int) -> Grid:
        return Grid(self.camera.height, self.camera.width, self._scale_m, across)

    def _unmasked_cells(self, grid: Grid, *, whole: bool = False) -> Pixels:
        if self._unmasked is None:
            return np.ones((len(grid.first_columns), len(grid.first_rows)), bool)
        unmasked = self._unmasked.view(bool)
        return ~grid.any_in_cell(~unmasked) if whole else grid.any_in_cell(unmasked)
