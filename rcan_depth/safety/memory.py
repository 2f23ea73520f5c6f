"""Keeps obstacles that have left the view."""

from __future__ import annotations

import cmath
import math

import numpy as np

from rcan_depth.geometry import Pose
from rcan_depth.observation import Scan
from rcan_depth.safety.kinematics import Points

_SAME_PLACE_M = 0.03
# A stereo camera cannot see a strip as wide as its baseline along one side of the image.
_SIDE_BLIND_M = 0.075
_MIN_RANGE_MARGIN_M = 0.05
_MOVED_OFF_M = 2.0
_MAX_POINTS = 2000


def scan_points(scan: Scan, camera: Pose) -> Points:
    """Return the scan's obstacles in the frame that the camera's pose is given in."""
    hit = np.isfinite(scan.ranges_m)
    direction = np.exp(1j * (scan.bearings_rad[hit] + camera.heading_rad))
    return np.asarray(camera.place + scan.ranges_m[hit] * direction)


class Memory:
    """The last scan's obstacles, and the older ones that it could not have seen."""

    def __init__(self, blind_range_m: float) -> None:
        self._blind_range_m = blind_range_m + _MIN_RANGE_MARGIN_M
        self.seen: Points = np.empty(0, complex)
        self._seen_hidden_m = np.empty(0)
        self.forget()

    def forget(self) -> None:
        """Drop all that is not in view."""
        self.remembered: Points = np.empty(0, complex)
        self._hidden_m = np.empty(0)

    def observe(self, scan: Scan, camera: Pose, half_view_rad: float) -> None:
        """Replace what this scan can speak for, and keep the rest."""
        points = np.concatenate([self.seen, self.remembered])
        hidden_m = np.concatenate([self._seen_hidden_m, self._hidden_m])
        local = (points - camera.place) * cmath.rect(1, -camera.heading_rad)
        range_m = abs(local)

        # Nothing counts as free where the obstacle would be invisible, whatever the beam says.
        visible = (local.real > np.maximum(hidden_m, self._blind_range_m)) & (
            abs(local.imag) + _SIDE_BLIND_M < local.real * math.tan(half_view_rad)
        )
        beam = np.rint((np.angle(local) - scan.angle_min_rad) / scan.increment_rad).astype(int)
        beam_m = np.concatenate([[np.nan], scan.ranges_m, [np.nan]]).take(beam + 1, mode='clip')
        superseded = visible & (beam_m >= range_m * 0.95 - _SAME_PLACE_M)
        moved_off = range_m > np.maximum(hidden_m + 0.5, self._blind_range_m + _MOVED_OFF_M)

        kept = np.flatnonzero(~superseded & ~moved_off)
        # Of those in one place, the one that hides soonest stays.
        kept = kept[np.argsort(-hidden_m[kept], kind='stable')]
        kept = kept[np.unique(np.round(points[kept] / _SAME_PLACE_M), return_index=True)[1]]
        kept = kept[np.argsort(range_m[kept])[:_MAX_POINTS]]
        self.remembered, self._hidden_m = points[kept], hidden_m[kept]
        self.seen = scan_points(scan, camera)
        self._seen_hidden_m = scan.hidden_within_m[np.isfinite(scan.ranges_m)].astype(float)
