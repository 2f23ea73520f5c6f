"""One frame in; zones, and on request a scan, out. The node, replay and simulator all use this."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.observation import MAIN, Observation, Scan
from rcan_depth.perception.beams import Beams
from rcan_depth.perception.floor_fit import nearest_is_floor
from rcan_depth.perception.frame import DepthFrame, Intrinsics, Pixels
from rcan_depth.perception.geometry import Rays
from rcan_depth.perception.ghosts import drop_ghosts
from rcan_depth.perception.grid import Cells, Grid
from rcan_depth.perception.kernel import nearest_m
from rcan_depth.perception.limits import obstacle_limits_m
from rcan_depth.perception.shares import is_measured, measured_shares
from rcan_depth.perception.viewer import Viewer
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import Zones

# No depth camera sees nothing nearer than this, while any scene in millimetres reads so.
_IMPLAUSIBLE_M = 100.0
_FLOOR_HINT = 'the nearest reading looks like the floor; run rcan_depth calibrate to set mount.*'


class Perception:
    """Measures frames, keeping the tables that depend only on the camera."""

    def __init__(self, settings: ZonesSettings) -> None:
        self.settings = settings
        self.is_filtering = bool(settings.filters)
        self._tables: _Tables | None = None
        self.warnings: list[str] = []

    @property
    def mount(self) -> Mount:
        """The mount in force."""
        return self.settings.mount

    def set_mount(self, mount: Mount) -> None:
        """Replace the mount, as when it comes from TF."""
        if mount != self.mount:
            self.settings, self._tables = replace(self.settings, mount=mount), None
            self.is_filtering = bool(self.settings.filters)

    def check_mount(self, seen: Measurement) -> None:
        """Refresh the warning about the mount. This is slow, and safe on another thread."""
        is_unset = not self.mount.height_m and nearest_is_floor(seen.frame, seen.camera, seen.zones)
        self.warnings = [_FLOOR_HINT] if is_unset else []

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
        rays = Rays(
            camera, settings.mount, self.grid.middle_columns[:, None], self.grid.middle_rows
        )
        self.beams = Beams(rays, math.atan(self.grid.size / camera.fx), unmasked_cells)
        self.viewer = Viewer(rays, self.beams, unmasked_cells, settings)


class Measurement:
    """What one frame shows."""

    def __init__(self, perception: Perception, frame: DepthFrame, camera: Intrinsics) -> None:
        self.frame = frame
        self.camera = camera
        self.drop_m: float | None = None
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
        depth_m = np.maximum(self._obstacles_m, 0)
        return self._tables.beams.scan(depth_m, self._measured, self._settings.min_valid_share)

    def observation(
        self, stamp_ns: int, *, sensor: str = MAIN, source: str = '', with_view: bool = True
    ) -> Observation:
        """Return all that the gate needs of this frame. Only braking needs the view."""
        view = None
        if with_view:
            doubted = self._obstacles_m > self._cells.depth_m
            view = self._tables.viewer.view(self._obstacles_m, self._measured, doubted)
        mount, fov_rad = self._settings.mount, self.camera.fov_rad
        return Observation(sensor, stamp_ns, mount, view, self.zones, fov_rad, source)

    @cached_property
    def _measured(self) -> Pixels:
        return is_measured(self._frame16, self._tables.grid.sample(self._frame16.codes))

    @cached_property
    def _cells(self) -> Cells:
        return self._tables.grid.pool(self._frame16.codes)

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
        cells = self._cells
        depth_m = drop_ghosts(cells, self.camera, min_area_cm2) if min_area_cm2 else cells.depth_m
        if self._has_too_close:
            too_close = (self.frame.codes == -np.inf) & self._tables.unmasked
            depth_m[grid.any_in_cell(too_close)] = -np.inf
        return depth_m
