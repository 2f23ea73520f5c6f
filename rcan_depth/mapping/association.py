"""Decides which hit of a reading belongs to which cell of the map."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rcan_depth.mapping.cells import CELL_M, MAX_DRIFT_M, Cells, Flags
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.placed_image import Indices, Located, PlacedImage
from rcan_depth.mapping.sensor_model import Weights

_MOST_PAIRS = 10_000  # bounds the time that one reading can take
_SIDES = np.array([0, -1, 1])


class Matches(NamedTuple):
    """For each cell: whether it is hit again, by which hit, and whether that takes its place."""

    is_hit: Flags
    hits: Indices
    is_replaced: Flags
    has_shifted: Flags  # the hit lies beside the cell, and not within its uncertainty


def associate(
    image: PlacedImage, hits: Hits, is_moving: Flags, cells: Cells, at: Located, weights: Weights
) -> Matches:
    """Match the cells within a reading's width. `is_moving` marks the hits that are on movers."""
    if not len(hits.places):
        never = np.zeros(len(cells), bool)
        return Matches(never, np.zeros(len(cells), np.intp), never, never)
    is_obstacle = cells.is_obstacle
    is_hit, partners = _nearest_on_beam(image, hits, cells, at)
    is_hit &= is_obstacle
    has_shifted = ~is_hit

    # Where the reading sees through a cell and hits close by, the object or the pose has shifted.
    # For a narrow object it takes a real miss, or a post that goes silent would join a wall.
    is_gone = np.where(cells.is_narrow, weights.log_odds < 0, weights.is_seen_through)
    passed = (is_gone & ~is_hit & is_obstacle).nonzero()[0]
    if len(passed) and len(solid := (~hits.is_speck).nonzero()[0]):
        solid = solid[:: 1 + len(solid) * len(passed) // _MOST_PAIRS]
        apart_m = np.abs(cells.places[passed, None] - hits.places[solid])
        is_hit[passed] = apart_m.min(axis=1) < MAX_DRIFT_M
        partners[passed] = solid[apart_m.argmin(axis=1)]

    # A wall speaks for its parts above and below the view. A table's leg does not for its top.
    is_wall = (hits.tops_m > hits.lows_m + CELL_M) & ~hits.is_narrow
    is_replaced = is_hit & (weights.would_show | is_wall[partners])

    # At the edge of the view the old cell stays, or a wall would wear away as it left the view.
    is_inner = image.range_image.is_inner
    is_replaced &= is_inner[at.beams] & is_inner[hits.pixels[partners] % image.count]

    # Someone who brushes past an object must not carry its cells away.
    is_lasting = cells.expires_s == np.inf
    is_replaced &= weights.is_seen_through | ~(is_moving[partners] & is_lasting)
    return Matches(is_hit, partners, is_replaced, has_shifted)


def _nearest_on_beam(
    image: PlacedImage, hits: Hits, cells: Cells, at: Located
) -> tuple[Flags, Indices]:
    """Find the hit that is nearest in range, on a cell's beam or beside it, at any height.

    It matches if it is within the cell's uncertainty: the sensor's noise plus odometry's drift.
    """
    no_hit = -1  # indexes an infinite range
    hit_at = np.full((image.rows, image.count), no_hit)
    hit_at.put(hits.pixels, np.arange(len(hits.pixels)))
    beams_aside = (CELL_M / image.step_rad / (at.ranges_m + CELL_M)).astype(np.intp) + 1
    beams = at.beams[:, None] + beams_aside[:, None] * _SIDES
    candidates = hit_at.T.take(beams, axis=0, mode='wrap').reshape(len(cells), -1)
    off_m = np.abs(np.append(hits.ranges_m, np.inf).take(candidates) - at.ranges_m[:, None])
    best = np.arange(len(cells)), off_m.argmin(axis=1)
    return off_m[best] <= cells.noises_m + cells.drifts_m, candidates[best]
