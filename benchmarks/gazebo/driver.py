"""Pure pursuit of the reference path, from the true pose. It never looks where it is going."""

import cmath
from itertools import pairwise

import numpy as np

from rcan_depth.geometry import Pose, Velocity

# Speed, and how far ahead it aims.
DRIVERS = {'careful': (0.5, 0.35), 'hasty': (1.2, 1.0)}
_SPACING_M = 0.02
_TOP_RADPS = 1.5
_ASTRAY_RAD = 1.3
_CAR_AHEAD_M = 0.7


class Pursuit:
    """It slows only for its top turning rate, and turns on the spot if the path is behind.

    A car aims at least its tightest radius ahead, and never asks to turn on the spot.
    """

    def __init__(self, path: np.ndarray, driver: str, *, is_car: bool) -> None:
        self._speed_mps, self._ahead_m = DRIVERS[driver]
        self._is_car, self._ahead_m = is_car, max(self._ahead_m, _CAR_AHEAD_M if is_car else 0)
        legs = (np.linspace(a, b, round(abs(b - a) / _SPACING_M)) for a, b in pairwise(path))
        self._left = np.concatenate(list(legs))

    def __call__(self, pose: Pose) -> Velocity:
        """Return the command."""
        ranges_m = abs(self._left - pose.place)
        nearest = ranges_m[: round(2 * self._ahead_m / _SPACING_M)].argmin()
        self._left, ranges_m = self._left[nearest:], ranges_m[nearest:]
        beyond = self._left[ranges_m >= self._ahead_m]
        goal = complex(pose.to_local(beyond[0] if len(beyond) else self._left[-1]))
        if abs(off_rad := cmath.phase(goal)) > _ASTRAY_RAD and not self._is_car:
            return Velocity(yaw=_TOP_RADPS * np.sign(off_rad))
        curve = 2 * goal.imag / abs(goal) ** 2
        speed_mps = min(self._speed_mps, _TOP_RADPS / (abs(curve) or 1e-9))
        return Velocity(x=speed_mps, yaw=speed_mps * curve)
