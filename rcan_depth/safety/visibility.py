"""What a view can speak for: it says nothing of a place where it would not have shown a thing."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Numbers, Points, Pose
from rcan_depth.observation import Floats, View

_PLANE_M = 0.002  # the thickness of a lidar's plane
# Seen from farther than it was found, a thing must stand this far clear of the floor's tolerance.
_CLEAR_OF_FLOOR_M = 0.03
# Far away no camera tells low things finely, whatever it does nearby.
_FINE_RANGE_M, _COARSENING = 2.0, 0.05
# How far a hit may lie from one above it on the same upright thing: in range, and to the side.
_UPRIGHT_M, _NOISE_PER_M, _ASIDE_M = 0.1, 0.012, 0.04
Sighted = tuple[NDArray[np.intp], NDArray[np.intp], Numbers]


class Look(NamedTuple):
    """A view, and where its sensor stood."""

    view: View
    pose: Pose
    height_m: float

    def beams_to(self, places: Points) -> Sighted:
        """Return which places lie within the view's width, and their beams and ranges."""
        view, local = self.view, self.pose.to_local(places)
        count, step_rad = len(view.top), view.increment_rad
        turns = (np.angle(local) - view.angle_min_rad + step_rad / 2) / math.tau
        beams = ((turns - np.floor(turns)) * (math.tau / step_rad)).astype(np.intp)
        inside = (beams < count).nonzero()[0]
        return inside, beams[inside], np.abs(local[inside])

    def room_beyond_m(
        self, sighted: Sighted, heights_m: Numbers, found_from_m: Numbers | None = None
    ) -> Numbers:
        """Return how far the view is free past each point, or NaN where it cannot tell."""
        view, room_m = self.view, np.full(len(heights_m), math.nan)
        inside, beams, ranges_m = sighted
        heights_m, (rows, count) = heights_m[inside], view.ranges_m.shape
        share = self._share_up(beams, ranges_m, heights_m)
        floor_m = view.floor_m + view.floor_slope * ranges_m + _CLEAR_OF_FLOOR_M
        if found_from_m is not None:
            floor_m += _COARSENING * np.maximum(ranges_m - _FINE_RANGE_M, 0)
            floor_m[ranges_m <= found_from_m[inside] + 0.005] = -math.inf
        shows = (share >= 0) & (share < 1) & (heights_m > floor_m)
        inside, ranges_m = inside[shows], ranges_m[shows]
        cells = (share[shows] * rows).astype(np.intp) * count + beams[shows]
        is_in_range = (ranges_m >= view.near_m.take(cells)) & (ranges_m <= view.far_m)
        room_m[inside] = np.where(is_in_range, view.free_m.take(cells) - ranges_m, math.nan)
        return room_m

    def shows_all_around(
        self, places: Points, heights_m: Numbers, errors_m: Numbers
    ) -> NDArray[np.bool_]:
        """Say whether a thing would show even if it stood its error nearer, or to either side."""
        view, shows = self.view, np.zeros(len(places), bool)
        inside, beams, ranges_m = self.beams_to(places)
        errors_m, (rows, count) = errors_m[inside], view.ranges_m.shape
        nearest_m = np.maximum(ranges_m - errors_m, 0)
        share = self._share_up(beams, nearest_m, heights_m[inside])
        spreads = (np.arctan2(errors_m, ranges_m) / view.increment_rad).astype(np.intp)[:, None]
        widest = spreads.max(initial=0)
        around = beams[:, None] + np.arange(-widest, widest + 1).clip(-spreads, spreads)
        is_all_round = (count + 1) * view.increment_rad > math.tau
        is_within = ((around[:, 0] >= 0) & (around[:, -1] < count)) | is_all_round
        row = (share * rows).astype(np.intp).clip(0, rows - 1)
        is_in_range = view.near_m[row[:, None], around % count].max(axis=1) <= nearest_m
        shows[inside] = is_within & is_in_range & (share >= 0) & (share < 1)
        return shows

    def is_under_tall(self, hits: Hits) -> NDArray[np.bool_]:
        """Tell the hits on an upright thing, its foot too, from those on a low thing beside it."""
        view = self.view
        high_m = np.vstack([np.where(view.is_high, view.ranges_m, np.nan), view.tall_m])
        aside = np.ceil(np.arctan2(_ASIDE_M, hits.ranges_m) / view.increment_rad).astype(np.intp)
        beams = (hits.beams + aside * np.array([[-1], [0], [1]])).clip(0, len(view.top) - 1)
        off_m = np.abs(high_m[:, beams] - hits.ranges_m)
        return np.asarray((off_m < _UPRIGHT_M + _NOISE_PER_M * hits.ranges_m**2).any(axis=(0, 1)))

    def _share_up(self, beams: NDArray[np.intp], ranges_m: Numbers, heights_m: Numbers) -> Numbers:
        """Return how far up its beam each point lies: 0 at the bottom, and 1 at the top."""
        bottom_m, top_m = self.view.bottom[beams] * ranges_m, self.view.top[beams] * ranges_m
        span_m = np.maximum(top_m - bottom_m, 0) + 2 * _PLANE_M
        return np.asarray((heights_m - self.height_m - bottom_m + _PLANE_M) / span_m)

    def places_at(self, beams: NDArray[np.intp], ranges_m: Any) -> Points:
        """Return where these ranges along these beams lie."""
        first_rad = self.view.angle_min_rad + self.pose.heading_rad
        ways = np.exp(1j * (first_rad + self.view.increment_rad * beams))
        return np.asarray(self.pose.place + ranges_m * ways)


class Hits(NamedTuple):
    """The obstacles of one view."""

    places: Points
    heights_m: Numbers
    ranges_m: Numbers
    beams: NDArray[np.intp]

    @classmethod
    def of(cls, look: Look) -> Hits:
        """Read them from the view."""
        view = look.view
        cells = np.isfinite(view.rises_m + view.ranges_m).ravel().nonzero()[0]
        beams, ranges_m = cells % len(view.top), view.ranges_m.take(cells).astype(float)
        heights_m = view.rises_m.take(cells).astype(float) + look.height_m
        return cls(look.places_at(beams, ranges_m), heights_m, ranges_m, beams)

    @classmethod
    def on_floor(cls, look: Look, edges_m: Floats) -> Hits:
        """Read the edges of a view's floor."""
        beams = np.isfinite(edges_m).nonzero()[0]
        ranges_m = edges_m[beams].astype(float)
        return cls(look.places_at(beams, ranges_m), np.zeros(len(beams)), ranges_m, beams)

    def only(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> Hits:
        """Return some of them."""
        places, heights_m, ranges_m, beams = self
        return Hits(places[which], heights_m[which], ranges_m[which], beams[which])
