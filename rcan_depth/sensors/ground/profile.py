"""Follows the floor outwards along each spoke, from the plane under the robot.

The floor may rise or fall from what was floor before it by no more than the steepest ramp. What
rises faster is an obstacle, and what falls faster and far enough is a drop. With the ramp's rise
added or taken off, each of those bounds is a running minimum or maximum.
"""

from __future__ import annotations

import math

import numpy as np

from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.ground.tolerance import Tolerance
from rcan_depth.settings.shared import Floor

_LEFT_OUT_M = np.float32(1e3)  # a height that never wins a running minimum, or negated a maximum


class Profile:
    """What lies at each [ring, spoke] of one frame. Heights are above the plane.

    Where a spoke starts, the floor may lie `doubt_m` above or below the plane.
    """

    def __init__(
        self,
        range_m: Pixels,
        height_m: Pixels,
        starts_m: Pixels,
        tolerance: Tolerance,
        floor: Floor,
        doubt_m: Pixels | float,
    ) -> None:
        slope = math.tan(math.radians(floor.max_slope_deg))
        self.range_m, self.is_hole = range_m, range_m == 0
        ramp_m, start_m = slope * range_m, slope * starts_m
        foot_m = np.where(self.is_hole, _LEFT_OUT_M, height_m - ramp_m)
        first_foot_m, first_top_m = doubt_m - start_m, start_m - doubt_m

        # Clamp heights below the plane here, or false far depth would drag the floor down.
        highest_m = _running(np.minimum, np.maximum(foot_m, -ramp_m), first_foot_m) + ramp_m
        self.is_obstacle = (height_m > highest_m + tolerance.wide(range_m)) & ~self.is_hole
        is_other = self.is_obstacle | self.is_hole
        level_m = np.where(is_other, -_LEFT_OUT_M, np.minimum(height_m, highest_m))
        top_m = level_m + ramp_m
        lowest_m = _running(np.maximum, top_m, first_top_m)
        is_sunk = (top_m < lowest_m - tolerance.fine(range_m)) & ~is_other

        brink_m = lowest_m - _running(np.maximum, np.where(top_m >= lowest_m, ramp_m, 0), start_m)
        self.is_drop = is_sunk & (height_m < brink_m - floor.drop_m)
        # Behind a far kerb the hidden stretch is as long as a ramp, but a ramp would have shown.
        self.is_drop[1:] |= (level_m[1:] < level_m[:-1] - floor.drop_m) & ~is_other[1:]
        self.is_sunk = is_sunk | self.is_drop
        self.is_floor = ~(is_other | self.is_sunk)
        # The floor beyond each place is no higher than this, plus the ramp's rise from the camera.
        self.foot_m = _running(
            np.minimum, np.where(self.is_sunk, _LEFT_OUT_M, foot_m), first_foot_m
        )


def _running(extreme: np.ufunc, values: Pixels, first: Pixels) -> Pixels:
    return np.asarray(extreme(extreme.accumulate(values), first))
