"""What the nodes' markers for rviz have in common."""

from __future__ import annotations

from geometry_msgs.msg import Vector3
from std_msgs.msg import Header

from rcan_depth.settings.shared import GeometrySettings

TEXT_LIFT_M = 0.1  # above the floor, so that no dot covers it
# rviz reads a text's `scale.x` as the width of a space, and `scale.z` as the height of a line.
_SPACE_PER_HEIGHT = 0.35


def marker_header(settings: GeometrySettings) -> Header:
    """Return the header of all markers: the robot's frame, and a stamp of zero.

    In one frame, the markers need no TF among themselves. With a stamp of zero rviz uses its
    newest TF. With the present time it would drop them whenever TF is a moment behind.
    """
    return Header(frame_id=settings.base_frame or 'base_link')


def text_scale(height_m: float) -> Vector3:
    """Return the scale of a text marker with lines of this height."""
    return Vector3(x=height_m * _SPACE_PER_HEIGHT, y=height_m, z=height_m)
