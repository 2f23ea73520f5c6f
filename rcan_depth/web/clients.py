"""Whether anyone is asking. While nobody is, the thread that listens to ROS may doze."""

from __future__ import annotations

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import Iterator

_LINGER_S = 3.0


class Clients:
    """The first to come wakes that thread, and can wait until it has passed on what had queued."""

    def __init__(self) -> None:
        self.caught_up = asyncio.Event()
        self.caught_up.set()
        self._wake_up = threading.Event()
        self._count, self._last_served_s = 0, -math.inf

    @property
    def is_idle(self) -> bool:
        """Whether none is being served, or lately was. Any thread may ask."""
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
        """Say if a first client has come, who now awaits `caught_up`. For the other thread."""
        if is_woken := self._wake_up.wait(timeout_s):
            self._wake_up.clear()
        return is_woken
