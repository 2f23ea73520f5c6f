"""Reads the gate's inputs from ROS messages, whether they come from rclpy or from a bag."""

from __future__ import annotations

import json
import math
from typing import Any, NamedTuple

from rcan_depth.errors import InputError, printable
from rcan_depth.gate.items import Request
from rcan_depth.geometry import Odometry, Pose, Velocity
from rcan_depth.zones import stamp_ns_of

ACTIONS = ('estop', 'stop', 'resume', 'clear', 'forget')
REFUSED = 'refused'  # a pseudo-action, which only writes an audit record
_UNIQUE_ID_LENGTH = 16
_MAX_REQUEST_LENGTH = 1 << 20


class RemoteRequest(NamedTuple):
    """One message on `safety/request`."""

    id: str | int | None
    action: str
    request: Request  # its own action means nothing unless `action` is one of ACTIONS


def velocity_from(twist: Any) -> Velocity:
    """Read a Twist."""
    linear, angular = twist.linear, twist.angular
    return Velocity(linear.x, linear.y, linear.z, angular.x, angular.y, angular.z)


def pose_from(pose: Any) -> Pose:
    """Read a Pose's place and heading."""
    position, q = pose.position, pose.orientation
    heading_rad = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z))
    return Pose(complex(position.x, position.y), heading_rad)


def odometry_from(message: Any) -> Odometry:
    """Read an Odometry's pose, velocity and stamp."""
    pose = pose_from(message.pose.pose)
    return Odometry(pose, velocity_from(message.twist.twist), stamp_ns_of(message))


def parse_request(text: str) -> RemoteRequest:
    """Read a request leniently, since a stop must not fail over a detail."""
    if len(text) > _MAX_REQUEST_LENGTH:
        raise InputError(f'a request may have at most {_MAX_REQUEST_LENGTH} characters')
    try:
        fields = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError('a request must be JSON') from error
    if not isinstance(fields, dict):
        raise InputError('a request must be a JSON object')
    identifier = fields.get('id') if isinstance(fields.get('id'), str | int) else None
    action: Any = printable(fields.get('action'), 32).lower()
    request = Request(
        action,
        printable(fields.get('principal') or 'ros', 128),
        printable(fields.get('reason') or ''),
        # A short id may be a counter, which its sender or another will use again.
        printable(identifier, 64) if len(str(identifier)) >= _UNIQUE_ID_LENGTH else '',
        _time_ms(fields.get('seen_ms')),
        _time_ms(fields.get('expires_ms')),
        only_obstacle=fields.get('only') is not None,  # a misspelt value must not widen the clear
        sent_ms=_time_ms(fields.get('sent_ms')),
    )
    return RemoteRequest(identifier, action, request)


def _time_ms(value: Any) -> float:
    """Read a timestamp of a request. An invalid one becomes -Inf, which refuses a release."""
    if value is None:
        return math.inf
    return value if type(value) in (int, float) and abs(value) < 1e18 else -math.inf
