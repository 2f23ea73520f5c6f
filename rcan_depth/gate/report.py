"""Describes the gate for people: what is wrong, which ways are free, and the view from above."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rcan_depth.clock import Now
from rcan_depth.collision.brake import Brake
from rcan_depth.collision.limit import Limit
from rcan_depth.collision.movers import HIDDEN_M
from rcan_depth.collision.stopping import horizon_s
from rcan_depth.gate.auditing.transitions import place_json, planar
from rcan_depth.gate.command import HeldCommand
from rcan_depth.gate.decision import Limited, Report
from rcan_depth.geometry import ZERO, Mover, Points, Pose, Velocity
from rcan_depth.mapping.cells import REACH_M, Kind
from rcan_depth.sensors.health.monitors import Sensor, Sensors, Switch
from rcan_depth.settings.gate import GateSettings

MAIN_CAMERA = 'camera'  # its name among the sensors
_WAYS = {
    'forward': Velocity(x=2.0),
    'back': Velocity(x=-2.0),
    'left': Velocity(y=2.0),
    'right': Velocity(y=-2.0),
    'turn_left': Velocity(yaw=2.0),
    'turn_right': Velocity(yaw=-2.0),
}
_MOST_SHOWN = 500
_VIEW_CORNERS = 48
_SWITCH_SIZE_M = 0.03


def health(now: Now, settings: GateSettings, sensors: Sensors, brake: Brake) -> Report:
    """Gather what the status and the diagnostics show beside the decision."""
    errors = [sensors.camera.why_stale(now.s)]
    errors += [sensors.why_lost(sensor, now.s) for sensor in sensors.further]
    values = {
        'threshold_m': settings.agent.min_obstacle_m,
        'max_linear_speed_mps': settings.max_linear_speed_mps,
        'max_angular_speed_radps': settings.max_angular_speed_radps,
        'departures': ','.join(settings.departures),
        'stamp_skew_s': round(sensors.camera.freshness.skew_s or 0.0, 3),
        'sensors': json.dumps(_freshness(now, sensors)),
        'watches_drops': json.dumps(_watches_drops(settings, sensors, brake)),
    }
    warnings = list(_warnings(now, settings, sensors, brake))
    return Report(list(filter(None, errors)), warnings, values, {})


def limited_json(limited: Limited) -> dict[str, Any]:
    """Describe a command that was reduced or refused."""
    return {
        'cause': limited.limit.cause,
        'reason': limited.limit.reason,
        'asked': planar(limited.asked),
        'allowed': planar(limited.allowed),
        'limit': place_json(limited.limit.place),
        'at_ms': limited.at_ms,
    }


def from_above(
    now: Now, sensors: Sensors, brake: Brake, command: HeldCommand, limit: Limit
) -> dict[str, Any]:
    """Describe the robot and all around it, in metres in its own frame."""
    robot, cells = brake.world.maps[0].robot, brake.world.maps[0].cells
    places, in_view = robot.to_local(cells.places), cells.in_view
    is_obstacle, working = cells.kinds == Kind.OBSTACLE, sensors.working(now.s)
    asked, is_steered = command.asked.flushed(), command.is_steered and command.live != ZERO
    at = limit.place
    where = (
        {'x': None, 'y': None} if at is None else {'x': round(at.real, 3), 'y': round(at.imag, 3)}
    )
    return {
        'footprint': _pairs(brake.body.outline),
        'sensors': [
            {
                'name': each.name or MAIN_CAMERA,
                'fresh': each in working or not each.is_enabled,
                'view': _pairs(_outline(each)) if each.is_enabled else [],
                **_state_of(each),
            }
            for each in sensors
        ],
        'fields': [
            {
                'name': each.name,
                'action': each.action,
                'occupied': each.name in brake.fields.occupied,
                'outline': _pairs(each.shape.outline),
            }
            for each in brake.settings.fields
            if each.enabled
        ],
        'seen': _pairs(places[is_obstacle & in_view]),
        'remembered': _pairs(places[is_obstacle & ~in_view]),
        'drops': _pairs(places[~is_obstacle]),
        'moving': [_disc(mover) for mover in brake.movers(now.s)],
        'path': _path(brake, command.live if is_steered else asked),
        'asked_path': _path(brake, asked) if is_steered else [],
        'limit': {'cause': limit.cause, **where} if limit.cause else None,
        'asked': planar(command.asked),
        'allowed': planar(command.sent),
    }


def free_ways(would_pass: Callable[[Velocity], Velocity]) -> dict[str, float]:
    """Return the top speed each way, up to 2. It is rounded down, so that it does pass."""
    speeds = {name: max(map(abs, would_pass(command))) for name, command in _WAYS.items()}
    return {name: math.floor(round(speed * 100, 6)) / 100 for name, speed in speeds.items()}


def _freshness(now: Now, sensors: Sensors) -> dict[str, dict[str, Any]]:
    """Return each sensor's state and the age of its data, which is None until a good reading."""
    found = {}
    for sensor in sensors:
        age_s = sensor.freshness.age_s(now.s)
        # A further sensor may itself be called `camera`.
        name = f'sensors.{MAIN_CAMERA}' if sensor.name == MAIN_CAMERA else sensor.name
        found[name or MAIN_CAMERA] = {
            'age_s': round(age_s, 3) if age_s < math.inf else None,
            'fresh': not sensor.why_stale(now.s),
            **_state_of(sensor),
        }
    return found


