"""Runs Nav2's collision monitor on the same load as our nodes, where ROS has it installed."""

import shutil
import subprocess
from pathlib import Path

import yaml

from cost.rig import Rig

_MONITOR = ('nav2_collision_monitor', 'collision_monitor')
_CLOUD_MAKER = ('depth_image_proc', 'point_cloud_xyz_node')
# The approach rule of nav2_bringup, for the load's outline.
_PARAMETERS = {
    'autostart_node': True,
    'bond_heartbeat_period': 0.0,
    'base_frame_id': 'base_link',
    'odom_frame_id': 'odom',
    'cmd_vel_in_topic': 'cmd_vel_in',
    'cmd_vel_out_topic': 'cmd_vel_out',
    'enable_stamped_cmd_vel': False,
    'transform_tolerance': 0.2,
    'source_timeout': 1.0,
    'polygons': ['approach'],
    'approach': {
        'type': 'polygon',
        'action_type': 'approach',
        'points': '[[0.2, 0.1], [0.2, -0.1], [-0.2, -0.1], [-0.2, 0.1]]',
        'time_before_collision': 1.2,
        'simulation_time_step': 0.1,
        'min_points': 6,
    },
    'scan': {'type': 'scan', 'topic': 'lidar'},
    'cloud': {'type': 'pointcloud', 'topic': 'points', 'min_height': 0.15, 'max_height': 2.0},
}


def executable(package: str, name: str) -> str | None:
    """Return the program that `ros2 run` would start, or None."""
    if not shutil.which('ros2'):
        return None
    command = ['ros2', 'pkg', 'executables', '--full-path', package]
    paths = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    return next((path for path in paths if Path(path).name == name), None)


def is_installed() -> bool:
    """Whether the monitor is there, and the node that makes a cloud of a depth image."""
    return bool(executable(*_MONITOR) and executable(*_CLOUD_MAKER))


def start(rig: Rig, *, has_camera: bool, shifts_base: bool) -> None:
    """Start the monitor in a rig's namespace, and for a camera the node that makes its cloud."""
    parameters = _PARAMETERS | {
        'base_shift_correction': shifts_base,
        'observation_sources': ['scan', 'cloud'] if has_camera else ['scan'],
    }
    file = Path(rig.folder) / 'monitor.yaml'
    file.write_text(yaml.safe_dump({'/**': {'ros__parameters': parameters}}))

    def options(*rules: str) -> list[str]:
        remaps = [word for rule in (f'__ns:=/{rig.namespace}', *rules) for word in ('-r', rule)]
        return ['--ros-args', '--log-level', 'fatal', *remaps]

    own_tf = options('/tf:=tf', '/tf_static:=tf_static')
    rig.spawn(_MONITOR[1], [executable(*_MONITOR), *own_tf, '--params-file', str(file)])
    if has_camera:
        images = options('image_rect:=depth/image', 'camera_info:=depth/camera_info')
        rig.spawn(_CLOUD_MAKER[1], [executable(*_CLOUD_MAKER), *images])
