"""A simulated mobile base, with a command delay and limited acceleration."""

from __future__ import annotations

import cmath
import math
from collections import deque
from dataclasses import dataclass
from random import Random

from rcan_depth.geometry import ZERO, Pose, Velocity

STEP_S = 1 / 60
_COMMAND_TIMEOUT_S = 1.0


@dataclass(frozen=True)
class Car:
    """Ackermann steering, as ros2_control commands it. The pose is that of the rear axle."""

    wheelbase_m: float = 0.5
    max_steer_rad: float = 0.45
    steer_radps: float = 0.5
    straightens: bool = True  # whether a zero command centres the wheels
    first_steer_rad: float = 0.0

    @property
    def tightest_m(self) -> float:
        """The radius at full lock."""
        return self.wheelbase_m / math.tan(self.max_steer_rad)

    def steered(self, angle_rad: float, command: Velocity, step_s: float) -> float:
        """Return the steering angle after a step."""
        if command.x:
            target_rad = math.atan(command.yaw * self.wheelbase_m / command.x)
        else:
            target_rad = 0.0 if self.straightens else angle_rad
        target_rad = min(max(target_rad, -self.max_steer_rad), self.max_steer_rad)
        return _follow(angle_rad, target_rad, self.steer_radps, self.steer_radps, step_s)


@dataclass(frozen=True)
class Drive:
    """The dynamics of a base. The defaults are the worst that the gate's defaults allow for."""

    acceleration_mps2: float = 2.0
    deceleration_mps2: float = 1.0
    turn_acceleration_radps2: float = 4.0
    turn_deceleration_radps2: float = 2.0
    delay_s: float = 0.1
    is_omni: bool = False
    easing_s: float = 0.0  # time constant of a first-order lag before the acceleration limit
    lag_s: float = 0.0  # time constant of a first-order lag after the acceleration limit
    pivot_m: float = 0.0  # a skid-steered base turns about a point this far ahead of its middle
    min_speed_mps: float = 0.0  # slower commands are ignored
    car: Car | None = None

    @classmethod
    def varied(cls, random: Random, *, is_omni: bool = False) -> Drive:
        """Draw random dynamics. Each braking value is at its worst in half of the draws."""

        def better(worst: float, best: float) -> float:
            return random.choice([worst, round(random.uniform(worst, best), 2)])

        speed_up, spin_up = round(random.uniform(0.8, 3), 2), round(random.uniform(2, 8), 2)
        return cls(speed_up, better(1, 2.5), spin_up, better(2, 6), better(0.1, 0.02), is_omni)


class Base:
    """A moving base. Each axis accelerates separately, so a change of command bends the path."""

    def __init__(self, drive: Drive, pose: Pose = Pose()) -> None:
        self.pose = pose
        self.velocity = ZERO
        self.drive = drive
        self._ramp = ZERO
        self.steer_rad = drive.car.first_steer_rad if drive.car else 0.0
        self._now_s = 0.0
        self._in_flight: deque[tuple[float, Velocity]] = deque()
        self._target = (-math.inf, ZERO)

    def command(self, velocity: Velocity) -> None:
        """Take a command, which acts after the delay."""
        self._in_flight.append((self._now_s + self.drive.delay_s, velocity))

    def step(self, step_s: float = STEP_S) -> None:
        """Advance the simulation by one time step."""
        while self._in_flight and self._in_flight[0][0] <= self._now_s + 1e-9:
            self._target = self._in_flight.popleft()
        since_s, target = self._target
        if self._now_s - since_s > _COMMAND_TIMEOUT_S:
            target = ZERO
        drive, before = self.drive, self.velocity
        if drive.car:
            self.steer_rad = drive.car.steered(self.steer_rad, target, step_s)
        if abs(target.linear) < drive.min_speed_mps:
            target = Velocity(yaw=target.yaw)
        ramp = self._ramp if drive.lag_s else before
        target = _lagged(ramp, target, drive.easing_s, step_s)
        linear = drive.acceleration_mps2, drive.deceleration_mps2, step_s
        angular = drive.turn_acceleration_radps2, drive.turn_deceleration_radps2, step_s
        self._ramp = Velocity(
            x=_follow(ramp.x, target.x, *linear),
            y=_follow(ramp.y, target.y if drive.is_omni else 0.0, *linear),
            yaw=_follow(ramp.yaw, target.yaw, *angular),
        )
        after = _lagged(before, self._ramp, drive.lag_s, step_s)
        if drive.car:
            after = Velocity(
                after.x, yaw=after.x * math.tan(self.steer_rad) / drive.car.wheelbase_m
            )
        self.velocity = after
        way = complex(before.x + after.x, before.y + after.y) * step_s / 2
        turn_rad = (before.yaw + after.yaw) * step_s / 2
        self.pose = step_pose(self.pose, way - 1j * drive.pivot_m * turn_rad, turn_rad)
        self._now_s += step_s


def _lagged(now: Velocity, target: Velocity, lag_s: float, step_s: float) -> Velocity:
    if not lag_s:
        return target
    share = step_s / (step_s + lag_s)
    return Velocity(*(a + (b - a) * share for a, b in zip(now, target, strict=True)))


def _follow(now: float, target: float, up: float, down: float, step_s: float) -> float:
    most = (down if (target - now) * now < 0 else up) * step_s
    return min(max(target, now - most), now + most)


def step_pose(pose: Pose, way: complex, turn_rad: float) -> Pose:
    """Take one short step, by the midpoint rule."""
    place = pose.place + way * cmath.rect(1, pose.heading_rad + turn_rad / 2)
    return Pose(place, pose.heading_rad + turn_rad)
