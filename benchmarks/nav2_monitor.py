"""Finds Nav2's collision monitor, and gives it the approach rule of nav2_bringup."""

import json
import shutil
import subprocess
from pathlib import Path

import yaml

MONITOR = ('nav2_collision_monitor', 'collision_monitor')


def executable(package: str, name: str) -> str | None:
    """Return the program that `ros2 run` would start, or None."""
    if not shutil.which('ros2'):
        return None
    command = ['ros2', 'pkg', 'executables', '--full-path', package]
    paths = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    return next((path for path in paths if Path(path).name == name), None)


def write_parameters(file: Path, half_body: complex, approach: dict, others: dict) -> None:
    """Write a parameter file, for a box that reaches x + iy from its middle."""
    corners = [
        [x * half_body.real, y * half_body.imag] for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))
    ]
    parameters = {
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
            'points': json.dumps(corners),
            'time_before_collision': 1.2,
            'simulation_time_step': 0.1,
            'min_points': 6,
        }
        | approach,
    }
    file.write_text(yaml.safe_dump({'/**': {'ros__parameters': parameters | others}}))
