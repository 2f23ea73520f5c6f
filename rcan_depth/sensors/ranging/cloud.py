"""Reduces a PointCloud2 to a range image, without floor, ceiling, speckle or the robot itself."""

from __future__ import annotations

import importlib
import math
from typing import Any

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount, Numbers
from rcan_depth.observation import RANGE_MIN_M, Floats, RangeImage
from rcan_depth.sensors.ranging import returns
from rcan_depth.sensors.ranging.returns import FAR_M, NEAR_M, Bins, Flags
from rcan_depth.sensors.transforms import OPTICAL_TO_BODY, body_to_level, is_optical, needs_tf
from rcan_depth.settings.shared import GeometrySettings, Sensor

MAX_POINTS = 1_000_000
_BEAMS, _ROWS = 360, 8
_BEAM_RAD = math.tau / _BEAMS
_MAX_SLOPE = 1.5  # steeper returns count in the outermost rows
_MAX_RANGE_M = 1000.0
_RANGE_PER_DEPTH = 1.4  # a camera's minimum is a depth, which is a longer way at the view's edge
_DENSE, _DENSE_SHARE = 6, 0.5  # points in a cell, and of those that it could have
_USUAL_MIN_RANGE_M = 0.3
_WIDEST_VIEW = math.tan(math.radians(60))  # of a depth camera, to either side of its axis
_UPRIGHT = math.cos(math.radians(45))
# Most lidars see 15° to either side of their plane, but some see hardly more than 5° down.
_USUAL_UP_RAD, _LEAST_DOWN_RAD = math.radians(15), math.radians(5)
_STEEP_RAD = math.radians(12)
_FLOATS = {7: 'f4', 8: 'f8'}  # by the datatype of a PointField
_NUMBERS = {1: 'i1', 2: 'u1', 3: 'i2', 4: 'u2', 5: 'i4', 6: 'u4', **_FLOATS}


