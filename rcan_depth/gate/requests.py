"""Carries out stops, and decides on releases."""

from __future__ import annotations

from rcan_depth.clock import Now
from rcan_depth.collision.brake import Brake
from rcan_depth.gate.auditing.transitions import Transitions
from rcan_depth.gate.decision import Event, Source, Stop
from rcan_depth.gate.items import Button, Request
from rcan_depth.gate.modes import Mode, Modes
from rcan_depth.gate.restart.map_restorer import MapRestorer
from rcan_depth.gate.stops import GATE, Stops, describe, has_obstacle_latch
from rcan_depth.sensors.health.monitors import Sensor, Sensors
from rcan_depth.settings.gate import GateSettings

CHANGED = 'what holds the robot has changed, so nothing was forgotten; look, and try again'
_LATE_STOP_MS = 1000  # a stop that took longer to arrive is dated when it was sent
_DROP_STAYS = (
    'a drop in the floor holds the robot, and that is never forgotten: '
    'back away until the camera sees whole floor there'
)


class Requests:
    """Handles requests. A stop is never refused, but a release must pass its checks."""

    def __init__(
        self,
        settings: GateSettings,
        stops: Stops,
        modes: Modes,
        sensors: Sensors,
        brake: Brake,
        restorer: MapRestorer,
        transitions: Transitions,
    ) -> None:
        self._settings, self._stops, self._modes = settings, stops, modes
        self._sensors, self._brake, self._transitions = sensors, brake, transitions
        self._restorer = restorer

    @property
    def needs_free_way(self) -> bool:
        """Whether a release is refused while an obstacle is under the threshold."""
        is_lenient = self._modes.may_retreat or Mode.CREEP in self._modes
        return not is_lenient and self._settings.obstacle_stop != 'path'

    @property
    def can_forget(self) -> bool:
        """Whether a remembered obstacle is what holds the robot."""
        cause = self._transitions.limit.cause
        return cause == 'memory' or (cause != 'drop' and self._brake.fields.stops_for_memory)

    def carry_out(self, now: Now, request: Request) -> str:
        """Carry out a request. Return the reason if it is refused, or ''."""
        action = request.action
        if action == 'estop' or action == 'stop':
            is_late = 0 < request.sent_ms < now.unix_ms - _LATE_STOP_MS
            since_ms = int(request.sent_ms) if is_late else now.unix_ms
            stop = Stop(action, request.principal, request.reason, since_ms, request.id)
            self._stop(stop._replace(last_ms=now.unix_ms))
        elif action == 'creep_end':
            self._stops.count += 1
            self._modes.end_creep('operator', 'creep was ended on request')
        elif (refusal := self._why_not(now, request)) or request.is_trial:
            return refusal
        elif action == 'creep_start':
            self._modes.begin(Mode.CREEP)
        elif action == 'clear' and request.only_obstacle:
            self._clear_obstacle_latch(request)
        elif action == 'clear':
            self._clear(now, request)
        elif action == 'forget':
            self._forget(request)
        elif self._stops.has('stop'):
            self._stops.end('stop')
            self._modes.release()
            self._transitions.note(Event('stop_end', 'operator', 'the STOP was ended by RESUME'))
        return ''

    def follow_button(self, now: Now, button: Button) -> None:
        """Latch the e-stop on a True. A repeated or held True counts as one stop."""
        if button.event != 'released' and self._stops.press_button(now.s):
            self._stop(Stop('estop', 'ros', 'emergency_stop is True', now.unix_ms))
        if button.event != 'pressed':
            self._stops.is_button_held = button.event == 'held'

    def latch(self, now: Now, reason: str) -> None:
        """Latch the e-stop for what the camera sees."""
        # A retreat that has run out needs a person, or an agent could reverse without limit.
        is_for_agents = Mode.RETREAT not in self._modes
        self._stop(Stop('estop', GATE, reason, now.unix_ms, obstacle=is_for_agents), 'sensor')

    def way_out(self) -> str:
        """Tell the operator how to release the e-stop."""
        if not self._sensors.camera.is_near() or self._settings.obstacle_stop == 'path':
            return 'clear the e-stop'
        if self._modes.may_retreat:
            return 'clear the e-stop and back away'
        return 'move the obstacle or the robot and clear, or set allow_retreat to back away'

    def _stop(self, stop: Stop, source: Source = 'operator') -> None:
        if self._stops.add(stop):
            details: dict[str, object] = {'request_id': stop.id} if stop.id else {}
            if stop.since_ms < stop.last_ms:
                details['since_ms'] = stop.since_ms
            self._transitions.note(
                Event(stop.kind, source, describe(stop), stop.principal, details=details)
            )
            if stop.kind == 'estop':
                self._modes.end(Mode.RETREAT)
                self._modes.end_creep(source, 'the e-stop latched')

    def _why_not(self, now: Now, request: Request) -> str:
        if request.action == 'resume' and not self._stops.has('stop'):
            return ''
        is_for_obstacle = request.action == 'clear' and request.only_obstacle
        if is_for_obstacle and not has_obstacle_latch(self._stops.standing):
            return ''
        if why := self._stops.why_not_release(now, request):
            return why
        if is_for_obstacle:  # only a person may accept a change of the camera's publisher
            return self._sensors.camera.why_stale(now.s) or self._why_not_clear(now)
        if request.action == 'clear':
            return self._why_not_clear(now)
        if request.action == 'forget':
            return self._why_not_forget(request) or self._why_not_clear(now)
        if request.action == 'resume':
            return ''
        if not self._settings.allow_creep:
            return 'creep needs allow_creep'
        is_latched = self._stops.has('estop')
        return 'creep never ends a latch; clear the e-stop first' if is_latched else ''

    def _why_not_clear(self, now: Now) -> str:
        camera = self._sensors.camera
        if why := self._stops.why_pressed(now.s):
            return why
        if camera.senders.survivor(now.s):
            return ''
        if (stale := camera.why_stale(now.s)) or not self.needs_free_way:
            return stale
        if camera.is_near():
            return f'{camera.describe_obstacle()}: {self.way_out()}'
        return camera.why_blind(now.s)

    def _why_not_forget(self, request: Request) -> str:
        cause = self._transitions.limit.cause
        if cause == 'drop':
            return _DROP_STAYS
        if request.meant_for not in {None, cause} or self._transitions.since_ms > request.seen_ms:
            return CHANGED
        return '' if self.can_forget else 'no remembered obstacle is what holds the robot'

    def _doubted(self, now: Now) -> list[Sensor]:
        return [sensor for sensor in self._sensors if sensor.senders.survivor(now.s)]

    def _clear(self, now: Now, request: Request) -> None:
        """Release one condition: the e-stop, or doubt about a sensor's publisher.

        A clear never changes the map.
        """
        doubted, is_latched = self._doubted(now), self._stops.has('estop')
        if request.meant_for == 'latch' and not is_latched:
            return  # another clear was first, and this one must not release anything else
        if is_latched and self._sensors.camera not in doubted:
            self._stops.end('estop')
            self._modes.release()
            self._modes.retreat_if_blocked()
        elif doubted:
            for sensor in doubted:
                sensor.senders.accept_survivor(now.s)
            self._modes.release()

    def _clear_obstacle_latch(self, request: Request) -> None:
        if not has_obstacle_latch(self._stops.standing):
            return
        self._stops.end_obstacle_latch()
        if self._stops.has('estop'):
            reason = "the obstacle's e-stop was cleared, and another still stands"
            self._transitions.note(Event('obstacle_cleared', 'operator', reason, request.principal))
        else:
            self._modes.release()
            self._modes.retreat_if_blocked()

    def _forget(self, request: Request) -> None:
        self._brake.forget()
        self._restorer.give_up()
        self._modes.release()
        reason = 'remembered obstacles were dropped'
        self._transitions.note(Event('memory_dropped', 'operator', reason, request.principal))
