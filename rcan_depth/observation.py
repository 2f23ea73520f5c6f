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
# The one noise model: this much, and for stereo this much more for each square metre of range.
# That is twice the deviation of 0.08 px of disparity, over a 5 cm baseline and 424 px of width.
RANGE_NOISE_M, STEREO_NOISE_PER_M = 0.02, 0.015
_CUT_SLOPE = 0.1  # the sides of a pitched image end this far under the horizon, or its own top


@dataclass(frozen=True, eq=False)
class Scan:
    """`depth/scan`: horizontal ranges from right to left. +Inf is clear, and NaN unknown."""

    angle_min_rad: float
    increment_rad: float
    ranges_m: Floats
    # How far ahead each obstacle will slip over the image's top or bottom edge.
    hidden_within_m: Floats

    @property
    def bearings_rad(self) -> NDArray[np.float64]:
        """The bearing of each beam, left positive."""
        return self.angle_min_rad + self.increment_rad * np.arange(len(self.ranges_m), dtype=float)


@dataclass(frozen=True, eq=False)
class Ground:
    """What a camera that follows the floor found of it, as a horizontal range for each beam."""

    # Whole floor was seen between these two, near enough to tell a drop. NaN where none was.
    from_m: Floats
    to_m: Floats
    drops_m: Floats  # the near edge of a drop, or NaN
    missing_m: Floats  # the near edge of floor that should show and does not, or NaN
    sure_m: float  # a drop or a low box is found by this range, so the robot must stop within it

    @cached_property
    def has_edges(self) -> bool:
        """Whether any beam has a drop or missing floor."""
        return not np.isnan(np.fmin(self.drops_m, self.missing_m)).all()


@dataclass(frozen=True, eq=False)
class RangeImage:
    """A coarse range image, indexed [row, beam], in a level frame at the sensor before its yaw.

    Beams run from right to left. A beam's rows divide its slopes, rise over horizontal range,
    evenly from `bottom` to `top`; what shows beyond those counts in the outermost rows. A lidar
    has one row and slopes of 0, so it speaks for nothing above or below its plane.
    """

    angle_min_rad: float
    increment_rad: float
    bottom: Floats
    top: Floats
    # Horizontal range to each cell's nearest obstacle. +Inf is clear, and NaN unknown.
    ranges_m: Floats
    # That obstacle's height above the sensor. NaN without one, or where another row stands for it.
    rises_m: Floats
    # The range from which a cell would have shown a thing; nearer, it proves nothing.
    near_m: Floats
    far_m: float = math.inf  # nor beyond this
    # Nor under this height above the floor, which grows by the slope with range.
    floor_m: float = -math.inf
    floor_slope: float = 0.0
    ground: Ground | None = None
    # How far returns prove each cell's clear; beyond that, it is only that nothing came back.
    proven_m: Floats | None = None
    noise_per_m: float = STEREO_NOISE_PER_M
    # From the first beam to the last. It is negative where the last is taken first.
    sweep_s: float = 0.0
    is_smeared: bool = False  # one reading fills many beams, as a sonar's does
    # The beams that are clear only by silence, which is also how a filter crops a scan.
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
        """Whether its last beam lies beside its first."""
        return (len(self.top) + 1) * self.increment_rad > math.tau

    @cached_property
    def is_inner(self) -> NDArray[np.bool_]:
        """Which beams lie between two that measured something, and are not cut by a corner."""
        is_known = np.concatenate([[self.is_all_round], ~np.isnan(self.nearest_m), [True]])
        is_known[-1] = is_known[0]
        if len(self.ranges_m) > 1:
            is_known[1:-1] &= self.top > min(self.top.max(), 0) - _CUT_SLOPE
        return np.asarray(is_known[:-2] & is_known[1:-1] & is_known[2:])

    @cached_property
    def level_m(self) -> Floats:
        """How far each beam is free in its most level row."""
        if (rows := len(self.ranges_m)) == 1:
            return np.asarray(self.free_m[0])
        shares = self.bottom / np.minimum(self.bottom - self.top, -1e-6)
        level = np.minimum(np.maximum(shares * rows, 0), rows - 1).astype(np.intp)
        return np.asarray(self.free_m[level, np.arange(len(level))])

    @cached_property
    def proven_free_m(self) -> Floats:
        """How far returns prove each cell to be free."""
        return self.ranges_m if self.proven_m is None else np.minimum(self.ranges_m, self.proven_m)

    def noise_m(self, ranges_m: Any) -> Any:
        """Return by how much two readings of one surface may differ, at these ranges."""
        return RANGE_NOISE_M + self.noise_per_m * ranges_m * ranges_m

    @cached_property
    def free_m(self) -> Floats:
        """How far each cell is free for sure: an edge may lie in the beam to either side."""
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
    fov_rad: float = 0.0  # the width that the zones divide; 0 is `camera_fov_deg`
    source: str = ''  # tells two senders on one topic apart
    fault: str = ''  # why the message could not be used, as with a missing TF link
