"""Sequences output, audit records and replies.

A stop takes effect before it is recorded. A release is on disk before it takes effect.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from rcan_depth.clock import Now
from rcan_depth.gate.auditing.freezes import Freezes
from rcan_depth.gate.auditing.journal import Disk, Journal
from rcan_depth.gate.auditing.standstills import Standstills
from rcan_depth.gate.decision import Decision, Event
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.inputs import REFUSED
from rcan_depth.gate.items import RELEASES, Change, Command, Item, Request, Tick
from rcan_depth.gate.stops import OVERTAKEN, has_obstacle_latch
from rcan_depth.geometry import Odometry, Velocity
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.live import is_stricter

_STOP_REPLY_S = 0.25
_RELEASE_TIMEOUT_S = 1.0
_NOT_ON_DISK = 'the audit record is not on disk yet'


class Answer(NamedTuple):
    """The reply to a request."""

    ok: bool
    reason: str
    is_recorded: bool = True


Reply = Callable[[Answer], None]


class _Waiting(NamedTuple):
    ticket: int
    deadline_s: float
    when_synced: Callable[[Now], object]
    when_late: Callable[[Now], object]


class Supervisor:
    """Runs a gate and writes its audit log. No method blocks."""

    def __init__(
        self,
        gate: Gate,
        settings: GateSettings,
        disk: Disk,
        send: Callable[[Velocity], None],
        now: Now,
    ) -> None:
        self._gate, self._disk, self._send = gate, disk, send
        self.settings = self._wanted = settings  # those in force, and those that soon will be
        self._journal = Journal(settings, disk, now.s)
        self._waiting: list[_Waiting] = []
        self._freezes = Freezes(gate)
        self._is_ticking = False
        self.standstills = Standstills(gate.whereabouts.as_json)
        self.decision = gate.step(now, Tick())

    def feed(self, now: Now, item: Item) -> Decision:
        """Take one step, send its output, and then record what happened."""
        self.decision = decision = self._gate.step(now, item)
        if decision.output is not None:
            self._send(decision.output)
        if decision.events or not isinstance(item, Odometry):
            self._record_step(now, decision)
        if isinstance(item, Command):
            self._journal.count_command(now, decision, item.velocity)
        elif isinstance(item, Tick):
            self._is_ticking = True
            self.do_chores(now)
        return decision

    def do_chores(self, now: Now) -> None:
        """Record the counts if it is time, and give up on what has waited too long for the disk."""
        self._journal.record_counts(now, self.decision)
        self.poll(now)

    def record(self, now: Now, event: Event) -> None:
        """Add a record, with the gate's present state."""
        self._journal.record(now, self.decision, event)

    def flush_counts(self, now: Now) -> None:
        """Record what has only been counted so far."""
        self._journal.record_counts(now, self.decision, force=True)

    def poll(self, now: Now) -> None:
        """Finish whatever was waiting for the disk."""
        waiting, self._waiting = self._waiting, []
        for item in waiting:
            if now.s > item.deadline_s:
                item.when_late(now)
            elif self._disk.synced >= item.ticket:
                item.when_synced(now)
            else:
                self._waiting.append(item)

    def request(self, now: Now, request: Request, reply: Reply) -> None:
        """Carry out a request, and answer once its record is on disk."""
        if request.action in RELEASES:
            self._release(now, request, reply)
            return
        reason = self.feed(now, request).limit.reason
        self._wait(
            now.s + _STOP_REPLY_S,
            lambda _: reply(Answer(True, reason)),
            lambda _: reply(Answer(True, f'{reason} ({_NOT_ON_DISK})', is_recorded=False)),
        )
        self.poll(now)

    def refuse(self, now: Now, action: str, principal: str, reply: Reply, why: str) -> None:
        """Record a refusal, and pass it on."""
        self.record(now, Event(action, 'operator', why, principal, 'blocked'))
        reply(Answer(False, why, is_recorded=False))

    def change(self, now: Now, values: dict[str, Any]) -> str:
        """Make a stricter change at once, and any other once it is on disk. Return any refusal."""
        self.settings.with_live_values(values)
        return next(filter(None, (self._change(now, *each) for each in values.items())), '')

    def _record_step(self, now: Now, decision: Decision) -> None:
        # Until the first tick the node is still starting, and a pause is no freeze.
        events = self._freezes.sift(now, decision.events) if self._is_ticking else decision.events
        for event in events:
            if event.name == 'freeze':
                self.standstills.counts['freeze'] += 1
            self.record(now, event)
        speed_mps = abs(self._gate.motion.best.velocity.linear)
        is_thawing = self._freezes.is_thawing(now)
        if ended := self.standstills.note(now, decision, speed_mps, is_thawing=is_thawing):
            self.record(now, ended)

    def _change(self, now: Now, parameter: str, value: Any) -> str:
        old = self.settings.live_values()[parameter]
        changed = self.settings.with_live_values({parameter: value})
        details = {'parameter': parameter, 'old': old, 'new': value}
        reason = f'{parameter} from {_shown(old)} to {_shown(value)}'
        event = Event('config', 'operator', reason, 'ros', details=details)
        acts_at_once = is_stricter(parameter, self.settings, changed)
        if not acts_at_once and (fault := self._disk.fault()):
            self.record(now, replace(event, outcome='blocked', reason=fault))
            return fault

        def take_effect(at: Now) -> None:
            if self._wanted.live_values()[parameter] == value:
                self.settings = self.settings.with_live_values({parameter: value})
                self.feed(at, Change(parameter, value))

        self._wanted = self._wanted.with_live_values({parameter: value})
        self.record(now, event)
        if acts_at_once:
            take_effect(now)
        else:
            self._wait(math.inf, take_effect, take_effect)
        return ''

    def _release(self, now: Now, request: Request, reply: Reply) -> None:
        def refuse(at: Now, why: str) -> None:
            self.refuse(at, request.action, request.principal, reply, why)

        def take_effect(at: Now) -> None:
            trial = self.feed(at, request._replace(is_trial=True))
            has_new_stop = trial.stop_count != asked.stop_count
            if why := trial.refusal or (OVERTAKEN if has_new_stop else ''):
                refuse(at, why)
                return
            self.feed(at, request)
            reply(Answer(True, self.decision.limit.reason))

        asked = self.feed(now, request._replace(is_trial=True))
        is_for_obstacle = request.action == 'clear' and request.only_obstacle
        if is_for_obstacle and not has_obstacle_latch(asked.stops):
            reply(Answer(True, asked.limit.reason, is_recorded=False))  # there is nothing to end
            return
        if is_for_obstacle and asked.refusal:
            # An agent may try many times a second, and such records are kept from flooding the log.
            self.refuse(now, REFUSED, request.principal, reply, asked.refusal)
            return
        if why := self._disk.fault() or asked.refusal:
            refuse(now, why)
            return
        # Fix the cause now, so that the release cannot end another that arises while it waits.
        request = request._replace(meant_for=request.meant_for or asked.limit.cause)
        event = Event(request.action, 'operator', request.reason, request.principal)
        only = {'only': 'obstacle'} if is_for_obstacle else {}
        self.record(now, replace(event, details={'meant_for': request.meant_for, **only}))
        too_slow = 'the audit log is not reaching the disk in time'
        self._wait(now.s + _RELEASE_TIMEOUT_S, take_effect, lambda at: refuse(at, too_slow))

    def _wait(
        self,
        deadline_s: float,
        when_synced: Callable[[Now], object],
        when_late: Callable[[Now], object],
    ) -> None:
        self._waiting.append(
            _Waiting(self._journal.last_ticket, deadline_s, when_synced, when_late)
        )


def _shown(value: Any) -> str:
    return f'{value:g}' if isinstance(value, float) else repr(value)
