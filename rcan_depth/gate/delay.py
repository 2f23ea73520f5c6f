"""Measures the gate's own latency, so that the robot brakes earlier on a slow computer."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from rcan_depth.settings.gate import REVISION_S

_REMEMBERED_SECONDS = 20
_STEP_S = 0.05  # the delay is rounded up to this, so the brake is seldom reconfigured
_LONGEST_S = 1.0  # in a longer silence, the base's own command timeout must stop it
_SECONDS_TO_WARN = 3  # a single hiccup slows the robot, but is not worth a warning
_LATE_FRAME_S = 0.2  # many cameras take half of this by themselves


class _Second(NamedTuple):
    """The worst delays within one second."""

    start_s: float
    revision_s: float = 0.0
    frame_s: float = 0.0


class DelayMeter:
    """Keeps the worst recent values of two delays.

    The revision delay runs from the start of one decision to the output of the next. The frame
    delay runs from a sensor's stamp to the output that answers it.
    """

    def __init__(self) -> None:
        self.delay_s = REVISION_S  # the latency that braking must allow for
        self._seconds: deque[_Second] = deque(maxlen=_REMEMBERED_SECONDS)
        self._decided_s = math.inf

    def note_decision(self, now_s: float, work_s: float, frame_age_s: float = 0.0) -> None:
        """Note a decision that begins now, and that is expected to take `work_s`."""
        revision_s, frame_s = now_s - self._decided_s + work_s, frame_age_s + work_s
        self._decided_s = now_s
        is_new_second = not self._seconds or now_s - self._seconds[-1].start_s >= 1
        if is_new_second:
            self._seconds.append(_Second(now_s))
        last = self._seconds[-1]
        if is_new_second or revision_s > last.revision_s or frame_s > last.frame_s:
            self._seconds[-1] = _Second(
                last.start_s, max(last.revision_s, revision_s), max(last.frame_s, frame_s)
            )
            rounded_s = round(math.ceil(self.worst_s / _STEP_S) * _STEP_S, 2)
            self.delay_s = min(max(rounded_s, REVISION_S), _LONGEST_S)

    @property
    def worst_s(self) -> float:
        """The worst recent delay of either kind, as measured."""
        return max((max(each.revision_s, each.frame_s) for each in self._seconds), default=0.0)

    def warnings(self) -> Iterator[str]:
        """Say when the computer is what limits the robot, and what to lower."""
        if sum(each.revision_s > REVISION_S for each in self._seconds) >= _SECONDS_TO_WARN:
            yield (
                'the computer is too slow or too busy for the gate, so the robot brakes earlier; '
                'lower the rates of the sensors and of the commands, close viewers, or free a core'
            )
        if sum(each.frame_s > _LATE_FRAME_S for each in self._seconds) >= _SECONDS_TO_WARN:
            yield (
                'sensor data reaches the gate late, so the robot brakes earlier; if the computer '
                "is the limit, lower the camera's resolution or frame rate, and else synchronise "
                "the sensor's clock"
            )
