"""Chooses the frames that the gate's map needs. The others may not have to be measured at all."""

from __future__ import annotations

from typing import NamedTuple

from rcan_depth.sensors.depth.change import Reference, sampled_nearness
from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.depth.front_end import Frame
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import Zones, threshold_cm

_LONGEST_GAP_S = 0.11  # ten frames a second, with room for jitter
_GAPS_PER_TIMEOUT = 3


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
        self._last_passed: Measurement | None = None
        # Made from those two frames when they are first needed: of raw pixels, and of obstacles.
        self._raw_reference: Reference | None = None
        self._passed_reference: Reference | None = None

    def skips_unmeasured(self, stamp_ns: int, codes: Pixels, source: str) -> bool:
        """Pass over the next frame if its raw pixels show that the gate cannot need it.

        If this returns False, measure the frame and call `is_needed`.
        """
        last, state = self._last_measured, self._passed_state
        if not (last and state and self._can_wait(stamp_ns)):
            return False
        if state.blind or state.source != source or (frame := last.frame_like(codes)) is None:
            return False
        if self._raw_reference is None:
            self._raw_reference = Reference(sampled_nearness(last.visible))
        if self._raw_reference.differs_from(sampled_nearness(frame)):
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
        self._last_stamp_ns, self._last_measured, self._raw_reference = frame.stamp_ns, seen, None
        if seen is None or self.threshold_m is None:
            self._passed_state = None
            return True
        state = self._state_of(seen.zones, source)
        if can_wait and state == self._passed_state and not self._has_new_obstacle(seen):
            return False
        self._passed_stamp_ns, self._passed_state = frame.stamp_ns, state
        self._last_passed, self._passed_reference = seen, None
        return True

    def _has_new_obstacle(self, seen: Measurement) -> bool:
        if self._last_passed is None:
            return True
        if self._passed_reference is None:
            self._passed_reference = Reference(self._last_passed.obstacle_nearness)
        return self._passed_reference.is_exceeded_by(seen.obstacle_nearness)

    def _can_wait(self, stamp_ns: int) -> bool:
        """Whether the frame after this one will come soon enough after the last that passed."""
        period_s = (stamp_ns - self._last_stamp_ns) / 1e9
        gap_until_next_s = (stamp_ns - self._passed_stamp_ns) / 1e9 + period_s
        return period_s > 0 and 0 < gap_until_next_s <= self._longest_gap_s

    def _state_of(self, zones: Zones, source: str) -> _State:
        nearest_cm = zones.nearest_cm
        is_near = nearest_cm is not None and nearest_cm < threshold_cm(self.threshold_m or 0)
        return _State(source, is_near, zones.blind(self._min_valid_share))
