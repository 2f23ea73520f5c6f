"""Two drivers. Neither looks where it is going, or knows that there is a gate."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from itertools import pairwise
from random import Random

import numpy as np

from rcan_depth.demo.world.base import Drive
from rcan_depth.geometry import ZERO, Pose, Velocity


class Careless:
    """Holds a random twist for a while, then jumps to another."""

    TOP_MPS, TOP_RADPS = 1.5, 2.0

    def __init__(self, random: Random, *, is_omni: bool) -> None:
        self._random = random
        self._is_omni = is_omni
        self._twist, self._until_s = ZERO, 0.0

    def __call__(self, now_s: float, _: Pose) -> Velocity:
        """Return the command."""
        if now_s >= self._until_s:
            random = self._random
            speed_mps = self.TOP_MPS * random.choice([0, 1, *(random.random() for _ in range(4))])
            turn = random.choice([0, 0.3, 1] if speed_mps else [1]) * random.uniform(-1, 1)
            other_way_rad = random.uniform(0, math.tau) if self._is_omni else math.pi
            linear = cmath.rect(speed_mps, other_way_rad if random.random() < 0.4 else 0)
            sideways_mps = linear.imag if self._is_omni else 0
            self._twist = Velocity(linear.real, sideways_mps, yaw=turn * self.TOP_RADPS)
            self._until_s = now_s + random.uniform(0.3, 3)
        return self._twist


class Follower:
    """Pure pursuit along each path in turn. All but a car turn on the spot if it lies behind."""

    _AHEAD_M, _SPACING_M, _ARRIVED_M = 0.5, 0.02, 0.05
    _TURN_RADPS, _FACING_RAD, _ASTRAY_RAD = 1.0, 0.05, 1.2

    def __init__(
        self, paths: Sequence[Sequence[complex]], speed_mps: float, drive: Drive = Drive()
    ) -> None:
        self._paths = [
            np.concatenate(
                [np.linspace(a, b, round(abs(b - a) / self._SPACING_M)) for a, b in pairwise(path)]
            )
            for path in paths
        ]
        self._speed_mps = speed_mps
        self._is_turning = False
        self._least_mps, self._car = drive.min_speed_mps, drive.car
        self._ahead_m = 1.2 * drive.car.tightest_m if drive.car else self._AHEAD_M

    @property
    def has_arrived(self) -> bool:
        """Whether the last path has been driven."""
        return not self._paths

    def __call__(self, _: float, pose: Pose) -> Velocity:
        """Return the command."""
        if self.has_arrived:
            return ZERO
        ahead = round(self._ahead_m / self._SPACING_M)
        path = self._paths[0]
        path = self._paths[0] = path[abs(path[: 2 * ahead] - pose.place).argmin() :]
        left_m = (len(path) - 1) * self._SPACING_M
        if left_m <= self._ARRIVED_M:
            del self._paths[0]
            return ZERO
        goal = complex(path[:ahead][-1] - pose.place) * cmath.rect(1, -pose.heading_rad)
        off_rad = cmath.phase(goal)
        self._is_turning = abs(off_rad) > (
            self._FACING_RAD if self._is_turning else self._ASTRAY_RAD
        )
        if self._is_turning and not self._car:
            return Velocity(yaw=min(max(2 * off_rad, -self._TURN_RADPS), self._TURN_RADPS))
        curve = 2 * goal.imag / abs(goal) ** 2
        speed_mps = min(self._speed_mps, 0.1 + left_m, self._TURN_RADPS / (abs(curve) or 1e-9))
        speed_mps = max(speed_mps, self._least_mps)
        return Velocity(x=speed_mps, yaw=speed_mps * curve)
