"""`indoor` with further sensors, and with one of them failing at speed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.scene import Box, Post, rectangle
from rcan_depth.geometry import Mount, Velocity
from rcan_depth.observation import MAIN
from sim.loop import Fault
from sim.ranging import LIDARS, Cloud, Sonar
from sim.robot import Device, Robot
from sim.rooms import TALL, walls_around
from sim.scenarios.indoors import drive_carelessly, tally_contacts
from sim.scenarios.trial import Scenario, Trial, drive_to_rest, verdict
from sim.world import World

Fitting = Callable[[Trial, Robot], Device]
_HALL = tuple(walls_around(rectangle((-14, 14), (-2.5, 2.5)).tolist()))


def any_lidar(trial: Trial, faces_deg: float) -> Lidar:
    """Draw a driver and a mount. Some are upside down, and some stand among four thin posts."""
    random = trial.random
    spec = random.choice(list(LIDARS.values()))
    yaw_deg = random.choice([0, 90, 180]) if abs(spec.span_rad) > 6 else faces_deg
    mount = Mount(round(random.uniform(0.12, 0.3), 2), 0, random.choice([0, 0, 180]), 0, 0, yaw_deg)
    posts = [Post((0.1 + 0.1j) * 1j**n, 0.005, (0, 0.5)) for n in range(random.choice([0, 4]))]
    return Lidar(mount, spec, trial.seed, posts)


def _lidar(trial: Trial, _: Robot) -> Device:
    # One that does not see all round faces the rear, which the camera leaves unwatched.
    return any_lidar(trial, faces_deg=180)


def _rear_camera(trial: Trial, robot: Robot) -> Camera:
    front = robot.camera
    mount = replace(front.mount, x_m=-front.mount.x_m, yaw_deg=180)
    return Camera(front.lens, mount, front.spec, trial.seed + 10**6)


def _rear_cloud(trial: Trial, robot: Robot) -> Device:
    return Cloud(_rear_camera(trial, robot))


def _rear_sonar(_: Trial, robot: Robot) -> Device:
    return Sonar(Mount(height_m=0.25, x_m=-robot.body.front_m, yaw_deg=180))


_FITTINGS: dict[str, Fitting] = {
    'lidar': _lidar,
    'rear': _rear_camera,
    'cloud': _rear_cloud,
    'sonar': _rear_sonar,
}


def _robot_with(trial: Trial, name: str) -> Robot:
    robot = trial.any_robot()
    return replace(robot, further={name: _FITTINGS[name](trial, robot)})


def _careless(trial: Trial, name: str) -> str:
    return drive_carelessly(trial, _robot_with(trial, name), 60)


def _crate(at_m: float) -> Box:
    return Box.at(complex(at_m), 0.4 + 0.6j, (0, TALL[1] / 2))


def _reverses(trial: Trial, names: tuple[str, ...], *, at_full_speed: bool) -> str:
    robot = _robot_with(trial, names[trial.seed % len(names)])
    command = Velocity(x=-trial.random.uniform(0.5, 1.0))
    loop = trial.start(robot, World((*_HALL, _crate(-4))))
    has_rested = drive_to_rest(loop, command)
    top_mps = -min(moment.velocity.x for moment in loop.log)
    return verdict(
        loop,
        (has_rested and loop.gap_m < 0.6, f'it rested {loop.gap_m:.2f} m off'),
        (top_mps >= -0.99 * command.x or not at_full_speed, f'it reached only {top_mps:.2f} m/s'),
    )


def _fails(trial: Trial, fault: Fault) -> str:
    """Drive towards what the sensor faces, and fail it while the crate is near or still far."""
    random, fitted = trial.random, ('lidar', 'rear')[trial.seed // 2 % 2]
    name, way = (fitted, -1) if trial.seed % 2 else (MAIN, 1)
    robot, command = _robot_with(trial, fitted), Velocity(x=way * random.uniform(0.6, 1.5))
    loop = trial.start(robot, World((*_HALL, _crate(way * 5))))
    fails_at_m = random.uniform(0.8, 3)
    came = loop.drive(
        command, 20, lambda: 4.8 - robot.body.front_m - way * loop.base.pose.place.real < fails_at_m
    )
    loop.faults[name] = fault
    has_rested = drive_to_rest(loop, command)
    if loop.judge.contacts:
        return verdict(loop)
    limit, causes = loop.decision.limit, set(loop.decision.causes)
    is_named = name in limit.reason if name else bool(causes & {'stale', 'blind'})
    # A stale main camera stops everything, and a lidar faces the other way too.
    rested_m = loop.base.pose.place.real
    can_leave = name != 'rear' or loop.drive(
        Velocity(x=0.5), 4, lambda: loop.base.pose.place.real > rested_m + 0.5
    )
    who = name or 'the main camera'
    return verdict(
        loop,
        (came, 'it never came near'),
        (has_rested, f'it drove on without {who}'),
        (is_named, f'the status does not name {who}: {limit.cause}, {limit.reason}'),
        (can_leave, 'it could not drive the other way'),
    )


SENSORS = (
    *(
        Scenario(name, title, partial(_careless, name=name), 27, summary=tally_contacts)
        for name, title in (
            ('lidar', 'A careless driver, with a lidar too'),
            ('rear', 'A careless driver, with a rear camera too'),
        )
    ),
    Scenario(
        'reverse',
        'Reverses at full speed by lidar or rear camera, and rests before a crate',
        partial(_reverses, names=('lidar', 'rear'), at_full_speed=True),
        18,
    ),
    Scenario(
        'reverse-other',
        'Rests before a crate behind it, by a cloud or a sonar',
        partial(_reverses, names=('cloud', 'sonar'), at_full_speed=False),
        12,
    ),
    Scenario('dead', 'Rests when a sensor dies at speed', partial(_fails, fault='dead'), 12),
    Scenario('frozen', 'Or repeats its last message', partial(_fails, fault='frozen'), 12),
    Scenario('blind', 'Or is covered', partial(_fails, fault='blind'), 12),
)
# An exact sensor may lawfully repeat itself, as in a corridor, so the gate cannot tell this one.
STUCK = Scenario(
    'stuck',
    'A sensor repeats old data under fresh stamps',
    partial(_fails, fault='stuck'),
    12,
    must_pass=0,
)
