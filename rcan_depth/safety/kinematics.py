"""How far the robot can go along its arc, and how fast it may."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Velocity
from rcan_depth.settings.gate import GateSettings

# Points are complex numbers in the robot's frame: real is forward, and imaginary is left.
Points = NDArray[np.complex128]

_SIDE_MARGIN_M = 0.03
_STRAIGHT_RADIUS_M = 1000.0
# Speed is revised on the gate's next tick or reading, which adds to the base's own delay.
_REVISION_S = 0.1
_AT_REST_M = 0.005


@dataclass(frozen=True)
class Lane:
    """A strip ahead of the robot that obstacles must keep out of."""

    start_m: float
    nose_m: float
    centre_m: float
    half_width_m: float
    standoff_m: float  # how far ahead of the turning centre an obstacle is when the robot rests


def lanes(settings: GateSettings, threshold_m: float, half_view_rad: float) -> tuple[Lane, Lane]:
    """Return the body's lane, and that of the view within which the e-stop trips."""
    body, mount = settings.robot, settings.mount
    # Turning at rest brings a wall nearer in planar depth, down to its distance times this cosine.
    reach_m = max(threshold_m / math.cos(half_view_rad), blind_range_m(settings))
    standoff_m = max(body.front_m, mount.x_m + reach_m) + settings.braking.margin_m
    half_view_m = threshold_m * math.tan(half_view_rad) + _SIDE_MARGIN_M
    return (
        Lane(0.0, body.front_m, 0.0, body.width_m / 2 + _SIDE_MARGIN_M, standoff_m),
        Lane(mount.x_m, mount.x_m + threshold_m, mount.y_m, half_view_m, standoff_m),
    )


def blind_range_m(settings: GateSettings) -> float:
    """Return how far ahead the camera's minimum range reaches."""
    return settings.camera_min_range_m / math.cos(math.radians(settings.mount.pitch_deg))


def free_distance_m(points: Points, command: Velocity, lane: Lane) -> float:
    """Return the path length after which the robot must be at rest."""
    half_width_m, centre_m, standoff_m = lane.half_width_m, lane.centre_m, lane.standoff_m
    points = points[points.real > lane.start_m]
    speed_mps = math.hypot(command.x, command.y)
    if command.y:
        # Moving crabwise, the lane points along the velocity and is as wide as the body's shadow.
        ahead, aside = command.x / speed_mps, command.y / speed_mps
        points = points * complex(ahead, -aside)
        points = points[points.real > 0]
        standoff_m = standoff_m * ahead + (half_width_m + abs(centre_m)) * abs(aside)
        half_width_m = half_width_m * ahead + abs(lane.nose_m * aside)
        centre_m *= ahead

    x, y = points.real, points.imag - centre_m
    if abs(command.yaw) * _STRAIGHT_RADIUS_M <= speed_mps:
        return float(x[abs(y) <= half_width_m].min(initial=math.inf)) - standoff_m

    side = math.copysign(1.0, command.yaw)
    turn_radius_m = speed_mps / abs(command.yaw)
    lane_radius_m = turn_radius_m - side * centre_m
    outward = lane_radius_m - side * y
    radius = np.hypot(x, outward)
    # The outer front corner swings wide, but only over what it has not yet passed.
    swept = (
        (radius >= lane_radius_m - half_width_m)
        & (radius <= math.hypot(abs(lane_radius_m) + half_width_m, lane.nose_m))
        & ((x >= lane.nose_m) | (side * y >= -half_width_m))
    )
    x, outward, radius = x[swept], outward[swept], radius[swept]
    angle = np.arctan2(x, outward) - np.arcsin(standoff_m / np.maximum(radius, standoff_m))
    return turn_radius_m * float(angle.min()) if len(angle) else math.inf


def speed_limit_mps(distance_m: float, settings: GateSettings) -> float:
    """Return the speed from which the robot comes to rest within the distance."""
    if not distance_m > _AT_REST_M:
        return 0.0
    deceleration = settings.braking.deceleration_mps2
    coasting = deceleration * (settings.braking.delay_s + _REVISION_S)
    return math.sqrt(coasting**2 + 2 * deceleration * distance_m) - coasting
