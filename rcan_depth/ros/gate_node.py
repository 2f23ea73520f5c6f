"""`safety_gate`: commands in; safe commands, status and audit records out."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String

from rcan_depth import __version__
from rcan_depth.bringup.executables import Interrupt
from rcan_depth.errors import InputError, printable
from rcan_depth.geometry import ZERO, is_valid
from rcan_depth.records import chain, files, restart
from rcan_depth.records.log import Log
from rcan_depth.records.writer import Writer
from rcan_depth.ros import messages, runtime, wiring
from rcan_depth.ros.diagnostics import Diagnostics
from rcan_depth.ros.gate_output import GateOutput
from rcan_depth.ros.gate_requests import GateRequests
from rcan_depth.ros.gate_status import GateStatus
from rcan_depth.ros.parameters import declare_settings
from rcan_depth.safety.gate import TICK_S, Gate
from rcan_depth.safety.inputs import odometry_from, velocity_from
from rcan_depth.safety.supervisor import Supervisor
from rcan_depth.safety.verdict import Event, Request
from rcan_depth.settings.gate import THRESHOLD, GateSettings
from rcan_depth.settings.schema import values_of
from rcan_depth.zones import Zones, stamp_ns_of

# Time for the last zero to leave before the process does.
_FAREWELL_S = 0.1


class SafetyGate:
    """Decides on one thread. Only the audit writer has another."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._clock = node.get_clock()
        self._settings = settings = declare_settings(node, GateSettings, live=[THRESHOLD])
        self._output = GateOutput(node, stamped=settings.output_stamped)

        path = Path(settings.audit.path or files.default_path(node.get_namespace())).expanduser()
        self._log = log = Log(path, settings.audit, chain.read_key(settings.audit.key_file))
        boot_id = restart.boot_id()
        held = restart.open_and_restore(log, boot_id)
        self._audit = runtime.advertise(node, String, 'safety/audit', 100, latched=True)
        self._synced = node.create_guard_condition(self._on_synced)
        self._writer = Writer(log, {'ruri': settings.ruri, 'boot_id': boot_id}, self._on_written)

        self._gate = Gate(settings, latch=held.latch, halt=held.halt)
        self._supervisor = Supervisor(self._gate, self._writer, self._output.send, time.monotonic())
        self.status = GateStatus(node, self._gate, self._writer)
        self._diagnostics = Diagnostics(node, settings.ruri)
        details = {'version': __version__, 'parameters': values_of(settings)}
        self._record(Event('start', 'operator', self._gate.verdict.reason, details=details))

        # The executor serves subscriptions in this order, so stops go before a waiting command.
        if settings.depth_enabled:
            every_reading = runtime.qos(10, reliable=False)
            runtime.subscribe(node, LaserScan, 'depth/zones', self._on_zones, every_reading)
        self._requests = GateRequests(node, self._supervisor)
        if self._gate.brake:
            runtime.subscribe(node, LaserScan, 'depth/scan', self._on_scan)
            runtime.subscribe(node, Odometry, 'odom', self._on_odometry)
        kind = TwistStamped if settings.input_stamped else Twist
        runtime.subscribe(node, kind, 'cmd_vel_in', self._on_command)
        node.create_timer(TICK_S, self._on_tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def close(self, fault: BaseException | None) -> None:
        """Send zero before anything else. After a fault the next run starts latched."""
        self._output.send(ZERO)
        now_s = time.monotonic()
        try:
            if fault:
                reason = printable(f'internal error: {fault!r}')
                self._supervisor.apply(
                    now_s, self._gate.estop(now_s, Request('safety_gate', reason))
                )
                self.status.update(now_s)
            else:
                self._supervisor.recorder.record_counts(now_s, force=True)
                self._record(Event('shutdown', 'operator', 'the gate was asked to end'))
        finally:
            if lost := self._writer.close():
                self._node.get_logger().error(f'{lost} audit records could not be written')
            time.sleep(_FAREWELL_S)

    def _on_zones(self, message: LaserScan) -> None:
        now_s, gate = time.monotonic(), self._gate
        try:
            zones = Zones.from_message(message)
        except InputError as error:
            self._diagnostics.error(str(error))
            return
        if gate.brake and 0 < (half_view_rad := -1.5 * message.angle_increment) < math.radians(85):
            gate.brake.half_view_rad = half_view_rad
        clock_ns = self._clock.now().nanoseconds
        self._supervisor.apply(now_s, gate.reading(now_s, zones, stamp_ns_of(message), clock_ns))
        self._diagnostics.count_input(now_s)
        self._count_decision(now_s)

    def _on_scan(self, message: LaserScan) -> None:
        now_s = time.monotonic()
        try:
            scan = messages.scan_from(message)
        except InputError as error:
            self._diagnostics.error(str(error))
            return
        self._supervisor.apply(now_s, self._gate.scan(now_s, scan))

    def _on_odometry(self, message: Odometry) -> None:
        if self._gate.brake:
            self._gate.brake.reckoning.odometry(time.monotonic(), *odometry_from(message))

    def _on_command(self, message: Any) -> None:
        now_s = time.monotonic()
        command = velocity_from(message.twist if self._settings.input_stamped else message)
        output = self._gate.command(now_s, command)
        self._output.answer(message, output, unchanged=output == command)
        self._supervisor.apply(now_s, None)
        self._supervisor.recorder.count_command(now_s, command, output)
        if not is_valid(command):
            self._diagnostics.error('a command held NaN, Inf or an absurd speed, and became zero')
        self._count_decision(now_s)

    def _on_tick(self) -> None:
        now_s = time.monotonic()
        self._supervisor.tick(now_s)
        if self._diagnostics.is_due(now_s):
            self._diagnose(now_s)

    def _on_synced(self) -> None:
        now_s = time.monotonic()
        if reason := self._log.late_stop:
            self._log.late_stop = ''
            self._supervisor.apply(now_s, self._gate.stop(now_s, Request('safety_gate', reason)))
        self._supervisor.poll(now_s)

    def _on_written(self, records: list[chain.Record]) -> None:
        self._synced.trigger()
        for record in records:
            self._audit.publish(String(data=chain.canonical(record).decode()))

    def _record(self, event: Event) -> None:
        self._supervisor.recorder.record(time.monotonic(), event)

    def _count_decision(self, started_s: float) -> None:
        self.status.loop_count += 1
        self.status.loop_latency_s = time.monotonic() - started_s

    def _diagnose(self, now_s: float) -> None:
        gate, sight = self._gate, self._gate.sight
        errors = list(filter(None, [self._writer.fault(), sight.why_stale(now_s)]))
        warnings = [gate.verdict.reason] if gate.latch or gate.halt else []
        warnings += wiring.command_problems(self._node, self._settings)
        warnings += sight.warnings()
        if gate.brake and not gate.brake.has_scan(now_s) and not errors:
            warnings.append('no depth/scan: braking on the zones alone')
        skew_s = round(sight.freshness.skew_s or 0.0, 3)
        values = {'state': gate.verdict.state, 'stamp_skew_s': skew_s}
        self._diagnostics.publish(now_s, errors, warnings, values)


def main(interrupt: Interrupt) -> None:
    """Run the node on the standard executor."""
    with runtime.ros_node('safety_gate') as node:
        gate = SafetyGate(node)
        with runtime.executor_for(node) as executor:
            try:
                while not interrupt.requested:
                    executor.spin_once()
                    gate.status.update(time.monotonic())
            except BaseException as fault:
                gate.close(fault)
                raise
            gate.close(None)
