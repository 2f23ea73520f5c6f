"""Schedules the incident writer's work between frames, so that it cannot delay a stop."""

from __future__ import annotations

import math
import time

_FROM, _TO = 0.25, 0.65  # as shares of the time between frames
_LONGEST_PERIOD_S = 0.2


class FrameGaps:
    """Predicts the gaps. A low priority is not enough, since cores share caches and memory."""

    def __init__(self) -> None:
        self._frame_s, self._period_s = -math.inf, 0.0

    def note_frame(self, now_s: float) -> None:
        """Note that a frame has come."""
        self._frame_s, self._period_s = now_s, min(now_s - self._frame_s, _LONGEST_PERIOD_S)

    def due_in_s(self, now_s: float) -> float:
        """Return the time until the next gap, which is 0 within one and once frames cease."""
        since_s, period_s = now_s - self._frame_s, self._period_s
        if _FROM * period_s <= since_s <= _TO * period_s or since_s >= (1 + _FROM) * period_s:
            return 0.0
        return (_FROM * period_s - since_s) % period_s

    def wait(self) -> None:
        """Sleep until a gap."""
        time.sleep(self.due_in_s(time.monotonic()))
