"""Clears the hidden parts of an object that has left.

A near camera sees only a band of a person or a door. When that band is seen to leave, the cells
above it, below it and beside the view would stay and hold the robot, as no reading can reach them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Numbers, Points, gaps_m
from rcan_depth.mapping.cells import CELL_M, LAYER_M, Cells, Flags
from rcan_depth.mapping.placed_image import PlacedImage

_JOINED_M = 0.15  # as wide as the gap between two legs
_LEAST_BEAMS = 3  # one or two come and go at an edge, or on a top that is met at a grazing angle


class Departed(NamedTuple):
    """Places that a reading has shown to be empty now, and the heights that it showed at each."""

    places: Points
    lows_m: Numbers
    tops_m: Numbers


class Lane(NamedTuple):
    """The strip ahead of a sensor that the robot would drive through."""

    half_width_m: float
    # Nearly all of it is in view, so an object that leaves the view is taken to leave the lane.
    may_guess_aside: bool


def hidden_parts(image: PlacedImage, cells: Cells, departed: Departed, lane: Lane) -> Flags:
    """Say which cells out of view were part of what has left.

    Those lie right above or below it, or are joined to it at its height, within the robot's lane.
    What stood out from it stays, such as a box at someone's feet.
    """
    is_part = np.zeros(len(cells), bool)
    # Stray cells that go at the same moment in different places are no object.
    at = image.locate(departed.places)
    one_a_beam = departed.places[at.which[np.unique(at.beams, return_index=True)[1]]]
    beams_beside = (np.abs(departed.places[:, None] - one_a_beam) < _JOINED_M).sum(axis=1)
    if not (is_object := beams_beside >= _LEAST_BEAMS).any():
        return is_part
    departed = Departed._make(column[is_object] for column in departed)
    low_m, top_m = departed.lows_m.max(), departed.tops_m.max()
    local = image.pose.to_local(cells.places)
    is_hidden = cells.is_obstacle & ~cells.in_view
    noises_m = image.range_image.noise_m(cells.found_from_m) + CELL_M

    reach_m = np.abs(departed.places - image.pose.place).max() + _JOINED_M
    near = (is_hidden & (np.abs(local) < reach_m)).nonzero()[0]
    is_part[near] = gaps_m(cells.places[near], departed.places) < noises_m[near]

    is_at_its_height = cells.may_be_taller | (cells.tops_m > low_m - LAYER_M / 2)
    is_at_its_height &= cells.lows_m < top_m + LAYER_M / 2
    stood_out = local.real + noises_m < image.pose.to_local(departed.places).real.min()
    stood_out &= (cells.tops_m < low_m) & (local.real > np.abs(local.imag))
    is_in_lane = (np.abs(local.imag) < lane.half_width_m) & (
        np.abs(local) < 2 * lane.half_width_m + _JOINED_M
    )
    if not lane.may_guess_aside:
        is_in_lane &= image.polar(cells.places)[0] < image.count
    rest = (is_hidden & is_at_its_height & ~stood_out & is_in_lane).nonzero()[0]
    front = departed.places
    while len(front) and len(rest):
        is_joined = gaps_m(cells.places[rest], front) < _JOINED_M
        is_part[rest[is_joined]] = True
        front, rest = cells.places[rest[is_joined]], rest[~is_joined]
    return is_part
