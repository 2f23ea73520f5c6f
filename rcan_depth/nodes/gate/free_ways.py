"""Computes `free`, the allowed speed in each direction. It is costly, so only on demand."""

from __future__ import annotations

import json
import math
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from rcan_depth.clock import Now
from rcan_depth.gate.decision import Decision
from rcan_depth.gate.gate import Gate
from rcan_depth.nodes.demand import Demand
from rcan_depth.nodes.runtime import advertise

_PERIOD_S = 0.3  # that is, with every second status message


class FreeWays:
    """Computes the speeds while `safety/free` has a subscriber, or another package reads status."""

    def __init__(self, node: Node, gate: Gate, status_publisher: Any) -> None:
        self._gate = gate
        self._status_demand = Demand(node, status_publisher)
        self._publisher = advertise(node, String, 'safety/free', 1)
        self._computed_s = -math.inf
        self._cause = ''
        self.speeds: dict[str, float] = {}  # recent, or empty

    def update(self, steady_s: float, now: Now, decision: Decision) -> None:
        """Bring `speeds` up to date. A new cause counts at once, so a stop shows as zeros."""
        has_subscriber = self._publisher.get_subscription_count() > 0
        cause = decision.limit.cause
        if not (has_subscriber or self._status_demand.exists(steady_s)):
            self.speeds = {}
        elif not self.speeds or cause != self._cause or steady_s - self._computed_s > _PERIOD_S:
            self.speeds, self._cause, self._computed_s = self._gate.free_ways(now), cause, steady_s
            if has_subscriber:
                self._publisher.publish(String(data=json.dumps(self.speeds)))
