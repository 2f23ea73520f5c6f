"""What was one thing leaves as one, although a near view shows only a part of it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Numbers, Points, gaps_m
from rcan_depth.mapping.evidence import CELL_M, LAYER_M, STEADY, may_flicker
from rcan_depth.mapping.hits import SPECK_M
from rcan_depth.mapping.placed_image import Flags, Indices, PlacedImage
from rcan_depth.mapping.traits import (
    CUT,
    EXPIRES_S,
    FOUND_FROM,
    KIND,
    LOW,
    MISSES,
    NOBODY,
    PATIENCE,
    SENSOR_ID,
    TOP,
    Kind,
)

_JOINED_M = 0.15  # as wide as the gap between two legs
_STRAY_M = 0.6  # how far from a thing its veils mostly lie
_LEAST_BEAMS = 3  # one or two come and go at an edge, or on a top that is met at a grazing angle


class Gone(NamedTuple):
    """Places that a view has shown to be empty now, and the band of heights that it showed."""

    places: Points
    low_m: float
    top_m: float


def unseen_parts(
    image: PlacedImage, places: Points, traits: Numbers, gone: Gone, lane_m: float
) -> Flags:
    """Say which cells out of view were part of what has gone.

    Those lay right above or below it, or were joined to it at its height, within `lane_m` to each
    side of the sensor. What stood out from it stays: a box at someone's feet, or a table's edge.
    """
    # The edge of a flickering leg has not gone while its middle is still expected back.
    is_expected = may_flicker(traits)
    is_sure = gaps_m(gone.places, places[is_expected]) > SPECK_M / 2
    if len(np.unique(image.locate(gone.places[is_sure]).beams)) < _LEAST_BEAMS:
        return np.zeros(len(places), bool)
    local = image.pose.to_local(places)
    is_loose = (traits[KIND] == Kind.OBSTACLE) & (traits[SENSOR_ID] == NOBODY)
    reach_m = np.abs(gone.places - image.pose.place).max() + _STRAY_M
    near, is_part = (is_loose & (np.abs(local) < reach_m)).nonzero()[0], np.zeros(len(local), bool)
    on_m = image.range_image.noise_m(traits[FOUND_FROM]) + CELL_M
    off_m = gaps_m(places[near], gone.places)
    is_part[near] = off_m < on_m[near]

    is_loose &= (traits[CUT] + traits[MISSES] > 0) | (traits[TOP] > gone.low_m - LAYER_M / 2)
    is_loose &= traits[LOW] < gone.top_m + LAYER_M / 2
    stood_out = local.real + on_m < image.pose.to_local(gone.places).real.min()
    is_loose &= ~(stood_out & (traits[TOP] < gone.low_m) & (local.real > np.abs(local.imag)))
    is_loose &= (np.abs(local.imag) < lane_m) & (np.abs(local) < 2 * lane_m + _JOINED_M)
    front, rest = gone.places, is_loose.nonzero()[0]
    while len(front) and len(rest):
        is_joined = gaps_m(places[rest], front) < _JOINED_M
        is_part[rest[is_joined]] = True
        front, rest = places[rest[is_joined]], rest[~is_joined]
    # What flickers straight ahead is for the views to come to judge.
    is_part &= ~(is_expected & (traits[MISSES] > 0) & (local.real > 2 * np.abs(local.imag)))
    is_in_lane = (off_m < _STRAY_M) & (np.abs(local[near].imag) < lane_m)
    is_part[_strays(image, places, traits, near[is_in_lane])] = True
    return is_part


def _strays(image: PlacedImage, places: Points, traits: Numbers, near: Indices) -> Indices:
    """Pick the cells that hang in mid-air, alone and never steady: veils, or where a leg swung."""
    old = traits.take(near, axis=1)
    is_weak = (old[PATIENCE] < STEADY) | (old[MISSES] > 0)
    weak: Indices = near[is_weak & (old[LOW] > image.height_m)]
    standing = places[(traits[MISSES] < traits[PATIENCE]) & (traits[EXPIRES_S] == np.inf)]
    company = (np.abs(places[weak, None] - standing) < _JOINED_M).sum(axis=1)
    return weak.compress(company < _LEAST_BEAMS)
