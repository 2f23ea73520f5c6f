"""The obstacles in one range image, each as an upright stroke with a size and a shape."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Numbers, Points
from rcan_depth.mapping.cells import Flags
from rcan_depth.mapping.placed_image import Indices, PlacedImage
from rcan_depth.observation import Floats

# Dust, glints and a stereo matcher's mistakes are smaller than this, both across and upward.
SPECK_M = 0.08
_HALF_SPECKS_ASIDE = np.array([[-2], [-1], [1], [2]])


class Hits(NamedTuple):
    """Arrays with an entry for each hit. `Cells` explains those that it shares."""

    places: Points
    pixels: Indices  # into the flattened range image
    ranges_m: Numbers
    lows_m: Numbers
    tops_m: Numbers
    noises_m: Numbers
    is_speck: Flags  # small enough to be false
    may_be_taller: Flags
    is_narrow: Flags  # as narrow as a speck

    @classmethod
    def of(cls, image: PlacedImage) -> Hits:
        """Read the obstacles of an image."""
        range_image = image.range_image
        pixels = np.isfinite(range_image.rises_m + range_image.ranges_m).ravel().nonzero()[0]
        beams, ranges_m = pixels % image.count, range_image.ranges_m.take(pixels).astype(float)
        lows_m = tops_m = range_image.rises_m.take(pixels) + np.float64(image.height_m)
        noise_m = range_image.noise_m(ranges_m)
        # The nearest of many noisy returns falls short of its surface.
        noises_m = 2 * noise_m
        is_narrow = _is_narrow(image, pixels, ranges_m, noise_m)
        may_be_taller = np.ones(len(pixels), bool)
        if image.rows > 1:
            behind_m = range_image.ranges_m.take(beams, axis=1) - ranges_m
            tops_m, above = _follow_up(image, pixels, ranges_m, abs(behind_m) < noise_m)
            tops_m = np.maximum(tops_m, lows_m)
            free_m = np.minimum(range_image.proven_free_m, range_image.free_m)
            is_passed_over = free_m.take(above, mode='clip') > ranges_m + noise_m + SPECK_M / 2
            may_be_taller = (above >= free_m.size) | ~is_passed_over
            # What stands out from the next surface is no noise on that surface.
            next_m = behind_m.min(axis=0, where=behind_m > noise_m, initial=np.inf)
            noises_m = np.minimum(noises_m, next_m / 2)
        is_speck = (is_narrow & (tops_m < lows_m + SPECK_M)) | range_image.is_smeared
        places = image.places_at(beams, ranges_m)
        return cls(
            places, pixels, ranges_m, lows_m, tops_m, noises_m, is_speck, may_be_taller, is_narrow
        )

    @classmethod
    def on_floor(cls, image: PlacedImage, edges_m: Floats, before: PlacedImage) -> Hits:
        """Read the edges of the floor. One where the floor was whole just before may be a glint."""
        beams = np.isfinite(edges_m).nonzero()[0]
        ranges_m, zeros = edges_m[beams].astype(float), np.zeros(len(beams))
        is_speck, never = np.zeros((2, len(beams)), bool)
        behind = before.locate(image.places_at(beams, ranges_m + SPECK_M))
        is_speck[behind.which] = before.shows_floor(behind)
        places = image.places_at(beams, ranges_m)
        return cls(places, beams, ranges_m, zeros, zeros, zeros, is_speck, never, never)

    def only(self, which: Flags) -> Hits:
        """Return some of them."""
        return Hits._make(column[which] for column in self)


def _is_narrow(image: PlacedImage, pixels: Indices, ranges_m: Numbers, noise_m: Numbers) -> Flags:
    """Look beside each hit in its row, at half a speck and a whole speck to each side.

    A hit is narrow unless its surface goes on at two neighbouring ones of these four places.
    """
    range_image, own_beams = image.range_image, pixels % image.count
    half_speck = (SPECK_M / 2 / image.step_rad / ranges_m).astype(np.intp) + 1
    beams = own_beams + half_speck * _HALF_SPECKS_ASIDE
    beside_m = range_image.ranges_m.take(pixels - own_beams + beams % image.count)
    goes_on = np.abs(beside_m - ranges_m) < noise_m + SPECK_M
    if not range_image.is_all_round:
        goes_on &= (beams >= 0) & (beams < image.count)
    return np.asarray(~(goes_on[:-1] & goes_on[1:]).any(axis=0))


def _follow_up(
    image: PlacedImage, pixels: Indices, ranges_m: Numbers, is_same: Flags
) -> tuple[Numbers, Indices]:
    """Follow each surface up its beam. Return the height that it surely has, and the next pixel."""
    (rows, beams), range_image = np.divmod(pixels, image.count), image.range_image
    is_same |= np.arange(image.rows)[:, None] <= rows
    last_rows = np.logical_and.accumulate(is_same).sum(axis=0) - 1
    spans = (range_image.top - range_image.bottom)[beams]
    slopes = range_image.bottom[beams] + spans * (last_rows / image.rows)
    tops_m = np.where(last_rows > rows, slopes * ranges_m + image.height_m, -np.inf)
    return tops_m, (last_rows + 1) * image.count + beams
