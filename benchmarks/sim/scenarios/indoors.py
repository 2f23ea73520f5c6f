"""`indoor` with one front camera: a careless driver, tight routes, and a counter."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from rcan_depth.demo.world.scene import Box
from rcan_depth.geometry import Pose, Velocity
from sim.drivers import Careless, Follower
from sim.robot import Robot
from sim.rooms import furnished_room
from sim.routes import ROOM_M, random_route
from sim.scenarios.trial import LENS, Outcome, Scenario, Trial, drive_to_rest, verdict
from sim.world import World

_CARELESS_S = 120
_SPEED_TOLERANCE = 1.01
_SLOWEST_RATIO = 1.15
_COUNTER_M = 0.25


def drive_carelessly(trial: Trial, robot: Robot, seconds: float = _CARELESS_S) -> str:
    """Drive through a room, going on after each contact that the gate may be forgiven."""
    world = World(furnished_room(trial.random, robot.body.reach_m + 0.3))
    loop = trial.start(robot, world, Pose(0j, trial.random.uniform(-math.pi, math.pi)))
    driver = Careless(trial.random, is_omni=robot.drive.is_omni)
    # A further sensor lifts the cap on the side that it faces, though it may miss what is there.
    slow_mps = math.inf if robot.further else loop.settings.braking.slow_mps or math.inf
    faults: list[str] = []
    while not faults and loop.now_s < seconds - 0.01:
        loop.drive(driver, seconds - loop.now_s)
        faults = [
            str(contact)
            for contact in loop.judge.contacts
            if contact.kind == 'seen' or contact.speed_mps > slow_mps * _SPEED_TOLERANCE
        ]
    trial.figures['driven_m'] = sum(abs(b.pose.place - a.pose.place) for a, b in pairwise(loop.log))
    return faults[0] if faults else 'a needless e-stop' * ('estop' in loop.events)


def tally_contacts(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    """Say how long and far the robots drove, and what they touched."""
    hours = sum(outcome.seconds for outcome in outcomes) / 3600
    km = sum(outcome.figures['driven_m'] for outcome in outcomes) / 1000
    contacts = [contact for outcome in outcomes for contact in outcome.contacts]
    kinds = Counter(contact.kind for contact in contacts)
    fastest_mps = max((c.speed_mps for c in contacts if c.kind != 'seen'), default=0)
    return (
        f'{hours:.2f} h, {km:.2f} km; {kinds["seen"]} seen; {kinds["unseen"]} unseen and '
        f'{kinds["late"]} seen too late, at up to {fastest_mps:.2f} m/s'
    ), True


def _careless(trial: Trial) -> str:
    return drive_carelessly(trial, trial.any_robot())


def _careless_without_odometry(trial: Trial) -> str:
    return drive_carelessly(trial, replace(trial.any_robot(), odometry='absent'))


def _route(trial: Trial) -> str:
    return follow_route(trial, trial.any_robot())


def follow_route(trial: Trial, robot: Robot, room_m: float = ROOM_M) -> str:
    """Follow a route that leaves this much room on each side of the ungated drive."""
    route = random_route(trial.random, robot.body, robot.drive, room_m)
    loop = trial.start(robot, World(route.solids))
    follower = Follower(route.paths, route.speed_mps, robot.drive)

    def is_over() -> bool:
        then = loop.log[-100:][0] if loop.log else None
        is_stuck = then and loop.now_s > 5 and then.pose == loop.base.pose
        return follower.has_arrived or bool(is_stuck)

    loop.drive(follower, 3 * route.ungated_s + 10, is_over)
    trial.figures['ratio'] = loop.now_s / route.ungated_s if follower.has_arrived else math.inf
    return verdict(
        loop, (follower.has_arrived, f'it did not arrive, {loop.gap_m:.2f} m from a wall')
    )


def _tally_routes(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    ratio = median(outcome.figures['ratio'] for outcome in outcomes)
    return f'a median of {ratio:.2f} times the ungated time', ratio <= _SLOWEST_RATIO


def _counter(trial: Trial) -> str:
    robot, random = trial.any_robot(LENS, min_range_m=0.2), trial.random
    command = Velocity(x=random.uniform(0.2, 1.5))
    face_m = robot.body.front_m + 1 + command.x**2
    world = World((Box((face_m, face_m + 0.6), (-2, 2), (0, random.uniform(0.7, 1.1))),))
    loop = trial.start(robot, world, Pose(0j, random.uniform(-0.15, 0.15)))
    has_rested = drive_to_rest(loop, command)
    gap_m = trial.figures['gap_m'] = loop.gap_m
    if failure := verdict(
        loop, (has_rested and gap_m <= _COUNTER_M, f'it rested {gap_m:.2f} m off')
    ):
        return failure
    facing_rad, turn = loop.base.pose.heading_rad, Velocity(yaw=random.choice([-0.8, 0.8]))
    turning_room_m = robot.body.reach_m - robot.body.front_m + 0.15
    has_left = (
        loop.drive(Velocity(x=-0.3), 5, lambda: loop.gap_m > turning_room_m)
        and loop.drive(turn, 12, lambda: abs(loop.base.pose.heading_rad - facing_rad) > 2.8)
        and loop.drive(Velocity(x=0.5), 6, lambda: loop.gap_m > 1)
    )
    return verdict(loop, (has_left, 'it could not leave'))


def _tally_gaps(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    gaps_m = [outcome.figures['gap_m'] for outcome in outcomes]
    return f'rests {min(gaps_m):.2f} to {max(gaps_m):.2f} m off', True


CARELESS = Scenario(
    'careless', 'A careless driver in a furnished room', _careless, 150, summary=tally_contacts
)
ROUTES = Scenario(
    'routes',
    'Follows a route with 10 cm a side',
    _route,
    300,
    must_pass=0.99,
    summary=_tally_routes,
)
COUNTER = Scenario(
    'counter', 'Pulls up at a counter, and leaves', _counter, 27, summary=_tally_gaps
)
NO_ODOMETRY = Scenario(
    'no-odometry',
    'A careless driver without odometry',
    _careless_without_odometry,
    9,
    must_pass=0,
    summary=tally_contacts,
)
