"""Carries Gazebo's topics to ROS and back, as ros_gz_bridge would."""

import array
import cmath
import math
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist
from gz.msgs11 import image_pb2, laserscan_pb2, odometry_pb2, twist_pb2
from gz.transport14 import Node as GzNode
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Header

from rcan_depth.gate.inputs import velocity_from
from rcan_depth.geometry import Pose, Velocity
from rcan_depth.nodes import runtime


def _header(message: Any, frame_id: str = '') -> Header:
    stamp = message.header.stamp
    return Header(stamp=Time(sec=stamp.sec, nanosec=stamp.nsec), frame_id=frame_id)


class Base:
    """The simulated robot's wheels, and its true pose, which is passed on with its time."""

    def __init__(self, on_truth: Callable[[float, Pose], object]) -> None:
        self.gz = GzNode()
        self._wheels = self.gz.advertise('/cmd_vel', twist_pb2.Twist)

        def hear(message: Any) -> None:
            stamp = message.header.stamp
            place = message.pose.position
            turn = message.pose.orientation
            heading_rad = math.remainder(2 * cmath.phase(complex(turn.w, turn.z)), math.tau)
            on_truth(stamp.sec + stamp.nsec / 1e9, Pose(complex(place.x, place.y), heading_rad))

        self.gz.subscribe(odometry_pb2.Odometry, '/truth', hear)

    @property
    def is_connected(self) -> bool:
        """Whether Gazebo hears its commands."""
        return self._wheels.has_connections()

    def command(self, velocity: Velocity) -> None:
        """Drive the wheels."""
        twist = twist_pb2.Twist()
        twist.linear.x, twist.angular.z = velocity.x, velocity.yaw
        self._wheels.publish(twist)


class Relay:
    """Gazebo renders only the sensors that are relayed."""

    def __init__(self, node: Node, base: Base, *, has_lidar: bool, has_camera: bool = True) -> None:
        kinds = {'clock': Clock, 'odom': Odometry, 'depth/image': Image, 'scan': LaserScan}
        self._out = {name: runtime.advertise(node, kind, name, 1) for name, kind in kinds.items()}
        runtime.subscribe(node, Twist, 'cmd_vel_out', lambda t: base.command(velocity_from(t)))
        base.gz.subscribe(odometry_pb2.Odometry, '/odom', self._on_odometry)
        if has_camera:
            base.gz.subscribe(image_pb2.Image, '/camera/depth_image', self._on_depth)
        if has_lidar:
            base.gz.subscribe(laserscan_pb2.LaserScan, '/scan', self._on_scan)

    def _on_odometry(self, message: Any) -> None:
        odometry = Odometry(header=_header(message, 'odom'), child_frame_id='base_link')
        pose, twist = odometry.pose.pose, odometry.twist.twist
        pose.position.x, pose.position.y = message.pose.position.x, message.pose.position.y
        pose.orientation.z = message.pose.orientation.z
        pose.orientation.w = message.pose.orientation.w
        twist.linear.x, twist.angular.z = message.twist.linear.x, message.twist.angular.z
        # Gazebo's own clock ticks at every step, which would keep each node busy with that alone.
        self._out['clock'].publish(Clock(clock=odometry.header.stamp))
        self._out['odom'].publish(odometry)

    def _on_depth(self, message: Any) -> None:
        image = Image(header=_header(message, 'camera'), encoding='32FC1', step=message.step)
        image.height, image.width = message.height, message.width
        image.data = array.array('B', message.data)
        self._out['depth/image'].publish(image)

    def _on_scan(self, message: Any) -> None:
        scan = LaserScan(header=_header(message, 'lidar'), ranges=array.array('f', message.ranges))
        scan.angle_min, scan.angle_max = message.angle_min, message.angle_max
        scan.angle_increment = message.angle_step
        scan.range_min, scan.range_max = message.range_min, message.range_max
        self._out['scan'].publish(scan)
