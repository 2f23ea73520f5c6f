"""The gate's temporary modes, such as a protective stop or creep. Each ends by its own rule."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

from rcan_depth.collision.brake import TOO_LATE
from rcan_depth.collision.limit import Limit
from rcan_depth.gate.command import HeldCommand
from rcan_depth.gate.decision import Event, Source
from rcan_depth.gate.items import TICK_S
from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.sensors.health.monitors import Camera
from rcan_depth.settings.gate import GateSettings

_FREE_MARGIN_M = 0.05


class Mode(Enum):
    """A temporary mode. Several can be active at once."""

    PROTECTIVE = 'protective'  # stopped for an obstacle, until the way has stayed free
    RETREAT = 'retreat'  # backing away from what stopped the robot
    CREEP = 'creep'  # crawling, with the obstacle checks suspended
    DOCKED = 'docked'  # creep ended at an obstacle, so a clear may begin a retreat
    AWAITING_IDLE = 'awaiting_idle'  # released, but waiting for a zero command or a pause


class Modes:
    """Holds when each mode began, and watches the camera and the command for its end."""

    def __init__(
        self,
        settings: GateSettings,
        camera: Camera,
        command: HeldCommand,
        note: Callable[[Event], None],
    ) -> None:
        self._settings, self._camera, self._command, self._note = settings, camera, command, note
        self._since_s: dict[Mode, float] = {}
        self._now_s = -math.inf
        self._obstacle = ''
        self._free_s = self._retreated_m = 0.0

    def __contains__(self, mode: Mode) -> bool:
        return mode in self._since_s

    def __bool__(self) -> bool:
        return bool(self._since_s)

    @property
    def may_retreat(self) -> bool:
        """Whether a clear is accepted while the way is blocked."""
        return self._settings.allow_retreat or Mode.DOCKED in self

    def advance(self, now_s: float) -> None:
        """Advance time: add up the distance of a retreat, and end the modes that have timed out."""
        step_s, self._now_s = now_s - self._now_s, now_s
        if not self._since_s:
            return
        command, timeout_s = self._command, self._settings.cmd_timeout_s
        if Mode.RETREAT in self:
            self._retreated_m += self._backward_mps(command.sent) * step_s
        # A pause before the release does not count: a twist_mux lock makes one.
        if min(self._age_s(Mode.AWAITING_IDLE), now_s - command.asked_s) > timeout_s:
            self.end(Mode.AWAITING_IDLE)
        if self._age_s(Mode.CREEP) >= self._settings.creep.duration_s:
            self.end_creep('watchdog', 'creep expired')

    def begin(self, mode: Mode) -> None:
        """Begin or renew a mode."""
        self._since_s[mode] = self._now_s

    def end(self, mode: Mode) -> bool:
        """End a mode, and return whether it was active."""
        return self._since_s.pop(mode, None) is not None

    def release(self) -> None:
        """Let the robot go, though only on a new command."""
        self._command.drop()
        if self._settings.resume_needs_idle:
            self.begin(Mode.AWAITING_IDLE)

    def retreat_if_blocked(self) -> None:
        """After a clear, begin a retreat if the obstacle would otherwise latch the e-stop again."""
        is_due = self._settings.obstacle_stop != 'path' and Mode.PROTECTIVE not in self
        if is_due and self.may_retreat and self._camera.is_blocked(self._now_s, _FREE_MARGIN_M):
            self._begin_retreat()

    def protect(self, obstacle: str) -> None:
        """Begin a protective stop."""
        if Mode.PROTECTIVE not in self:
            self.begin(Mode.PROTECTIVE)
            self._obstacle, self._free_s = obstacle, math.inf
            self._command.drop()
            self._note(Event('protective_stop', 'sensor', obstacle))

    def protect_if_too_late(self, limits: list[Limit]) -> None:
        """Begin a protective stop if the brake has found something too near to stop for."""
        for limit in limits:
            if limit.cause == TOO_LATE:
                self.protect(limit.reason)

    def end_creep(self, source: Source, reason: str) -> None:
        """End creep, and its command with it."""
        if self.end(Mode.CREEP):
            self._command.drop()
            self._note(Event('creep_end', source, reason))
            if self._camera.is_blocked(self._now_s, 0):
                self.begin(Mode.DOCKED)

    def watch(self, *, is_stopped: bool) -> str:
        """Update the modes from the camera and the command. Return any reason to latch."""
        camera, rule, latch = self._camera, self._settings.obstacle_stop, ''
        if camera.is_near() and Mode.CREEP not in self and Mode.RETREAT not in self:
            if rule == 'latch':
                latch = camera.describe_obstacle()
            elif rule == 'protective':
                self.protect(camera.describe_obstacle())
        if not self._since_s:
            return latch
        if Mode.PROTECTIVE in self:
            self._watch_protective(is_stopped=is_stopped)
        if Mode.DOCKED in self and camera.is_free(self._now_s, _FREE_MARGIN_M):
            self.end(Mode.DOCKED)
        return self._watch_retreat() if Mode.RETREAT in self else latch

    def limits(self) -> Iterator[Limit]:
        """Yield the limits of the active modes."""
        command, settings = self._command.live, self._settings
        is_reversing = self._may_reverse() and self._backward_mps(command) > 0
        if Mode.PROTECTIVE in self and Mode.CREEP not in self and not is_reversing:
            yield Limit('protective', f'{self._obstacle}; waiting for a free way')
        if Mode.AWAITING_IDLE in self:
            yield Limit('awaiting_idle', 'waiting for a zero command or a pause in commands')
        if Mode.RETREAT in self:
            slow = command.factor_within(settings.retreat.speed_mps, math.inf)
            reason = 'only slow reversing passes until the way is free'
            yield Limit('retreat', reason, slow if self._backward_mps(command) > 0 else 0)
        if Mode.CREEP in self:
            slow = command.factor_within(settings.creep.speed_mps, settings.creep.turn_radps)
            yield Limit('creep', 'creeping, with the obstacle checks suspended', slow)

    def as_json(self) -> dict[str, Any]:
        """Describe the modes for `restore`."""
        ages_s = {mode.value: self._age_s(mode) for mode in self._since_s}
        return {'ages_s': ages_s, 'obstacle': self._obstacle, 'retreated_m': self._retreated_m}

    def restore(self, stored: dict[str, Any]) -> None:
        """Go on from what `as_json` returned."""
        self._since_s = {Mode(name): self._now_s - age for name, age in stored['ages_s'].items()}
        self._obstacle, self._retreated_m = stored['obstacle'], stored['retreated_m']
        self._free_s = math.inf

    def _watch_protective(self, *, is_stopped: bool) -> None:
        rule, is_path = self._settings.protective, self._settings.obstacle_stop == 'path'
        # Under `path` the sweep goes on holding the robot back from whatever stays in its way.
        is_free = is_path or self._camera.is_free(self._now_s, rule.hysteresis_m)
        self._free_s = min(self._free_s, self._now_s) if is_free else math.inf
        if self._now_s - self._free_s >= rule.hold_s:
            self.end(Mode.PROTECTIVE)
            reason = 'the robot has had time to stop' if is_path else 'the way has stayed free'
            self._note(Event('protective_end', 'sensor', reason))
        elif not (is_path or is_stopped or Mode.RETREAT in self or Mode.CREEP in self):
            asks_to_reverse = self._backward_mps(self._command.live) > 0
            if asks_to_reverse and self._settings.allow_retreat:
                self._begin_retreat()

    def _watch_retreat(self) -> str:
        is_free = self._camera.is_free(self._now_s, _FREE_MARGIN_M)
        if is_free and Mode.PROTECTIVE not in self:
            self.end(Mode.RETREAT)
            self._note(Event('retreat_end', 'sensor', 'the way is free'))
            return ''
        # A retreat goes straight back from the camera, the one way that the robot is known to fit.
        facing = self._camera.facing
        straight = facing * (self._command.live.linear / facing).real
        self._command.live = Velocity(straight.real, straight.imag) if straight else ZERO
        if is_free or self._may_reverse():
            return ''
        return 'the retreat reached retreat.distance_m and the way is not free'

    def _begin_retreat(self) -> None:
        self.begin(Mode.RETREAT)
        self._retreated_m = 0.0
        self._note(Event('retreat_start', 'operator', 'only slow reversing passes'))

    def _may_reverse(self) -> bool:
        rule = self._settings.retreat
        last_start_m = max(rule.distance_m - rule.speed_mps * TICK_S, 0)
        return Mode.RETREAT in self and self._retreated_m <= last_start_m

    def _backward_mps(self, velocity: Velocity) -> float:
        return max(-(velocity.linear / self._camera.facing).real, 0)

    def _age_s(self, mode: Mode) -> float:
        return self._now_s - self._since_s.get(mode, math.inf)
