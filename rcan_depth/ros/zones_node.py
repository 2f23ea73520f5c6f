"""`depth_zones`: depth frames in; zones, scan, overlay and markers out."""

from __future__ import annotations

import contextlib
import importlib
import math
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, PointCloud2, Range
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from rcan_depth.bringup.executables import Interrupt
from rcan_depth.errors import InputError
from rcan_depth.observation import MAIN
from rcan_depth.perception.decode import decode_depth
from rcan_depth.perception.floor_fit import nearest_is_floor
from rcan_depth.perception.geometry import level_frame_quaternion
from rcan_depth.perception.pipeline import Measurement, Perception
from rcan_depth.ros import messages, runtime, wiring
from rcan_depth.ros.camera_info import LatestCameraInfo
from rcan_depth.ros.diagnostics import Diagnostics, values_from
from rcan_depth.ros.markers import zone_markers
from rcan_depth.ros.observation_message import observation_message, topic_of
from rcan_depth.ros.overlay_publisher import OverlayPublisher
from rcan_depth.ros.parameters import declare_settings
from rcan_depth.ros.senders import Publishers
from rcan_depth.settings.gate import Agent
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import stamp_ns_of

_CHORES_S = 0.1
_FLOOR_CHECK_S = 10.0
_FLOOR_HINT = 'the nearest reading looks like the floor; run rcan_depth calibrate to set mount.*'


