"""Nav2's collision monitor in the gate's place, with the settings of a careful user."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from geometry_msgs.msg import TransformStamped, Vector3
from nav_msgs.msg import Odometry
from rclpy.node import Node

from gazebo.scene import HALF_BODY
from nav2_monitor import write_parameters
from rcan_depth.nodes import runtime, tf

# The same room as the gate's side margin. Two beams are enough for a thin post, and the finer
# step keeps a fast robot from skipping one.
_PADDING_M = 0.03
_APPROACH = {'min_points': 2, 'simulation_time_step': 0.02}
_OTHERS = {
    'use_sim_time': True,
    'observation_sources': ['scan'],
    'scan': {'type': 'scan', 'topic': 'scan'},
    'stop_pub_timeout': 100.0,
}


@contextlib.contextmanager
def running(program: str, scratch: Path) -> Iterator[None]:
    """Run the monitor."""
    file = scratch / 'monitor.yaml'
    write_parameters(file, HALF_BODY + _PADDING_M * (1 + 1j), _APPROACH, _OTHERS)
    command = [program, '--ros-args', '--params-file', str(file), '--log-level', 'fatal']
    environment = {name: value for name, value in os.environ.items() if name != 'LD_PRELOAD'}
    with subprocess.Popen(command, env=environment | {'ROS_LOG_DIR': str(scratch)}) as process:
        try:
            yield
        finally:
            process.kill()


def publish_tf(node: Node) -> None:
    """Give the monitor the lidar's mount, and odometry as TF."""
    kind = tf.message_type()
    lidar = TransformStamped(child_frame_id='lidar')
    lidar.header.frame_id, lidar.transform.translation.z = 'base_link', 0.35
    runtime.advertise(node, kind, '/tf_static', 1, latched=True).publish(kind(transforms=[lidar]))
    moving = runtime.advertise(node, kind, '/tf')

    def on_odometry(odometry: Odometry) -> None:
        link = TransformStamped(header=odometry.header, child_frame_id='base_link')
        pose = odometry.pose.pose
        link.transform.translation = Vector3(x=pose.position.x, y=pose.position.y)
        link.transform.rotation = pose.orientation
        moving.publish(kind(transforms=[link]))

    runtime.subscribe(node, Odometry, 'odom', on_odometry, runtime.qos(10))
