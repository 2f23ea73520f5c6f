"""Publishes what the gate is doing, and why."""

from __future__ import annotations

import math

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Bool

from rcan_depth.records.clock import now_ms
from rcan_depth.ros.diagnostics import key_values
from rcan_depth.ros.runtime import advertise
from rcan_depth.safety.gate import TICK_S, Gate
from rcan_depth.safety.recorder import Journal

_PERIOD_S = 0.2
_LEVELS = {
    'running': DiagnosticStatus.OK,
    'limited': DiagnosticStatus.WARN,
    'stopped': DiagnosticStatus.WARN,
    'estop': DiagnosticStatus.ERROR,
}


class GateStatus:
    """Sends `safety/status` and `safety/estop` on every change, and at 5 Hz."""

    def __init__(self, node: Node, gate: Gate, journal: Journal) -> None:
        self._gate = gate
        self._journal = journal
        self._status = advertise(node, DiagnosticStatus, 'safety/status', 1, latched=True)
        self._estop = advertise(node, Bool, 'safety/estop', 1, latched=True)
        self._name = node.get_fully_qualified_name().lstrip('/')
        self._shown: tuple[str, ...] = ()
        self._since_ms = 0
        self._sent_s = -math.inf
        self.loop_count = 0
        self.loop_latency_s = 0.0

    def update(self, now_s: float) -> None:
        """Publish if anything has changed, or if it is time."""
        gate, settings = self._gate, self._gate.settings
        state, cause, reason, _ = gate.verdict
        if (state, cause, reason) == self._shown and now_s - self._sent_s < _PERIOD_S - TICK_S / 2:
            return
        if (state, cause) != self._shown[:2]:
            self._since_ms = now_ms()
        self._shown, self._sent_s = (state, cause, reason), now_s
        values = {
            'reason': reason,
            'since_ms': self._since_ms,
            'cause': cause,
            'threshold_m': gate.sight.threshold_m,
            'rcan_stop': str(bool(gate.halt)).lower(),
            'depth_enabled': str(settings.depth_enabled).lower(),
            'obstacle_stop': settings.obstacle_stop,
            'departures': ','.join(settings.departures),
            'max_linear_speed_mps': settings.max_linear_speed_mps,
            'max_angular_speed_radps': settings.max_angular_speed_radps,
            'audit_fault': self._journal.fault(),
            'loop_count': self.loop_count,
            'loop_latency_ms': round(self.loop_latency_s * 1000, 3),
        }
        self._estop.publish(Bool(data=bool(gate.latch)))
        self._status.publish(
            DiagnosticStatus(
                level=_LEVELS[state],
                name=self._name,
                message=state,
                hardware_id=settings.ruri,
                values=key_values(values),
            )
        )
