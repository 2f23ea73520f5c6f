"""The cells that a robot which has lost its map would not find again in time."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from rcan_depth.geometry import Footprint, Points, Pose, gaps_m
from rcan_depth.mapping.evidence import CELL_M, LAYER_M, MAX_DRIFT_M
from rcan_depth.mapping.local_map import LocalMap
from rcan_depth.mapping.obstacles import Obstacles
from rcan_depth.mapping.traits import (
    CUT,
    DRIFT,
    EXPIRES_S,
    FINDER,
    FOUND_FROM,
    KIND,
    LOW,
    NOBODY,
    PROOF,
    SENSOR_ID,
    TOP,
    Kind,
)

_SAME_THING_M = 0.2
_ANKLE_M = 0.1  # a camera clears such a cell only where it would see a low thing


def floor_edges(local: LocalMap) -> Points:
    """Return the drops that more than one frame has shown, in the robot's frame."""
    obstacles = local.obstacles
    is_drop = (obstacles.traits[KIND] == Kind.DROP) & (obstacles.traits[EXPIRES_S] == math.inf)
    return local.robot.to_local(obstacles.places[is_drop & obstacles.counts])


def easily_missed(local: LocalMap, eye_m: float, within_m: float) -> Points:
    """Return what would pass under or over a near view, in the robot's frame.

    A wall or a person rises through the height of the sensors, so it shows at any range.
    """
    obstacles = local.obstacles
    places, traits = local.robot.to_local(obstacles.places), obstacles.traits
    is_real = (traits[PROOF] > 0) | (traits[FINDER] == NOBODY) | (traits[KIND] != Kind.OBSTACLE)
    is_real &= obstacles.counts & (np.abs(places) < within_m + _SAME_THING_M)
    is_upright = obstacles.counts & (traits[KIND] == Kind.OBSTACLE)
    # A level camera's band of heights ends at its horizon, a hair to either side of `eye_m`.
    is_tall = (traits[TOP] > eye_m - CELL_M) | (traits[CUT] > 0)
    is_upright &= is_tall & (traits[LOW] < eye_m + LAYER_M / 2)
    upright, rest = (
        np.unique(np.round(places[which] / (2 * CELL_M))) * (2 * CELL_M)
        for which in (is_upright, (is_real & (traits[EXPIRES_S] == math.inf)) > is_upright)
    )
    return np.asarray(rest[gaps_m(rest, upright) > _SAME_THING_M])


def beware_of(maps: Iterable[LocalMap], places: Points, body: Footprint) -> None:
    """Remember a low obstacle at each of these places about the robot."""
    places = places[body.gaps_m(places) > -CELL_M]
    traits = np.zeros((FOUND_FROM + 1, len(places)))
    traits[DRIFT], traits[SENSOR_ID], traits[LOW] = MAX_DRIFT_M / 2, NOBODY, _ANKLE_M
    guessed = Obstacles.from_rows(np.vstack([places.real, places.imag, traits]), -math.inf)
    guessed.traits[PROOF] = 0
    for local in maps:
        local.obstacles.adopt(guessed, Pose(), local.robot)
        local.changed()
