"""Tells cheaply whether a depth frame shows much that an earlier one did not."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from rcan_depth.sensors.depth.frame import DepthFrame, Pixels

_SAMPLES_ACROSS = 96
# The robot's own motion shifts the image by up to this many samples, in rows and in columns.
_NEIGHBOURHOOD = np.ones((3, 9), np.uint8)
# Depths are compared as nearness, 1 / depth, in which a stereo camera's noise is even.
_TOLERANCE_SHARE, _TOLERANCE_PER_M = 0.1, 0.03
_LEAST_NEARNESS = 1 / 3  # nothing beyond 3 m is urgent
_UPRIGHT_PAIR = np.ones((2, 1), np.uint8)  # a sample that has changed alone is speckle
_LEAST_SAMPLES = 8  # a post of 3 cm at 1.5 m changes about 30


class Reference:
    """The depths that each part of a later frame may have, if nothing new has come."""

    def __init__(self, frame: DepthFrame) -> None:
        nearness = _nearness(frame)
        most = np.maximum(cv2.dilate(nearness, _NEIGHBOURHOOD), _LEAST_NEARNESS)
        self._most = most * (1 + _TOLERANCE_SHARE) + _TOLERANCE_PER_M
        least = cv2.erode(nearness, _NEIGHBOURHOOD)
        self._least = least * (1 - _TOLERANCE_SHARE) - _TOLERANCE_PER_M

    def differs_from(self, frame: DepthFrame) -> bool:
        """Whether a patch is nearer, as with an obstacle, or further, as with a drop."""
        nearness = _nearness(frame)
        is_changed = (nearness > self._most) | ((nearness < self._least) & (nearness > 0))
        changed = cv2.erode(is_changed.view(np.uint8), _UPRIGHT_PAIR)
        return cv2.countNonZero(changed) >= _LEAST_SAMPLES


def _nearness(frame: DepthFrame) -> Pixels:
    """Sample 1 / depth on a coarse grid. It is 0 where nothing was measured."""
    step = max(frame.codes.shape[1] // _SAMPLES_ACROSS, 1)
    sampled = replace(frame, codes=frame.codes[::step, ::step]).as_uint16()
    nearness = np.zeros(sampled.codes.shape, np.float32)
    per_code = np.float32(1 / sampled.scale_m)
    return np.asarray(np.divide(per_code, sampled.codes, out=nearness, where=sampled.codes > 0))
