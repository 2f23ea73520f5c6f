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
from rcan_depth.gate.auditing.supervisor import Supervisor
from rcan_depth.gate.auditing.transitions import place_json, planar
from rcan_depth.gate.decision import Decision
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import TICK_S
from rcan_depth.gate.report import limited_json
from rcan_depth.gate.stops import as_json
from rcan_depth.nodes.diagnostics import key_values
from rcan_depth.nodes.gate.free_ways import FreeWays
from rcan_depth.nodes.runtime import advertise

_PERIOD_S = 0.2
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
        supervisor: Supervisor,
        gate: Gate,
        disk: Disk,
        log: Path,
        kept: Callable[[], str],
    ) -> None:
        self._gate, self._disk, self._kept = gate, disk, kept
        self._standstills, settings = supervisor.standstills, supervisor.settings
        self._status = advertise(node, DiagnosticStatus, 'safety/status', 1, latched=True)
        self._free = FreeWays(node, gate, self._status)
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
        self._sent_s = -math.inf
        self._since_ms = 0
        self.loop_count = 0
        self.loop_latency_s = 0.0
        self.delay_s = 0.0

    @property
    def free_mps(self) -> dict[str, float]:
        """The free ways, if someone has read them lately."""
        return self._free.speeds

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
        self._free.update(steady_s, now, decision)
        report, limited = self._gate.report(now, with_ways=False), self._gate.last_limited
        values = {
            'reason': limit.reason,
            'since_ms': self._since_ms,
            'at_ms': now.unix_ms,
            'cause': limit.cause,
            'stops': json.dumps(as_json(decision.stops)),
            'rcan_stop': str('stop' in kinds).lower(),
            'asked': json.dumps(planar(decision.asked)),
            'allowed': json.dumps(planar(decision.sent)),
            'limit': json.dumps(place_json(limit.place)),
            'last_limited': json.dumps(limited and limited_json(limited)),
            'free': json.dumps(self.free_mps),
            'fields': ','.join(decision.fields),
            **report.values,
            'counters': json.dumps(self._standstills.as_json()),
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
