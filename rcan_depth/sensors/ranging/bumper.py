"""Reads a bumper."""

from __future__ import annotations

import math
from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.settings.shared import GeometrySettings, Sensor


def is_pressed(sensor: Sensor, message: Any, _mount: Mount, _settings: GeometrySettings) -> bool:
    """Read a Bool, or a Range by REP 117. Some drivers send `min_range` in place of -Inf."""
    if sensor.message == 'bool':
        return bool(message.data)
    if math.isnan(message.range):
        raise InputError('its range is NaN')
    return bool(message.range <= message.min_range)
