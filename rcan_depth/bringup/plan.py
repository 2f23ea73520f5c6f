"""From launch arguments to each node's parameters and remappings. Needs no ROS."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rcan_depth.errors import InputError
from rcan_depth.settings.gate import THRESHOLD, GateSettings
from rcan_depth.settings.image_topics import COMPRESSED_TRANSPORTS, camera_info_beside
from rcan_depth.settings.sensors import cameras, for_sensor
from rcan_depth.settings.sources import (
    NODE_SETTINGS,
    SPECS,
    is_parameter,
    meant_for,
    parse_value,
    read_params_file,
    resolve,
)
from rcan_depth.settings.zones import ZonesSettings

ARGUMENTS = {
    'camera': 'external (the default), realsense, oak, or none for a robot without a depth camera',
    'camera_serial': 'which RealSense or OAK is the main camera',
    'camera_frame': "the robot's TF frame to which that camera's frames are attached",
    'preset': 'a shipped preset, such as indoor',
    'params_file': 'a ROS parameter file',
    'depth_topic': 'the depth image; camera_info is read from the same namespace',
    'color_topic': 'the colour image; camera_info is read from the same namespace',
    'cmd_vel_in': 'the topic that commands come from',
    'cmd_vel_out': 'the topic that the base listens to',
    'input_stamped': 'true if commands come as TwistStamped',
    'output_stamped': 'true if the base wants TwistStamped',
    'odom_topic': 'the odometry topic',
    'depth_enabled': 'false if the robot has no depth hardware',
    'min_obstacle_m': 'anything nearer to the camera than this stops the robot',
    'rcan_config': "the robot's .rcan.yaml",
    'namespace': 'the namespace of all nodes',
    'namespace_tf': "true to move the camera driver's and rviz's TF into the namespace",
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
    """A camera driver's topics, and its minimum range with the shipped settings."""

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
    'none': CameraTopics(),
}


class Plan(NamedTuple):
    """The nodes that a launch starts, with their parameters and remappings."""

    driver: str  # realsense or oak, if one is to be started
    camera_serial: str
    namespace: str
    whole_namespace: str  # including the namespace that a parent launch file pushed
    parameters: dict[str, dict[str, Any]]
    remappings: dict[str, str]
    use_sim_time: bool | None
    rviz: bool
    geometry: ZonesSettings  # of the main camera
    camera_frame: str
    namespace_tf: bool
    notes: list[str]


def executable_of(node: str) -> str:
    """Return a node's executable. Each further camera's node is named `depth_zones_NAME`."""
    return 'depth_zones' if node.startswith('depth_zones') else node


def make_plan(
    arguments: Mapping[str, str],
    defaults: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
) -> Plan:
    """Turn launch arguments into a plan.

    All values are checked here, so that a bad one ends the launch. A node that refused it would
    respawn for ever. The parameter file is also merged here, because ROS could let its `/**`
    section override a launch argument.
    """
    given = {name: text for name, text in arguments.items() if text and name in ARGUMENTS}
    camera, notes = given.get('camera', 'external').lower(), _unused_arguments(arguments, given)
    namespace, whole_namespace = _namespaces(arguments)
    if camera not in CAMERAS:
        raise InputError(f'camera must be {" or ".join(CAMERAS)}, not {camera!r}')
    remappings, chosen = _wiring(given, CAMERAS[camera])
    if given.get('cmd_vel_in', 'cmd_vel_in') == given.get('cmd_vel_out', 'cmd_vel_out'):
        raise InputError('cmd_vel_in and cmd_vel_out are one topic: the gate would feed itself')
    chosen |= _parameters_among(given)
    driver = camera if CAMERAS[camera].depth else ''
    base = {'camera_min_range_m': CAMERAS[camera].min_range_m} if driver else {}
    if camera == 'none' and chosen.setdefault('depth_enabled', False):
        raise InputError('camera:=none contradicts depth_enabled:=true')

    parameters = {}
    for node, cls in NODE_SETTINGS.items():
        if node == 'rcan_bridge' and _flag(given, 'bridge') is False:
            continue
        values = base | dict(defaults or {})
        if file := given.get('params_file'):
            values |= read_params_file(Path(file), node, whole_namespace, notes)
        values |= chosen | dict(fixed or {})
        resolve(cls, values)
        parameters[node] = meant_for(node, values)
    geometry = resolve(ZonesSettings, parameters['depth_zones'])[0]
    gate = resolve(GateSettings, parameters['safety_gate'])[0]
    parameters |= _further_nodes(parameters, gate)
    if not geometry.depth_enabled:
        driver = ''
        del parameters['depth_zones']
    notes += _camera_notes(driver, given, gate)
    return Plan(
        driver=driver,
        # Users of rs_launch.py write serial numbers with an underscore or quotes.
        camera_serial=given.get('camera_serial', '').strip('_\'"'),
        namespace=namespace,
        whole_namespace=whole_namespace,
        parameters=parameters,
        remappings=remappings,
        use_sim_time=_flag(given, 'use_sim_time'),
        rviz=bool(_flag(given, 'rviz')),
        geometry=geometry,
        camera_frame=given.get('camera_frame', ''),
        namespace_tf=bool(_flag(given, 'namespace_tf')),
        notes=list(dict.fromkeys(notes)),
    )


