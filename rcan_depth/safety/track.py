"""One thing's places over time, and the velocity that they show."""

from __future__ import annotations

import cmath
import math
from bisect import bisect_left
from dataclasses import dataclass, field

from rcan_depth.safety.things import Thing

TOP_SPEED_MPS = 3.0
WINDOW_S = 0.55
_SHORTEST_WINDOW_S = 0.18
_MOVING_MPS = 0.25
_STRIDE_S = 0.85  # a mover's speed is fitted over this long, so that its steps even out
# Legs hide each other by turns, and so seem to sway. A heading stands until it is off by more.
_HEADING_S, _SWAY_MPS = 1.8, 0.4
_SHRINK_MPS = 0.5  # any slower, and a passer-by stays as wide as their longest stride
_BRISK_WALK_MPS = 1.9  # until a whole stride has shown, what is faster may be a swinging leg


@dataclass
class Track:
    """It moves while it is fast enough, and has lately stood where nothing was."""

    number: int
    times_s: list[float] = field(default_factory=list)
    places: list[complex] = field(default_factory=list)
    radius_m: float = 0.0
    velocity: complex = 0j
    intruded_s: float = -math.inf
    has_moved: bool = False
    is_moving: bool = False
    was_whole: bool = False

    def place_at(self, time_s: float) -> complex:
        """Return where it is expected."""
        return self.places[-1] + self.velocity * self.is_moving * (time_s - self.times_s[-1])

    def extend(self, time_s: float, thing: Thing) -> bool:
        """Fit the velocity anew. Say whether the thing may be moving, for all that is known."""
        place, radius_m, is_cut = thing
        if is_cut and self.was_whole and self.is_moving:
            # The middle of what still shows lags behind, and would seem to turn inward.
            expected = self.place_at(time_s)
            if abs(place - expected) < self.radius_m + 0.1:
                place, radius_m = expected, self.radius_m
        if self.is_moving:  # a leg that is hidden, or too near to show, has not gone
            radius_m = max(radius_m, self.radius_m - _SHRINK_MPS * (time_s - self.times_s[-1]))
        self.radius_m, self.velocity = radius_m, 0j
        self.was_whole |= not is_cut
        self.times_s.append(time_s)
        self.places.append(place)
        old = self._first_within(_HEADING_S)
        del self.times_s[:old], self.places[:old]
        if len(self.places) < 3 or time_s - self.times_s[0] < _SHORTEST_WINDOW_S:
            return True
        first = self._first_within(_STRIDE_S if self.is_moving else WINDOW_S)
        if abs(place - self.places[first]) > _MOVING_MPS / 2 * (time_s - self.times_s[first]):
            self.velocity = self._steadied(self._fit(first))
        return self.has_moved or abs(self.velocity) > _MOVING_MPS

    def judge(self, time_s: float, *, intrudes: bool) -> None:
        """Decide whether it moves."""
        if intrudes:
            self.intruded_s = time_s
        is_fast = _MOVING_MPS < abs(self.velocity) < TOP_SPEED_MPS
        self.is_moving = is_fast and time_s - self.intruded_s < WINDOW_S
        self.has_moved |= self.is_moving

    def _first_within(self, age_s: float) -> int:
        """Return the index of the oldest place of this age, or of the last three."""
        first = bisect_left(self.times_s, self.times_s[-1] - age_s)
        return max(min(first, len(self.times_s) - 3), 0)

    def _fit(self, first: int) -> complex:
        times_s, places = self.times_s[first:], self.places[first:]
        mean_s = sum(times_s) / len(times_s)
        offsets_s = [at_s - mean_s for at_s in times_s]
        moment = sum([offset_s * at for offset_s, at in zip(offsets_s, places, strict=True)])
        return moment / (sum([offset_s**2 for offset_s in offsets_s]) or math.inf)

    def _steadied(self, recent: complex) -> complex:
        if self.times_s[-1] - self.times_s[0] < _STRIDE_S:
            is_swing = _BRISK_WALK_MPS < abs(recent) < TOP_SPEED_MPS
            return cmath.rect(_BRISK_WALK_MPS, cmath.phase(recent)) if is_swing else recent
        if abs(recent) < _MOVING_MPS or abs(whole := self._fit(0)) < _MOVING_MPS:
            return recent
        heading = whole / abs(whole)
        along = recent / heading
        return along.real * heading if abs(along.imag) < _SWAY_MPS else recent
