"""Walks outwards along each spoke, to where the floor falls away or fails to show."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.depth.rays import BASELINE_M
from rcan_depth.sensors.ground.profile import Profile
from rcan_depth.sensors.ground.spokes import SPOKE_RAD, Spokes
from rcan_depth.settings.zones import ZonesSettings

_INF = np.float32('inf')
# The smallest drop or hole that counts. Noise and glints are smaller.
_LEAST_SPOKES = np.ones((1, 3), np.uint8)
_LEAST_HOLE_RAD = math.radians(3)
_DEAD_BAND_RAD = math.radians(6)


@dataclass(frozen=True, eq=False)
class Edges:
    """Horizontal ranges for each spoke."""

    from_m: Pixels
    to_m: Pixels
    # A row of drops and one of missing floor, if any. +Inf is no edge, and 0 one under the view.
    ends_m: Pixels | None


class EdgeFinder:
    """Finds the edges among the places that can be trusted."""

    def __init__(
        self, spokes: Spokes, trusted: Pixels, starts_m: Pixels, settings: ZonesSettings
    ) -> None:
        self._starts_m = starts_m
        self._trusted = trusted
        self._min_range_m = settings.min_range_m
        self._wants_missing = settings.floor.missing != 'ignore'
        self._each = np.arange(trusted.shape[1])
        self._nowhere_m = np.full(len(self._each), _INF)
        self._apart_rad = (abs(self._each - self._each[:, None]) - 1.5).clip(0) * SPOKE_RAD
        rings = max(2, round(_LEAST_HOLE_RAD / spokes.ring_rad))
        self._least_hole = np.ones((rings, 1), np.uint8)
        self._dead_rings = _DEAD_BAND_RAD / spokes.ring_rad

    def find(self, profile: Profile, is_due: Pixels, reach_m: float) -> Edges:
        """Return the edges within reach. `is_due` marks the places where floor should return."""
        # Nothing is known behind the first obstacle on a spoke.
        is_open = self._trusted & ~np.logical_or.accumulate(profile.is_obstacle)
        floor_m = np.where(profile.is_floor & is_open, profile.range_m, 0)
        so_far_m = np.maximum.accumulate(floor_m)
        from_m = floor_m[(floor_m > 0).argmax(axis=0), self._each]
        to_m, is_sunk = so_far_m[-1], profile.is_sunk & is_open
        ends_m = drops_m = self._nowhere_m
        if is_sunk.any():
            to_m = np.minimum(to_m, self._floor_before(is_sunk, so_far_m))
            ends_m = drops_m = self._floor_before(profile.is_drop & is_open, so_far_m)

        holes = (profile.is_hole & self._trusted).view(np.uint8)
        is_gap = cv2.erode(holes, self._least_hole, anchor=(0, 0), borderValue=(0,)).view(bool)
        is_gap &= is_due & is_open
        if self._wants_missing and is_gap.any():
            gaps_m = self._floor_before(is_gap & (so_far_m > 0), so_far_m)
            to_m = np.minimum(to_m, gaps_m)
            if np.count_nonzero(is_gap.any(axis=0)) >= _LEAST_SPOKES.size:
                is_from_bottom = self._is_from_bottom(is_gap, so_far_m == 0, is_due)
                ends_m = np.minimum(drops_m, self._unshaded(gaps_m, is_from_bottom, profile))
        if ends_m.min() > reach_m:
            return Edges(from_m, to_m, None)

        # Closing takes out whatever is nearer than its neighbours on too few spokes.
        both_m = np.array([drops_m, ends_m])
        both_m[both_m > reach_m] = _INF
        drops_m, ends_m = cv2.morphologyEx(both_m, cv2.MORPH_CLOSE, _LEAST_SPOKES)
        return Edges(from_m, to_m, np.array([drops_m, np.where(ends_m < drops_m, ends_m, _INF)]))

    def _floor_before(self, flags: Pixels, so_far_m: Pixels) -> Pixels:
        """Return how far the floor reaches before each spoke's first flag."""
        first = flags.argmax(axis=0), self._each
        return np.where(flags[first], so_far_m[first], _INF)

    def _is_from_bottom(self, is_gap: Pixels, is_before_floor: Pixels, is_due: Pixels) -> Pixels:
        """Return which spokes begin with missing floor at the bottom of the image.

        A camera's own dead band does not count. It is equally wide on all spokes, and has floor
        beyond it.
        """
        lead = (is_gap & is_before_floor).sum(axis=0)
        has_floor = (is_due & ~is_before_floor).any(axis=0)
        leads = np.sort(lead[has_floor])
        dead_band = leads[len(leads) // 2] if len(leads) else 0
        return np.asarray(lead > dead_band + self._dead_rings * np.where(has_floor, 1, 0.25))

    def _unshaded(self, gaps_m: Pixels, is_from_bottom: Pixels, profile: Profile) -> Pixels:
        """Return the range of each gap that a stereo shadow does not explain."""
        shading_m = np.where(profile.is_obstacle, profile.range_m, _INF).min(axis=0)
        is_from_bottom &= ~self._is_shaded(2 * self._starts_m, shading_m)
        # Such a gap may be a thing too near to be measured, which casts a shadow too.
        shading_m[is_from_bottom] = self._min_range_m / 2
        gaps_m = np.where(self._is_shaded(gaps_m, shading_m), _INF, gaps_m)
        return np.where(is_from_bottom, np.float32(0), gaps_m)

    def _is_shaded(self, range_m: Pixels, shading_m: Pixels) -> Pixels:
        """Return where a nearer object hides the floor from a stereo camera's second imager."""
        width_rad = BASELINE_M * (1 / shading_m[:, None] - 1 / range_m)
        return np.asarray((self._apart_rad < width_rad).any(axis=0))
