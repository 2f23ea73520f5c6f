"""The time, as the pure parts are told it."""

from __future__ import annotations

from typing import NamedTuple


class Now(NamedTuple):
    """One moment on the three clocks."""

    s: float  # never goes back; ages and motion count by it
    ros_ns: int  # what stamps are compared with
    unix_ms: int  # what people and records go by

    def age_s(self, stamp_ns: int) -> float:
        """Return how long ago a stamp was made, or 0 for a message without one."""
        return (self.ros_ns - stamp_ns) / 1e9 if stamp_ns else 0.0

    @classmethod
    def offline(cls, s: float, origin_ns: int = 0) -> Now:
        """Return the moment of a recording or a simulation, where the three are one clock."""
        ns = origin_ns + round(s * 1e9)
        return cls(s, ns, ns // 10**6)
