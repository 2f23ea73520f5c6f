"""The wall clock, in RCAN's unit."""

import time
from datetime import datetime, timezone
from typing import Any


def now_ms() -> int:
    """Return the Unix time in milliseconds."""
    return time.time_ns() // 10**6


def utc_text(timestamp_ms: Any) -> str:
    """Write a record's time for people, or '?' if it is none."""
    try:
        moment = datetime.fromtimestamp(timestamp_ms / 1000, timezone.utc)
    except (TypeError, ValueError, OverflowError, OSError):
        return '?'
    return moment.isoformat(' ', 'milliseconds')[:23]
