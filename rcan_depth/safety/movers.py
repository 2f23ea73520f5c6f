"""Finds the things that move in one sensor's views, and how fast.

A thing moves if its track does, and it also stands where the sensor saw nothing a moment ago.
Noise passes the first test at times, and so does a wall that slides through the view; neither
passes the second.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from rcan_depth.geometry import Numbers, Points
from rcan_depth.safety.surroundings import Hits
from rcan_depth.safety.visibility import Look

_RANGE_M = 7.0
_MAX_WIDTH_M = 1.3
_MAX_THINGS = 24
_TOP_SPEED_MPS = 3.0
_MOVING_MPS = 0.25
_WINDOW_S, _SHORTEST_WINDOW_S = 0.55, 0.18
_EARLIER_S = (0.25, 0.9)  # the ages of the views that a hit is held against
_LOST_S = 0.35
_COAST_S = 2.0  # a mover that leaves the view is taken to walk on
_PLAIN_VIEW_M = 0.4
_NO_MATCH_M = 1e3


class Mover(NamedTuple):
    """A disc and its velocity."""

    place: complex
    velocity: complex
    radius_m: float


@dataclass
class _Track:
    number: int
    history: deque[tuple[float, complex]] = field(default_factory=deque)
    radius_m: float = 0.0
    velocity: complex = 0j
    intruded_s: float = -math.inf
    has_moved: bool = False
    is_moving: bool = False

    def place_at(self, time_s: float) -> complex:
        seen_s, place = self.history[-1]
        return place + self.velocity * self.is_moving * (time_s - seen_s)

    def extend(self, time_s: float, place: complex, radius_m: float, *, intrudes: bool) -> None:
        history = self.history
        history.append((time_s, place))
        while time_s - history[0][0] > _WINDOW_S and len(history) > 3:
            history.popleft()
        self.radius_m = radius_m
        if intrudes:
            self.intruded_s = time_s
        is_long_enough = len(history) > 2 and time_s - history[0][0] >= _SHORTEST_WINDOW_S
        if is_long_enough and time_s - self.intruded_s < _WINDOW_S:
            mean_s = sum(at_s for at_s, _ in history) / len(history)
            spread = sum((at_s - mean_s) ** 2 for at_s, _ in history)
            self.velocity = sum((at_s - mean_s) * at for at_s, at in history) / spread
        else:
            self.velocity = 0j
        self.is_moving = _MOVING_MPS < abs(self.velocity) < _TOP_SPEED_MPS
        self.has_moved |= self.is_moving


class Tracker:
    """Works in the frame of the robot's best estimate, so its own motion drops out."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._tracks: list[_Track] = []
        self._looks: deque[tuple[float, Look]] = deque()

    def movers(self, now_s: float) -> list[Mover]:
        """List what is moving now."""
        return [
            Mover(track.place_at(now_s), track.velocity, track.radius_m)
            for track in self._tracks
            if track.is_moving and now_s - track.history[-1][0] < _COAST_S
        ]

    def moved(self) -> list[int]:
        """List the tracks that have been seen moving."""
        return [track.number for track in self._tracks if track.has_moved]

    def observe(self, time_s: float, look: Look, hits: Hits, slack: float) -> Numbers:
        """Return the track of each hit that stands where nothing stood, or 0.

        `slack` is the share of the robot's own motion by which its estimate may be off.
        """
        self._tracks = [
            track
            for track in self._tracks
            if time_s - track.history[-1][0] < (_COAST_S if track.has_moved else _LOST_S)
        ]
        thing_of_beam, places, radii_m = _things(look)
        things = thing_of_beam[hits.beams]
        is_part = (things >= 0) & (hits.ranges_m < look.view.nearest_m[hits.beams] + 0.3)
        intrudes = self._intrudes(time_s, look, hits, np.flatnonzero(is_part), slack)
        intruders = np.bincount(things[intrudes], minlength=len(places))
        sizes = np.bincount(things[is_part], minlength=len(places))

        numbers = [0] * (len(places) + 1)
        for index, track in enumerate(self._match(time_s, places)):
            is_new_there = bool(intruders[index] > max(0.15 * sizes[index], 1))
            track.extend(time_s, complex(places[index]), radii_m[index], intrudes=is_new_there)
            numbers[index] = track.number
        self._stop_coasting_in_view(time_s, look)
        return np.asarray(np.array(numbers)[things] * intrudes)

    def _stop_coasting_in_view(self, time_s: float, look: Look) -> None:
        """Give up a lost mover whose place is plainly empty."""
        if lost := [t for t in self._tracks if t.is_moving and time_s - t.history[-1][0] > _LOST_S]:
            inside, beams, ranges_m = look.beams_to(np.array([t.place_at(time_s) for t in lost]))
            is_empty = (ranges_m > _PLAIN_VIEW_M) & (look.view.nearest_m[beams] > ranges_m + 0.3)
            for index in inside[is_empty]:
                lost[index].is_moving = False

    def _match(self, time_s: float, places: Points) -> list[_Track]:
        """Give each thing a track, by the assignment with the least squared distance in all."""
        matched: dict[int, _Track] = {}
        if self._tracks and len(places):
            expected = np.array([track.place_at(time_s) for track in self._tracks])
            ages_s = np.array([min(time_s - t.history[-1][0], _LOST_S) for t in self._tracks])
            misses_m = np.abs(places[:, None] - expected)
            costs = np.where(misses_m < 0.25 + _TOP_SPEED_MPS * ages_s, misses_m**2, _NO_MATCH_M)
            for thing, track in zip(*linear_sum_assignment(costs), strict=True):
                if costs[thing, track] < _NO_MATCH_M:
                    matched[thing] = self._tracks[track]
        for thing in set(range(len(places))) - matched.keys():
            matched[thing] = _Track(next(self._numbers))
            self._tracks.append(matched[thing])
        return [matched[thing] for thing in range(len(places))]

    def _intrudes(
        self, time_s: float, look: Look, hits: Hits, which: NDArray[np.intp], slack: float
    ) -> NDArray[np.bool_]:
        looks, intrudes = self._looks, np.zeros(len(hits.places), bool)
        while len(looks) > 1 and time_s - looks[1][0] >= _EARLIER_S[-1]:
            looks.popleft()
        earlier = {
            max(
                (index for index, (at_s, _) in enumerate(looks) if time_s - at_s >= age_s),
                default=0,
            )
            for age_s in _EARLIER_S
        }
        for index in earlier if looks and len(which) else ():
            past = looks[index][1]
            step, ranges_m = look.pose.seen_from(past.pose), hits.ranges_m[which]
            # Were the robot a little off its estimate, a fixed thing would seem to have shifted.
            off_m = 0.03 + slack * (abs(step.place) + ranges_m * abs(step.heading_rad))
            across = 1j * (hits.places[which] - past.pose.place)
            across *= off_m / np.abs(across).clip(1e-6)
            places = (
                hits.places[which] + across * np.array([[-1], [-0.5], [0], [0.5], [1]])
            ).ravel()
            room_m = past.room_beyond_m(places, np.tile(hits.heights_m[which], 5), 0.0).reshape(
                5, -1
            )
            is_free = np.fmin.reduce(room_m) > off_m + 0.04 + 0.012 * ranges_m**2
            intrudes[which[is_free & ~np.isnan(room_m[2])]] = True
        looks.append((time_s, look))
        return intrudes


