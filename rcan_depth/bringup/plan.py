"""From launch arguments to each node's parameters and remappings. Needs no ROS."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rcan_depth.bringup.image_topics import COMPRESSED_TRANSPORTS, camera_info_beside
from rcan_depth.errors import InputError
from rcan_depth.settings.gate import THRESHOLD
from rcan_depth.settings.sources import (
    NODE_SETTINGS,
    SPECS,
    meant_for,
    parse_value,
    read_params_file,
    resolve,
)

ARGUMENTS = {
    'camera': 'external (the default), realsense or oak',
    'preset': 'a shipped preset, such as mobile_base',
    'params_file': 'a ROS parameter file',
    'depth_topic': 'the depth image; camera_info is taken from beside it',
    'color_topic': 'the colour image; camera_info is taken from beside it',
    'cmd_vel_in': 'the topic that commands come from',
    'cmd_vel_out': 'the topic that the base listens to',
    'input_stamped': 'true if commands come as TwistStamped',
    'output_stamped': 'true if the base wants TwistStamped',
    'odom_topic': 'the odometry',
    'depth_enabled': 'false if the robot has no depth hardware',
    'min_obstacle_m': 'anything nearer to the camera stops the robot',
    'rcan_config': "the robot's .rcan.yaml",
    'namespace': 'the namespace of all nodes',
    'use_sim_time': 'true to follow /clock',
    'bridge': 'false to leave out rcan_bridge',
    'host': 'the address that the bridge listens on',
    'port': 'the port that the bridge listens on',
    'rviz': 'true to open rviz',
}
_TOPIC_OF_ARGUMENT = {
    'cmd_vel_in': 'cmd_vel_in',
    'cmd_vel_out': 'cmd_vel_out',
    'odom_topic': 'odom',
}


class CameraTopics(NamedTuple):
    """Where a driver publishes, and how near it measures with the shipped settings."""

    depth: str = ''
    color: str = ''
    min_range_m: float = 0.0


CAMERAS = {
    'external': CameraTopics(),
    'realsense': CameraTopics(
        'camera/camera/depth/image_rect_raw', 'camera/camera/color/image_raw', 0.2
    ),
    # Version 2 of the driver discards extended disparity, which would halve this.
    'oak': CameraTopics('oak/stereo/image_raw', 'oak/rgb/image_raw', 0.35),
}


class Plan(NamedTuple):
    """What to start."""

    camera: str
    namespace: str
    parameters: dict[str, dict[str, Any]]
    remappings: dict[str, str]
    use_sim_time: bool | None
    rviz: bool


def make_plan(
    arguments: Mapping[str, str],
    defaults: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
) -> Plan:
    """Check everything once, so that a bad value ends the launch instead of respawning for ever.

    The parameter file is merged here: left to ROS, its `/**` could outrank a launch argument.
    """
    given = {name: text for name, text in arguments.items() if text and name in ARGUMENTS}
    camera, namespace = given.get('camera', 'external'), given.get('namespace', '').strip('/')
    if camera not in CAMERAS:
        raise InputError(f'camera must be {" or ".join(CAMERAS)}, not {camera!r}')
    remappings, chosen = _wiring(given, CAMERAS[camera])
    if given.get('cmd_vel_in', 'cmd_vel_in') == given.get('cmd_vel_out', 'cmd_vel_out'):
        raise InputError('cmd_vel_in and cmd_vel_out are one topic: the gate would feed itself')
    for name, text in given.items():
        if (parameter := THRESHOLD if name == 'min_obstacle_m' else name) in SPECS:
            chosen[parameter] = parse_value(parameter, text)
    base = dict(defaults or {})
    if camera != 'external':
        base['camera_min_range_m'] = CAMERAS[camera].min_range_m

    parameters = {}
    for node, cls in NODE_SETTINGS.items():
        if node == 'rcan_bridge' and _flag(given, 'bridge') is False:
            continue
        file = given.get('params_file')
        values = base | (read_params_file(Path(file), node, namespace) if file else {})
        values |= chosen | dict(fixed or {})
        if not resolve(cls, values)[0].depth_enabled and node == 'depth_zones':
            camera = 'external'
        parameters[node] = meant_for(node, values)
    rviz = bool(_flag(given, 'rviz'))
    return Plan(camera, namespace, parameters, remappings, _flag(given, 'use_sim_time'), rviz)


def _wiring(
    given: Mapping[str, str], camera: CameraTopics
) -> tuple[dict[str, str], dict[str, Any]]:
    remappings = {topic: given[name] for name, topic in _TOPIC_OF_ARGUMENT.items() if name in given}
    transports = {}
    for stream, transport in COMPRESSED_TRANSPORTS.items():
        if topic := given.get(f'{stream}_topic') or getattr(camera, stream):
            base = topic.removesuffix(f'/{transport}')
            if base != topic:
                transports[f'{stream}_transport'] = transport
            remappings[f'{stream}/image'] = base
            remappings[f'{stream}/camera_info'] = camera_info_beside(base)
    return remappings, transports


def _flag(given: Mapping[str, str], name: str) -> bool | None:
    if name not in given:
        return None
    if (word := given[name].lower()) not in {'true', 'false', '1', '0'}:
        raise InputError(f'{name} must be true or false, not {given[name]!r}')
    return word in {'true', '1'}
