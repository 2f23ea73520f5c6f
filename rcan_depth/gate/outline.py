"""Turns the polygons of `footprint_topic` into values of `robot.footprint`, leaving out repeats."""

from __future__ import annotations

import cmath
import json
from collections import deque

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.geometry import Footprint, Odometry, Points, gaps_m, is_valid

_SAME_M = 0.002  # beyond the rounding to millimetres
_PLACED_M = 0.01  # how far odometry at rest may differ from the sender's own pose
_ASTRAY_M = 0.05
_HISTORY = 100
_STILL_NS = 10**9
_STILL_M, _STILL_RAD = 0.002, 0.002


class Outlines:
    """Converts footprint polygons to the robot's frame, and detects when they change.

    A polygon in the odometry frame counts as new only when its shape changes, because its position
    is never exact.
    """

    def __init__(self) -> None:
        self._history: deque[Odometry] = deque(maxlen=_HISTORY)
        self._is_rough = False  # the last polygon came while moving, so convert it again at rest

    def locate(self, odometry: Odometry) -> None:
        """Take in odometry."""
        if cmath.isfinite(sum(odometry.pose)) and is_valid(odometry.velocity):
            self._history.append(odometry)

    def of_robot(self, corners: Points, in_force: Footprint, same_m: float = _SAME_M) -> str:
        """Return `robot.footprint` for a polygon in the robot's frame, or '' if unchanged."""
        if len(corners) == len(in_force.corners) and _apart_m(corners, in_force.corners) < same_m:
            return ''
        pairs = (np.column_stack([corners.real, corners.imag]).round(3) + 0).tolist()
        try:
            shape = Footprint.from_pairs(pairs)
        except InputError as error:
            raise InputError(f'its polygon {pairs!s:.80}: {error}') from error
        if (gap_m := -min(shape.extent_m(way) for way in (1, 1j, -1, -1j))) > _ASTRAY_M:
            raise InputError(
                f'its polygon lies {gap_m:.2f} m from the turning centre: it must hold the whole '
                'robot; check its frame_id'
            )
        return '' if _apart_m(shape.corners, in_force.corners) < same_m else json.dumps(pairs)

    def of_odometry(self, corners: Points, stamp_ns: int, in_force: Footprint) -> str:
        """Like `of_robot`, for a polygon in the odometry frame. A stamp of 0 means now."""
        if not self._history:
            raise InputError('no usable odometry has come')
        stamp_ns = stamp_ns or self._history[-1].stamp_ns
        then = min(reversed(self._history), key=lambda each: abs(each.stamp_ns - stamp_ns))
        if (apart_ns := abs(stamp_ns - then.stamp_ns)) >= _STILL_NS:
            raise InputError(
                f"its stamp is {apart_ns / 1e9:.1f} s from odometry's, so where the robot then "
                "stood is unknown; send it afresh, or in the robot's frame"
            )
        pose = then.pose.driven(then.velocity, (stamp_ns - then.stamp_ns) / 1e9)
        local = pose.to_local(corners)
        is_still = self._is_still()
        if (is_still and self._is_rough) or not _is_congruent(local, in_force.corners):
            self._is_rough = not is_still
            return self.of_robot(local, in_force, _PLACED_M)
        if is_still and (apart_m := _apart_m(local, in_force.corners)) > _ASTRAY_M:
            raise InputError(
                f'the same outline now lies {apart_m:.2f} m off; odom must be the odometry that '
                "TF is made from, or else send the polygon in the robot's frame"
            )
        return ''

    def _is_still(self) -> bool:
        newest = self._history[-1]
        recent = (each for each in self._history if newest.stamp_ns - each.stamp_ns < _STILL_NS)
        steps = (each.pose.seen_from(newest.pose) for each in recent)
        return all(abs(place) < _STILL_M and abs(turn) < _STILL_RAD for place, turn in steps)


def _apart_m(these: Points, those: Points) -> float:
    return float(max(gaps_m(these, those).max(), gaps_m(those, these).max()))


def _is_congruent(these: Points, those: Points) -> bool:
    """Whether two polygons match after a shift and a small rotation, in any vertex order."""
    these = these[these != np.roll(these, -1)]
    if len(these) != len(those):
        return False
    these, those = these - these.mean(), those - those.mean()
    for ordered in (np.roll(way, n) for n in range(len(these)) for way in (these, these[::-1])):
        turn = np.exp(1j * np.angle((those * ordered.conjugate()).sum()))
        if turn.real > 0.8 and np.abs(ordered * turn - those).max() < _SAME_M:
            return True
    return False
