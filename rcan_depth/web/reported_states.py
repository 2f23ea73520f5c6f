"""Records which gate state each report contained, so that a release ends only stops that were seen.

A caller sends a report's `ts` back as the `seen_ms` of its release.
"""

from __future__ import annotations

from typing import Any

from rcan_depth.audit.clock import now_ms
from rcan_depth.settings.bridge import Link
from rcan_depth.web.errors import RefusalError

_WINDOW_MS = 3000
_CLOCK_SKEW_MS = 1000


class ReportedStates:
    """Maps a report's `ts` to the time of the gate state in it, which is always a little older."""

    def __init__(self, link: Link) -> None:
        self._delay_ms = round((link.delay_s + link.jitter_s) * 1000)
        self._state_ms: dict[int, int] = {}

    def note(self, reported_ms: int, state_ms: int) -> None:
        """Record that a report with the time `reported_ms` contained the state from `state_ms`."""
        known = self._state_ms
        known[reported_ms] = min(state_ms, known.get(reported_ms, state_ms))
        while known and not abs(now_ms() - (first := next(iter(known)))) <= self._window_ms:
            del known[first]

    def release_times(self, seen_ms: Any) -> tuple[float, float]:
        """Return the gate's time of the state that a sender saw, and when its release expires."""
        if type(seen_ms) not in (int, float) or not 0 <= seen_ms <= now_ms() + _CLOCK_SKEW_MS:
            raise RefusalError(400, 'seen_ms must be a past Unix time in milliseconds, such as ts')
        if now_ms() > (expires_ms := seen_ms + self._window_ms):
            age_s = (now_ms() - seen_ms) / 1000
            raise RefusalError(409, f'it came too late: its sender saw the state {age_s:.0f} s ago')
        return self._state_ms.get(seen_ms, min(seen_ms, now_ms()) - self._delay_ms), expires_ms

    @property
    def _window_ms(self) -> int:
        return _WINDOW_MS + self._delay_ms
