"""Which of the map's cells a robot that has lost its map would not find again in time."""

from __future__ import annotations

import numpy as np

from rcan_depth.geometry import Points, gaps_m
from rcan_depth.mapping.evidence import LAYER_M
from rcan_depth.mapping.local_map import LocalMap
from rcan_depth.mapping.traits import CUT, KIND, LOW, PROOF, Kind

_GRID_M = 0.05
_SAME_THING_M = 0.15


def easily_missed(local: LocalMap, eye_m: float) -> Points:
    """Return drops, and what would pass under or over a near view, in the robot's frame.

    A wall or a person rises through the height of the sensors, so it shows at any range.
    """
    obstacles = local.obstacles
    places, traits = local.robot.to_local(obstacles.places), obstacles.traits
    is_solid = obstacles.counts & (traits[PROOF] > 0)
    is_upright = is_solid & (traits[CUT] > 0) & (traits[LOW] < eye_m + LAYER_M / 2)
    upright, rest = (
        np.unique(np.round(places[which] / _GRID_M)) * _GRID_M
        for which in (is_upright, is_solid > is_upright)
    )
    edges = places[obstacles.counts & (traits[KIND] != Kind.OBSTACLE)]
    return np.concatenate([edges, rest[gaps_m(rest, upright) > _SAME_THING_M]])
