"""Drives at walls, a kerb and walkers in closed loop, with each real node held to part of a core.

Keep the machine otherwise idle, or the simulated base itself stalls and misses commands.
Run it with the interpreter that scripts/test sets up: .venv/bin/python benchmarks/slow_computer.py
"""

import argparse
import contextlib
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import yaml
from rich.progress import track

from cost.throttle import throttled
from rcan_depth.bringup.environment import isolate_this_process
from rcan_depth.bringup.executables import tune_process
from rcan_depth.demo.feed import Feed
from rcan_depth.demo.world.base import STEP_S, Base
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import Lidar, LidarSpec
from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import ZERO, Mount, Velocity
from rcan_depth.nodes import runtime
from rcan_depth.nodes.loop import Loop
from rcan_depth.nodes.process import node_command
from rcan_depth.sensors.depth.frame import Intrinsics
from sim.judge import Judge
from sim.robot import SQUARE, Robot
from sim.scenarios.trial import AT_REST_MPS
from sim.world import World

NODES = ('depth_zones', 'safety_gate', 'incident_recorder')
SCENES = ('wall', 'kerb', 'walker')
AHEAD = Velocity(x=1.0)
NEARER_M = 0.05  # by how much the robot may rest nearer than it does at full speed
_ZOOM = 3  # frames are rendered small and sent as 480x270
_START_UP_S, _SETTLE_S, _LONGEST_S, _RESTED_S = 60.0, 1.5, 20.0, 1.0


class Drive(NamedTuple):
    """What came of one drive."""

    scene: str
    gap_m: float
    contact_mps: float  # the robot's speed at a contact, or 0
    top_mps: float
    stale_stops: int
    delay_s: float  # the gate's own measurement
    stall_s: float  # the simulation's own longest stall, in which the base heard no command


