"""Follows clusters of intruding hits, each with a Kalman filter of constant velocity."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from rcan_depth.geometry import Mover, Points, gaps_m
from rcan_depth.mapping.cells import Flags
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.placed_image import PlacedImage
from rcan_depth.tracking.clusters import STRIDE_M, SWAY_M, Cluster, find_clusters

_WALK_MPS = 1.5  # the deviation of a new track's speed
_NIMBLE_MPS2 = 0.6  # how much a walker's velocity wanders in a second
_GATE = 3.5  # standard deviations
_CONVINCING = 2.4  # views of a whole cluster, each just where it was expected
_LOST_S, _COAST_S = 0.35, 2.0  # how long a track lasts unseen: in plain view, and out of view


class Track:
    """A Kalman filter whose two axes share one covariance.

    That is kept as three numbers: the variance of the place, the covariance of place and velocity,
    and the variance of the velocity.
    """

    def __init__(self, time_s: float, cluster: Cluster) -> None:
        self.time_s = self.seen_s = self._born_s = time_s
        self.place, self.velocity = cluster.place, 0j
        self.shape = cluster.points - cluster.place
        self.covariance = (cluster.noise_m**2, 0.0, _WALK_MPS**2)
        self._evidence = cluster.weight
        self._origin: Points | None = cluster.points  # until it has left that

    @property
    def is_moving(self) -> bool:
        """Whether it is real, has left where it first showed, and is faster than the doubt."""
        least_mps = min(self.sway_mps, math.sqrt(self.covariance[2]))
        is_known = self._evidence > _CONVINCING and self._origin is None
        return is_known and abs(self.velocity) > least_mps

    @property
    def is_newcomer(self) -> bool:
        """Whether it is real, but too slow to be told yet from a thing that stands."""
        return self._evidence > _CONVINCING and not self.is_moving

    @property
    def coast_s(self) -> float:
        """How long it is taken to walk on unseen: no longer than it has been seen to."""
        return min(max(self.seen_s - self._born_s, _LOST_S), _COAST_S)

    @property
    def sway_mps(self) -> float:
        """The speed that its sway could feign, which is less the longer it has been seen."""
        return 4 * SWAY_M / self.coast_s

    def mover(self, time_s: float) -> Mover:
        """Return it as it is at this time."""
        place = self.place + self.velocity * (time_s - self.time_s)
        return Mover(self.shape + place, self.velocity, self.sway_mps)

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

    def correct(self, cluster: Cluster, hits: Points) -> None:
        """Take in a cluster, from a view with these hits."""
        (a, b, c), surprise = self.covariance, cluster.place - self.place
        total = a + cluster.noise_m**2
        if cluster.is_cut and self.is_moving:
            total += STRIDE_M**2
        self.place += surprise * a / total
        self.velocity += surprise * b / total
        self.covariance = (a - a * a / total, b - a * b / total, c - b * b / total)
        self.shape, self.seen_s = cluster.points - self.place, self.time_s
        self._evidence += cluster.weight * math.exp(-(abs(surprise) ** 2) / total / 4)
        if self._origin is not None and (gaps_m(self._origin, hits) > SWAY_M).mean() >= 0.5:
            self._origin = None


class Tracker:
    """Works in the map's frame, so the robot's own motion drops out."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []

    def movers(self, now_s: float) -> list[Mover]:
        """List what is moving, at its place at this time."""
        return [
            each.mover(now_s)
            for each in self._tracks
            if each.is_moving and now_s - each.seen_s < each.coast_s
        ]

    def newcomers(self, now_s: float) -> list[Points]:
        """List what shows of each thing that has intruded, and is not known to move."""
        return [
            each.shape + each.place
            for each in self._tracks
            if each.is_newcomer and now_s - each.seen_s < each.coast_s
        ]

    def observe(self, image: PlacedImage, hits: Hits, intrudes: Flags) -> None:
        """Give each cluster to a track, the likeliest pair first."""
        tracks, clusters = self._tracks, find_clusters(image, hits, intrudes)
        if not (tracks or clusters):
            return
        for track in tracks:
            track.predict(image.time_s)
        new, free = dict(enumerate(clusters)), dict(enumerate(tracks))
        for cluster, owner in _likeliest_pairs(clusters, tracks) if tracks and clusters else ():
            if cluster in new and owner in free:
                free.pop(owner).correct(new.pop(cluster), hits.places)
        tracks = [track for track in tracks if not _is_lost(track, image)]
        self._tracks = [*tracks, *(Track(image.time_s, each) for each in new.values())]


def _likeliest_pairs(clusters: list[Cluster], tracks: list[Track]) -> Iterable[tuple[int, int]]:
    """List the numbers of each cluster and track that could belong together, the closest first."""
    variances = np.add.outer(
        [each.noise_m**2 for each in clusters], [each.covariance[0] for each in tracks]
    )
    apart = np.subtract.outer([each.place for each in clusters], [each.place for each in tracks])
    squares = np.abs(apart) ** 2 / variances
    pairs = (squares < _GATE**2).nonzero()
    order = squares[pairs].argsort()
    return zip(*(numbers[order].tolist() for numbers in pairs), strict=True)


def _is_lost(track: Track, image: PlacedImage) -> bool:
    """Give up a track whose place is in plain view. A mover who is out of view walks on."""
    if (unseen_s := image.time_s - track.seen_s) <= _LOST_S:
        return False
    if unseen_s > track.coast_s or not track.is_moving:
        return True
    at = image.locate(np.array([track.place]))
    return bool((image.range_image.nearest_m[at.beams] > at.ranges_m - STRIDE_M / 2).any())
