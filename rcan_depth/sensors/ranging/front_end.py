"""Converts an additional sensor's message, from rclpy or from a bag, to an Observation."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from functools import cache
from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.observation import Observation
from rcan_depth.sensors.transforms import Tree, is_optical
from rcan_depth.settings.kinds import KINDS
from rcan_depth.settings.shared import GeometrySettings, Sensor
from rcan_depth.zones import stamp_ns_of

_reader = cache(pkgutil.resolve_name)


@dataclass(frozen=True, eq=False)
class SwitchReading(Observation):
    """One message of a bumper or a cliff sensor."""

    is_triggered: bool = False


def observe(sensor: Sensor, message: Any, mount: Mount, settings: GeometrySettings) -> Observation:
    """Read a message from a sensor with a known mount. Raise InputError if it is invalid."""
    found = _reader(KINDS[sensor.kind].reader)(sensor, message, mount, settings)
    frame, stamp_ns = _header(message)
    if sensor.is_switch:
        return SwitchReading(sensor.name, stamp_ns, mount, source=frame, is_triggered=found)
    return Observation(sensor.name, stamp_ns, mount, found, source=frame)


def observe_in(tree: Tree, sensor: Sensor, message: Any, settings: GeometrySettings) -> Observation:
    """Look up the mount and read a message. Any InputError becomes the observation's `fault`."""
    (frame, stamp_ns), mount = _header(message), sensor.mount
    optical = sensor.kind == 'cloud' and is_optical(frame)
    try:
        if hasattr(message, 'header'):
            mount = tree.mount_of(
                settings,
                mount,
                frame,
                optical=optical,
                stamp_ns=stamp_ns,
                any_pitch=sensor.is_switch,
            )
        return observe(sensor, message, mount, settings)
    except InputError as error:
        return Observation(sensor.name, stamp_ns, mount, source=frame, fault=str(error))


def _header(message: Any) -> tuple[str, int]:
    """Return a message's frame and stamp. A Bool has neither."""
    if not hasattr(message, 'header'):
        return '', 0
    return str(message.header.frame_id).lstrip('/'), stamp_ns_of(message)
