"""The wall clock, in RCAN's unit."""

import time


def now_ms() -> int:
    """Return the Unix time in milliseconds."""
    return time.time_ns() // 10**6
