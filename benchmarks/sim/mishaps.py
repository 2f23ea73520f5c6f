"""Short runs that each end in an incident, to see whether its folder replays to the same stop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.terrain import Terrain
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import ZERO, Mount, Velocity
from rcan_depth.observation import MAIN
from sim.loop import Fault, Loop
from sim.ranging import LIDARS
from sim.robot import Device, Robot
from sim.scenarios.trial import Trial
from sim.tap import Tap
from sim.world import World

_AHEAD_M = 2.2
_AFTER_S = 0.7
_BACKWARDS, _SLOWLY = (-0.4, -0.9), (0.15, 0.3)


class Mishap(NamedTuple):
    """A world, what happens in it once the robot is under way, and the parameters."""

    world: World = World()
    happen: Callable[[Loop], object] = bool
    given: tuple[tuple[str, Any], ...] = ()
    sensor: str = ''
    speeds_mps: tuple[float, float] = (0.4, 0.9)


def _crate(at_m: float, height_m: float = 1.0) -> World:
    return World((Box.at(complex(at_m), 0.3 + 1.2j, (0, height_m)),))


def _fail(name: str, fault: Fault) -> Callable[[Loop], object]:
    return lambda loop: loop.faults.update({name: fault})


def _drop_crate(loop: Loop) -> None:
    ahead_m = loop.base.pose.place.real + loop.robot.body.front_m + 0.4
    loop.world.solids = _crate(ahead_m).solids


def _stop_resume_and_estop(loop: Loop) -> None:
    for action in ('stop', 'resume', 'estop'):
        loop.request(action)
        loop.drive(ZERO, 0.3)


_LATCH = (('obstacle_stop', 'latch'), ('braking.enabled', False), ('agent.min_obstacle_m', 0.5))
MISHAPS = {
    'latch': Mishap(_crate(_AHEAD_M), given=_LATCH),
    'protective': Mishap(_crate(_AHEAD_M), given=(*_LATCH, ('obstacle_stop', 'protective'))),
    'wall': Mishap(_crate(_AHEAD_M)),
    'low box': Mishap(_crate(_AHEAD_M, 0.15)),
    'low box, slowly': Mishap(_crate(1.6, 0.15), speeds_mps=_SLOWLY),
    'wall, slowly': Mishap(_crate(1.6), speeds_mps=_SLOWLY),
    'stairs': Mishap(World(terrain=Terrain(((_AHEAD_M, 0), (_AHEAD_M, -0.3))))),
    'walker': Mishap(World(walkers=(Walker(5 + 0j, -0.8 + 0j),))),
    'sudden crate': Mishap(happen=_drop_crate),
    'operator': Mishap(happen=_stop_resume_and_estop),
    'operator e-stop': Mishap(happen=lambda loop: loop.request('estop')),
    'dead camera': Mishap(happen=_fail(MAIN, 'dead')),
    'frozen camera': Mishap(happen=_fail(MAIN, 'frozen')),
    'covered camera': Mishap(happen=_fail(MAIN, 'blind')),
    'dead lidar': Mishap(happen=_fail('lidar', 'dead'), sensor='lidar', speeds_mps=_BACKWARDS),
    'crate by lidar': Mishap(_crate(-_AHEAD_M), sensor='lidar', speeds_mps=_BACKWARDS),
    'crate by rear camera': Mishap(_crate(-_AHEAD_M), sensor='rear', speeds_mps=_BACKWARDS),
}


class Staged:
    """A mishap with the robot, the speed and the times that a seed draws."""

    def __init__(self, name: str, seed: int) -> None:
        self._mishap = mishap = MISHAPS[name]
        trial = Trial(seed, Random(f'{name} {seed}'), 'indoor')
        robot, random = trial.any_robot(), trial.random
        further = {mishap.sensor: _device(mishap.sensor, robot, seed)} if mishap.sensor else {}
        self.robot, self.world = replace(robot, further=further), replace(mishap.world)
        # Shorter than most runs, so that the bag starts under way, from a checkpoint with a past.
        spans = {'incidents.before_s': random.uniform(1, 4), 'incidents.after_s': _AFTER_S}
        self.parameters = {**spans, **dict(mishap.given), **self.robot.parameters()}
        self.parameters['preset'] = 'indoor'
        self._command = Velocity(x=random.uniform(*mishap.speeds_mps))
        self._under_way_s = random.uniform(2, 4)

    def play(self, loop: Loop, is_over: Callable[[], bool]) -> None:
        """Drive into it."""
        loop.drive(self._command, self._under_way_s, is_over)
        self._mishap.happen(loop)
        loop.drive(self._command, 20, is_over)


def record(name: str, seed: int, folder: Path) -> list[Path]:
    """Drive until the first incident is on disk, and return the incidents' folders."""
    staged = Staged(name, seed)
    loop = Loop(staged.robot, staged.world, staged.parameters, seed=seed)
    tap = Tap(loop, folder)
    staged.play(loop, lambda: bool(tap.written))
    tap.flush()
    return tap.written


def _device(name: str, robot: Robot, seed: int) -> Device:
    if name == 'lidar':
        spec = list(LIDARS.values())[seed % len(LIDARS)]
        return Lidar(Mount(0.2, yaw_deg=180), spec, seed)
    front = robot.camera
    mount = replace(front.mount, x_m=-front.mount.x_m, yaw_deg=180)
    return Camera(front.lens, mount, front.spec, seed + 10**6)
