"""Counts the robot's standstills, the time in each cause, and the distance driven."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rcan_depth.clock import Now
from rcan_depth.gate.auditing.transitions import AT_REST, is_moving
from rcan_depth.gate.decision import Decision, Event

# An e-stop and a STOP have records of their own at both ends, and can outlive the gate.
STANDING_CAUSES = ('latch', 'stop')
LASTING_S = 0.15  # the base would not even notice a shorter zero
UNDER_WAY_S = 0.5  # a shorter motion does not end a standstill
_AWAITING_SENSORS = ('stale', 'restoring')


@dataclass
class _Standstill:
    cause: str
    reason: str
    is_stop: bool
    since: Now
    last_s: float
    where: dict[str, Any]


class Standstills:
    """Is shown each decision.

    There are two kinds of standstill:

    - The gate is in a stopped state, whether or not motion is asked for.
    - Motion is asked for, and a limit lets none through for `LASTING_S`.
    """

    def __init__(self, locate: Callable[[], dict[str, Any]]) -> None:
        self.counts: Counter[str] = Counter()
        self.seconds: dict[str, float] = defaultdict(float)  # by cause; '' is running freely
        self.distance_m = 0.0
        self._locate = locate
        self._present: _Standstill | None = None
        self._blocked_since: Now | None = None
        self._has_started = False
        self._cause, self._last_s = '', math.inf

    def as_json(self) -> dict[str, Any]:
        """Return the totals since the gate started."""
        return {
            'stops': self.counts,
            'seconds': {cause: round(seconds, 2) for cause, seconds in self.seconds.items()},
            'distance_m': round(self.distance_m, 3),
        }

    def note(
        self, now: Now, decision: Decision, speed_mps: float, *, is_thawing: bool
    ) -> Event | None:
        """Take in a decision. Return the record of a standstill that has just ended."""
        step_s, self._last_s = max(now.s - self._last_s, 0.0), now.s
        self.seconds[self._cause] += step_s
        if speed_mps > AT_REST:
            self.distance_m += speed_mps * step_s
        self._cause = cause = decision.limit.cause
        self._has_started |= cause not in _AWAITING_SENSORS

        is_stop = decision.state in {'estop', 'stopped'} and self._has_started
        is_held = bool(cause) and is_moving(decision.asked) and not is_moving(decision.sent)
        # Waiting for the driver after a release, or for the sensors after a start or a freeze, is
        # a part of that event and no standstill of its own.
        is_aftermath = cause == 'awaiting_idle' or not self._has_started
        is_aftermath |= is_thawing and cause in {'stale', 'sensor'}
        is_blocked = (is_stop or is_held) and not is_aftermath
        self._blocked_since = (self._blocked_since or now) if is_blocked else None

        ended, present = None, self._present
        if present and is_blocked and cause == present.cause:
            present.last_s = now.s
        elif present and (present.is_stop or is_stop or now.s - present.last_s > UNDER_WAY_S):
            if present.is_stop:
                present.last_s = now.s
            ended = self._end()
            self._blocked_since = now if is_blocked else None
        since = self._blocked_since
        if since and not self._present and (is_stop or now.s - since.s >= LASTING_S):
            reason = decision.limit.reason
            self._present = _Standstill(cause, reason, is_stop, since, now.s, self._locate())
            self.counts[cause] += 1
        return ended

    def _end(self) -> Event | None:
        """End the present standstill, and return its record if it needs one."""
        ended, self._present = self._present, None
        if ended is None or ended.cause in STANDING_CAUSES:
            return None
        details = {
            'stopped_by': ended.cause,
            'since_ms': ended.since.unix_ms,
            'duration_s': round(ended.last_s - ended.since.s, 3),
        }
        return Event('standstill', 'sensor', ended.reason, details=details | ended.where)
