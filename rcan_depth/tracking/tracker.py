"""Follows clusters of intruding hits, each with a Kalman filter of constant velocity."""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from rcan_depth.geometry import Mover, Points, gaps_m
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.range_image import Flags, Indices, RangeImage

_STRIDE_M = 0.6  # hits this close are one thing, as two legs are
_SWAY_M = 0.1  # of a cluster's middle, as its parts swing and hide each other
_WALK_MPS, _TOP_MPS, _LEAST_MPS = 1.5, 3.5, 0.2
_NIMBLE_MPS2 = 0.6  # how much a walker's velocity wanders in a second
_GATE = 3.5  # standard deviations
_LEAST_VIEWS = 3
_LOST_S, _COAST_S = 0.35, 2.0  # in plain view, and out of it
_MOST_TRACKS = 24
_SPACING_M = 0.12  # of the points that stand for a mover


class Track:
    """The filter's two axes share one covariance: of place, of both, and of velocity."""

    def __init__(self, time_s: float, points: Points, place: complex, noise_m: float) -> None:
        self.time_s = self.seen_s = self.born_s = time_s
        self.origin: Points | None = points  # until it has left that
        self.place, self.velocity, self.views = place, 0j, 1
        self.shape = points - place
        self.covariance = (noise_m**2, 0.0, _WALK_MPS**2)

    @property
    def is_moving(self) -> bool:
        """Whether its speed stands out from the doubt about it."""
        least_mps = max(_LEAST_MPS, math.sqrt(self.covariance[2]))
        is_known = self.views >= _LEAST_VIEWS and self.origin is None
        return is_known and least_mps < abs(self.velocity) < _TOP_MPS

    @property
    def coast_s(self) -> float:
        """How long it is taken to walk on unseen: no longer than it has been seen to."""
        return min(max(self.seen_s - self.born_s, _LOST_S), _COAST_S)

    def predict(self, time_s: float) -> None:
        """Go on to this time."""
        step_s, (a, b, c) = time_s - self.time_s, self.covariance
        wander = _NIMBLE_MPS2**2 * step_s
        self.time_s, self.place = time_s, self.place + self.velocity * step_s
        self.covariance = (
            a + step_s * (2 * b + step_s * (c + wander / 3)),
            b + step_s * (c + wander / 2),
            c + wander,
        )

    def correct(self, points: Points, place: complex, noise_m: float) -> None:
        """Take in a cluster."""
        (a, b, c), surprise = self.covariance, place - self.place
        total = a + noise_m**2
        self.place += surprise * a / total
        self.velocity += surprise * b / total
        self.covariance = (a - a * a / total, b - a * b / total, c - b * b / total)
        self.shape, self.seen_s, self.views = points - self.place, self.time_s, self.views + 1


class Tracker:
    """Works in the map's frame, so the robot's own motion drops out."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []

    def movers(self, now_s: float) -> list[Mover]:
        """List what is moving, at its place at this time."""
        return [
            Mover(each.shape + each.place + each.velocity * (now_s - each.time_s), each.velocity)
            for each in self._tracks
            if each.is_moving and now_s - each.seen_s < each.coast_s
        ]

    def observe(self, image: RangeImage, hits: Hits, intrudes: Flags) -> None:
        """Give each cluster to a track, by the likeliest assignment of them all."""
        now_s = image.time_s
        for track in self._tracks:
            track.predict(now_s)
        clusters = [hits.places[each] for each in _clusters(image, hits, intrudes)]
        found = [_measure(image, points) for points in clusters]
        tracks, unmatched = self._tracks, dict(enumerate(found))
        if tracks and found:
            variances = np.array([t.covariance[0] for t in tracks]) + [[f[2] ** 2] for f in found]
            misses_m = np.abs(np.array([t.place for t in tracks]) - [[f[1]] for f in found])
            squares = misses_m**2 / variances
            odds = np.exp(-squares / 4) / variances * (squares < _GATE**2)
            for index, track in zip(*linear_sum_assignment(odds, maximize=True), strict=True):
                if odds[index, track]:
                    tracks[track].correct(*unmatched.pop(index))
                    # What merely comes into sight stays where it first showed.
                    origin = tracks[track].origin
                    if origin is not None and np.median(gaps_m(origin, hits.places)) > _SWAY_M:
                        tracks[track].origin = None
        tracks = [track for track in tracks if not _is_lost(track, image)]
        self._tracks = [*tracks, *(Track(now_s, *each) for each in unmatched.values())]


def _clusters(image: RangeImage, hits: Hits, intrudes: Flags) -> list[Indices]:
    """Group the intruders, the nearest first. A lone speck is no cluster."""
    which = intrudes.nonzero()[0]
    if len(which) < 2:
        return []
    which = which[(hits.cells[which] % image.count).argsort(kind='stable')]
    places = hits.places[which]
    is_linked = np.abs(places[:, None] - places) < _STRIDE_M
    labels = is_linked.argmax(axis=1)
    while (spread := np.where(is_linked, labels, len(labels)).min(axis=1)).sum() < labels.sum():
        labels = spread[spread]
    clusters = [which[labels == label] for label in (np.bincount(labels) > 1).nonzero()[0]]
    return sorted(clusters, key=lambda each: hits.ranges_m[each[0]])[:_MOST_TRACKS]


def _measure(image: RangeImage, points: Points) -> tuple[Points, complex, float]:
    """Return a few points that stand for a cluster, its middle, and the noise of that."""
    sight = complex(points[0]) - image.pose.place
    range_m = abs(sight)
    way = sight / range_m
    local = (points * way.conjugate()).tolist()
    along, across = [each.real for each in local], [each.imag for each in local]
    middle = complex(min(along) + max(along), min(across) + max(across)) / 2 * way
    kept = {(round(p.real / _SPACING_M), round(p.imag / _SPACING_M)): p for p in local}
    noise_m = math.hypot(_SWAY_M, image.view.noise_m(range_m) / 2)
    return np.array([*kept.values()]) * way, middle, noise_m


def _is_lost(track: Track, image: RangeImage) -> bool:
    """Give up a track whose place is plainly empty. A mover who is out of view walks on."""
    if (unseen_s := image.time_s - track.seen_s) <= _LOST_S:
        return False
    if unseen_s > track.coast_s or not track.is_moving:
        return True
    at = image.locate(np.array([track.place]))
    return bool((image.view.nearest_m[at.beams] > at.ranges_m - _STRIDE_M / 2).any())