class DepthZones:
    """Publishes the gate's observation first, and everything only to those who listen."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._settings = settings = declare_settings(node, ZonesSettings)
        self._diagnostics = Diagnostics(node, settings.ruri)
        self._perception = Perception(settings)
        self._info = LatestCameraInfo()
        self._latest: Measurement | None = None
        self._arrived_s = self._floor_checked_s = -math.inf
        self._floor_checker = ThreadPoolExecutor(1, 'floor')
        self._sees_floor = False
        self._threshold_m = Agent().min_obstacle_m
        self._image_frame = ''

        self._zones_message = LaserScan(range_max=settings.max_range_m)
        self._zones_message.header.frame_id = settings.output_frame
        self._observations = {
            with_view: runtime.advertise(node, PointCloud2, topic_of(MAIN, with_view=with_view))
            for with_view in (False, True)
        }
        self._cameras = Publishers()
        self._own_name = f'{node.get_name()} (process {os.getpid()})'
        self._zones = runtime.advertise(node, LaserScan, 'depth/zones')
        self._scan = runtime.advertise(node, LaserScan, 'depth/scan')
        self._nearest = runtime.advertise(node, Range, 'depth/nearest')
        self._markers = runtime.advertise(node, MarkerArray, 'depth/markers', 1)
        self._overlay = OverlayPublisher(node, settings, self._diagnostics)
        self._tf: Any = None
        if settings.publish_tf:
            with contextlib.suppress(ImportError):
                tf_message = importlib.import_module('tf2_msgs.msg').TFMessage
                self._tf = runtime.advertise(node, tf_message, '/tf_static', 1, latched=True)

        self._kind = Image if settings.depth_transport == 'raw' else CompressedImage
        self._topic = runtime.transport_topic(node, 'depth/image', settings.depth_transport)
        if settings.depth_enabled:
            runtime.subscribe(node, CameraInfo, 'depth/camera_info', self._info.store, raw=True)
            self._frames = runtime.subscribe(
                node, self._kind, self._topic, lambda image: self._on_frame(image, {})
            )
        self._gate_status = runtime.OnDemand(
            node,
            lambda: runtime.subscribe(node, DiagnosticStatus, 'safety/status', self._on_status),
        )

    def do_chores(self, now_s: float) -> None:
        """Follow demand and report health. Call this between spins."""
        self._overlay.follow_demand(now_s)
        self._gate_status.update(now_s, wanted=bool(self._markers.get_subscription_count()))
        if self._diagnostics.is_due(now_s):
            self._check_floor(now_s)
            self._diagnose(now_s)

    @property
    def is_topic_shared(self) -> bool:
        """Whether a second camera may be sending on the depth topic."""
        return self._settings.depth_enabled and self._node.count_publishers(self._topic) > 1

    def tell_cameras_apart(self) -> None:
        """Take each frame with its publisher's count, which the fast executor cannot deliver."""
        self._node.destroy_subscription(self._frames)
        runtime.subscribe_with_info(self._node, self._kind, self._topic, self._on_frame)

    def close(self) -> None:
        """End the worker threads."""
        self._overlay.close()
        self._floor_checker.shutdown()

    def _on_frame(self, image: Any, info: Mapping[str, Any]) -> None:
        self._arrived_s = now_s = time.monotonic()
        try:
            codes = decode_depth(image)
            camera = self._info.get(now_s, codes.shape)
            seen = self._perception.measure(codes, camera)
            self._zones_message.header.stamp = image.header.stamp
            source = f'{self._cameras.name(image.header.frame_id, info)} through {self._own_name}'
            self._publish_observation(self._zones_message.header, seen, source)
            self._publish_extras(self._zones_message.header, seen)
        except InputError as error:
            self._diagnostics.error(f'unusable depth frame: {error}')
            return
        self._latest = seen
        self._diagnostics.count_input(now_s)
        self._overlay.offer(now_s, image.header, seen, camera)
        if image.header.frame_id != self._image_frame:
            self._broadcast_frame(image.header)

    def _publish_observation(self, header: Header, seen: Measurement, source: str) -> None:
        for with_view, publisher in self._observations.items():
            if publisher.get_subscription_count():
                observation = seen.observation(
                    stamp_ns_of(self._zones_message), source=source, with_view=with_view
                )
                publisher.publish(observation_message(header, observation))

    def _publish_extras(self, header: Header, seen: Measurement) -> None:
        settings, zones = self._settings, seen.zones
        if self._zones.get_subscription_count():
            self._zones.publish(
                messages.fill_zones(self._zones_message, zones, seen.camera.fov_rad)
            )
        if self._scan.get_subscription_count():
            self._scan.publish(messages.scan_message(header, seen.scan, settings.max_range_m))
        if self._nearest.get_subscription_count() and not zones.blind(settings.min_valid_share):
            fov_rad = seen.camera.fov_rad
            self._nearest.publish(
                messages.nearest_message(header, zones, fov_rad, settings.max_range_m)
            )
        if self._markers.get_subscription_count():
            markers = zone_markers(
                header,
                zones,
                blind=zones.blind(settings.min_valid_share),
                fov_rad=seen.camera.fov_rad,
                threshold_m=self._threshold_m,
                lifetime_s=settings.depth_timeout_s,
            )
            self._markers.publish(markers)

    def _broadcast_frame(self, header: Header) -> None:
        self._image_frame, child = header.frame_id, self._settings.output_frame
        if self._tf and header.frame_id not in {'', child}:
            rotation = level_frame_quaternion(self._settings.mount)
            transform = messages.static_transform(header, child, rotation)
            self._tf.publish(self._tf.msg_type(transforms=[transform]))

    def _on_status(self, status: DiagnosticStatus) -> None:
        with contextlib.suppress(KeyError, ValueError):
            self._threshold_m = float(values_from(status)['threshold_m'])

    def _check_floor(self, now_s: float) -> None:
        is_due = now_s - self._floor_checked_s > _FLOOR_CHECK_S
        if is_due and self._latest and not self._settings.mount.height_m:
            self._floor_checked_s = now_s
            self._floor_checker.submit(self._look_for_floor, self._latest)

    def _look_for_floor(self, seen: Measurement) -> None:
        self._sees_floor = nearest_is_floor(seen.frame, seen.camera, seen.zones)

    def _diagnose(self, now_s: float) -> None:
        settings, errors, warnings = self._settings, [], []
        if settings.depth_enabled and self._diagnostics.age_s(now_s) > settings.depth_timeout_s:
            if now_s - self._arrived_s > max(settings.depth_timeout_s, 1.0):
                errors.append(wiring.why_no_frames(self._node, self._topic, self._kind.__name__))
            else:
                errors.append('no usable depth frame')
        elif self._latest and (blind := self._latest.zones.blind(settings.min_valid_share)):
            warnings.append(f'too few depth pixels in {" and ".join(blind)}')
        if self._info.problem:
            warnings.append(f'{self._info.problem}; assuming camera_fov_deg')
        if self._sees_floor:
            warnings.append(_FLOOR_HINT)
        pacer = self._overlay.pacer
        values = {
            'filters': ','.join(settings.filters),
            'overlay_rate_hz': round(pacer.rate_hz if self._overlay.is_wanted else 0.0, 1),
            'overlay_cost_ms': round(pacer.cost_s * 1000, 1),
            'overlay_near_m': settings.overlay.near_m,
            'overlay_far_m': settings.overlay.far_m,
        }
        self._diagnostics.publish(now_s, errors, warnings, values)


def _spin(zones: DepthZones, executor: Any, is_over: Callable[[], bool]) -> None:
    """Chores run between spins, since the fast executor's timers are unreliable."""
    while not is_over():
        chores_s = time.monotonic() + _CHORES_S
        while (now_s := time.monotonic()) < chores_s:
            executor.spin_once(timeout_sec=_CHORES_S)
        zones.do_chores(now_s)


def main(interrupt: Interrupt) -> None:
    """Run the node."""
    cv2.setNumThreads(0)
    with runtime.ros_node('depth_zones') as node, contextlib.closing(DepthZones(node)) as zones:
        with runtime.executor_for(node, fast=True) as executor:
            _spin(zones, executor, lambda: interrupt.requested or zones.is_topic_shared)
        if not interrupt.requested:
            zones.tell_cameras_apart()
            with runtime.executor_for(node) as executor:
                _spin(zones, executor, lambda: interrupt.requested)
