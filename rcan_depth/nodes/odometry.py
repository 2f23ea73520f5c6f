"""Reads odometry from its bytes. rclpy would build a dozen objects for each message."""

from __future__ import annotations

import math
import struct

from rcan_depth.errors import InputError
from rcan_depth.geometry import Odometry, Pose, Velocity

_CDR_HEADER = 4  # alignment counts from after it
_POSE_AND_TWIST = '2d8x4d288x6d'  # without the height and the covariance


def read_odometry(serialised: bytes) -> Odometry:
    """Read a nav_msgs/Odometry's pose, velocity and stamp."""
    order, data = '<' if serialised[1] & 1 else '>', memoryview(serialised)[_CDR_HEADER:]
    try:
        sec, nanosec, frame_length = struct.unpack_from(f'{order}iII', data)
        at = _aligned(12 + frame_length, 4)
        [child_length] = struct.unpack_from(f'{order}I', data, at)
        at = _aligned(at + 4 + child_length, 8)
        x_m, y_m, x, y, z, w, *twist = struct.unpack_from(order + _POSE_AND_TWIST, data, at)
    except struct.error as error:
        raise InputError('an odometry message is cut short') from error
    pose = Pose(complex(x_m, y_m), math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))
    return Odometry(pose, Velocity(*twist), sec * 10**9 + nanosec)


def _aligned(offset: int, size: int) -> int:
    return offset + -offset % size
