"""The cells that a robot which has lost its map would not find again in time."""

from __future__ import annotations

import numpy as np

from rcan_depth.geometry import Footprint, Points, gaps_m
from rcan_depth.mapping.cells import (
    BRAKES_ONLY,
    CELL_M,
    CERTAIN,
    LAYER_M,
    MAX_DRIFT_M,
    NO_SENSOR,
    Cells,
    Kind,
)
from rcan_depth.mapping.contacts import floorless
from rcan_depth.mapping.free_space import LOW_OBSTACLE_M
from rcan_depth.mapping.local_map import SAME_OBJECT_M, LocalMap


def floor_edges(cells: Cells, *, with_missing: bool) -> Points:
    """Return the places of the confirmed drops, and if asked those of missing floor too."""
    is_edge = ~cells.is_obstacle if with_missing else cells.kinds == Kind.DROP
    return np.asarray(cells.places[is_edge & cells.is_confirmed & (cells.expires_s == np.inf)])


def easily_missed(local: LocalMap, eye_m: float, within_m: float) -> Points:
    """Return what would pass under or over a near view, in the robot's frame.

    A wall or a person rises through `eye_m`, the height of the sensors, so it shows at any range.
    """
    cells = local.all_cells
    places, is_braking = local.robot.to_local(cells.places), cells.is_braking
    # A level camera's band of heights ends at its horizon, a hair to either side of `eye_m`.
    is_tall = (cells.tops_m > eye_m - CELL_M) | cells.may_be_taller
    is_upright = is_braking & cells.is_obstacle & is_tall & (cells.lows_m < eye_m + LAYER_M / 2)
    is_real = (cells.log_odds >= CERTAIN) | (cells.sensors == NO_SENSOR) | cells.is_touched
    is_other = is_real & ~is_upright & (cells.expires_s == np.inf)
    is_other &= np.abs(places) < within_m + SAME_OBJECT_M
    upright, others = (
        np.unique(np.round(places[which] / (2 * CELL_M))) * (2 * CELL_M)
        for which in (is_upright, is_other)
    )
    return np.asarray(others[gaps_m(others, upright) > SAME_OBJECT_M])


def guessed(kind: Kind, places: Points, body: Footprint) -> Cells:
    """Make a low obstacle or a drop at each place. A camera clears one only where it would show."""
    if kind == Kind.OBSTACLE:
        cells = Cells.at(places[body.gaps_m(places) > -CELL_M], kind, BRAKES_ONLY)
        cells.lows_m[:] = cells.tops_m[:] = LOW_OBSTACLE_M
    else:
        cells = floorless(_moved_outside(places, body))
    cells.noises_m[:], cells.drifts_m[:] = CELL_M, MAX_DRIFT_M / 2
    return cells


def _moved_outside(places: Points, body: Footprint) -> Points:
    """Move the places that lie under the body out to its outline, where the map keeps them."""
    outward = np.exp(1j * np.angle(places))
    while (is_inside := body.gaps_m(places) < CELL_M).any():
        places = np.where(is_inside, places + CELL_M * outward, places)
    return places
