"""Brings odometry to the gate when a decision needs it, without waking for each message."""

from __future__ import annotations

import time
from collections.abc import Callable

from nav_msgs import msg
from rclpy.node import Node

from rcan_depth.clock import Now
from rcan_depth.errors import InputError
from rcan_depth.geometry import Odometry
from rcan_depth.nodes import loop, runtime
from rcan_depth.nodes.odometry import read_odometry


class OdometryInput:
    """Only the newest message counts. The gate decides at least every 60 ms."""

    def __init__(
        self,
        node: Node,
        feed: Callable[[Now, Odometry, bytes], object],
        complain: Callable[[str], None],
    ) -> None:
        self._feed, self._complain = feed, complain
        self._subscription = runtime.subscribe(node, msg.Odometry, 'odom', loop.polled, raw=True)
        self._is_simulated = node.get_parameter('use_sim_time').value
        self._polled_s = 0.0

    def poll(self, now: Now) -> None:
        """Feed the newest message, dated by its arrival. Call this before each decision."""
        since_poll_s, self._polled_s = now.s - self._polled_s, now.s
        if not (taken := loop.take(self._subscription)):
            return
        serialised, info = taken
        try:
            odometry = read_odometry(serialised)
        except InputError as error:
            self._complain(str(error))
            return
        waited_s = 0.0
        if info['received_timestamp'] and not self._is_simulated:
            waited_s = (time.time_ns() - info['received_timestamp']) / 1e9
            waited_s = min(max(waited_s, 0.0), since_poll_s)
        arrival = Now(now.s - waited_s, now.ros_ns - round(waited_s * 1e9), now.unix_ms)
        self._feed(arrival, odometry, serialised)
