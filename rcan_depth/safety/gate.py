"""The gate's state machine. Each cause has its own field and ends only by its own rule.

Every input method returns the velocity to send at once, or None to send nothing.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.observation import Scan
from rcan_depth.safety import limiter
from rcan_depth.safety.brake import Brake
from rcan_depth.safety.sight import Sight
from rcan_depth.safety.throttle import Throttle
from rcan_depth.safety.verdict import RUNNING, Event, Request, Source, Verdict
from rcan_depth.settings.gate import GateSettings
from rcan_depth.zones import Zones

TICK_S = 0.05
_ZEROS_AFTER_TIMEOUT_S = 0.25
_SIGNAL_HOLD_S = 1.0
_RETREAT_MARGIN_M = 0.05


class Gate:
    """Decides what may leave. `latch` and `halt` are the reasons of an e-stop and an RCAN STOP."""

    def __init__(self, settings: GateSettings, *, latch: str = '', halt: str = '') -> None:
        self.settings = settings
        self.sight = Sight(settings)
        self.throttle = Throttle()
        self.brake = (
            Brake(settings) if settings.braking.enabled and settings.depth_enabled else None
        )
        self.events: list[Event] = []  # the caller empties this after every input
        self.stop_count = 0  # lets a clear that is under way notice a new stop
        self.latch = latch
        self.halt = halt
        self._protective = ''
        self._free_since_s = math.inf
        self._retreated_m: float | None = None
        self._creep_until_s: float | None = None
        self._awaiting_idle = False
        self._was_stale = True
        self._released_s = self._signal_s = self._now_s = -math.inf
        self.verdict = self._decide()

    def reading(self, now_s: float, zones: Zones, stamp_ns: int, clock_ns: int) -> Velocity | None:
        """Take in the zones of one frame, with its stamp and the ROS time of its receipt."""
        self._advance(now_s)
        was_near = self.sight.is_near()
        self.sight.receive(now_s, zones, stamp_ns, clock_ns)
        if self.brake and self.sight.is_refreshing:
            self.brake.see_zones(now_s, zones, self.sight.freshness.lag_s)
        if not self.settings.allow_retreat and self._creep_until_s is None:
            self.stop_count += self.sight.is_near() and not was_near
        return self._settle()

    def scan(self, now_s: float, scan: Scan) -> Velocity | None:
        """Take in the scan that follows a reading. If that was in doubt, so is this."""
        if self.brake and self.sight.is_refreshing:
            self.brake.see_scan(now_s, scan, self.sight.freshness.lag_s)
        return self.revise(now_s)

    def command(self, now_s: float, command: Velocity) -> Velocity:
        """Take in a command. There is always an answer."""
        self._advance(now_s)
        self._awaiting_idle &= command != ZERO
        self.throttle.take(now_s, command)
        return self._settle() or ZERO

    def tick(self, now_s: float) -> Velocity | None:
        """Run the watchdogs, and repeat zero where it is due. Call this every `TICK_S`."""
        output = self.revise(now_s)
        overdue_s = now_s - self.throttle.asked_s - self.settings.cmd_timeout_s
        return ZERO if self.verdict.is_stop or 0 < overdue_s < _ZEROS_AFTER_TIMEOUT_S else output

    def revise(self, now_s: float) -> Velocity | None:
        """Decide again, as after a change of the threshold."""
        self._advance(now_s)
        return self._settle()

    def estop(self, now_s: float, request: Request, *, is_signal: bool = False) -> Velocity:
        """Latch the e-stop. A signal is a True on `emergency_stop`, which may be repeated."""
        self._advance(now_s)
        if not (is_signal and self.latch and now_s - self._signal_s < _SIGNAL_HOLD_S):
            self._latch(f'e-stop {request}', 'operator', request.principal)
        if is_signal:
            self._signal_s = now_s
        return self._settle() or ZERO

    def stop(self, now_s: float, request: Request) -> Velocity:
        """Obey an RCAN STOP."""
        self._advance(now_s)
        self.stop_count += 1
        self.halt = self.halt or f'STOP {request}'
        self._note('stop', 'operator', f'STOP {request}', request.principal)
        return self._settle() or ZERO

    def why_not_clear(self, now_s: float) -> str:
        """Return why a clear must be refused, or ''."""
        if now_s - self._signal_s < _SIGNAL_HOLD_S:
            return 'emergency_stop was True within the last second'
        if (stale := self.sight.why_stale(now_s)) or self.settings.allow_retreat:
            return stale
        if self.sight.is_near():
            return f'{self.sight.describe_obstacle()}: {self._way_out()}'
        return self.sight.describe_blindness()

    def clear(self, now_s: float) -> Velocity | None:
        """End the latch or, without one, drop the memory that holds the robot."""
        self._advance(now_s)
        if self.why_not_clear(now_s):
            return self._settle()
        if self.latch:
            self.latch = ''
            self._release()
            may_retreat = self.settings.allow_retreat and not self._protective
            if may_retreat and self.sight.needs_retreat(now_s, _RETREAT_MARGIN_M):
                self._begin_retreat()
        elif self.brake and self.verdict.cause == 'memory':
            self.brake.memory.forget()
            self._release()
            self._note('memory_dropped', 'operator', 'remembered obstacles were dropped')
        return self._settle()

    def resume(self, now_s: float) -> Velocity | None:
        """End an RCAN STOP."""
        self._advance(now_s)
        if self.halt:
            self.halt = ''
            self._release()
            self._note('stop_end', 'operator', 'the STOP was ended by RESUME')
        return self._settle()

    def why_not_creep(self) -> str:
        """Return why creep must be refused, or ''."""
        if not self.settings.allow_creep:
            return 'creep needs allow_creep'
        return 'creep never ends a latch; clear the e-stop first' if self.latch else ''

    def creep(self, now_s: float, *, on: bool) -> Velocity | None:
        """Begin, renew or end creep."""
        self._advance(now_s)
        if not on:
            self.stop_count += 1
            self._end_creep('operator', 'creep was ended on request')
        elif not self.why_not_creep():
            self._creep_until_s = now_s + self.settings.creep.duration_s
        return self._settle()

    def _advance(self, now_s: float) -> None:
        """Apply what the passing of time alone brings."""
        if self._retreated_m is not None and self.throttle.sent.x < 0:
            self._retreated_m -= self.throttle.sent.x * (now_s - self._now_s)
        self._now_s = now_s
        if now_s - self.throttle.asked_s > self.settings.cmd_timeout_s:
            self.throttle.expire()
            # A pause before the release does not count: a twist_mux lock makes one.
            self._awaiting_idle &= now_s - self._released_s <= self.settings.cmd_timeout_s
        if self._creep_until_s is not None and now_s >= self._creep_until_s:
            self._end_creep('watchdog', 'creep expired')
        if is_stale := bool(self.sight.why_stale(now_s)):
            self.throttle.drop()
            self._free_since_s = math.inf
            self.stop_count += not self._was_stale
        self._was_stale = is_stale

    def _settle(self) -> Velocity | None:
        """Update the causes, and return the output if it must go out now."""
        self._watch_obstacle()
        self._watch_retreat()
        before, self.verdict = self.verdict, self._decide()
        if before[:2] != self.verdict[:2] and not self.events:
            if self.verdict.cause == 'stale':
                self._note('stale_stop', 'watchdog', self.verdict.reason)
            else:
                self._note('state', 'sensor', self.verdict.reason)

        if self.verdict.is_stop:
            self.throttle.drop()
        output = self.throttle.output(self.verdict.factor)
        if self.brake and output is not None:
            self.brake.reckoning.sent(self._now_s, output)
        return ZERO if self.verdict.is_stop and before.state != self.verdict.state else output

    def _watch_obstacle(self) -> None:
        if self.sight.is_near() and self._creep_until_s is None and self._retreated_m is None:
            if self.settings.obstacle_stop == 'latch' and not self.latch:
                self._latch(self.sight.describe_obstacle(), 'sensor')
            elif self.settings.obstacle_stop == 'protective' and not self._protective:
                self._protective = self.sight.describe_obstacle()
                self.throttle.drop()
                self._note('protective_stop', 'sensor', self._protective)
        rule = self.settings.protective
        if not (self._protective and self.sight.is_free(self._now_s, rule.hysteresis_m)):
            self._free_since_s = math.inf
            return
        self._free_since_s = min(self._free_since_s, self._now_s)
        if self._now_s - self._free_since_s >= rule.hold_s:
            self._protective = ''
            self._note('protective_end', 'sensor', 'the way has stayed free')

    def _watch_retreat(self) -> None:
        if self._retreated_m is None:
            asks_to_reverse = self.settings.allow_retreat and self.throttle.live.x < 0
            if asks_to_reverse and self._decide().cause == 'protective':
                self._begin_retreat()
        elif self.sight.is_free(self._now_s, _RETREAT_MARGIN_M) and not self._protective:
            self._retreated_m = None
            self._note('retreat_end', 'sensor', 'the way is free')
        elif not self._may_reverse() and not self.sight.is_free(self._now_s, _RETREAT_MARGIN_M):
            self._latch('the retreat reached retreat.distance_m and the way is not free', 'sensor')
        if self._retreated_m is not None:
            # A retreat goes straight back, the one way that the robot is known to have come.
            self.throttle.live = Velocity(x=self.throttle.live.x)

    def _decide(self) -> Verdict:
        if self.latch:
            return Verdict('estop', 'latch', f'{self.latch}. To go on, {self._way_out()}')
        if self.halt:
            return Verdict('stopped', 'stop', f'{self.halt}. To go on, send RESUME')
        if stale := self.sight.why_stale(self._now_s):
            return Verdict('stopped', 'stale', stale)
        is_reversing = self._may_reverse() and self.throttle.live.x < 0
        if self._protective and self._creep_until_s is None and not is_reversing:
            return Verdict('stopped', 'protective', f'{self._protective}; waiting for a free way')
        return min(self._limits(), key=lambda verdict: verdict.factor, default=RUNNING)

    def _limits(self) -> Iterator[Verdict]:
        command, settings = self.throttle.live, self.settings
        if self._awaiting_idle:
            yield limiter.AWAITING_IDLE
        if self._retreated_m is not None:
            yield limiter.retreat(command, settings)
        yield from limiter.speed_cap(command, settings)
        if self._creep_until_s is not None:
            yield limiter.creep(command, settings)
            return
        if self.brake:
            yield from limiter.braking(self.brake, self._now_s, self.throttle, self.sight)
        if self.sight.blind:
            yield limiter.blind(command, self.sight, settings)

    def _may_reverse(self) -> bool:
        rule = self.settings.retreat
        last_start_m = rule.distance_m - rule.speed_mps * TICK_S
        return self._retreated_m is not None and self._retreated_m <= max(last_start_m, 0)

    def _way_out(self) -> str:
        if not self.sight.is_near():
            return 'clear the e-stop'
        if self.settings.allow_retreat:
            return 'clear the e-stop and back away'
        return 'move the obstacle or the robot and clear, or set allow_retreat to back away'

    def _latch(self, reason: str, source: Source, principal: str = 'safety_gate') -> None:
        self.stop_count += 1
        self.latch, self._retreated_m = self.latch or reason, None
        self._note('estop', source, reason, principal)
        self._end_creep(source, 'the e-stop latched')

    def _release(self) -> None:
        self.throttle.drop()
        self._awaiting_idle, self._released_s = self.settings.resume_needs_idle, self._now_s

    def _begin_retreat(self) -> None:
        self._retreated_m = 0.0
        self._note('retreat_start', 'operator', 'only slow reversing passes')

    def _end_creep(self, source: Source, reason: str) -> None:
        if self._creep_until_s is not None:
            self._creep_until_s = None
            self.throttle.drop()
            self._note('creep_end', source, reason)

    def _note(self, name: str, source: Source, why: str, who: str = 'safety_gate') -> None:
        details = {
            'reading': self.sight.zones and self.sight.zones.cm,
            'threshold_m': self.sight.threshold_m,
            'command': self.throttle.asked._asdict(),
        }
        self.events.append(Event(name, source, why, who, details=details))
