"""Turns the gate's events into audit records, without letting repeats flood the log."""

from __future__ import annotations

import math
from collections import Counter
from datetime import datetime, timezone
from typing import Any, Protocol

from rcan_depth.clock import Now
from rcan_depth.gate.auditing.token_bucket import Budget
from rcan_depth.gate.decision import Decision, Event
from rcan_depth.gate.stops import reasons
from rcan_depth.geometry import ZERO, Velocity, is_valid
from rcan_depth.settings.gate import GateSettings

# These can repeat at the rate of a flapping sensor or an impatient caller.
_REPEATABLE = {
    *('state', 'stale_stop', 'sensor_lost', 'held', 'standstill', 'freeze'),
    *('estop', 'stop', 'refused'),
}
_INCIDENTS = {'estop', 'stop', 'protective_stop', 'stale_stop', 'sensor_lost', 'held', 'freeze'}
_BURST = 20
_REFILL_PER_S = 0.1


class Disk(Protocol):
    """The audit log's writer.

    `submit` returns a sequence number, called a ticket. The record is on disk once `synced` has
    reached that number.
    """

    synced: int

    def submit(self, record: dict[str, Any]) -> int:
        """Queue a record without waiting."""

    def fault(self) -> str:
        """Say why records are not reaching the disk, or ''."""


class Journal:
    """Builds audit records. Each holds the gate's state, so the last alone can restore it."""

    def __init__(self, settings: GateSettings, disk: Disk, now_s: float) -> None:
        self._settings = settings
        self._disk = disk
        self._budgets: dict[tuple[str, str], Budget] = {}
        self._stops: object = None
        self._counted_since_s = now_s
        self._commands: Counter[str] = Counter()
        self._repeats: Counter[str] = Counter()
        self._incident, self._incident_s = '', (-math.inf, -math.inf)
        self.last_ticket = 0

    def record(self, now: Now, decision: Decision, event: Event) -> None:
        """Submit an event as a record, or only count it if it repeats too often."""
        # A count that has only gone up can wait for the next record.
        stops_before, self._stops = self._stops, [(s.words, s.since_ms) for s in decision.stops]
        if event.name in _REPEATABLE and self._stops == stops_before:
            key = (event.name, event.details.get('stopped_by', decision.limit.cause))
            if not self._budgets.setdefault(key, Budget(_BURST, _REFILL_PER_S)).spend(now.s):
                self._repeats[' '.join(key).strip()] += 1
                return
        is_incident = self._settings.incidents.enabled and event.name in _INCIDENTS
        self.last_ticket = self._disk.submit(
            {
                'event': event.name,
                'outcome': event.outcome,
                'principal': event.principal,
                'source': event.source,
                'reason': event.reason,
                'state': decision.state,
                'cause': decision.limit.cause,
                'held': {kind: reasons(decision.stops, kind) for kind in ('estop', 'stop')},
                'stops': [stop._asdict() for stop in decision.stops],
                **({'incident': self._incident_at(now)} if is_incident else {}),
                **event.details,
            }
        )

    def count_command(self, now: Now, decision: Decision, command: Velocity) -> None:
        """Account for one command."""
        output = decision.sent
        if not is_valid(command):
            result = 'invalid'
        else:
            result = 'passed' if output == command else 'blocked' if output == ZERO else 'limited'
        # While the disk fails, save the queue's space for more important records.
        if self._settings.audit.commands == 'counts' or self._disk.fault():
            self._commands[result] += 1
            return
        asked = command._asdict() if is_valid(command) else None
        details = {'command': asked, 'output': output._asdict()}
        outcome: Any = 'blocked' if result in {'invalid', 'blocked'} else 'ok'
        self.record(
            now, decision, Event('command', 'operator', result, 'cmd_vel_in', outcome, details)
        )

    def record_counts(self, now: Now, decision: Decision, *, force: bool = False) -> None:
        """Record what has been counted, if the period is over."""
        period_s = now.s - self._counted_since_s
        if period_s < self._settings.audit.count_period_s and not force:
            return
        self._counted_since_s = now.s
        for name, counts in (('commands', self._commands), ('repeats', self._repeats)):
            if counts:
                details = {'counts': dict(counts), 'period_s': round(period_s, 3)}
                summary = ', '.join(f'{count} {what}' for what, count in counts.items())
                counts.clear()
                self.record(now, decision, Event(name, 'watchdog', summary, details=details))

    def _incident_at(self, now: Now) -> str:
        """Return a stop's incident id. A stop during an incident's recording shares its id."""
        rule, (first_s, last_s) = self._settings.incidents, self._incident_s
        if now.s - last_s > rule.after_s or now.s - first_s > rule.before_s:
            second = f'{datetime.fromtimestamp(now.unix_ms // 1000, timezone.utc):%Y%m%dT%H%M%SZ}'
            self._incident, first_s = f'{second}-{now.unix_ms % 1000:04x}', now.s
        self._incident_s = (first_s, now.s)
        return self._incident
