"""The literal §12 minimum of each zone, with an exact count of its measured pixels."""

from __future__ import annotations

import math
from itertools import pairwise

import cv2
import numpy as np

from rcan_depth.perception.frame import MAX_CODE, DepthFrame, Pixels
from rcan_depth.zones import Zones

_INFINITY_BITS = 0x7F800000


def zone_slices(width: int) -> list[slice]:
    """Return the columns of the left, center and right zones."""
    return [slice(*edges) for edges in pairwise((0, width // 3, 2 * width // 3, width))]


def literal_zones(frame: DepthFrame) -> Zones:
    """Measure each zone over all of its pixels. Clear is +Inf here."""
    measure = _measure_floats if frame.is_float else _measure_codes
    ranges_m, shares = [], []
    for columns in zone_slices(frame.codes.shape[1]):
        zone = frame.codes[:, columns]
        least, measured, max_codes = measure(zone)
        if frame.max_code_is_clear:
            measured += max_codes
        ranges_m.append(least * frame.scale_m if measured else math.nan)
        shares.append(measured / zone.size)
    return Zones(tuple(ranges_m), tuple(shares))


def _measure_codes(zone: Pixels) -> tuple[float, int, int]:
    # Negated, 0 stays 0 and 65535 becomes 1, so the nearest pixel is the greatest and no mask
    # is needed. The copy is contiguous and in the cache, which makes the other passes cheap.
    negated = np.negative(zone).reshape(1, -1)
    greatest = int(cv2.norm(negated, cv2.NORM_INF))
    nonzero = cv2.countNonZero(negated)
    has_max_code = cv2.norm(zone, cv2.NORM_INF) == MAX_CODE
    max_codes = int(np.count_nonzero(negated == 1)) if has_max_code else 0
    return (MAX_CODE + 1 - greatest if greatest > 1 else math.inf), nonzero - max_codes, max_codes


def _measure_floats(zone: Pixels) -> tuple[float, int, int]:
    # Positive floats sort as their bits do. Less one, zero wraps to join NaN and negatives on top.
    bits = zone.view(np.uint32) - np.uint32(1)
    is_max_code = zone == MAX_CODE
    if max_codes := int(np.count_nonzero(is_max_code)):
        bits[is_max_code] = _INFINITY_BITS
    too_close = int(np.count_nonzero(zone == -np.inf))
    measured = int(np.count_nonzero(bits < _INFINITY_BITS)) + too_close
    least = np.uint32(min(int(bits.min()) + 1, _INFINITY_BITS)).view(np.float32)
    return -math.inf if too_close else float(least), measured, max_codes
