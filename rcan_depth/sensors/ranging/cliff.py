"""Reads a cliff sensor, and works out how fast a robot may drive on one."""

from __future__ import annotations

import math
from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.geometry import Footprint, Mount
from rcan_depth.settings.gate import Braking
from rcan_depth.settings.shared import GeometrySettings, Sensor


def has_no_floor(sensor: Sensor, message: Any, mount: Mount, settings: GeometrySettings) -> bool:
    """Read a Bool, or a Range that is taken straight down."""
    if sensor.message == 'bool':
        return bool(message.data)
    if math.isnan(message.range) or message.range == 0:
        raise InputError(f'its range is {message.range:g}')
    # Some drivers send `max_range` in place of +Inf.
    has_no_echo = message.min_range < message.max_range <= message.range
    return bool(has_no_echo or message.range > mount.height_m + settings.floor.drop_m)


def lead_m(mount: Mount, body: Footprint) -> float:
    """Return how far the robot can drive on once the sensor is over an edge.

    The gate does not know where the wheels and casters are. It takes them to be under the body,
    and to reach at most halfway from the turning centre to the sensor.
    """
    overhang_m = abs(mount.x_m) - body.extent_m(math.copysign(1, mount.x_m))
    return max(overhang_m, abs(mount.x_m) / 2)


def top_speed_mps(room_m: float, period_s: float, lag_s: float, braking: Braking) -> float:
    """Return the top speed that allows a stop within `room_m`, even if one reading is lost."""
    delay_s = 2 * period_s + lag_s + braking.delay_s + braking.revision_s
    deceleration = braking.deceleration_mps2
    return deceleration * (math.sqrt(delay_s**2 + 2 * room_m / deceleration) - delay_s)
