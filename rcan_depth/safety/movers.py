"""Finds the things that move in one sensor's views, and how fast.

A thing moves if its track does, and it also stands where the sensor saw nothing a moment ago.
Noise passes the first test at times, and so does a wall that slides through the view; neither
passes the second.
"""

from __future__ import annotations

from bisect import bisect
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from rcan_depth.geometry import Numbers
from rcan_depth.safety.things import find_things
from rcan_depth.safety.track import TOP_SPEED_MPS, WINDOW_S, Track
from rcan_depth.safety.visibility import Hits, Look

_EARLIER_S = (0.25, 0.9, 2.2)  # the ages of the views that a hit is held against
_LOST_S = 0.35
_COAST_S = 2.0  # a mover that leaves the view is taken to walk on
_PLAIN_VIEW_M = 0.4
_STEP_M = 0.25
_SHIFTS = np.array([[0], [-1], [-0.5], [0.5], [1]])
_NO_MATCH_M = 1e3


class Mover(NamedTuple):
    """A disc and its velocity."""

    place: complex
    velocity: complex
    radius_m: float


class Tracker:
    """Works in the frame of the robot's best estimate, so its own motion drops out."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._tracks: list[Track] = []
        self._looks: deque[tuple[float, Look]] = deque()

    def movers(self, now_s: float) -> list[Mover]:
        """List what is moving, at its place at this time."""
        return [
            Mover(track.place_at(now_s), track.velocity, track.radius_m)
            for track in self._tracks
            if track.is_moving and now_s - track.times_s[-1] < _COAST_S
        ]

    def moved(self) -> list[int]:
        """List the tracks that have been seen moving."""
        return [track.number for track in self._tracks if track.has_moved]

    def observe(self, time_s: float, look: Look, hits: Hits, slack: float) -> Numbers:
        """Return the track of each hit that is only passing if its track moves, or 0.

        `slack` is the share of the robot's own motion by which its estimate may be off.
        """
        self._tracks = [
            track
            for track in self._tracks
            if time_s - track.times_s[-1] < (_COAST_S if track.has_moved else _LOST_S)
        ]
        things, thing_of_beam = find_things(look)
        tracks = self._match(time_s, [thing.place for thing in things])
        are_suspect = [
            track.extend(time_s, thing) for track, thing in zip(tracks, things, strict=True)
        ]
        numbers, are_new_there = np.zeros(len(hits.beams)), [False] * len(tracks)
        if any(are_suspect):
            owners = thing_of_beam[hits.beams]
            is_part = np.array([*are_suspect, False])[owners]
            is_part &= hits.ranges_m < look.view.nearest_m[hits.beams] + 0.3
            owners, have_moved = owners[is_part], np.array([track.has_moved for track in tracks])
            ages_s = _EARLIER_S if have_moved.any() else _EARLIER_S[:-1]
            parts = hits.only(is_part)
            was_free, was_there = self._look_back(time_s, look, parts, ages_s, slack)
            intruders, sizes = (
                np.bincount(of, minlength=len(tracks)) for of in (owners[was_free], owners)
            )
            are_new_there = (intruders > np.maximum(0.15 * sizes, 1)).tolist()
            is_passing = was_free | (have_moved[owners] & ~was_there)
            passing = np.array([track.number for track in tracks])[owners] * is_passing
            for track in filter(lambda each: each.is_moving, self._tracks):
                # A leg that parts from its track, as at the edge of the view, walks on too.
                is_on = np.abs(parts.places - track.place_at(time_s)) < track.radius_m + _STEP_M
                passing[is_on & ~is_passing & ~was_there] = track.number
            numbers[is_part] = passing
        for track, is_new_there in zip(tracks, are_new_there, strict=True):
            track.judge(time_s, intrudes=is_new_there)
        self._stop_coasting_in_view(time_s, look)
        self._keep(time_s, look)
        return numbers

    def _keep(self, time_s: float, look: Look) -> None:
        looks = self._looks
        if not looks or time_s - looks[-1][0] > _EARLIER_S[0] / 3:
            looks.append((time_s, look))
        while len(looks) > 1 and time_s - looks[1][0] >= _EARLIER_S[-1]:
            looks.popleft()

    def _stop_coasting_in_view(self, time_s: float, look: Look) -> None:
        """Give up a lost mover whose place is plainly empty."""
        if lost := [t for t in self._tracks if t.is_moving and time_s - t.times_s[-1] > _LOST_S]:
            inside, beams, ranges_m = look.beams_to(np.array([t.place_at(time_s) for t in lost]))
            is_empty = (ranges_m > _PLAIN_VIEW_M) & (look.view.nearest_m[beams] > ranges_m + 0.3)
            for index in inside[is_empty]:
                lost[index].is_moving = False

    def _match(self, time_s: float, places: list[complex]) -> list[Track]:
        """Give each thing a track, by the assignment with the least squared distance in all."""
        matched: dict[int, Track] = {}
        if self._tracks and places:
            expected = np.array([track.place_at(time_s) for track in self._tracks])
            ages_s = np.array([min(time_s - t.times_s[-1], _LOST_S) for t in self._tracks])
            # A walker's track hops from one leg to the other.
            hops_m = np.array([_STEP_M * (1 + 1.5 * track.is_moving) for track in self._tracks])
            misses_m = np.abs(np.array(places)[:, None] - expected)
            costs = np.where(misses_m < hops_m + TOP_SPEED_MPS * ages_s, misses_m**2, _NO_MATCH_M)
            for thing, track in zip(*linear_sum_assignment(costs), strict=True):
                if costs[thing, track] < _NO_MATCH_M:
                    matched[thing] = self._tracks[track]
        for thing in set(range(len(places))) - matched.keys():
            matched[thing] = Track(next(self._numbers))
            self._tracks.append(matched[thing])
        return [matched[thing] for thing in range(len(places))]

    def _look_back(
        self, time_s: float, look: Look, hits: Hits, ages_s: tuple[float, ...], slack: float
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Say where the hits' places were free, and where taken, in a view of one of these ages."""
        looks, (was_free, was_there) = self._looks, np.zeros((2, len(hits.places)), bool)
        times_s = [at_s for at_s, _ in looks]
        for index in {max(bisect(times_s, time_s - age_s) - 1, 0) for age_s in ages_s if looks}:
            past, ranges_m = looks[index][1], hits.ranges_m
            step = look.pose.seen_from(past.pose)
            # Were the robot a little off its estimate, a fixed thing would seem to have shifted.
            off_m = 0.03 + slack * (abs(step.place) + ranges_m * abs(step.heading_rad))
            across = 1j * (hits.places - past.pose.place)
            places = hits.places + across * (off_m / (np.abs(across) + 1e-6)) * _SHIFTS
            heights_m = np.concatenate([hits.heights_m] * len(_SHIFTS))
            room_m = past.room_beyond_m(past.beams_to(places.ravel()), heights_m).reshape(
                places.shape
            )
            noise_m = off_m + 0.04 + 0.012 * ranges_m**2
            was_free |= (np.fmin.reduce(room_m) > noise_m) & ~np.isnan(room_m[0])
            if time_s - times_s[index] > WINDOW_S:
                is_taken = np.abs(room_m[0]) < noise_m
                for place, _, radius_m in self.movers(
                    times_s[index]
                ):  # a slow one was there itself
                    is_taken &= np.abs(hits.places - place) > radius_m + _STEP_M
                was_there |= is_taken
        return was_free, was_there
