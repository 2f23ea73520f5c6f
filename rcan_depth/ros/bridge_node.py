"""`rcan_bridge`: relays topics to the web server, and its requests to the gate."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, LaserScan
from std_msgs.msg import String

from rcan_depth.bringup.executables import Interrupt
from rcan_depth.errors import InputError
from rcan_depth.ros import runtime
from rcan_depth.ros.diagnostics import Diagnostics, values_from
from rcan_depth.ros.parameters import declare_settings
from rcan_depth.safety.inputs import odometry_from
from rcan_depth.settings.bridge import BridgeSettings
from rcan_depth.settings.sources import NODE_SETTINGS
from rcan_depth.web.auth import Authenticator
from rcan_depth.web.gate_client import GateClient
from rcan_depth.web.robot import Robot
from rcan_depth.web.server import serving
from rcan_depth.zones import Zones, stamp_ns_of

_CHORES_S = 0.1
_LEVELS = {DiagnosticStatus.OK: 'ok', DiagnosticStatus.WARN: 'warn'}


class Relay:
    """Spins on a thread of its own, and hands every message to the server's event loop."""

    def __init__(self, node: Node, settings: BridgeSettings) -> None:
        self._node = node
        self._settings = settings
        self._hand_over = asyncio.get_running_loop().call_soon_threadsafe
        self._diagnostics = Diagnostics(node, settings.ruri)
        self._prefix = f'{node.get_namespace().strip("/")}/'.lstrip('/')
        requests = runtime.advertise(node, String, 'safety/request', 100)
        self.gate = GateClient(lambda text: requests.publish(String(data=text)))
        self.robot = Robot(settings)

        def relay(receive: Callable[[str], None]) -> Callable[[String], object]:
            return lambda message: self._hand_over(receive, message.data)

        subscribe, qos = runtime.subscribe, runtime.qos
        subscribe(node, String, 'safety/reply', relay(self.gate.on_reply), qos(100))
        subscribe(node, String, 'safety/audit', relay(self.robot.on_audit), qos(100, latched=True))
        subscribe(node, DiagnosticStatus, 'safety/status', self._on_status)
        subscribe(node, DiagnosticArray, '/diagnostics', self._on_health, qos(20, reliable=False))
        if settings.depth_enabled:
            subscribe(node, LaserScan, 'depth/zones', self._on_zones)
        self._overlay = runtime.OnDemand(
            node,
            lambda: subscribe(node, CompressedImage, 'depth/overlay/compressed', self._on_overlay),
            linger_s=0,
        )
        self._odometry = runtime.OnDemand(
            node, lambda: subscribe(node, Odometry, 'odom', self._on_odometry), linger_s=0
        )

    def spin(self, interrupt: Interrupt) -> None:
        """Serve ROS until interrupted."""
        with runtime.executor_for(self._node, fast=True) as executor:
            while not interrupt.requested:
                executor.spin_once(timeout_sec=_CHORES_S)
                now_s = time.monotonic()
                self._overlay.update(now_s, wanted=self.robot.view.is_wanted())
                self._odometry.update(now_s, wanted=self.robot.pose.is_wanted())
                if self._diagnostics.is_due(now_s):
                    self._diagnostics.publish(now_s, warnings=self.robot.problems())

    def _on_zones(self, message: LaserScan) -> None:
        try:
            zones = Zones.from_message(message)
        except InputError as error:
            self._diagnostics.error(str(error))
            return
        self._diagnostics.count_input(time.monotonic())
        clock_ns = self._node.get_clock().now().nanoseconds
        self._hand_over(self.robot.on_zones, zones, stamp_ns_of(message), clock_ns)

    def _on_status(self, status: DiagnosticStatus) -> None:
        self._hand_over(self.robot.on_status, status.message, values_from(status))

    def _on_overlay(self, message: CompressedImage) -> None:
        self._hand_over(self.robot.on_overlay, bytes(message.data), stamp_ns_of(message))

    def _on_odometry(self, message: Odometry) -> None:
        self._hand_over(self.robot.on_odometry, *odometry_from(message))

    def _on_health(self, array: DiagnosticArray) -> None:
        for status in array.status:
            for name in NODE_SETTINGS:
                if status.name == f'{self._prefix}{name}: status':
                    level, values = _LEVELS.get(status.level, 'error'), values_from(status)
                    health = {'level': level, 'message': status.message, 'values': values}
                    self._hand_over(self.robot.on_health, name, health)


async def _serve(node: Node, interrupt: Interrupt) -> None:
    settings = declare_settings(node, BridgeSettings)
    authenticator = Authenticator(settings, os.environ)
    relay = Relay(node, settings)
    async with serving(settings, authenticator, relay.robot, relay.gate):
        node.get_logger().info(f'listening on {settings.host}, port {settings.port}')
        await asyncio.to_thread(relay.spin, interrupt)


def main(interrupt: Interrupt) -> None:
    """Run the node."""
    with runtime.ros_node('rcan_bridge') as node:
        asyncio.run(_serve(node, interrupt))
