"""The gate's time, which follows a simulated clock and notices when the process was held up."""

from __future__ import annotations

import math
import time

from rclpy.node import Node

from rcan_depth.audit.clock import now_ms
from rcan_depth.clock import Now

_STALLED_S = 0.5
_FASTEST_SIMULATION = 100
_FROZEN_S = 0.2  # a longer gap between reads is a freeze; it spans four ticks
_THAW_S = 0.25


class GateClock:
    """Reads the gate's time. If simulated time stalls, steady time is used so watchdogs fire."""

    def __init__(self, node: Node) -> None:
        self._is_simulated = node.get_parameter('use_sim_time').value
        clock = node.get_clock()
        self._ros_ns = (lambda: clock.now().nanoseconds) if self._is_simulated else time.time_ns
        self._steady_s = self._ticked_s = self._thawed_s = time.monotonic()
        self._last = self._before_freeze = Now(self._steady_s, 0, now_ms())
        self._thawed_ms = self.thaws = 0

    def now(self) -> Now:
        """Read the three clocks."""
        steady_s, ros_ns, last = time.monotonic(), self._ros_ns(), self._last
        step_s, self._steady_s = steady_s - self._steady_s, steady_s
        if step_s > _FROZEN_S:
            if steady_s - step_s - self._thawed_s > _THAW_S:
                self._before_freeze = last
            self._thawed_s, self._thawed_ms, self.thaws = steady_s, now_ms(), self.thaws + 1
        if self._is_simulated:
            still_s = steady_s - self._ticked_s
            if ros_ns != last.ros_ns:
                most_s = _FASTEST_SIMULATION * max(still_s, 0.01)
                simulated_s, self._ticked_s = (ros_ns - last.ros_ns) / 1e9, steady_s
                step_s = simulated_s if 0 < simulated_s < most_s else step_s
            elif still_s < _STALLED_S:
                step_s = 0.0
        self._last = Now(last.s + step_s, ros_ns, now_ms())
        return self._last

    def has_waited(self, sent_ms: float = math.inf) -> bool:
        """Whether the current input may have been delayed by a freeze, here or in its sender."""
        is_thawing = self._steady_s - self._thawed_s < _THAW_S
        return (
            is_thawing or self._before_freeze.unix_ms - _THAW_S * 1000 < sent_ms < self._thawed_ms
        )

    def earliest_arrival(self, sent_ms: float = math.inf) -> Now:
        """Return the earliest time at which the current input may have arrived."""
        return self._before_freeze if self.has_waited(sent_ms) else self._last
