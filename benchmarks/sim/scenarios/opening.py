"""`indoor` before a way that opens: a door, someone who steps aside, and a leader."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from rcan_depth.demo.world.scene import Box, Solid, rectangle
from rcan_depth.demo.world.walker import CHANGE_S, Walker
from rcan_depth.geometry import ZERO, Velocity
from sim.doors import Door
from sim.loop import Loop
from sim.robot import Robot
from sim.rooms import walls_around
from sim.scenarios.sensors import any_lidar
from sim.scenarios.trial import LENS, SMALL_LENS, Outcome, Scenario, Trial, drive_to_rest, verdict
from sim.world import World

_DRIVES_ON_S = 2.0
_UNDER_WAY_MPS = 0.1
_THROUGH_S = 10.0  # from the way being free until the whole body has passed
_WAITS_WITHIN_M = 1.0
_BOX_M = 0.1
_PUSHES_S = 5.0  # at a box, after its owner has gone
_SETS_OFF_S = 1.0
_FOLLOWS_S = 7.0
_KEEPS_UP = 0.98


def _robot(trial: Trial, *, has_lidar: bool) -> Robot:
    robot = trial.any_robot(LENS if trial.seed % 4 == 3 else SMALL_LENS)
    return replace(robot, further={'lidar': any_lidar(trial, faces_deg=0)} if has_lidar else {})


def _room(trial: Trial, beyond_m: float) -> list[Solid]:
    """Return walls. The far one may be beyond the range of a sensor."""
    end_m, half_m = beyond_m + trial.random.uniform(2.5, 10), trial.random.uniform(2.2, 4)
    return walls_around(rectangle((-2, end_m), (-half_m, half_m)).tolist())


def _time_to_clear_s(solids_at: Callable[[float], Sequence[Solid]], half_width_m: float) -> float:
    """Return how long after it starts to move a thing has left the body's lane for good."""

    def is_in_lane(solid: Solid) -> bool:
        across_m = solid.outline.imag
        return bool(across_m.min() < half_width_m and across_m.max() > -half_width_m)

    times_s = (n / 20 for n in reversed(range(160)))
    return next(at_s for at_s in times_s if any(map(is_in_lane, solids_at(at_s)))) + 1 / 20


def _drives_on(
    trial: Trial,
    loop: Loop,
    command: Velocity,
    free_s: float,
    face_m: float,
    move: Callable[[], object] = bool,
) -> str:
    """See that it is soon under way, halts no more before where the thing was, and passes."""
    front_m = loop.robot.body.front_m

    def has_passed() -> bool:
        move()
        return loop.base.pose.place.real - front_m > face_m + 0.4

    is_through = loop.drive(command, free_s + _THROUGH_S - loop.now_s, has_passed)
    halts_s = [
        moment.at_s
        for moment in loop.log_without_dust
        if moment.velocity.x < _UNDER_WAY_MPS and moment.pose.place.real + front_m < face_m
    ]
    waited_s = max([*halts_s, free_s]) - free_s
    trial.figures['waited_s'] = waited_s if is_through else math.inf
    return verdict(
        loop,
        (is_through, f'stranded by {loop.decision.limit.cause or "nothing"}'),
        (waited_s <= _DRIVES_ON_S, f'it drove on {waited_s:.2f} s after the way was free'),
    )


def _door_opens(trial: Trial, *, has_lidar: bool) -> str:
    robot, random = _robot(trial, has_lidar=has_lidar), trial.random
    body, command = robot.body, Velocity(x=random.uniform(0.3, 1.0))
    door = Door.varied(random, body.front_m + random.uniform(1, 2), body.half_width_m)
    fixed = (*_room(trial, door.face_m), *door.jambs)
    loop = trial.start(robot, World((*fixed, *door.leaves(0))))
    has_waited = drive_to_rest(loop, command) and loop.gap_m < _WAITS_WITHIN_M
    if has_waited:
        loop.drive(command, random.uniform(0, 3))
    if failure := verdict(loop, (has_waited, f'it waited {loop.gap_m:.2f} m from the door')):
        return failure
    opens_s, wide_open = loop.now_s, door.leaves(math.inf)

    def slide() -> None:
        if loop.world.solids[len(fixed) :] != wide_open:
            loop.world.solids = (*fixed, *door.leaves(loop.now_s - opens_s))

    free_s = opens_s + _time_to_clear_s(door.leaves, body.half_width_m)
    return _drives_on(trial, loop, command, free_s, door.face_m + door.recess_m, slide)


