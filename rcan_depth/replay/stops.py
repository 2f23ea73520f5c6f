"""Finds a replay's stops: those that the gate records, and every other standstill."""

from __future__ import annotations

import math
from typing import NamedTuple

from rcan_depth.gate.auditing.standstills import LASTING_S, UNDER_WAY_S
from rcan_depth.gate.auditing.transitions import is_moving
from rcan_depth.gate.decision import Decision
from rcan_depth.incidents.store import CAUSE_OF_EVENT

_START_UP_S = 1.0  # every gate starts with stale sensors
_CAUSE_OF_LIMIT = {'latch': 'estop'}


class Stop(NamedTuple):
    """A stop, in seconds from the start of the recording."""

    time_s: float
    cause: str
    reason: str


class Stops:
    """Collects stops from the gate's decisions. A standstill counts once for each of its causes."""

    def __init__(self) -> None:
        self.found: list[Stop] = []
        self.recorded: list[tuple[str, Stop]] = []  # each event that can begin an incident
        self._counted_causes: set[str] = set()
        self._candidate: Stop | None = None
        self._first_s = math.inf
        self._last_still_s = -math.inf

    def note(self, now_s: float, decision: Decision) -> None:
        """Process the next decision."""
        self._first_s = min(self._first_s, now_s)
        limit, time_s = decision.limit, round(now_s, 3)
        if not is_moving(decision.sent):
            self._last_still_s = now_s
        elif now_s - self._last_still_s > UNDER_WAY_S:
            self._counted_causes.clear()

        for event in decision.events:
            if cause := CAUSE_OF_EVENT.get(event.name):
                self.recorded.append((event.name, Stop(time_s, cause, event.reason)))
                self.found.append(self.recorded[-1][1])
                self._counted_causes.add(cause)
                self._last_still_s, self._candidate = now_s, None
            elif event.name == 'held':
                self.recorded.append((event.name, Stop(time_s, limit.cause, event.reason)))

        if decision.output is not None:
            self._watch_standstill(time_s, decision)

    def nearest(self, event: str, stop: Stop) -> Stop | None:
        """Find the event of this name and cause that is nearest in time, within a second."""
        alike = [s for name, s in self.recorded if (name, s.cause) == (event, stop.cause)]
        best = min(alike, key=lambda other: abs(other.time_s - stop.time_s), default=None)
        return best if best and abs(best.time_s - stop.time_s) < 1 else None

    def _watch_standstill(self, time_s: float, decision: Decision) -> None:
        cause = _CAUSE_OF_LIMIT.get(decision.limit.cause, decision.limit.cause)
        is_held = is_moving(decision.asked) and not is_moving(decision.sent)
        is_starting = cause in {'stale', 'sensor'} and time_s - self._first_s < _START_UP_S
        if not is_held or is_starting:
            self._candidate = None
        elif self._candidate and time_s - self._candidate.time_s >= LASTING_S:
            self.found.append(self._candidate)
            self._counted_causes.add(self._candidate.cause)
            self._candidate = None
        elif not self._candidate and cause and cause not in self._counted_causes:
            self._candidate = Stop(time_s, cause, decision.limit.reason)
