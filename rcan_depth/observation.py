"""What one sensor saw at one moment. Every kind of sensor reaches the gate in this form."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Mount
from rcan_depth.zones import Zones

RANGE_MIN_M = 0.01
MAIN = ''  # the name of the camera that RCAN's zones come from
Floats = NDArray[np.float32]
# The range noise of every sensor is RANGE_NOISE_M, plus a term that grows with range squared.
# The stereo term is two standard deviations of 0.08 px of disparity noise, for a 5 cm baseline and
# an image 424 px wide.
RANGE_NOISE_M, STEREO_NOISE_PER_M = 0.02, 0.015
# The corners of a pitched image cut off its outer beams. A beam counts as cut off if its top slope
# is this far below the horizon, or below the image's top if that is lower.
_CUT_SLOPE = 0.1


@dataclass(frozen=True, eq=False)
class Scan:
    """`depth/scan`: horizontal ranges from right to left. +Inf is clear, and NaN unknown."""

    angle_min_rad: float
    increment_rad: float
    ranges_m: Floats
    # The distance at which each obstacle will leave the top or bottom edge of the image.
    hidden_within_m: Floats

    @property
    def bearings_rad(self) -> NDArray[np.float64]:
        """The bearing of each beam, left positive."""
        return self.angle_min_rad + self.increment_rad * np.arange(len(self.ranges_m), dtype=float)


@dataclass(frozen=True, eq=False)
class Ground:
    """What floor tracking found in one depth image, as horizontal ranges for each beam."""

    # Unbroken floor was seen between these two ranges, near enough to detect a drop. Both are NaN
    # where no floor was seen.
    from_m: Floats
    to_m: Floats
    drops_m: Floats  # the near edge of a drop, or NaN
    missing_m: Floats  # where floor should be visible but returns no depth, or NaN
    # Drops and low obstacles are reliably detected within this range, so the robot must be able to
    # stop within it.
    sure_m: float

    @cached_property
    def has_edges(self) -> bool:
        """Whether any beam has a drop or missing floor."""
        return not np.isnan(np.fmin(self.drops_m, self.missing_m)).all()


@dataclass(frozen=True, eq=False)
class RangeImage:
    """A coarse range image, indexed [row, beam].

    Its frame is level, has its origin at the sensor, and faces the way that the sensor faces.
    A beam is one bearing, and beams run from right to left. A slope is height divided by
    horizontal range. The rows of a beam divide its slopes evenly from `bottom` to `top`. Points
    outside those slopes count in the first or last row. A 2D lidar has one row with a slope of 0,
    so it gives no information above or below its plane.
    """

    angle_min_rad: float
    increment_rad: float
    bottom: Floats
    top: Floats
    # Horizontal range to each cell's nearest obstacle. +Inf is clear, and NaN unknown.
    ranges_m: Floats
    # That obstacle's height above the sensor. NaN if there is no obstacle, or if another row
    # already represents it.
    rises_m: Floats
    # The minimum range of each cell. The cell gives no information about anything nearer.
    near_m: Floats
    far_m: float = math.inf  # the image gives no information beyond this range
    # Obstacles lower than `floor_m + floor_slope * range` cannot be told from the floor.
    floor_m: float = -math.inf
    floor_slope: float = 0.0
    ground: Ground | None = None
    # The range up to which real returns show each cell to be free. Beyond it, the cell reads as
    # clear only because nothing came back.
    proven_m: Floats | None = None
    noise_per_m: float = STEREO_NOISE_PER_M
    # The time from the first beam to the last. It is negative if the last is measured first.
    sweep_s: float = 0.0
    is_smeared: bool = False  # one reading fills many beams, as a sonar's does
    # The beams that read as clear only because they had no return. A filter that crops a scan
    # produces the same values.
    is_silent: NDArray[np.bool_] | None = None

    @property
    def bearings_rad(self) -> NDArray[np.float64]:
        """The bearing of each beam, left positive."""
        return self.angle_min_rad + self.increment_rad * np.arange(len(self.top), dtype=float)

    @cached_property
    def nearest_m(self) -> Floats:
        """Each beam's nearest obstacle in any row."""
        return np.asarray(np.fmin.reduce(self.ranges_m))

    @property
    def is_all_round(self) -> bool:
        """Whether the image covers a full circle, so that its last beam is next to its first."""
        return (len(self.top) + 1) * self.increment_rad > math.tau

    @cached_property
    def is_inner(self) -> NDArray[np.bool_]:
        """Which beams are valid and have two valid neighbours.

        A beam is valid if it has a measurement, and is not cut off by a corner of the image.
        """
        is_known = np.concatenate([[self.is_all_round], ~np.isnan(self.nearest_m), [True]])
        is_known[-1] = is_known[0]
        if len(self.ranges_m) > 1:
            is_known[1:-1] &= self.top > min(self.top.max(), 0) - _CUT_SLOPE
        return np.asarray(is_known[:-2] & is_known[1:-1] & is_known[2:])

    @cached_property
    def level_m(self) -> Floats:
        """The free range of each beam, in the row that is nearest to horizontal."""
        if (rows := len(self.ranges_m)) == 1:
            return np.asarray(self.free_m[0])
        shares = self.bottom / np.minimum(self.bottom - self.top, -1e-6)
        level = np.minimum(np.maximum(shares * rows, 0), rows - 1).astype(np.intp)
        return np.asarray(self.free_m[level, np.arange(len(level))])

    @cached_property
    def proven_free_m(self) -> Floats:
        """The range up to which real returns show each cell to be free."""
        return self.ranges_m if self.proven_m is None else np.minimum(self.ranges_m, self.proven_m)

    def noise_m(self, ranges_m: Any) -> Any:
        """Return by how much two readings of one surface may differ, at these ranges."""
        return RANGE_NOISE_M + self.noise_per_m * ranges_m * ranges_m

    @cached_property
    def free_m(self) -> Floats:
        """The free range of each cell: the minimum over the cell and its two neighbours.

        The neighbours count because the edge of an obstacle may lie in either beam.
        """
        free_m = self.ranges_m.copy()
        np.fmin(free_m[:, 1:], self.ranges_m[:, :-1], out=free_m[:, 1:])
        np.fmin(free_m[:, :-1], self.ranges_m[:, 1:], out=free_m[:, :-1])
        free_m[np.isnan(self.ranges_m)] = np.nan
        return free_m


@dataclass(frozen=True, eq=False)
class Observation:
    """One frame, scan, cloud or range."""

    sensor: str = MAIN
    stamp_ns: int = 0
    mount: Mount = field(default_factory=Mount)
    range_image: RangeImage | None = None  # needed only for braking
    zones: Zones | None = None  # of a depth camera, from this same frame
    fov_rad: float = 0.0  # the horizontal field of view; 0 means use `camera_fov_deg`
    source: str = ''  # identifies the publisher, in case a topic has two
    fault: str = ''  # why the message could not be used, as with a missing TF link
