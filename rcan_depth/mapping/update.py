"""Applies one reading to the cells: a hit adds to the log-odds, and a miss subtracts.

Every hit becomes a new cell. If it matches an old cell, it inherits that cell's log-odds plus the
weight of a hit, and usually replaces it. Every other old cell gets the weight that `weigh` gives.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import gaps_m
from rcan_depth.mapping.association import Matches, associate
from rcan_depth.mapping.cells import (
    CONFIRMED,
    GRACE_S,
    MAX_DRIFT_M,
    MAX_LOG_ODDS,
    REACH_M,
    Cells,
    Flags,
    Kind,
    Removal,
)
from rcan_depth.mapping.hits import SPECK_M, Hits
from rcan_depth.mapping.placed_image import PlacedImage
from rcan_depth.mapping.sensor_model import SensorModel, weigh

_SAME_EDGE_M = 2 * MAX_DRIFT_M
_LONG_STOOD_S = 2 * GRACE_S  # the sensor model tells no longer times apart


class View(NamedTuple):
    """A reading that has been placed in the map, and the sensor that it is from."""

    sensor_id: int
    model: SensorModel
    image: PlacedImage


def update_obstacles(cells: Cells, view: View, hits: Hits, is_moving: Flags) -> Cells | None:
    """Weigh the cells, and make a new cell of each hit.

    For a camera, return the cells that it has seen empty, if misses have just unconfirmed one.
    """
    sensor_id, model, image = view
    was_in_view = cells.in_view & (cells.sensors == sensor_id)
    cells.in_view[was_in_view] = False
    is_expired = _is_expired(cells, image.time_s)
    is_replaced, emptied = np.zeros(len(cells), bool), None
    new = _cells_of(view, hits, Kind.OBSTACLE, hits.is_speck)

    # What another sensor has in view is for that one to judge.
    at = image.locate(cells.places)
    at = at.only(~(cells.in_view | cells.is_touched | is_expired)[at.which])
    if len(which := at.which):
        old = cells.only(which)
        weights = weigh(model, sensor_id, image, old, at)
        matches = associate(image, hits, is_moving, old, at, weights)
        _inherit(new, old, matches, view)
        is_replaced[which] = matches.is_replaced

        added = np.where(matches.is_hit, 0, weights.log_odds)
        log_odds = cells.log_odds[which] = np.minimum(old.log_odds + added, MAX_LOG_ODDS)
        is_missed, is_confirmed = added < 0, log_odds > CONFIRMED
        cells.misses[which[is_missed]] += 1

        # An object that flickers stays in view between its hits.
        is_awaited = is_missed | (old.hits_s > image.time_s - GRACE_S / 2)
        cells.in_view[which] = was_in_view[which] & is_confirmed & weights.would_show & is_awaited

        is_empty = is_missed & ~is_confirmed
        if image.rows > 1 and (is_empty & old.is_confirmed).any():
            emptied = old.only(is_empty.nonzero()[0])

    cells.remove(is_replaced, Removal.REPLACED)
    cells.remove(is_expired[~is_replaced], Removal.EXPIRED)
    cells.remove(cells.log_odds <= 0, Removal.SEEN_EMPTY)

    new.flicker[~hits.is_narrow] = 0
    if model.edge_error:
        is_flat = (hits.tops_m < hits.lows_m + SPECK_M) & ~hits.is_speck
        new.edge_errors_m[is_flat] = model.edge_error * np.minimum(hits.ranges_m[is_flat], 1.0)
    new.far_sides[:] += (hits.places - image.pose.place) * (SPECK_M / hits.ranges_m)
    new.expires_s[is_moving] = image.time_s + GRACE_S
    new.expires_s[hits.ranges_m > REACH_M] = image.time_s  # so they last only while in view
    cells.add(new)
    return emptied


def add_floor_edges(cells: Cells, view: View, kind: Kind, edges: Hits) -> None:
    """Make a cell of each edge of the floor."""
    is_same_edge = np.abs(edges.places[:, None] - cells.places[cells.kinds == kind]) < _SAME_EDGE_M
    inherited = np.where(is_same_edge, cells.log_odds[cells.kinds == kind], 0).max(
        axis=1, initial=0
    )
    # The blur around an obstacle's foot can read as an edge, where no later view can look.
    feet = cells.places[cells.in_view & cells.is_obstacle]
    is_doubtful = edges.is_speck | (gaps_m(edges.places, feet) < _SAME_EDGE_M)
    new = _cells_of(view, edges, kind, is_doubtful)
    new.log_odds[:] = (inherited + view.model.hit).clip(new.log_odds, view.model.most)
    cells.add(new)


def _is_expired(cells: Cells, now_s: float) -> Flags:
    is_stale_speck = (cells.log_odds <= CONFIRMED) & (cells.hits_s <= now_s - GRACE_S)
    return np.asarray(~cells.in_view & (is_stale_speck | (cells.expires_s <= now_s)))


def _inherit(new: Cells, old: Cells, matches: Matches, view: View) -> None:
    """Let each new cell go on from the old cells that it was matched with."""
    model, hit = view.model, matches.is_hit.nonzero()[0]
    heirs = matches.hits[hit]
    np.maximum.at(new.log_odds, heirs, np.minimum(old.log_odds[hit] + model.hit, model.most))

    np.maximum.at(new.flicker, heirs, np.maximum(old.flicker[hit], old.misses[hit]))

    stood_s = old.stood_s + (view.image.time_s - old.hits_s)
    stood_s[matches.has_shifted] = 0
    np.maximum.at(new.stood_s, heirs, np.minimum(stood_s[hit], _LONG_STOOD_S))


def _cells_of(view: View, hits: Hits, kind: Kind, is_speck: Flags) -> Cells:
    """Make a cell of each hit, as if it were the first."""
    log_odds = np.where(is_speck, view.model.first_speck, view.model.first_solid)
    cells = Cells.at(hits.places, kind, log_odds)
    cells.lows_m[:], cells.tops_m[:] = hits.lows_m, hits.tops_m
    cells.may_be_taller[:], cells.is_narrow[:] = hits.may_be_taller, hits.is_narrow
    cells.noises_m[:], cells.found_from_m[:] = hits.noises_m, hits.ranges_m
    cells.sensors[:], cells.hits_s[:], cells.in_view[:] = view.sensor_id, view.image.time_s, True
    return cells
