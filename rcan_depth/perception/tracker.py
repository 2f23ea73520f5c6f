"""Follows the floor outwards from the plane under the robot, and says what is not floor.

The floor may rise or fall from what was floor before it by no more than the steepest ramp.
What rises faster is an obstacle, and what falls faster and far enough is a drop.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from rcan_depth.observation import Ground
from rcan_depth.perception.edges import EdgeFinder, Edges, Profile
from rcan_depth.perception.frame import Intrinsics, Pixels
from rcan_depth.perception.geometry import BASELINE_M
from rcan_depth.perception.grid import Grid
from rcan_depth.perception.limits import FAR_M
from rcan_depth.perception.plane import Plane, PlaneFitter
from rcan_depth.perception.spokes import Spokes
from rcan_depth.settings.zones import ZonesSettings

_INF, _NAN = np.float32('inf'), np.float32('nan')
_HOLE = np.float32(-1e3)
# Along its sides, this share of a real camera's image is warped and full of holes.
_SIDE_SHARE = 0.08
# Floor returns when it is met at this angle, and real floors are whole and flat to this range.
_GRAZING_DEG = 4.5
_REACH_M = 1.6
_LEAST_STRETCH_M = 0.6
_LEAST_CELLS = 30
# The fine tolerance: this height passes a sill, and noise adds to it.
_FINE_M = 0.018
_SIGMAS = 4.5
_FINE_RANGE_M = 2.2
# A box of 4 cm is found for sure where the fine tolerance is under this, and a cell this low.
_SURE_TOLERANCE_M, _SURE_CELL_M = 0.025, 0.032
_SURE_SHARE = 0.87  # of the reach, at whose end an edge shows in some frames only
_LEAST_SURE_M = 0.45
_SLOW_SURE_M = 0.3
_LANE_SHARE = 0.75  # the rest may lie in the shadow of a door frame
_EDGE_SLACK_M = 0.05
_NOISE_GAIN, _NOISE_EVERY = 0.2, 4
_NINE_IN_TEN_STEPS = 2.33  # of normal noise, in standard deviations


@dataclass(frozen=True, eq=False)
class Tracked:
    """The floor of one frame, and what stands on it."""

    is_obstacle: Pixels  # for each cell
    doubted: Pixels  # the cells with a low thing, perhaps, where the camera is not trusted with one
    nod: complex  # the floor's slope forward and to the left, as far as the body's tilt explains it
    tolerance_m: float
    tolerance_slope: float
    spokes: Spokes
    by_spoke: Ground
    unseen_edges_m: Pixels  # where a spoke enters the view, if its floor has ended before that

    def ground(self, which: Pixels) -> Ground:
        """Return what was found along these spokes."""
        found = self.by_spoke
        ranges_m = (found.from_m, found.to_m, found.drops_m, found.missing_m)
        from_m, to_m, drops_m, missing_m = (each.take(which) for each in ranges_m)
        return Ground(from_m, to_m, drops_m, missing_m, found.sure_m)

    def edges_m(self, bearings_rad: Pixels) -> Pixels:
        """Return the range at which the floor ends on each bearing, or NaN."""
        edges_m = np.fmin(self.by_spoke.drops_m, self.by_spoke.missing_m)
        return np.asarray(np.fmin(edges_m, self.unseen_edges_m)[self.spokes.spoke_of(bearings_rad)])


class Tracker:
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
        self._slope = np.float32(math.tan(math.radians(floor.max_slope_deg)))
        self._wide_slope = math.tan(math.radians(floor.tolerance_deg))
        self._noise: Pixels | None = None  # of nearness: cell by cell, and smoothed
        self._frames = 0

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
        self.sees_floor = len(near_cells) >= _LEAST_CELLS
        if not self.sees_floor:
            return

        self._fitter = PlaneFitter(rays, near_cells, mount.height_m, floor.max_slope_deg)
        self._spokes = spokes = Spokes(grid, rays, camera, settings)
        self._in_view = spokes.in_view & unmasked.take(spokes.cells)
        # Each spoke starts on the plane, where it enters the view.
        starts_m = np.where(self._in_view, floor_range_m.take(spokes.cells), _INF).min(axis=0)
        self._starts_m = np.minimum(starts_m, 1.4 * self._nearest_m).astype(np.float32)
        trusted = spokes.in_view & trusted.take(spokes.cells)
        self._finder = EdgeFinder(spokes, trusted, self._starts_m, settings)
        aside_m = self._starts_m * np.sin(spokes.bearings_rad)
        right_m, left_m = settings.lane_m
        self._in_lane = abs(aside_m - (left_m + right_m) / 2) < _LANE_SHARE * (left_m - right_m) / 2

    def track(self, depth_m: Pixels) -> Tracked:
        """Follow the floor through the cells' nearest depths, which are +Inf in holes."""
        nearness = 1 / depth_m
        fitted = self._fitter.fit(nearness, 0 if self._noise is None else float(self._noise[0]))
        plane = fitted or Plane(self._settings.mount.height_m)
        on_plane = plane.nearness(self._rays.directions).reshape(depth_m.shape)
        excess = nearness - on_plane
        np.putmask(excess, nearness == 0, _HOLE)
        smooth = cv2.medianBlur(excess, 3)
        self._frames += 1
        if fitted and (self._noise is None or not self._frames % _NOISE_EVERY):
            self._measure_noise(excess.take(fitted.samples), smooth.take(fitted.samples))

        cells = self._spokes.cells
        profile, base_m = self._follow(smooth.take(cells), on_plane.take(cells), plane)
        depth_m = np.minimum(depth_m, np.float32(1e3))
        range_m = depth_m * self._rays.range_per_depth
        floor_m = base_m.take(self._spokes.place_below) + self._slope * range_m
        per_excess_m = depth_m * np.float32(plane.height_m)
        height_m = excess * per_excess_m

        # The wide tolerance already covers what a ramp gains from one ring to the next.
        ramp_m = np.maximum(floor_m - range_m * (0.75 * self._spokes.ring_rad), 0)
        is_obstacle = height_m > ramp_m + self._wide_m(range_m, plane)
        is_low = np.zeros_like(is_obstacle)
        if fitted:
            low_m, fine_m = np.minimum(excess, smooth) * per_excess_m, self._fine_m(range_m, plane)
            is_low = (low_m > floor_m + fine_m) & (abs(low_m) > fine_m) & (range_m < _FINE_RANGE_M)
            is_low &= ~is_obstacle
            is_obstacle |= is_low & self._is_central
        is_obstacle &= depth_m <= self._settings.max_range_m
        robot = self._settings.robot
        if robot.height_m:
            is_obstacle &= height_m < robot.height_m + self._settings.floor.tolerance_m

        reach_m = min(self._reach_m, plane.height_m / self._steepness)
        ground, edges_m = self._ground(self._finder.find(profile, reach_m), reach_m, plane)
        is_nod = abs(plane.height_m - self._settings.mount.height_m) < _FINE_M + 0.012
        return Tracked(
            is_obstacle,
            np.flatnonzero(is_low > self._is_central),
            plane.tilt * is_nod,
            *self._tolerance_line(plane),
            self._spokes,
            ground,
            edges_m,
        )

    def _follow(self, excess: Pixels, on_plane: Pixels, plane: Plane) -> tuple[Profile, Pixels]:
        """Sort the places on the spokes. Return also how high a ramp through each could start."""
        nearness = excess + on_plane
        is_seen = (nearness > 0.01) & self._in_view
        depth_m = is_seen / np.maximum(nearness, np.float32(0.01))
        range_m, height_m = (
            depth_m * self._spokes.range_per_depth,
            excess * depth_m * plane.height_m,
        )
        ramp_m, start_m = self._slope * range_m, self._slope * self._starts_m
        unseen_m = ~is_seen * np.float32(1e3)

        # False far depth would drag the floor down, so what is beneath the plane waits its turn.
        highest_m = _running(np.minimum, np.maximum(height_m, 0) - ramp_m + unseen_m, -start_m)
        highest_m += ramp_m
        is_obstacle = is_seen & (height_m > highest_m + self._wide_m(range_m, plane))
        is_ground = is_seen > is_obstacle
        level_m = np.minimum(height_m, highest_m) + ramp_m - ~is_ground * np.float32(1e3)
        lowest_m = _running(np.maximum, level_m, start_m)
        is_sunk = is_ground & (level_m < lowest_m - self._fine_m(range_m, plane))
        brink_m = lowest_m - _running(np.maximum, ramp_m * (level_m >= lowest_m), start_m)
        drop_m = self._settings.floor.drop_m
        is_drop = is_sunk & (height_m < brink_m - drop_m)
        # Behind a far kerb the hidden stretch is as long as a ramp, but a ramp would have shown.
        is_drop[1:] |= (np.diff(level_m - ramp_m, axis=0) < -drop_m) & is_ground[1:]
        is_sunk |= is_drop

        is_due = on_plane * self._reach_m > self._spokes.range_per_depth
        is_due &= on_plane * plane.height_m > self._spokes.range_per_depth * self._steepness
        profile = Profile(
            range_m, is_ground > is_sunk, is_obstacle, is_sunk, is_drop, ~is_seen, is_due
        )
        base_m = height_m - ramp_m + unseen_m + is_sunk * np.float32(1e3)
        return profile, _running(np.minimum, base_m, -start_m)

    def _ground(self, edges: Edges, reach_m: float, plane: Plane) -> tuple[Ground, Pixels]:
        noise_m = math.sqrt(_SURE_TOLERANCE_M**2 - _FINE_M**2)
        sure_m = max(noise_m / max(self._noise_slope(1, plane), 1e-6), _LEAST_SURE_M)
        sure_m = min(sure_m, _SURE_SHARE * self._reach_m, _SURE_CELL_M / self._spokes.ring_rad)
        # An edge that is already under the view could be anywhere, so it gives no point to keep.
        ends_m = np.array([edges.drops_m, edges.missing_m])
        is_low, is_missing = ((ends_m == 0) & self._in_lane).any(axis=1)
        if is_low or is_missing:
            sure_m = _SLOW_SURE_M * (not is_low and self._settings.floor.missing == 'slow')
        unseen_m = np.where(ends_m.all(axis=0), _NAN, self._starts_m)
        ends_m[(ends_m == 0) | (ends_m > reach_m)] = _NAN

        to_m: Pixels = np.minimum(edges.to_m, _SURE_SHARE * reach_m) - _EDGE_SLACK_M
        has_floor = np.where((edges.from_m > 0) & (to_m > edges.from_m), np.float32(1), _NAN)
        from_m, to_m = edges.from_m * has_floor, to_m * has_floor
        return Ground(from_m, to_m, ends_m[0], ends_m[1], float(sure_m)), unseen_m

    def _measure_noise(self, *excesses: Pixels) -> None:
        """Compare samples with their neighbours, so that a bend in the floor is no noise."""
        steps = abs(np.diff(excesses))
        most = int(0.9 * steps.shape[1])
        noise = np.partition(steps, most)[:, most].astype(float) / _NINE_IN_TEN_STEPS
        noise[1] = min(noise)
        last = noise if self._noise is None else self._noise
        self._noise = last + _NOISE_GAIN * (noise - last)

    def _noise_slope(self, which: int, plane: Plane) -> float:
        """Return the height that noise reaches, for each metre of range."""
        noise = 0 if self._noise is None else float(self._noise[which])
        return _SIGMAS * noise * (plane.height_m + float(self._slope))

    def _wide_m(self, range_m: Pixels, plane: Plane) -> Pixels:
        slope = max(self._wide_slope, self._noise_slope(0, plane))
        doubled_m = np.maximum(range_m, 2 * range_m - FAR_M)
        return np.asarray(doubled_m * slope + self._settings.floor.tolerance_m)

    def _fine_m(self, range_m: Pixels, plane: Plane) -> Pixels:
        return np.asarray(np.sqrt(np.square(range_m * self._noise_slope(1, plane)) + _FINE_M**2))

    def _tolerance_line(self, plane: Plane) -> tuple[float, float]:
        """Return the height at the camera, and the slope, above which a thing would have shown."""
        if not len(plane.samples):
            slope = max(self._wide_slope, self._noise_slope(0, plane))
            return self._settings.floor.tolerance_m, slope
        return _FINE_M, self._noise_slope(1, plane) + self._spokes.ring_rad / 2


def _running(extreme: np.ufunc, values: Pixels, first: Pixels) -> Pixels:
    return np.asarray(extreme(extreme.accumulate(values), first))
