"""Says what is floor in each frame, what stands on it, and where it ends."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from rcan_depth.observation import Ground
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.depth.grid import Grid
from rcan_depth.sensors.depth.rays import BASELINE_M
from rcan_depth.sensors.ground.edges import EdgeFinder, Edges
from rcan_depth.sensors.ground.plane import BODY_PITCH_DEG, Plane, PlaneFitter
from rcan_depth.sensors.ground.profile import Profile
from rcan_depth.sensors.ground.spokes import Spokes
from rcan_depth.sensors.ground.tolerance import FINE_M, Noise, Tolerance
from rcan_depth.settings.zones import ZonesSettings

_INF, _NAN = np.float32('inf'), np.float32('nan')
_HOLE = np.float32(-1e3)
_LEAST_NEARNESS = 0.01
# Along its sides, this share of a real camera's image is warped and full of holes.
_SIDE_SHARE = 0.08
# Floor returns when it is met at this angle, and real floors are whole and flat to this range.
_GRAZING_DEG = 4.5
_REACH_M = 1.6
_LEAST_STRETCH_M = 0.6
_LEAST_CELLS = 30
_FINE_RANGE_M = 2.2
# A box of 4 cm is found for sure where the fine tolerance is under this, and a cell this low.
_SURE_TOLERANCE_M, _SURE_CELL_M, _SURE_RISE_M = 0.025, 0.032, 0.0095
_SURE_SHARE = 0.87  # of the reach, at whose end an edge shows in some frames only
_LEAST_SURE_M = 0.45
_SLOW_SURE_M = 0.3
_LANE_SHARE = 0.75  # the rest may lie in the shadow of a door frame
_EDGE_SLACK_M = 0.05
_PITCH_SLOPE = math.tan(math.radians(BODY_PITCH_DEG))
_PITCH_LIFT_M = 0.03  # a plane that is further from the mount's height is a ramp, not a tilt


@dataclass(frozen=True, eq=False)
class Segmented:
    """The floor of one frame, and what stands on it."""

    is_obstacle: Pixels  # for each cell
    doubted: Pixels  # cells with a possible low obstacle, in the image's unreliable sides
    # The floor's slope forward and to the left, as far as the body's tilt explains it.
    body_tilt: complex
    tolerance_m: float
    tolerance_slope: float
    spokes: Spokes
    # For each spoke: the four ranges of Ground, and where it enters the view if that has no floor.
    ranges_m: Pixels
    sure_m: float

    def ground(self, which: Pixels) -> Ground:
        """Return what was found along these spokes."""
        from_m, to_m, drops_m, missing_m, _ = self.ranges_m.take(which, axis=1)
        return Ground(from_m, to_m, drops_m, missing_m, self.sure_m)

    def edges_m(self, bearings_rad: Pixels) -> Pixels:
        """Return the range at which the floor ends on each bearing, or NaN."""
        return np.asarray(np.fmin.reduce(self.ranges_m[2:])[self.spokes.spoke_of(bearings_rad)])


class GroundSegmenter:
    """The tables for one camera and mount, and the noise measured so far."""

    def __init__(
        self,
        grid: Grid,
        camera: Intrinsics,
        settings: ZonesSettings,
        unmasked: Pixels,
    ) -> None:
        self.grid = grid
        self._settings, mount, floor = settings, settings.mount, settings.floor
        self._rays = rays = grid.lowest_rays(camera, mount)
        self._slope = math.tan(math.radians(floor.max_slope_deg))
        self._noise = Noise(floor)

        floor_depth_m = mount.height_m / (-rays.z).clip(1e-6)
        floor_range_m = floor_depth_m * rays.range_per_depth
        side = _SIDE_SHARE * camera.width / camera.fx
        self._is_central = rays.side_gap > side
        trusted = unmasked & (rays.side_gap > side + BASELINE_M / floor_depth_m)
        trusted &= floor_depth_m > settings.camera_min_range_m * 1.1
        self._nearest_m = float(floor_range_m.min(initial=np.inf, where=trusted))
        self._steepness = math.tan(math.radians(floor.max_slope_deg + _GRAZING_DEG))
        self._reach_m = max(_REACH_M, self._nearest_m + _LEAST_STRETCH_M)
        self._reach_m = min(self._reach_m, mount.height_m / self._steepness)
        near_cells = np.flatnonzero(trusted & (floor_range_m < self._reach_m))
        # A little pitch moves the floor by as much as a drop, where a high camera first sees it.
        self._needs_fit = _PITCH_SLOPE * self._nearest_m > floor.drop_m
        self.is_guessing = False  # such a camera's last frame had too little floor to fit
        self.sees_floor = len(near_cells) >= _LEAST_CELLS
        if not self.sees_floor:
            return

        self._fitter = PlaneFitter(rays, near_cells, mount.height_m, floor.max_slope_deg)
        self._spokes = spokes = Spokes(grid, rays, camera, settings)
        self._in_view = spokes.in_view & unmasked.take(spokes.cells)
        self._most_sure_m = min(
            _SURE_SHARE * self._reach_m,
            _SURE_CELL_M / spokes.ring_rad,
            # Rings lie ever farther apart on the floor, and a ramp could rise between them.
            math.sqrt(_SURE_RISE_M * mount.height_m / max(self._slope * spokes.ring_rad, 1e-6)),
        )
        # Each spoke starts on the plane, where it enters the view.
        starts_m = np.where(self._in_view, floor_range_m.take(spokes.cells), _INF).min(axis=0)
        self._starts_m = np.minimum(starts_m, 1.4 * self._nearest_m).astype(np.float32)
        trusted = spokes.in_view & trusted.take(spokes.cells)
        self._finder = EdgeFinder(spokes, trusted, self._starts_m, settings)
        aside_m = self._starts_m * np.sin(spokes.bearings_rad)
        right_m, left_m = settings.lane_m
        self._in_lane = abs(aside_m - (left_m + right_m) / 2) < _LANE_SHARE * (left_m - right_m) / 2

    def track(self, depth_m: Pixels) -> Segmented:
        """Follow the floor through the cells' nearest depths, which are +Inf in holes."""
        nearness = 1 / depth_m
        fitted = self._fitter.fit(nearness, self._noise.raw)
        plane = fitted or Plane(self._settings.mount.height_m)
        self.is_guessing = self._needs_fit and not fitted
        on_plane = plane.nearness(self._rays.directions).reshape(depth_m.shape)
        excess = np.where(nearness == 0, _HOLE, nearness - on_plane)
        smooth = cv2.medianBlur(excess, 3)
        if fitted:
            self._noise.measure(excess, smooth, fitted)
        tolerance = self._noise.tolerance(plane.height_m)

        spokes, reach_m = self._spokes, min(self._reach_m, plane.height_m / self._steepness)
        on_plane = on_plane.take(spokes.cells)
        profile = self._profile(smooth.take(spokes.cells), on_plane, plane, tolerance)
        edges = self._finder.find(profile, on_plane * reach_m > spokes.range_per_depth, reach_m)

        depths_m = depth_m * plane.height_m
        with np.errstate(invalid='ignore'):  # in holes
            low_m = np.minimum(excess, smooth) * depths_m if fitted else None
            standing = self._standing(depth_m, excess * depths_m, low_m, profile, tolerance)
        is_body_tilt = abs(plane.height_m - self._settings.mount.height_m) < _PITCH_LIFT_M
        line = (FINE_M, tolerance.fine_slope + spokes.ring_rad / 2) if fitted else tolerance[:2]
        ground = self._ground(edges, reach_m, tolerance)
        return Segmented(*standing, plane.tilt if is_body_tilt else 0j, *line, spokes, *ground)

    def _profile(
        self, excess: Pixels, on_plane: Pixels, plane: Plane, tolerance: Tolerance
    ) -> Profile:
        nearness = excess + on_plane
        is_measured = (nearness > _LEAST_NEARNESS) & self._in_view
        depth_m = 1 / np.where(is_measured, nearness, _INF)  # 0 in holes
        range_m = depth_m * self._spokes.range_per_depth
        height_m = excess * depth_m * plane.height_m
        doubt_m = _PITCH_SLOPE * self._starts_m if self.is_guessing else 0.0
        return Profile(range_m, height_m, self._starts_m, tolerance, self._settings.floor, doubt_m)

    def _standing(
        self,
        depth_m: Pixels,
        height_m: Pixels,
        low_m: Pixels | None,
        profile: Profile,
        tolerance: Tolerance,
    ) -> tuple[Pixels, Pixels]:
        """Return the obstacle cells and the doubtful ones. Neighbours confirm height `low_m`."""
        settings, range_m = self._settings, depth_m * self._rays.range_per_depth
        floor_m = profile.foot_m.take(self._spokes.place_below) + self._slope * range_m
        # The wide tolerance already covers what a ramp gains from one ring to the next.
        over_m = height_m - tolerance.wide(range_m)
        is_obstacle = (over_m > 0) & (over_m > floor_m - range_m * (0.75 * self._spokes.ring_rad))
        doubted = np.zeros(0, np.intp)
        if low_m is not None:
            is_low = np.minimum(low_m - floor_m, abs(low_m)) > tolerance.fine(range_m)
            is_low &= range_m < _FINE_RANGE_M
            is_obstacle |= is_low & self._is_central
            doubted = np.flatnonzero(is_low & ~is_obstacle)
        is_obstacle &= depth_m <= settings.max_range_m
        if settings.robot.height_m:
            is_obstacle &= height_m < settings.robot.height_m + settings.floor.tolerance_m
        return is_obstacle, doubted

    def _ground(self, edges: Edges, reach_m: float, tolerance: Tolerance) -> tuple[Pixels, float]:
        sure_m = max(tolerance.range_within(_SURE_TOLERANCE_M), _LEAST_SURE_M)
        sure_m = _SLOW_SURE_M if self.is_guessing else min(sure_m, self._most_sure_m)
        ranges_m = np.full((5, len(self._starts_m)), _NAN)
        to_m = np.minimum(edges.to_m, _SURE_SHARE * reach_m) - _EDGE_SLACK_M
        np.copyto(ranges_m[:2], (edges.from_m, to_m), where=to_m > edges.from_m)
        if (ends_m := edges.ends_m) is not None:
            np.copyto(ranges_m[2:4], ends_m, where=(ends_m > 0) & (ends_m <= reach_m))
            # An edge nearer than the view could be anywhere, so no position is stored for it.
            np.copyto(ranges_m[4], self._starts_m, where=~ends_m.all(axis=0))
            is_low, is_missing = ((ends_m == 0) & self._in_lane).any(axis=1)
            if is_low or is_missing:
                may_go_slowly = not is_low and self._settings.floor.missing == 'slow'
                sure_m = _SLOW_SURE_M if may_go_slowly else 0.0
        return ranges_m, sure_m
