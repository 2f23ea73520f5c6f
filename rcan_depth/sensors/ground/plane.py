"""Fits the floor near the robot in one frame, within bounds of the mount.

A plane is fitted to nearness, 1 / depth, in which it is linear and a stereo camera's noise is even.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from itertools import product

import cv2
import numpy as np

from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.depth.rays import Rays

_SAMPLES = 200
BODY_PITCH_DEG = 4.0
_ROLLS_DEG = (-5, -2, 0, 2, 5)
_HEIGHT_SLACK_M = 0.03
# Caps the height error. For a high camera, a plane further off is likelier a table than a ramp.
_MOST_SLACK_M = 0.2
# A sample is on a plane within this, and as much again for each metre.
_BAND_M = 0.007
_REFITS = 2
_MIN_FLOOR_SHARE = 0.12
_SMOOTH_STEP_M = 0.025
_NEAR_MISS = 3
_FRAMES_REMEMBERED = 5


@dataclass(frozen=True, eq=False)
class Plane:
    """A floor in the mount's level frame."""

    height_m: float  # of the camera above it
    tilt: complex = 0j  # its slope forward, and to the left
    samples: Pixels = field(default_factory=lambda: np.zeros(0, np.intp))  # the cells on it

    def nearness(self, directions: Pixels) -> Pixels:
        """Return 1 / depth at which rays, stacked as x, y and z, meet it."""
        normal = np.array([self.tilt.real, self.tilt.imag, -1], np.float32)
        return np.asarray(normal / self.height_m @ directions)


class PlaneFitter:
    """Tries every floor that the body's pitch or a ramp could give, and refines the best."""

    def __init__(self, rays: Rays, cells: Pixels, height_m: float, max_slope_deg: float) -> None:
        # The golden ratio spreads the samples, where a stride could fall into one row.
        picks = np.arange(_SAMPLES) * (5**0.5 - 1) / 2 % 1 * len(cells)
        self._cells = np.unique(cells[picks.astype(np.intp)])
        self._directions = rays.directions[:, self._cells].astype(float)
        self._table = np.vstack([self._directions, np.zeros(len(self._cells))])  # and nearness
        self._height_m = height_m
        self._nearest_m = height_m / float(-rays.slope.take(cells).min())
        self._max_slope = math.tan(math.radians(max_slope_deg))
        most_deg = math.ceil(max_slope_deg + BODY_PITCH_DEG)
        self._max_tilt = math.tan(math.radians(most_deg + 1))

        pitches = np.tan(np.radians(range(-most_deg, most_deg + 1)))
        rolls = np.tan(np.radians(_ROLLS_DEG))
        tilts = [Plane(height_m, complex(*tilt)) for tilt in product(pitches, rolls)]
        ramps = [Plane(height_m + slope * self._nearest_m, slope) for slope in pitches[1::2]]
        guesses = [plane for plane in tilts + ramps if plane.height_m > height_m / 4]
        guesses.sort(key=lambda plane: abs(plane.tilt))  # of equals, the most level wins
        # The first guess is kept for the last floor found.
        guessed = [plane.nearness(self._directions) for plane in (guesses[0], *guesses)]
        self._guessed = np.array(guessed, np.float32)
        self._last, self._frames_since = Plane(height_m), 0

    def fit(self, nearness: Pixels, noise: float) -> Plane | None:
        """Return the floor, if enough shows. `noise` is that of nearness, which is 0 in holes."""
        self._frames_since += 1
        plane = self._best(nearness.take(self._cells), noise)
        if not plane or not self._is_in_bounds(plane):
            return None
        self._last, self._frames_since = plane, 0
        self._guessed[0] = plane.nearness(self._directions)
        return plane

    def _best(self, seen: Pixels, noise: float) -> Plane | None:
        # A point's height is the camera's, times its depth, times its excess of nearness.
        band = np.maximum((seen + 1) * (_BAND_M / self._height_m), 2.5 * noise)
        band[seen == 0] = 0  # a hole is on no plane
        near_band = _NEAR_MISS * band
        misses = abs(self._guessed - seen)
        # A plane that slants across a step has as many near misses as hits; a floor has few.
        hits, near = (misses < band).view(np.int8), (misses < near_band).view(np.int8)
        is_floor = misses[(hits + hits - near).sum(axis=1, dtype=np.int16).argmax()] < 1.5 * band
        self._table[3] = seen
        for _ in range(_REFITS):
            moments = np.where(is_floor, self._directions, 0) @ self._table.T
            normal = cv2.solve(moments[:, :3], moments[:, 3:])[1].ravel()
            misses = abs(seen - normal @ self._directions)
            is_floor = misses < band

        (forward, left, down), count = normal.tolist(), np.count_nonzero(is_floor)
        if down >= 0 or count < max(_MIN_FLOOR_SHARE * len(seen), 10):
            return None
        if np.count_nonzero(misses < near_band) > 1.6 * count:
            return None
        return Plane(-1 / down, complex(forward, left) / -down, self._cells[is_floor])

    def _is_in_bounds(self, plane: Plane) -> bool:
        """Whether the plane can be the floor under the robot, or one that a ramp leads to."""
        steepness = abs(plane.tilt)
        # A short ramp can lie wholly under the view, but the floor beyond it came there smoothly.
        step_m = abs(self._entry_m(plane) - self._entry_m(self._last))
        if self._frames_since <= _FRAMES_REMEMBERED and step_m < _SMOOTH_STEP_M:
            steepness = max(steepness, self._max_slope)
        slack_m = min(_HEIGHT_SLACK_M + 1.3 * steepness * self._nearest_m, _MOST_SLACK_M)
        return abs(plane.tilt) < self._max_tilt and abs(plane.height_m - self._height_m) < slack_m

    def _entry_m(self, plane: Plane) -> float:
        """Return how far under the camera a plane enters the view."""
        return plane.height_m - plane.tilt.real * self._nearest_m
