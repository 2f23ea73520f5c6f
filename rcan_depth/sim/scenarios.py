"""The closed-loop scenarios. Each sets a scene, drives, and says whether its goal was met."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import NamedTuple

from rcan_depth.geometry import ZERO, Pose, Velocity
from rcan_depth.sim.loop import BODY, Loop, Trial
from rcan_depth.sim.scene import DARK, GLASS, GLOSSY, MATTE, Box, Finish, Post, Solid
from rcan_depth.sim.sensor import MODELS, Model, SensorSpec

Script = Callable[[Loop, Random], bool]
Obstacle = Callable[[complex, Random], Solid]

_TALL = (0.0, 2.0)
_REST_S = 1.0


def _wall(at: complex, _: Random, finish: Finish = MATTE) -> Solid:
    return Box((at.real, at.real + 0.1), (-20, 20), _TALL, finish)


def _pole(at: complex, _: Random) -> Solid:
    return Post(at, 0.01, (0, 1))


def _box(at: complex, _: Random, height_m: float = 0.1, finish: Finish = MATTE) -> Solid:
    x, y = at.real, at.imag
    return Box((x, x + 0.1), (y - 0.05, y + 0.05), (0, height_m), finish)


def _table_edge(at: complex, random: Random) -> Solid:
    height_m = random.uniform(0.35, 0.6)
    return Box((at.real, at.real + 0.8), (-0.6, 0.6), (height_m, height_m + 0.03))


def _any_obstacle(at: complex, random: Random) -> Solid:
    kinds: list[Obstacle] = [_wall, _pole, _box, _table_edge]
    return random.choice(kinds)(at, random)


def _run_up_m(loop: Loop, random: Random) -> float:
    """Leave room to reach full speed before braking must begin."""
    speed_mps = loop.trial.speed_mps
    return BODY.front_m + 0.9 + 0.75 * speed_mps**2 + speed_mps * random.uniform(0.6, 1.2)


def _drive_to_rest(loop: Loop, command: Velocity) -> bool:
    """Keep pushing until the robot has all but stood still for a second, or hits something."""
    moved_s = loop.now_s

    def has_rested() -> bool:
        nonlocal moved_s
        if loop.robot.velocity.x > 0.02:
            moved_s = loop.now_s
        return loop.now_s - moved_s > _REST_S

    return loop.drive(command, 30, has_rested)


def _approach(loop: Loop, random: Random, obstacle: Obstacle) -> bool:
    loop.solids = [obstacle(complex(_run_up_m(loop, random), random.uniform(-0.18, 0.18)), random)]
    return _drive_to_rest(loop, Velocity(x=loop.trial.speed_mps)) and loop.least_gap_m < 1


def _approach_and_turn(loop: Loop, random: Random) -> bool:
    loop.robot.pose = Pose(heading_rad=random.uniform(-0.3, 0.3))
    turn = Velocity(yaw=random.choice([-1.0, 1.0]))
    return _approach(loop, random, _wall) and loop.drive(
        turn, 2.5, lambda: abs(loop.robot.pose.heading_rad) > math.pi / 2
    )


def _curve(loop: Loop, random: Random, radii_m: tuple[float, float]) -> bool:
    radius_m = random.uniform(*radii_m) * random.choice([-1, 1])
    angle = math.copysign(min(abs(_run_up_m(loop, random) / radius_m), 4), radius_m)
    offset_m = radius_m + random.uniform(-0.15, 0.15)
    at = complex(offset_m * math.sin(angle), radius_m - offset_m * math.cos(angle))
    loop.solids = [_pole(at, random) if random.random() < 0.5 else _box(at, random)]
    speed_mps = loop.trial.speed_mps
    command = Velocity(x=speed_mps, yaw=speed_mps / radius_m)
    return _drive_to_rest(loop, command) and loop.least_gap_m < 1


def _camera_dies(loop: Loop, random: Random) -> bool:
    distance_m, command = _run_up_m(loop, random), Velocity(x=loop.trial.speed_mps)
    loop.solids = [_any_obstacle(complex(distance_m, random.uniform(-0.18, 0.18)), random)]
    dies_at_m = random.uniform(0.1, distance_m - 1.05)
    loop.drive(command, 10, lambda: loop.robot.pose.place.real > dies_at_m)
    loop.is_camera_alive = False
    return _drive_to_rest(loop, command) and 'stale_stop' in loop.stops


def _doorway(
    loop: Loop, random: Random, offsets_m: tuple[float, float], *, must_pass: bool
) -> bool:
    x, y = _run_up_m(loop, random), random.uniform(*offsets_m) * random.choice([-1, 1])
    loop.solids = [Box((x, x + 0.15), span, _TALL) for span in ((y + 0.4, 5), (-5, y - 0.4))]
    loop.solids.append(_wall(complex(x + 5), random))
    seconds = 3 + 1.5 * (x + 0.5) / loop.trial.speed_mps
    command = Velocity(x=loop.trial.speed_mps)
    return (
        loop.drive(command, seconds, lambda: loop.robot.pose.place.real > x + 0.4) or not must_pass
    )


def _open_floor(loop: Loop, random: Random) -> bool:
    speed_mps = loop.trial.speed_mps
    loop.drive(Velocity(x=speed_mps), 1)
    for _ in range(20):
        command = Velocity(x=speed_mps, yaw=random.uniform(-0.4, 0.4))
        if loop.drive(command, 3, lambda: loop.output.x < speed_mps):
            return False
    return True


def _walker(loop: Loop, random: Random, gaps_m: tuple[float, float]) -> bool:
    command = Velocity(x=min(loop.trial.speed_mps, 0.4))  # any faster, and no brake would do
    loop.drive(command, random.uniform(1, 1.5))
    was_moving, frames = loop.output != ZERO, loop.frames
    ahead = complex(BODY.front_m + random.uniform(*gaps_m) + 0.07, random.uniform(-0.1, 0.1))
    loop.solids = [Post(loop.robot.pose.then(Pose(ahead)).place, 0.07, _TALL)]
    loop.drive(command, 1, lambda: loop.output == ZERO or loop.frames > frames + 2)
    in_time = loop.output == ZERO and loop.frames <= frames + 2
    return _drive_to_rest(loop, command) and was_moving and in_time


def _dock(loop: Loop, random: Random) -> bool:
    if not _approach(loop, random, _wall):
        return False
    rest_m = loop.robot.gap_m(loop.solids)
    loop.gate.creep(loop.now_s, on=True)
    docked = loop.drive(Velocity(x=0.2), 19, lambda: loop.least_gap_m < 0.03)
    loop.drive(ZERO, 1)
    loop.gate.creep(loop.now_s, on=True)
    undocked = loop.drive(Velocity(x=-0.2), 19, lambda: loop.robot.gap_m(loop.solids) > rest_m)
    loop.gate.creep(loop.now_s, on=False)
    return docked and undocked and loop.drive(Velocity(yaw=1.0), 1, lambda: loop.output.yaw == 1)


@dataclass(frozen=True)
class Scenario:
    """A row of the table."""

    title: str
    script: Script
    runs: int
    may_estop: bool = False
    min_ranges_m: tuple[float, float] = (0.2, 0.7)
    models: tuple[Model, ...] = MODELS


def _meets(obstacle: Obstacle) -> Script:
    return partial(_approach, obstacle=obstacle)


WITHIN_ENVELOPE = (
    Scenario('Rests before a wall, then turns away', _approach_and_turn, 170),
    Scenario('Rests before a 2 cm pole', _meets(_pole), 170),
    Scenario('Rests before a 10 cm box', _meets(_box), 170),
    Scenario('Rests before a table edge', _meets(_table_edge), 170),
    Scenario('Rests before a pole or box on a curve', partial(_curve, radii_m=(2.5, 6)), 170),
    Scenario('Rests although the camera dies on the way', _camera_dies, 170),
    Scenario(
        'Passes a 0.8 m doorway within 5 cm of centre',
        partial(_doorway, offsets_m=(0, 0.05), must_pass=True),
        60,
    ),
    Scenario(
        'Passes or rests at a doorway 5 to 35 cm off centre',
        partial(_doorway, offsets_m=(0.05, 0.35), must_pass=False),
        60,
    ),
    Scenario('Crosses open floor for a minute, never slowed', _open_floor, 12),
    Scenario(
        'Sends zero within two frames of a leg stepping in',
        partial(_walker, gaps_m=(0.26, 0.29)),
        30,
        may_estop=True,
        min_ranges_m=(0.2, 0.2),
    ),
    Scenario('Docks and undocks with creep', _dock, 12),
)
LIMITS = (
    Scenario('A glossy box', _meets(partial(_box, finish=GLOSSY)), 20, models=MODELS[1:]),
    Scenario('A black box', _meets(partial(_box, finish=DARK)), 20, models=MODELS[1:]),
    Scenario('A glass wall', _meets(partial(_wall, finish=GLASS)), 20, models=MODELS[1:]),
    Scenario('A box 4 cm high', _meets(partial(_box, height_m=0.04)), 20),
    Scenario('A curve of 0.6 to 1.2 m radius', partial(_curve, radii_m=(0.6, 1.2)), 20),
    Scenario(
        'A leg stepping in inside the minimum range',
        partial(_walker, gaps_m=(0.26, 0.29)),
        20,
        may_estop=True,
        min_ranges_m=(0.35, 0.7),
    ),
)


class Outcome(NamedTuple):
    """How one run ended."""

    collided: bool
    needless_estop: bool
    met_goal: bool
    least_gap_m: float


def run_scenario(scenario: Scenario, seed: int, *, use_defaults: bool = False) -> Outcome:
    """Run once. The seed decides speed, camera, odometry and the scene, whatever the settings."""
    random = Random(f'{scenario.title} {seed}')
    model = scenario.models[seed % len(scenario.models)]
    sensor = SensorSpec(model, min_range_m=random.uniform(*scenario.min_ranges_m))
    loop = Loop(Trial(seed, random.uniform(0.2, 1.5), sensor, random.random() < 0.5, use_defaults))
    met_goal = scenario.script(loop, random)
    needless_estop = 'estop' in loop.stops and not scenario.may_estop
    is_clean = not (loop.has_collided or needless_estop)
    return Outcome(loop.has_collided, needless_estop, met_goal and is_clean, loop.least_gap_m)
