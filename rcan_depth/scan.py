"""The nearest obstacle by bearing, as perception makes it and braking uses it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

RANGE_MIN_M = 0.01


@dataclass(frozen=True, eq=False)
class Scan:
    """Horizontal ranges from right to left: +Inf is clear, and NaN unknown."""

    angle_min_rad: float
    increment_rad: float
    ranges_m: NDArray[np.float32]
    # How far ahead each obstacle will slip over the image's top or bottom edge. A flat scan
    # cannot otherwise tell a box that was taken away from one that is now under the view.
    hidden_within_m: NDArray[np.float32]

    @property
    def bearings_rad(self) -> NDArray[np.float64]:
        """The bearing of each beam, left positive."""
        return self.angle_min_rad + self.increment_rad * np.arange(len(self.ranges_m), dtype=float)
