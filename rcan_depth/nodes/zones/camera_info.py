"""Follows a camera_info topic at almost no cost."""

from __future__ import annotations

from typing import Any

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo

from rcan_depth.errors import InputError
from rcan_depth.nodes.loop import take
from rcan_depth.sensors.depth.frame import Intrinsics

_REREAD_S = 1.0


class LatestCameraInfo:
    """Keeps the newest serialised message, and reads it only now and then."""

    def __init__(self) -> None:
        self.problem = ''
        self._serialised: bytes | None = None
        self._camera: Intrinsics | None = None
        self._read_s = 0.0
        self._subscription: Any = None

    def store(self, serialised: bytes) -> None:
        """Take a message from a raw subscription."""
        self._serialised = serialised

    def poll_from(self, subscription: Any) -> None:
        """Take messages from this raw, polled subscription, and only when one is to be read."""
        self._subscription = subscription

    def get(self, now_s: float, shape: tuple[int, ...]) -> Intrinsics | None:
        """Return the intrinsics, reading them afresh if they do not fit an image of this shape."""
        camera = self._camera
        fits = camera and (camera.height, camera.width) == shape[:2]
        is_due = not fits or now_s - self._read_s > _REREAD_S
        if is_due and self._subscription and (taken := take(self._subscription)):
            self._serialised = taken[0]
        if is_due and self._serialised:
            serialised, self._serialised, self._read_s = self._serialised, None, now_s
            try:
                self._camera = Intrinsics.from_message(deserialize_message(serialised, CameraInfo))
                self.problem = ''
            except InputError as error:
                self._camera, self.problem = None, str(error)
        return self._camera
