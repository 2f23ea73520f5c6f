"""Brings the depth cameras to the gate: as observations, or as another node's zones and scan."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import LaserScan, PointCloud2

from rcan_depth.errors import InputError
from rcan_depth.nodes import messages, runtime
from rcan_depth.nodes.loop import AllWaiting
from rcan_depth.nodes.observation_message import observation_from, topic_of
from rcan_depth.nodes.publishers import Publishers
from rcan_depth.observation import MAIN, Observation
from rcan_depth.sensors.from_zones import Pairing
from rcan_depth.sensors.health.backlog import frames_to_use
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sensors import cameras
from rcan_depth.zones import Zones, stamp_ns_of


class GateCameras:
    """Subscribes to the cameras' observations.

    It also subscribes to `depth/zones` while that has a publisher that sends no observations.
    """

    def __init__(
        self,
        node: Node,
        settings: GateSettings,
        feed: Callable[[Observation], object],
        complain: Callable[[str], None],
    ) -> None:
        self._node, self._feed, self._complain = node, feed, complain
        self._is_fitted, is_braking = settings.depth_enabled, settings.braking.enabled
        self._min_valid_share = settings.min_valid_share
        self._stamps_ns: deque[int] = deque(maxlen=16)
        self._publishers, self._now_s, self._had_others = Publishers(), 0.0, False
        fov_rad = math.radians(settings.camera_fov_deg)
        self._pairing = Pairing(settings.mount, fov_rad, settings.camera_min_range_m)

        every_one = runtime.qos(10, reliable=False)
        main_camera = [MAIN] if settings.depth_enabled else []
        for name in [*main_camera, *cameras(settings)]:
            topic = topic_of(name, with_range_image=is_braking)
            take = AllWaiting(self._on_observations, name)
            runtime.subscribe(node, PointCloud2, topic, take, every_one)
        own = topic_of(MAIN, with_range_image=is_braking)
        self._topics = [node.resolve_topic_name(name) for name in ('depth/zones', own)]
        zones = partial(
            runtime.subscribe_with_info, node, LaserScan, 'depth/zones', self._on_zones, every_one
        )
        scan = partial(runtime.subscribe, node, LaserScan, 'depth/scan', self._on_scan)
        subscribers = [zones, scan] if is_braking else [zones]
        self._others = [runtime.OnDemand(node, each, linger_s=0) for each in subscribers]

    def do_chores(self, now_s: float) -> None:
        """Subscribe or unsubscribe as publishers come and go. Call this between spins."""
        if not self._is_fitted:
            return
        zones, observations = map(self._node.count_publishers, self._topics)
        had_others, self._had_others = self._had_others, zones > observations
        self._now_s = now_s
        for subscription in self._others:
            # Discovery can show one of a node's two publishers a moment before the other.
            subscription.update(now_s, wanted=had_others and self._had_others)

    def _on_observations(self, sensor: str, waiting: list[PointCloud2]) -> None:
        frames = []
        for message in waiting:
            try:
                frames.append(observation_from(message, sensor))
            except InputError as error:
                self._complain(str(error))
        self._stamps_ns.extend(seen.stamp_ns for seen in frames)
        for seen in frames_to_use(frames, self._min_valid_share):
            self._feed(seen)

    def _on_zones(self, message: LaserScan, info: Mapping[str, Any]) -> None:
        if self._is_our_own(message):
            return
        try:
            zones = Zones.from_message(message)
        except InputError as error:
            self._complain(str(error))
            return
        fov_rad = -3 * message.angle_increment
        fov_rad = fov_rad if 0 < fov_rad < math.radians(170) else 0.0
        source = self._publishers.name(message.header.frame_id, info)
        self._feed(self._pairing.zones(self._now_s, zones, stamp_ns_of(message), fov_rad, source))

    def _on_scan(self, message: LaserScan) -> None:
        if self._is_our_own(message):
            return
        try:
            scan = messages.scan_from(message)
        except InputError as error:
            self._complain(str(error))
            return
        if seen := self._pairing.scan(self._now_s, scan, stamp_ns_of(message)):
            self._feed(seen)

    def _is_our_own(self, message: LaserScan) -> bool:
        """Whether its frame has already come as an observation."""
        return bool(stamp_ns := stamp_ns_of(message)) and stamp_ns in self._stamps_ns
