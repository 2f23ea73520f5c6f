"""What one frame shows: its zones at once, and the rest when it is asked for."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.observation import MAIN, RANGE_MIN_M, Observation, RangeImage, Scan
from rcan_depth.sensors.depth.frame import DepthFrame, Pixels
from rcan_depth.sensors.depth.kernel import nearest_m
from rcan_depth.sensors.depth.layout import Layout
from rcan_depth.sensors.depth.shares import is_measured, measured_shares
from rcan_depth.sensors.depth.speckle_filter import find_speckle
from rcan_depth.sensors.ground.segmentation import Segmented
from rcan_depth.zones import Zones

# If even the nearest depth is beyond this, millimetres have been read as metres.
_IMPLAUSIBLE_M = 100.0
_EDGE_ROWS = 4


class Measurement:
    """The results for one frame. `frame` and `camera` are upright, whatever the mount's roll.

    `visible` is the frame without its masked pixels.
    """

    def __init__(self, layout: Layout, frame: DepthFrame, mount: Mount) -> None:
        self.frame = frame
        self.camera = layout.camera
        self.mount = mount
        self._layout = layout
        self._settings = settings = layout.settings
        self.visible = frame = layout.without_robot(frame)
        self._segmented: Segmented | None = None

        # Floats are read pixel by pixel even when filtered, for their units and for -Inf.
        literal = self._literal() if frame.is_float or not layout.is_filtering else None
        self._has_too_close = -math.inf in (literal or ())
        ranges_m = literal if literal and not layout.is_filtering else self._filtered()
        shares = measured_shares(frame, settings.min_valid_share, layout.unmasked_shares)
        if layout.is_filtering and not all(shares):
            pairs = zip(literal or self._literal(), ranges_m, strict=True)
            ranges_m = tuple(math.nan if math.isnan(raw) else metres for raw, metres in pairs)
        limit_m = settings.max_range_m
        self.zones = Zones(tuple(min(m, limit_m) for m in ranges_m), shares)

    def observation(
        self, stamp_ns: int, *, sensor: str = MAIN, source: str = '', with_range_image: bool = True
    ) -> Observation:
        """Return this frame's observation for the gate. Only braking needs the range image."""
        range_image, fov_rad = self._range_image if with_range_image else None, self.camera.fov_rad
        return Observation(sensor, stamp_ns, self.mount, range_image, self.zones, fov_rad, source)

    def frame_like(self, codes: Pixels) -> DepthFrame | None:
        """Turn and mask a later frame as `visible` is, unless it has another size or type."""
        frame = replace(self.frame, codes=codes, turns=0).turned(self.frame.turns)
        if (frame.codes.shape, codes.dtype) != (self.frame.codes.shape, self.frame.codes.dtype):
            return None
        return self._layout.without_robot(frame)

    def unfiltered_zones(self, frame: DepthFrame) -> Zones:
        """Return the zones of a frame from `frame_like`, with the floor and speckle left in."""
        least_share = self._settings.min_valid_share
        shares = measured_shares(frame, least_share, self._layout.unmasked_shares)
        return Zones(nearest_m(frame), shares)

    @cached_property
    def scan(self) -> Scan:
        """The nearest obstacle, drop or missing floor by bearing."""
        depth_m = np.maximum(self._obstacles[0], 0)
        scan = self._layout.beams.scan(depth_m, self._measured, self._settings.min_valid_share)
        if not self._segmented:
            return scan
        edges_m = self._segmented.edges_m(scan.bearings_rad)
        is_edge = edges_m < np.nan_to_num(scan.ranges_m, nan=np.inf)
        # An edge lies on the floor, so whoever reads the scan should keep it from now on.
        return replace(
            scan,
            ranges_m=np.where(is_edge, edges_m, scan.ranges_m),
            hidden_within_m=np.where(is_edge, edges_m, scan.hidden_within_m),
        )

    @property
    def obstacle_nearness(self) -> Pixels:
        """1 / depth of each cell's obstacle, as an image. Edges of the floor are drawn below it."""
        depth_m = self._obstacles[0].T
        if self._segmented:
            edges_m = np.fmin(self._segmented.edges_m(self._layout.column_bearings_rad), np.inf)
            depth_m = np.vstack([depth_m, np.tile(edges_m, (_EDGE_ROWS, 1))])
        return np.ascontiguousarray(1 / np.maximum(depth_m, RANGE_MIN_M), np.float32)

    @property
    def drop_m(self) -> float | None:
        """How far ahead of the camera the floor ends, within the robot's width."""
        if not self._segmented:
            return None
        bearings_rad = self._layout.beams.bearings_rad
        edges = self._segmented.edges_m(bearings_rad) * np.exp(1j * bearings_rad)
        right_m, left_m = self._settings.lane_m
        ahead_m = edges.real[(right_m <= edges.imag) & (edges.imag <= left_m)]
        return float(ahead_m.min()) if len(ahead_m) else None

    def _literal(self) -> tuple[float, ...]:
        literal = nearest_m(self.visible)
        finite = [metres for metres in literal if math.isfinite(metres)]
        if not self._settings.depth_scale and min(finite, default=0) >= _IMPLAUSIBLE_M:
            raise InputError(
                f'the nearest depth is {min(finite):g} m, which looks like the wrong units; '
                'set depth_scale to 0.001 for millimetres, or to 1 if metres are right'
            )
        return literal

    def _filtered(self) -> tuple[float, ...]:
        depth_m = self._obstacles[0]
        starts = self._layout.grid.zone_starts * depth_m.shape[1]
        nearest = np.minimum.reduceat(depth_m.ravel(), starts).tolist()
        # Round to whole depth codes, since a float32 product can fall just short of a centimetre.
        scale_m = self._frame16.scale_m
        return tuple(round(metres / scale_m, 0) * scale_m for metres in nearest)

    @cached_property
    def _frame16(self) -> DepthFrame:
        return self.visible.as_uint16()

    @cached_property
    def _measured(self) -> Pixels:
        return is_measured(self._frame16, self._layout.grid.sample(self._frame16.codes))

    @cached_property
    def _obstacles(self) -> tuple[Pixels, Pixels]:
        """Each cell's obstacle depth or +Inf, and the cells whose obstacle was filtered out."""
        grid, segmenter = self._layout.grid, self._layout.segmenter
        cells = grid.pool(self._frame16.codes)
        depth_m, holes, doubted = cells.depth_m, None, np.zeros(0, np.intp)
        if segmenter:
            self._segmented = segmenter.track(depth_m)
            holes, doubted = np.isinf(depth_m), self._segmented.doubted
            np.putmask(depth_m, ~self._segmented.is_obstacle, np.inf)
        if min_area_cm2 := self._settings.min_obstacle_area_cm2:
            speckle = find_speckle(cells, self.camera, min_area_cm2, holes)
            depth_m.put(speckle, np.inf)
            doubted = np.concatenate([doubted, speckle])
        if self._has_too_close:
            depth_m[grid.any_in_cell(self.visible.codes == -np.inf)] = -np.inf
        return depth_m, doubted

    @cached_property
    def _range_image(self) -> RangeImage:
        depth_m, doubted = self._obstacles
        if self._has_too_close:  # at the lens, even a thing well to one side would be in the way
            depth_m = np.maximum(depth_m, np.float32(self._settings.camera_min_range_m))
        return self._layout.projection.range_image(
            depth_m, self._measured, doubted, self._segmented
        )
