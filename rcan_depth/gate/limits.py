"""Limits that need no collision check: speed caps, and sensors that are stale or blind."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from rcan_depth.collision.brake import Brake
from rcan_depth.collision.limit import Limit
from rcan_depth.geometry import Velocity
from rcan_depth.sensors.health.monitors import Camera, Sensors
from rcan_depth.settings.gate import GateSettings


def speed_cap(command: Velocity, settings: GateSettings) -> Iterator[Limit]:
    """Hold the command to the configured caps."""
    most_mps, most_radps = settings.max_linear_speed_mps, settings.max_angular_speed_radps
    if not (most_mps or most_radps):
        return
    if (factor := command.factor_within(most_mps or math.inf, most_radps or math.inf)) < 1:
        yield Limit('speed_cap', 'the command is above the speed cap', factor)


def lost_sensors(
    now_s: float, command: Velocity, sensors: Sensors, settings: GateSettings, *, is_creeping: bool
) -> Iterator[Limit]:
    """Refuse motion toward the view of an additional sensor that is stale or blind.

    Creep suspends this, except for bumpers and cliff sensors.
    """
    for sensor in sensors.switches if is_creeping else sensors.further:
        if not (why := sensors.why_lost(sensor, now_s)):
            continue
        slow = command.factor_within(math.inf, settings.blind.turn_radps)
        if sensor.is_approached_by(command):
            yield Limit('sensor', f'{why}; motion toward what {sensor.name} faced is refused')
        elif slow < 1 and sensor.watches_a_flank:
            yield Limit('sensor', f'{why}; turning is slowed', slow)


def blind_camera(
    now_s: float, command: Velocity, sensors: Sensors, brake: Brake
) -> Iterator[Limit]:
    """While the main camera is blind, refuse motion toward its view and slow other motion."""
    if why := sensors.camera.why_blind(now_s):
        settings = brake.settings
        slow = command.factor_within(settings.blind.speed_mps, settings.blind.turn_radps)
        if settings.obstacle_stop == 'path' and _leaves_a_wall(sensors.camera, brake, command):
            yield Limit('blind', f'{why}, where a known obstacle is too near: slowed', slow)
        else:
            factor = 0 if sensors.camera.is_approached_by(command) else slow
            yield Limit('blind', f'{why}: forward motion is refused', factor)


def _leaves_a_wall(camera: Camera, brake: Brake, command: Velocity) -> bool:
    """Whether the command turns away from a mapped wall that blinds one side of the camera.

    Turning toward the wall is not allowed, since its nearest part was never seen and is not in the
    map.
    """
    if not (brake.is_enabled and camera.blind_zones in ({'left'}, {'right'})):
        return False
    side = 1 if 'left' in camera.blind_zones else -1
    if side * command.yaw >= 0 or side * (command.linear / camera.facing).imag > 0:
        return False
    found, is_solid = brake.obstacles(brake.world.trusted, camera.min_range_m)
    places = camera.mount.pose.to_local(found.places[is_solid])
    places = places[(places.real > 0) & (places.real < camera.min_range_m)]
    edge = side * math.tan(camera.half_view_rad)
    sixths = np.floor(3 * places.imag / places.real / edge)  # of the image, from its middle
    return bool(1 in sixths and 2 in sixths)
