"""The minimum depth of each zone over every pixel, exactly as RCAN §12 defines it."""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from rcan_depth.sensors.depth.frame import MAX_CODE, DepthFrame, Pixels

_INFINITY_BITS = 0x7F800000
# A band and its copy fit in the processor's cache, so the frame is fetched from memory once.
_BAND_PIXELS = 140_000


@lru_cache(maxsize=8)
def zone_slices(width: int) -> tuple[slice, ...]:
    """Return the columns of the left, center and right zones."""
    return tuple(slice(*edges) for edges in pairwise((0, width // 3, 2 * width // 3, width)))


def nearest_m(frame: DepthFrame) -> tuple[float, ...]:
    """Return each zone's least depth: -Inf is too close, +Inf clear, and NaN not measured."""
    least = _least_floats if frame.is_float else _least_codes
    max_code_means = math.inf if frame.max_code_is_clear else math.nan
    return tuple(code * frame.scale_m for code in least(frame.codes, max_code_means))


def _least_codes(codes: Pixels, max_code_means: float) -> list[float]:
    # Negated, 0 stays 0 and 65535 becomes 1, so the nearest pixel is the greatest, with no mask.
    height, width = codes.shape
    zones, rows = zone_slices(width), max(1, _BAND_PIXELS // width)
    greatest, scratch = [0.0, 0.0, 0.0], np.empty((rows, width), np.uint16)
    for top in range(0, height, rows):
        band = np.negative(codes[top : top + rows], out=scratch[: height - top])
        for index, columns in enumerate(zones):
            greatest[index] = max(greatest[index], cv2.norm(band[:, columns], cv2.NORM_INF))
    return [MAX_CODE + 1 - g if g > 1 else max_code_means if g else math.nan for g in greatest]


def _least_floats(depths: Pixels, max_code_means: float) -> list[float]:
    return [_least_float(depths[:, zone], max_code_means) for zone in zone_slices(depths.shape[1])]


def _least_float(zone: Pixels, max_code_means: float) -> float:
    if (zone == -np.inf).any():
        return -math.inf
    # Positive floats sort like their bit patterns. Subtracting one wraps zero round to the top,
    # where NaN and the negative values already are, so the minimum is a valid depth.
    bits = zone.view(np.uint32) - np.uint32(1)
    if (least := _as_float(bits)) != MAX_CODE:
        return least
    bits[zone == MAX_CODE] = _INFINITY_BITS
    return max_code_means if math.isnan(least := _as_float(bits)) else least


def _as_float(bits_less_one: Pixels) -> float:
    least = int(bits_less_one.min())
    return float(np.uint32(least + 1).view(np.float32)) if least < _INFINITY_BITS else math.nan
