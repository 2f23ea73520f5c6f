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
        self._call = threading.Event()
        self._count, self._left_s = 0, -math.inf

    @property
    def are_absent(self) -> bool:
        """Whether none is being served, or lately was. Any thread may ask."""
        return not self._count and time.monotonic() - self._left_s > _LINGER_S

    @contextlib.contextmanager
    def serving_one(self) -> Iterator[None]:
        """Count a client for the duration of the block."""
        was_absent = self.are_absent
        self._count += 1
        if was_absent:
            self.caught_up.clear()
            self._call.set()
        try:
            yield
        finally:
            self._left_s = time.monotonic()
            self._count -= 1

    def wait_for_call(self, timeout_s: float) -> bool:
        """Say if a first client has come, who now awaits `caught_up`. For the other thread."""
        if is_called := self._call.wait(timeout_s):
            self._call.clear()
        return is_called
