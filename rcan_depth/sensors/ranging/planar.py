"""Reads the sensors whose beams lie in one plane: 2D lidars and range sensors."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.observation import RANGE_MIN_M, RANGE_NOISE_M, Floats, RangeImage
from rcan_depth.sensors.ranging import returns
from rcan_depth.sensors.ranging.returns import FAR_M, NEAR_M, Bins, Flags
from rcan_depth.sensors.transforms import body_to_level
from rcan_depth.settings.shared import GeometrySettings, Sensor

MAX_BEAMS = 20_000
_IMAGE_BEAMS = 360
_MAX_TILT_DEG = 70
_DROPOUT_RAD = math.radians(3)  # a narrower silence is a failed reading, not open space
_POST_RAD = math.radians(6)
_LEVEL_RAD = math.radians(2.5)  # a body rocks by as much, so a plane within this counts as level
_CONE_STEP_RAD = math.radians(2)
_LONGEST_SWEEP_S = 0.5  # no lidar is slower, so its time_increment is in another unit
_INF, _NAN = np.float32('inf'), np.float32('nan')


class _Fan:
    """Where a sensor's beams point in the level frame, and which make up each beam of the image."""

    def __init__(self, first_rad: float, step_rad: float, count: int, mount: Mount) -> None:
        self._mount, turn = mount, body_to_level(mount)
        normal = turn[:, 2]
        if abs(normal[2]) < math.cos(math.radians(_MAX_TILT_DEG)):
            raise InputError(f'its plane is tilted by over {_MAX_TILT_DEG}°; check its mount')
        angles = first_rad + step_rad * np.arange(count)
        x, y, _ = turn[:, :2] @ np.array([np.cos(angles), np.sin(angles)])
        self.step_rad = step_rad = abs(step_rad)
        self.bearings_rad = np.unwrap(np.arctan2(y, x))
        self.flattening = np.hypot(x, y).astype(np.float32)

        edge_rad = float(self.bearings_rad.min()) - step_rad / 2
        span_rad = min(float(np.ptp(self.bearings_rad)) + step_rad, math.tau)
        beams = min(round(span_rad / step_rad), count, _IMAGE_BEAMS)
        self._width_rad = span_rad / beams
        self._first_rad = math.remainder(edge_rad + self._width_rad / 2, math.tau)
        bins = ((self.bearings_rad - edge_rad) / self._width_rad).astype(np.int32) % beams
        self._bins = Bins(bins.astype(np.int16), beams)
        middles = self._first_rad + self._width_rad * np.arange(beams)
        slopes = -(normal[0] * np.cos(middles) + normal[1] * np.sin(middles)) / normal[2]
        self._slopes = (slopes.round(6) + 0.0).astype(np.float32)
        self._is_level = abs(normal[2]) > math.cos(_LEVEL_RAD)
        self.sense = math.copysign(1, self.bearings_rad[-1] - self.bearings_rad[0])

    def range_image(
        self, ranges_m: Floats, near_m: float, far_m: float, settings: GeometrySettings, **more: Any
    ) -> RangeImage:
        """Keep the nearest of each bin. Of the horizontal ranges, +Inf is clear and NaN unknown."""
        ranges_m, mount, floor_m = self._bins.least(ranges_m), self._mount, -math.inf
        rises_m = np.where(np.isinf(ranges_m), _NAN, ranges_m) * self._slopes
        if mount.height_m and self._slopes.any():
            # Far away, a low lidar's whole plane lies within the floor's tolerance.
            is_low = rises_m < -mount.height_m / 2
            passed = is_low & returns.is_floor(ranges_m, rises_m, mount, settings)
            passed |= returns.is_overhead(rises_m, mount, settings)
            ranges_m[passed], rises_m[passed] = _INF, _NAN
            floor_m = settings.floor.tolerance_m
        slopes = self._slopes
        if self._is_level:
            slopes, rises_m, floor_m = 0 * slopes, 0 * rises_m, -math.inf
        return RangeImage(
            self._first_rad,
            self._width_rad,
            bottom=slopes,
            top=slopes,
            ranges_m=ranges_m[None],
            rises_m=rises_m[None],
            near_m=np.full((1, len(ranges_m)), near_m, np.float32),
            far_m=far_m,
            floor_m=floor_m,
            noise_per_m=0.0,
            **more,
        )

    def all_of(self, flags: Flags) -> Flags:
        """Say for each bin whether all of its beams have a flag."""
        return np.asarray(self._bins.least(flags.astype(np.float32)) == 1)


_fan = lru_cache(maxsize=32)(_Fan)


