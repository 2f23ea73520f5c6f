"""An observation as one message: a PointCloud2 of one point, whose named fields are arrays."""

from __future__ import annotations

import array
import math
from dataclasses import astuple
from functools import lru_cache
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from rcan_depth.errors import InputError, printable
from rcan_depth.geometry import Mount
from rcan_depth.observation import RANGE_MIN_M, Ground, Observation, RangeImage
from rcan_depth.zones import Zones, stamp_ns_of

_TYPES = {PointField.FLOAT64: '<f8', PointField.FLOAT32: '<f4', PointField.UINT8: 'u1'}
_CODES = {np.dtype(dtype): code for code, dtype in _TYPES.items()}
_MAX_BYTES = 1 << 20
_MAX_MOUNT_M = 10.0


def topic_of(sensor: str, *, with_range_image: bool) -> str:
    """Return a camera's observation topic. The range image is computed only if subscribed to."""
    return f'{sensor}/depth/observation{"" if with_range_image else "/zones"}'.lstrip('/')


def observation_message(header: Header, seen: Observation) -> PointCloud2:
    """Pack an observation. The header is that of the frame."""
    zones = [*seen.zones.ranges_m, *seen.zones.shares] if seen.zones else []
    fields = {'frame': np.array([seen.fov_rad, *astuple(seen.mount), *zones], float)}
    if range_image := seen.range_image:
        sure_m = range_image.ground.sure_m if range_image.ground else math.nan
        numbers = [
            range_image.angle_min_rad,
            range_image.increment_rad,
            range_image.far_m,
            range_image.floor_m,
        ]
        fields['view'] = np.array(
            [*numbers, range_image.floor_slope, sure_m, len(range_image.top)], float
        )
        proven_m = (
            np.full_like(range_image.near_m, np.inf)
            if range_image.proven_m is None
            else range_image.proven_m
        )
        rows = [
            range_image.bottom,
            range_image.top,
            range_image.ranges_m,
            range_image.rises_m,
            range_image.near_m,
            proven_m,
        ]
        if ground := range_image.ground:
            rows += [ground.from_m, ground.to_m, ground.drops_m, ground.missing_m]
        fields['beams'] = np.concatenate([row.ravel() for row in rows], dtype=np.float32)
    fields['text'] = np.frombuffer(f'{seen.source}\n{seen.fault}'.encode(), np.uint8)
    data = array.array('B', b''.join(values.tobytes() for values in fields.values()))
    layout = _layout(tuple((name, values.dtype, len(values)) for name, values in fields.items()))
    size = len(data)
    return PointCloud2(
        header=header, height=1, width=1, fields=layout, point_step=size, row_step=size, data=data
    )


def observation_from(message: PointCloud2, sensor: str) -> Observation:
    """Unpack an observation."""
    try:
        if len(message.data) > _MAX_BYTES:
            raise ValueError('it is larger than 1 MiB')
        fields = {
            field.name: np.frombuffer(
                message.data, _TYPES[field.datatype], field.count, field.offset
            )
            for field in message.fields
        }
        fov_rad, *numbers = fields['frame'].tolist()
        _require_within(fov_rad=(fov_rad, 0, 3))
        mount = _mount(numbers[:6])
        ranges_m, shares = tuple(numbers[6:9]), tuple(numbers[9:])
        zones = Zones(ranges_m, shares) if len(shares) == 3 else None
        range_image = (
            _range_image(fields['view'].tolist(), fields['beams']) if 'view' in fields else None
        )
        source, _, fault = fields['text'].tobytes().decode(errors='replace').partition('\n')
        stamp_ns = stamp_ns_of(message)
        return Observation(
            sensor, stamp_ns, mount, range_image, zones, fov_rad, source, printable(fault)
        )
    except (KeyError, ValueError, OverflowError) as error:
        raise InputError(f'not an observation from depth_zones: {error!r:.120}') from error


def _require_within(**values: tuple[float, float, float]) -> None:
    """Raise an error that names the first value outside its bounds."""
    for name, (value, least, most) in values.items():
        if not least <= value <= most:
            raise ValueError(f'{name} must be from {least:.4g} to {most:.4g}, not {value:.4g}')


def _mount(numbers: list[float]) -> Mount:
    height_m, pitch_deg, roll_deg, x_m, y_m, yaw_deg = numbers
    _require_within(
        mount_height_m=(height_m, -_MAX_MOUNT_M, _MAX_MOUNT_M),
        mount_x_m=(x_m, -_MAX_MOUNT_M, _MAX_MOUNT_M),
        mount_y_m=(y_m, -_MAX_MOUNT_M, _MAX_MOUNT_M),
        mount_pitch_deg=(pitch_deg, -360, 360),
        mount_roll_deg=(roll_deg, -360, 360),
        mount_yaw_deg=(yaw_deg, -360, 360),
    )
    return Mount(*numbers)


def _range_image(numbers: list[float], beams: Any) -> RangeImage:
    angle_min_rad, increment_rad, far_m, floor_m, floor_slope, sure_m, count = numbers
    _require_within(
        angle_min_rad=(angle_min_rad, -math.tau, math.tau),
        increment_rad=(increment_rad, 1e-4, math.pi / 2),
        beams=(count, 1, math.tau / max(increment_rad, 1e-4)),
        far_m=(far_m, RANGE_MIN_M, math.inf),
        floor_m=(floor_m, -math.inf, _MAX_MOUNT_M),
        floor_slope=(floor_slope, -10, 10),
        sure_m=(0 if math.isnan(sure_m) else sure_m, 0, math.inf),
    )
    bottom, top, *_ = rows = beams.reshape(-1, int(count))
    if not (np.isfinite(rows[:2]).all() and (bottom <= top).all()):
        raise ValueError('bottom and top must be finite slopes, with top the greater')
    ground = None
    if not math.isnan(sure_m):
        from_m, to_m, drops_m, missing_m = rows[-4:]
        ground, rows = Ground(from_m, to_m, drops_m, missing_m, sure_m), rows[:-4]
    ranges_m, rises_m, near_m, proven_m = rows[2:].reshape(4, -1, int(count))
    cells = (bottom, top, ranges_m, rises_m, near_m)
    return RangeImage(
        angle_min_rad, increment_rad, *cells, far_m, floor_m, floor_slope, ground, proven_m
    )


@lru_cache(maxsize=8)
def _layout(fields: tuple[tuple[str, Any, int], ...]) -> list[PointField]:
    layout, offset = [], 0
    for name, dtype, count in fields:
        layout.append(PointField(name=name, offset=offset, datatype=_CODES[dtype], count=count))
        offset += dtype.itemsize * count
    return layout