def _things(look: Look) -> tuple[NDArray[np.intp], Points, list[float]]:
    """Cut the nearest ranges into things no wider than a person or two, and number their beams."""
    nearest_m = look.view.nearest_m
    thing_of_beam = np.full(len(nearest_m), -1)
    beams = np.flatnonzero(nearest_m < _RANGE_M)
    if not len(beams):
        return thing_of_beam, np.empty(0, complex), []
    ranges_m = nearest_m[beams]
    places = look.places_at(beams, ranges_m)
    is_start = np.ones(len(beams), bool)
    is_start[1:] = np.abs(places[1:] - places[:-1]) > 0.15 + 0.06 * ranges_m[1:]
    starts = np.flatnonzero(is_start)
    ends = np.append(starts[1:], len(beams))
    widths_m = np.abs(places[ends - 1] - places[starts])
    kept = np.flatnonzero((widths_m < _MAX_WIDTH_M) & (ends - starts > 1))
    kept = kept[np.argsort(ranges_m[starts[kept]])[:_MAX_THINGS]]

    numbers = np.full(len(starts), -1)
    numbers[kept] = np.arange(len(kept))
    thing_of_beam[beams] = numbers[is_start.cumsum() - 1]
    fronts = (np.add.reduceat(places, starts) / (ends - starts))[kept]
    radii_m = (widths_m[kept] / 2).clip(0.1, 0.35)
    # Only the near side shows; the middle of a person lies behind it.
    middles = fronts + 0.1 * np.exp(1j * np.angle(fronts - look.pose.place))
    return thing_of_beam, middles, radii_m.tolist()
