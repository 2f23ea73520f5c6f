"""A node that says which way has the most room."""

import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import LaserScan

from rcan_depth import Zones


def on_zones(message: LaserScan) -> None:
    """Print the roomiest zone that is not blind."""
    zones = Zones.from_message(message)
    seen = [name for name in ('left', 'center', 'right') if name not in zones.blind()]
    print(
        'most room:', max(seen, key=lambda name: zones.cm[f'{name}_cm'], default=None), flush=True
    )


rclpy.init()
node = rclpy.create_node('zone_listener')
node.create_subscription(LaserScan, 'depth/zones', on_zones, 10)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