def _parameters_among(given: Mapping[str, str]) -> dict[str, Any]:
    texts = {THRESHOLD if name == 'min_obstacle_m' else name: text for name, text in given.items()}
    return {name: parse_value(name, text) for name, text in texts.items() if name in SPECS}


def _camera_notes(driver: str, given: Mapping[str, str], gate: GateSettings) -> Iterator[str]:
    others = [sensor.name for sensor in gate.sensors if sensor.kind in {'depth', 'cloud'}]
    if 'camera_serial' in given and not driver:
        yield 'camera_serial has no effect unless camera:=realsense or oak starts the driver'
    elif 'camera_serial' not in given and driver and others:
        yield (
            f'if sensors.{others[0]} is of the same make, the driver may take it for the main '
            'camera; give camera_serial'
        )
    if not (gate.depth_enabled or gate.sensors):
        yield (
            'there is no camera and no other sensor, so no obstacle stops the robot; for a lidar, '
            'put sensors.lidar: {kind: scan, topic: scan} in params_file'
        )


def _further_nodes(
    parameters: Mapping[str, dict[str, Any]], gate: GateSettings
) -> dict[str, dict[str, Any]]:
    """Add a node for each further camera that the gate will wait for, and the recorder."""
    sensors = {k: v for k, v in parameters['safety_gate'].items() if k.startswith('sensors.')}
    values, nodes = sensors | parameters['depth_zones'], {}
    zones = resolve(ZonesSettings, values)[0]
    for name in cameras(gate):
        for_sensor(zones, name)
        nodes[f'depth_zones_{name}'] = values | {'sensor': name}
    if gate.incidents.enabled:
        kept = {k: v for k, v in parameters['safety_gate'].items() if k.startswith('incidents.')}
        nodes['incident_recorder'] = values | kept | {'braking.enabled': gate.braking.enabled}
    return nodes


def _namespaces(arguments: Mapping[str, str]) -> tuple[str, str]:
    """Return our namespace relative to the parent launch file's, and the full namespace."""
    pushed, own = (arguments.get(name, '').strip('/') for name in ('ros_namespace', 'namespace'))
    # A parent that pushes its own `namespace` argument also hands that argument down to us.
    if f'/{pushed}'.endswith(f'/{own}'):
        own = ''
    return own, f'{pushed}/{own}'.strip('/')


def _unused_arguments(arguments: Mapping[str, str], given: Mapping[str, str]) -> list[str]:
    """Warn of unknown arguments that look like ours.

    They are not errors, because they may belong to a parent launch file.
    """
    notes, unset = [], [name for name in ARGUMENTS if name not in given]
    for name, value in arguments.items():
        if name in {*ARGUMENTS, 'ros_namespace'} or not value:
            continue
        if near := difflib.get_close_matches(name.lower(), unset, n=1, cutoff=0.8):
            notes.append(f'{name} is not an argument of rcan_depth; did you mean {near[0]}?')
        elif is_parameter(name):
            notes.append(f'{name} is not an argument of rcan_depth; set it in params_file')
    return notes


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
