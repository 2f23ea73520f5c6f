"""The e-stops and STOPs, which stay active until someone releases them."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from typing import Any

from rcan_depth.clock import Now
from rcan_depth.gate.decision import Stop
from rcan_depth.gate.items import Request

GATE = 'safety_gate'
EXPIRED, OVERTAKEN = 'the request had expired when it reached the gate', 'a new stop came first'
_TITLES = {'estop': 'e-stop', 'stop': 'STOP'}
_MAX_OF_A_KIND = 8  # bounded, because every audit record lists them all
_MAX_REASONS_LENGTH = 2000
_PRESS_STANDS_S = 1.0


def describe(stop: Stop) -> str:
    """Say who stopped the robot, and why."""
    if stop.principal == GATE:
        return stop.reason
    return f'{_TITLES[stop.kind]} by {stop.principal}' + (stop.reason and f': {stop.reason}')


def reasons(stops: Iterable[Stop], kind: str) -> str:
    """Describe all stops of a kind, or return '' if there is none."""
    return '; '.join(describe(stop) for stop in stops if stop.kind == kind)[:_MAX_REASONS_LENGTH]


def as_json(stops: Iterable[Stop]) -> list[dict[str, Any]]:
    """List stops as the status shows them."""
    return [{k: v for k, v in stop._asdict().items() if k != 'id'} for stop in stops]


def has_obstacle_latch(stops: Iterable[Stop]) -> bool:
    """Whether an obstacle latched one of these."""
    return any(stop.obstacle for stop in stops)


class Stops:
    """The active stops, oldest first, and the state of the button on `emergency_stop`."""

    def __init__(self, standing: Iterable[Stop]) -> None:
        # The logs of earlier releases have no `last_ms`.
        self.standing = tuple(s._replace(last_ms=s.last_ms or s.since_ms) for s in standing)
        self.count = 0  # counts the events that must cancel a pending release
        self.is_button_held = False
        self._pressed_s = -math.inf
        self._newest_ms = max((stop.last_ms for stop in self.standing), default=-math.inf)
        self._heard = deque(((stop.kind, stop.id) for stop in self.standing), maxlen=1024)

    def follow_clock(self, now: Now) -> None:
        """Keep the time of the newest stop out of the future if the wall clock is set back."""
        self._newest_ms = min(self._newest_ms, now.unix_ms)

    def restore(self, now: Now, stored: list[dict[str, Any]]) -> None:
        """Restore stops from a checkpoint. Its clock was different, so they are dated now."""
        times: dict[str, Any] = {'since_ms': now.unix_ms, 'last_ms': now.unix_ms}
        self.standing = tuple(Stop(**stop | times) for stop in stored)

    def has(self, kind: str) -> bool:
        """Whether a stop of this kind is active."""
        return any(stop.kind == kind for stop in self.standing)

    def add(self, stop: Stop) -> bool:
        """Add a stop, or count it as a repeat of an active one. Return False if its id is known."""
        if stop.id and (stop.kind, stop.id) in self._heard:
            return False
        self._heard.append((stop.kind, stop.id))
        stop = stop._replace(last_ms=stop.last_ms or stop.since_ms)
        self.count, self._newest_ms = self.count + 1, stop.last_ms
        if first := next((other for other in self.standing if other.words == stop.words), None):
            stop = stop._replace(since_ms=first.since_ms, count=first.count + 1)
            self.standing = tuple(stop if other is first else other for other in self.standing)
        else:
            same_kind = [other for other in self.standing if other.kind == stop.kind]
            crowded_out = same_kind[1] if len(same_kind) >= _MAX_OF_A_KIND else None
            self.standing = (*(other for other in self.standing if other is not crowded_out), stop)
        return True

    def end(self, kind: str) -> None:
        """End all stops of a kind."""
        self.standing = tuple(stop for stop in self.standing if stop.kind != kind)
        self._heard = deque((each for each in self._heard if each[0] != kind), self._heard.maxlen)

    def end_obstacle_latch(self) -> None:
        """End the e-stop that an obstacle latched, and leave every other stop standing."""
        self.standing = tuple(stop for stop in self.standing if not stop.obstacle)

    def press_button(self, now_s: float) -> bool:
        """Record a True. Return False if it only repeats the press that latched the e-stop."""
        is_repeat = self.has('estop') and bool(self.why_pressed(now_s))
        self._pressed_s = now_s
        return not is_repeat

    def why_pressed(self, now_s: float) -> str:
        """Say why the button forbids a clear, or ''."""
        if self.is_button_held:
            return 'emergency_stop was True and is still held; its publisher must send False'
        is_recent = now_s - self._pressed_s < _PRESS_STANDS_S
        return 'emergency_stop was True within the last second' if is_recent else ''

    def why_not_release(self, now: Now, request: Request) -> str:
        """Refuse a release that comes late, or whose sender had not seen every stop."""
        if now.unix_ms > request.last_ms:
            return EXPIRED
        return OVERTAKEN if self._newest_ms > request.seen_ms else ''
