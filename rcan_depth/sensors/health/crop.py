"""Finds the sectors that a filter or a housing crops from a lidar's scans."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rcan_depth.observation import RangeImage

_BEARINGS = 180
_SECTOR = 5  # in bearings; one of the robot's own posts hides fewer


class Crop:
    """Tells cropped beams from open space.

    Some drivers report both as no return. Such a beam counts as open space only at a bearing that
    has had a return before.
    """

    def __init__(self) -> None:
        self._has_echoed = np.zeros(_BEARINGS, bool)
        self._has_measured = np.zeros(_BEARINGS, bool)
        self._is_whole = True  # nothing counts as hidden before the first scan

    def apply(self, range_image: RangeImage) -> RangeImage:
        """Take in a scan, and make its cropped beams unknown."""
        bearings = _bearings(
            range_image.angle_min_rad, range_image.increment_rad, len(range_image.top)
        )
        self._has_echoed[bearings[np.isfinite(range_image.ranges_m[0])]] = True
        if range_image.is_silent is not None:
            is_cropped = range_image.is_silent & ~self._has_echoed[bearings]
            range_image = replace(
                range_image, ranges_m=np.where(is_cropped, np.float32('nan'), range_image.ranges_m)
            )
        self._has_measured[:] = False
        self._has_measured[bearings[~np.isnan(range_image.ranges_m[0])]] = True
        self._is_whole = False
        return range_image

    def hides(self, bearing_rad: float) -> bool:
        """Whether the last scan measured nothing about a bearing."""
        if self._is_whole:
            return False
        first = round(bearing_rad * (_BEARINGS / math.tau)) - _SECTOR // 2
        for bearing in range(first, first + _SECTOR):
            if self._has_measured[bearing % _BEARINGS]:
                return False
        return True


@lru_cache(maxsize=32)
def _bearings(first_rad: float, step_rad: float, count: int) -> NDArray[np.intp]:
    turns = (first_rad + step_rad * np.arange(count)) / math.tau
    return np.asarray(np.rint(turns * _BEARINGS).astype(np.intp) % _BEARINGS)
