"""Renders and publishes the overlay, on its own thread and only while someone subscribes."""

from __future__ import annotations

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from rcan_depth.errors import InputError, one_line
from rcan_depth.nodes import messages
from rcan_depth.nodes.diagnostics import Diagnostics
from rcan_depth.nodes.runtime import OnDemand, advertise, subscribe, transport_topic
from rcan_depth.nodes.zones.camera_info import LatestCameraInfo
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.sensors.images.decode import decode_color
from rcan_depth.sensors.images.overlay import encode_jpeg, render_overlay
from rcan_depth.sensors.images.pacing import Pacer
from rcan_depth.settings.sensors import own_topic
from rcan_depth.settings.zones import ZonesSettings

# Older colour would show a scene that is no longer there.
_COLOR_TIMEOUT_S = 1.0
# A new subscription needs a moment; without this wait, a snapshot would lack its colour.
_COLOR_START_S = 0.5


class OverlayPublisher:
    """Colour is not even subscribed to while nobody wants the overlay."""

    def __init__(self, node: Node, settings: ZonesSettings, diagnostics: Diagnostics) -> None:
        self._node = node
        self._style = settings.overlay
        self._diagnostics = diagnostics
        self._raw = advertise(node, Image, own_topic(settings, 'depth/overlay'), 1)
        self._jpeg = advertise(
            node, CompressedImage, own_topic(settings, 'depth/overlay/compressed'), 1
        )
        self.pacer = Pacer(settings.overlay)
        self.is_wanted = False
        self._worker = ThreadPoolExecutor(1, 'overlay')
        self._job: Future[None] | None = None

        self._color_kind = Image if settings.color_transport == 'raw' else CompressedImage
        self._color_topic = transport_topic(
            node, own_topic(settings, 'color/image'), settings.color_transport
        )
        self._color: tuple[float, bytes] = (-math.inf, b'')
        self._color_info = LatestCameraInfo()
        self._color_input = OnDemand(
            node,
            lambda: subscribe(node, self._color_kind, self._color_topic, self._store, raw=True),
        )
        self._info_input = OnDemand(
            node,
            lambda: subscribe(
                node,
                CameraInfo,
                own_topic(settings, 'color/camera_info'),
                self._color_info.store,
                raw=True,
            ),
        )

    def follow_demand(self, now_s: float) -> None:
        """Subscribe to colour or let go of it. Call this between spins."""
        self.is_wanted = any(each.get_subscription_count() for each in (self._raw, self._jpeg))
        self._info_input.update(now_s, wanted=self.is_wanted)
        self._color_input.update(now_s, wanted=self.is_wanted)

    def offer(
        self, now_s: float, header: Header, seen: Measurement, camera: Intrinsics | None
    ) -> None:
        """Start an overlay of this frame, if one is wanted and due."""
        if not self.is_wanted or (self._job and not self._job.done()):
            return
        received_s, color = self._color
        if now_s - received_s > _COLOR_TIMEOUT_S:
            color = b''
            is_starting = now_s - self._color_input.since_s < _COLOR_START_S
            if is_starting and self._node.count_publishers(self._color_topic):
                return
        if self.pacer.take_turn(now_s):
            self._job = self._worker.submit(self._run, header, seen, camera, color)

    def close(self) -> None:
        """Let the overlay under way finish."""
        self._worker.shutdown()

    def _store(self, serialised: bytes) -> None:
        self._color = (time.monotonic(), serialised)

    def _run(
        self, header: Header, seen: Measurement, camera: Intrinsics | None, color: bytes
    ) -> None:
        started_s = time.thread_time()
        try:
            pixels = self._decoded(color)
            shape = () if pixels is None else pixels.shape
            cameras = (camera, self._color_info.get(time.monotonic(), shape))
            image = render_overlay(seen.frame, pixels, self._style, cameras, seen.zones)
            if self._jpeg.get_subscription_count():
                jpeg = encode_jpeg(image, self._style.jpeg_quality)
                self._jpeg.publish(messages.jpeg_message(header, jpeg))
            if self._raw.get_subscription_count():
                self._raw.publish(messages.image_message(header, image, 'bgr8'))
        except Exception as error:  # a worker's error would otherwise vanish with its future
            self._diagnostics.error(f'the overlay failed: {one_line(error)}')
        self.pacer.record_cost(time.thread_time() - started_s)

    def _decoded(self, color: bytes) -> Pixels | None:
        try:
            return decode_color(deserialize_message(color, self._color_kind)) if color else None
        except InputError as error:
            self._diagnostics.error(f'unusable colour frame: {error}')
            return None
