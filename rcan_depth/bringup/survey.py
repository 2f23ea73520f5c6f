"""Listens to a running robot for a few seconds, for `rcan_depth check`. It publishes nothing."""

from __future__ import annotations

import cmath
import json
import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.node import Node
from std_msgs.msg import String

from rcan_depth.bringup.checkup import Health, Link, OdometrySample, Survey
from rcan_depth.errors import InputError
from rcan_depth.nodes import runtime
from rcan_depth.nodes.diagnostics import values_from
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.schema import build
from rcan_depth.zones import stamp_ns_of

_DISCOVER_S = 4.0  # Fast DDS repeats a process's announcement every 3 s
_DISCOVERY_ROUND_S = 1.0
_MAX_DISCOVERY_ROUNDS = 10
_SETTLE_S = 0.2
_LISTEN_S = 3.0
_STATUS = '/safety/status'
_MONITOR_NODE_PREFIXES = (
    '_',
    'rcan_bridge',
    'incident_recorder',
    'rosbag2_recorder',
    'foxglove',
    'rqt',
)
_TWISTS = ('geometry_msgs/msg/Twist', 'geometry_msgs/msg/TwistStamped')
_ODOMETRY = ('nav_msgs/msg/Odometry',)


def take_survey(namespace: str | None) -> Survey:
    """Find the gate, and gather what it and its sensors' nodes say."""
    arguments = ['--ros-args', '--disable-rosout-logs', '--disable-external-lib-logs']
    with runtime.ros_node(f'_rcan_depth_check_{os.getpid()}', arguments) as node:
        for publisher in list(node.publishers):
            node.destroy_publisher(publisher)
        with runtime.executor_for(node) as executor:

            def spin(duration_s: float, until: Callable[[], object] = bool) -> None:
                end_s = time.monotonic() + duration_s
                while not until() and time.monotonic() < end_s:
                    executor.spin_once(timeout_sec=0.05)

            return _Surveyor(node, namespace).run(spin)


