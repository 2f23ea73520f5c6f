"""The share of each zone's pixels that hold a measurement."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from rcan_depth.sensors.depth.frame import MAX_CODE, DepthFrame, Pixels
from rcan_depth.sensors.depth.kernel import zone_slices

# Neighbours are fetched as one word, which halves the cost. With holes at random, the
# error's standard deviation is at most 0.0055; on real frames it is far smaller.
_PAIRS = 4096
_CLOSE_CALL = 0.04
_GOLDEN = (5**0.5 - 1) / 2
_LEAST_SAMPLED_WIDTH = 400


def measured_shares(
    frame: DepthFrame, min_valid_share: float, unmasked: tuple[float, ...] | None = None
) -> tuple[float, ...]:
    """Return the fraction of each zone's pixels that are valid.

    A large frame is only sampled, unless a result is close to `min_valid_share`. `unmasked` is the
    fraction of each zone that is not masked, and only that part counts.
    """
    codes = frame.codes
    height, width = codes.shape
    is_large = width >= _LEAST_SAMPLED_WIDTH and codes.size > 24 * _PAIRS
    if is_large and not unmasked and width % 2 == 0 and codes.flags.c_contiguous:
        pairs = codes.view(np.uint32 if codes.itemsize == 2 else np.uint64)
        sample = pairs.take(_sample_indices(height, width), mode='wrap').view(codes.dtype)
        counts = map(np.count_nonzero, is_measured(frame, sample))
        shares = tuple([int(count) / (2 * _PAIRS) for count in counts])
        if all(abs(share - min_valid_share) > _CLOSE_CALL for share in shares):
            return shares
    measured = is_measured(frame, codes)
    zones = [measured[:, columns] for columns in zone_slices(codes.shape[1])]
    return tuple(
        min(int(np.count_nonzero(zone)) / max(zone.size * part, 1), 1.0)
        for zone, part in zip(zones, unmasked or (1, 1, 1), strict=True)
    )


def is_measured(frame: DepthFrame, codes: Pixels) -> Pixels:
    """Say which of these codes from the frame are measurements."""
    if not frame.is_float:  # one more, and 65535 wraps round to lie beside 0
        return np.asarray(codes != 0 if frame.max_code_is_clear else codes + np.uint16(1) > 1)
    measured = (codes > 0) | (codes == -np.inf)
    return np.asarray(measured if frame.max_code_is_clear else measured & (codes != MAX_CODE))


@lru_cache(maxsize=2)
def _sample_indices(height: int, width: int) -> Pixels:
    """Spread the samples by the golden ratio, to avoid aliasing with a pattern of holes."""
    order = np.arange(_PAIRS) + 0.5
    rows, across = (order * height / _PAIRS).astype(np.intp), order * _GOLDEN % 1
    starts = np.array([[(zone.start + 1) // 2] for zone in zone_slices(width)])
    stops = np.array([[zone.stop // 2] for zone in zone_slices(width)])
    return np.asarray(rows * (width // 2) + starts + (across * (stops - starts)).astype(np.intp))
