"""Builds the ROS messages that the nodes publish."""

from __future__ import annotations

import array
import math
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped, Twist, Vector3
from sensor_msgs.msg import CompressedImage, Image, LaserScan, Range
from std_msgs.msg import Header

from rcan_depth.errors import InputError
from rcan_depth.geometry import Velocity
from rcan_depth.observation import RANGE_MIN_M, Scan
from rcan_depth.zones import Zones

_MAX_BEAMS = 10_000


def fill_zones(message: LaserScan, zones: Zones, fov_rad: float) -> LaserScan:
    """Write the three beams, left first, into a message that is used again for every frame."""
    third_rad = fov_rad / 3
    if message.angle_min != third_rad:
        message.angle_min = third_rad
        message.angle_max = message.angle_increment = -third_rad
    message.ranges = array.array('f', zones.ranges_m)
    message.intensities = array.array('f', zones.shares)
    return message


def nearest_message(header: Header, zones: Zones, fov_rad: float, max_range_m: float) -> Range:
    """Report the nearest zone, always finite and within the message's limits."""
    nearest_m = min(max(min(zones.ranges_m), RANGE_MIN_M), max_range_m)
    return Range(
        header=header,
        radiation_type=Range.INFRARED,
        field_of_view=fov_rad,
        min_range=0.0,
        max_range=max_range_m,
        range=nearest_m,
    )


def scan_message(header: Header, scan: Scan, max_range_m: float) -> LaserScan:
    """Report the dense scan."""
    # Horizontal range can exceed planar depth, and consumers drop what is out of range.
    ranges_m = np.where(scan.ranges_m >= max_range_m, np.float32('inf'), scan.ranges_m)
    return LaserScan(
        header=header,
        angle_min=scan.angle_min_rad,
        angle_max=scan.angle_min_rad + scan.increment_rad * (len(ranges_m) - 1),
        angle_increment=scan.increment_rad,
        range_min=RANGE_MIN_M,
        range_max=max_range_m,
        ranges=array.array('f', ranges_m.tobytes()),
        intensities=array.array('f', scan.hidden_within_m.tobytes()),
    )


def scan_from(message: LaserScan) -> Scan:
    """Read a scan, from `depth_zones` or from anything else."""
    ranges_m = np.array(message.ranges, np.float32)
    if not (
        0 < len(ranges_m) <= _MAX_BEAMS
        and 1e-6 < message.angle_increment < math.pi
        and abs(message.angle_min) <= math.tau
    ):
        raise InputError(f'depth/scan needs 1 to {_MAX_BEAMS} beams, from right to left')
    hidden_m = np.array(message.intensities, np.float32)
    if len(hidden_m) != len(ranges_m):
        hidden_m = np.zeros_like(ranges_m)
    ranges_m = np.maximum(ranges_m, np.float32(RANGE_MIN_M))
    return Scan(message.angle_min, message.angle_increment, ranges_m, np.nan_to_num(hidden_m))


def image_message(header: Header, pixels: Any, encoding: str) -> Image:
    """Wrap an array. An array.array spares Humble its check of every byte."""
    data = array.array('B')
    data.frombytes(np.ascontiguousarray(pixels).data.cast('B'))
    height, width = pixels.shape[:2]
    step = len(data) // height
    return Image(header=header, height=height, width=width, encoding=encoding, step=step, data=data)


def jpeg_message(header: Header, jpeg: bytes) -> CompressedImage:
    """Wrap a JPEG as image_transport would."""
    data = array.array('B', jpeg)
    return CompressedImage(header=header, format='bgr8; jpeg compressed bgr8', data=data)


def static_transform(parent: Header, child: str, xyzw: tuple[float, ...]) -> TransformStamped:
    """Describe a frame that is only rotated from its parent."""
    message = TransformStamped(header=parent, child_frame_id=child)
    rotation = message.transform.rotation
    rotation.x, rotation.y, rotation.z, rotation.w = xyzw
    return message


def twist_message(velocity: Velocity) -> Twist:
    """Build a Twist."""
    x, y, z, roll, pitch, yaw = velocity
    return Twist(linear=Vector3(x=x, y=y, z=z), angular=Vector3(x=roll, y=pitch, z=yaw))
