"""Which floor some sensor has seen to be free. The rest may hold anything."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Points, Pose
from rcan_depth.safety.visibility import Look

CELL_M = 0.08
RANGE_M = 2.4
_SIDE = 128  # the table wraps round, so that it stays with the robot
_SPACING_M = 0.052  # no cell fits between samples this far apart
_RANGES_M = np.arange(0, RANGE_M, _SPACING_M)
_LOW_THING_M = 0.1  # floor counts as seen where a thing this high would show
_MOVED_M, _MOVED_RAD, _AGAIN_S = 0.08, 0.08, 0.5
# The robot is taken to have driven to where it starts, with the same view all the way.
_RUN_UP_M = (0.6, 1.2, 1.8)


class Coverage:
    """Each slot of a table holds the number of the last cell that was seen there."""

    def __init__(self) -> None:
        self._table = np.full(_SIDE * _SIDE, np.iinfo(np.int64).min)
        self._last: dict[int, tuple[float, Pose]] = {}

    def observe(self, now_s: float, viewer: int, look: Look) -> None:
        """Mark the floor that a view shows free, unless this sensor has just done so from here."""
        poses = [look.pose]
        if viewer in self._last:
            last_s, last = self._last[viewer]
            moved = look.pose.seen_from(last)
            has_moved = abs(moved.place) > _MOVED_M or abs(moved.heading_rad) > _MOVED_RAD
            if not has_moved and now_s - last_s < _AGAIN_S:
                return
        else:
            poses += [look.pose.then(Pose(-back_m)) for back_m in _RUN_UP_M]
        self._last[viewer] = (now_s, look.pose)
        local = _free_floor(look)
        for pose in poses:
            self.mark(pose.to_world(local))

    def mark(self, places: Points) -> None:
        """Count these places as seen."""
        slots, cells = _slots_and_cells(places)
        self._table[slots] = cells

    def has_seen(self, places: Points) -> NDArray[np.bool_]:
        """Say which places have been seen."""
        slots, cells = _slots_and_cells(places)
        return np.asarray(self._table[slots] == cells)

    def near(self, place: complex) -> Points:
        """Sample the seen floor that the robot can no longer look at, since it is too near."""
        offsets_m = np.arange(-1, 1, _SPACING_M)
        places = place + (offsets_m + 1j * offsets_m[:, None]).ravel()
        return np.asarray(places[self.has_seen(places)])


def _free_floor(look: Look) -> Points:
    view = look.view
    span_rad = view.increment_rad * len(view.top)
    bearings = np.arange(0, span_rad, _SPACING_M / RANGE_M)
    beams = np.minimum((bearings / view.increment_rad).astype(np.intp), len(view.top) - 1)
    # A level beam, as a lidar's, never comes down to low things; it is believed all the same.
    sinks = np.where(view.bottom < -0.1, -view.bottom, math.inf)
    from_m = max(look.height_m - _LOW_THING_M, 0) / sinks
    to_m = np.minimum(view.nearest_m, view.far_m)
    is_free = (from_m[beams, None] <= _RANGES_M) & (to_m[beams, None] >= _RANGES_M)
    ways = np.exp(1j * (bearings + view.angle_min_rad - view.increment_rad / 2))
    return np.asarray((ways[:, None] * _RANGES_M)[is_free])


def _slots_and_cells(places: Points) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    x = np.floor(places.real * (1 / CELL_M)).astype(np.int64)
    y = np.floor(places.imag * (1 / CELL_M)).astype(np.int64)
    return (x & _SIDE - 1) * _SIDE + (y & _SIDE - 1), (x << 32) + y
