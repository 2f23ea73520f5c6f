"""What the gate knows of the way ahead."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rcan_depth.safety.freshness import Freshness
from rcan_depth.settings.gate import GateSettings
from rcan_depth.zones import Zones, threshold_cm

_FLAP_S = 1.0


class Sight:
    """The latest reading against the threshold. Without depth hardware the way is always free."""

    def __init__(self, settings: GateSettings) -> None:
        self._settings = settings
        self.threshold_m = settings.agent.min_obstacle_m
        self.freshness = Freshness(settings)
        self.zones: Zones | None = None
        self.blind: list[str] = []
        self.is_refreshing = False
        self._near_s = -math.inf
        self._nearest_cm: float = math.inf

    def receive(self, now_s: float, zones: Zones, stamp_ns: int, clock_ns: int) -> None:
        """Take in a reading."""
        if not self._settings.depth_enabled:
            return
        self.is_refreshing = self.freshness.receive(now_s, stamp_ns, clock_ns)
        nearest_cm = math.inf if (cm := zones.nearest_cm) is None else cm
        blind = zones.blind(self._settings.min_valid_share)
        if not self.is_refreshing:  # a doubtful reading can stop the robot, but never free it
            nearest_cm, blind = min(nearest_cm, self._nearest_cm), blind or self.blind
        self.zones, self._nearest_cm, self.blind = zones, nearest_cm, blind
        if self.is_near():
            self._near_s = now_s

    def why_stale(self, now_s: float) -> str:
        """Return the reason, or '' while fresh."""
        return self.freshness.why_stale(now_s) if self._settings.depth_enabled else ''

    def is_near(self, margin_m: float = 0.0) -> bool:
        """Compare in the whole centimetres that RCAN reports."""
        return self._nearest_cm < threshold_cm(self.threshold_m + margin_m)

    def needs_retreat(self, now_s: float, margin_m: float) -> bool:
        """Whether the way is blind or blocked, counting a reading that flaps about the limit."""
        is_flapping = self.is_near(margin_m) and now_s - self._near_s < _FLAP_S
        return bool(self.is_near() or self.blind or is_flapping)

    def is_free(self, now_s: float, margin_m: float) -> bool:
        """Whether every zone is known to be this far beyond the threshold."""
        return not (self.is_near(margin_m) or self.blind or self.why_stale(now_s))

    def describe_obstacle(self) -> str:
        """Say what is too near."""
        return f'obstacle at {self._nearest_cm} cm, under the {self.threshold_m * 100:g} cm limit'

    def describe_blindness(self) -> str:
        """Say which zones are blind, or ''."""
        return f'too few depth pixels in {" and ".join(self.blind)}' if self.blind else ''

    def warnings(self) -> Iterator[str]:
        """Name what weakens the checks without stopping the robot."""
        min_range_m = self._settings.camera_min_range_m
        if self._settings.depth_enabled and self.threshold_m <= min_range_m:
            yield (
                f'the threshold of {self.threshold_m:g} m is inside camera_min_range_m '
                f'({min_range_m:g} m): an obstacle vanishes before it trips the e-stop'
            )
        if (skew_s := self.freshness.skew_s) is not None:
            side = 'behind' if skew_s > 0 else 'ahead of'
            yield f'clock skew: the depth stamps are {side} this clock; lag is not judged'
