"""Passes the node's inputs to the gate, and keeps the gate's odometry and latency up to date."""

from __future__ import annotations

import time
from collections import Counter

from rcan_depth.clock import Now
from rcan_depth.gate.auditing.supervisor import Supervisor
from rcan_depth.gate.delay import DelayMeter
from rcan_depth.gate.items import Command, Delay, Item
from rcan_depth.nodes.gate.odometry_input import OdometryInput
from rcan_depth.observation import Observation

# The first frames are slow because of start-up work, so their age is not counted.
_FIRST_FRAMES = 5


class Decider:
    """Feeds items to the supervisor, and times each decision."""

    def __init__(self, supervisor: Supervisor, odometry: OdometryInput | None) -> None:
        self._supervisor, self._odometry = supervisor, odometry
        self.meter = DelayMeter()
        self._delay_s = self.meter.delay_s
        self._decided_s = 0.0
        self._frames: Counter[str] = Counter()
        self.work_s = 0.0  # how long the last decision took

    def decide(self, now: Now, item: Item) -> None:
        """Decide on an item, and send any output."""
        started_s = time.monotonic()
        # A command does not wait for odometry, which the last decision took at most 60 ms ago.
        odometry = self._odometry
        goes_first = isinstance(item, Command) and odometry and odometry.has_timely_stamps
        if odometry and not goes_first:
            odometry.poll(now, self._decided_s)
        frame_age_s = self._age_s(now, item) if isinstance(item, Observation) else 0.0
        self.meter.note_decision(now.s, self.work_s, frame_age_s)
        if self.meter.delay_s != self._delay_s:
            self._delay_s = self.meter.delay_s
            self._supervisor.feed(now, Delay(self._delay_s))
        self._supervisor.feed(now, item)
        self.work_s, self._decided_s = time.monotonic() - started_s, now.s
        if odometry and goes_first:
            odometry.poll(now, now.s)

    def _age_s(self, now: Now, seen: Observation) -> float:
        """Return the time since a frame or a scan ended, or 0 where its stamp cannot tell."""
        self._frames[seen.sensor] += 1
        if self._frames[seen.sensor] <= _FIRST_FRAMES:
            return 0.0
        settings = self._supervisor.settings
        sweep_s = abs(seen.range_image.sweep_s) if seen.range_image else 0.0
        age_s = now.age_s(seen.stamp_ns) - sweep_s
        return age_s if settings.check_stamps and 0 < age_s < settings.depth_timeout_s else 0.0
