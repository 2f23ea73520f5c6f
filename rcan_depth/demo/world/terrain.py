"""The ground: level, or with ramps and steps that run right across it."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from rcan_depth.demo.world.rays import Frame, rotation
from rcan_depth.demo.world.scene import Convex, Finish, bounds_of, rectangle
from rcan_depth.geometry import Pose

Profile = tuple[tuple[float, float], ...]

FLOOR = Finish((150, 170, 185))
_FAR_M = 1000.0
_CLIMBABLE_M = 0.025
_WHEELS_M = 0.14  # from the turning centre, each way


@dataclass(frozen=True)
class Terrain:
    """Ground whose height varies along one direction, `heading_rad`.

    The ground is level beyond both ends of the profile.
    """

    profile: Profile = ()  # distance and height; two heights at one distance make a step
    heading_rad: float = 0.0
    finish: Finish = FLOOR

    def height_m(self, place: complex) -> float:
        """Return the height of the ground."""
        if not self.profile:
            return 0.0
        along_m = (place * cmath.rect(1, -self.heading_rad)).real
        distances_m, heights_m = zip(*self.profile, strict=True)
        return float(np.interp(along_m, distances_m, heights_m))

    def stance(self, pose: Pose, body_pitch_rad: float = 0.0) -> Frame:
        """Return the frame of a four-wheeled body at this pose, with an extra downward pitch."""
        ahead = cmath.rect(_WHEELS_M, pose.heading_rad)
        front, left, rear, right = (self.height_m(pose.place + ahead * 1j**n) for n in range(4))
        pitch_rad = math.atan2(rear - front, 2 * _WHEELS_M) + body_pitch_rad
        roll_rad = math.atan2(left - right, 2 * _WHEELS_M)
        origin = np.array([pose.place.real, pose.place.imag, (front + left + rear + right) / 4])
        return Frame(origin, rotation(pose.heading_rad, pitch_rad, roll_rad))

    @cached_property
    def edges(self) -> list[tuple[complex, complex]]:
        """The two end points of each step that is too high for a wheel."""
        along = cmath.rect(1, self.heading_rad)
        return [
            (complex(start, -_FAR_M) * along, complex(start, _FAR_M) * along)
            for (start, low), (end, high) in pairwise(self.profile)
            if start == end and abs(high - low) > _CLIMBABLE_M
        ]

    @cached_property
    def pieces(self) -> list[Convex]:
        """The ground under each stretch of the profile."""
        first, last = (self.profile[0][1], self.profile[-1][1]) if self.profile else (0, 0)
        knots = [(-_FAR_M, first), *self.profile, (_FAR_M, last)]
        return [self._piece(*a, *b) for a, b in pairwise(knots) if b[0] > a[0]]

    def _piece(self, start_m: float, from_m: float, end_m: float, to_m: float) -> Convex:
        along, slope = cmath.rect(1, self.heading_rad), (to_m - from_m) / (end_m - start_m)
        top = (-slope * along.real, -slope * along.imag, 1, from_m - slope * start_m)
        planes = [np.array(top) / math.hypot(1, slope)]
        planes += [
            sign * np.array([along.real, along.imag, 0, at_m])
            for sign, at_m in ((-1, start_m), (1, end_m))
            if abs(at_m) < _FAR_M
        ]
        corners = rectangle((start_m, end_m), (-_FAR_M, _FAR_M)) * along
        lowest_m = min((height for _, height in self.profile), default=0)
        bounds = bounds_of(corners, (lowest_m, max(from_m, to_m)))
        return Convex(np.array(planes), bounds, self.finish)


FLAT = Terrain()


def stairs(at_m: float, rise_m: float = 0.17, tread_m: float = 0.28, steps: int = 10) -> Profile:
    """Return a flight that leads down."""
    return tuple((at_m + n * tread_m, -(n + k) * rise_m) for n in range(steps) for k in (0, 1))
