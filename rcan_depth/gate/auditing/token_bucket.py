"""A token bucket."""

import math


class Budget:
    """Allows a burst, and after it a steady rate."""

    def __init__(self, burst: float, refill_per_s: float) -> None:
        self._burst = self._left = burst
        self._refill_per_s = refill_per_s
        self._time_s = -math.inf

    def spend(self, now_s: float) -> bool:
        """Take one, if there is one."""
        self._left = min(self._burst, self._left + (now_s - self._time_s) * self._refill_per_s)
        self._time_s = now_s
        if self._left < 1:
            return False
        self._left -= 1
        return True
