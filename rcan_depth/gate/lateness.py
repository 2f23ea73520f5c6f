"""Detects delayed commands by their stamps, even if the sender's clock has an offset."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from rcan_depth.clock import Now

# A sender's lag is compared with its smallest lag over the last `_PERIODS` periods. A new period
# starts only on a timely command. Otherwise a backlog or a lasting delay would be mistaken for a
# new clock offset.
_PERIOD_S, _PERIODS = 10.0, 4
_MAX_SENDERS = 16


class _Sender(NamedTuple):
    period_s: float  # when the current period began
    least_lags_s: list[float]  # the smallest lag in each period
    last_lag_s: float


class Lateness:
    """A command is late when its lag exceeds its sender's least recent lag by `timeout_s`.

    A stamp that matches the gate's clock is never late. A multiplexer is one sender for many
    commanders, and an earlier one may have had a clock that runs ahead.
    """

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._senders: dict[str, _Sender] = {}  # the latest to send is last
        self._clock_offset_s = math.inf

    def is_late(self, now: Now, stamp_ns: int, name: str) -> bool:
        """Take in a command's stamp, which is 0 if it has none, and the name of its sender."""
        if not stamp_ns:
            return False
        offset_s, lag_s = now.ros_ns / 1e9 - now.s, (now.ros_ns - stamp_ns) / 1e9
        if abs(offset_s - self._clock_offset_s) > self._timeout_s:  # the gate's own clock was set
            self.start_afresh()
        self._clock_offset_s = offset_s

        period_s, least_s, last_s = self._senders.pop(name, (-math.inf, [], lag_s))
        matches_clock = abs(lag_s) <= self._timeout_s
        is_late = not matches_clock and lag_s - min(least_s, default=lag_s) > self._timeout_s
        if now.s - period_s >= _PERIOD_S and not is_late:
            period_s, least_s = now.s, [*least_s, math.inf][-_PERIODS:]
        # One stray stamp from the future must not make all that follow seem late.
        least_s[-1] = min(least_s[-1], max(lag_s, last_s))
        self._senders[name] = _Sender(period_s, least_s, lag_s)
        if len(self._senders) > _MAX_SENDERS:
            del self._senders[next(iter(self._senders))]
        return is_late

    def start_afresh(self) -> None:
        """Forget the lags, so that each sender's next lag counts as normal.

        This is needed after a sender's clock was set back.
        """
        self._senders.clear()

    def as_json(self, now: Now) -> dict[str, Any]:
        """Describe the latest sender for `restore`. A recording does not tell senders apart."""
        if not self._senders:
            return {}
        latest = next(reversed(self._senders.values()))
        least_s = list(latest.least_lags_s)
        return latest._replace(period_s=latest.period_s - now.s, least_lags_s=least_s)._asdict()

    def restore(self, now: Now, stored: dict[str, Any]) -> None:
        """Go on from what `as_json` returned."""
        self._senders.clear()
        self._clock_offset_s = now.ros_ns / 1e9 - now.s
        if stored:
            period_s, least_s, last_s = _Sender(**stored)
            self._senders[''] = _Sender(now.s + period_s, list(least_s), last_s)
