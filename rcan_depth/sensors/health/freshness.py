"""Decides whether a sensor's readings are recent enough to use."""

from __future__ import annotations

import math

from rcan_depth.settings.shared import NodeSettings

_OTHER_CLOCK_BEHIND_S = 30.0
# Drivers that fit the camera's clock to the host's overshoot by tens of milliseconds.
_OTHER_CLOCK_AHEAD_S = 0.1
_HINT = '; check_stamps:=false turns this check off'


class Freshness:
    """Checks the time since the last reading arrived, and then the readings' stamps."""

    def __init__(
        self,
        settings: NodeSettings,
        stamps_needed: int = 3,
        *,
        timeout_s: float = 0.0,
        subject: str = 'depth',
    ) -> None:
        self._timeout_s = timeout_s or settings.depth_timeout_s
        self._subject = subject
        self._check_stamps = settings.check_stamps
        self._stamps_needed = stamps_needed
        self._received_s = -math.inf
        self._refreshed_s = -math.inf
        self._stamp_ns: int | None = None
        self._clock_offset_s = 0.0
        self._advances = 0
        self._fault = ''
        self.period_s = 0.0  # between the last two readings
        self.lag_s = 0.0  # of the last reading, where its stamp can be judged
        self.skew_s: float | None = None  # set while the stamps belong to another clock

    @property
    def is_unheard(self) -> bool:
        """Whether no reading has ever come."""
        return self._received_s == -math.inf

    def receive(self, now_s: float, stamp_ns: int, clock_ns: int) -> bool:
        """Note a reading's stamp and its ROS time of arrival. Return whether it is fresh."""
        interval_s, self._received_s = now_s - self._received_s, now_s
        if interval_s < self._timeout_s:
            self.period_s = interval_s
        if self._check_stamps and stamp_ns:
            self._fault = self._judge_stamp(now_s, interval_s, stamp_ns, clock_ns)
        else:
            self._fault, self._advances, self.lag_s = '', self._stamps_needed, 0.0
        if not self._fault:
            self._refreshed_s = now_s
        return not self._fault

    def age_s(self, now_s: float) -> float:
        """Return how long ago the last fresh reading was measured."""
        return now_s - self._refreshed_s + self.lag_s

    def why_stale(self, now_s: float) -> str:
        """Return the reason, or '' while fresh."""
        if now_s - self._received_s > self._timeout_s:
            if self.is_unheard:
                return f'no {self._subject} reading has arrived yet'
            return f'no {self._subject} reading for over {self._timeout_s:g} s'
        if now_s - self._refreshed_s > self._timeout_s or self._advances < self._stamps_needed:
            return (self._fault or f'waiting for {self._subject} stamps to advance') + _HINT
        return ''

    def _judge_stamp(self, now_s: float, interval_s: float, stamp_ns: int, clock_ns: int) -> str:
        if stamp_ns == self._stamp_ns:
            return f'clock fault: the {self._subject} frames repeat one stamp'
        lag_s = (clock_ns - stamp_ns) / 1e9
        clock_offset_s = clock_ns / 1e9 - now_s
        jumped = (
            self._stamp_ns is None
            or not 0 < (stamp_ns - self._stamp_ns) / 1e9 < interval_s + self._timeout_s
            or abs(clock_offset_s - self._clock_offset_s) > self._timeout_s
        )
        self._stamp_ns, self._clock_offset_s = stamp_ns, clock_offset_s
        if jumped or now_s - self._refreshed_s > self._timeout_s:
            self._advances = 0

        # Assume another clock only after a jump. A lag that grows gradually is a backlog.
        if jumped:
            other_clock = lag_s > _OTHER_CLOCK_BEHIND_S
        else:
            other_clock = (self.skew_s or 0) > 0 and lag_s > self._timeout_s
        other_clock = other_clock or lag_s < -_OTHER_CLOCK_AHEAD_S
        self.skew_s = lag_s if other_clock else None
        self.lag_s = 0.0 if other_clock else max(lag_s, 0.0)

        if self.lag_s > self._timeout_s:
            self._advances = 0
            return f'backlog: the {self._subject} stamps lag by over {self._timeout_s:g} s'
        self._advances += 1
        return ''
