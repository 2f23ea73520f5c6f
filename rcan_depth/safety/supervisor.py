"""Orders output, audit and replies: a stop acts first, and a release is on disk first."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from rcan_depth.geometry import Velocity
from rcan_depth.safety.gate import Gate
from rcan_depth.safety.recorder import Journal, Recorder
from rcan_depth.safety.verdict import Event, Request
from rcan_depth.settings.gate import THRESHOLD

Reply = Callable[[bool, str], None]
Step = Callable[[float], None]

_STOP_REPLY_S = 0.25
_RELEASE_TIMEOUT_S = 1.0


@dataclass(frozen=True)
class _Waiting:
    ticket: int
    deadline_s: float
    when_synced: Step
    when_late: Step


class Supervisor:
    """Runs a gate against a journal. Nothing here blocks."""

    def __init__(
        self, gate: Gate, journal: Journal, send: Callable[[Velocity], None], now_s: float
    ) -> None:
        self.gate = gate
        self.recorder = Recorder(gate, journal, now_s)
        self._journal = journal
        self._send = send
        self._waiting: list[_Waiting] = []
        self._wanted_threshold_m = gate.sight.threshold_m

    def apply(self, now_s: float, output: Velocity | None) -> None:
        """Send what the gate returned, and then record what happened."""
        if output is not None:
            self._send(output)
        while self.gate.events:
            self.recorder.record(now_s, self.gate.events.pop(0))

    def tick(self, now_s: float) -> None:
        """Run the watchdogs and all else that is periodic."""
        self.apply(now_s, self.gate.tick(now_s))
        self.recorder.record_counts(now_s)
        self.poll(now_s)

    def poll(self, now_s: float) -> None:
        """Finish whatever was waiting for the disk."""
        waiting, self._waiting = self._waiting, []
        for item in waiting:
            if now_s > item.deadline_s:
                item.when_late(now_s)
            elif self._journal.synced >= item.ticket:
                item.when_synced(now_s)
            else:
                self._waiting.append(item)

    def request(self, now_s: float, action: str, request: Request, reply: Reply) -> None:
        """Carry out `estop`, `stop`, `clear`, `resume`, `creep_start` or `creep_end`."""
        gate = self.gate
        match action:
            case 'estop':
                self._restrict(now_s, gate.estop(now_s, request), reply)
            case 'stop':
                self._restrict(now_s, gate.stop(now_s, request), reply)
            case 'creep_end':
                self._restrict(now_s, gate.creep(now_s, on=False), reply)
            case 'clear':
                self._release(now_s, action, request, reply, gate.why_not_clear, gate.clear)
            case 'resume':
                self._release(now_s, action, request, reply, lambda _: '', gate.resume)
            case 'creep_start':
                refusal, act = (lambda _: gate.why_not_creep()), (lambda s: gate.creep(s, on=True))
                self._release(now_s, action, request, reply, refusal, act)
            case _:
                raise ValueError(action)

    def refuse(self, now_s: float, action: str, request: Request, reply: Reply, why: str) -> None:
        """Record a refusal, and pass it on."""
        self.recorder.record(now_s, Event(action, 'operator', why, request.principal, 'blocked'))
        reply(False, why)

    def set_threshold(self, now_s: float, threshold_m: float) -> str:
        """Raise the threshold at once, or lower it once that is on disk. Return any refusal."""
        sight = self.gate.sight
        details = {'parameter': THRESHOLD, 'old': sight.threshold_m, 'new': threshold_m}
        reason = f'{THRESHOLD} from {sight.threshold_m:g} to {threshold_m:g}'
        event = Event('config', 'operator', reason, 'ros', details=details)
        is_lower = threshold_m < sight.threshold_m
        if is_lower and (fault := self._journal.fault()):
            self.recorder.record(now_s, replace(event, outcome='blocked', reason=fault))
            return fault

        def take_effect(at_s: float) -> None:
            if self._wanted_threshold_m == threshold_m:
                sight.threshold_m = threshold_m
                self.apply(at_s, self.gate.revise(at_s))

        self._wanted_threshold_m = threshold_m
        self.recorder.record(now_s, event)
        if is_lower:
            self._wait(math.inf, take_effect, take_effect)
        else:
            take_effect(now_s)
        return ''

    def _restrict(self, now_s: float, output: Velocity | None, reply: Reply) -> None:
        self.apply(now_s, output)
        state = self.gate.verdict.reason
        self._wait(
            now_s + _STOP_REPLY_S,
            lambda _: reply(True, state),
            lambda _: reply(True, f'{state} (the audit record is not on disk yet)'),
        )
        self.poll(now_s)

    def _release(
        self,
        now_s: float,
        action: str,
        request: Request,
        reply: Reply,
        refusal: Callable[[float], str],
        act: Callable[[float], Velocity | None],
    ) -> None:
        def refuse(at_s: float, why: str) -> None:
            self.refuse(at_s, action, request, reply, why)

        def take_effect(at_s: float) -> None:
            cancelled = 'a new stop came first' if self.gate.stop_count != stop_count else ''
            if why := refusal(at_s) or cancelled:
                refuse(at_s, why)
            else:
                self.apply(at_s, act(at_s))
                reply(True, self.gate.verdict.reason)

        if why := self._journal.fault() or refusal(now_s):
            refuse(now_s, why)
            return
        stop_count = self.gate.stop_count
        self.recorder.record(now_s, Event(action, 'operator', request.reason, request.principal))
        too_slow = 'the audit log is not reaching the disk in time'
        self._wait(now_s + _RELEASE_TIMEOUT_S, take_effect, lambda at_s: refuse(at_s, too_slow))

    def _wait(self, deadline_s: float, when_synced: Step, when_late: Step) -> None:
        self._waiting.append(
            _Waiting(self.recorder.last_ticket, deadline_s, when_synced, when_late)
        )
