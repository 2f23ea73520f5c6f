"""Where the robot has got to: by odometry while it can be trusted, else by the commands sent."""

from __future__ import annotations

import math
from collections import deque

from rcan_depth.geometry import ZERO, Pose, Velocity, is_valid
from rcan_depth.settings.gate import Braking

_ODOMETRY_TIMEOUT_S = 0.3
_OFF_THE_EARTH = 1e9
_JUMP_M = 0.1
_JUMP_RAD = 0.2
_STEP_S = 0.05
_LONGEST_COAST_S = 10.0


def toward(velocity: Velocity, target: Velocity, change_mps: float) -> Velocity:
    """Move a velocity toward its target by at most this change of speed."""
    gap = math.hypot(target.x - velocity.x, target.y - velocity.y)
    if gap <= change_mps:
        return target
    share = change_mps / gap
    return Velocity(
        *(now + (then - now) * share for now, then in zip(velocity, target, strict=True))
    )


class Reckoning:
    """Tracks the robot in a frame of its own that never jumps."""

    def __init__(self, braking: Braking) -> None:
        self._braking = braking
        self.pose = Pose()
        self.velocity = ZERO
        self._time_s = -math.inf
        self._target = ZERO
        self._in_flight: deque[tuple[float, Velocity]] = deque(maxlen=1000)
        self._odometry_s = -math.inf
        self._odometry_stamp_ns = 0
        self._odometry_pose = self._pose_at_odometry = Pose()

    def sent(self, now_s: float, command: Velocity) -> None:
        """Note a command that left the gate."""
        self.advance(now_s)
        self._in_flight.append((now_s + self._braking.delay_s, command))

    def odometry(self, now_s: float, pose: Pose, velocity: Velocity, stamp_ns: int = 0) -> None:
        """Replace the estimate since the last odometry by the measured step, unless it jumped."""
        if stamp_ns and stamp_ns == self._odometry_stamp_ns:
            return  # a frozen driver would make a moving robot seem to stand still
        self._odometry_stamp_ns = stamp_ns
        numbers = (pose.place.real, pose.place.imag, pose.heading_rad)
        if not (is_valid(velocity) and all(abs(number) < _OFF_THE_EARTH for number in numbers)):
            return
        self.advance(now_s)
        interval_s = now_s - self._odometry_s
        if interval_s <= _ODOMETRY_TIMEOUT_S:
            step = pose.seen_from(self._odometry_pose)
            speed_mps = math.hypot(velocity.x, velocity.y)
            if (
                abs(step.place) <= speed_mps * interval_s + _JUMP_M
                and abs(step.heading_rad) <= abs(velocity.yaw) * interval_s + _JUMP_RAD
            ):
                self.pose = self._pose_at_odometry.then(step)
        self.velocity = velocity
        self._odometry_s, self._odometry_pose, self._pose_at_odometry = now_s, pose, self.pose

    def advance(self, now_s: float) -> Pose:
        """Bring the estimate up to now."""
        self._time_s = max(self._time_s, now_s - _LONGEST_COAST_S)
        while self._time_s < now_s:
            while self._in_flight and self._in_flight[0][0] <= self._time_s:
                self._target = self._in_flight.popleft()[1]
            next_command_s = self._in_flight[0][0] if self._in_flight else math.inf
            until_s = min(now_s, self._time_s + _STEP_S, next_command_s)
            step_s, self._time_s = until_s - self._time_s, until_s
            if until_s - self._odometry_s > _ODOMETRY_TIMEOUT_S:
                self.velocity = self._modelled(step_s)
            self.pose = self.pose.driven(self.velocity, step_s)
        return self.pose

    def _modelled(self, step_s: float) -> Velocity:
        # Quick to gain forward speed and slow to lose it, so that obstacles seem too near if wrong.
        if self._target.x >= self.velocity.x:
            return self._target
        return toward(self.velocity, self._target, self._braking.deceleration_mps2 * step_s)
