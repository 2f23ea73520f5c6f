"""The three-zone reading that every part of the package shares."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rcan_depth.errors import InputError

ZONE_NAMES = ('left', 'center', 'right')
CM_FIELDS = ('left_cm', 'center_cm', 'right_cm', 'nearest_cm')
MIN_VALID_SHARE = 0.15
# Compensates for float32 rounding only: 0.29 m becomes 29 cm, and 0.299 m is still 29 cm.
_FLOAT32_SLACK = 1 + 2**-23
# The year 2000. Earlier stamps come from simulators or hardware clocks that start near zero.
_EARLIEST_UNIX_NS = 946_684_800 * 10**9


def whole_cm(metres: float) -> int | None:
    """Round down to centimetres. Too close is 0, and no measurement is None."""
    if math.isnan(metres):
        return None
    return math.floor(min(max(metres, 0.0), 1e6) * 100 * _FLOAT32_SLACK)


@lru_cache(maxsize=8)
def threshold_cm(metres: float) -> float:
    """Convert a limit without float artefacts, so that 55 cm is not under 0.55 m."""
    return round(metres * 100, 4)


def unix_ms(stamp_ns: int, received_ms: int) -> int:
    """Return the stamp in Unix milliseconds, or the arrival time if it is not a Unix time."""
    return stamp_ns // 10**6 if stamp_ns >= _EARLIEST_UNIX_NS else received_ms


def stamp_ns_of(message: Any) -> int:
    """Return the header stamp of a ROS message in nanoseconds."""
    stamp = message.header.stamp
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


@dataclass(frozen=True)
class Zones:
    """The left, center and right distances. NaN means not measured, and -Inf too close."""

    ranges_m: tuple[float, ...]
    shares: tuple[float, ...] = (1.0, 1.0, 1.0)  # the fraction of each zone that was measured

    @classmethod
    def from_message(cls, message: Any) -> Zones:
        """Read a `depth/zones` LaserScan."""
        if len(message.ranges) != 3 or len(message.intensities) != 3:
            raise InputError(
                f'depth/zones needs 3 ranges and 3 intensities, not {len(message.ranges)} '
                f'and {len(message.intensities)}; is a laser scan remapped onto it?'
            )
        return cls(tuple(message.ranges), tuple(message.intensities))

    @property
    def cm(self) -> dict[str, int | None]:
        """The RCAN fields `left_cm`, `center_cm`, `right_cm` and `nearest_cm`."""
        return dict(zip(CM_FIELDS, (*map(whole_cm, self.ranges_m), self.nearest_cm), strict=True))

    @property
    def nearest_cm(self) -> int | None:
        """The smallest distance among the zones that have a measurement."""
        return whole_cm(min((m for m in self.ranges_m if not math.isnan(m)), default=math.nan))

    def blind(self, min_valid_share: float = MIN_VALID_SHARE) -> list[str]:
        """Name the zones with too few measured pixels to be trusted."""
        return [
            name
            for name, metres, share in zip(ZONE_NAMES, self.ranges_m, self.shares, strict=True)
            if math.isnan(metres) or not share * _FLOAT32_SLACK >= min_valid_share
        ]


def obstacles_json(zones: Zones, min_valid_share: float, timestamp_ms: int) -> dict[str, Any]:
    """Build the RCAN §12 answer for a reading."""
    answer: dict[str, Any] = {'available': True, **zones.cm, 'timestamp_ms': timestamp_ms}
    if blind := zones.blind(min_valid_share):
        answer['blind'] = blind
    return answer
