"""Tracks HTTP activity, so that the ROS thread can save CPU time while there are no clients."""

from __future__ import annotations

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import Iterator

_LINGER_S = 3.0


class Clients:
    """Counts the requests that are being served.

    While the bridge is idle, the ROS thread sleeps and reads its messages in batches. The first
    request wakes it. The thread then handles its queued messages, and sets `caught_up`.
    """

    def __init__(self) -> None:
        self.caught_up = asyncio.Event()
        self.caught_up.set()
        self._wake_up = threading.Event()
        self._count, self._last_served_s = 0, -math.inf

    @property
    def is_idle(self) -> bool:
        """Whether no request is being served, or was served recently. Thread-safe."""
        return not self._count and time.monotonic() - self._last_served_s > _LINGER_S

    @contextlib.contextmanager
    def serving_one(self) -> Iterator[None]:
        """Count a client for the duration of the block."""
        was_idle = self.is_idle
        self._count += 1
        if was_idle:
            self.caught_up.clear()
            self._wake_up.set()
        try:
            yield
        finally:
            self._last_served_s = time.monotonic()
            self._count -= 1

    def wait_for_client(self, timeout_s: float) -> bool:
        """On the ROS thread, wait for a request that ends the idle period, and consume its signal.

        If this returns True, the caller must handle the queued messages and then set `caught_up`.
        """
        if is_woken := self._wake_up.wait(timeout_s):
            self._wake_up.clear()
        return is_woken