def _steps_aside(trial: Trial, *, has_lidar: bool) -> str:
    robot, random = _robot(trial, has_lidar=has_lidar), trial.random
    half_m, command = robot.body.half_width_m, Velocity(x=random.uniform(0.3, 1.0))
    place = complex(robot.body.front_m + random.uniform(1.5, 2.2), random.uniform(-half_m, half_m))
    leaves_s, side = random.uniform(6.5, 7.5), random.choice([-1, 1])
    velocity = 1j * side * random.uniform(0.4, 1.2)
    takes_s = abs(side * (half_m + random.uniform(0.5, 1.2)) - place.imag) / abs(velocity)
    changes = ((leaves_s, velocity), (leaves_s + takes_s, -velocity))
    walker = Walker(place, 0j, trial.seed % 2 == 1, changes, random.choice([0, math.pi / 2]))
    face_m = min(solid.outline.real.min() for solid in walker.solids(0))
    room, free_s = _room(trial, place.real), leaves_s
    free_s += _time_to_clear_s(lambda since_s: walker.solids(leaves_s + since_s), half_m)
    if random.random() < 0.25:
        centre = complex(face_m - _BOX_M / 2 - random.uniform(0.01, 0.1), place.imag)
        box = Box.at(centre, complex(_BOX_M, _BOX_M), (0, _BOX_M))
        loop = trial.start(robot, World((*room, box), walkers=(walker,)))
        loop.drive(command, free_s + _PUSHES_S)
        return verdict(loop)
    loop = trial.start(robot, World(tuple(room), walkers=(walker,)))
    return _drives_on(trial, loop, command, free_s, face_m)


def _tally_waits(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    waits_s = [o.figures['waited_s'] for o in outcomes if 'waited_s' in o.figures]
    done_s = list(filter(math.isfinite, waits_s))
    words = f'{len(waits_s) - len(done_s)} of {len(waits_s)} stranded'
    if done_s:
        words += f'; the rest drive on after {median(done_s):.2f} s, at most {max(done_s):.2f} s'
    return words, True


def _follows(trial: Trial) -> str:
    """Drive twice, since the camera's sight may limit the speed even on an empty floor."""
    random, state = trial.random, trial.random.getstate()
    driven_m = []
    for is_alone in (True, False):
        random.setstate(state)
        robot = _robot(trial, has_lidar=random.random() < 1 / 3)
        speed_mps, gap_m, drive = 0.9, 1.2, robot.drive
        if random.random() < 0.6:
            # There is always room to stop, at 1 m/s² after 0.5 s, should the leader stop dead.
            speed_mps = random.uniform(0.4, 1.2)
            gap_m = speed_mps**2 / 2 + speed_mps / 2 + random.uniform(0.35, 1)
        # They set off so that the gap is the same once both are up to speed.
        lag_s = drive.delay_s + speed_mps / drive.acceleration_mps2 / 2 - CHANGE_S / 2
        start = complex(robot.body.front_m + gap_m + 0.2, random.uniform(-0.2, 0.2))
        leader = Walker(start, 0j, trial.seed % 2 == 1, ((_SETS_OFF_S + lag_s, speed_mps + 0j),))
        half_m = robot.body.half_width_m + random.uniform(0.4, 3)
        walls = walls_around(rectangle((-2, 16), (-half_m, half_m)).tolist())
        loop = trial.start(robot, World(tuple(walls), walkers=() if is_alone else (leader,)))
        loop.drive(ZERO, _SETS_OFF_S)
        loop.drive(Velocity(x=speed_mps), _FOLLOWS_S)
        driven_m.append(loop.base.pose.place.real)
    alone_m, behind_m = driven_m
    share = trial.figures['share'] = behind_m / alone_m if alone_m else 0.0
    words = f'{gap_m:.2f} m behind {leader}, it made {share:.0%} of its way alone'
    return verdict(loop, (share >= _KEEPS_UP, words))


def _tally_shares(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    shares = [outcome.figures['share'] for outcome in outcomes]
    return f'a median of {median(shares):.0%} of its way alone, at least {min(shares):.0%}', True


_opens = partial(Scenario, runs=100, must_pass=0.99, summary=_tally_waits)
OPENING = (
    _opens('slides', 'Drives on when a door slides open', partial(_door_opens, has_lidar=False)),
    _opens('slides-lidar', 'That door, with a lidar too', partial(_door_opens, has_lidar=True)),
    _opens('aside', 'Drives on when someone steps aside', partial(_steps_aside, has_lidar=False)),
    _opens('aside-lidar', 'That person, with a lidar too', partial(_steps_aside, has_lidar=True)),
    Scenario('leader', 'Keeps up with someone ahead', _follows, 36, summary=_tally_shares),
)
