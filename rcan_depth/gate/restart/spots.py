"""A coarse grid of the hazards near the robot, for a restart that cannot restore the map."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

import numpy as np

from rcan_depth.geometry import Footprint, Points, Pose, Velocity, gaps_m

Spots = tuple[tuple[int, int], ...]  # x and y in the robot's frame, in steps of the grid

_GRID_M = 0.1
_SAME_M = 1.5 * _GRID_M  # noise moves a place to the next spot


def spots_of(
    hazards: Points, body: Footprint, least: Iterable[float], most: Iterable[float], within_m: float
) -> Spots:
    """Return the hazards' grid cells, as seen from every pose that the base may coast to.

    `least` and `most` bound the coasting in x, y and yaw. A robot that can still drive has not
    coasted through a hazard, so each path ends at the first one.
    """
    if not len(hazards):
        return ()
    hazards = _on_grid(hazards) * _GRID_M
    seen, is_outside = [hazards], body.gaps_m(hazards) > 0
    for x_m, y_m, turn_rad in dict.fromkeys(product(*zip(least, most, strict=True))):
        steps = int((abs(complex(x_m, y_m)) + abs(turn_rad) * within_m) / _GRID_M)
        whole = Velocity(x_m, y_m, yaw=turn_rad)
        for step in range(1, steps + 1):
            seen.append(Pose().driven(whole, step / steps).to_local(hazards))
            if ((body.gaps_m(seen[-1]) < 0) & is_outside).any():
                break
    places = np.concatenate(seen)
    return tuple((int(at.real), int(at.imag)) for at in _on_grid(places[np.abs(places) < within_m]))


def places_at(spots: Spots) -> Points:
    """Return the positions of the spots, in metres."""
    return np.array([complex(*spot) * _GRID_M for spot in spots], complex)


def differ(these: Spots, those: Spots) -> bool:
    """Whether either has a spot with none of the other's beside it."""
    if these == those:
        return False
    ours, theirs = places_at(these), places_at(those)
    return bool((gaps_m(ours, theirs) > _SAME_M).any() or (gaps_m(theirs, ours) > _SAME_M).any())


def _on_grid(places: Points) -> Points:
    return np.unique(np.round(places / _GRID_M))
