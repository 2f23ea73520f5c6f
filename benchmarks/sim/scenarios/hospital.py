"""A hospital robot's whole round: people, a cart, a sliding door, a dock, and a power cut."""

from __future__ import annotations

import cmath
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.scene import Box, Solid
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from rcan_depth.settings.schema import flatten
from sim.doors import Door
from sim.drivers import Follower
from sim.ranging import LIDARS
from sim.rehearsal import Driver
from sim.robot import SQUARE, Body, Device
from sim.rooms import walls_around
from sim.scenarios.trial import Outcome, Scenario, Trial, verdict
from sim.unattended import Unattended
from sim.world import World

SLOW_MPS, DOCKING_MPS = 0.25, 0.05
FIELDS = {
    'people': {'action': 'limit', 'radius_m': 1.8, 'speed_mps': SLOW_MPS, 'moving_only': True},
    'near': {'action': 'limit', 'radius_m': 0.55, 'speed_mps': 0.4},
    'front': {'action': 'stop', 'polygon': '[[0.45, 0.2], [0.45, -0.2], [0, -0.2], [0, 0.2]]'},
    'tray': {
        'action': 'ignore',
        'polygon': '[[0.28, 0.05], [0.28, -0.05], [0.2, -0.05], [0.2, 0.05]]',
    },
    'dock': {
        'action': 'ignore',
        'polygon': '[[0.7, 0.3], [0.7, -0.3], [0.2, -0.3], [0.2, 0.3]]',
        'speed_mps': DOCKING_MPS,
        'enabled': False,
    },
}
_TRAY = Box((0.22, 0.25), (-0.025, 0.025), (0.17, 0.23))
_CART = Box((-0.95, -0.35), (-0.2, 0.2), (0.05, 1.1))
_TOWING = Body('towing', (0.2 + 0.23j, -1 + 0.23j, -1 - 0.23j, 0.2 - 0.23j), height_m=1.1)
_TOWING_MPS2 = 0.5
_HITCH_M, _DOOR_M, _BEND_M, _UNHITCH_M, _DOCK_M = 6.0, 8.0, 10.5, 2.0, 4.0
_ARRIVED_M, _CLOSE_M = 0.012, 1.0
_LEG_S = 60
_PROGRESS_M, _PATIENCE_S, _MOST_BACK_UPS = 0.05, 10, 3


