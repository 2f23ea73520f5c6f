"""Corrects two common faults of odometry: drift at a standstill, and a twist in the wrong frame."""

from __future__ import annotations

import cmath
import math

from rcan_depth.geometry import Pose, Velocity

_SETTLING_S = 2.0  # after a zero command, the base may still be rolling
# A robot that is pushed moves faster than this. A gyro or visual odometry drifts more slowly.
_DRIFT_MPS, _DRIFT_RADPS = 0.002, 0.02
_JITTER_M, _JITTER_RAD = 0.01, 0.02

# the frame is tested each time the robot covers this within this time
_STRETCH_M, _STRETCH_S = 0.02, 0.4
_FIT_RAD = 0.2
_VOTES = 20  # at most, for either frame


class Standstill:
    """Keeps a parked robot's pose where it is, so that the map does not turn around it."""

    def __init__(self) -> None:
        self._parked = Pose()
        self._driven_s = self._last_s = -math.inf

    def without_drift(self, now_s: float, pose: Pose, *, is_told_to_stand: bool) -> Pose:
        """Return the pose, moved back toward where it was parked by as much as drift explains."""
        step_s, self._last_s = now_s - self._last_s, now_s
        if not is_told_to_stand:
            self._driven_s, self._parked = now_s, pose
            return pose
        shift = pose.place - self._parked.place
        turn_rad = pose.heading_rad - self._parked.heading_rad
        is_pushed = abs(shift) > _JITTER_M or abs(turn_rad) > _JITTER_RAD
        if is_pushed or now_s - self._driven_s < _SETTLING_S:
            self._parked = pose
            return pose
        return Pose(
            pose.place - _at_most(shift, _DRIFT_MPS * step_s),
            pose.heading_rad - _at_most(turn_rad, _DRIFT_RADPS * step_s).real,
        )


class TwistFrame:
    """Finds out whether the twist is given in the odom frame, as some legged robots give it.

    The way that the pose moves shows which frame fits, unless the heading is near zero.
    """

    def __init__(self) -> None:
        self._start, self._start_s = 0j, -math.inf
        self._as_body = self._as_odom = 0j  # the twists summed since then, under each hypothesis
        self._votes = -1  # positive for the odom frame

    def in_body_frame(self, now_s: float, pose: Pose, twist: Velocity) -> Velocity:
        """Take in odometry, and return its twist in the robot's own frame."""
        linear, facing = twist.linear, cmath.rect(1, pose.heading_rad)
        self._as_body += linear * facing
        self._as_odom += linear
        moved, is_slow = pose.place - self._start, now_s - self._start_s > _STRETCH_S
        if is_slow or abs(moved) > _STRETCH_M:
            if not is_slow:
                self._vote(moved)
            self._start, self._start_s = pose.place, now_s
            self._as_body = self._as_odom = 0j
        if self._votes <= 0:
            return twist
        linear /= facing
        return twist._replace(x=linear.real, y=linear.imag)

    def warnings(self) -> list[str]:
        """Name the fault, if it has been found."""
        if self._votes <= 0:
            return []
        return [
            "odometry's twist is in the odom frame, but nav_msgs/Odometry wants it in "
            'child_frame_id; the gate turns it by the heading, and other nodes may not'
        ]

    def _vote(self, moved: complex) -> None:
        body_fits, odom_fits = (
            way != 0 and abs(cmath.phase(way / moved)) < _FIT_RAD
            for way in (self._as_body, self._as_odom)
        )
        if odom_fits and not body_fits:
            self._votes = min(self._votes + 1, _VOTES)
        elif body_fits and not odom_fits:
            self._votes = max(self._votes - 1, -_VOTES)


def _at_most(value: complex, size: float) -> complex:
    return value if abs(value) <= size else value * (size / abs(value))