class Simulation:
    """The robot in real time: 30 Hz depth, 10 Hz scans, 60 Hz odometry and 20 Hz commands."""

    def __init__(self, node: object, world: World, seed: int) -> None:
        spec = SensorSpec(min_range_m=0.2, imager_width=848)
        camera = Camera(Lens.of(480 // _ZOOM, 270 // _ZOOM), Mount(0.3, 10, x_m=0.2), spec)
        lidar = Lidar(Mount(0.4), LidarSpec(beams=720), seed)
        self.robot, self._world = Robot(SQUARE, camera, further={'lidar': lidar}), world
        self.base, self.judge = Base(self.robot.drive), Judge(self.robot, world)
        self.feed, self._loop = Feed(node), Loop(node)
        self.feed.on_output = self.base.command
        self._steps, self._now_s = 0, time.monotonic()
        self.set_off_s = math.inf  # until then, walkers wait
        self.top_mps = self.stall_s = 0.0

    def drive(self, command: Velocity, seconds: float, until: Callable[[], object] = bool) -> bool:
        """Send this command for a while, and say whether `until` came true."""
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s and not until():
            if self.base.velocity.x:
                self.stall_s = max(self.stall_s, time.monotonic() - self._now_s)
            while self._now_s + STEP_S <= time.monotonic():
                self._move()
            self._sense_and_command(command)
            self._loop.spin_once(0)
            while (left_s := self._now_s + STEP_S - time.monotonic()) > 0:
                self._loop.spin_once(left_s)
        return bool(until())

    @property
    def _world_s(self) -> float:
        return max(self._now_s - self.set_off_s, 0)

    def _move(self) -> None:
        base, before = self.base, self.base.pose
        base.step()
        self._now_s += STEP_S
        self.top_mps = max(self.top_mps, base.velocity.x)
        if not self.judge.allows(self._world_s, before, base.pose, base.velocity):
            base.pose, base.velocity = before, ZERO

    def _sense_and_command(self, command: Velocity) -> None:
        self._steps += 1
        feed, robot, pose = self.feed, self.robot, self.base.pose
        solids = [*self._world.solids, *self._world.people(self._world_s)]
        feed.take_stamp()
        feed.odometry(pose, self.base.velocity)
        if self._steps % 3 == 0:
            feed.command(command)
        if self._steps % 6 == 1:
            feed.scan(robot.further['lidar'].message(solids, pose))
        if self._steps % 2 == 0:
            codes = robot.camera.frame(solids, pose).repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1)
            feed.image('depth', codes, Intrinsics(*robot.camera.lens).resized(480, 270))


def world_of(scene: str, random: Random) -> World:
    """Put a wall, a 10 cm kerb or someone who walks head on into a corridor."""
    sides = tuple(Box((-2, 12), y_m, (0, 2)) for y_m in ((1.5, 1.6), (-1.6, -1.5)))
    if scene == 'walker':
        start = complex(random.uniform(6, 7), random.uniform(-0.15, 0.15))
        return World(sides, walkers=(Walker(start, -random.uniform(0.8, 1.4), has_legs=True),))
    at_m, height_m = random.uniform(2.5, 3.0), 2.0 if scene == 'wall' else 0.1
    return World((*sides, Box((at_m, at_m + 0.3), (-1.5, 1.5), (0, height_m))))


@contextlib.contextmanager
def started_nodes(parameters: dict, folder: Path, checkout: Path | None) -> Iterator[list[int]]:
    """Start fresh nodes, and give their process ids."""
    given = parameters | {'preset': 'indoor', 'audit.path': str(folder / 'audit.jsonl')}
    (file := folder / 'params.yaml').write_text(yaml.safe_dump({'/**': {'ros__parameters': given}}))
    options = ('--ros-args', '--params-file', str(file), '--disable-external-lib-logs')
    with contextlib.ExitStack() as stack:
        processes = []
        for name in NODES:
            command = node_command(name, *options, '--log-level', 'error')
            processes.append(stack.enter_context(subprocess.Popen(command, cwd=checkout)))
            stack.callback(processes[-1].terminate)
        yield [process.pid for process in processes]


def drive_once(scene: str, part: int, seed: int, checkout: Path | None) -> Drive:
    """Start the nodes, hold each to one part in `part` of a core, and drive until at rest."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        node = stack.enter_context(runtime.ros_node('robot', []))
        robot = Simulation(node, world_of(scene, Random(seed)), seed)
        pids = stack.enter_context(started_nodes(robot.robot.parameters(), folder, checkout))
        if not robot.drive(ZERO, _START_UP_S, lambda: not robot.feed.status['cause']):
            raise TimeoutError(f'the nodes did not get ready: {robot.feed.status}')
        robot.drive(ZERO, 0.5)
        since_ms, moved_s = time.time() * 1000, math.inf

        def is_over() -> bool:
            nonlocal moved_s
            moved_s = time.monotonic() if robot.base.velocity.x > AT_REST_MPS else moved_s
            has_rested = scene != 'walker' and time.monotonic() - moved_s > _RESTED_S
            return has_rested or bool(robot.judge.contacts)

        with throttled(pids, 1 / part) if part > 1 else contextlib.nullcontext():
            robot.drive(ZERO, _SETTLE_S)
            robot.set_off_s = time.monotonic()
            robot.drive(AHEAD, _LONGEST_S, is_over)
            until_ms = time.time() * 1000
        robot.drive(ZERO, 0.3)
        records = map(json.loads, (folder / 'audit.jsonl').read_text().splitlines())
        stale = [r for r in records if r['event'] == 'stale_stop']
        return Drive(
            scene,
            robot.judge.gap_m(robot.base.pose),
            max((contact.speed_mps for contact in robot.judge.contacts), default=0.0),
            robot.top_mps,
            sum(since_ms < record['timestamp_ms'] < until_ms for record in stale),
            float(robot.feed.status.get('delay_s', 'nan')),
            robot.stall_s,
        )


def main() -> int:
    """Print a row for each share of a core, and return 1 if a drive was unsafe."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--parts', type=int, nargs='+', default=[8, 12, 16], help='of a core')
    parser.add_argument('--drives', type=int, default=20, help='for each share')
    parser.add_argument('--first', type=int, default=0, help='the first seed')
    parser.add_argument('--release', type=Path, help='take the nodes from this checkout')
    args = parser.parse_args()
    isolate_this_process()
    tune_process()

    usual_m = {scene: drive_once(scene, 1, args.first, args.release).gap_m for scene in SCENES[:2]}
    print(', '.join(f'The usual gap to a {scene} is {m:.2f} m' for scene, m in usual_m.items()))
    print('| Share | Drives | Contacts while moving | Gap, against the usual (m) |', end='')
    print(' Top speed (m/s) | Delay (s) | `stale` stops |\n' + '|---' * 7 + '|')
    is_safe = True
    for part in args.parts:
        seeds = track(range(args.first, args.first + args.drives), f'1/{part}', transient=True)
        drives = [drive_once(SCENES[seed % 3], part, seed, args.release) for seed in seeds]
        print(*drives, sep='\n', file=sys.stderr)
        contacts = sum(drive.contact_mps > AT_REST_MPS for drive in drives)
        gaps_m = [drive.gap_m - usual_m[drive.scene] for drive in drives if drive.scene in usual_m]
        spans = (gaps_m, [d.top_mps for d in drives], [d.delay_s for d in drives])
        shown = ' | '.join(f'{min(span):.2f} to {max(span):.2f}' for span in spans)
        stale = sum(drive.stale_stops for drive in drives)
        print(f'| 1/{part} | {len(drives)} | {contacts} | {shown} | {stale} |', flush=True)
        is_safe &= not contacts and min(gaps_m) >= -NEARER_M
    return int(not is_safe)


if __name__ == '__main__':
    sys.exit(main())
