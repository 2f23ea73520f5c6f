"""Finds by how much a heading is off, from how a view's hits fit an earlier view."""

from __future__ import annotations

import cmath
import math

import numpy as np

from rcan_depth.geometry import Numbers, Points
from rcan_depth.mapping.placed_image import PlacedImage

_SPACING_RAD, _STEPS = 0.0125, 28
_TRIALS_RAD = _SPACING_RAD * np.arange(-_STEPS, _STEPS + 1)
_NUDGES = np.array([[1], [cmath.rect(1, _SPACING_RAD)]])
_MOST_HITS = 48
# Hits count by the bearings that they fill, so that a room outvotes odometry and a person cannot.
_VOTE_RAD = math.radians(4)
# Odometry's errors have a long tail: a late message, a wheel that spins on a sill.
_DEGREES_OF_FREEDOM = 6


def heading_error(
    before: PlacedImage, centre: complex, places: Points, deviation_rad: float, slack_m: float
) -> tuple[float, float]:
    """Return the likeliest turn of these places about a centre, and the variance of that.

    `slack_m` is how far the centre itself may be off.
    """
    stride = -(-len(places) // _MOST_HITS)
    beams, ranges_m = before.polar(centre + (places[::stride] - centre) * _NUDGES)
    steps = (_TRIALS_RAD / _SPACING_RAD)[:, None]
    seen_m = np.interp(
        beams[0] + steps * (beams[1] - beams[0]),
        np.arange(0.5, before.count),
        np.minimum(before.range_image.nearest_m, 1e3),
        np.nan,
        np.nan,
    )
    offs_m = seen_m - ranges_m[0] - steps * (ranges_m[1] - ranges_m[0])
    # A hit that does not fit is on something else, and costs little more the further off it is.
    misfits = np.square(offs_m / (2 * before.range_image.noise_m(ranges_m[0]) + slack_m))
    misfits /= 1 + misfits
    counts = np.count_nonzero(misfits == misfits, axis=1)
    votes = counts[_STEPS] * stride * before.step_rad / _VOTE_RAD
    costs = votes * (np.fmax(misfits, 0).sum(axis=1) + 1) / (counts + 1) + _prior(deviation_rad)

    best = min(max(int(costs.argmin()), 1), 2 * _STEPS - 1)
    left, middle, right = costs[best - 1 : best + 2].tolist()
    if (bend := left - 2 * middle + right) <= 0:
        return 0.0, deviation_rad**2
    offset = min(max((left - right) / (2 * bend), -1), 1)
    return (best - _STEPS + offset) * _SPACING_RAD, _SPACING_RAD**2 / bend


def _prior(deviation_rad: float) -> Numbers:
    squares = np.square(_TRIALS_RAD) / (_DEGREES_OF_FREEDOM * deviation_rad**2)
    return np.asarray(_DEGREES_OF_FREEDOM / 2 * np.log1p(squares))
