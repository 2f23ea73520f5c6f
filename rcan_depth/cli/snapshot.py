"""Takes some frames from a live depth topic, for calibration."""

from __future__ import annotations

import os
import time
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from rcan_depth.errors import InputError
from rcan_depth.nodes import runtime, wiring
from rcan_depth.nodes.zones.camera_info import LatestCameraInfo
from rcan_depth.replay.calibration import Frames
from rcan_depth.sensors.images.decode import decode_depth
from rcan_depth.settings.image_topics import camera_info_beside

_TIMEOUT_S = 10.0


def live_frames(topic: str, count: int) -> Frames:
    """Return up to `count` frames, each with the intrinsics from the matching camera_info."""
    base = topic.removesuffix('/compressedDepth')
    kind = Image if base == topic else CompressedImage
    images: list[Any] = []
    info = LatestCameraInfo()
    with runtime.ros_node(f'rcan_depth_calibrate_{os.getpid()}', []) as node:
        try:
            topic = node.resolve_topic_name(topic)
        except Exception as error:  # rclpy's errors have no common base
            raise InputError(f'{topic!r} is not a valid topic name') from error
        beside = camera_info_beside(node.resolve_topic_name(base))
        runtime.subscribe(node, kind, topic, images.append)
        runtime.subscribe(node, CameraInfo, beside, info.store, raw=True)
        deadline_s = time.monotonic() + _TIMEOUT_S
        with runtime.executor_for(node) as executor:
            while len(images) < count and time.monotonic() < deadline_s:
                executor.spin_once(timeout_sec=0.1)
        if not images:
            raise InputError(wiring.why_silent(node, topic, kind.__name__))
    return [(codes, info.get(0, codes.shape)) for codes in map(decode_depth, images)]
