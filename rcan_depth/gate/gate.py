"""The safety gate: each step takes one input, and decides what velocity to send.

A cause is a reason to stop or slow the robot. Several can be active at once. Each ends only by its
own rule, and the strictest active one decides.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from rcan_depth.base.braking_estimator import BrakingEstimate
from rcan_depth.clock import Now
from rcan_depth.collision.assist import Assist
from rcan_depth.collision.brake import TOO_LATE, Brake
from rcan_depth.collision.limit import Limit
from rcan_depth.gate import limits, report, switches
from rcan_depth.gate.auditing.transitions import Transitions
from rcan_depth.gate.auditing.whereabouts import Whereabouts
from rcan_depth.gate.command import HeldCommand
from rcan_depth.gate.decision import RUNNING, Decision, Limited, Report, State, Stop
from rcan_depth.gate.fields import FieldWatch
from rcan_depth.gate.items import (
    TICK_S,
    Button,
    Change,
    Command,
    Delay,
    Followed,
    Item,
    Request,
    Restore,
    Tick,
    is_a_stop,
)
from rcan_depth.gate.lateness import Lateness
from rcan_depth.gate.learning import Learning
from rcan_depth.gate.min_speed import outside_deadband
from rcan_depth.gate.modes import Mode, Modes
from rcan_depth.gate.requests import Requests
from rcan_depth.gate.restart.map_restorer import MapRestorer
from rcan_depth.gate.restart.saved_state import KeptMap
from rcan_depth.gate.stops import Stops, reasons
from rcan_depth.gate.zone_braking import zone_limits
from rcan_depth.geometry import ZERO, Odometry, Velocity
from rcan_depth.observation import Observation
from rcan_depth.sensors.health.monitors import Sensors, Switch
from rcan_depth.settings.gate import GateSettings

__all__ = ['CAUSES', 'TICK_S', 'Gate']

# In order of strictness. Among the limits, the one that lets least through decides.
CAUSES: dict[str, State] = {
    'latch': 'estop',  # an e-stop is latched
    'stop': 'stopped',  # an RCAN STOP is active
    'stale': 'stopped',  # the main camera's data is too old, or cannot be trusted
    'restoring': 'stopped',  # the last run's map waits for odometry
    'protective': 'stopped',  # an obstacle is too near, for now
    'awaiting_idle': 'limited',  # released, but waiting for a zero command or a pause
    'late': 'limited',  # the command was delayed on its way here
    'bumper': 'limited',  # a bumper is pressed
    'retreat': 'limited',  # backing away
    'speed_cap': 'limited',
    'creep': 'limited',  # docking
    'field': 'limited',  # an occupied field, or an `ignore` field, limits the speed
    'sensor': 'limited',  # the additional sensor that faces this way is stale or blind
    'drop': 'limited',  # the floor ends in the path
    'moving': 'limited',  # a moving object is heading into the path
    'memory': 'limited',  # only a remembered obstacle, now out of view, is in the path
    'braking': 'limited',  # an obstacle is in the path
    'blind': 'limited',  # the main camera measures too little
    'near': 'limited',  # a zone is under the threshold
    'unseen': 'limited',  # no sensor faces the way, or has seen it
    'sight': 'limited',  # the floor is not known far enough ahead
    'steering': 'limited',  # a car cannot drive the command as it is
    'assist': 'limited',  # steered past an obstacle
    '': 'running',
}
_RANKS = {cause: rank for rank, cause in enumerate(CAUSES)}
_ZEROS_AFTER_TIMEOUT_S = 0.25


class Gate:
    """The gate's logic, without a clock or I/O. Inputs arrive only through `step`."""

    def __init__(self, settings: GateSettings, stops: Iterable[Stop] = ()) -> None:
        self._settings = settings
        self._stops = Stops(stops)
        self._sensors = Sensors(settings)
        self._command = HeldCommand(settings.robot)
        self._lateness = Lateness(settings.cmd_timeout_s)
        self._base_follows = True  # in a replay, it follows the recording instead
        self._brake = Brake(settings, self._sensors)
        self._assist = Assist(self._brake)
        self.learning = Learning(settings, self._brake)
        self.motion = self._brake.motion
        self.whereabouts = Whereabouts(self.motion)
        self._transitions = Transitions(
            self._stops, self._sensors, self._command, self.motion, self.whereabouts
        )
        self._modes = Modes(settings, self._sensors.camera, self._command, self._transitions.note)
        self.restorer = MapRestorer(self._brake, self._transitions.note)
        self._fields = FieldWatch(self._brake, self._transitions.note) if settings.fields else None
        self._requests = Requests(
            settings,
            self._stops,
            self._modes,
            self._sensors,
            self._brake,
            self.restorer,
            self._transitions,
        )
        self._last: Decision | None = None
        self.last_limited: Limited | None = None

    @property
    def is_mapping(self) -> bool:
        """Whether the gate maintains an obstacle map."""
        return self._brake.is_enabled

    def step(self, now: Now, item: Item) -> Decision:
        """Process one input, and return the decision."""
        if isinstance(item, Odometry) and self._last:
            may_place = self.restorer.waiting
            self._brake.locate(now, item)
            self.restorer.locate(now, item)
            self.learning.receive(now, item)
            if not may_place:
                # Odometry can arrive too often to decide each time. The next tick decides.
                if self._last.output is not None or self._last.events or self._last.refusal:
                    self._last = self._last._replace(output=None, events=(), refusal='')
                return self._last
        self._brake.advance(now.s)
        self.restorer.advance(now.s)
        self._modes.advance(now.s)
        self._stops.follow_clock(now)
        self._drop_old_command(now)
        refusal = self._take(now, item)

        if (why := self._watch_modes(now)) and not self._stops.has('estop'):
            self._requests.latch(now, why)
        found = list(self._limits(now))
        self._modes.protect_if_too_late(found)
        present = sorted(self._causes(found), key=_strictness) if found or self._modes else []
        limit = present[0] if present else RUNNING
        state = CAUSES[limit.cause]

        output = self._output(now, item, state, limit.factor)
        asked, sent = self._command.asked, self._command.sent
        if output is not None and limit.cause and sent != asked and asked != ZERO:
            self.last_limited = Limited(now.unix_ms, limit, asked, sent)
        self._last = Decision(
            output=output,
            state=state,
            limit=limit,
            causes=tuple(dict.fromkeys(each.cause for each in present)) if present else (),
            asked=asked,
            sent=sent,
            stops=self._stops.standing,
            events=self._transitions.close_step(now, state, limit),
            refusal=refusal,
            stop_count=self._stops.count,
            fields=self._brake.fields.occupied if self._fields else (),
        )
        return self._last

    def would_pass(self, now: Now, velocity: Velocity) -> Velocity:
        """Return what would be sent if this command came now, and the assist did not steer it.

        The rules of `step` run on a copy of the gate, which has its own command, modes and cache.
        """
        trial = copy.copy(self)
        trial._brake = copy.copy(self._brake)
        trial._command = HeldCommand(self._settings.robot)
        is_late = self._last is not None and 'late' in self._last.causes
        trial._command.take(now.s, velocity, is_late=is_late)
        trial._modes = Modes(self._settings, self._sensors.camera, trial._command, lambda _: None)
        trial._modes.advance(now.s)
        trial._modes.restore(self._modes.as_json())
        if trial._watch_modes(now):
            return ZERO
        found = list(trial._limits(now))
        trial._modes.protect_if_too_late(found)
        limit = min(trial._causes(found), key=_strictness, default=RUNNING)
        return trial._command.live.scaled(limit.factor)

    def free_ways(self, now: Now) -> dict[str, float]:
        """Return the highest speed that the gate would allow in each direction."""
        return report.free_ways(lambda command: self.would_pass(now, command))

    def is_sensor_lost(self, now: Now, name: str) -> bool:
        """Whether a sensor is stale or blind."""
        return bool(self._sensors.why_lost(self._sensors[name], now.s))

    def report(self, now: Now, *, with_ways: bool = True) -> Report:
        """Say what is wrong, and which ways are free."""
        found = report.health(now, self._settings, self._sensors, self._brake)
        return found._replace(
            warnings=[*found.warnings, *self.learning.warnings()],
            values=found.values | {'can_forget': str(self._requests.can_forget).lower()},
            free_mps=self.free_ways(now) if with_ways else {},
        )

    def view_from_above(self, now: Now) -> dict[str, Any]:
        """Describe the robot and all around it, as JSON."""
        limit = self._transitions.limit
        return report.from_above(now, self._sensors, self._brake, self._command, limit)

    def surroundings(self, now: Now, free_mps: dict[str, float] | None = None) -> dict[str, Any]:
        """Return the view from above, with the allowed speed in each direction.

        Pass `free_mps` from a recent report to save six collision checks.
        """
        return self.view_from_above(now) | {'free': free_mps or self.free_ways(now)}

    def checkpoint(self, now: Now) -> dict[str, Any]:
        """Describe, as JSON, all that a `Restore` needs."""
        return {
            'values': self._settings.live_values(),
            'delay_s': self._settings.braking.revision_s,
            'stops': [stop._asdict() for stop in self._stops.standing],
            'modes': self._modes.as_json(),
            'brake': self._brake.as_json(),
            'placing': self.restorer.as_json(),
            'base': self.learning.as_json(now.s),
            'lateness': self._lateness.as_json(now),
            'fields': self._brake.fields.as_json(now.s),
            'switches': switches.as_json(self._sensors),
        }

    def _take(self, now: Now, item: Item) -> str:
        """Pass an input to the part that handles it. Return the reason for a refusal, or ''."""
        match item:
            case Observation():
                self._observe(now, item)
            case Command():
                self._take_command(now, item)
            case Request():
                return self._take_request(now, item)
            case Button():
                self._requests.follow_button(now, item)
            case Change(parameter, value):
                self._configure({parameter: value})
            case Delay(delay_s):
                self._configure({}, delay_s)
            case Followed(velocity):
                self._base_follows = False
                self._note_sent(now, velocity)
            case Restore(checkpoint):
                self._configure(checkpoint['values'], checkpoint.get('delay_s'))
                self._stops.restore(now, checkpoint['stops'])
                self._modes.restore(checkpoint['modes'])
                switches.restore(self._sensors, checkpoint.get('switches', {}))
                self._lateness.restore(now, checkpoint.get('lateness', {}))
                self.learning.restore(now.s, checkpoint.get('base'))
                self._brake.restore(now.s, checkpoint['brake'])
                self.restorer.restore(now.s, checkpoint.get('placing', {}))
                if self._fields:
                    self._fields.restore(now.s, checkpoint.get('fields', {}))
            case KeptMap() if self.is_mapping:
                self.restorer.recall(now.s, item)
            case BrakingEstimate():
                self.learning.recall(item)
        return ''

    def _take_request(self, now: Now, request: Request) -> str:
        is_for_lag = request.action == 'clear' and self._transitions.limit.cause == 'late'
        refusal = self._requests.carry_out(now, request)
        is_carried_out = not (refusal or request.is_trial or request.only_obstacle)
        if is_for_lag and is_carried_out and request.meant_for in {None, 'late'}:
            self._lateness.start_afresh()
        return refusal

    def _take_command(self, now: Now, command: Command) -> None:
        velocity, age_s, stamp_ns, sender = command
        is_late = self._settings.check_stamps and self._lateness.is_late(now, stamp_ns, sender)
        self._command.take(now.s - age_s, velocity, is_late=is_late)
        self._drop_old_command(now)
        if velocity == ZERO and not is_late:
            self._modes.end(Mode.AWAITING_IDLE)
        if self._settings.assist.max_deg:
            fields = self._brake.fields
            is_free = not (self._modes or self._stops.standing or fields.capped or fields.stopping)
            asked = self._command.live.flushed() if is_free and self.is_mapping else ZERO
            self._command.steer(self._assist.steer(now.s, asked))

    def _note_sent(self, now: Now, velocity: Velocity) -> None:
        self._brake.motion.note_sent(velocity)
        self.learning.note_sent(now.s, velocity)

    def _observe(self, now: Now, seen: Observation) -> None:
        camera, sensor = self._sensors.camera, self._sensors[seen.sensor]
        if isinstance(sensor, Switch):  # tracked even while disabled: it may publish only changes
            switches.observe(now, seen, sensor, self._sensors, self._brake)
            return
        if not sensor.is_enabled:
            return
        was_near, last_image = camera.is_near(), sensor.range_image
        sensor.receive(now, self._fields.excuse(seen) if self._fields else seen)
        if sensor.is_refreshing and (
            seen.range_image is None or seen.range_image is not last_image
        ):
            self._brake.observe(now.s, sensor, seen)
        if camera.is_near() and not was_near and self._requests.needs_free_way:
            self._stops.count += 1

    def _watch_modes(self, now: Now) -> str:
        """Update the modes from the camera and the command. Return any reason to latch."""
        is_stopped = bool(self._stops.standing or self._sensors.camera.why_stale(now.s))
        return self._modes.watch(is_stopped=is_stopped)

    def _causes(self, found: list[Limit]) -> Iterable[Limit]:
        """Add the limits of the modes, and keep each limited speed out of the base's deadband."""
        causes = [limit for limit in found if limit.cause != TOO_LATE]  # now a mode
        if self._modes:
            causes += self._modes.limits()
        robot = self._settings.robot
        if robot.min_speed_mps or robot.min_turn_radps:
            return outside_deadband(causes, self._command.live.flushed(), robot)
        return causes

    def _limits(self, now: Now) -> Iterator[Limit]:
        """Yield what the stops, the sensors and the obstacles allow of the command."""
        settings, sensors, stops = self._settings, self._sensors, self._stops.standing
        if stops and (latch := reasons(stops, 'estop')):
            yield Limit('latch', f'{latch}. To go on, {self._requests.way_out()}')
        if stops and (stop := reasons(stops, 'stop')):
            yield Limit('stop', f'{stop}. To go on, send RESUME')
        if stale := sensors.camera.why_stale(now.s):
            yield Limit('stale', stale)
        yield from self.restorer.limits()
        yield from self._command.limits()

        command = self._command.live.flushed()
        yield from limits.speed_cap(command, settings)
        if sensors.switches:
            yield from switches.limits(command, sensors, self._brake.body)
        is_creeping = Mode.CREEP in self._modes
        if self._fields:
            yield from self._fields.limits(now.s, command, is_creeping=is_creeping)
        yield from limits.lost_sensors(now.s, command, sensors, settings, is_creeping=is_creeping)
        if is_creeping:
            yield from self._brake.drop_limits(now.s, command)
        else:
            yield from limits.blind_camera(now.s, command, sensors, self._brake)
            if not (stops or stale):
                yield from self._obstacle_limits(now, command)

    def _obstacle_limits(self, now: Now, command: Velocity) -> Iterable[Limit]:
        """Brake for what the map holds or, without a map, for the nearest zone."""
        brake = self._brake
        if self.is_mapping:
            return brake.limits(now.s, command)
        return zone_limits(now.s, command, self._sensors.camera, brake.body, brake.settings)

    def _output(self, now: Now, item: Item, state: State, factor: float) -> Velocity | None:
        """Return what must go out now. A stop goes out at once, and again on every tick."""
        is_stop = state in {'estop', 'stopped'}
        if is_stop:
            self._command.drop()
        if (output := self._command.output(factor)) is not None:
            if self._base_follows:
                self._note_sent(now, output)
            return output
        overdue_s = now.s - self._command.asked_s - self._settings.cmd_timeout_s
        if isinstance(item, Tick):
            return ZERO if is_stop or 0 < overdue_s < _ZEROS_AFTER_TIMEOUT_S else None
        return ZERO if is_stop and (is_a_stop(item) or state != self._transitions.state) else None

    def _drop_old_command(self, now: Now) -> None:
        if now.s - self._command.asked_s > self._settings.cmd_timeout_s:
            self._command.expire()
        if self._sensors.camera.why_stale(now.s):
            self._command.drop()

    def _configure(self, values: dict[str, Any], delay_s: float | None = None) -> None:
        settings = self._settings.with_live_values(values) if values else self._settings
        delay_s = delay_s or self._settings.braking.revision_s
        self._settings = replace(settings, braking=replace(settings.braking, revision_s=delay_s))
        self._sensors.camera.threshold_m = self._settings.agent.min_obstacle_m
        for name in self._sensors.configure(self._settings):
            self._brake.world.lose(name)
        self.learning.configure(self._settings)


def _strictness(limit: Limit) -> tuple[bool, float, int]:
    """Return a sort key: stops come first, then the lowest factor, then the order of `CAUSES`."""
    return CAUSES[limit.cause] == 'limited', limit.factor, _RANKS[limit.cause]