def _state_of(sensor: Sensor) -> dict[str, bool]:
    """Say that a sensor is disabled, or whether a switch is triggered."""
    if not sensor.is_enabled:
        return {'enabled': False}
    return {'triggered': sensor.is_triggered} if isinstance(sensor, Switch) else {}


def _watches_drops(settings: GateSettings, sensors: Sensors, brake: Brake) -> bool | None:
    """Whether any sensor measures the floor, or None while one that might has not been heard."""
    if any(each.is_enabled and each.cause == 'drop' for each in sensors.switches):
        return True
    if not (brake.is_enabled and settings.floor.track):
        return False
    viewing = [each for each in sensors if each.is_enabled and not isinstance(each, Switch)]
    if any(sensor.range_image and sensor.range_image.ground for sensor in viewing):
        return True
    return None if any(sensor.freshness.is_unheard for sensor in viewing) else False


def _warnings(now: Now, settings: GateSettings, sensors: Sensors, brake: Brake) -> Iterator[str]:
    """Yield a warning for each condition that weakens the checks without stopping the robot."""
    camera = sensors.camera
    if camera.is_fitted and settings.obstacle_stop != 'path':
        threshold = f'the threshold of {camera.threshold_m:g} m'
        if camera.threshold_m <= camera.min_range_m:
            yield (
                f'{threshold} is inside camera_min_range_m ({camera.min_range_m:g} m): '
                'an obstacle vanishes before it trips the e-stop'
            )
        ahead_m = camera.ahead_m(camera.facing)
        if (body_m := brake.body.extent_m(camera.facing) - ahead_m) >= camera.threshold_m:
            yield (
                f'{threshold} lies inside the body, which reaches {body_m:.2f} m beyond the '
                'camera: the robot touches an obstacle before the e-stop trips; check mount.x_m'
            )
    if 'some frames' in (flicker := camera.why_blind(now.s)):
        yield flicker
    for sensor in sensors:
        if (skew_s := sensor.freshness.skew_s) is not None:
            side = 'behind' if skew_s > 0 else 'ahead of'
            yield f'clock skew: the {sensor.label} stamps are {side} this clock; lag is not judged'
    if brake.is_enabled and camera.zones and not (camera.range_image or camera.why_stale(now.s)):
        yield 'no depth/scan: braking on the zones alone'
    for field in settings.fields:
        yield from field.notes(brake.body, settings.braking.margin_m) if field.enabled else ()
    if len(sensors.further) > len(sensors.switches) and not brake.is_enabled:
        yield 'without braking.enabled, what further sensors see stops nothing'
    if brake.is_enabled:
        yield from brake.motion.warnings()


def _outline(sensor: Sensor) -> Points:
    """Return the outline of a sensor's view. A switch is drawn as a small square."""
    if isinstance(sensor, Switch):
        return np.asarray(sensor.mount.pose.place + _SWITCH_SIZE_M * 1j ** np.arange(4))
    if sensor.range_image is None:
        bearings = np.linspace(-sensor.half_view_rad, sensor.half_view_rad, 8)
        ranges_m = np.full(len(bearings), min(sensor.nearest_cm / 100, REACH_M))
    else:
        range_image = sensor.range_image
        starts = np.arange(0, len(range_image.top), math.ceil(len(range_image.top) / _VIEW_CORNERS))
        bearings = range_image.bearings_rad[starts]
        ranges_m = np.nan_to_num(np.fmin.reduceat(range_image.nearest_m, starts), posinf=REACH_M)
        ranges_m = np.minimum(ranges_m, min(range_image.far_m, REACH_M))
    return sensor.mount.pose.to_world(np.append(ranges_m * np.exp(1j * bearings), 0))


def _path(brake: Brake, command: Velocity) -> list[list[float]]:
    """Follow the command for as long as the robot would need to come to rest from it."""
    if command == ZERO:
        return []
    time_s = horizon_s(command, brake.settings.braking)
    poses = [Pose().driven(command, time_s * step / 8) for step in range(9)]
    return [[round(n, 3) for n in (place.real, place.imag, heading)] for place, heading in poses]


def _disc(mover: Mover) -> dict[str, float]:
    middle, velocity = complex(mover.points.mean()), mover.velocity
    radius_m = float(np.abs(mover.points - middle).max()) + HIDDEN_M
    values = (middle.real, middle.imag, velocity.real, velocity.imag, radius_m)
    return dict(zip(('x', 'y', 'vx', 'vy', 'radius'), values, strict=True))


def _pairs(places: Points) -> list[list[float]]:
    places = places[:: max(math.ceil(len(places) / _MOST_SHOWN), 1)]
    return list(np.column_stack([places.real, places.imag]).round(3).tolist())
