"""Where sensors have seen the way to be free, in two layers. The rest may hold anything.

- `clear`: some sensor saw no obstacle there, at that sensor's own height. A level lidar sets it.
- `floor`: a sensor that measures the floor saw it there, with nothing on it. No lidar sets it.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Footprint, Numbers, Points, Pose
from rcan_depth.mapping.cells import GRACE_S, Flags
from rcan_depth.mapping.placed_image import PlacedImage
from rcan_depth.mapping.update import View

SQUARE_M = 0.08
RANGE_M = 2.4
LOW_OBSTACLE_M = 0.1  # a place counts as seen where an object this high would show
_SIDE = 128  # the table wraps round, so that it stays with the robot
_NO_SQUARE = np.iinfo(np.int64).min
_SPACING_M = 0.052  # no square fits between samples this far apart
# An object as high as the robot must show too, or else the place must be seen from this far.
_OVERHEAD_M = 1.0
_WAKE_M = 0.45  # about a step


class Layer:
    """A grid of squares. Each slot of a table holds the number of the last square seen there."""

    def __init__(self) -> None:
        self._table = np.full(_SIDE * _SIDE, _NO_SQUARE)

    def mark(self, places: Points) -> None:
        """Count these places as seen."""
        slots, squares = _slots_and_squares(places)
        self._table[slots] = squares

    def unmark(self, places: Points) -> None:
        """Count these places as unseen again."""
        slots, squares = _slots_and_squares(places)
        self._table[slots[self._table[slots] == squares]] = _NO_SQUARE

    def has_seen(self, places: Points) -> Flags:
        """Say which places have been seen."""
        slots, squares = _slots_and_squares(places)
        return np.asarray(self._table[slots] == squares)

    def near(self, place: complex) -> Points:
        """Sample what has been seen within a metre, where the robot may not see it again."""
        places = place + _grid(1.0)
        return np.asarray(places[self.has_seen(places)])


class FreeSpace:
    """With `has_run_up`, the robot is taken to have driven straight to where it starts."""

    def __init__(self, *, has_run_up: bool) -> None:
        self.clear, self.floor = Layer(), Layer()
        self._has_run_up = has_run_up
        self._last: dict[int, tuple[float, Pose]] = {}

    def observe(self, view: View, body: Footprint, height_m: float, *, with_floor: bool) -> None:
        """Mark what a view shows free, unless its sensor has just done so from the same pose."""
        sensor_id, model, image = view
        if last := self._last.get(sensor_id):
            moved = image.pose.seen_from(last[1])
            has_moved = max(abs(moved.place), abs(moved.heading_rad)) > SQUARE_M  # at a metre
            if not has_moved and image.time_s - last[0] < GRACE_S / 2:
                return
        self._last[sensor_id] = (image.time_s, image.pose)
        from_m = _from_m(image, height_m)
        self.clear.mark(_free_places(image, from_m))
        if self._has_run_up and not last:
            lane = image.pose.to_local(_free_places(image, np.zeros(image.count)))
            lane = lane[abs(lane.imag) < body.reach_m + SQUARE_M]
            for back_m in np.linspace(0, RANGE_M / 2, 3):
                self.clear.mark(image.pose.to_world(lane - back_m))
        if with_floor and model.sees_floor:
            ground = image.range_image.ground
            self.floor.mark(_free_places(image, from_m, ground.to_m if ground else np.inf))

    def observe_wake(self, image: PlacedImage, departed: Points) -> None:
        """Mark where someone has just walked as clear, since they needed the headroom too."""
        places = _free_places(image, _from_m(image, 0.0))
        self.clear.mark(places[np.abs(places - departed.mean()) < _WAKE_M])

    def unmark(self, places: Points) -> None:
        """Count these places as unseen, since the cells that stood there are no longer known."""
        self.clear.unmark(places)
        self.floor.unmark(places)


def _from_m(image: PlacedImage, height_m: float) -> Numbers:
    """Return the range from which each beam shows a low object, and one this high."""
    range_image = image.range_image
    # A level beam never comes down to low objects. It speaks for its own height, from any range.
    sinks = np.where(
        range_image.bottom < -LOW_OBSTACLE_M / _OVERHEAD_M, -range_image.bottom, np.inf
    )
    from_m = max(image.height_m - LOW_OBSTACLE_M, 0) / sinks
    if image.rows > 1:
        rise_m = max(height_m - image.height_m, 0)
        if rise_m:
            from_m = np.maximum(from_m, rise_m / np.maximum(range_image.top, rise_m / _OVERHEAD_M))
    return np.asarray(from_m)


def _free_places(image: PlacedImage, from_m: Numbers, to_m: Any = np.inf) -> Points:
    """Sample the places between two ranges that lie before each beam's first obstacle."""
    range_image = image.range_image
    places, beams, ranges_m = _samples(
        range_image.angle_min_rad, range_image.increment_rad, image.count
    )
    to_m = np.minimum(range_image.nearest_m, np.minimum(range_image.far_m, to_m))
    is_free = (from_m.take(beams) <= ranges_m) & (ranges_m <= to_m.take(beams))
    return image.pose.to_world(places.compress(is_free))


@lru_cache(maxsize=32)
def _samples(first_rad: float, step_rad: float, count: int) -> tuple[Points, Any, Numbers]:
    """Return a grid of places across a view, with the beam and the range of each."""
    places = _grid(RANGE_M)
    beams = ((np.angle(places) - first_rad + step_rad / 2) % math.tau / step_rad).astype(np.intp)
    inside = (beams < count) & (np.abs(places) < RANGE_M)
    return places[inside], beams[inside], np.abs(places[inside])


def _grid(half_side_m: float) -> Points:
    offsets_m = np.arange(-half_side_m, half_side_m, _SPACING_M)
    return np.asarray((offsets_m + 1j * offsets_m[:, None]).ravel())


def _slots_and_squares(places: Points) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    x = np.floor(places.real / SQUARE_M).astype(np.int64)
    y = np.floor(places.imag / SQUARE_M).astype(np.int64)
    # `& mask` is the remainder by the table's side, which is a power of two.
    mask = _SIDE - 1
    return (x & mask) * _SIDE + (y & mask), (x << 32) + y
