"""`safety_gate`: receives, feeds the gate, and publishes what it decides."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from std_msgs.msg import String

from rcan_depth import __version__
from rcan_depth.audit import chain, files, restart
from rcan_depth.audit.log import Log
from rcan_depth.audit.state_files import KeptFiles
from rcan_depth.audit.writer import Writer
from rcan_depth.clock import Now
from rcan_depth.errors import printable
from rcan_depth.gate.auditing.supervisor import Supervisor
from rcan_depth.gate.decision import Event
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.inputs import velocity_from
from rcan_depth.gate.items import TICK_S, Change, Command, Item, Request, Tick
from rcan_depth.gate.stops import GATE
from rcan_depth.geometry import ZERO, Odometry, is_valid
from rcan_depth.nodes import runtime, wiring
from rcan_depth.nodes.diagnostics import Diagnostics
from rcan_depth.nodes.gate.body import GateBody
from rcan_depth.nodes.gate.button import EmergencyButton
from rcan_depth.nodes.gate.cameras import GateCameras
from rcan_depth.nodes.gate.clock import GateClock
from rcan_depth.nodes.gate.decider import Decider
from rcan_depth.nodes.gate.map_pose import follow_map_pose
from rcan_depth.nodes.gate.odometry_input import OdometryInput
from rcan_depth.nodes.gate.output import GateOutput
from rcan_depth.nodes.gate.persistence import StatePersistence
from rcan_depth.nodes.gate.requests import GateRequests
from rcan_depth.nodes.gate.sensor_inputs import SensorInputs
from rcan_depth.nodes.gate.status import GateStatus
from rcan_depth.nodes.gate.stop_view import StopView
from rcan_depth.nodes.gate.surroundings import GateSurroundings
from rcan_depth.nodes.loop import Loop
from rcan_depth.nodes.parameters import declare_settings
from rcan_depth.nodes.process import Interrupt, freeze_start_up_objects
from rcan_depth.nodes.publishers import Publishers
from rcan_depth.observation import MAIN, Observation
from rcan_depth.settings.gate import LIVE, GateSettings
from rcan_depth.settings.schema import values_of
from rcan_depth.zones import stamp_ns_of

# Time for the last zero to leave before the process does.
_FAREWELL_S = 0.1
_CHORE_S, _CHORES = 0.05, 4  # the chores take turns
_EARLY_S = 0.02
_COMMAND_JITTER_S = 0.01


class SafetyGate:
    """The gate's node. It decides on one thread.

    Each file is written by a thread of its own, and point clouds are read in another process.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._settings = settings = declare_settings(node, GateSettings, live=LIVE)
        self._output = GateOutput(node, stamped=settings.output_stamped)

        path = Path(settings.audit.path or files.default_path(node.get_namespace())).expanduser()
        self._log = log = Log(path, settings.audit, chain.read_key(settings.audit.key_file))
        boot_id = restart.boot_id()
        stops = restart.open_and_restore(log, boot_id, latch_after_crash=settings.latch_after_crash)
        self._gate = gate = Gate(settings, stops)
        self._audit = runtime.advertise(node, String, 'safety/audit', 100, latched=True)
        self._synced = node.create_guard_condition(self._on_synced)
        self._stop_view = StopView(node, gate)
        self._writer = Writer(log, {'ruri': settings.ruri, 'boot_id': boot_id}, self._on_written)

        self._clock = clock = GateClock(node)
        self._kept = kept = StatePersistence(
            node, settings, gate, KeptFiles(log.path, settings.ruri, boot_id)
        )
        for change in kept.taken.items():
            gate.step(clock.now(), Change(*change))
        in_force = settings.with_live_values(kept.taken)
        self._supervisor = Supervisor(gate, in_force, self._writer, self._output.send, clock.now())
        self._status = GateStatus(node, self._supervisor, gate, self._writer, log.path, kept.status)
        self._surroundings = GateSurroundings(node, settings, gate)
        self._diagnostics = Diagnostics(node, settings.ruri)
        self._tick_due_s = self._chore_due_s = -math.inf
        self._chores_done = self._thaws = 0
        odometry = None
        follows_poses = settings.footprint_topic or settings.map_pose_topic
        if settings.braking.enabled or settings.incidents.enabled or follows_poses:
            odometry = OdometryInput(node, self._on_odometry, self._diagnostics.error)
        self._decider = Decider(self._supervisor, odometry)
        details = {'version': __version__, 'parameters': values_of(in_force)}
        self._record(
            Event('start', 'operator', self._supervisor.decision.limit.reason, details=details)
        )
        for note in settings.start_notes():
            node.get_logger().warning(note)

        # The loop serves subscriptions in this order, so stops go before a waiting command.
        self._cameras = GateCameras(node, settings, self._on_observation, self._diagnostics.error)
        self._button = EmergencyButton(node, self._feed)
        self._requests = GateRequests(node, self._supervisor, clock)
        self._sensors = SensorInputs(node, settings, self._on_observation)
        self._body = GateBody(node, settings, self._sensors.configure)
        follow_map_pose(node, settings.map_pose_topic, gate.whereabouts)
        # A laggy link delivers in bursts, so a gap in sequence numbers is not a new sender.
        self._senders = Publishers(top_rate_hz=math.inf)
        kind = TwistStamped if settings.input_stamped else Twist
        runtime.subscribe_with_info(node, kind, 'cmd_vel_in', self._on_command)
        kept.start(clock.now(), self._supervisor)

    def between_spins(self) -> float:
        """Tick and publish if it is time. Return how long the next spin may wait."""
        steady_s = time.monotonic()
        # Run what is nearly due now, which saves the loop another wake-up.
        if steady_s >= self._tick_due_s - _EARLY_S:
            self._tick_due_s = max(self._tick_due_s, steady_s - TICK_S / 2) + TICK_S
            self._feed(Tick())
        if steady_s >= self._chore_due_s - _EARLY_S:
            self._chore_due_s = max(self._chore_due_s, steady_s - _CHORE_S / 2) + _CHORE_S
            self._do_next_chore(steady_s)
        self._kept.follow(steady_s, self._supervisor)
        self._body.follow(self._supervisor.settings)
        if self._status.is_due(steady_s, self._supervisor.decision):
            self._status.publish(steady_s, self._clock.now(), self._supervisor.decision)
        return self._tick_due_s - time.monotonic()

    def close(self, fault: BaseException | None) -> None:
        """Send zero before anything else. After a fault the next run starts as after a crash."""
        self._output.send(ZERO)
        now = self._clock.now()
        try:
            reason = printable(f'internal error: {fault!r}')
            if fault and self._settings.latch_after_crash:
                self._feed(Request('estop', GATE, reason))
                self._status.publish(time.monotonic(), now, self._supervisor.decision)
            elif fault:
                self._record(Event('crash', 'watchdog', reason, outcome='error'))
            else:
                self._supervisor.flush_counts(now)
                self._record(Event('shutdown', 'operator', 'the gate was asked to end'))
        finally:
            self._kept.close(self._supervisor)  # while the log is still locked
            if lost := self._writer.close():
                self._node.get_logger().error(f'{lost} audit records could not be written')
            self._sensors.close()
            time.sleep(_FAREWELL_S)

    def _feed(self, item: Item) -> None:
        self._decider.decide(self._clock.now(), item)

    def _record(self, event: Event) -> None:
        self._supervisor.record(self._clock.now(), event)

    def _on_observation(self, seen: Observation) -> None:
        self._feed(seen)
        if seen.sensor == MAIN and seen.zones:
            self._diagnostics.count_input(time.monotonic())
        self._count_decision()

    def _on_odometry(self, arrival: Now, odometry: Odometry, serialised: bytes) -> None:
        self._supervisor.feed(arrival, odometry)
        self._body.locate(odometry, serialised)

    def _on_command(self, message: Any, info: Mapping[str, Any]) -> None:
        now, clock = self._clock.now(), self._clock
        velocity = velocity_from(message.twist if self._settings.input_stamped else message)
        # Only the newest command is queued, so only the first after a freeze can have waited.
        age_s = now.s - clock.earliest_arrival().s if clock.thaws != self._thaws else 0.0
        self._thaws = clock.thaws
        command = Command(velocity, age_s)
        if self._settings.input_stamped:
            sender = self._senders.name(message.header.frame_id, info)
            command = Command(velocity, age_s, stamp_ns_of(message), sender)
        with self._output.answering(message, velocity, now):
            self._decider.decide(now, command)
        if not self._supervisor.decision.stops:  # an active stop must be repeated on every tick
            # Postpone the tick, since this command has just done its work.
            self._tick_due_s = time.monotonic() + TICK_S + _COMMAND_JITTER_S
        if not is_valid(velocity):
            self._diagnostics.error('a command held NaN, Inf or an absurd speed, and became zero')
        self._count_decision()

    def _count_decision(self) -> None:
        self._status.loop_count += 1
        self._status.loop_latency_s = self._decider.work_s

    def _do_next_chore(self, steady_s: float) -> None:
        """Do one chore at a time, so that no input waits for them all."""
        self._chores_done += 1
        match self._chores_done % _CHORES:
            case 0:
                self._surroundings.publish(
                    self._clock.now(), self._supervisor.decision, self._status.free_mps
                )
            case 2:
                self._supervisor.do_chores(self._clock.now())
                self._sensors.do_chores(steady_s)
                self._body.do_chores(steady_s)
                if self._diagnostics.is_due(steady_s):
                    self._diagnose(steady_s)
            case _:
                self._cameras.do_chores(steady_s)
                self._button.do_chores(steady_s)

    def _on_synced(self) -> None:
        if reason := self._log.late_stop:
            self._log.late_stop = ''
            self._feed(Request('stop', GATE, reason))
        self._supervisor.poll(self._clock.now())
        self._stop_view.publish_if_due(self._clock.now())

    def _on_written(self, records: list[chain.Record]) -> None:
        if any('incident' in record for record in records):
            self._stop_view.is_due = True
        self._synced.trigger()
        for record in records:
            self._audit.publish(String(data=chain.canonical(record).decode()))

    def _diagnose(self, steady_s: float) -> None:
        decision = self._supervisor.decision
        report = self._gate.report(self._clock.now(), with_ways=False)
        errors = list(filter(None, [self._writer.fault(), *report.errors]))
        warnings = [decision.limit.reason] if decision.stops else []
        warnings += wiring.command_problems(self._node, self._settings) + self._body.warnings()
        warnings += self._decider.meter.warnings()
        warnings += [*report.warnings, *self._output.warnings(), *self._kept.warnings(steady_s)]
        values = {'state': decision.state, 'stamp_skew_s': report.values['stamp_skew_s']}
        values['delay_s'] = self._status.delay_s = round(self._decider.meter.worst_s, 3)
        self._diagnostics.publish(steady_s, errors, warnings, values)


def main(interrupt: Interrupt) -> None:
    """Run the node."""
    with runtime.ros_node('safety_gate') as node:
        gate = SafetyGate(node)
        try:
            loop = Loop(node, urgent=('emergency_stop', 'safety/request'))
            freeze_start_up_objects()
            while not interrupt.requested:
                loop.spin_once(gate.between_spins())
        except BaseException as fault:
            gate.close(fault)
            raise
        gate.close(None)
