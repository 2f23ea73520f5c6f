"""Filters out the frames that never reached the gate, so the recorder need not compress them."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from rcan_depth.incidents.ring_buffer import STAMP_END

_LONGEST_WAIT_NS = 300_000_000
_MAX_WAITING = 32


class RawFrame(NamedTuple):
    """A serialised image, and when it arrived."""

    time_ns: int
    data: bytes


class UsedFrames:
    """Holds one camera's frames until their observations come. Each method returns those to keep.

    A frame is left out once a later one has had an observation. A frame that waits in vain is
    kept, since it shows what the camera saw while `depth_zones` was silent or behind.
    """

    def __init__(self) -> None:
        self._waiting: deque[RawFrame] = deque()
        self._early_stamps: deque[bytes] = deque(maxlen=_MAX_WAITING)  # ahead of their frames

    def on_frame(self, frame: RawFrame) -> list[RawFrame]:
        """Take in a frame."""
        if (stamp := _stamp(frame.data)) in self._early_stamps:
            self._early_stamps.remove(stamp)
            self._waiting.clear()
            return [frame]
        self._waiting.append(frame)
        return self.overdue(frame.time_ns)

    def on_observation(self, observation: bytes) -> list[RawFrame]:
        """Take in a serialised observation, which has its frame's stamp."""
        stamp, stamps = _stamp(observation), [_stamp(frame.data) for frame in self._waiting]
        if stamp not in stamps:
            self._early_stamps.append(stamp)
            return []
        for _ in range(stamps.index(stamp)):
            self._waiting.popleft()
        return [self._waiting.popleft()]

    def overdue(self, now_ns: float) -> list[RawFrame]:
        """Give up on the observations of the frames that have waited too long."""
        frames = []
        while self._waiting and (
            len(self._waiting) > _MAX_WAITING
            or abs(now_ns - self._waiting[0].time_ns) > _LONGEST_WAIT_NS
        ):
            frames.append(self._waiting.popleft())
        return frames


def _stamp(serialised: bytes) -> bytes:
    return serialised[4:STAMP_END]
