"""Simulated wheel odometry, with drift, slip and failures."""

from __future__ import annotations

import cmath
import math
from random import Random
from typing import Literal

from rcan_depth.demo.world.base import Base, step_pose
from rcan_depth.geometry import ZERO, Pose, Velocity
from sim.faults import NO_FAULTS, Faults

_SLIP_RAD = 0.3  # the wheels keep their grip, or their slip, for about this much turn
OdometryKind = Literal['true', 'drifting', 'absent', 'zero', 'frozen', 'reversed']


class Odometer:
    """Sums the base's steps. Drift is up to 2% of distance and of turn, and 0.5° a metre."""

    def __init__(
        self, kind: OdometryKind, random: Random, start: Pose = Pose(), faults: Faults = NO_FAULTS
    ) -> None:
        self.kind = kind
        drift = kind == 'drifting'
        self._scale = -1 if kind == 'reversed' else 1 + drift * random.uniform(-0.02, 0.02)
        self._turn_scale = -1 if kind == 'reversed' else 1 + drift * random.uniform(-0.02, 0.02)
        self._veer_radpm = drift * math.radians(random.uniform(-0.5, 0.5))
        self._true = start
        self._pose = Pose(complex(random.uniform(-9, 9), random.uniform(-9, 9)), random.random())
        self._velocity = ZERO
        self._random, self._faults, self._slip = random, faults, 0.0

    def read(self, base: Base) -> tuple[Pose, Velocity] | None:
        """Return what the base would publish. It must be read often."""
        before, self._true = self._true, base.pose
        if self.kind == 'absent':
            return None
        if self.kind == 'zero':
            return Pose(), ZERO
        if self.kind != 'frozen':
            turn_rad = base.pose.heading_rad - before.heading_rad
            way = (base.pose.place - before.place) / cmath.rect(
                1, before.heading_rad + turn_rad / 2
            )
            way += 1j * base.drive.pivot_m * turn_rad  # wheels know nothing of it
            turn_scale = self._turn_scale * (1 + self._slipped(turn_rad))
            turn_rad = turn_rad * turn_scale + way.real * self._veer_radpm
            self._pose = step_pose(self._pose, way * self._scale, turn_rad)
            x, y, *_, yaw = base.velocity
            self._velocity = Velocity(x * self._scale, y * self._scale, yaw=yaw * turn_scale)
        heading_rad = math.remainder(self._pose.heading_rad, math.tau)
        return Pose(self._pose.place, heading_rad), self._velocity

    def _slipped(self, turn_rad: float) -> float:
        """Return the share by which this bit of turn is overcounted."""
        kept = math.exp(-abs(turn_rad) / _SLIP_RAD)
        fresh = self._random.gauss(0, self._faults.turn_slip * math.sqrt(1 - kept**2))
        self._slip = kept * self._slip + fresh
        return self._faults.turn_error + self._slip
