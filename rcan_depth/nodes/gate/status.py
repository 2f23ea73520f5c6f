"""Publishes what the gate is doing, and why."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Bool

from rcan_depth.clock import Now
from rcan_depth.gate.auditing.journal import Disk
from rcan_depth.gate.auditing.transitions import planar
from rcan_depth.gate.decision import Decision
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import TICK_S
from rcan_depth.gate.stops import as_json
from rcan_depth.nodes.diagnostics import key_values
from rcan_depth.nodes.runtime import advertise
from rcan_depth.settings.gate import GateSettings

_PERIOD_S = 0.2
_WAYS_PERIOD_S = 0.5
_LEVELS = {
    'running': DiagnosticStatus.OK,
    'limited': DiagnosticStatus.WARN,
    'stopped': DiagnosticStatus.WARN,
    'estop': DiagnosticStatus.ERROR,
}


class GateStatus:
    """Sends `safety/status` and `safety/estop` on every change, and at 5 Hz."""

    def __init__(
        self,
        node: Node,
        settings: GateSettings,
        gate: Gate,
        disk: Disk,
        log: Path,
        kept: Callable[[], str],
    ) -> None:
        self._gate, self._disk, self._kept = gate, disk, kept
        self._status = advertise(node, DiagnosticStatus, 'safety/status', 1, latched=True)
        self._estop = advertise(node, Bool, 'safety/estop', 1, latched=True)
        self._name, self._ruri = node.get_fully_qualified_name().lstrip('/'), settings.ruri
        self._fixed = key_values(
            {
                'depth_enabled': str(settings.depth_enabled).lower(),
                'obstacle_stop': settings.obstacle_stop,
                'audit_path': log,
                'cmd_vel_in': node.resolve_topic_name('cmd_vel_in'),
                'cmd_vel_out': node.resolve_topic_name('cmd_vel_out'),
            }
        )
        self._shown: tuple[object, ...] = ()
        self._sent_s = self._ways_s = -math.inf
        self._since_ms = 0
        self.free_mps: dict[str, float] = {}  # recent, or empty
        self.loop_count = 0
        self.loop_latency_s = 0.0
        self.delay_s = 0.0

    def is_due(self, steady_s: float, decision: Decision) -> bool:
        """Whether anything has changed, or it is time."""
        return (
            _summary(decision) != self._shown or steady_s - self._sent_s >= _PERIOD_S - TICK_S / 2
        )

    def publish(self, steady_s: float, now: Now, decision: Decision) -> None:
        """Publish the status."""
        limit, kinds = decision.limit, {stop.kind for stop in decision.stops}
        if (limit.cause,) != self._shown[:1]:
            # A standing stop counts from its own start, which may be before the gate's.
            starts_ms = (
                s.since_ms for s in decision.stops if (s.kind == 'estop') == ('estop' in kinds)
            )
            self._since_ms = min(starts_ms, default=now.unix_ms)
        self._shown, self._sent_s = _summary(decision), steady_s
        are_ways_due = steady_s - self._ways_s > _WAYS_PERIOD_S
        with_ways = are_ways_due and self._status.get_subscription_count() > 0
        report = self._gate.report(now, with_ways=with_ways)
        if are_ways_due:
            self._ways_s, self.free_mps = steady_s if with_ways else -math.inf, report.free_mps
        at = limit.place
        values = {
            'reason': limit.reason,
            'since_ms': self._since_ms,
            'at_ms': now.unix_ms,
            'cause': limit.cause,
            'stops': json.dumps(as_json(decision.stops)),
            'rcan_stop': str('stop' in kinds).lower(),
            'asked': json.dumps(planar(decision.asked)),
            'allowed': json.dumps(planar(decision.sent)),
            'limit': json.dumps(
                None if at is None else {'x_m': round(at.real, 3), 'y_m': round(at.imag, 3)}
            ),
            'free': json.dumps(self.free_mps),
            'fields': ','.join(decision.fields),
            **report.values,
            'kept': self._kept(),
            'base': json.dumps(self._gate.learning.status()),
            'audit_fault': self._disk.fault(),
            'delay_s': self.delay_s,
            'loop_count': self.loop_count,
            'loop_latency_ms': round(self.loop_latency_s * 1000, 3),
        }
        self._estop.publish(Bool(data='estop' in kinds))
        self._status.publish(
            DiagnosticStatus(
                level=_LEVELS[decision.state],
                name=self._name,
                message=decision.state,
                hardware_id=self._ruri,
                values=key_values(values) + self._fixed,
            )
        )


def _summary(decision: Decision) -> tuple[object, ...]:
    return decision.limit.cause, decision.limit.reason, decision.stops, decision.fields
