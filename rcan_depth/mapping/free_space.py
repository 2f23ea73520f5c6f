"""Which floor some sensor has seen to be free. The rest may hold anything."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Footprint, Numbers, Points, Pose
from rcan_depth.mapping.placed_image import PlacedImage

CELL_M = 0.08
RANGE_M = 2.4
_SIDE = 128  # the table wraps round, so that it stays with the robot
_NO_CELL = np.iinfo(np.int64).min
_SPACING_M = 0.052  # no cell fits between samples this far apart
_LOW_OBSTACLE_M = 0.1  # floor counts as seen where a thing this high would show
# One as high as the robot must show too, or else the place must have been seen from this far.
_OVERHEAD_M = 1.0
_MOVED_M, _MOVED_RAD, _AGAIN_S = 0.08, 0.08, 0.5
# The robot is taken to have driven straight to where it starts, along a lane as free as this.
_RUN_UP_M = (0.0, 0.6, 1.2)
_WAKE_M = 0.45  # about a step


class FreeSpace:
    """Each slot of a table holds the number of the last cell that was seen there."""

    def __init__(self) -> None:
        self._table = np.full(_SIDE * _SIDE, _NO_CELL)
        self._last: dict[int, tuple[float, Pose]] = {}

    def observe(
        self,
        sensor_id: int,
        image: PlacedImage,
        body: Footprint,
        height_m: float,
        *,
        has_run_up: bool,
    ) -> None:
        """Mark the floor that a view shows free, unless this sensor has just done so from here."""
        if last := self._last.get(sensor_id):
            moved = image.pose.seen_from(last[1])
            has_moved = abs(moved.place) > _MOVED_M or abs(moved.heading_rad) > _MOVED_RAD
            if not has_moved and image.time_s - last[0] < _AGAIN_S:
                return
        self._last[sensor_id] = (image.time_s, image.pose)
        local = _free_floor(image, _from_m(image, height_m))
        if has_run_up and not last:
            lane = _free_floor(image, np.zeros(image.count))
            lane = lane[abs(lane.imag) < body.reach_m + CELL_M]
            local = np.concatenate([local, *(lane - back_m for back_m in _RUN_UP_M)])
        self.mark(image.pose.to_world(local))

    def observe_wake(self, image: PlacedImage, departed: Points) -> None:
        """Mark the floor where someone has just walked, who needed the headroom too."""
        floor = image.pose.to_world(_free_floor(image, _from_m(image, 0.0)))
        floor = floor[np.abs(floor - departed.mean()) < _WAKE_M]
        self.mark(floor)

    def mark(self, places: Points) -> None:
        """Count these places as seen."""
        slots, cells = _slots_and_cells(places)
        self._table[slots] = cells

    def unmark(self, places: Points) -> None:
        """Count these places as unseen again."""
        slots, cells = _slots_and_cells(places)
        self._table[slots[self._table[slots] == cells]] = _NO_CELL

    def has_seen(self, places: Points) -> NDArray[np.bool_]:
        """Say which places have been seen."""
        slots, cells = _slots_and_cells(places)
        return np.asarray(self._table[slots] == cells)

    def near(self, place: complex) -> Points:
        """Sample the seen floor that the robot can no longer look at, since it is too near."""
        offsets_m = np.arange(-1, 1, _SPACING_M)
        places = place + (offsets_m + 1j * offsets_m[:, None]).ravel()
        return np.asarray(places[self.has_seen(places)])


def _from_m(image: PlacedImage, height_m: float) -> Numbers:
    """Return the range from which each beam shows a low thing, and one this high."""
    range_image = image.range_image
    # A level beam, as a lidar's, never comes down to low things; it is believed all the same.
    sinks = np.where(range_image.bottom < -0.1, -range_image.bottom, math.inf)
    from_m = max(image.height_m - _LOW_OBSTACLE_M, 0) / sinks
    if image.rows > 1:
        whole_m = (height_m - image.height_m) / np.maximum(range_image.top, 1e-3)
        from_m = np.maximum(from_m, np.minimum(whole_m, _OVERHEAD_M))
    return np.asarray(from_m)


def _free_floor(image: PlacedImage, from_m: Numbers) -> Points:
    range_image = image.range_image
    places, beams, ranges_m = _samples(
        range_image.angle_min_rad, range_image.increment_rad, image.count
    )
    to_m = np.minimum(range_image.nearest_m, range_image.far_m)
    return places.compress((from_m.take(beams) <= ranges_m) & (to_m.take(beams) >= ranges_m))


@lru_cache(maxsize=32)
def _samples(first_rad: float, step_rad: float, count: int) -> tuple[Points, Any, Numbers]:
    """Return a grid of places across a view, with the beam and the range of each."""
    offsets_m = np.arange(-RANGE_M, RANGE_M, _SPACING_M)
    places = (offsets_m + 1j * offsets_m[:, None]).ravel()
    beams = ((np.angle(places) - first_rad + step_rad / 2) % math.tau / step_rad).astype(np.intp)
    inside = (beams < count) & (np.abs(places) < RANGE_M)
    return places[inside], beams[inside], np.abs(places[inside])


def _slots_and_cells(places: Points) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    x = np.floor(places.real * (1 / CELL_M)).astype(np.int64)
    y = np.floor(places.imag * (1 / CELL_M)).astype(np.int64)
    return (x & _SIDE - 1) * _SIDE + (y & _SIDE - 1), (x << 32) + y
