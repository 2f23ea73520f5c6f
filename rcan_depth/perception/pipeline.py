"""One frame in; zones, and on request a scan, out. The node, replay and simulator all use this."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.observation import Scan
from rcan_depth.perception.beams import Beams
from rcan_depth.perception.frame import DepthFrame, Intrinsics, Pixels
from rcan_depth.perception.ghosts import drop_ghosts
from rcan_depth.perception.grid import Grid
from rcan_depth.perception.kernel import nearest_m
from rcan_depth.perception.limits import obstacle_limits_m
from rcan_depth.perception.shares import is_measured, measured_shares
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import Zones

# No depth camera sees nothing nearer than this, while any scene in millimetres reads so.
_IMPLAUSIBLE_M = 100.0


class Perception:
    """Measures frames, keeping the tables that depend only on the camera."""

    def __init__(self, settings: ZonesSettings) -> None:
        self.settings = settings
        self.is_filtering = bool(settings.filters)
        self._tables: _Tables | None = None

    def measure(self, codes: Pixels, camera: Intrinsics | None = None) -> Measurement:
        """Measure a frame's zones. The rest of the result is worked out when it is asked for."""
        settings = self.settings
        scale_m = settings.depth_scale or (1.0 if codes.dtype == np.float32 else 0.001)
        frame = DepthFrame(codes, scale_m, settings.max_code_is_clear)
        height, width = codes.shape
        if camera:
            camera = camera.resized(width, height)
        else:
            camera = Intrinsics.from_fov(width, height, settings.camera_fov_deg)
        return Measurement(self, frame, camera)

    def tables(self, camera: Intrinsics, scale_m: float) -> _Tables:
        """Return the tables for this camera, making them anew only when it changes."""
        if self._tables is None or self._tables.key != (camera, scale_m):
            self._tables = _Tables(camera, scale_m, self.settings)
        return self._tables


class _Tables:
    def __init__(self, camera: Intrinsics, scale_m: float, settings: ZonesSettings) -> None:
        self.key = (camera, scale_m)
        limits_m = obstacle_limits_m(camera, settings)
        self.unmasked = limits_m > 0
        self.grid = Grid(limits_m, scale_m)
        unmasked_cells = self.grid.any_in_cell(self.unmasked)
        if not unmasked_cells.any():
            raise InputError('mask hides the whole image')
        self.beams = Beams(self.grid, camera, settings.mount, unmasked_cells)


class Measurement:
    """What one frame shows."""

    def __init__(self, perception: Perception, frame: DepthFrame, camera: Intrinsics) -> None:
        self.frame = frame
        self.camera = camera
        self._perception = perception
        self._settings = settings = perception.settings

        literal = nearest_m(frame)
        finite = [metres for metres in literal if math.isfinite(metres)]
        if not settings.depth_scale and min(finite, default=0) >= _IMPLAUSIBLE_M:
            raise InputError(
                f'the nearest depth is {min(finite):g} m, which looks like the wrong units; '
                'set depth_scale to 0.001 for millimetres, or to 1 if metres are right'
            )
        self._has_too_close = -math.inf in literal
        ranges_m = self._filtered(literal) if perception.is_filtering else literal
        limit_m = settings.max_range_m
        self.zones = Zones(
            tuple(min(m, limit_m) for m in ranges_m),
            measured_shares(frame, settings.min_valid_share),
        )

    @cached_property
    def scan(self) -> Scan:
        """The nearest obstacle by bearing."""
        measured = is_measured(self._frame16, self._tables.grid.sample(self._frame16.codes))
        depth_m = np.maximum(self._obstacles_m, 0)
        return self._tables.beams.scan(depth_m, measured, self._settings.min_valid_share)

    def _filtered(self, literal: tuple[float, ...]) -> tuple[float, ...]:
        by_column = self._obstacles_m.min(axis=1)
        nearest = np.minimum.reduceat(by_column, self._tables.grid.zone_starts).tolist()
        # Whole codes again, since a float32 product can fall just short of a centimetre.
        scale_m = self._frame16.scale_m
        return tuple(
            math.nan if math.isnan(raw) else round(metres / scale_m, 0) * scale_m
            for raw, metres in zip(literal, nearest, strict=True)
        )

    @cached_property
    def _frame16(self) -> DepthFrame:
        return self.frame.as_uint16()

    @cached_property
    def _tables(self) -> _Tables:
        return self._perception.tables(self.camera, self._frame16.scale_m)

    @cached_property
    def _obstacles_m(self) -> Pixels:
        grid, min_area_cm2 = self._tables.grid, self._settings.min_obstacle_area_cm2
        cells = grid.pool(self._frame16.codes)
        depth_m = drop_ghosts(cells, self.camera, min_area_cm2) if min_area_cm2 else cells.depth_m
        if self._has_too_close:
            too_close = (self.frame.codes == -np.inf) & self._tables.unmasked
            depth_m[grid.any_in_cell(too_close)] = -np.inf
        return depth_m
