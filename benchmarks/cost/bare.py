"""What is left of three nodes without status, audit, diagnostics, saving, packing or incidents.

They take the same inputs and run the same perception and the same `Gate.step`, so no tuning of
the rest can bring the real nodes below them.
"""

import sys
import time
from collections import deque
from functools import partial

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2

from rcan_depth.bringup.executables import tune_process
from rcan_depth.clock import Now
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.inputs import velocity_from
from rcan_depth.gate.items import Command, Item
from rcan_depth.nodes import runtime
from rcan_depth.nodes.loop import Loop
from rcan_depth.nodes.messages import twist_message
from rcan_depth.nodes.observation_message import observation_from, observation_message
from rcan_depth.nodes.odometry import read_odometry
from rcan_depth.nodes.parameters import declare_settings
from rcan_depth.nodes.zones.camera_info import LatestCameraInfo
from rcan_depth.observation import MAIN
from rcan_depth.sensors.depth.front_end import Perception
from rcan_depth.sensors.images.decode import decode_depth
from rcan_depth.sensors.ranging.front_end import observe_in
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import stamp_ns_of


def zones(node: Node) -> None:
    """Publish the observation of each frame."""
    perception, info, tree = (
        Perception(declare_settings(node, ZonesSettings)),
        LatestCameraInfo(),
        Tree(),
    )
    publisher = runtime.advertise(node, PointCloud2, 'depth/observation')

    def on_frame(image: Image) -> None:
        codes = decode_depth(image)
        camera = info.get(time.monotonic(), codes.shape)
        frame = perception.read(tree, '', stamp_ns_of(image), codes, camera)
        seen = frame.observation(with_range_image=True)
        publisher.publish(observation_message(image.header, seen))

    runtime.subscribe(node, CameraInfo, 'depth/camera_info', info.store, raw=True)
    runtime.subscribe(node, Image, 'depth/image', on_frame)


def gate(node: Node) -> None:
    """Step the gate on each input, with no tick, and publish its output."""
    settings, tree = declare_settings(node, GateSettings), Tree()
    logic, publisher = Gate(settings), runtime.advertise(node, Twist, 'cmd_vel_out')

    def feed(item: Item) -> None:
        now = Now(time.monotonic(), ns := time.time_ns(), ns // 10**6)
        if (output := logic.step(now, item).output) is not None:
            publisher.publish(twist_message(output))

    listen = partial(runtime.subscribe, node)
    listen(PointCloud2, 'depth/observation', lambda cloud: feed(observation_from(cloud, MAIN)))
    listen(
        LaserScan, 'lidar', lambda scan: feed(observe_in(tree, *settings.sensors, scan, settings))
    )
    listen(Odometry, 'odom', lambda data: feed(read_odometry(data)), raw=True)
    listen(Twist, 'cmd_vel_in', lambda twist: feed(Command(velocity_from(twist))))


def _keep(kept: deque, data: bytes) -> None:
    kept.append(data)


def recorder(node: Node) -> None:
    """Keep the last messages as they came."""
    kinds = {'depth/image': Image, 'depth/observation': PointCloud2, 'lidar': LaserScan}
    kinds |= {'odom': Odometry, 'cmd_vel_in': Twist, 'cmd_vel_out': Twist}
    for topic, kind in kinds.items():
        keep, profile = partial(_keep, deque(maxlen=100)), runtime.qos(20, reliable=False)
        runtime.subscribe(node, kind, topic, keep, profile, raw=True)


if __name__ == '__main__':
    tune_process()
    role = {'depth_zones': zones, 'safety_gate': gate, 'incident_recorder': recorder}[sys.argv[1]]
    with runtime.ros_node(sys.argv[1]) as bare:
        role(bare)
        loop = Loop(bare)
        while True:
            if role is recorder:
                time.sleep(0.1)
                loop.catch_up()
            else:
                loop.spin_once(1)
