"""The kinds of sensor. A new kind is one file with its reader, and one row here."""

from __future__ import annotations

from typing import NamedTuple

_RANGING = 'rcan_depth.sensors.ranging'


class SensorKind(NamedTuple):
    """What a kind of sensor sends, and how that is read."""

    message: str  # its ROS type
    # The function that reads a message, as `module:name`. It is imported at the first message, and
    # is called with the sensor's settings, the message, the mount and all settings.
    reader: str
    model: str  # a key of `mapping.sensor_model.SENSOR_MODELS`; empty for a switch
    may_face_any_way: bool = False  # True if its field of view is known only from its messages
    # For a switch, the cause with which it stops the robot. A switch's reader returns whether it
    # is triggered. The reader of any other kind returns a `RangeImage`.
    stops_for: str = ''


_RANGE = 'sensor_msgs/msg/Range'
KINDS = {
    'depth': SensorKind('sensor_msgs/msg/Image', '', 'depth'),  # `depth_zones` reads it
    'scan': SensorKind(
        'sensor_msgs/msg/LaserScan', f'{_RANGING}.planar:scan_range_image', 'scan', True
    ),
    'cloud': SensorKind(
        'sensor_msgs/msg/PointCloud2', f'{_RANGING}.cloud:cloud_range_image', 'cloud', True
    ),
    'range': SensorKind(_RANGE, f'{_RANGING}.planar:cone_range_image', 'range'),
    'bumper': SensorKind(_RANGE, f'{_RANGING}.bumper:is_pressed', '', stops_for='bumper'),
    'cliff': SensorKind(_RANGE, f'{_RANGING}.cliff:has_no_floor', '', stops_for='drop'),
}
