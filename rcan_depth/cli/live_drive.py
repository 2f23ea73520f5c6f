"""Listens to a robot that someone drives, for `calibrate --base`. It publishes nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node

from rcan_depth.cli.arguments import print_notes
from rcan_depth.clock import Now
from rcan_depth.errors import InputError
from rcan_depth.nodes import runtime
from rcan_depth.nodes.loop import Loop
from rcan_depth.replay.recordings.drive import TimedMessage, drive_topics, read_message
from rcan_depth.replay.recordings.topics import Topic

_SETTLE_S, _DISCOVER_S = 1.0, 5.0
_TYPES = {'Twist': Twist, 'TwistStamped': TwistStamped, 'Odometry': Odometry}


def live_drive(wanted: Mapping[str, str | None], duration_s: float) -> Iterator[TimedMessage]:
    """Yield commands and odometry as they come."""
    arguments = ['--ros-args', '--disable-rosout-logs', '--disable-external-lib-logs']
    with runtime.ros_node(f'_rcan_depth_calibrate_{os.getpid()}', arguments) as node:
        for publisher in list(node.publishers):
            node.destroy_publisher(publisher)
        chosen, heard = _discover(node, wanted), list[TimedMessage]()
        start_s = time.monotonic()

        def hear(message: Any) -> None:
            ros_ns = node.get_clock().now().nanoseconds
            now = Now(time.monotonic() - start_s, ros_ns, ros_ns // 10**6)
            heard.append((now, read_message(message)))

        deep_queue = runtime.qos(100, reliable=False)
        for topic in chosen.values():
            runtime.subscribe(node, _TYPES[topic.kind], topic.name, hear, deep_queue)
        print_notes(f'{role}: {topic.name}' for role, topic in chosen.items())
        print_notes(
            [f'listening for {duration_s:g} s, or until Ctrl-C; drive and stop, then spin and stop']
        )
        loop = Loop(node)
        while time.monotonic() - start_s < duration_s:
            loop.spin_once(timeout_sec=0.1)
            yield from heard
            heard.clear()


def _discover(node: Node, wanted: Mapping[str, str | None]) -> dict[str, Topic]:
    until_s = time.monotonic() + _DISCOVER_S
    while True:
        time.sleep(_SETTLE_S)  # let discovery find all candidate topics before one is chosen
        topics = [
            Topic(name, kind)
            for name, kinds in node.get_topic_names_and_types()
            if (kind := kinds[0].rpartition('/')[2]) in _TYPES
            and (kind == 'Odometry' or wanted.get('cmd') or not _feeds_gate(node, name))
        ]
        try:
            return drive_topics(topics, wanted)
        except InputError as error:
            if time.monotonic() > until_s:
                raise InputError(f'in this ROS_DOMAIN_ID, {error}') from error


def _feeds_gate(node: Node, topic: str) -> bool:
    subscribers = node.get_subscriptions_info_by_topic(topic)
    return any(subscriber.node_name == 'safety_gate' for subscriber in subscribers)
