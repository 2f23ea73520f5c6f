"""When a body that keeps one twist first comes within a margin of each point. Exact and pure."""

from __future__ import annotations

import math

import numpy as np

from rcan_depth.geometry import Footprint, Numbers, Points, Velocity

# Beyond this an arc is straight to within a millimetre, and its trigonometry loses precision.
_STRAIGHT_RADIUS_M = 1e4


def contact_times_s(
    body: Footprint, twist: Velocity, points: Points, margins_m: Numbers
) -> Numbers:
    """Return a time for each point: 0 within its margin already, and +Inf for never."""
    times_s, speed_mps = np.full(len(points), math.inf), abs(twist.linear)
    is_arc = abs(twist.yaw) * _STRAIGHT_RADIUS_M > speed_mps
    if is_arc:
        centre = 1j * twist.linear / twist.yaw
        across_m, outward = np.abs(points - centre), -centre or 1
        least_m = abs(centre) - body.extent_m(-outward)
        most_m = max([abs(corner - centre) for corner in body.corner_list]) + body.radius_m
    else:
        way = twist.linear / speed_mps if speed_mps else 1
        across_m = (points * way.conjugate()).imag
        least_m, most_m = -body.extent_m(-1j * way), body.extent_m(1j * way)
    # Only the band that the body sweeps needs a closer look.
    off_m = np.abs(across_m - (least_m + most_m) / 2)
    if not len(swept := (off_m <= margins_m + (most_m - least_m) / 2 + 1e-9).nonzero()[0]):
        return times_s
    points, margins_m = points[swept], margins_m[swept]
    radii_m = margins_m + body.radius_m
    with np.errstate(invalid='ignore', divide='ignore'):
        if is_arc:
            times_s[swept] = _turns_rad(body, centre, twist.yaw, points, radii_m) / abs(twist.yaw)
        elif speed_mps:
            times_s[swept] = _slides_m(body, way, points, radii_m) / speed_mps
    if len(near := (np.abs(points) <= margins_m + body.reach_m).nonzero()[0]):
        times_s[swept[near[body.gaps_m(points[near]) <= margins_m[near]]]] = 0
    return times_s


# The body, grown by a radius, is bounded by a circle about each corner and by each edge moved
# outward. Both functions find where a point's path enters these; NaN stands for a miss.


def _slides_m(body: Footprint, way: complex, points: Points, radii_m: Numbers) -> Numbers:
    """Return the distance driven straight until contact with each point."""
    offsets = points - body.corners[:, None]
    ahead = offsets * way.conjugate()
    slides_m = ahead.real - np.sqrt(radii_m**2 - ahead.imag**2)
    if len(body.corners) > 1:
        directions, lengths_m = body.edges
        start, step = offsets * directions.conjugate(), way * directions.conjugate()
        to_edge_m = (start.imag + radii_m) / step.imag
        along_m = start.real - step.real * to_edge_m
        meets = (step.imag < 0) & (along_m >= 0) & (along_m <= lengths_m)
        slides_m = np.concatenate([slides_m, np.where(meets, to_edge_m, math.nan)])
    return np.asarray(np.where(slides_m >= 0, slides_m, math.inf).min(axis=0))


def _turns_rad(
    body: Footprint, centre: complex, yaw: float, points: Points, radii_m: Numbers
) -> Numbers:
    """Return the angle turned until contact. In the body's frame, the points circle `centre`."""
    sense = math.copysign(1, yaw)
    arms, corners = points - centre, body.corners[:, None] - centre
    arm_m, corner_m = np.abs(arms), np.abs(corners)
    # The law of cosines, in the form that stays precise on a wide arc.
    half_sine = np.sqrt((radii_m**2 - (arm_m - corner_m) ** 2) / (4 * arm_m * corner_m))
    entries_rad = np.angle(corners) + 2 * sense * np.arcsin(half_sine)
    if len(body.corners) > 1:
        directions, lengths_m = body.edges
        start = corners * directions.conjugate()
        across_m = start.imag - radii_m
        forward_m = -sense * np.sqrt(arm_m**2 - across_m**2)
        along_m = forward_m - start.real
        at_edge_rad = np.arctan2(across_m, forward_m) + np.angle(directions)
        meets = (along_m >= 0) & (along_m <= lengths_m)
        entries_rad = np.concatenate([entries_rad, np.where(meets, at_edge_rad, math.nan)])
    turns = sense * (np.angle(arms) - entries_rad) / math.tau
    return np.asarray(np.fmin.reduce(turns - np.floor(turns), axis=0, initial=math.inf) * math.tau)