class Round:
    """Along a corridor to the cart, with it through a door and round a bend, and on to the dock."""

    def __init__(self, trial: Trial) -> None:
        random = self._random = trial.random
        self._speed_mps, self._half_m = random.uniform(0.6, 1.0), random.uniform(1.1, 1.3)
        self._door, self._opens_s = Door.varied(random, _DOOR_M, 0.3), math.inf
        self._wait_s = random.uniform(0, 4)
        self._lidar = Mount(0.2), random.choice([*LIDARS.values()]), trial.seed
        half_m, end = self._half_m, complex(_BEND_M + 1.6, _DOCK_M + 0.15)
        ring = [-1 - half_m * 1j, end.real - half_m * 1j, end, _BEND_M - 1.6 + end.imag * 1j]
        ring += [_BEND_M - 1.6 + half_m * 1j, -1 + half_m * 1j]
        self._dock = Box.at(_BEND_M + (_DOCK_M + 0.075) * 1j, 0.4 + 0.15j, (0, 0.15))
        self._fixed: tuple[Solid, ...] = (*walls_around(ring), *self._door.jambs, self._dock)

        robot = trial.any_robot()
        camera = robot.camera
        camera = type(camera)(camera.lens, replace(camera.mount, x_m=0.2), camera.spec, trial.seed)
        robot = replace(robot, body=SQUARE, camera=camera, further=self._lidar_with(_TRAY))
        given = flatten({'fields': FIELDS, 'latch_after_crash': False})
        world = World((*self._fixed, *self._door.leaves(0)), walkers=self._people())
        self.loop = cast(Unattended, trial.start(robot, world, loop_class=Unattended, **given))
        self._alone, self.back_ups = self.loop.robot, 0
        self.loop.cut_s = random.uniform(2, 45)

    def run(self) -> str:
        """Return the part of the round that it did not finish, or ''."""
        loop, bend = self.loop, complex(_BEND_M)
        loop.drive(ZERO, 1)
        if not self._follow(0, _HITCH_M):
            return 'the corridor'
        self._hitch()
        if not self._follow(_HITCH_M, bend - 0.7, bend + 0.7j, bend + _UNHITCH_M * 1j):
            return 'the way with the cart'
        self._unhitch()
        if not self._follow(bend + _UNHITCH_M * 1j, bend + (_DOCK_M - 0.7) * 1j):
            return 'the way to the dock'
        loop.want('fields.dock.enabled', True)
        if not self._drive(self._toward_dock, lambda: loop.gap_m < _ARRIVED_M):
            return 'docking'
        loop.cut_s = min(loop.cut_s, loop.now_s + 0.5)
        loop.drive(ZERO, 1)
        if not self._drive(Velocity(x=-0.1), lambda: loop.gap_m > 0.3):
            return 'undocking'
        return ''

    def _people(self) -> tuple[Walker, ...]:
        """One comes the other way. One stands in the robot's way, and then steps into a room."""
        random = self._random
        lane_m, pace_mps = self._half_m - 0.35, random.uniform(0.7, 1.4)
        passing = Walker(7.5 + lane_m * 1j, -pace_mps + 0j, has_legs=True)
        leaves = ((random.uniform(6, 14), -0.7j),)
        place = complex(random.uniform(3.5, 5), random.uniform(-0.2, 0))
        return passing, Walker(place, 0j, True, leaves, facing_rad=random.uniform(0, 3))

    def _lidar_with(self, *own: Solid) -> dict[str, Device]:
        return {'lidar': Lidar(*self._lidar, own=own)}

    def _cart_in_the_world(self) -> Solid:
        place, heading_rad = self.loop.base.pose
        middle = place + complex(_CART.outline.mean()) * cmath.rect(1, heading_rad)
        return Box.at(middle, 0.6 + 0.4j, _CART.z, heading_rad)

    def _hitch(self) -> None:
        loop, world = self.loop, self.loop.world
        loop.drive(ZERO, 1)
        without, world.solids = world.solids, (*world.solids, self._cart_in_the_world())
        loop.drive(ZERO, 1)
        world.solids, drive = without, replace(self._alone.drive, deceleration_mps2=_TOWING_MPS2)
        further = self._lidar_with(_TRAY, _CART)
        loop.refit(replace(self._alone, body=_TOWING, drive=drive, further=further))
        loop.want('braking.deceleration_mps2', _TOWING_MPS2)
        loop.want('robot.height_m', _TOWING.height_m)
        loop.drive(ZERO, 0.5)

    def _unhitch(self) -> None:
        loop = self.loop
        loop.drive(ZERO, 1)
        loop.refit(self._alone)
        self._fixed += (self._cart_in_the_world(),)
        loop.world.solids = (*self._fixed, *self._door.leaves(_LEG_S))
        loop.want('braking.deceleration_mps2', 1.0)
        loop.want('robot.height_m', SQUARE.height_m)
        loop.drive(ZERO, 0.5)

    def _toward_dock(self, _: float, pose: Pose) -> Velocity:
        way = (_BEND_M + (_DOCK_M + 0.5) * 1j - pose.place) * cmath.rect(1, -pose.heading_rad)
        return Velocity(x=0.1, yaw=cmath.phase(way))

    def _follow(self, *path: complex) -> bool:
        follower = Follower([path], self._speed_mps)
        return self._drive(follower, lambda: follower.has_arrived)

    def _drive(self, driver: Driver | Velocity, is_done: Callable[[], bool]) -> bool:
        """Where it gets nowhere for a while, back up and try again, as Nav2 does."""
        loop, moved_s, place = self.loop, self.loop.now_s, self.loop.base.pose.place

        def is_over() -> bool:
            nonlocal moved_s, place
            self._work_the_door()
            if abs(loop.base.pose.place - place) > _PROGRESS_M:
                moved_s, place = loop.now_s, loop.base.pose.place
            return is_done() or loop.now_s - moved_s > _PATIENCE_S

        while loop.drive(driver, _LEG_S, is_over) and not is_done():
            if self.back_ups == _MOST_BACK_UPS:
                break
            self.back_ups += 1
            loop.drive(Velocity(x=-0.15), 2)
            moved_s = loop.now_s
        return is_done()

    def _work_the_door(self) -> None:
        loop = self.loop
        if self._opens_s == math.inf and loop.base.pose.place.real > _DOOR_M - 1.2:
            self._opens_s = loop.now_s + self._wait_s
        if 0 < (since_s := loop.now_s - self._opens_s) < 9:
            loop.world.solids = (*self._fixed, *self._door.leaves(since_s))


def do_the_round(trial: Trial) -> str:
    """Drive the round, with nobody to clear anything."""
    whole = Round(trial)
    unfinished, loop = whole.run(), whole.loop
    passing = loop.world.walkers[0]
    beside = [m for m in loop.log if abs(passing.place(m.at_s) - m.pose.place) < _CLOSE_M]
    beside_mps = max((abs(m.sent.linear) for m in beside), default=0.0)
    top_mps = max(abs(m.sent.linear) for m in loop.log)
    trial.figures |= {'beside_mps': beside_mps, 'back_ups': whole.back_ups}
    return verdict(
        loop,
        (not unfinished, f'stranded in {unfinished}'),
        (beside_mps <= SLOW_MPS + 1e-6, f'{beside_mps:.2f} m/s within a metre of a passer-by'),
        (top_mps > 2 * SLOW_MPS, 'never fast'),
        (loop.outline_changes <= 4, f'its outline was set {loop.outline_changes} times'),
    )


def _summary(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    seconds = [outcome.seconds for outcome in outcomes]
    backed = sum(outcome.figures['back_ups'] > 0 for outcome in outcomes)
    return f'median {statistics.median(seconds):.0f} s; {backed} had to back up', True


HOSPITAL = Scenario('hospital', "A hospital robot's round", do_the_round, 50, summary=_summary)
