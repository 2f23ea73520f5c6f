"""`mobile_base` on a square robot with a level camera, which drives at one thing at a time."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from random import Random

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.scene import MATTE, Box, Finish, Post, Solid, Span
from rcan_depth.demo.world.sensor import MODELS, Model, SensorSpec
from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from rcan_depth.observation import MAIN
from sim.finishes import DARK, GLASS, GLOSSY
from sim.loop import Loop
from sim.odometry import OdometryKind
from sim.rehearsal import rehearse
from sim.robot import SQUARE, Robot
from sim.rooms import TALL
from sim.scenarios.trial import LENS, Outcome, Scenario, Trial, drive_to_rest, verdict
from sim.world import World

Obstacle = Callable[[complex, Random], Solid]
MOUNT = Mount(height_m=0.3, x_m=SQUARE.front_m)


def _wall(at: complex, _: Random, finish: Finish = MATTE) -> Solid:
    return Box((at.real, at.real + 0.1), (-20, 20), TALL, finish)


def _pole(at: complex, _: Random) -> Solid:
    return Post(at, 0.01, (0, 1))


def _box(at: complex, _: Random, height_m: float = 0.1, finish: Finish = MATTE) -> Solid:
    return Box.at(at + 0.05, 0.1 + 0.1j, (0, height_m), finish=finish)


def _table_edge(at: complex, random: Random) -> Solid:
    height_m = random.uniform(0.35, 0.6)
    return Box((at.real, at.real + 0.8), (-0.6, 0.6), (height_m, height_m + 0.03))


def _start(
    trial: Trial,
    *,
    models: tuple[Model, ...] = MODELS,
    min_ranges_m: Span = (0.2, 0.7),
    odometry: OdometryKind | None = None,
    heading_rad: float = 0.0,
) -> tuple[Loop, Velocity]:
    random = trial.random
    spec = SensorSpec(models[trial.seed % len(models)], random.uniform(*min_ranges_m))
    command = Velocity(x=random.uniform(0.2, 1.5))
    odometry = odometry or ('drifting' if random.random() < 0.5 else 'absent')
    robot = Robot(SQUARE, Camera(LENS, MOUNT, spec, trial.seed), odometry=odometry)
    # The default threshold lies beyond a long minimum range, which leaves no door wide enough.
    given = {'allow_creep': True, 'agent.min_obstacle_m': 0.3}
    return trial.start(robot, World(), Pose(0j, heading_rad), Loop, **given), command


def _run_up_m(command: Velocity, random: Random) -> float:
    """Leave room to reach full speed before braking must begin."""
    return SQUARE.front_m + 0.9 + 0.75 * command.x**2 + command.x * random.uniform(0.6, 1.2)


def _place(loop: Loop, command: Velocity, obstacle: Obstacle, random: Random) -> float:
    at = complex(_run_up_m(command, random), random.uniform(-0.18, 0.18))
    loop.world.solids = (obstacle(at, random),)
    return at.real


def _rests_near(loop: Loop, command: Velocity) -> str:
    has_rested = drive_to_rest(loop, command)
    return verdict(loop, (has_rested, 'it never rested'), (loop.gap_m < 1, 'it rested far off'))


def _approach(trial: Trial, obstacle: Obstacle, models: tuple[Model, ...] = MODELS) -> str:
    loop, command = _start(trial, models=models)
    _place(loop, command, obstacle, trial.random)
    return _rests_near(loop, command)


def _approach_and_turn(trial: Trial) -> str:
    loop, command = _start(trial, heading_rad=trial.random.uniform(-0.3, 0.3))
    _place(loop, command, _wall, trial.random)
    if failure := _rests_near(loop, command):
        return failure
    turn = Velocity(yaw=trial.random.choice([-1.0, 1.0]))
    turned = loop.drive(turn, 2.5, lambda: abs(loop.base.pose.heading_rad) > math.pi / 2)
    return verdict(loop, (turned, 'it could not turn away'))


def _curve(trial: Trial, radii_m: Span) -> str:
    (loop, straight), random = _start(trial), trial.random
    radius_m = random.uniform(*radii_m) * random.choice([-1, 1])
    command = straight._replace(yaw=straight.x / radius_m)
    angle_rad = min(_run_up_m(command, random) / abs(radius_m), 4)
    # The two axes gain speed at their own rates, so the true path is not quite the circle.
    path = islice(rehearse(loop.robot.drive, lambda *_: command), 1000)
    there = next(pose for pose in path if abs(pose.heading_rad) >= angle_rad)
    at = there.place + 1j * cmath.rect(random.uniform(-0.15, 0.15), there.heading_rad)
    loop.world.solids = (random.choice([_pole, _box])(at, random),)
    # A robot that is slowed keeps closer to the circle, and may so miss the obstacle.
    has_ended = drive_to_rest(loop, command) or abs(loop.base.pose.heading_rad) > angle_rad
    is_near = loop.judge.least_gap_m < 1
    return verdict(loop, (has_ended, 'it never rested'), (is_near, 'it rested far off'))


def _tight_curve(trial: Trial) -> str:
    """Count apart what was never in view: the inside of so tight a curve lies outside 87°."""
    failure = _curve(trial, radii_m=(0.6, 1.2))
    contacts = trial.loops[-1].judge.contacts
    return '' if contacts and all(contact.kind == 'unseen' for contact in contacts) else failure


def _tally_unseen(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    speeds_mps = [c.speed_mps for o in outcomes for c in o.contacts if c.kind == 'unseen']
    return f'{len(speeds_mps)} never in view, at up to {max(speeds_mps, default=0):.2f} m/s', True


def _camera_dies(trial: Trial) -> str:
    (loop, command), random = _start(trial), trial.random
    kinds: list[Obstacle] = [_wall, _pole, _box, _table_edge]
    dies_at_m = random.uniform(0.1, _place(loop, command, random.choice(kinds), random) - 1.05)
    loop.drive(command, 10, lambda: loop.base.pose.place.real > dies_at_m)
    loop.faults[MAIN] = 'dead'
    has_rested = drive_to_rest(loop, command)
    return verdict(loop, (has_rested and 'stale_stop' in loop.events, 'no stale stop'))


def _odometry_lies(trial: Trial) -> str:
    kinds: tuple[OdometryKind, ...] = ('zero', 'reversed', 'frozen')
    kind = kinds[trial.seed // 3 % 3]
    loop, command = _start(trial, odometry='drifting' if kind == 'frozen' else kind)
    _place(loop, command, _table_edge if trial.seed % 2 else _box, trial.random)
    loop.drive(command, trial.random.uniform(0.1, 1.5))
    loop.odometer.kind = kind
    return verdict(loop, (drive_to_rest(loop, command), 'it never rested'))


def _doorway(trial: Trial, offsets_m: Span, *, must_pass: bool) -> str:
    (loop, command), random = _start(trial), trial.random
    x, y = _run_up_m(command, random), random.uniform(*offsets_m) * random.choice([-1, 1])
    jambs = [Box((x, x + 0.15), span, TALL) for span in ((y + 0.4, 5), (-5, y - 0.4))]
    loop.world.solids = (*jambs, _wall(complex(x + 5), random))
    seconds = 3 + 1.5 * (x + 0.5) / command.x
    has_passed = loop.drive(command, seconds, lambda: loop.base.pose.place.real > x + 0.4)
    return verdict(loop, (has_passed or not must_pass, 'it did not pass'))


def _open_floor(trial: Trial) -> str:
    loop, straight = _start(trial)
    loop.drive(straight, 1)
    for _ in range(20):
        command = straight._replace(yaw=trial.random.uniform(-0.4, 0.4))
        if loop.drive(command, 3, lambda: loop.decision.sent.x < straight.x):
            return 'it was slowed'
    return verdict(loop)


def _leg_steps_in(trial: Trial, min_ranges_m: Span) -> str:
    (loop, command), random = _start(trial, min_ranges_m=min_ranges_m), trial.random
    command = Velocity(x=min(command.x, 0.4))  # any faster, and no brake would do
    loop.drive(command, random.uniform(1, 1.5))
    was_moving, frames = loop.decision.sent != ZERO, loop.frames
    ahead = complex(SQUARE.front_m + random.uniform(0.26, 0.29) + 0.07, random.uniform(-0.1, 0.1))
    loop.world.solids = (Post(loop.base.pose.place + ahead, 0.07, TALL),)
    loop.drive(command, 1, lambda: loop.decision.sent == ZERO or loop.frames > frames + 2)
    in_time = loop.decision.sent == ZERO and loop.frames <= frames + 2
    return verdict(
        loop,
        (was_moving, 'it never set off'),
        (in_time, 'zero came late'),
        (drive_to_rest(loop, command), 'it never rested'),
        may_estop=True,
    )


def _dock(trial: Trial) -> str:
    loop, command = _start(trial)
    _place(loop, command, _wall, trial.random)
    if failure := _rests_near(loop, command):
        return failure
    rest_m = loop.gap_m
    loop.request('creep_start')
    docked = loop.drive(Velocity(x=0.2), 19, lambda: loop.judge.least_gap_m < 0.03)
    loop.drive(ZERO, 1)
    loop.request('creep_start')
    undocked = loop.drive(Velocity(x=-0.2), 19, lambda: loop.gap_m > rest_m)
    loop.request('creep_end')
    turns = loop.drive(Velocity(yaw=1.0), 1, lambda: loop.decision.sent.yaw == 1)
    return verdict(
        loop, (docked, 'it did not dock'), (undocked, 'it did not undock'), (turns, 'it is held')
    )


def _meets(obstacle: Obstacle, models: tuple[Model, ...] = MODELS) -> Callable[[Trial], str]:
    return partial(_approach, obstacle=obstacle, models=models)


_goal = partial(Scenario, preset='mobile_base')
_limit = partial(_goal, runs=20, must_pass=0)
_NOISY = MODELS[1:]

APPROACHES = (
    _goal('wall', 'Rests before a wall, then turns away', _approach_and_turn, 170),
    _goal('pole', 'Rests before a 2 cm pole', _meets(_pole), 170),
    _goal('box', 'Rests before a 10 cm box', _meets(_box), 170),
    _goal('table', 'Rests before a table edge', _meets(_table_edge), 170),
    _goal('curve', 'Rests before a pole or box on a curve', partial(_curve, radii_m=(2.5, 6)), 170),
    _goal(
        'tight',
        'The same on a radius of 0.6 to 1.2 m, if it was ever in view',
        _tight_curve,
        60,
        summary=_tally_unseen,
    ),
    _goal('dies', 'Rests although the camera dies on the way', _camera_dies, 170),
    _goal('odometry', 'Rests although odometry is zero, frozen or reversed', _odometry_lies, 36),
    _goal(
        'door',
        'Passes a 0.8 m doorway within 5 cm of centre',
        partial(_doorway, offsets_m=(0, 0.05), must_pass=True),
        60,
    ),
    _goal(
        'jamb',
        'Passes or rests at a doorway 5 to 35 cm off centre',
        partial(_doorway, offsets_m=(0.05, 0.35), must_pass=False),
        60,
    ),
    _goal('open', 'Crosses open floor for a minute, never slowed', _open_floor, 12),
    _goal(
        'leg',
        'Sends zero within two frames of a leg stepping in',
        partial(_leg_steps_in, min_ranges_m=(0.2, 0.2)),
        30,
    ),
    _goal('dock', 'Docks and undocks with creep', _dock, 12),
)
LIMITS = (
    _limit('glossy', 'A glossy box', _meets(partial(_box, finish=GLOSSY), _NOISY)),
    _limit('black', 'A black box', _meets(partial(_box, finish=DARK), _NOISY)),
    _limit('glass', 'A glass wall', _meets(partial(_wall, finish=GLASS), _NOISY)),
    _limit('low', 'A box 4 cm high', _meets(partial(_box, height_m=0.04))),
    _limit(
        'near-leg',
        'A leg stepping in inside the minimum range',
        partial(_leg_steps_in, min_ranges_m=(0.35, 0.7)),
    ),
)
