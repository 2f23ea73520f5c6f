"""Learns where the base really turns. One that skids swings aside, and its odometry cannot tell."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence

import numpy as np

from rcan_depth.geometry import Numbers, Points, Pose
from rcan_depth.mapping.alignment import shift_costs
from rcan_depth.mapping.placed_image import PlacedImage

_MOST_M = 0.25
_TRIALS_M = np.linspace(-_MOST_M, _MOST_M, 11)
# Most bases have one driven axle, and turn just where their odometry says.
_PRIOR = (_TRIALS_M / 0.15) ** 2 / 2 - math.log(30) * (_TRIALS_M == 0)
_TELLING_RAD = 0.4  # a turn that moves the trials apart by a sensor's noise
_LEAST_M = 0.06  # a late stamp, or a mount that is measured badly, feigns as much
_SLIP = 0.2  # of a turn
_FIRST_TURNS, _REST_S = 15, 5.0  # after those, a sample of the turns is enough
_KEPT = 0.97  # of the evidence, at each turn, since a load can shift the pivot
_SPIN_M = 0.2  # about half a track: on a tighter radius the inner wheels run backward


class Pivot:
    """Each trial gathers the misfit that the views of every turn would have had with it."""

    def __init__(self, ahead_m: float = 0.0, doubt_m: float = 0.0) -> None:
        if not (abs(ahead_m) <= _MOST_M and 0 <= doubt_m <= 2 * _MOST_M):
            raise ValueError('pivots_m is out of range')
        self.ahead_m, self.doubt_m = ahead_m, doubt_m  # ahead of odometry's turning centre
        self._misfits = ((_TRIALS_M - ahead_m) / 0.03) ** 2 / 2 * bool(ahead_m)
        self._turns, self._rests_until_s = 0, -math.inf

    @property
    def drift_m_per_rad(self) -> float:
        """How far a turn may take a skidding base astray: the fit errs, and no skids are alike."""
        return math.hypot(1.5 * self.doubt_m, self.ahead_m / 4) if self.ahead_m else 0.0

    def learn(self, before: PlacedImage, image: PlacedImage, robot: Pose, places: Points) -> None:
        """Hold a view's hits against a view from before a turn."""
        if image.time_s < self._rests_until_s:
            return
        self._turns += 1
        self._rests_until_s = image.time_s + _REST_S * (self._turns >= _FIRST_TURNS)
        turn_rad = image.pose.heading_rad - before.pose.heading_rad
        swing = cmath.rect(1, robot.heading_rad - turn_rad) - cmath.rect(1, robot.heading_rad)
        shifts = np.asarray((_TRIALS_M - self.ahead_m) * swing, np.complex128)
        self._misfits *= _KEPT
        self._misfits += shift_costs(before, robot.place, places, shifts, abs(turn_rad) * _SLIP)
        likely_m = round(self._expected(_TRIALS_M), 2)
        self.ahead_m = likely_m if abs(likely_m) > _LEAST_M else 0.0
        self.doubt_m = round(math.sqrt(self._expected((_TRIALS_M - self.ahead_m) ** 2)), 3)

    def _expected(self, values: Numbers) -> float:
        costs = self._misfits + _PRIOR
        return float(np.average(values, weights=np.exp(costs.min() - costs)))


class Pivots:
    """A base skids otherwise in a spin than in a curve, so each has a pivot of its own."""

    def __init__(self, stored: Sequence[Sequence[float]] = ((), ())) -> None:
        self._in_curves, self._in_spins = (Pivot(*each) for each in stored)
        self._judged_s = -math.inf

    def of(self, way: complex, turn: float) -> Pivot:
        """Return the one that holds for a step, or for a velocity."""
        return self._in_spins if abs(way) < _SPIN_M * abs(turn) else self._in_curves

    def learn(
        self, past: Sequence[PlacedImage], image: PlacedImage, robot: Pose, places: Points
    ) -> None:
        """Learn from the last view before a turn, once for each turn."""
        for before in reversed(past):
            turn_rad = image.pose.heading_rad - before.pose.heading_rad
            if before.time_s >= self._judged_s and abs(turn_rad) > _TELLING_RAD:
                self._judged_s = image.time_s
                way = robot.place - before.pose.then(robot.seen_from(image.pose)).place
                self.of(way, turn_rad).learn(before, image, robot, places)
                return

    def as_json(self) -> list[list[float]]:
        """Return what the constructor takes."""
        return [[each.ahead_m, each.doubt_m] for each in (self._in_curves, self._in_spins)]
