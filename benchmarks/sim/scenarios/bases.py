"""`indoor` on other bases: a car, and one that ignores slow commands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from rcan_depth.demo.world.base import Car
from rcan_depth.demo.world.camera import Camera
from sim.robot import Body, Robot
from sim.scenarios.indoors import drive_carelessly, follow_route, tally_contacts
from sim.scenarios.trial import Outcome, Scenario, Trial

_OVERHANG_M = 0.12  # beyond each axle
_DEADBAND_MPS = 0.35
_ROOM_M = 0.2


def car_body(wheelbase_m: float, width_m: float) -> Body:
    """Make a box about the middle of the rear axle."""
    rear, front = (complex(x_m, width_m / 2) for x_m in (-_OVERHANG_M, wheelbase_m + _OVERHANG_M))
    return Body('car', (front, rear, rear.conjugate(), front.conjugate()))


def any_car(trial: Trial) -> Robot:
    """Draw a car with a camera on its nose. Its wheels may start at any angle."""
    robot, random = trial.any_robot(), trial.random
    wheelbase_m, max_rad = round(random.uniform(0.3, 0.6), 2), round(random.uniform(0.4, 0.6), 2)
    steer_radps, first_rad = random.choice([0.5, 1, 3]), random.uniform(-max_rad, max_rad)
    car = Car(wheelbase_m, max_rad, steer_radps, random.random() < 0.5, first_rad)
    body, camera = car_body(wheelbase_m, round(random.uniform(0.3, 0.5), 2)), robot.camera
    on_nose = Camera(camera.lens, replace(camera.mount, x_m=body.front_m), camera.spec, trial.seed)
    drive = replace(robot.drive, is_omni=False, car=car)
    return replace(robot, body=body, camera=on_nose, drive=drive)


def _with_deadband(trial: Trial) -> Robot:
    robot = trial.any_robot()
    return replace(robot, drive=replace(robot.drive, min_speed_mps=_DEADBAND_MPS))


def _tally_times(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    ratio = median(outcome.figures['ratio'] for outcome in outcomes)
    return f'a median of {ratio:.2f} times the ungated time', True


BASES = (
    Scenario(
        'car-careless',
        'A careless driver in a car',
        lambda trial: drive_carelessly(trial, any_car(trial)),
        100,
        must_pass=0.98,
        summary=tally_contacts,
    ),
    Scenario(
        'car-routes',
        'A car follows a route with 20 cm a side',
        lambda trial: follow_route(trial, any_car(trial), _ROOM_M),
        100,
        must_pass=0.98,
        summary=_tally_times,
    ),
    Scenario(
        'deadband-careless',
        'A careless driver, with a deadband of 0.35 m/s',
        lambda trial: drive_carelessly(trial, _with_deadband(trial)),
        30,
        summary=tally_contacts,
    ),
    Scenario(
        'deadband-routes',
        'A route with 20 cm a side, with that deadband',
        lambda trial: follow_route(trial, _with_deadband(trial), _ROOM_M),
        100,
        must_pass=0.95,
        summary=_tally_times,
    ),
)
