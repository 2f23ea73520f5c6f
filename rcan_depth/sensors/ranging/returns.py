"""What lidars, clouds and range sensors share: which returns are obstacles, and the nearest."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Mount
from rcan_depth.observation import Floats
from rcan_depth.settings.shared import Body, GeometrySettings

Flags = NDArray[np.bool_]
# A beam without a return proves free space only between these ranges. Some drivers claim to measure
# from 0 to 100 m, but a dark object drops out long before that.
NEAR_M = 0.12
FAR_M = 6.0
_APART_M = 0.05
_GRAZING_STEP = 0.6  # of the range, over two beams; a wall that is met more flatly gives no echo
_CHUNK = 20_000  # points tested against the footprint at once
_shape = lru_cache(maxsize=4)(Body.shape)


def floor_slope(settings: GeometrySettings) -> float:
    """Return how fast the height that counts as floor grows with range."""
    return math.tan(math.radians(settings.floor.tolerance_deg))


def is_floor(ranges_m: Floats, rises_m: Floats, mount: Mount, settings: GeometrySettings) -> Flags:
    """Tell which returns lie on the floor or under it."""
    level_m = settings.floor.tolerance_m - mount.height_m
    return np.asarray(rises_m < level_m + floor_slope(settings) * ranges_m)


def is_overhead(rises_m: Floats, mount: Mount, settings: GeometrySettings) -> Flags:
    """Tell which returns the robot passes under."""
    headroom_m = max((settings.robot.height_m or math.inf) - mount.height_m, 0)
    return np.asarray(rises_m > headroom_m + settings.floor.tolerance_m)


def is_veil(ranges_m: Floats, noise_m: Any) -> Flags:
    """Find veiling points, the false returns of a beam that straddles an edge.

    Such a point lies between its two neighbours along the last axis, well apart from both, and on
    no straight wall with them.
    """
    with np.errstate(invalid='ignore', divide='ignore'):
        nearness = 1 / ranges_m
        steps, least = np.diff(nearness), ((noise_m + _APART_M) * nearness**2)[..., 1:-1]
        before, after = steps[..., :-1], steps[..., 1:]
        is_apart = np.minimum(np.abs(before), np.abs(after)) > least / 4
        is_off_wall = np.abs(after - before) > least
        is_off_wall |= np.abs(after + before) > _GRAZING_STEP * nearness[..., 1:-1]
        found = np.zeros(ranges_m.shape, bool)
        found[..., 1:-1] = (before * after > 0) & is_apart & is_off_wall
    return found


def is_on_body(ranges_m: Floats, bearings_rad: Any, mount: Mount, body: Body) -> Flags:
    """Tell which returns come from the robot itself."""
    footprint, inside = _shape(body), np.zeros(len(ranges_m), bool)
    near = np.flatnonzero(ranges_m < footprint.reach_m + abs(mount.pose.place))
    for start in range(0, len(near), _CHUNK):
        some = near[start : start + _CHUNK]
        points = mount.pose.to_world(ranges_m[some] * np.exp(1j * bearings_rad[some]))
        inside[some] = footprint.gaps_m(points) < 0
    return inside


class Bins:
    """Gathers values by bin. Unlike `ufunc.at`, it is quick in old NumPy too."""

    def __init__(self, bins: NDArray[np.int16], count: int) -> None:
        self._order = np.argsort(bins, kind='stable')
        bounds = np.searchsorted(bins[self._order], np.arange(count + 1, dtype=np.int16))
        self._is_filled = bounds[1:] > bounds[:-1]
        self._starts = bounds[:-1][self._is_filled]

    def least(self, values: Floats) -> Floats:
        """Return each bin's least value. NaN is passed over, and is what an empty bin has."""
        least = np.full(len(self._is_filled), np.nan, np.float32)
        least[self._is_filled] = np.fmin.reduceat(values.take(self._order), self._starts)
        return least
