"""Tells the publishers of one topic apart, which rclpy does only from Kilted on."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from rcan_depth.errors import printable

# Messages may be missed, but no camera sends more than this.
_TOP_RATE_HZ = 200
_SLACK = 3
_MAX_KEPT = 8


class Publishers:
    """Each publisher numbers its messages, so a number that continues no count is another's."""

    def __init__(self, top_rate_hz: float = _TOP_RATE_HZ) -> None:
        self._top_rate_hz = top_rate_hz
        self._counts: dict[str, dict[int, tuple[int, float]]] = {}
        self._uncounted = ''

    def name(self, frame_id: str, info: Mapping[str, Any]) -> str:
        """Name the sender of a message. Without a count, as on Humble, its frame alone tells."""
        frame = printable(frame_id, 80) or 'a sender'
        if (count := info.get('publication_sequence_number')) is None:
            self._uncounted = frame
            return frame
        now_s, counts = time.monotonic(), self._counts.setdefault(frame, {})
        gaps = {
            number: count - last
            for number, (last, heard_s) in counts.items()
            if 0 < count - last <= _SLACK + self._top_rate_hz * (now_s - heard_s)
        }
        number = min(gaps, key=gaps.__getitem__) if gaps else max(counts, default=0) + 1
        counts[number] = (count, now_s)
        if len(counts) > _MAX_KEPT:
            del counts[min(counts, key=lambda each: counts[each][1])]
        if len(self._counts) > _MAX_KEPT:
            del self._counts[next(iter(self._counts))]
        # A sender from before the counting keeps its name only while it cannot be confused.
        return frame if frame == self._uncounted and len(counts) == 1 else f'{frame} #{number}'
