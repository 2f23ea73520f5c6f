"""The publishers and subscriptions of the demo's simulated robot or recording."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from std_msgs.msg import Bool, Empty, Header

from rcan_depth.demo.driver import Driver
from rcan_depth.gate.inputs import velocity_from
from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from rcan_depth.incidents.bag_writer import BagWriter
from rcan_depth.nodes import messages, runtime, tf
from rcan_depth.nodes.diagnostics import values_from
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.zones import Zones

_ASSIST_DEG = 45.0
_OPTICAL = 'camera_optical_frame'
_KINDS = {
    'depth/image': Image,
    'depth/camera_info': CameraInfo,
    'color/image': Image,
    'color/camera_info': CameraInfo,
    'cmd_vel_in': Twist,
    'odom': Odometry,
    'lidar': LaserScan,
}


def camera_info(header: Header, camera: Intrinsics) -> CameraInfo:
    """Build a CameraInfo message from intrinsics."""
    k = [camera.fx, 0.0, camera.cx, 0.0, camera.fy, camera.cy, 0.0, 0.0, 1.0]
    return CameraInfo(header=header, width=camera.width, height=camera.height, k=k)


class Feed:
    """Takes the place of the camera driver, the planner and the base on the ROS graph."""

    def __init__(self, node: Node, bag: BagWriter | None = None) -> None:
        self._node = node
        self._clock = node.get_clock()
        self._bag = bag
        self._publishers = {
            name: runtime.advertise(node, kind, name, 1) for name, kind in _KINDS.items()
        }
        self._stamp: Any = None
        self.output = ZERO
        self.on_output: Callable[[Velocity], object] = lambda _: None
        self.zones: Zones | None = None
        self.status = {'state': 'starting', 'cause': 'stale', 'reason': 'waiting for the nodes'}
        runtime.subscribe(node, Twist, 'cmd_vel_out', self._on_output)
        runtime.subscribe(node, LaserScan, 'depth/zones', self._on_zones)
        runtime.subscribe(node, DiagnosticStatus, 'safety/status', self._on_status)

    @property
    def wants_color(self) -> bool:
        """Whether a subscriber or the bag needs colour images."""
        return bool(self._bag or self._publishers['color/image'].get_subscription_count())

    def take_stamp(self) -> None:
        """Stamp the following messages with the current time, however late they go out."""
        self._stamp = self._clock.now().to_msg()

    def let_viewer_drive(self, driver: Driver) -> None:
        """Subscribe to the joystick, tour and assist controls that the bridge publishes."""

        def on_stick(twist: Twist) -> None:
            driver.take_over(time.monotonic(), velocity_from(twist))

        def on_assist(switch: Bool) -> None:
            parameter = Parameter('assist.max_deg', value=_ASSIST_DEG if switch.data else 0.0)
            gate.call_async(SetParameters.Request(parameters=[parameter.to_parameter_msg()]))

        gate = self._node.create_client(SetParameters, 'safety_gate/set_parameters')
        runtime.subscribe(self._node, Bool, 'demo/assist', on_assist, runtime.qos(1))
        runtime.subscribe(self._node, Twist, 'demo/stick', on_stick)
        runtime.subscribe(
            self._node, Empty, 'demo/tour', lambda _: driver.hand_back(), runtime.qos(1)
        )

    def place_camera(self, mount: Mount) -> None:
        """Publish the static TF from `base_link` to a forward-facing camera, for rviz."""
        if kind := tf.message_type():
            half_rad = math.radians(mount.pitch_deg) / 2
            a, b = ((math.cos(half_rad) + sign * math.sin(half_rad)) / 2 for sign in (1, -1))
            link = messages.static_transform(self._header('base_link'), _OPTICAL, (-a, a, -b, b))
            link.transform.translation.x, link.transform.translation.z = mount.x_m, mount.height_m
            publisher = runtime.advertise(self._node, kind, '/tf_static', 1, latched=True)
            publisher.publish(kind(transforms=[link]))

    def image(
        self, stream: str, pixels: Pixels, camera: Intrinsics | None, frame_id: str = ''
    ) -> None:
        """Publish a `depth` or `color` frame."""
        header = self._header(frame_id or _OPTICAL)
        if camera:
            self._publish(f'{stream}/camera_info', camera_info(header, camera))
        encoding = {'uint8': 'bgr8', 'uint16': '16UC1', 'float32': '32FC1'}[pixels.dtype.name]
        self._publish(f'{stream}/image', messages.image_message(header, pixels, encoding))

    def scan(self, fields: Any) -> None:
        """Publish the simulated lidar's scan."""
        lists = {'ranges': fields.ranges.tolist(), 'intensities': []}
        values = vars(fields) | lists | {'header': self._header('lidar')}
        self._publish('lidar', LaserScan(**values))

    def command(self, velocity: Velocity) -> None:
        """Ask the gate for a velocity."""
        self._publish('cmd_vel_in', messages.twist_message(velocity))

    def odometry(self, pose: Pose, velocity: Velocity) -> None:
        """Publish where the robot is."""
        message = Odometry(header=self._header('odom'), child_frame_id='base_link')
        position, orientation = message.pose.pose.position, message.pose.pose.orientation
        position.x, position.y = pose.place.real, pose.place.imag
        orientation.z = math.sin(pose.heading_rad / 2)
        orientation.w = math.cos(pose.heading_rad / 2)
        message.twist.twist = messages.twist_message(velocity)
        self._publish('odom', message)

    def _header(self, frame_id: str) -> Header:
        return Header(stamp=self._stamp or self._clock.now().to_msg(), frame_id=frame_id)

    def _publish(self, topic: str, message: Any) -> None:
        self._publishers[topic].publish(message)
        self._record(topic, message)

    def _record(self, topic: str, message: Any) -> None:
        if self._bag:
            kind = type(message)
            type_name = f'{kind.__module__.partition(".")[0]}/msg/{kind.__name__}'
            now_ns = self._clock.now().nanoseconds
            self._bag.write(f'/{topic}', type_name, now_ns, serialize_message(message))

    def _on_output(self, twist: Twist) -> None:
        self.output = velocity_from(twist)
        self.on_output(self.output)
        self._record('cmd_vel_out', twist)  # a replay must know what the base really followed

    def _on_zones(self, message: LaserScan) -> None:
        self.zones = Zones.from_message(message)

    def _on_status(self, status: DiagnosticStatus) -> None:
        self.status = values_from(status) | {'state': status.message}
