"""Turns the gate's events into audit records, without letting repeats flood the log."""

from __future__ import annotations

from collections import Counter
from typing import Any, Protocol

from rcan_depth.geometry import ZERO, Velocity, is_valid
from rcan_depth.safety.budget import Budget
from rcan_depth.safety.gate import Gate
from rcan_depth.safety.verdict import Event

# These can repeat at the rate of a flapping sensor or an impatient caller.
_REPEATABLE = {'state', 'stale_stop', 'estop', 'stop', 'refused'}
_BURST = 20
_REFILL_PER_S = 0.1


class Journal(Protocol):
    """Where records go. Each gets a ticket, and is on disk once `synced` has reached it."""

    synced: int

    def submit(self, record: dict[str, Any]) -> int:
        """Queue a record without waiting."""

    def fault(self) -> str:
        """Say why records are not reaching the disk, or ''."""


class Recorder:
    """Every record carries the gate's state, so the last one alone can restore it."""

    def __init__(self, gate: Gate, journal: Journal, now_s: float) -> None:
        self._gate = gate
        self._journal = journal
        self._budgets: dict[tuple[str, str], Budget] = {}
        self._held = (gate.latch, gate.halt)
        self._counted_since_s = now_s
        self._commands: Counter[str] = Counter()
        self._repeats: Counter[str] = Counter()
        self.last_ticket = 0

    def record(self, now_s: float, event: Event) -> None:
        """Submit an event, or only count it if it is one repeat too many."""
        gate = self._gate
        held_before, self._held = self._held, (gate.latch, gate.halt)
        if event.name in _REPEATABLE and self._held == held_before:
            key = (event.name, gate.verdict.cause)
            if not self._budgets.setdefault(key, Budget(_BURST, _REFILL_PER_S)).spend(now_s):
                self._repeats[' '.join(key).strip()] += 1
                return
        self.last_ticket = self._journal.submit(
            {
                'event': event.name,
                'outcome': event.outcome,
                'principal': event.principal,
                'source': event.source,
                'reason': event.reason,
                'state': gate.verdict.state,
                'cause': gate.verdict.cause,
                'held': {'estop': gate.latch, 'stop': gate.halt},
                **event.details,
            }
        )

    def count_command(self, now_s: float, command: Velocity, output: Velocity) -> None:
        """Account for one command."""
        if not is_valid(command):
            result = 'invalid'
        else:
            result = 'passed' if output == command else 'blocked' if output == ZERO else 'limited'
        # While the disk is away, the queue is kept for what matters more.
        if self._gate.settings.audit.commands == 'counts' or self._journal.fault():
            self._commands[result] += 1
            return
        asked = command._asdict() if is_valid(command) else None
        details = {'command': asked, 'output': output._asdict()}
        refused = result in {'invalid', 'blocked'}
        outcome: Any = 'blocked' if refused else 'ok'
        self.record(now_s, Event('command', 'operator', result, 'cmd_vel_in', outcome, details))

    def record_counts(self, now_s: float, *, force: bool = False) -> None:
        """Record what has been counted, if the period is over."""
        period_s = now_s - self._counted_since_s
        if period_s < self._gate.settings.audit.count_period_s and not force:
            return
        self._counted_since_s = now_s
        for name, counts in (('commands', self._commands), ('repeats', self._repeats)):
            if counts:
                details = {'counts': dict(counts), 'period_s': round(period_s, 3)}
                summary = ', '.join(f'{count} {what}' for what, count in counts.items())
                counts.clear()
                self.record(now_s, Event(name, 'watchdog', summary, details=details))
