"""Launch actions that start a camera driver with settings that are safe for obstacle detection.

The executables are started directly. The drivers' own launch files would pick up our arguments,
ignore a parent's namespace, never respawn, and publish a second `robot_description`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch.actions import LogInfo
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rcan_depth.bringup.plan import Plan
from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.settings.resources import config_dir


class _Oak(NamedTuple):
    package: str
    launch_file: str  # identifies the driver's version, which the package name and distro do not
    executable: str
    settings: str
    min_range_m: float
    parent_frame: str  # the TF parent that the driver's own launch file uses
    serial_parameter: str


_OAK_V3 = (
    'driver.launch.py',
    'driver_node',
    'oak_v3.yaml',
    0.2,
    'oak_parent_frame',
    'driver.i_device_id',
)
_OAKS = (
    _Oak(
        'depthai_ros_driver',
        'camera.launch.py',
        'camera_node',
        'oak_v2.yaml',
        0.35,
        'oak-d-base-frame',
        'camera.i_mx_id',
    ),
    _Oak('depthai_ros_driver', *_OAK_V3),
    _Oak('depthai_ros_driver_v3', *_OAK_V3),
)
_RESPAWN = {'respawn': True, 'respawn_delay': 2.0}


def driver_defaults(camera: str) -> dict[str, Any]:
    """Return the parameters that depend on which version of a driver is installed."""
    found = _find_oak() if camera.lower() == 'oak' else None
    return {'camera_min_range_m': found.min_range_m} if found else {}


def realsense(plan: Plan, options: Mapping[str, Any]) -> list[Any]:
    """Start the RealSense driver. The root of its TF frames is `camera_link`."""
    if not _share('realsense2_camera'):
        raise InputError('camera:=realsense needs the ROS package realsense2_camera')
    driver = Node(
        package='realsense2_camera',
        executable='realsense2_camera_node',
        name='camera',
        # The underscore stops ROS from reading the serial as a number. The driver removes it.
        parameters=_parameters(
            'realsense.yaml', 'serial_no', plan.camera_serial and f'_{plan.camera_serial}'
        ),
        **{**options, **_RESPAWN, 'namespace': f'{plan.namespace}/camera'.lstrip('/')},
    )
    if not plan.camera_frame:
        return [driver]
    return [driver, attach('camera_link', plan.camera_frame, Mount(), 0, options)]


def oak(plan: Plan, options: Mapping[str, Any]) -> list[Any]:
    """Start the OAK driver, and attach its TF frames to the robot's TF tree."""
    if not (found := _find_oak()):
        raise InputError(
            'camera:=oak needs the ROS package depthai_ros_driver or depthai_ros_driver_v3'
        )
    driver = Node(
        package=found.package,
        executable=found.executable,
        name='oak',
        parameters=_parameters(found.settings, found.serial_parameter, plan.camera_serial),
        **options,
        **_RESPAWN,
    )
    base, mount = plan.geometry.base_frame, plan.geometry.mount
    if base and mount.height_m and not plan.camera_frame:
        return [driver, attach('oak', base, mount, plan.geometry.base_height_m, options)]
    return [driver, attach('oak', plan.camera_frame or found.parent_frame, Mount(), 0, options)]


def _parameters(file: str, serial_parameter: str, serial: str) -> list[Any]:
    chosen = [{serial_parameter: ParameterValue(serial, value_type=str)}] if serial else []
    return [str(config_dir() / 'cameras' / file), *chosen]


def attach(
    child: str, parent: str, mount: Mount, parent_height_m: float, options: Mapping[str, Any]
) -> Any:
    """Publish a static TF link, with the child at this mount."""
    if not _share('tf2_ros'):
        return LogInfo(msg=f'{child} is not attached to {parent}: that needs the package tf2_ros')
    link = {
        'x': mount.x_m,
        'y': mount.y_m,
        'z': mount.height_m - parent_height_m,
        'roll': math.radians(mount.roll_deg),
        'pitch': math.radians(mount.pitch_deg),
        'yaw': math.radians(mount.yaw_deg),
        'frame-id': parent,
        'child-frame-id': child,
    }
    return Node(
        package='tf2_ros',
        executable='static_transform_publisher',
        name=f'{child}_mount',
        arguments=[word for key, value in link.items() for word in (f'--{key}', str(value))],
        **options,
        **_RESPAWN,
    )


def _find_oak() -> _Oak | None:
    for driver in _OAKS:
        if (share := _share(driver.package)) and (share / 'launch' / driver.launch_file).is_file():
            return driver
    return None


def _share(package: str) -> Path | None:
    try:
        return Path(get_package_share_directory(package))
    except PackageNotFoundError:
        return None
