"""The obstacles of one range image, each as an upright stroke, and how far each can be believed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Numbers, Points
from rcan_depth.mapping.placed_image import Flags, Indices, PlacedImage
from rcan_depth.observation import Floats

# Dust, glints and a stereo matcher's mistakes are smaller than this, both across and upward.
SPECK_M = 0.08


class Hits(NamedTuple):
    """One entry for each."""

    places: Points
    cells: Indices  # in the view, flattened
    ranges_m: Numbers
    lows_m: Numbers
    tops_m: Numbers
    slacks_m: Numbers  # how far behind the hit its surface may really lie
    is_speck: Flags
    is_cut: Flags  # nothing was seen to pass over it, so it may be taller
    is_thin: Flags  # as narrow as a speck, with nothing beside it
    is_post: Flags  # and not a sliver of something wide

    @classmethod
    def of(cls, image: PlacedImage) -> Hits:
        """Read them from the view."""
        range_image = image.range_image
        cells = np.isfinite(range_image.rises_m + range_image.ranges_m).ravel().nonzero()[0]
        beams, ranges_m = cells % image.count, range_image.ranges_m.take(cells).astype(float)
        lows_m = tops_m = range_image.rises_m.take(cells) + np.float64(image.height_m)
        noise_m = range_image.noise_m(ranges_m)
        # The nearest of many noisy returns falls short of its surface.
        slacks_m = 2 * noise_m
        is_speck, *thinness = _widths(image, cells, ranges_m, noise_m)
        is_cut = np.ones(len(cells), bool)
        if image.rows > 1:
            behind_m = range_image.ranges_m.take(beams, axis=1) - ranges_m
            tops_m, above = _follow_up(image, cells, ranges_m, abs(behind_m) < noise_m)
            tops_m = np.maximum(tops_m, lows_m)
            over_m = (
                np.minimum(range_image.proven_free_m, range_image.free_m).take(above, mode='clip')
                - ranges_m
            )
            is_cut = (above >= range_image.ranges_m.size) | ~(over_m > noise_m + SPECK_M / 2)
            is_speck &= tops_m < lows_m + SPECK_M
            # What stands out from the next surface is no noise on that.
            next_m = behind_m.min(axis=0, where=behind_m > noise_m, initial=np.inf)
            slacks_m = np.minimum(slacks_m, next_m / 2)
        is_speck |= range_image.is_smeared
        places = image.places_at(beams, ranges_m)
        return cls(places, cells, ranges_m, lows_m, tops_m, slacks_m, is_speck, is_cut, *thinness)

    @classmethod
    def on_floor(cls, image: PlacedImage, edges_m: Floats, before: PlacedImage) -> Hits:
        """Read the edges of a view's floor. One where it was just whole may be a glint."""
        beams = np.isfinite(edges_m).nonzero()[0]
        ranges_m, zeros = edges_m[beams].astype(float), np.zeros(len(beams))
        places, never = image.places_at(beams, ranges_m), zeros > 0
        behind, is_speck = before.locate(image.places_at(beams, ranges_m + SPECK_M)), zeros > 0
        is_speck[behind.which] = before.shows_floor(behind)
        return cls(places, beams, ranges_m, zeros, zeros, zeros, is_speck, ~never, never, never)

    def only(self, which: Flags) -> Hits:
        """Return some of them."""
        return Hits._make(column[which] for column in self)


def _widths(
    image: PlacedImage, cells: Indices, ranges_m: Numbers, noise_m: Numbers
) -> tuple[Flags, Flags, Flags]:
    """Say which hits are narrow, which of those are thin, and which of these are posts.

    A wide one's surface goes on in its row, for half a speck to either side or a whole to one.
    """
    half = (SPECK_M / 2 / image.step_rad / ranges_m).astype(np.intp) + 1
    aside = half * np.array([[-2], [-1], [1], [2]])
    behind_m = image.range_image.ranges_m.take(cells + aside, mode='clip') - ranges_m
    goes_on = np.abs(behind_m) < noise_m + SPECK_M
    is_thin, is_post = np.zeros((2, len(cells)), bool)
    if image.rows > 1:  # to a lidar, most legs are thin
        is_thin = (half > 1) > (behind_m < noise_m + SPECK_M).any(axis=0)
    if len(thin := is_thin.nonzero()[0]):
        is_post[thin] = _stand_free(image, cells[thin], aside[:, thin], ranges_m[thin])
    return ~(goes_on[:-1] & goes_on[1:]).any(axis=0), is_thin, is_post


def _stand_free(image: PlacedImage, cells: Indices, aside: Indices, ranges_m: Numbers) -> Flags:
    """Say which thin hits the view passes on both sides, in their row and the next ones.

    The others may be all that shows of something wide, at the edge of a row, the view or its
    minimum range.
    """
    range_image = image.range_image
    beams = np.clip(cells % image.count + aside[::3], -1, image.count)
    is_inner = np.append(range_image.is_inner, False)[beams].all(axis=0)
    rows = image.count * np.array([0, -1, 1])[:, None, None]
    beside_m = range_image.ranges_m.take(cells + aside + rows, mode='clip')
    ends_m = ranges_m + range_image.noise_m(ranges_m) + SPECK_M
    would_show = range_image.near_m.take(cells + aside, mode='clip') < ranges_m - SPECK_M
    is_passed = (would_show & (beside_m[0] > ends_m)).reshape(2, 2, -1).any(axis=1).all(axis=0)
    return np.asarray((is_inner & is_passed) > (beside_m < ends_m).any(axis=(0, 1)))


def _follow_up(
    image: PlacedImage, cells: Indices, ranges_m: Numbers, is_same: Flags
) -> tuple[Numbers, Indices]:
    """Follow each surface up its beam. Return the height that it surely has, and the cell above."""
    (rows, beams), range_image = np.divmod(cells, image.count), image.range_image
    is_same |= np.arange(image.rows)[:, None] <= rows
    lasts = np.logical_and.accumulate(is_same).sum(axis=0) - 1
    slopes = range_image.bottom[beams] + (range_image.top - range_image.bottom)[beams] * (
        lasts / image.rows
    )
    tops_m = np.where(lasts > rows, slopes * ranges_m + image.height_m, -np.inf)
    return tops_m, (lasts + 1) * image.count + beams
