"""A stream of data for the operator. It can simulate a slow or lossy link, called shaping."""

from __future__ import annotations

import asyncio
import contextlib
import json
import math
import random
import time
from dataclasses import astuple, replace
from typing import Any, NamedTuple

from rcan_depth.settings.bridge import Link

_WANTED_FOR_S = 3.0


class Item(NamedTuple):
    """One value, with the Unix time of its capture."""

    value: Any
    captured_ms: int
    captured_s: float = 0.0  # on the steady clock, since a camera's own may be hours off


def worse_of(first: Link, second: Link) -> Link:
    """Combine the worst properties of two links, for data that is derived from both streams."""
    worst = Link(*map(max, astuple(first), astuple(second)))
    caps = filter(None, (first.bandwidth_kbps, second.bandwidth_kbps))
    return replace(worst, bandwidth_kbps=min(caps, default=0.0))


class Stream:
    """Holds only the newest item that the link has delivered."""

    def __init__(self, name: str, link: Link, seed: int) -> None:
        self.name = name
        self.link = link
        self.is_shaped = link != Link()
        self._random = random.Random(f'{seed} {name}')
        self._latest: Item | None = None
        self._offered = self._delivered = 0
        self._delivered_s = self._busy_until_s = self._wanted_s = -math.inf
        self._changed = asyncio.Event()

    def offer(self, item: Item, waited_s: float = 0.0) -> None:
        """Send an item over the link. While the link is busy, items are dropped, not queued."""
        link, now_s = self.link, time.monotonic()
        self._offered += 1
        if not self.is_shaped:
            self._deliver(self._offered, item, waited_s)
            return
        # Draw random numbers for every item, so that a seed gives the same losses whatever the
        # timing.
        is_lost, jitter_s = self._random.random() < link.loss, self._random.random() * link.jitter_s
        if link.local or now_s < self._busy_until_s:
            return
        sending_s = 0.0
        if link.bandwidth_kbps:
            size = len(item.value if isinstance(item.value, bytes) else json.dumps(item.value))
            sending_s = size * 8 / (link.bandwidth_kbps * 1000)
        self._busy_until_s = now_s + sending_s
        if not is_lost:
            delay_s = sending_s + link.delay_s + jitter_s
            asyncio.get_running_loop().call_later(delay_s, self._deliver, self._offered, item)

    @property
    def latest(self) -> Item | None:
        """The newest delivered item, however old it is."""
        return self._latest

    def fresh(self, timeout_s: float) -> Item | None:
        """Return the newest item, if it was delivered within the timeout."""
        return self._latest if time.monotonic() - self._delivered_s <= timeout_s else None

    async def wait_for_change(self, timeout_s: float) -> None:
        """Wait until another item is delivered, or the timeout passes."""
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._changed.wait(), timeout_s)

    def mark_wanted(self) -> None:
        """Record that a client wants this stream."""
        self._wanted_s = time.monotonic()

    def is_wanted(self) -> bool:
        """Whether a client has wanted the stream recently, and it may be sent. Thread-safe."""
        return not self.link.local and time.monotonic() - self._wanted_s < _WANTED_FOR_S

    def why_silent(self) -> str:
        """Return why there is no fresh item, assuming that the source is working."""
        if self.link.local:
            return f'the {self.name} stream is kept local'
        return f'nothing fresh has come through the {self.name} stream'

    def _deliver(self, number: int, item: Item, waited_s: float = 0.0) -> None:
        if number > self._delivered:  # jitter can reorder items, and time must not run backwards
            self._latest, self._delivered = item, number
            self._delivered_s = time.monotonic() - waited_s
            self._changed.set()
            self._changed = asyncio.Event()
