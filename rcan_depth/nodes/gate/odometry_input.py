"""Brings odometry to the gate when a decision needs it, without waking for each message."""

from __future__ import annotations

import time
from collections.abc import Callable

from nav_msgs import msg
from rclpy.node import Node

from rcan_depth.base.motion import odometry_lag_s
from rcan_depth.clock import Now
from rcan_depth.errors import InputError
from rcan_depth.geometry import Odometry
from rcan_depth.nodes import loop, runtime
from rcan_depth.nodes.odometry import read_odometry


class OdometryInput:
    """Polls for the newest odometry message. The gate decides at least every 60 ms."""

    def __init__(
        self,
        node: Node,
        feed: Callable[[Now, Odometry, bytes], object],
        complain: Callable[[str], None],
    ) -> None:
        self._feed, self._complain = feed, complain
        self._subscription = runtime.subscribe(node, msg.Odometry, 'odom', loop.polled, raw=True)
        self._is_simulated = node.get_parameter('use_sim_time').value
        self.has_timely_stamps = False  # then it may be fed after a decision as well as before

    def poll(self, now: Now, decided_s: float) -> None:
        """Feed the newest message, dated by its arrival but not before the last decision."""
        if not (taken := loop.take(self._subscription)):
            return
        serialised, info = taken
        try:
            odometry = read_odometry(serialised)
        except InputError as error:
            self._complain(str(error))
            return
        waited_s, self.has_timely_stamps = 0.0, odometry_lag_s(now, odometry) > 0
        if info['received_timestamp'] and not self._is_simulated:
            waited_s = (time.time_ns() - info['received_timestamp']) / 1e9
            waited_s = min(max(waited_s, 0.0), now.s - decided_s)
        arrival = Now(now.s - waited_s, now.ros_ns - round(waited_s * 1e9), now.unix_ms)
        self._feed(arrival, odometry, serialised)
