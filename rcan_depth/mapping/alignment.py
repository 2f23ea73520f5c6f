"""Finds by how much a pose is off, from how a view's hits fit an earlier view."""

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
) -> float:
    """Return the likeliest turn of these places about a centre.

    `slack_m` is how far the centre itself may be off.
    """
    misfits, votes = _fit(before, centre, places, slack_m)
    return _least(votes * misfits + _prior(deviation_rad))[0]


def shift_costs(
    before: PlacedImage, centre: complex, places: Points, shifts: Points, deviation_rad: float
) -> Numbers:
    """Say how badly these places fit after each shift, and the turn that suits it best."""
    fits = [_fit(before, centre + shift, places + shift, 0.0) for shift in shifts]
    # All get the same votes, or a shift would gain by taking hits out of the view.
    votes, prior = min(votes for _, votes in fits), _prior(deviation_rad)
    # A heading is applied at once and so doubted more; these are summed over many turns.
    return np.array([2 * _least(votes * misfits + prior)[1] for misfits, _ in fits])


def _fit(
    before: PlacedImage, centre: complex, places: Points, slack_m: float
) -> tuple[Numbers, float]:
    """Return the mean misfit of each trial turn, and the votes that stand behind them."""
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
    counts = np.count_nonzero(~np.isnan(misfits), axis=1)
    votes = counts[_STEPS] * stride * before.step_rad / _VOTE_RAD
    return (np.fmax(misfits, 0).sum(axis=1) + 1) / (counts + 1), votes


def _least(costs: Numbers) -> tuple[float, float]:
    """Return the turn that costs least and its cost, from a parabola through the best trials."""
    best = min(max(int(costs.argmin()), 1), 2 * _STEPS - 1)
    left, middle, right = costs[best - 1 : best + 2].tolist()
    if (bend := left - 2 * middle + right) <= 0:
        return 0.0, middle
    offset = min(max((left - right) / (2 * bend), -1), 1)
    least = middle + offset * (right - left + offset * bend) / 2
    return (best - _STEPS + offset) * _SPACING_RAD, least


def _prior(deviation_rad: float) -> Numbers:
    squares = np.square(_TRIALS_RAD) / (_DEGREES_OF_FREEDOM * deviation_rad**2)
    return np.asarray(_DEGREES_OF_FREEDOM / 2 * np.log1p(squares))
