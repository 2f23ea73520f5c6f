"""One thing's places over time, and the velocity that they show."""

from __future__ import annotations

import cmath
import math
from bisect import bisect_left
from dataclasses import dataclass, field

from rcan_depth.safety.things import LEG_RADIUS_M, Thing

TOP_SPEED_MPS = 3.0
STEP_M = 0.25  # from the middle of a walker to a leg
_PERSON_M = 0.2  # nobody is narrower, however little of them shows
_SETTLED_M = 0.1
_CUT_M = 0.15  # by how much the middle of what the view's edge leaves may be off
_SWING_S = 0.18  # a leg gets as far ahead of the body as the body goes in this time
_WIDENING_MPS = 0.3  # any faster, and one noisy frame widens a passer-by
_MOVING_MPS, _HALTED_MPS = 0.25, 0.15
# A velocity is fitted over these times. A lone leg needs a step, and a mover's steps even out.
_SHORTEST_S, _LONE_LEG_S, _WINDOW_S, _STRIDE_S = 0.18, 0.45, 0.55, 0.85
# Legs hide each other by turns, and so seem to sway. A heading stands until it is off by more.
_HEADING_S, _SWAY_MPS = 1.8, 0.4
_BRISK_WALK_MPS = 1.9  # until a whole stride has shown, what is faster may be a swinging leg


@dataclass
class Track:
    """It moves while it is fast enough, and has lately stood where nothing was."""

    number: int
    times_s: list[float] = field(default_factory=list)
    places: list[complex] = field(default_factory=list)
    shown: list[complex] = field(default_factory=list)  # the places of what showed of it
    radius_m: float = _PERSON_M
    velocity: complex = 0j
    intruded_s: float = -math.inf
    first_moved_s: float = math.inf
    stood_s: float = -math.inf  # when it was last seen to stand, if it had never moved
    stood_on: tuple[complex, ...] = ()  # its parts then, if that was a moment ago
    is_moving: bool = False
    was_whole: bool = False

    @property
    def has_moved(self) -> bool:
        """Whether it was ever moving."""
        return self.first_moved_s < math.inf

    @property
    def may_be_moving(self) -> bool:
        """Whether it is too new to tell, has moved before, or seems to."""
        return self._is_new or self.has_moved or abs(self.velocity) > _MOVING_MPS

    @property
    def reach_m(self) -> float:
        """From its middle to as far as a leg gets."""
        return self.radius_m + STEP_M

    def place_at(self, time_s: float) -> complex:
        """Return where it was, or is expected."""
        index = min(bisect_left(self.times_s, time_s), len(self.places) - 1)
        return self.places[index] + self.velocity * self.is_moving * (time_s - self.times_s[index])

    def extend(self, time_s: float, thing: Thing) -> None:
        """Fit the velocity anew."""
        place, radius_m = thing.place, thing.radius_m
        if self.is_moving and self._has_halted(time_s, place):
            self.places = [place] * len(self.places)
        elif self.is_moving:
            place = self._middle_of(time_s, thing)
            radius_m = min(radius_m, self.radius_m + _WIDENING_MPS * (time_s - self.times_s[-1]))
        self.radius_m, self.velocity = max(radius_m, _PERSON_M), 0j
        self.was_whole |= not thing.is_cut and thing.radius_m > LEG_RADIUS_M
        self.times_s.append(time_s)
        self.places.append(place)
        self.shown.append(thing.place)
        old = self._first_within(_HEADING_S)
        del self.times_s[:old], self.places[:old], self.shown[:old]
        first = self._first_within(_STRIDE_S if self.is_moving else _WINDOW_S)
        least_m = _MOVING_MPS / 2 * (time_s - self.times_s[first])
        if not self._is_new and abs(place - self.places[first]) > least_m:
            self.velocity = self._steadied(self._fit(first))
        is_settled = (
            time_s - self.times_s[0] > _WINDOW_S and abs(place - self.places[0]) < _SETTLED_M
        )
        if is_settled and not (self.velocity or self.has_moved):
            self.stood_s, self.stood_on = time_s, thing.fronts
        elif time_s - self.stood_s > _STRIDE_S:
            self.stood_on = ()

    def judge(self, time_s: float, *, intrudes: bool) -> None:
        """Decide whether it moves."""
        if intrudes:
            self.intruded_s = time_s
        least_mps = _HALTED_MPS if self.is_moving else _MOVING_MPS
        is_fast = least_mps < abs(self.velocity) < TOP_SPEED_MPS
        self.is_moving = is_fast and time_s - self.intruded_s < _WINDOW_S
        if self.is_moving:
            self.first_moved_s = min(self.first_moved_s, time_s)

    @property
    def _is_new(self) -> bool:
        shortest_s = _SHORTEST_S if self.was_whole else _LONE_LEG_S
        return len(self.places) < 3 or self.times_s[-1] - self.times_s[0] < shortest_s

    def _has_halted(self, time_s: float, place: complex) -> bool:
        """Say whether what shows of it has stood for longer than a foot does in a step."""
        first = bisect_left(self.times_s, time_s - _WINDOW_S) - 1
        return first >= 0 and all(abs(at - place) < _SETTLED_M / 2 for at in self.shown[first:])

    def _middle_of(self, time_s: float, thing: Thing) -> complex:
        """Return the place nearest to the expected one, for a person of whom this much shows."""
        hidden_m = max(_PERSON_M - thing.radius_m, 0)
        across_m = hidden_m + _CUT_M * (thing.is_cut and self.was_whole)
        along_m = across_m + _SWING_S * abs(self.velocity) * hidden_m / (_PERSON_M - LEG_RADIUS_M)
        heading = self.velocity / abs(self.velocity)
        off = (self.place_at(time_s) - thing.place) / heading
        return thing.place + complex(_clip(off.real, along_m), _clip(off.imag, across_m)) * heading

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
        whole = self._fit(0)
        # A track that has only just set off, or turned back, has no heading to keep.
        if abs(recent) < _MOVING_MPS or abs(whole) < max(_MOVING_MPS, 0.7 * abs(recent)):
            return recent
        heading = whole / abs(whole)
        along = recent / heading
        return along.real * heading if abs(along.imag) < _SWAY_MPS else recent


def _clip(value: float, most: float) -> float:
    return min(max(value, -most), most)
