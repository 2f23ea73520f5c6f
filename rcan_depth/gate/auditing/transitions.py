"""Compares each step with the last, and gathers the events that the audit trail must show."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from rcan_depth.base.motion import Motion
from rcan_depth.clock import Now
from rcan_depth.collision.limit import Limit
from rcan_depth.gate.auditing.whereabouts import Whereabouts
from rcan_depth.gate.command import HeldCommand
from rcan_depth.gate.decision import Event, State
from rcan_depth.gate.stops import Stops
from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.sensors.health.monitors import Sensors

HELD_S = 3.0
AT_REST = 0.02  # in m/s, and in rad/s


class Transitions:
    """Collects each step's events. `state` and `limit` are those of the last finished step."""

    def __init__(
        self,
        stops: Stops,
        sensors: Sensors,
        command: HeldCommand,
        motion: Motion,
        whereabouts: Whereabouts,
    ) -> None:
        self._stops, self._sensors, self._command, self._motion = stops, sensors, command, motion
        self._whereabouts = whereabouts
        self.state: State = 'stopped'
        self.limit = Limit('stale', '')
        self.since_ms = -math.inf
        self._events: list[Event] = []
        self._was_stale = True
        self._held_due_s = math.inf
        self._is_held = False

    def note(self, event: Event) -> None:
        """Add an event to this step."""
        self._events.append(event)

    def close_step(self, now: Now, state: State, limit: Limit) -> tuple[Event, ...]:
        """Return the step's events, each with what the robot saw and did."""
        stale = self._sensors.camera.why_stale(now.s)
        went_stale, self._was_stale = bool(stale) and not self._was_stale, bool(stale)
        if went_stale:
            self._stops.count += 1
        is_first, before = self.since_ms == -math.inf, self.limit.cause
        is_newly_stale = limit.cause == 'stale' and before != 'stale'
        # While an e-stop or a STOP is active, stale depth is not recorded as a new stop.
        if is_newly_stale or (went_stale and before not in {'latch', 'stop'}):
            self.note(Event('stale_stop', 'watchdog', stale))
        for name, why in self._sensors.newly_lost(now.s).items():
            self.note(Event('sensor_lost', 'watchdog', why, details={'sensor': name}))
        if limit.cause != before and not (self._events or is_first):
            self.note(Event('state', 'sensor', limit.reason))
        if self._has_just_been_held(now.s, state, limit):
            self.note(Event('held', 'sensor', limit.reason))

        if limit.cause != before or is_first:
            self.since_ms = now.unix_ms
        self.state, self.limit = state, limit
        if not self._events:
            return ()
        events, self._events = self._events, []
        return tuple(replace(e, details=self._details() | e.details) for e in events)

    def _has_just_been_held(self, now_s: float, state: State, limit: Limit) -> bool:
        asked, sent = self._command.asked, self._command.sent
        is_limited = state == 'limited' and limit.cause != 'awaiting_idle'
        if is_limited and is_moving(asked) and not is_moving(sent):
            self._held_due_s = min(self._held_due_s, now_s + HELD_S)
        else:
            self._held_due_s = math.inf
        was_held, self._is_held = self._is_held, now_s >= self._held_due_s
        return self._is_held and not was_held

    def _details(self) -> dict[str, Any]:
        camera = self._sensors.camera
        where = place_json(self.limit.place) or {'x_m': None, 'y_m': None}
        return {
            'reading': camera.zones and camera.zones.cm,
            'threshold_m': camera.threshold_m,
            'command': self._command.asked._asdict(),
            'allowed': planar(self._command.sent),
            **self._whereabouts.as_json(),
            'speed': planar(self._motion.best.velocity),
            'limit': {'cause': self.limit.cause, **where},
        }


def planar(velocity: Velocity) -> dict[str, float]:
    """Describe the three axes that a base has."""
    return _rounded(x=velocity.x, y=velocity.y, yaw=velocity.yaw)


def place_json(place: complex | None) -> dict[str, Any] | None:
    """Describe a place in the robot's frame, if there is one."""
    return None if place is None else _rounded(x_m=place.real, y_m=place.imag)


def is_moving(velocity: Velocity) -> bool:
    """Whether any axis is fast enough to count as motion."""
    return velocity != ZERO and max(map(abs, velocity)) > AT_REST


def _rounded(**values: float) -> dict[str, float]:
    return {name: round(value, 3) for name, value in values.items()}
