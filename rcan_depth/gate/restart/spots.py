"""A coarse grid of the hazards near an unattended robot, saved in case of a power cut."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

import numpy as np

from rcan_depth.geometry import Points, Pose, Velocity, gaps_m

Spots = tuple[tuple[int, int], ...]  # x and y in the robot's frame, in steps of the grid

_GRID_M = 0.1
_SAME_M = 1.5 * _GRID_M  # noise moves a place to the next spot


def spots_of(
    hazards: Points, least: Iterable[float], most: Iterable[float], within_m: float
) -> Spots:
    """Return the hazards' grid cells, as seen from every pose that the base may coast to.

    `least` and `most` bound the coasting in x, y and yaw.
    """
    if not len(hazards := _on_grid(hazards) * _GRID_M):
        return ()
    poses = [Pose()]
    for x_m, y_m, turn_rad in dict.fromkeys(product(*zip(least, most, strict=True))):
        steps = int((abs(complex(x_m, y_m)) + abs(turn_rad) * within_m) / _GRID_M)
        whole = Velocity(x_m, y_m, yaw=turn_rad)
        poses += [Pose().driven(whole, share) for share in np.linspace(1, 0, steps, endpoint=False)]
    places = np.concatenate([pose.to_local(hazards) for pose in poses])
    return tuple((int(at.real), int(at.imag)) for at in _on_grid(places[np.abs(places) < within_m]))


def places_at(spots: Spots) -> Points:
    """Return the positions of the spots, in metres."""
    return np.array([complex(*spot) * _GRID_M for spot in spots], complex)


def differ(these: Spots, those: Spots) -> bool:
    """Whether either has a spot with none of the other's beside it."""
    ours, theirs = places_at(these), places_at(those)
    return bool((gaps_m(ours, theirs) > _SAME_M).any() or (gaps_m(theirs, ours) > _SAME_M).any())


def _on_grid(places: Points) -> Points:
    return np.unique(np.round(places / _GRID_M))
