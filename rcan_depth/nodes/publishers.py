"""Tells the publishers of one topic apart, by whatever the middleware says of each message.

From Kilted on, a message comes with its publisher's id. Before that, Fast DDS on Jazzy numbers each
publisher's messages. With neither, only the frame id tells.
"""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rcan_depth.errors import printable

# Messages may be missed, but no camera sends more than this.
_TOP_RATE_HZ = 200
_SLACK = 3
_ALIVE_S = 1.0
_MAX_KEPT = 8


@dataclass
class _Publisher:
    number: int  # in order of first hearing
    gid: bytes | None
    sequence: int = 0
    heard_s: float = -math.inf


def gid_of(info: Mapping[str, Any]) -> bytes | None:
    """Return the id of a message's publisher, where rclpy gives one."""
    gid = info.get('publisher_gid')
    return bytes(gid['data']) if gid else None


class Publishers:
    """Names the sender of each message."""

    def __init__(self, top_rate_hz: float = _TOP_RATE_HZ) -> None:
        self._top_rate_hz = top_rate_hz
        self._by_frame: dict[str, list[_Publisher]] = {}
        self._unnumbered_frame = ''

    def name(self, frame_id: str, info: Mapping[str, Any], now_s: float | None = None) -> str:
        """Return the frame id, with a number for the publisher where that can be told."""
        frame = printable(frame_id, 80) or 'a sender'
        gid, sequence = gid_of(info), info.get('publication_sequence_number')
        if gid is None and sequence is None:
            self._unnumbered_frame = frame
            return frame
        now_s = time.monotonic() if now_s is None else now_s
        known = self._by_frame.setdefault(frame, [])
        if gid is None:
            publisher = self._continued_by(known, sequence or 0, now_s)
        else:
            publisher = next((each for each in known if each.gid == gid), None)
        if publisher is None:
            publisher = _Publisher(max((each.number for each in known), default=0) + 1, gid)
            known.append(publisher)
        publisher.sequence, publisher.heard_s = sequence or 0, now_s

        if len(known) > _MAX_KEPT:
            known.remove(min(known, key=lambda each: each.heard_s))
        if len(self._by_frame) > _MAX_KEPT:
            del self._by_frame[next(iter(self._by_frame))]
        # A sender from before the numbering keeps its name only while it cannot be confused.
        if frame == self._unnumbered_frame and len(known) == 1:
            return frame
        return f'{frame} #{publisher.number}'

    def _continued_by(
        self, known: list[_Publisher], sequence: int, now_s: float
    ) -> _Publisher | None:
        """Find the publisher whose sequence a message continues.

        One that is still sending comes first. A respawned driver counts from 1 again, and in time
        passes the number at which its predecessor died.
        """

        def could_have_sent(each: _Publisher) -> bool:
            most = _SLACK + self._top_rate_hz * (now_s - each.heard_s)
            return 0 < sequence - each.sequence <= most

        return min(
            filter(could_have_sent, known),
            key=lambda each: (now_s - each.heard_s > _ALIVE_S, sequence - each.sequence),
            default=None,
        )
