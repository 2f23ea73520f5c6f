"""Launch actions that start a camera driver with settings that are safe for obstacle detection."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch.actions import GroupAction, IncludeLaunchDescription, SetEnvironmentVariable
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from rcan_depth.errors import InputError
from rcan_depth.settings.resources import config_dir

# The launch file tells the version; neither the package's name nor the distro does.
_OAK_DRIVERS = (
    ('depthai_ros_driver', 'camera.launch.py', 'oak_v2.yaml'),
    ('depthai_ros_driver', 'driver.launch.py', 'oak_v3.yaml'),
    ('depthai_ros_driver_v3', 'driver.launch.py', 'oak_v3.yaml'),
)


def realsense(namespace: str, variables: Mapping[str, str]) -> Any:
    """Start the executable itself: its launch file would warn about each of our arguments."""
    if not _share('realsense2_camera'):
        raise InputError('camera:=realsense needs the ROS package realsense2_camera')
    return Node(
        package='realsense2_camera',
        executable='realsense2_camera_node',
        namespace=f'{namespace}/camera'.lstrip('/'),
        name='camera',
        parameters=[str(config_dir() / 'cameras' / 'realsense.yaml')],
        additional_env=dict(variables),
        output='screen',
        respawn=True,
        respawn_delay=2.0,
    )


def oak(namespace: str, variables: Mapping[str, str]) -> Any:
    """Include the driver's launch file, hiding our arguments, since some share its names."""
    for package, launch_file, settings in _OAK_DRIVERS:
        if (share := _share(package)) and (path := share / 'launch' / launch_file).is_file():
            arguments = {
                'name': 'oak',
                'namespace': namespace,
                'params_file': str(config_dir() / 'cameras' / settings),
                'rectify_rgb': 'false',
            }
            include = IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(path)), launch_arguments=arguments.items()
            )
            environment = [SetEnvironmentVariable(*pair) for pair in variables.items()]
            return GroupAction([*environment, include], scoped=True, forwarding=False)
    raise InputError(
        'camera:=oak needs the ROS package depthai_ros_driver or depthai_ros_driver_v3'
    )


def _share(package: str) -> Path | None:
    try:
        return Path(get_package_share_directory(package))
    except PackageNotFoundError:
        return None