def cloud_range_image(
    sensor: Sensor, cloud: Any, mount: Mount, settings: GeometrySettings
) -> RangeImage:
    """Keep the nearest obstacle of each cell. The view spans the bearings of the points."""
    ranges_m, bearings_rad, rises_m = _level_points(cloud, mount, sensor.min_intensity)
    # From TF, a height of 0 is a frame on the floor. In parameters it is unknown.
    knows_floor = bool(mount.height_m) or needs_tf(settings, sensor.mount)
    has_floor = knows_floor and not sensor.ground_removed
    if follows_ground := has_floor and settings.floor.track:
        ground = importlib.import_module('rcan_depth.sensors.ground.cloud')  # it brings OpenCV
        heights_m, is_floor = ground.follow_ground(
            ranges_m, bearings_rad, rises_m, mount.height_m, settings.floor
        )
        rises_m = heights_m - mount.height_m
    else:
        is_floor = returns.is_floor(ranges_m, rises_m, mount, settings) & has_floor
    # SciPy takes a while to import, which a process that reads no clouds is spared.
    speckle = importlib.import_module('rcan_depth.sensors.ranging.speckle')
    kept = ~speckle.find_speckle(ranges_m, bearings_rad, rises_m, ~is_floor)
    kept &= ~returns.is_on_body(ranges_m, bearings_rad, mount, settings.robot)
    ranges_m, bearings_rad, rises_m = ranges_m[kept], bearings_rad[kept], rises_m[kept]
    is_floor = is_floor[kept]
    is_passed = is_floor | (returns.is_overhead(rises_m, mount, settings) & knows_floor)

    beams = (np.rint(bearings_rad / _BEAM_RAD).astype(np.int16) % _BEAMS).astype(np.int16)
    slopes = (rises_m / ranges_m).clip(-_MAX_SLOPE, _MAX_SLOPE)
    by_beam = Bins(beams, _BEAMS)
    bottom, highest = by_beam.least(slopes), -by_beam.least(-slopes)
    # Open space returns nothing. Above a beam that shows only floor, the view is taken to reach
    # as far over the sensor's axis as it does under it.
    is_open = by_beam.least(is_floor.astype(np.float32)) == 1
    top = np.where(is_open, np.fmax(highest, _mirrored(bottom, mount)), highest)
    if sensor.ground_removed:
        bottom, top = _view_without_ground(beams, slopes, mount, sensor.camera_fov_deg)

    row_height = np.maximum(top - bottom, np.float32(1e-6)) / _ROWS
    rows = ((slopes - bottom[beams]) / row_height[beams]).clip(0, _ROWS - 1).astype(np.int16)
    cells = rows * np.int16(_BEAMS) + beams
    obstacles_m = np.where(is_passed, np.float32('inf'), ranges_m)
    by_cell = Bins(cells, _ROWS * _BEAMS)
    nearest_m = by_cell.least(obstacles_m)
    is_nearest = ranges_m == nearest_m[cells]
    nearest_rises_m = np.full_like(nearest_m, np.nan)
    nearest_rises_m[cells[is_nearest]] = rises_m[is_nearest]
    nearest_m[np.tile(is_open, _ROWS)] = np.inf
    if sensor.ground_removed:
        nearest_m[np.isnan(nearest_m) & np.tile(~np.isnan(bottom), _ROWS)] = np.inf

    first, count = _arc(~np.isnan(bottom))
    shown = (first + np.arange(count)) % _BEAMS
    proven_m = None
    if follows_ground:
        # One raised return may be a ramp or a kerb's face, so it proves nothing beyond itself.
        is_raised = is_floor & (rises_m + mount.height_m > settings.floor.tolerance_m)
        proven_m = by_cell.least(np.where(is_raised, ranges_m, np.float32('inf')))
        proven_m = np.fmin(proven_m, np.float32('inf')).reshape(_ROWS, _BEAMS)[:, shown]
    # An object that is too near to measure gives a few false returns at far ranges.
    dense = max(_DENSE, _DENSE_SHARE * int(cloud.width) * int(cloud.height) / (_ROWS * count))
    is_sparse = np.bincount(cells, minlength=_ROWS * _BEAMS).reshape(_ROWS, _BEAMS) < dense
    least_m = sensor.camera_min_range_m or np.where(is_sparse[:, shown], _USUAL_MIN_RANGE_M, 0)
    near_m = np.maximum(least_m * _RANGE_PER_DEPTH, NEAR_M)
    return RangeImage(
        math.remainder(first * _BEAM_RAD, math.tau),
        _BEAM_RAD,
        bottom=np.nan_to_num(bottom[shown]),
        top=np.nan_to_num(top[shown]),
        ranges_m=nearest_m.reshape(_ROWS, _BEAMS)[:, shown],
        rises_m=nearest_rises_m.reshape(_ROWS, _BEAMS)[:, shown],
        near_m=np.full((_ROWS, count), near_m, np.float32),
        far_m=FAR_M,
        floor_m=settings.floor.tolerance_m if knows_floor else -math.inf,
        floor_slope=returns.floor_slope(settings),
        proven_m=proven_m,
    )


def _view_without_ground(
    beams: Any, slopes: Floats, mount: Mount, fov_deg: float
) -> tuple[Floats, Floats]:
    """Return each beam's lowest and highest slope, or NaN outside the view.

    Open floor leaves no points, so the view is at least `fov_deg` wide whatever the cloud holds.
    It counts as a level lidar's, unless steep points show that it sees low things nearby.
    """
    axis_rad, limit_rad = _axis_rad(mount), math.atan(_MAX_SLOPE)
    off_axis_rad = np.arctan(slopes) - axis_rad[beams]
    is_in_view = np.abs((np.arange(_BEAMS) * 360 / _BEAMS + 180) % 360 - 180) <= fov_deg / 2
    is_in_view[beams] = True
    lowest_rad = off_axis_rad.min(initial=0)
    edges_rad = (
        lowest_rad if lowest_rad < -_STEEP_RAD else -_LEAST_DOWN_RAD,
        off_axis_rad.max(initial=_USUAL_UP_RAD),
    )
    edges = np.tan(np.clip([axis_rad + each for each in edges_rad], -limit_rad, limit_rad))
    bottom, top = np.where(is_in_view, edges, np.nan).astype(np.float32)
    return bottom, top


