"""Chooses the frames that the gate's map needs. A range image is built only for those."""

from __future__ import annotations

import math

import cv2
import numpy as np

from rcan_depth.observation import STEREO_NOISE_PER_M
from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.depth.front_end import Frame
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import threshold_cm

_LONGEST_GAP_S = 0.11  # ten frames a second, with room for jitter
_GAPS_PER_TIMEOUT = 3
_NEWS_WITHIN_M = 3.0
_NEWS_M = 0.12  # more than a robot at 1.5 m/s closes in while frames are skipped
_NEIGHBOURS = np.ones((7, 1), np.uint8)  # a slow turn moves things by this many bearings


class FrameSelector:
    """Passes about ten frames a second, and at once any frame that could change a decision.

    That is a frame in which something is newly near, a zone crosses the gate's threshold or
    changes its blindness, or the sender changes.
    """

    def __init__(self, settings: ZonesSettings) -> None:
        self.threshold_m: float | None = None  # every frame passes until the gate has told it
        self._min_valid_share = settings.min_valid_share
        self._longest_gap_s = min(_LONGEST_GAP_S, settings.depth_timeout_s / _GAPS_PER_TIMEOUT)
        self._last_stamp_ns = self._passed_stamp_ns = 0
        self._passed_state: tuple[object, ...] = ()
        self._news_under_m: Pixels = np.zeros(0, np.float32)

    def is_needed(self, frame: Frame, source: str) -> bool:
        """Take in the next frame, and say whether the gate must have it."""
        period_s = (frame.stamp_ns - self._last_stamp_ns) / 1e9
        self._last_stamp_ns = frame.stamp_ns
        if frame.seen is None or self.threshold_m is None:
            self._passed_state = ()
            return True
        seen = frame.seen
        gap_until_next_s = (frame.stamp_ns - self._passed_stamp_ns) / 1e9 + period_s
        can_wait = period_s > 0 and 0 < gap_until_next_s <= self._longest_gap_s
        state = (
            source,
            self._is_near(seen, self.threshold_m),
            seen.zones.blind(self._min_valid_share),
        )
        nearest_m = seen.nearest_by_bearing_m
        if can_wait and state == self._passed_state and not self._has_news(nearest_m):
            return False
        self._passed_stamp_ns, self._passed_state = frame.stamp_ns, state
        known_m = cv2.erode(np.minimum(nearest_m, _NEWS_WITHIN_M), _NEIGHBOURS).ravel()
        self._news_under_m = known_m - _NEWS_M - STEREO_NOISE_PER_M * known_m**2
        return True

    def _has_news(self, nearest_m: Pixels) -> bool:
        if nearest_m.shape != self._news_under_m.shape:
            return True
        return bool((nearest_m < self._news_under_m).any())

    @staticmethod
    def _is_near(seen: Measurement, threshold_m: float) -> bool:
        nearest_cm = seen.zones.nearest_cm
        return (math.inf if nearest_cm is None else nearest_cm) < threshold_cm(threshold_m)
