"""Chooses the frames that the gate's map needs. The others may not have to be measured at all."""

from __future__ import annotations

import math
from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rcan_depth.observation import STEREO_NOISE_PER_M
from rcan_depth.sensors.depth.change import Reference
from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.depth.front_end import Frame
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import Zones, threshold_cm

_LONGEST_GAP_S = 0.11  # ten frames a second, with room for jitter
_GAPS_PER_TIMEOUT = 3
_NEW_WITHIN_M = 3.0
_APPROACH_M = 0.12  # more than a robot at 1.5 m/s closes in while frames are skipped
_TURN_RAD = math.radians(3)  # a slow turn moves things this far aside meanwhile


class _State(NamedTuple):
    """What the gate must hear of at once, when it changes."""

    source: str
    is_near: bool
    blind: list[str]


class FrameSelector:
    """Passes about ten frames a second, and at once any frame that could change a decision.

    That is a frame in which something is newly near, a zone crosses the gate's threshold or
    changes its blindness, or the sender changes.
    """

    def __init__(self, settings: ZonesSettings) -> None:
        self.threshold_m: float | None = None  # every frame passes until the gate sends this
        self._min_valid_share = settings.min_valid_share
        self._longest_gap_s = min(_LONGEST_GAP_S, settings.depth_timeout_s / _GAPS_PER_TIMEOUT)
        self._last_stamp_ns = self._passed_stamp_ns = 0
        self._passed_state: _State | None = None
        self._last_measured: Measurement | None = None
        self._reference: Reference | None = None  # made from that, once it is needed
        self._unread: tuple[Pixels, float] | None = None  # of the last frame that passed
        # For each of the last two frames that passed: by bearing, the range under which a point
        # must be a new obstacle.
        self._new_under_m: deque[Pixels] = deque(maxlen=2)

    def skips_unmeasured(self, stamp_ns: int, codes: Pixels, source: str) -> bool:
        """Pass over the next frame if its raw pixels show that the gate cannot need it.

        If this returns False, measure the frame and call `is_needed`.
        """
        last, state = self._last_measured, self._passed_state
        if not (last and state and self._can_wait(stamp_ns)):
            return False
        if state.blind or state.source != source or (frame := last.frame_like(codes)) is None:
            return False
        self._reference = self._reference or Reference(last.visible)
        if self._reference.differs_from(frame):
            return False
        # The filters only remove pixels, so no zone is nearer than its nearest raw pixel.
        raw = self._state_of(last.unfiltered_zones(frame), source)
        if raw.blind or (raw.is_near and not state.is_near):
            return False
        self._last_stamp_ns = stamp_ns
        return True

    def is_needed(self, frame: Frame, source: str) -> bool:
        """Take in the next frame, and say whether the gate must have it."""
        can_wait, seen = self._can_wait(frame.stamp_ns), frame.seen
        self._last_stamp_ns, self._last_measured, self._reference = frame.stamp_ns, seen, None
        if seen is None or self.threshold_m is None:
            self._passed_state = None
            return True
        state, nearest_m = self._state_of(seen.zones, source), seen.nearest_by_bearing_m
        if can_wait and state == self._passed_state and not self._has_new_obstacle(nearest_m):
            return False
        self._passed_stamp_ns, self._passed_state = frame.stamp_ns, state
        self._unread = (nearest_m, seen.camera.fov_rad)
        return True

    def _has_new_obstacle(self, nearest_m: Pixels) -> bool:
        if self._unread:  # only now, so that the frame that passed did not wait for this
            if self._new_under_m and self._new_under_m[-1].shape != self._unread[0].shape:
                self._new_under_m.clear()
            self._new_under_m.append(_new_under_m(*self._unread))
            self._unread = None
        if nearest_m.shape != self._new_under_m[-1].shape:
            return True
        return bool((nearest_m < np.minimum(self._new_under_m[0], self._new_under_m[-1])).any())

    def _can_wait(self, stamp_ns: int) -> bool:
        """Whether the frame after this one will come soon enough after the last that passed."""
        period_s = (stamp_ns - self._last_stamp_ns) / 1e9
        gap_until_next_s = (stamp_ns - self._passed_stamp_ns) / 1e9 + period_s
        return period_s > 0 and 0 < gap_until_next_s <= self._longest_gap_s

    def _state_of(self, zones: Zones, source: str) -> _State:
        nearest_cm = zones.nearest_cm
        is_near = nearest_cm is not None and nearest_cm < threshold_cm(self.threshold_m or 0)
        return _State(source, is_near, zones.blind(self._min_valid_share))


def _new_under_m(nearest_m: Pixels, fov_rad: float) -> Pixels:
    """Return, for each bearing, the range under which a later point must be a new obstacle."""
    known_m = np.clip(nearest_m, _APPROACH_M, _NEW_WITHIN_M)
    # As the robot drives, near things move aside by more bearings than far ones.
    reach = (_TURN_RAD + _APPROACH_M / known_m) * (len(known_m) / fov_rad)
    known_m = np.where(_bearings_apart(len(known_m)) <= reach, known_m, _NEW_WITHIN_M).min(axis=1)
    return np.asarray(known_m - _APPROACH_M - STEREO_NOISE_PER_M * known_m**2)


@lru_cache(maxsize=2)
def _bearings_apart(count: int) -> Pixels:
    bearings = np.arange(count, dtype=np.float32)
    return np.asarray(np.abs(bearings[:, None] - bearings))
