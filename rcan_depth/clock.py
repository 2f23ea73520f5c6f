"""The current time, as it is passed to code that reads no clock itself."""

from __future__ import annotations

from typing import NamedTuple


class Now(NamedTuple):
    """One moment, read from the monotonic clock, the ROS clock and the wall clock."""

    s: float  # never goes back; used for ages and motion
    ros_ns: int  # ROS time, which message stamps are compared with
    unix_ms: int  # wall time, for display and for records

    def age_s(self, stamp_ns: int) -> float:
        """Return how long ago a stamp was made, or 0 for a message without one."""
        return (self.ros_ns - stamp_ns) / 1e9 if stamp_ns else 0.0

    @classmethod
    def offline(cls, s: float, origin_ns: int = 0) -> Now:
        """Return a time in a recording or simulation, where all three clocks run together."""
        ns = origin_ns + round(s * 1e9)
        return cls(s, ns, ns // 10**6)