def _level_points(cloud: Any, mount: Mount, min_intensity: float) -> tuple[Floats, Floats, Floats]:
    """Return the horizontal range, bearing and rise of each measured point."""
    turn = body_to_level(mount)
    with np.errstate(invalid='ignore', over='ignore'):
        u, v, w = (_column(cloud, name, _FLOATS) for name in 'xyz')
        if is_optical(frame := cloud.header.frame_id):
            turn = turn if _lies_along_x(u, w) else turn @ OPTICAL_TO_BODY
        elif turn[2, 2] > _UPRIGHT and _lies_around_z(u, v, w):
            raise InputError(
                f'the cloud lies straight above {frame!r:.100}; '
                'if its z is forward, give it a frame with "optical" in the name'
            )
        x, y, z = (a * u + b * v + c * w for a, b, c in turn.tolist())
        ranges_m = np.sqrt(x * x + y * y)
    # Drivers mark a failed point with NaN, or put it at the origin.
    valid = (ranges_m >= RANGE_MIN_M) & (ranges_m < _MAX_RANGE_M) & (abs(z) < _MAX_RANGE_M)
    if min_intensity and any(field.name == 'intensity' for field in cloud.fields):
        valid &= ~(_column(cloud, 'intensity', _NUMBERS) < min_intensity)
    return ranges_m[valid], np.arctan2(y[valid], x[valid]), z[valid]


def _lies_along_x(x: Floats, z: Floats) -> bool:
    """Whether most points lie too far off z for a camera. Gazebo sends x forward in any frame."""
    beyond = x - _WIDEST_VIEW * np.maximum(z, 0)
    beyond = beyond[np.isfinite(beyond)]
    return bool(np.count_nonzero(beyond > 0) > np.count_nonzero(beyond < 0))


def _lies_around_z(x: Floats, y: Floats, z: Floats) -> bool:
    """Whether all points would fit a camera that looks along z, and lie to both sides of it."""
    is_finite = np.isfinite(z)
    if (is_finite & (np.maximum(abs(x), abs(y)) > _WIDEST_VIEW * z)).any():
        return False
    return bool((is_finite & (x < 0)).any() and (is_finite & (x > 0)).any())


def _column(cloud: Any, name: str, datatypes: dict[int, str]) -> Floats:
    """Return one field of all points."""
    width, height, step = int(cloud.width), int(cloud.height), int(cloud.point_step)
    if width * height > MAX_POINTS:
        raise InputError(f'a cloud may have {MAX_POINTS:,} points, not {width * height:,}; thin it')
    if not width * height:
        return np.empty(0, np.float32)
    row_step = max(int(cloud.row_step), width * step)  # some publishers leave it 0
    if len(cloud.data) < (needed := row_step * (height - 1) + width * step):
        raise InputError(f'a cloud of {width}x{height} needs {needed} bytes, not {len(cloud.data)}')
    field = next((field for field in cloud.fields if field.name == name), None)
    if field is None or field.datatype not in datatypes:
        raise InputError(f'a cloud needs a field {name} of FLOAT32 or FLOAT64')
    order, offset = '>' if cloud.is_bigendian else '<', int(field.offset)
    dtype = np.dtype(order + datatypes[field.datatype])
    if offset + dtype.itemsize > step:
        raise InputError(f"the cloud's field {name} lies beyond its point_step of {step}")
    column = np.ndarray((height, width), dtype, cloud.data, offset, (row_step, step))
    return column.astype(np.float32).ravel()


def _axis_rad(mount: Mount) -> Numbers:
    """Return the elevation, along each beam, of the plane in which the sensor's axis lies."""
    pitch_rad, bearings_rad = math.radians(mount.pitch_deg), _BEAM_RAD * np.arange(_BEAMS)
    return np.asarray(np.arctan(-math.tan(pitch_rad) * np.cos(bearings_rad)))


def _mirrored(slopes: Floats, mount: Mount) -> Floats:
    """Mirror each beam's slope about the plane in which the sensor's axis lies."""
    limit_rad = math.atan(_MAX_SLOPE)
    mirrored_rad = (2 * _axis_rad(mount) - np.arctan(slopes)).clip(-limit_rad, limit_rad)
    return np.asarray(np.tan(mirrored_rad), np.float32)


def _arc(is_filled: Flags) -> tuple[int, int]:
    """Return the first beam and the length of the shortest arc that holds all filled ones."""
    filled = np.flatnonzero(is_filled)
    if not len(filled):
        return 0, _BEAMS
    gaps = np.diff(filled, prepend=filled[-1] - _BEAMS)
    return int(filled[gaps.argmax()]), _BEAMS + 1 - int(gaps.max())
