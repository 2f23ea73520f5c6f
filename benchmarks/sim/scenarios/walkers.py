"""`indoor` among people who do not give way."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rcan_depth.demo.world.base import STEP_S
from rcan_depth.demo.world.scene import Span
from rcan_depth.demo.world.walker import CHANGE_S, Walker
from rcan_depth.geometry import Velocity
from sim.loop import Loop
from sim.rehearsal import STEPS_PER_COMMAND, rehearse
from sim.robot import Robot
from sim.rooms import furnished_hall
from sim.scenarios.trial import AT_REST_MPS, LENS, Outcome, Scenario, Trial, verdict
from sim.world import World

_MEET_S = 4.0
_NOTICE_S = 0.7  # in view for this long, beyond the time that braking takes, is in time
_ASIDE_M = 1.0
_HEAD_ON, _CROSSING = (0, 10), (25, 110)


def _meeting(
    trial: Trial, robot: Robot, heading_rad: float, aside_m: float
) -> tuple[Walker, Velocity]:
    """Draw speeds, and a walker who would be this far beside the ungated bumper at `_MEET_S`."""
    random = trial.random
    command = Velocity(x=random.uniform(0.3, 1.5))
    velocity = cmath.rect(random.choice([1.5, random.uniform(0.3, 1.5)]), heading_rad)
    poses = rehearse(robot.drive, lambda *_: command)
    there = [next(poses) for _ in range(round(_MEET_S / STEP_S / STEPS_PER_COMMAND))][-1]
    meet = there.place + complex(robot.body.front_m + 0.2, aside_m)
    return Walker(meet - velocity * _MEET_S, velocity, has_legs=trial.seed % 2 == 1), command


def _among(trial: Trial, walker: Walker, *, is_furnished: bool) -> World:
    ways = [(0j, 16 + 0j), (walker.place(0), walker.place(_MEET_S + 2))]
    return World(furnished_hall(trial.random, ways) if is_furnished else (), walkers=(walker,))


def _heading_rad(trial: Trial, off_deg: Span) -> float:
    """Draw a heading that is this far from head on."""
    return math.pi + math.radians(trial.random.uniform(*off_deg)) * trial.random.choice([-1, 1])


def _walks_into(trial: Trial, off_deg: Span, *, is_furnished: bool = False) -> str:
    robot, heading_rad = trial.any_robot(LENS), _heading_rad(trial, off_deg)
    walker, command = _meeting(trial, robot, heading_rad, trial.random.uniform(-0.25, 0.25))
    world = _among(trial, walker, is_furnished=is_furnished)
    return _meet(trial, trial.start(robot, world), command)


def _walks_into_it_in_a_hall(trial: Trial) -> str:
    return _walks_into(trial, trial.random.choice([_HEAD_ON, _CROSSING]), is_furnished=True)


def _veers(trial: Trial) -> str:
    """Someone who would have passed turns toward the robot."""
    robot, random = trial.any_robot(LENS), trial.random
    aimed, command = _meeting(trial, robot, _heading_rad(trial, (15, 50)), 0)
    at_s, before = _MEET_S - random.uniform(1.5, 3), complex(-abs(aimed.velocity))
    middle_s = at_s + CHANGE_S / 2
    start, changes = aimed.place(middle_s) - before * middle_s, ((at_s, aimed.velocity - before),)
    walker = aimed._replace(start=start, velocity=before, changes=changes)
    return _meet(trial, trial.start(robot, World(walkers=(walker,))), command, at_s + CHANGE_S)


def _halts(trial: Trial) -> str:
    """Someone steps into the way, stands there, and walks on."""
    robot, random = trial.any_robot(LENS), trial.random
    walker, command = _meeting(trial, robot, _heading_rad(trial, (40, 110)), 0)
    leaves_s = _MEET_S + random.uniform(2, 4)
    walker = walker._replace(
        start=walker.start + random.uniform(0.2, 1),
        changes=((_MEET_S - CHANGE_S / 2, -walker.velocity), (leaves_s, walker.velocity)),
    )
    return _meet(trial, trial.start(robot, World(walkers=(walker,))), command)


def _meet(trial: Trial, loop: Loop, command: Velocity, aims_s: float = 0.0) -> str:
    """Judge a contact, or see that the robot goes on. Glances count once the walker has aimed."""
    [walker], robot = loop.world.walkers, loop.robot

    def is_behind() -> bool:
        way = walker.place(loop.now_s) - loop.base.pose.place
        velocity = walker.velocity_at(loop.now_s)
        return loop.now_s > _MEET_S and abs(way) > 2 and (way * velocity.conjugate()).real > 0

    loop.drive(command, 25, is_behind)
    if not loop.judge.contacts:
        return verdict(
            loop, (loop.drive(command, 3, lambda: loop.decision.sent.x > 0.25), 'stranded')
        )
    [contact] = loop.judge.contacts
    braking_s = max(moment.velocity.x for moment in loop.log) / robot.drive.deceleration_mps2
    glances, brakes_s = loop.judge.glances_of(walker), contact.at_s - braking_s
    early = [glance for glance in glances if aims_s <= glance.at_s and glance.known_s <= brakes_s]
    if contact.speed_mps <= AT_REST_MPS:
        trial.figures['at rest'] = 1
    elif contact.kind == 'walker' and len(early) < _NOTICE_S * robot.frame_hz:
        trial.figures['not in view in time'] = 1
    else:
        return str(contact)
    return 'a needless e-stop' * ('estop' in loop.events)


def _tally(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    kinds = ('at rest', 'not in view in time')
    return ', '.join(f'{sum(k in o.figures for o in outcomes)} {k}' for k in kinds), True


def _passes(trial: Trial, *, is_furnished: bool = False) -> str:
    """Drive twice, since the camera's sight may limit the speed even on an empty floor."""
    random, state = trial.random, trial.random.getstate()
    slowest_mps = []
    for is_alone in (True, False):
        random.setstate(state)
        robot = trial.any_robot(LENS)
        heading_rad, side = random.choice([math.pi, math.pi, 0]), random.choice([-1, 1])
        walker, command = _meeting(trial, robot, heading_rad, side * _ASIDE_M)
        world = _among(trial, walker, is_furnished=is_furnished)
        loop = trial.start(robot, replace(world, walkers=()) if is_alone else world)
        loop.drive(command, _MEET_S + 1)
        slowest_mps.append(min(m.sent.x for m in loop.log_without_dust if m.at_s > 1))
    alone_mps, beside_mps = slowest_mps
    words = f'{walker} slowed it from {alone_mps:.2f} to {beside_mps:.2f} m/s'
    return verdict(loop, (beside_mps >= 0.98 * alone_mps > 0, words))


WALKERS = (
    Scenario(
        'head-on',
        'Is at rest when someone walks into it head on',
        partial(_walks_into, off_deg=_HEAD_ON),
        36,
        summary=_tally,
    ),
    Scenario(
        'crossing',
        'Is at rest for someone who crosses, or lets them by',
        partial(_walks_into, off_deg=_CROSSING),
        54,
        summary=_tally,
    ),
    Scenario('passing', 'Is not slowed by someone a metre to the side', _passes, 18),
    Scenario(
        'hall', 'Meets someone in a furnished hall', _walks_into_it_in_a_hall, 36, summary=_tally
    ),
    Scenario(
        'hall-passing',
        'Is not slowed by someone who passes in that hall',
        partial(_passes, is_furnished=True),
        18,
    ),
    Scenario('veers', 'Is at rest for someone who turns toward it', _veers, 18, summary=_tally),
    Scenario(
        'halts', 'Waits for someone who halts in its way, and goes on', _halts, 18, summary=_tally
    ),
)
