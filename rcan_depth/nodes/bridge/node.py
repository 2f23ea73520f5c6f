"""`rcan_bridge`: relays topics to the web server, and its requests to the gate."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, LaserScan
from std_msgs.msg import String

from rcan_depth.errors import InputError
from rcan_depth.nodes import runtime
from rcan_depth.nodes.diagnostics import Diagnostics, values_from
from rcan_depth.nodes.loop import Loop, polled
from rcan_depth.nodes.odometry import read_odometry
from rcan_depth.nodes.parameters import declare_settings
from rcan_depth.nodes.process import Interrupt, freeze_start_up_objects
from rcan_depth.settings.bridge import BridgeSettings
from rcan_depth.settings.sources import NODE_SETTINGS
from rcan_depth.web.access.auth import Authenticator
from rcan_depth.web.gate_client import GateClient
from rcan_depth.web.json_store import JsonStore
from rcan_depth.web.robot import Robot
from rcan_depth.web.server import Routes, serving
from rcan_depth.zones import Zones, stamp_ns_of

_CHORES_S, _DOZE_S = 0.1, 1.0
_FREE_LINGER_S = 10.0  # a language model may think this long between two questions
_LEVELS = {DiagnosticStatus.OK: 'ok', DiagnosticStatus.WARN: 'warn'}


class Relay:
    """Spins on a thread of its own, and hands every message to the server's event loop."""

    def __init__(self, node: Node, settings: BridgeSettings, warnings: list[str]) -> None:
        self._node = node
        self._warnings = warnings
        self._hand_over = asyncio.get_running_loop().call_soon_threadsafe
        self._diagnostics = Diagnostics(node, settings.ruri)
        self._prefix = f'{node.get_namespace().strip("/")}/'.lstrip('/')
        requests = runtime.advertise(node, String, 'safety/request', 100)
        self.robot = Robot(settings, node.get_namespace())
        pending = JsonStore(self.robot.bridge_file('pending'))
        self.gate = GateClient(lambda text: requests.publish(String(data=text)), pending)

        def relay(receive: Callable[[str], None]) -> Callable[[String], object]:
            return lambda message: self._hand_over(receive, message.data)

        subscribe, qos = runtime.subscribe, runtime.qos
        subscribe(node, String, 'safety/reply', relay(self.gate.on_reply), qos(100))
        subscribe(node, String, 'safety/audit', relay(self.robot.on_audit), qos(100, latched=True))
        runtime.subscribe_with_info(node, DiagnosticStatus, 'safety/status', self._on_status)
        subscribe(node, DiagnosticArray, '/diagnostics', self._on_health, qos(100, reliable=False))
        if settings.depth_enabled:
            runtime.subscribe_with_info(node, LaserScan, 'depth/zones', self._on_zones)
        robot = self.robot
        # A simulated clock, or a link with a delay, must be followed all the time.
        self._may_doze = not node.get_parameter('use_sim_time').value and not any(
            stream.is_shaped for stream in robot.streams
        )
        self._has_dozed = False
        self._on_demand = {
            stream: runtime.OnDemand(
                node, partial(subscribe, node, *source, raw=stream is robot.pose), linger_s=0
            )
            for stream, source in {
                # A second subscription asks depth_zones for every frame's zones; see `Demand`.
                robot.obstacles: (LaserScan, 'depth/zones', polled),
                robot.view: (CompressedImage, 'depth/overlay/compressed', self._on_overlay),
                robot.pose: (Odometry, 'odom', self._on_odometry),
                robot.surroundings: (String, 'safety/surroundings', relay(robot.on_surroundings)),
            }.items()
        }
        # The gate works out `free` only while this topic has a subscriber. It comes in the status.
        ask_for_free = partial(subscribe, node, String, 'safety/free', lambda _: None, raw=True)
        self._free_reader = runtime.OnDemand(node, ask_for_free, _FREE_LINGER_S)

    def spin(self, interrupt: Interrupt) -> None:
        """Serve ROS until interrupted."""
        if self._warnings:
            self._diagnostics.publish(time.monotonic(), warnings=self._warnings)
        loop, clients = Loop(self._node), self.robot.clients
        while not interrupt.requested:
            is_idle = clients.is_idle and not self.gate.pending
            self._has_dozed = is_idle and self._may_doze and loop.can_batch
            is_called = clients.wait_for_client(_DOZE_S if self._has_dozed else 0)
            if is_called or self._has_dozed:
                loop.catch_up()
            else:
                loop.spin_once(_CHORES_S)
            if is_called:
                self._hand_over(clients.caught_up.set)
            now_s = time.monotonic()
            for stream, subscription in self._on_demand.items():
                subscription.update(now_s, wanted=stream.is_wanted())
            self._free_reader.update(now_s, wanted=self.robot.state.is_wanted())
            if self._diagnostics.is_due(now_s):
                self._hand_over(self._diagnose)
        self._hand_over(clients.caught_up.set)

    def _diagnose(self) -> None:
        if self._diagnostics.is_due(now_s := time.monotonic()):
            problems = [*self.robot.problems(), *self.gate.problems(), *self._warnings]
            self._diagnostics.publish(now_s, warnings=problems)

    def _waited_s(self, info: Mapping[str, Any]) -> float:
        if not (self._has_dozed and info['received_timestamp']):
            return 0.0
        return float(max((time.time_ns() - info['received_timestamp']) / 1e9, 0))

    def _on_zones(self, message: LaserScan, info: Mapping[str, Any]) -> None:
        try:
            zones = Zones.from_message(message)
        except InputError as error:
            self._diagnostics.error(str(error))
            return
        self._diagnostics.count_input(time.monotonic())
        clock_ns = self._node.get_clock().now().nanoseconds
        self._hand_over(
            self.robot.on_zones, zones, stamp_ns_of(message), clock_ns, self._waited_s(info)
        )

    def _on_status(self, status: DiagnosticStatus, info: Mapping[str, Any]) -> None:
        self._hand_over(
            self.robot.on_status, status.message, values_from(status), self._waited_s(info)
        )

    def _on_overlay(self, message: CompressedImage) -> None:
        self._hand_over(self.robot.on_overlay, bytes(message.data), stamp_ns_of(message))

    def _on_odometry(self, serialised: bytes) -> None:
        with contextlib.suppress(InputError):  # the gate reports it
            self._hand_over(self.robot.on_odometry, *read_odometry(serialised))

    def _on_health(self, array: DiagnosticArray) -> None:
        for status in array.status:
            for name in NODE_SETTINGS:
                if status.name == f'{self._prefix}{name}: status':
                    level, values = _LEVELS.get(status.level, 'error'), values_from(status)
                    health = {'level': level, 'message': status.message, 'values': values}
                    self._hand_over(self.robot.on_health, name, health)


async def serve(node: Node, interrupt: Interrupt, more_routes: Routes) -> None:
    """Serve HTTP and ROS until interrupted."""
    settings = declare_settings(node, BridgeSettings)
    authenticator = Authenticator(settings, os.environ)
    relay = Relay(node, settings, authenticator.warnings)
    async with serving(authenticator, relay.robot, relay.gate, more_routes):
        node.get_logger().info(f'listening on {settings.host}, port {settings.port}')
        freeze_start_up_objects()
        await asyncio.to_thread(relay.spin, interrupt)


def main(interrupt: Interrupt) -> None:
    """Run the node."""
    with runtime.ros_node('rcan_bridge') as node:
        asyncio.run(serve(node, interrupt, {}))
