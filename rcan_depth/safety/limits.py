"""The causes that need no map: speed caps, and sensors that cannot see the way."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rcan_depth.geometry import Footprint, Velocity
from rcan_depth.safety.decision import Limit
from rcan_depth.safety.sensors import Sensors
from rcan_depth.settings.gate import GateSettings


def speed_cap(command: Velocity, settings: GateSettings) -> Iterator[Limit]:
    """Hold the command to the configured caps."""
    factor = command.factor_within(
        settings.max_linear_speed_mps or math.inf, settings.max_angular_speed_radps or math.inf
    )
    if factor < 1:
        yield Limit('speed_cap', 'the command is above the speed cap', factor)


def lost_sensors(now_s: float, command: Velocity, sensors: Sensors) -> Iterator[Limit]:
    """Refuse motion toward what a further sensor faced, once it is stale or blind."""
    for sensor in sensors.further:
        if (why := sensors.why_lost(sensor, now_s)) and sensor.is_approached_by(command):
            yield Limit('sensor', f'{why}; motion toward what {sensor.name} faced is refused')


def blind_camera(
    now_s: float, command: Velocity, sensors: Sensors, settings: GateSettings
) -> Iterator[Limit]:
    """Pass nothing that moves toward a blind main camera's view, and the rest slowly."""
    if why := sensors.camera.why_blind(now_s):
        slow = command.factor_within(settings.blind.speed_mps, settings.blind.turn_radps)
        factor = 0 if sensors.camera.is_approached_by(command) else slow
        yield Limit('blind', f'{why}: forward motion is refused', factor)


def slow_ways(
    now_s: float, command: Velocity, sensors: Sensors, body: Footprint, settings: GateSettings
) -> Iterator[Limit]:
    """Hold the body to `braking.slow_mps` near an obstacle, and where no sensor faces its way."""
    slow_mps = settings.braking.slow_mps
    if not slow_mps or (top_mps := body.top_speed_mps(command)) <= slow_mps:
        return
    if settings.obstacle_stop == 'path' and sensors.camera.is_near():
        yield Limit('near', 'slowed while a zone is under the threshold', slow_mps / top_mps)
    working = sensors.working(now_s)
    ways = (command.linear + 1j * command.yaw * body.outline).tolist()
    for way in sorted(ways, key=abs, reverse=True):
        if abs(way) <= slow_mps:
            return
        if not any(sensor.faces(way) for sensor in working):
            yield Limit('unseen', 'slowed, since no sensor faces this way', slow_mps / abs(way))
            return
