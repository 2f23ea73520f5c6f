"""Finds the things that move in one sensor's views, and how fast.

A thing moves if its track does, and it also stands where the sensor saw nothing a moment ago.
Noise passes the first test at times, and so does a wall that slides through the view; neither
passes the second.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from rcan_depth.geometry import Numbers, Points
from rcan_depth.safety.hindsight import EARLIER_S, JUST_S, LATELY_S, PastLooks, was_free
from rcan_depth.safety.things import DEPTH_M, Thing, find_things
from rcan_depth.safety.track import STEP_M, TOP_SPEED_MPS, Track
from rcan_depth.safety.trail import Trail
from rcan_depth.safety.visibility import Hits, Look

_LOST_S = 0.35
# A mover that leaves the view is taken to walk on, but not for long if it barely began to.
_COAST_S, _COAST_PER_S = 2.0, 6
_PLAIN_VIEW_M = 0.4
_SCATTER_M2, _SENIORITY_M2 = 0.3, 0.4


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
        self._trails: dict[int, Trail] = {}  # of the tracks that have moved, oldest first
        self._past = PastLooks()

    def movers(self, now_s: float) -> list[Mover]:
        """List what is moving, at its place at this time."""
        return [
            Mover(track.place_at(now_s), track.velocity, track.radius_m)
            for track in self._tracks
            if track.is_moving and now_s - track.times_s[-1] < _coast_s(track)
        ]

    def departures(self) -> dict[int, float]:
        """Say when each track that has moved was last known to leave a place."""
        return {number: trail.left_s for number, trail in self._trails.items()}

    def beside(self, time_s: float, places: Points) -> Numbers:
        """Return the moving track that reaches each place, or 0."""
        numbers = np.zeros(len(places))
        for track in filter(lambda each: each.is_moving, self._tracks):
            numbers[np.abs(places - track.place_at(time_s)) < track.reach_m] = track.number
        return numbers

    def observe(self, time_s: float, look: Look, hits: Hits, slack: float) -> Numbers:
        """Return the track of each hit that is only passing if its track moves, or 0.

        `slack` is the share of the robot's own motion by which its estimate may be off.
        """
        self._tracks = [
            track
            for track in self._tracks
            if time_s - track.times_s[-1] < (_COAST_S if track.has_moved else _LOST_S)
        ]
        fixed = [part for track in self._tracks for part in track.stood_on]
        things, owners = find_things(look, hits, fixed)
        tracks = self._follow(time_s, things)
        is_passing = self._judge(time_s, look, hits, tracks, owners, slack)
        if any(drift := [*map(_drifts, tracks, things), False]):
            is_passing |= np.array(drift)[owners] & look.is_under_tall(hits)
        numbers = np.array([*(track.number for track in tracks), 0.0])[owners] * is_passing
        self._stop_coasting_in_view(time_s, look)

        moved = [track for track in self._tracks if track.has_moved]
        self._trails = {t.number: self._trails.get(t.number) or Trail(t, self._past) for t in moved}
        for number, trail in reversed(self._trails.items()):
            numbers[trail.claim(time_s, look, hits, slack)] = number
        self._past.add(time_s, look)
        return np.asarray(numbers)

    def _follow(self, time_s: float, things: list[Thing]) -> list[Track]:
        """Give each thing a track, by the likeliest assignment of them all."""
        matched: dict[int, Track] = {}
        if self._tracks and things:
            expected = np.array([track.place_at(time_s) for track in self._tracks])
            ages_s = np.array([min(time_s - t.times_s[-1], _LOST_S) for t in self._tracks])
            # A walker's track hops from one leg to the other.
            hops_m = np.array([STEP_M * (1 + 1.5 * track.is_moving) for track in self._tracks])
            # Legs that part for a frame start a second track, which must not take the walker over.
            known_s = np.array([t.has_moved * (t.times_s[-1] - t.times_s[0]) for t in self._tracks])
            misses_m = np.abs(np.array([thing.place for thing in things])[:, None] - expected)
            costs = misses_m**2 - _SENIORITY_M2 * np.minimum(known_s, 1)
            odds = np.exp(-costs / _SCATTER_M2) * (misses_m < hops_m + TOP_SPEED_MPS * ages_s)
            for index, track in zip(*linear_sum_assignment(odds, maximize=True), strict=True):
                if odds[index, track]:
                    matched[index] = self._tracks[track]
        for index, thing in enumerate(things):
            if index not in matched:
                matched[index] = Track(next(self._numbers))
                self._tracks.append(matched[index])
            matched[index].extend(time_s, thing)
        return [matched[index] for index in range(len(things))]

    def _judge(
        self,
        time_s: float,
        look: Look,
        hits: Hits,
        tracks: list[Track],
        owners: NDArray[np.intp],
        slack: float,
    ) -> NDArray[np.bool_]:
        """Decide which tracks move. Return which of their hits stand where nothing was."""
        is_new, intrudes = np.zeros(len(owners), bool), [False] * len(tracks)
        if (is_part := np.array([*(track.may_be_moving for track in tracks), False])[owners]).any():
            ages_s = [JUST_S, LATELY_S] + [EARLIER_S] * any(track.has_moved for track in tracks)
            parts = hits.only(is_part)
            for past in self._past.aged(time_s, *ages_s).values():
                is_new[is_part] |= was_free(past, look, parts, slack)
            new, sizes = (
                np.bincount(owners[of], minlength=len(tracks)) for of in (is_new, is_part)
            )
            intrudes = (new > np.maximum(0.15 * sizes, 1)).tolist()
        for track, is_new_there in zip(tracks, intrudes, strict=True):
            track.judge(time_s, intrudes=is_new_there)
        return is_new

    def _stop_coasting_in_view(self, time_s: float, look: Look) -> None:
        """Give up a lost mover whose place is plainly empty."""
        if lost := [t for t in self._tracks if t.is_moving and time_s - t.times_s[-1] > _LOST_S]:
            inside, beams, ranges_m = look.beams_to(np.array([t.place_at(time_s) for t in lost]))
            is_empty = look.view.nearest_m[beams] > ranges_m + DEPTH_M
            for index in inside[is_empty & (ranges_m > _PLAIN_VIEW_M)]:
                lost[index].is_moving = False


def _coast_s(track: Track) -> float:
    return min(_COAST_S, _LOST_S + _COAST_PER_S * (track.times_s[-1] - track.first_moved_s))


def _drifts(track: Track, thing: Thing) -> bool:
    """Say whether it may be a slow walker, who is known to move only when near."""
    return bool(track.velocity) and thing.is_person_sized and not (thing.is_cut or track.has_moved)
