"""`depth_zones`: depth frames in; zones, scan, overlay and markers out."""

from __future__ import annotations

import contextlib
import math
import os
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Float64

from rcan_depth.errors import InputError
from rcan_depth.nodes import runtime, wiring
from rcan_depth.nodes.diagnostics import Diagnostics, sensor_values
from rcan_depth.nodes.loop import Loop, polled
from rcan_depth.nodes.parameters import declare_settings
from rcan_depth.nodes.process import Interrupt, freeze_start_up_objects
from rcan_depth.nodes.publishers import Publishers
from rcan_depth.nodes.tf import TfListener
from rcan_depth.nodes.zones.camera_info import LatestCameraInfo
from rcan_depth.nodes.zones.outputs import ZonesOutputs
from rcan_depth.nodes.zones.overlay_publisher import OverlayPublisher
from rcan_depth.sensors.depth.front_end import Perception
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.sensors.images.decode import decode_depth, wrap_warning
from rcan_depth.sensors.transforms import needs_tf
from rcan_depth.settings.image_topics import camera_info_beside
from rcan_depth.settings.sensors import cameras, for_sensor, image_topic
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import stamp_ns_of

_CHORES_S = 0.2
_MOUNT_CHECK_S = 3.0


class DepthZones:
    """Serves one camera: the main one, or the further one that `sensor` names."""

    def __init__(self, node: Node) -> None:
        self._node = node
        declared = declare_settings(node, ZonesSettings)
        self._settings = settings = for_sensor(declared, declared.sensor)
        self._diagnostics = Diagnostics(node, settings.ruri, settings.sensor or 'status')
        self._perception = Perception(settings)
        self._tf = TfListener(node, settings, [settings.mount] if settings.depth_enabled else [])
        self._takes_tf = needs_tf(settings, settings.mount)
        self._info = LatestCameraInfo()
        self._latest: Measurement | None = None
        self._unusable_s = self._mount_checked_s = -math.inf
        self._mount_checker = ThreadPoolExecutor(1, 'mount')
        self._mount_fault = self._format_warning = ''
        self._cameras, self._is_topic_shared = Publishers(), False
        self._own_name = f'{node.get_name()} (process {os.getpid()})'
        self._outputs = ZonesOutputs(node, settings)
        self._overlay = OverlayPublisher(node, settings, self._diagnostics)

        image, info = 'depth/image', 'depth/camera_info'
        if settings.sensor:
            image = image_topic(cameras(settings)[settings.sensor])
            info = camera_info_beside(image)
        self._kind = Image if settings.depth_transport == 'raw' else CompressedImage
        self._topic = runtime.transport_topic(node, image, settings.depth_transport)
        if settings.depth_enabled:
            self._info.poll_from(runtime.subscribe(node, CameraInfo, info, polled, raw=True))
            runtime.subscribe_with_info(node, self._kind, self._topic, self._on_frame)
            latched = runtime.qos(1, latched=True)
            runtime.subscribe(node, Float64, 'safety/height', self._on_height, latched)

    def do_chores(self, now_s: float) -> None:
        """Follow demand and report health. Call this between spins."""
        for part in (self._overlay, self._tf):
            part.follow_demand(now_s)
        self._is_topic_shared |= self._node.count_publishers(self._topic) > 1
        if self._latest and now_s - self._mount_checked_s > _MOUNT_CHECK_S:
            self._mount_checked_s = now_s
            self._mount_checker.submit(self._perception.check_mount, self._latest)
        if self._diagnostics.is_due(now_s):
            self._diagnose(now_s)

    def close(self) -> None:
        """End the worker threads."""
        self._overlay.close()
        self._mount_checker.shutdown()

    def _on_height(self, height: Float64) -> None:
        self._perception.set_height(height.data)

    def _on_frame(self, image: Any, info: Mapping[str, Any]) -> None:
        now_s = time.monotonic()
        # Number the publishers only on a shared topic, so a restarted driver keeps its name.
        sender = self._cameras.name(image.header.frame_id, info if self._is_topic_shared else {})
        source = f'{sender} through {self._own_name}'
        tree, stamp_ns = self._tf.tree, stamp_ns_of(image)
        try:
            codes = decode_depth(image)
            may_skip = not self._overlay.is_wanted
            if may_skip and self._outputs.skips_unmeasured(now_s, stamp_ns, codes, source):
                self._diagnostics.count_input(now_s, stamp_ns)
                return
            camera = self._info.get(now_s, codes.shape)
            frame = self._perception.read(tree, image.header.frame_id, stamp_ns, codes, camera)
            self._outputs.publish(image, frame, source)
        except InputError as error:
            self._unusable_s = now_s
            self._diagnostics.error(f'unusable depth frame: {error}')
            return
        self._latest, self._mount_fault = frame.seen, frame.fault
        self._diagnostics.count_input(now_s, stamp_ns)
        if not (seen := frame.seen):
            return
        self._overlay.offer(now_s, image.header, seen, camera)
        self._outputs.broadcast_frame(image.header, self._perception.mount)
        self._format_warning = wrap_warning(image, self._settings.camera_min_range_m)

    def _diagnose(self, now_s: float) -> None:
        settings, errors, warnings = self._settings, [], []
        if settings.depth_enabled and self._diagnostics.age_s(now_s) > settings.depth_timeout_s:
            if now_s - self._unusable_s > max(settings.depth_timeout_s, 1.0):
                errors.append(wiring.why_silent(self._node, self._topic, self._kind.__name__))
            else:
                errors.append('no usable depth frame')
        elif self._mount_fault:
            errors.append(self._mount_fault)
        elif self._latest and (blind := self._latest.zones.blind(settings.min_valid_share)):
            warnings.append(f'too few depth pixels in {" and ".join(blind)}')
        if self._info.problem:
            warnings.append(f'{self._info.problem}; assuming camera_fov_deg')
        warnings += filter(None, [*self._perception.warnings, self._format_warning])
        mount = self._perception.mount if self._latest or not self._takes_tf else None
        pacer = self._overlay.pacer
        values = {
            **sensor_values(settings.sensor, self._topic, mount, from_tf=self._takes_tf),
            'filters': ','.join(self._perception.settings.filters),
            'overlay_rate_hz': round(pacer.rate_hz if self._overlay.is_wanted else 0.0, 1),
            'overlay_cost_ms': round(pacer.cost_s * 1000, 1),
            'overlay_near_m': settings.overlay.near_m,
            'overlay_far_m': settings.overlay.far_m,
        }
        self._diagnostics.publish(now_s, errors, warnings, values)


def main(interrupt: Interrupt) -> None:
    """Run the node."""
    cv2.setNumThreads(0)
    with runtime.ros_node('depth_zones') as node, contextlib.closing(DepthZones(node)) as zones:
        loop, chores_s = Loop(node), time.monotonic()
        freeze_start_up_objects()
        while not interrupt.requested:
            loop.spin_once(_CHORES_S)
            if (now_s := time.monotonic()) - chores_s >= _CHORES_S:
                chores_s = now_s
                zones.do_chores(now_s)
