"""A range image that has been placed in the map, and where the map's places lie in it.

A *beam* is a column of the image, and a *pixel* is an index into the flattened image.
"""

from __future__ import annotations

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Numbers, Points, Pose
from rcan_depth.mapping.cells import Flags
from rcan_depth.observation import RangeImage

Indices = NDArray[np.intp]

_PLANE_M = 0.002  # half the thickness of a lidar's plane


class Located(NamedTuple):
    """The places that lie within a view's width: their indices, beams and ranges."""

    which: Indices
    beams: Indices
    ranges_m: Numbers

    def only(self, which: Any) -> Located:
        """Return some of them."""
        return Located(self.which[which], self.beams[which], self.ranges_m[which])


class PlacedImage:
    """A sensor that takes time to turn has one pose at its first beam, and one at its last."""

    def __init__(
        self,
        range_image: RangeImage,
        time_s: float,
        height_m: float,
        first: Pose,
        last: Pose | None = None,
    ) -> None:
        self.range_image, self.time_s, self.height_m = range_image, time_s, height_m
        self.rows, self.count = range_image.ranges_m.shape
        last = last or first
        turn_rad = last.heading_rad - first.heading_rad
        self.pose = Pose((first.place + last.place) / 2, first.heading_rad + turn_rad / 2)
        self.step_rad = max(
            range_image.increment_rad + turn_rad / self.count, range_image.increment_rad / 2
        )
        self._first_rad = range_image.angle_min_rad + first.heading_rad
        self._start, self._shift = first.place, (last.place - first.place) / self.count

    def places_at(self, beams: Indices, ranges_m: Numbers) -> Points:
        """Return where these ranges along these beams lie."""
        offsets = ranges_m * np.exp(1j * (self._first_rad + self.step_rad * beams))
        return np.asarray(offsets + self._origins(beams))

    def polar(self, places: Points) -> tuple[Numbers, Numbers]:
        """Return each place's bearing, in beams from the first one's outer edge, and its range."""
        offsets = places - self.pose.place
        beams = self._beams_along(offsets)
        if self._shift:
            offsets = places - self._origins(beams)
            beams = self._beams_along(offsets)
        return beams, np.abs(offsets)

    def locate(self, places: Points) -> Located:
        """Find the places that lie within the view's width."""
        beams, ranges_m = self.polar(places)
        which = (beams < self.count).nonzero()[0]
        return Located(which, beams[which].astype(np.intp), ranges_m[which])

    def probe(
        self, at: Located, lows_m: Numbers, tops_m: Numbers, found_from_m: Any = 0.0
    ) -> tuple[Indices, Flags]:
        """Look for upright things that reach from `lows_m` to `tops_m`.

        Return a column for each: the pixels at its lowest height and at the height nearest to the
        sensor's, and whether each of those would show it.
        """
        pixels, is_in_band = self.cover(at, lows_m, tops_m, found_from_m)
        return pixels, is_in_band & (self.range_image.near_m.take(pixels) <= at.ranges_m)

    def cover(
        self, at: Located, lows_m: Numbers, tops_m: Numbers, found_from_m: Any = 0.0
    ) -> tuple[Indices, Flags]:
        """Return the pixels of `probe`, and which objects are within their heights and range."""
        range_image, (_, beams, ranges_m) = self.range_image, at
        bottoms_m = range_image.bottom[beams] * ranges_m + (self.height_m - _PLANE_M)
        ceilings_m = range_image.top[beams] * ranges_m + (self.height_m + _PLANE_M)
        lows_m, tops_m = np.maximum(lows_m, bottoms_m), np.minimum(tops_m, ceilings_m)
        if range_image.floor_m > -math.inf:
            # From further than it was found, an object shows only above the floor's tolerance.
            floors_m = range_image.floor_m + range_image.floor_slope * ranges_m
            floors_m += range_image.noise_m(ranges_m) / 2
            np.maximum(lows_m, floors_m, out=lows_m, where=ranges_m > found_from_m)
        pixels = beams[None]
        if self.rows > 1:
            probes_m = np.array([lows_m, np.minimum(np.maximum(lows_m, self.height_m), tops_m)])
            rows = (probes_m - bottoms_m) * (self.rows / (ceilings_m - bottoms_m))
            pixels = np.minimum(np.abs(rows), self.rows - 1).astype(np.intp) * self.count + beams
        return pixels, (lows_m <= tops_m) & (ranges_m <= range_image.far_m)

    def shows_floor(self, at: Located) -> Flags:
        """Say where the floor shows whole."""
        if (ground := self.range_image.ground) is None:
            return np.zeros(len(at.which), bool)
        return (ground.from_m[at.beams] <= at.ranges_m) & (at.ranges_m <= ground.to_m[at.beams])

    def shows_around(self, at: Located, radii_m: Numbers) -> Flags:
        """Say whether a thing would show even if it stood this much nearer, or to either side."""
        spreads = (np.arctan2(radii_m, at.ranges_m) / self.step_rad).astype(np.intp)
        near_m = self.range_image.near_m.min(axis=0)
        beyond_m = near_m if self.range_image.is_all_round else np.full(self.count, np.inf)
        near_m = np.concatenate([beyond_m, near_m, beyond_m, [np.inf]])
        spreads, middles = np.minimum(spreads, self.count), at.beams + self.count
        windows = np.array([middles - spreads, middles + spreads + 1]).T.ravel()
        return np.asarray(np.maximum.reduceat(near_m, windows)[::2] <= abs(at.ranges_m - radii_m))

    def _origins(self, beams: Any) -> Any:
        return self._start + self._shift * beams if self._shift else self._start

    def _beams_along(self, offsets: Points) -> Numbers:
        turned = offsets * -cmath.rect(1, self.step_rad / 2 - self._first_rad)
        return np.asarray((np.arctan2(turned.imag, turned.real) + math.pi) * (1 / self.step_rad))