class _Surveyor:
    def __init__(self, node: Node, namespace: str | None) -> None:
        self._node, self._wanted = node, namespace
        self._survey = Survey()
        self._space = ''

    def run(self, spin: Callable[..., None]) -> Survey:
        started_s = time.monotonic()
        spin(_DISCOVER_S, self._find_gate)
        if gate := self._find_gate():
            self._listen_to(gate, spin)
        else:
            self._survey.topics_seen = {
                name: kinds[0].rpartition('/')[2]
                for name, kinds in self._node.get_topic_names_and_types()
            }
        if self._wanted is None:
            # Gates are discovered one by one, so only now can we tell that there is no other.
            spin(started_s + _DISCOVER_S - time.monotonic())
            self._wait_for_discovery_to_end(spin)
            self._refuse_several_gates()
        return self._survey

    def _listen_to(self, gate: Any, spin: Callable[..., None]) -> None:
        node, survey = self._node, self._survey
        self._space = space = gate.node_namespace.rstrip('/')
        survey.gate = f'{space}/{gate.node_name}'
        runtime.subscribe(node, DiagnosticStatus, space + _STATUS, self._on_status)
        runtime.subscribe(node, String, f'{space}/safety/checkpoint', self._on_checkpoint)
        deep = runtime.qos(100, reliable=False)
        runtime.subscribe(node, DiagnosticArray, '/diagnostics', self._on_diagnostics, deep)

        name = gate.node_name, gate.node_namespace
        inputs_now = partial(node.get_subscriber_names_and_types_by_node, *name)
        # A node's subscriptions are discovered after its publishers.
        spin(_DISCOVER_S, lambda: any(kinds[0] in _TWISTS for _, kinds in inputs_now()))
        spin(_SETTLE_S)
        for topic, kinds in inputs_now():
            if kinds[0] in _ODOMETRY:
                runtime.subscribe(node, Odometry, topic, self._on_odometry, deep)
        spin(_LISTEN_S)
        spin(1.0, lambda: survey.settings and survey.status)
        inputs, outputs = inputs_now(), node.get_publisher_names_and_types_by_node(*name)
        survey.commands = self._link(inputs, _TWISTS, node.get_publishers_info_by_topic)
        survey.base = self._link(outputs, _TWISTS, node.get_subscriptions_info_by_topic)
        survey.odometry = self._link(inputs, _ODOMETRY, node.get_publishers_info_by_topic)

    def _gates(self) -> dict[str, Any]:
        """Return the publisher of each gate's status, by namespace."""
        return {
            topic.removesuffix(_STATUS).strip('/'): publisher
            for topic, _ in self._node.get_topic_names_and_types()
            if topic.endswith(_STATUS)
            for publisher in self._node.get_publishers_info_by_topic(topic)
        }

    def _find_gate(self) -> Any:
        for space, publisher in self._gates().items():
            is_wanted = self._wanted is None or space == self._wanted.strip('/')
            # A publisher is discovered before the name of its node.
            if is_wanted and 'UNKNOWN' not in publisher.node_name:
                return publisher
        return None

    def _wait_for_discovery_to_end(self, spin: Callable[..., None]) -> None:
        """Wait while new topics keep appearing, as they do on a busy computer or network."""
        for _ in range(_MAX_DISCOVERY_ROUNDS):
            known = dict(self._node.get_topic_names_and_types()).keys()
            spin(_DISCOVERY_ROUND_S)
            if dict(self._node.get_topic_names_and_types()).keys() <= known:
                return

    def _refuse_several_gates(self) -> None:
        if len(spaces := sorted(self._gates())) > 1:
            choices = ' or '.join(f'/{space}' for space in spaces)
            raise InputError(f'{len(spaces)} gates are running; give --namespace {choices}')

    def _link(self, own: list[Any], kinds: tuple[str, ...], peers_of: Callable[[str], Any]) -> Link:
        """Describe the gate's topic of one of these types, and list other topics that could fit."""
        topic, (kind, *_) = next((pair for pair in own if pair[1][0] in kinds), ('', kinds))

        def peers(name: str, endpoints_of: Callable[[str], Any] = peers_of) -> list[str]:
            names = {
                f'{peer.node_namespace.rstrip("/")}/{peer.node_name}'
                for peer in endpoints_of(name)
                if not peer.node_name.startswith(_MONITOR_NODE_PREFIXES)
            }
            return sorted(names - {self._survey.gate})

        others = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if name != topic and types[0] in kinds and peers(name)
        ]
        link = Link(topic, kind.rpartition('/')[2], others=others)
        if not topic:
            return link
        listeners = peers(topic, self._node.get_subscriptions_info_by_topic)
        return link._replace(peers=peers(topic), listeners=listeners)

    def _on_status(self, status: DiagnosticStatus) -> None:
        self._survey.status = values_from(status) | {'state': status.message}

    def _on_checkpoint(self, message: String) -> None:
        self._survey.settings = build(GateSettings, json.loads(message.data)['parameters'])

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for status in array.status:
            node = status.name.partition(':')[0]
            is_beside_gate = f'/{node}'.rpartition('/')[0] == self._space
            if is_beside_gate and status.hardware_id.startswith('rcan://'):
                problem = '' if status.level == DiagnosticStatus.OK else status.message
                self._survey.health[status.name] = Health(problem, values_from(status))

    def _on_odometry(self, message: Odometry) -> None:
        pose, twist = message.pose.pose, message.twist.twist
        self._survey.samples.append(
            OdometrySample(
                received_s=time.monotonic(),
                stamp_s=stamp_ns_of(message) / 1e9,
                place=complex(pose.position.x, pose.position.y),
                heading_rad=2 * cmath.phase(complex(pose.orientation.w, pose.orientation.z)),
                linear=complex(twist.linear.x, twist.linear.y),
                turn_radps=twist.angular.z,
                sent_mps=json.loads(self._survey.status.get('allowed', '{}')).get('x', 0.0),
            )
        )
