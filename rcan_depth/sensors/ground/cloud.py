"""Follows the ground through a point cloud, by the rule that a depth camera's floor follows.

First the tilt of the body is found and taken out. Then the lowest point of each cell of a polar
grid goes through `Profile`, which lets the ground rise no faster than the steepest ramp.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Numbers, Points
from rcan_depth.observation import RANGE_NOISE_M, Floats
from rcan_depth.sensors.ground.plane import BODY_PITCH_DEG
from rcan_depth.sensors.ground.profile import Profile
from rcan_depth.sensors.ground.tolerance import Tolerance
from rcan_depth.sensors.ranging.returns import FAR_M, Bins, Flags
from rcan_depth.settings.shared import Floor

_SPOKES, _RING_M = 120, 0.1
_RINGS = round(FAR_M / _RING_M)
_SAMPLES = 200
_BAND_M, _BAND_PER_M = 0.03, 0.008  # a sample this near to a plane is on it
_MIN_FLOOR_SHARE = 0.12
_NOISES = 3  # the spread of the points on one spot, in units of the range noise
_TILT_ERROR_DEG = 2.0  # where a ramp begins, no one plane fits


class CloudGround(NamedTuple):
    """Each point's height, and whether it is ground."""

    heights_m: Floats  # above the plane that the robot stands on
    is_floor: Flags


def follow_ground(
    ranges_m: Floats, bearings_rad: Floats, rises_m: Floats, sensor_height_m: float, floor: Floor
) -> CloudGround:
    """Say which points are ground, given their horizontal ranges and their rises."""
    heights_m = rises_m + sensor_height_m
    rings = np.minimum(ranges_m / _RING_M, _RINGS - 1).astype(np.int16)
    spokes = ((bearings_rad + math.pi) * (_SPOKES / math.tau)).astype(np.int16) % _SPOKES
    cells = (rings * _SPOKES + spokes).astype(np.int16)
    by_cell, is_near = Bins(cells, _RINGS * _SPOKES), ranges_m < FAR_M
    places = ranges_m * np.cos(bearings_rad) + 1j * (ranges_m * np.sin(bearings_rad))

    lowest = np.flatnonzero(is_near & (heights_m == by_cell.least(heights_m)[cells]))
    samples = lowest[np.linspace(0, len(lowest) - 1, min(len(lowest), _SAMPLES)).astype(np.intp)]
    tilt = _fit_tilt(places[samples], heights_m[samples], floor.max_slope_deg + BODY_PITCH_DEG)
    heights_m = (heights_m - (places * tilt.conjugate()).real).astype(np.float32)

    lowest_m = by_cell.least(np.where(is_near, heights_m, np.float32('nan'))).reshape(_RINGS, -1)
    ring_ranges_m = (np.arange(_RINGS, dtype=np.float32)[:, None] + 0.5) * _RING_M
    floor = replace(floor, max_slope_deg=floor.max_slope_deg + _TILT_ERROR_DEG)
    # The ground is compared with the ground just before it, so wobble counts for half.
    wobble = math.tan(math.radians(floor.tolerance_deg)) / 2
    tolerance = Tolerance(floor.tolerance_m, wobble, wobble)
    profile = Profile(
        np.where(np.isnan(lowest_m), 0, ring_ranges_m),
        np.nan_to_num(lowest_m),
        np.zeros(_SPOKES, np.float32),  # each spoke starts under the robot
        tolerance,
        floor,
        0.0,
    )
    ramp_m = math.tan(math.radians(floor.max_slope_deg)) * np.maximum(ranges_m, rings * _RING_M)
    highest_m = np.maximum(profile.foot_m.take(cells) + ramp_m, 0)
    # Noise lies along the ray, so it changes the height where that is steep.
    noise_m = _NOISES * RANGE_NOISE_M * np.abs(rises_m) / np.hypot(ranges_m, rises_m)
    highest_m += floor.tolerance_m + wobble * ranges_m + noise_m
    return CloudGround(heights_m, heights_m < highest_m)


def _fit_tilt(places: Points, heights_m: Floats, most_deg: float) -> complex:
    """Return the slope, forward and to the left, of the best plane through the robot's foot."""
    if not len(places):
        return 0j
    tilts, across = _tilts(most_deg), np.array([places.real, places.imag])
    band_m = _BAND_M + _BAND_PER_M * np.abs(places)
    above_m = heights_m - tilts @ across
    is_on = np.abs(above_m) < band_m
    # Far samples weigh more, or the side of the nearest bump would win.
    weights = np.abs(places) / np.abs(places).sum()
    weight_on, weight_below = is_on @ weights, (above_m < -band_m) @ weights
    # Penalise points below the plane: a wrongly tilted one leaves the walls' bases beneath it.
    scores = weight_on - weight_below / 2
    if scores[best := scores.argmax()] < _MIN_FLOOR_SHARE:
        return 0j
    on = is_on[best]
    # The cut-off keeps a narrow strip of floor from deciding the tilt across it.
    refinement = np.linalg.lstsq(across[:, on].T, above_m[best, on], rcond=0.1)[0]
    return complex(*(tilts[best] + refinement))


@lru_cache(maxsize=4)
def _tilts(most_deg: float) -> Numbers:
    """List slopes a degree apart, the most level first, since the first of equals wins."""
    steps = np.arange(-math.ceil(most_deg), math.ceil(most_deg) + 1)
    degrees = sorted((steps + 1j * steps[:, None]).ravel().tolist(), key=abs)
    pairs = [(each.real, each.imag) for each in degrees if abs(each) <= most_deg + 1]
    return np.asarray(np.tan(np.radians(pairs)), np.float32)
