"""Replaces a footprint that keeps changing with one larger outline that contains it.

Each change of `robot.footprint` is an audit record and a write to disk. An arm that moves would
make ten a second, and push the stops out of the log.
"""

from __future__ import annotations

import cmath
import json
import math
from collections import deque

import numpy as np

from rcan_depth.gate.auditing.token_bucket import Budget
from rcan_depth.geometry import MAX_CORNERS, Footprint, Points

_BURST, _CHANGES_PER_S = 5, 0.1
_SETTLED_S = 1.0
_RECENT_S = 10.0
_HEADROOM_M = 0.05  # beyond a corner that pushes the envelope out, so that it grows in few steps
_INSIDE_M = 0.0015  # corners are rounded to millimetres
_WAYS = [cmath.rect(1, math.tau * eighth / 8) for eighth in range(8)]


class OutlineEnvelope:
    """Follows the first few changes exactly, and then uses an envelope around the robot."""

    def __init__(self) -> None:
        self._budget = Budget(_BURST, _CHANGES_PER_S)
        self._recent: deque[tuple[float, Points]] = deque(maxlen=200)
        self._text, self._changed_s = '', -math.inf
        self._is_restless = False

    def choose(self, now_s: float, text: str, in_force: Footprint) -> str:
        """Return the value to set for a wanted outline, or '' to keep the one in force for now."""
        if text != self._text:
            self._text, self._changed_s = text, now_s
            self._recent.append((now_s, np.array([complex(*pair) for pair in json.loads(text)])))
        while len(self._recent) > 1 and now_s - self._recent[0][0] > _RECENT_S:
            self._recent.popleft()

        is_settled = now_s - self._changed_s >= _SETTLED_S
        if (is_settled or not self._is_restless) and self._budget.spend(now_s):
            self._is_restless = False
            return text
        self._is_restless = True
        wanted = self._recent[-1][1]
        if len(outside := _points_outside(in_force, Footprint(wanted))):
            pushed = outside + _HEADROOM_M * _outward(in_force, outside)
            return _hull_text(np.concatenate([in_force.outline, wanted, pushed]))
        recent = Footprint(np.concatenate([corners for _, corners in self._recent]))
        spare_m = max(in_force.extent_m(way) - recent.extent_m(way) for way in _WAYS)
        if spare_m > 2 * _HEADROOM_M and self._budget.spend(now_s):
            return _hull_text(recent.corners)
        return ''


def _points_outside(body: Footprint, other: Footprint) -> Points:
    """Return the points of another outline's rim that lie outside a body."""
    rim = other.rim[0]
    return rim[body.gaps_m(rim) > _INSIDE_M]


def _outward(body: Footprint, points: Points) -> Points:
    """Return the direction in which each point's distance from the body grows."""
    step_m, gaps_m = 1e-4, body.gaps_m(points)
    along_x, along_y = (body.gaps_m(points + step_m * way) - gaps_m for way in (1, 1j))
    return np.asarray((along_x + 1j * along_y) / step_m)


def _hull_text(points: Points) -> str:
    """Return the convex hull as a value of `robot.footprint`, by Andrew's monotone chain."""
    ordered = np.unique(points.round(3)).tolist()
    hull = [*_left_turning(ordered)[:-1], *_left_turning(ordered[::-1])[:-1]]
    if len(hull) > MAX_CORNERS:
        low, high = Footprint(np.array(hull)).bounds
        hull = [low, complex(high.real, low.imag), high, complex(low.real, high.imag)]
    return json.dumps([[corner.real, corner.imag] for corner in hull])


def _left_turning(ordered: list[complex]) -> list[complex]:
    chain: list[complex] = []
    for point in ordered:
        while (
            len(chain) > 1
            and ((chain[-1] - chain[-2]).conjugate() * (point - chain[-1])).imag < 1e-9
        ):
            chain.pop()
        chain.append(point)
    return chain
