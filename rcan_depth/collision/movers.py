"""Checks whether a moving object (a mover) would reach the robot before the robot has stopped."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence

import numpy as np

from rcan_depth.collision.stopping import Paths
from rcan_depth.geometry import Footprint, Mover, Velocity

HIDDEN_M = 0.1  # only a mover's near side shows
_MARGIN_M, _LEAST_MARGIN_M = HIDDEN_M + 0.05, 0.03
_SPREAD_MPS = 0.08  # how far off its velocity may be
_SLANT = math.cos(math.radians(70))
_EARLY_S = np.array([0, 0.45])[:, None, None, None]  # also check later, to stop before it arrives


def threats(
    body: Footprint, movers: Sequence[Mover], command: Velocity, coast_m: float, stop_s: float
) -> list[tuple[Mover, float]]:
    """Return the movers that could come near before the robot stops, each with its margin.

    The robot stops within `coast_m` and `stop_s`.
    """
    found, span_s = [], stop_s + float(_EARLY_S.max())
    for mover in movers:
        nearest = complex(mover.points[np.abs(mover.points).argmin()])
        reach_m = body.reach_m + coast_m + _MARGIN_M + (abs(mover.velocity) + _SPREAD_MPS) * span_s
        # Backing away from someone only widens the gap.
        is_left = (nearest * command.linear.conjugate()).real < -0.7 * abs(nearest * command.linear)
        if abs(nearest) < reach_m and not is_left:
            gap_m = float(body.gaps_m(mover.points).min())
            margin_m = min(_MARGIN_M, max(gap_m - _LEAST_MARGIN_M, _LEAST_MARGIN_M))
            found.append((_steadied(mover, command), margin_m))
            # Someone who comes at a slant may be rounding a bend of the same corridor.
            bend_rad = cmath.phase(nearest / command.linear) if command.linear else math.inf
            share = -(mover.velocity / nearest).real * abs(nearest) / abs(mover.velocity)
            if share > _SLANT and _is_on_arc(body, command, nearest, bend_rad):
                found.append(
                    (Mover(mover.points, -nearest / abs(nearest) * abs(mover.velocity)), margin_m)
                )
    return found


def _steadied(mover: Mover, command: Velocity) -> Mover:
    """Correct a walker's velocity for their sway.

    If sway can explain the sideways part, assume that they walk parallel to the robot's direction,
    and a little faster than measured.
    """
    way = command.linear / abs(command.linear) if command.linear else 1
    local = mover.velocity / way
    if abs(local.imag) < min(mover.sway_mps, abs(local.real)):
        brisk_mps = local.real + math.copysign(mover.sway_mps / 3, local.real)
        return mover._replace(velocity=brisk_mps * way)
    return mover


def _is_on_arc(body: Footprint, command: Velocity, place: complex, bearing_rad: float) -> bool:
    """Whether a place lies ahead, in the lane that the body sweeps."""
    if abs(bearing_rad) > math.pi / 2:
        return False
    arc_rad = command.yaw * abs(place) / (2 * abs(command.linear))
    return abs(bearing_rad - arc_rad) * abs(place) < body.extent_m(1j * command.linear) + HIDDEN_M


def met_mover(body: Footprint, paths: Paths, found: list[tuple[Mover, float]]) -> complex | None:
    """Return the place of a mover who would reach the robot on one of these paths."""
    for (points, velocity, _), margin_m in found:
        local = paths.seen_along(points[:, None, None] + velocity * (paths.times_s + _EARLY_S))
        gaps_m = body.gaps_m(local.ravel()).reshape(local.shape)
        if (gaps_m < margin_m + _SPREAD_MPS * paths.times_s).any():
            return complex(points.mean())
    return None
