"""From a further sensor's message, of rclpy or of a bag, to an Observation. Needs no OpenCV."""

from __future__ import annotations

from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.observation import Observation
from rcan_depth.sensors.ranging.cloud import cloud_range_image, is_optical
from rcan_depth.sensors.ranging.planar import cone_range_image, scan_range_image
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.shared import GeometrySettings, Sensor
from rcan_depth.zones import stamp_ns_of

MESSAGE_OF_KIND = {'scan': 'LaserScan', 'cloud': 'PointCloud2', 'range': 'Range'}
_READER_OF_KIND = {'scan': scan_range_image, 'cloud': cloud_range_image, 'range': cone_range_image}


def observe(sensor: Sensor, message: Any, mount: Mount, settings: GeometrySettings) -> Observation:
    """Read a scan, a cloud or a range from a known mount, or refuse it by its fault."""
    range_image = _READER_OF_KIND[sensor.kind](sensor, message, mount, settings)
    return Observation(
        sensor.name, stamp_ns_of(message), mount, range_image, source=_frame(message)
    )


def observe_in(tree: Tree, sensor: Sensor, message: Any, settings: GeometrySettings) -> Observation:
    """Find the mount too. Whatever goes wrong becomes the observation's fault, for the gate."""
    frame, stamp_ns, mount = _frame(message), stamp_ns_of(message), sensor.mount
    optical = sensor.kind == 'cloud' and is_optical(frame)
    try:
        mount = tree.mount_of(settings, mount, frame, optical=optical, stamp_ns=stamp_ns)
        return observe(sensor, message, mount, settings)
    except InputError as error:
        return Observation(sensor.name, stamp_ns, mount, source=frame, fault=str(error))


def _frame(message: Any) -> str:
    return str(message.header.frame_id).lstrip('/')
