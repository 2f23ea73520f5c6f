"""A run with nobody there: software sets its live values, and its power can be cut."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import Item, Tick
from rcan_depth.gate.outline import Outlines
from rcan_depth.gate.restart.save_scheduler import SaveScheduler
from rcan_depth.gate.restart.saved_state import Kept
from rcan_depth.geometry import ZERO, Footprint, Odometry, Pose
from sim.loop import Loop

_OUTLINE_S = 0.2
_STALE_POSE_S = 0.1  # Nav2 may place the outline by an older pose than its stamp says
_DARK_S, _BOOTING_S = 2.0, 1.0


class Unattended(Loop):
    """Sends its outline as Nav2's local costmap does, and keeps on disk what the node would."""

    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        self.cut_s = math.inf  # when the power goes
        self.outline_changes = 0
        self._wanted: dict[str, object] = {}
        self._is_dark = False
        self._disk: Kept | None = None
        self._boot()

    def want(self, parameter: str, value: object) -> None:
        """Set a value now, and again after each boot, as the robot's own software would."""
        self._wanted[parameter] = value
        self.change(parameter, value)

    def _boot(self) -> None:
        self._scheduler, self._disk = SaveScheduler(self.gate.restorer), None
        self._outlines, self._outline = Outlines(), self.settings.robot.shape()
        self._outline_s = -math.inf

    def _step(self, driver: Any) -> None:
        if self.now_s >= self.cut_s:
            self.cut_s = math.inf
            self._cut_power()
        super()._step(driver)

    def _cut_power(self) -> None:
        self._is_dark, kept = True, self._disk
        self.base.command(ZERO)
        self.decision = self.decision._replace(sent=ZERO)
        self.drive(ZERO, _DARK_S)
        self.odometer._pose = Pose()
        self.gate, self._is_dark = Gate(self.settings), False
        self._boot()
        self._feed(Tick())
        if kept and kept.map:
            self._feed(kept.map.after_reboot())
        self.drive(ZERO, _BOOTING_S)
        for parameter, value in self._wanted.items():
            self.change(parameter, value)

    def _feed(self, item: Item) -> None:
        if self._is_dark:
            return
        super()._feed(item)
        self._disk = self._scheduler.due(self.now_s, {}).disk or self._disk
        if isinstance(item, Odometry):
            self._outlines.locate(item)
            if self.now_s - self._outline_s >= _OUTLINE_S:
                self._outline_s = self.now_s
                self._send_outline(item)

    def _send_outline(self, odometry: Odometry) -> None:
        pose = odometry.pose.driven(odometry.velocity, -_STALE_POSE_S)
        corners = (np.array(self.robot.body.corners_at(pose), np.float32) @ [1, 1j]).astype(complex)
        if text := self._outlines.of_odometry(corners, odometry.stamp_ns, self._outline):
            self._outline = Footprint.parse(text)
            self.outline_changes += 1
            self.change('robot.footprint', text)
