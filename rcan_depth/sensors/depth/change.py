"""Tells cheaply whether a coarse depth image shows much that an earlier one did not.

The images hold *nearness*, which is 1 / depth, or 0 where there is nothing. A stereo camera's
noise is even in nearness.
"""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from rcan_depth.sensors.depth.frame import DepthFrame, Pixels

_SAMPLES_ACROSS = 96
# The robot's own motion shifts the image by up to this many samples, in rows and in columns.
_NEIGHBOURHOOD = np.ones((3, 9), np.uint8)
_TOLERANCE_SHARE, _TOLERANCE_PER_M = 0.1, 0.03
_LEAST_NEARNESS = 1 / 3  # nothing beyond 3 m is urgent
# A sample that has changed alone is speckle.
_PAIRS = np.ones((2, 1), np.uint8), np.ones((1, 2), np.uint8)
_LEAST_SAMPLES = 8  # a post of 3 cm at 1.5 m changes about 30


class Reference:
    """The nearness that each sample of a later image may have, if nothing new has come."""

    def __init__(self, nearness: Pixels) -> None:
        most = np.maximum(cv2.dilate(nearness, _NEIGHBOURHOOD), _LEAST_NEARNESS)
        self._most = most * (1 + _TOLERANCE_SHARE) + _TOLERANCE_PER_M
        least = cv2.erode(nearness, _NEIGHBOURHOOD)
        self._least = least * (1 - _TOLERANCE_SHARE) - _TOLERANCE_PER_M

    def is_exceeded_by(self, nearness: Pixels) -> bool:
        """Whether a patch of an image is nearer, as with a new obstacle."""
        return nearness.shape != self._most.shape or _has_patch(nearness > self._most)

    def differs_from(self, nearness: Pixels) -> bool:
        """Whether a patch of an image of the same size is nearer, or further, as with a drop."""
        return _has_patch((nearness > self._most) | ((nearness < self._least) & (nearness > 0)))


def sampled_nearness(frame: DepthFrame) -> Pixels:
    """Sample a raw frame on a coarse grid."""
    step = max(frame.codes.shape[1] // _SAMPLES_ACROSS, 1)
    sampled = replace(frame, codes=frame.codes[::step, ::step]).as_uint16()
    nearness = np.zeros(sampled.codes.shape, np.float32)
    per_code = np.float32(1 / sampled.scale_m)
    return np.asarray(np.divide(per_code, sampled.codes, out=nearness, where=sampled.codes > 0))


def _has_patch(is_changed: Pixels) -> bool:
    paired = (cv2.erode(is_changed.view(np.uint8), pair) for pair in _PAIRS)
    return any(cv2.countNonZero(each) >= _LEAST_SAMPLES for each in paired)
