"""Detects that the gate's process was frozen, so that this is not blamed on the sensors."""

from __future__ import annotations

import math
from collections.abc import Iterable

from rcan_depth.clock import Now
from rcan_depth.gate.decision import Event
from rcan_depth.gate.gate import Gate
from rcan_depth.observation import MAIN

_FREEZE_S = 1.0
_SHORT_FREEZE_S = 0.3  # counts only if it makes a sensor seem lost
_THAW_S = 1.5  # by then, a sensor that was well all along is fresh again
_LOSSES = ('stale_stop', 'sensor_lost')


class Freezes:
    """Filters the sensor losses that a freeze causes.

    After a freeze every sensor looks stale. A loss is recorded only if the sensor is still lost
    `_THAW_S` later.
    """

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._last: Now | None = None
        self._thawed_s = -math.inf
        self._losses: list[Event] = []

    def is_thawing(self, now: Now) -> bool:
        """Whether a freeze has just ended."""
        return now.s - self._thawed_s < _THAW_S

    def sift(self, now: Now, events: tuple[Event, ...]) -> Iterable[Event]:
        """Return the events of this step that are to be recorded."""
        last, self._last = self._last or now, now
        # Simulated time can race, and the wall clock can be set, so both must show the gap.
        gap_s = min(now.s - last.s, (now.unix_ms - last.unix_ms) / 1000)
        if gap_s < _SHORT_FREEZE_S and not self._losses:
            return events
        losses = [event for event in events if event.name in _LOSSES]
        if gap_s >= (_SHORT_FREEZE_S if losses else _FREEZE_S):
            self._thawed_s, self._losses = now.s, self._losses + losses
            return [self._freeze(last, gap_s), *(e for e in events if e.name not in _LOSSES)]
        if self.is_thawing(now):
            return events
        earlier, self._losses = self._losses, []
        is_lost = self._gate.is_sensor_lost
        lasting = [loss for loss in earlier if is_lost(now, loss.details.get('sensor', MAIN))]
        return [*lasting, *events]

    def _freeze(self, last: Now, gap_s: float) -> Event:
        details = {'stopped_by': 'freeze', 'since_ms': last.unix_ms, 'duration_s': round(gap_s, 3)}
        reason = f'the gate did not run for {gap_s:.1f} s'
        details |= self._gate.whereabouts.as_json()
        return Event('freeze', 'watchdog', reason, details=details)
