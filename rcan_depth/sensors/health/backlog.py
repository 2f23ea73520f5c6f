"""Chooses among the frames that have queued up while the gate was busy."""

from __future__ import annotations

import math
from collections.abc import Sequence

from rcan_depth.observation import Observation


def frames_to_use(waiting: Sequence[Observation], min_valid_share: float) -> list[Observation]:
    """Return each sender's newest frame, and any older frame that could stop the robot.

    The older ones are the frame with the nearest zone, and the last that was blind or faulty.
    """
    if len(waiting) < 2:
        return list(waiting)
    newest_first = waiting[::-1]
    used = {*{seen.source: seen for seen in waiting}.values(), min(newest_first, key=_nearest_cm)}
    doubtful = [s for s in newest_first if not s.zones or s.zones.blind(min_valid_share)]
    used.update(doubtful[:1])
    return [seen for seen in waiting if seen in used]


def _nearest_cm(seen: Observation) -> float:
    nearest_cm = seen.zones.nearest_cm if seen.zones else None
    return math.inf if nearest_cm is None else nearest_cm
