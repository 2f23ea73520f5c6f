"""Builds observations from `depth/zones` and `depth/scan`, for a node that sends only those."""

from __future__ import annotations

import math

import numpy as np

from rcan_depth.geometry import Mount
from rcan_depth.observation import RANGE_MIN_M, Observation, RangeImage, Scan
from rcan_depth.zones import Zones

_BEAMS_FROM_ZONES = 61
_MIN_RANGE_MARGIN_M = 0.05
# A stereo camera cannot see a strip as wide as its baseline along one side of the image.
_SIDE_BLIND_M = 0.075
_ZONE_OVERLAP = 0.15
_SCAN_SERVES_S = 0.25


def range_image_from_zones(
    zones: Zones, scan: Scan | None, half_view_rad: float, mount: Mount, min_range_m: float
) -> RangeImage:
    """Build a range image from the scan, where the scan explains each zone's distance.

    Where it does not, the zone's distance fills that third of the view.
    """
    is_smeared = scan is None
    if scan is None:
        step_rad = 2 * half_view_rad / (_BEAMS_FROM_ZONES - 1)
        unknown = np.full(_BEAMS_FROM_ZONES, np.nan, np.float32)
        scan = Scan(-half_view_rad, step_rad, unknown, np.zeros_like(unknown))
    bearings, ranges_m, hidden_m = scan.bearings_rad, scan.ranges_m.copy(), scan.hidden_within_m
    cosines, pitch_cosine = np.cos(bearings).clip(1e-3), math.cos(math.radians(mount.pitch_deg))
    across = np.sin(bearings) / cosines / math.tan(half_view_rad)  # 1 at the left edge
    side_m = _SIDE_BLIND_M / (cosines * math.tan(half_view_rad) * (1 - abs(across))).clip(1e-6)
    side_m[np.isnan(ranges_m)] = 0  # a beam that only a zone filled can also be cleared by it
    for middle, depth_m in zip((2 / 3, 0, -2 / 3), zones.ranges_m, strict=True):
        off = abs(across - middle)
        scanned_m = np.fmin.reduce(
            (scan.ranges_m * cosines)[off < 1 / 3 + _ZONE_OVERLAP], initial=np.nan
        )
        if not (math.isnan(depth_m) or scanned_m <= 1.15 * max(depth_m, 0) + 0.1):
            third = off <= 1 / 3 + 1e-9
            filled_m = max(depth_m, RANGE_MIN_M) * pitch_cosine / cosines[third]
            ranges_m[third] = np.fmin(ranges_m[third], filled_m)

    near_m = np.maximum((min_range_m / pitch_cosine + _MIN_RANGE_MARGIN_M) / cosines, side_m)
    # With slopes of ±1, a thing leaves the view at the range that equals its rise.
    slopes = np.ones(len(bearings), np.float32)
    ranges, rises, nears = np.array([[ranges_m], [hidden_m / cosines], [near_m]], np.float32)
    cells = (-slopes, slopes, ranges, rises, nears)
    return RangeImage(scan.angle_min_rad, scan.increment_rad, *cells, is_smeared=is_smeared)


class Pairing:
    """Turns zones and scans into observations, in any order and even if one of them stops."""

    def __init__(self, mount: Mount, fov_rad: float, min_range_m: float) -> None:
        self._mount, self._fov_rad, self._min_range_m = mount, fov_rad, min_range_m
        self._zones: Zones | None = None
        self._stamp_ns, self._source = 0, ''
        self._scan: Scan | None = None
        self._scan_s = -math.inf
        self._last_image: RangeImage | None = None

    def zones(
        self, now_s: float, zones: Zones, stamp_ns: int, fov_rad: float, source: str
    ) -> Observation:
        """Take in zones. The last scan is used until the scan of the same frame arrives."""
        self._zones, self._stamp_ns, self._source = zones, stamp_ns, source
        self._fov_rad = fov_rad or self._fov_rad
        if self._scan is None or now_s - self._scan_s > _SCAN_SERVES_S:
            return self._observation(zones, None)
        last, range_image = self._last_image, self._range_image(zones, self._scan)
        if last and np.array_equal(last.ranges_m, range_image.ranges_m, equal_nan=True):
            # Reuse the object, so that the gate does not add it to the map again.
            self._last_image = range_image = last
        return self._observation(zones, range_image)

    def scan(self, now_s: float, scan: Scan, stamp_ns: int) -> Observation | None:
        """Take in a scan. Its intensities are read as metres only if it has the zones' stamp."""
        with np.errstate(invalid='ignore'):
            is_metres = not (scan.hidden_within_m > 1.2 * scan.ranges_m + 0.01).any()
        if stamp_ns != self._stamp_ns or not is_metres:
            scan = Scan(
                scan.angle_min_rad, scan.increment_rad, scan.ranges_m, 0 * scan.hidden_within_m
            )
        self._scan, self._scan_s = scan, now_s
        return (
            self._observation(None, self._range_image(self._zones, scan)) if self._zones else None
        )

    def _range_image(self, zones: Zones, scan: Scan) -> RangeImage:
        self._last_image = range_image_from_zones(
            zones, scan, self._fov_rad / 2, self._mount, self._min_range_m
        )
        return self._last_image

    def _observation(self, zones: Zones | None, range_image: RangeImage | None) -> Observation:
        return Observation(
            '', self._stamp_ns, self._mount, range_image, zones, self._fov_rad, self._source
        )
