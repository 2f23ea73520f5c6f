"""Diagnoses wrong wiring from the ROS graph, in words that say what to change."""

from __future__ import annotations

import re
from typing import Any

from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier

from rcan_depth.sensors.health.monitors import NO_CAMERA_HINT
from rcan_depth.settings.gate import GateSettings

_IMAGE_TYPES = {'Image', 'CompressedImage'}
_OUR_TOPICS = re.compile(r'/depth/(overlay|zones|scan|nearest|observation)\b')
_STAMPED_OF_TYPE = {'geometry_msgs/msg/Twist': False, 'geometry_msgs/msg/TwistStamped': True}


def why_silent(node: Node, topic: str, type_name: str) -> str:
    """Tell a wrong topic name or type from a publisher that sends nothing."""
    is_image = type_name in _IMAGE_TYPES
    publishers = node.get_publishers_info_by_topic(topic)
    if not publishers:
        label, like = ('image', _IMAGE_TYPES) if is_image else (type_name, {type_name})
        others = ', '.join(_published(node, like)) or 'none'
        text = f'nobody publishes {topic}; {label} topics seen: {others}'
        if is_image and (lidars := _published(node, {'LaserScan'})):
            return f'{text}; {NO_CAMERA_HINT} and have {lidars[0]} under sensors'
        return text
    first = publishers[0]
    if all(not publisher.topic_type.endswith(f'/{type_name}') for publisher in publishers):
        setting = 'depth_transport' if is_image else "the sensor's kind and message"
        return f'{topic} carries {first.topic_type}, not {type_name}; check {setting}'
    if not is_image and type_name != 'PointCloud2':
        return f'{_name(first)} publishes {topic}, but nothing arrives; check the sensor'
    advice = large_frame_advice(get_rmw_implementation_identifier())
    return f'{_name(first)} publishes {topic}, but no frames arrive; check the camera, and {advice}'


def large_frame_advice(middleware: str) -> str:
    """Say what keeps large frames from being lost, for a name such as `rmw_fastrtps_cpp`."""
    if 'fastrtps' in middleware:
        return 'that its driver has the Fast DDS profile for large frames'
    if 'cyclonedds' in middleware:
        return 'that the sysctl net.core.rmem_max gives Cyclone DDS room for several frames'
    return f'that {middleware} is set up for large messages'


def command_problems(node: Node, settings: GateSettings) -> list[str]:
    """Find whatever bypasses the gate, or cannot talk to it."""
    source, sink = (node.resolve_topic_name(name) for name in ('cmd_vel_in', 'cmd_vel_out'))
    rivals = [_name(publisher) for publisher in node.get_publishers_info_by_topic(sink)]
    if node.get_fully_qualified_name() in rivals:
        rivals.remove(node.get_fully_qualified_name())
    problems = [f'{rival} also publishes on {sink}, bypassing the gate' for rival in rivals]
    for parameter, verb, topic, peers in (
        ('input_stamped', 'sends', source, node.get_publishers_info_by_topic(source)),
        ('output_stamped', 'wants', sink, node.get_subscriptions_info_by_topic(sink)),
    ):
        ours = getattr(settings, parameter)
        # A node that listens for both types, as some bases do, hears the gate either way.
        matched = {_name(peer) for peer in peers if _STAMPED_OF_TYPE.get(peer.topic_type) == ours}
        problems += [
            f'{_name(peer)} {verb} {peer.topic_type} on {topic}; '
            f'set {parameter}:={str(not ours).lower()}'
            for peer in peers
            if _STAMPED_OF_TYPE.get(peer.topic_type) == (not ours) and _name(peer) not in matched
        ]
    return problems


def _published(node: Node, kinds: set[str]) -> list[str]:
    """List other nodes' topics of these types."""
    return sorted(
        name
        for name, types in node.get_topic_names_and_types()
        if kinds.intersection(kind.rpartition('/')[2] for kind in types)
        and not _OUR_TOPICS.search(name)
        and node.count_publishers(name)
    )


def _name(endpoint: Any) -> str:
    return f'{endpoint.node_namespace.rstrip("/")}/{endpoint.node_name}'
