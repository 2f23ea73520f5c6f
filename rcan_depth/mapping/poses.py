"""The robot's recent poses in the map: an estimate of its motion, less the slip that views show."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Sequence

from rcan_depth.base.pivot import Pivots
from rcan_depth.geometry import Points, Pose
from rcan_depth.mapping.alignment import heading_error
from rcan_depth.mapping.placed_image import STAMP_S, PlacedImage

_KEPT, _SPACING_S = 24, 0.03
# Standard deviations. Wheels slip in a turn by a share that lasts, as from a wrong track width,
# and by one that varies.
_LASTING_SLIP, _VARYING_SLIP, _MOST_SLIP = 0.15, 0.1, 0.5
_VEER_RADPM = 0.03  # of the heading, on a straight way
# Small errors add up until they show, if views are held against one that is this much earlier.
_REFERENCE_S, _REFERENCE_RAD = 0.38, 0.4
_LEAST_RAD, _LEAST_HITS = 0.003, 8


class Poses:
    """Follows the estimate, and corrects its heading by fitting each image to an earlier one."""

    def __init__(self, estimate: Pose, pivots: Pivots) -> None:
        self.now = self._estimate = estimate
        self._past: deque[tuple[float, Pose]] = deque(maxlen=_KEPT)
        self._now_s = -math.inf
        self._slip, self._slip_variance = 0.0, _LASTING_SLIP**2
        self._pivots = pivots

    def follow(self, now_s: float, estimate: Pose) -> None:
        """Take the step that the estimate has taken."""
        if estimate != self._estimate:
            place, turn_rad = estimate.seen_from(self._estimate)
            turn_rad *= 1 + self._slip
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
        variance = (self._slip_variance + _VARYING_SLIP**2) * turn_rad**2
        # Where the turning rate changes, a stamp that is off shifts the two views differently.
        late_rad = turn_rad + self.at(before.time_s - STAMP_S).heading_rad
        late_rad -= self.at(image.time_s - STAMP_S).heading_rad
        variance += (_VEER_RADPM * step_m) ** 2 + (2 * late_rad) ** 2
        if variance < _LEAST_RAD**2 or len(places) < _LEAST_HITS:
            return False
        centre, deviation_rad = self.at(image.time_s).place, math.sqrt(variance)
        self._pivots.learn(past, image, self.at(image.time_s), places)
        error_rad, left = heading_error(
            _reference(past, image), centre, places, deviation_rad, step_m / 3
        )

        # Of the error, the lasting slip takes its share, as in a Kalman filter.
        gain = self._slip_variance * turn_rad / variance
        usual_rad = min(max(error_rad, -2 * deviation_rad), 2 * deviation_rad)
        self._slip = min(max(self._slip + gain * usual_rad, -_MOST_SLIP), _MOST_SLIP)
        self._slip_variance *= 1 - gain * turn_rad * max(1 - left / variance, 0)
        self._slip_variance = max(self._slip_variance, (_VARYING_SLIP / 4) ** 2)
        self._rotate(centre, error_rad)
        return True

    def _rotate(self, centre: complex, angle_rad: float) -> None:
        turn = cmath.rect(1, angle_rad)

        def rotated(pose: Pose) -> Pose:
            return Pose(centre + (pose.place - centre) * turn, pose.heading_rad + angle_rad)

        self.now = rotated(self.now)
        self._past = deque([(at_s, rotated(pose)) for at_s, pose in self._past], _KEPT)


def _reference(past: Sequence[PlacedImage], image: PlacedImage) -> PlacedImage:
    def is_close(other: PlacedImage) -> bool:
        turn_rad = abs(image.pose.heading_rad - other.pose.heading_rad)
        return image.time_s - other.time_s < _REFERENCE_S and turn_rad < _REFERENCE_RAD

    return next(filter(is_close, past), past[-1])