def scan_range_image(
    sensor: Sensor, scan: Any, mount: Mount, settings: GeometrySettings
) -> RangeImage:
    """Read a LaserScan, whichever way its driver says that nothing came back."""
    count, step_rad = len(scan.ranges), float(scan.angle_increment)
    if not 0 < count <= MAX_BEAMS:
        raise InputError(f'a scan needs 1 to {MAX_BEAMS} beams, not {count}')
    if not (1e-6 < abs(step_rad) <= min(2 * math.tau / count, 3) and abs(scan.angle_min) < 100):
        raise InputError(
            f'{count} beams from angle_min {scan.angle_min:g} by angle_increment {step_rad:g} '
            'make no scan; the unit is radians'
        )
    if not 0 <= scan.range_min < scan.range_max:
        raise InputError(f'range_min {scan.range_min:g} is not under range_max {scan.range_max:g}')
    fan = _fan(float(scan.angle_min), step_rad, count, mount)
    read_m = np.asarray(scan.ranges, np.float32)
    least_m, most_m = np.float32(max(scan.range_min, RANGE_MIN_M)), np.float32(scan.range_max)
    near_m = max(float(least_m), sensor.camera_min_range_m, NEAR_M)

    if sensor.min_intensity and len(scan.intensities) == count:
        is_weak = np.isfinite(read_m) & (np.asarray(scan.intensities) < sensor.min_intensity)
        # Use the driver's own value for no return, so that the same rules apply to these beams.
        no_return = _INF if ((read_m > 1e30) | (read_m == most_m)).any() else _NAN
        read_m = np.where(is_weak & (read_m < most_m), no_return, read_m)
    read_m = np.where(read_m == -_INF, least_m, read_m)  # too near to measure
    is_hit = (read_m >= least_m) & (read_m < most_m)
    ranges_m = np.where(is_hit, read_m, _NAN) * fan.flattening
    veils = returns.is_veil(np.where(is_hit, read_m, _INF), RANGE_NOISE_M).nonzero()[0]
    ranges_m[veils] = np.fmin(ranges_m[veils - 1], ranges_m[veils + 1])  # the edge that made them
    is_own = returns.is_on_body(ranges_m, fan.bearings_rad, mount, settings.robot)
    echoes = np.count_nonzero(is_hit & ~is_own)
    # A covered lidar looks like one in an empty hall. So a beam without a return counts as free
    # only if other beams have returns.
    is_silent = None
    if echoes or sensor.open_space:
        is_clear = (read_m > 1e30) | (read_m == most_m)
        is_healthy = sensor.open_space or echoes >= settings.min_valid_share * count
        if is_healthy and not is_clear.any():
            is_clear = _open_stretches(read_m, ~is_hit, is_own, near_m, fan.step_rad)
            is_silent = fan.all_of(is_clear) if is_clear.any() and not sensor.open_space else None
        ranges_m[is_clear] = _INF
    else:
        ranges_m[:] = _NAN
    sweep_s = count * abs(float(scan.time_increment))
    sweep_s = fan.sense * sweep_s if sweep_s < _LONGEST_SWEEP_S else 0.0
    far_m = min(float(most_m), FAR_M)
    return fan.range_image(ranges_m, near_m, far_m, settings, sweep_s=sweep_s, is_silent=is_silent)


def _open_stretches(
    read_m: Floats, is_silent: Flags, is_own: Flags, near_m: float, step_rad: float
) -> Flags:
    """Find the open space in a scan whose driver reports no return as 0, NaN or a code.

    A run of such beams is open space, unless it is narrow or borders on something that may be too
    near to measure. A thin post of the robot's own does not count as such a border.
    """
    heard = np.flatnonzero(~is_silent)
    if len(heard) in (0, len(read_m)):
        return np.asarray(is_silent)
    edges = np.flatnonzero(np.diff(is_silent, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    # The neighbours wrap around, for a run that lies across the seam of a full turn.
    after, across = np.searchsorted(heard, starts), math.ceil(_POST_RAD / step_rad)
    is_thin_post = is_own & ~(np.roll(is_own, across) | np.roll(is_own, -across))
    read_m = np.where(is_thin_post, _INF, read_m)
    beside_m = np.minimum(read_m[heard[after - 1]], read_m[heard[after % len(heard)]])
    is_open = ((ends - starts) * step_rad >= _DROPOUT_RAD) & (beside_m > 2 * near_m)
    is_silent[is_silent] = np.repeat(is_open, ends - starts)
    return np.asarray(is_silent)


def cone_range_image(
    _: Sensor, message: Any, mount: Mount, settings: GeometrySettings
) -> RangeImage:
    """Read a Range. Its echo may come from anywhere across the cone, so it fills the arc."""
    cone_rad, least_m, most_m = message.field_of_view, message.min_range, message.max_range
    if not 0 <= cone_rad <= math.pi + 1e-6:
        raise InputError(f'field_of_view must be from 0 to π radians, not {cone_rad:g}')
    if not (0 <= least_m <= most_m and most_m > 0):
        raise InputError(f'min_range {least_m:g} and max_range {most_m:g} leave nothing to measure')
    if message.range == -math.inf or 0 < message.range < most_m:
        range_m = max(message.range, least_m, RANGE_MIN_M)
    else:
        range_m = math.inf if message.range >= most_m else math.nan
    count = max(math.ceil(cone_rad / _CONE_STEP_RAD), 1)
    step_rad = cone_rad / count if count > 1 else _CONE_STEP_RAD
    fan = _fan(-step_rad * (count - 1) / 2, step_rad, count, mount)
    # With equal limits it is a switch, which sees all that is nearer.
    near_m = least_m - RANGE_NOISE_M if least_m < most_m else 0.0
    far_m = min(most_m, FAR_M) + (RANGE_MIN_M if least_m == most_m else 0)
    return fan.range_image(
        fan.flattening * np.float32(range_m), near_m, far_m, settings, is_smeared=True
    )
