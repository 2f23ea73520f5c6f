"""The robot's recent poses in the map: an estimate of its motion, less the slip that views show."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Sequence

from rcan_depth.base.pivot import Pivots
from rcan_depth.geometry import Points, Pose
from rcan_depth.mapping.alignment import heading_error
from rcan_depth.mapping.placed_image import PlacedImage

_KEPT, _SPACING_S = 24, 0.03
# Odometry's heading error, as a standard deviation: a share of each turn, and so much a metre.
_SLIP, _VEER_RADPM = 0.1, 0.03
_LEAST_RAD = 0.003  # a smaller error is not worth a search
# Small errors add up until they show, if views are compared with one that is this much earlier.
_REFERENCE_S = 0.38


class Poses:
    """Follows the estimate, and corrects its heading by fitting each image to an earlier one."""

    def __init__(self, estimate: Pose, pivots: Pivots) -> None:
        self.now = self._estimate = estimate
        self._past: deque[tuple[float, Pose]] = deque(maxlen=_KEPT)
        self._now_s = -math.inf
        self._pivots = pivots

    def follow(self, now_s: float, estimate: Pose) -> None:
        """Take the step that the estimate has taken."""
        if estimate != self._estimate:
            place, turn_rad = estimate.seen_from(self._estimate)
            swing = self._pivots.of(place, turn_rad).ahead_m * (1 - cmath.rect(1, turn_rad))
            self.now = self.now.then(Pose(place + swing, turn_rad))
        self._now_s, self._estimate = now_s, estimate
        if self._past and now_s == self._past[-1][0]:
            self._past.pop()
        if not self._past or now_s - self._past[-1][0] > _SPACING_S:
            self._past.append((now_s, self.now))

    def at(self, time_s: float) -> Pose:
        """Return the pose at a recent time."""
        after_s, after = self._now_s, self.now
        for before_s, before in reversed(self._past):
            if time_s >= after_s:
                break
            if before_s <= time_s:
                share = (time_s - before_s) / (after_s - before_s)
                return Pose(
                    before.place + (after.place - before.place) * share,
                    before.heading_rad + (after.heading_rad - before.heading_rad) * share,
                )
            after_s, after = before_s, before
        return after

    def align(self, past: Sequence[PlacedImage], image: PlacedImage, places: Points) -> bool:
        """Correct the heading, so that a view's hits fit an earlier view. Say if it changed."""
        before = past[-1]
        step_m = abs(image.pose.place - before.pose.place)
        # Not from the views' own poses, in which another sensor's corrections pass for a turn.
        turn_rad = self.at(image.time_s).heading_rad - self.at(before.time_s).heading_rad
        deviation_rad = math.hypot(_SLIP * turn_rad, _VEER_RADPM * step_m)
        if deviation_rad < _LEAST_RAD or not len(places):
            return False
        robot = self.at(image.time_s)
        self._pivots.learn(past, image, robot, places)
        reference = next((old for old in past if image.time_s - old.time_s < _REFERENCE_S), before)
        error_rad = heading_error(reference, robot.place, places, deviation_rad, step_m / 3)
        self._rotate(robot.place, error_rad)
        return True

    def _rotate(self, centre: complex, angle_rad: float) -> None:
        turn = cmath.rect(1, angle_rad)

        def rotated(pose: Pose) -> Pose:
            return Pose(centre + (pose.place - centre) * turn, pose.heading_rad + angle_rad)

        self.now = rotated(self.now)
        self._past = deque([(at_s, rotated(pose)) for at_s, pose in self._past], _KEPT)
