"""How high a point must stand to be told from the floor, given the noise measured on it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.depth.limits import FAR_M
from rcan_depth.sensors.ground.plane import Plane
from rcan_depth.settings.shared import Floor

FINE_M = 0.018  # a door sill is lower than this
_SIGMAS = 4.5
_COLUMNS_APART = 3  # beyond the smoothing
_UPPER_QUARTILE = 1.63  # of the step between two samples of normal noise, in standard deviations
_REAL_STEP_M = 0.02  # at a metre; a larger one leads into a hole, onto a thing or over an edge
_GAIN, _FRAMES_APART = 0.2, 4


class Tolerance(NamedTuple):
    """Height tolerances: a wide one for single cells, and a fine one if neighbours agree."""

    wide_m: float
    wide_slope: float
    fine_slope: float

    def wide(self, range_m: Pixels) -> Pixels:
        """Return the height below which a point is floor, even without a fitted plane.

        It grows faster beyond FAR_M, as the tolerance over a fixed floor does.
        """
        doubled_m = np.maximum(range_m, range_m + range_m - FAR_M)
        return np.asarray(doubled_m * self.wide_slope + self.wide_m)

    def fine(self, range_m: Pixels) -> Pixels:
        """Return the height below which a point is floor, when a plane was fitted."""
        return np.asarray(np.sqrt(np.square(range_m * self.fine_slope) + FINE_M**2))

    def range_within(self, height_m: float) -> float:
        """Return the range up to which the fine tolerance is under this height."""
        return math.sqrt(height_m**2 - FINE_M**2) / max(self.fine_slope, 1e-6)


class Noise:
    """The standard deviation of inverse depth (nearness) on the floor, raw and smoothed."""

    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        self.raw = self._smooth = 0.0
        self._frames = 0

    def measure(self, raw: Pixels, smooth: Pixels, plane: Plane) -> None:
        """Compare floor cells with others close by, so that a warp in the floor is no noise."""
        if not self._frames % _FRAMES_APART:
            cells, most = plane.samples, _REAL_STEP_M / plane.height_m + 6 * self.raw
            others = (cells + _COLUMNS_APART * raw.shape[1]) % raw.size
            noises = [
                _deviation(each.take(cells) - each.take(others), most) for each in (raw, smooth)
            ]
            gain = max(_GAIN, 1 / (1 + self._frames / _FRAMES_APART))
            self.raw += gain * (noises[0] - self.raw)
            self._smooth += gain * (min(noises) - self._smooth)
        self._frames += 1

    def tolerance(self, height_m: float) -> Tolerance:
        """Return the tolerance of a camera this far above the floor."""
        floor = self._floor
        # Noise moves a point along its ray, which changes its height and, on a ramp, the floor's.
        lever_m = _SIGMAS * (height_m + math.tan(math.radians(floor.max_slope_deg)))
        wide_slope = max(math.tan(math.radians(floor.tolerance_deg)), lever_m * self.raw)
        return Tolerance(floor.tolerance_m, wide_slope, lever_m * self._smooth)


def _deviation(steps: Pixels, most: float) -> float:
    steps = np.sort(abs(steps))
    count = np.count_nonzero(steps < most)
    return float(steps[3 * count // 4]) / _UPPER_QUARTILE if count else 0.0
