"""`indoor` among people who do not give way."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from functools import partial

from rcan_depth.geometry import Velocity
from rcan_depth.sim.base import STEP_S, STEPS_PER_COMMAND, rehearse
from rcan_depth.sim.robot import Robot
from rcan_depth.sim.scenarios.trial import AT_REST_MPS, LENS, Outcome, Scenario, Trial, verdict
from rcan_depth.sim.world import Walker, World

_MEET_S = 4.0
_NOTICE_S = 0.7  # in view for this long, beyond the time that braking takes, is in time
_ASIDE_M = 1.0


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


def _walks_into(trial: Trial, off_deg: tuple[float, float]) -> str:
    robot, random = trial.any_robot(LENS), trial.random
    heading_rad = math.pi + math.radians(random.uniform(*off_deg)) * random.choice([-1, 1])
    walker, command = _meeting(trial, robot, heading_rad, random.uniform(-0.25, 0.25))
    loop = trial.start(robot, World(walkers=(walker,)))

    def is_behind() -> bool:
        way = walker.place(loop.now_s) - loop.base.pose.place
        return loop.now_s > _MEET_S and abs(way) > 2 and (way / walker.velocity).real > 0

    loop.drive(command, 25, is_behind)
    if not loop.judge.contacts:
        return verdict(
            loop, (loop.drive(command, 3, lambda: loop.decision.sent.x > 0.25), 'stranded')
        )
    [contact] = loop.judge.contacts
    glances = loop.judge.sightings.of_mover(walker.place)
    braking_s = max(moment.velocity.x for moment in loop.log) / robot.drive.deceleration_mps2
    early = [glance for glance in glances if glance.at_s <= contact.at_s - braking_s]
    if contact.speed_mps <= AT_REST_MPS:
        trial.figures['at rest'] = 1
    elif len(early) < _NOTICE_S * robot.frame_hz:
        trial.figures['not in view in time'] = 1
    else:
        return str(contact)
    return 'a needless e-stop' * ('estop' in loop.events)


def _tally(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    kinds = ('at rest', 'not in view in time')
    return ', '.join(f'{sum(k in o.figures for o in outcomes)} {k}' for k in kinds), True


def _passes(trial: Trial) -> str:
    """Drive twice, since the camera's sight may limit the speed even on an empty floor."""
    random, state = trial.random, trial.random.getstate()
    slowest_mps = []
    for is_alone in (True, False):
        random.setstate(state)
        robot = trial.any_robot(LENS)
        heading_rad, side = random.choice([math.pi, math.pi, 0]), random.choice([-1, 1])
        walker, command = _meeting(trial, robot, heading_rad, side * _ASIDE_M)
        loop = trial.start(robot, World(walkers=() if is_alone else (walker,)))
        loop.drive(command, _MEET_S + 1)
        slowest_mps.append(min(moment.sent.x for moment in loop.log if moment.at_s > 1))
    alone_mps, beside_mps = slowest_mps
    words = f'{walker} slowed it from {alone_mps:.2f} to {beside_mps:.2f} m/s'
    return verdict(loop, (beside_mps >= 0.98 * alone_mps > 0, words))


WALKERS = (
    Scenario(
        'head-on',
        'Is at rest when someone walks into it head on',
        partial(_walks_into, off_deg=(0, 10)),
        36,
        summary=_tally,
    ),
    Scenario(
        'crossing',
        'Is at rest for someone who crosses, or lets them by',
        partial(_walks_into, off_deg=(25, 110)),
        54,
        summary=_tally,
    ),
    Scenario('passing', 'Is not slowed by someone a metre to the side', _passes, 18),
)
