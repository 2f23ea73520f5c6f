"""Estimates the point that the base really turns about, called its pivot.

A skid-steered base swings sideways as it turns, and its odometry does not show that.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence

import numpy as np

from rcan_depth.geometry import Numbers, Points, Pose
from rcan_depth.mapping.alignment import shift_costs
from rcan_depth.mapping.placed_image import PlacedImage

_MOST_M = 0.25
_CANDIDATES_M = np.linspace(-_MOST_M, _MOST_M, 11)
# Most bases have one driven axle, and turn just where their odometry says.
_PRIOR = (_CANDIDATES_M / 0.15) ** 2 / 2 - np.where(_CANDIDATES_M == 0, math.log(30), 0)
_MIN_TURN_RAD = 0.4  # the least turn at which the candidates differ by more than noise
_LEAST_M = 0.06  # a smaller offset could be due to a late stamp or a badly measured mount
_SLIP = 0.2  # as a fraction of the turn
_FIRST_TURNS, _REST_S = 15, 5.0  # after the first turns, learn only once in this time
_DECAY = 0.97  # old evidence decays by this at each turn, since a load can shift the pivot
_SPIN_M = 0.2  # about half a track: on a tighter radius the inner wheels run backward


class Pivot:
    """Scores candidate pivots by how well each aligns the views before and after a turn."""

    def __init__(self, ahead_m: float = 0.0, doubt_m: float = 0.0) -> None:
        if not (abs(ahead_m) <= _MOST_M and 0 <= doubt_m <= 2 * _MOST_M):
            raise ValueError('pivots_m is out of range')
        self.ahead_m, self.doubt_m = ahead_m, doubt_m  # ahead of odometry's turning centre
        self._misfits = np.zeros(len(_CANDIDATES_M))
        if ahead_m:  # it was learned in an earlier run
            self._misfits += ((_CANDIDATES_M - ahead_m) / 0.03) ** 2 / 2
        self._turns, self._rests_until_s = 0, -math.inf

    @property
    def drift_m_per_rad(self) -> float:
        """The position error per radian turned, from the fit's error and from varying skid."""
        return math.hypot(1.5 * self.doubt_m, self.ahead_m / 4) if self.ahead_m else 0.0

    def learn(self, before: PlacedImage, image: PlacedImage, robot: Pose, places: Points) -> None:
        """Update the estimate by matching a view's hits to a view from before the turn."""
        if image.time_s < self._rests_until_s:
            return
        self._turns += 1
        self._rests_until_s = image.time_s + (_REST_S if self._turns >= _FIRST_TURNS else 0.0)
        turn_rad = image.pose.heading_rad - before.pose.heading_rad
        swing = cmath.rect(1, robot.heading_rad - turn_rad) - cmath.rect(1, robot.heading_rad)
        shifts = np.asarray((_CANDIDATES_M - self.ahead_m) * swing, np.complex128)
        self._misfits *= _DECAY
        self._misfits += shift_costs(before, robot.place, places, shifts, abs(turn_rad) * _SLIP)
        likely_m = round(self._expected(_CANDIDATES_M), 2)
        self.ahead_m = likely_m if abs(likely_m) > _LEAST_M else 0.0
        self.doubt_m = round(math.sqrt(self._expected((_CANDIDATES_M - self.ahead_m) ** 2)), 3)

    def _expected(self, values: Numbers) -> float:
        costs = self._misfits + _PRIOR
        return float(np.average(values, weights=np.exp(costs.min() - costs)))


class Pivots:
    """Holds one pivot for curves and one for spins, since a base skids differently in each."""

    def __init__(self, stored: Sequence[Sequence[float]] = ((), ())) -> None:
        self._in_curves, self._in_spins = (Pivot(*each) for each in stored)
        self._judged_s = -math.inf

    def of(self, way: complex, turn: float) -> Pivot:
        """Return the pivot that applies to this step or velocity."""
        return self._in_spins if abs(way) < _SPIN_M * abs(turn) else self._in_curves

    def learn(
        self, past: Sequence[PlacedImage], image: PlacedImage, robot: Pose, places: Points
    ) -> None:
        """Learn from the last view before a turn, once for each turn."""
        for before in reversed(past):
            turn_rad = image.pose.heading_rad - before.pose.heading_rad
            if before.time_s >= self._judged_s and abs(turn_rad) > _MIN_TURN_RAD:
                self._judged_s = image.time_s
                way = robot.place - before.pose.then(robot.seen_from(image.pose)).place
                self.of(way, turn_rad).learn(before, image, robot, places)
                return

    def as_json(self) -> list[list[float]]:
        """Return what the constructor takes."""
        return [[each.ahead_m, each.doubt_m] for each in (self._in_curves, self._in_spins)]
