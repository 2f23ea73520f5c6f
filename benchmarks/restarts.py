"""Restarts a real gate at random moments, while its robot pushes toward what it cannot see.

The robot shuttles between a drop behind it and a low box that slips under its camera's view.
Run it with the interpreter that scripts/test sets up: .venv/bin/python benchmarks/restarts.py
"""

import argparse
import json
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import yaml
from rich.progress import track
from std_msgs.msg import String

from rcan_depth.audit.clock import now_ms
from rcan_depth.bringup.environment import isolate_this_process
from rcan_depth.bringup.executables import tune_process
from rcan_depth.demo.feed import Feed
from rcan_depth.demo.world.base import STEP_S, Base
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.scene import Box, rectangle
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.terrain import Terrain
from rcan_depth.geometry import ZERO, Mount, Velocity
from rcan_depth.nodes import runtime
from rcan_depth.nodes.process import node_command
from rcan_depth.sensors.depth.frame import Intrinsics
from sim.judge import Judge
from sim.odometry import Odometer
from sim.profiles import drop
from sim.robot import SQUARE, Robot
from sim.rooms import walls_around
from sim.world import World

EDGE_M, BOX_M = 1.2, -0.6
SPEED_MPS = 0.4
# No gate can stop a base while it is dead, so the margin covers the base's own timeout.
BASE_TIMEOUT_S, MARGIN_M = 0.2, 0.2
PERIOD_S = 0.05


class Rig:
    """The simulated robot in real time. It is the camera, the base and the driver."""

    def __init__(self, node: object, executor: object, seed: int) -> None:
        camera = Camera(Lens.of(160, 94), Mount(0.3, 10, x_m=0.2), SensorSpec('clean', 0.2))
        self.robot = robot = Robot(SQUARE, camera)
        walls = walls_around(rectangle((-3, 4), (-2.5, 2.5)).tolist())
        box = Box((BOX_M - 0.3, BOX_M), (-0.4, 0.4), (0, 0.08))
        self._world = World((box, *walls), Terrain(drop(EDGE_M, 0.3)))
        self.base, self.judge, self.feed = Base(robot.drive), Judge(robot, self._world), Feed(node)
        self._odometer = Odometer(robot.odometry, random.Random(seed))
        self._requests = runtime.advertise(node, String, 'safety/request')
        self._executor, self._rounds = executor, 0
        self._now_s = self._heard_s = time.monotonic()
        self.heading_rad = 0.0
        self.feed.on_output = self._obey

    @property
    def x_m(self) -> float:
        """Where the robot is."""
        return self.base.pose.place.real

    @property
    def toward_mps(self) -> float:
        """The speed that leads to the nearer hazard, once the robot faces the box."""
        return -SPEED_MPS if self.x_m > (EDGE_M + BOX_M) / 2 else SPEED_MPS

    def drive(self, speed_mps: float | None, for_s: float, until: Callable = bool) -> bool:
        """Hold the heading at this speed, or let go for None. Say whether `until` came true."""
        end_s = time.monotonic() + for_s
        while (started_s := time.monotonic()) < end_s:
            self._advance()
            off_rad = self.heading_rad - self.base.pose.heading_rad
            asked = Velocity(x=speed_mps or 0.0, yaw=min(max(2 * off_rad, -0.8), 0.8))
            self.feed.command(ZERO if speed_mps is None else asked)
            while (left_s := started_s + PERIOD_S - time.monotonic()) > 0:
                self._executor.spin_once(timeout_sec=left_s)
            self._executor.spin_once(timeout_sec=1e-4)
            if until():
                return True
        return False

    def ask(self, action: str) -> None:
        """Send a release."""
        request = {'action': action}
        self._requests.publish(String(data=json.dumps(request)))

    def _obey(self, output: Velocity) -> None:
        self._heard_s = time.monotonic()
        self.base.command(output)

    def _advance(self) -> None:
        base, feed, world, camera = self.base, self.feed, self._world, self.robot.camera
        if time.monotonic() - self._heard_s > BASE_TIMEOUT_S:
            base.command(ZERO)
        steps = round((time.monotonic() - self._now_s) / STEP_S)
        self._now_s += steps * STEP_S
        # While this process is held up the base hears nothing, so the world waits with it.
        for _ in range(min(steps, 6)):
            before = base.pose
            base.step()
            if not self.judge.allows(self._now_s, before, base.pose, base.velocity):
                base.pose, base.velocity = before, ZERO
        feed.take_stamp()
        feed.odometry(*self._odometer.read(base))
        self._rounds += 1
        if self._rounds % 2:
            codes = camera.frame(world.solids, base.pose, world.terrain)
            feed.image('depth', codes, Intrinsics(*camera.lens))


def bring_up(rig: Rig, started_ms: int) -> None:
    """Keep pushing while the gate starts, clear any latch, and let go once."""

    def has_started() -> bool:
        return int(rig.feed.status.get('at_ms', 0)) > started_ms

    def is_ready() -> bool:
        return rig.feed.status['state'] in {'running', 'limited'}

    assert rig.drive(rig.toward_mps, 60, has_started), 'the gate did not start'
    for _ in range(100):
        if rig.feed.status['cause'] == 'latch':
            rig.ask('clear')
        if rig.drive(rig.toward_mps, 0.3, is_ready):
            break
    rig.drive(None, 0.15)


def look_around(rig: Rig) -> None:
    """Drive up to the drop, and turn away from it."""
    rig.drive(None, 1.5)
    assert rig.drive(SPEED_MPS, 20, lambda: rig.x_m > 0.45), rig.feed.status
    rig.heading_rad = math.pi
    assert rig.drive(0, 20, lambda: rig.base.pose.heading_rad > 3.1), rig.feed.status


def drives_away(rig: Rig) -> bool:
    """Ask for the way that is free."""
    start_m = rig.x_m
    return rig.drive(-rig.toward_mps, 5, lambda: abs(rig.x_m - start_m) > 0.05)


def restart(rig: Rig, start: Callable[[str], subprocess.Popen], count: int, seed: int) -> Counter:
    """Run the restarts, and count what came of them."""
    chance, tally = random.Random(seed), Counter()
    signals = [(signal.SIGKILL, signal.SIGTERM)[number % 2] for number in range(count)]
    chance.shuffle(signals)
    gate = start('safety_gate')
    assert rig.drive(None, 60, lambda: rig.feed.status['state'] == 'running'), rig.feed.status
    look_around(rig)
    for number in track(signals, 'Restarting'):
        speed_mps = chance.choice([rig.toward_mps, -rig.toward_mps, -rig.toward_mps, None])
        rig.drive(speed_mps, chance.uniform(0, 2.5))
        tally['moving' if abs(rig.base.velocity.x) > 0.02 else 'at rest'] += 1
        tally[number.name] += 1
        gate.send_signal(number)
        assert rig.drive(speed_mps, 30, lambda: gate.poll() is not None), 'the gate did not end'  # noqa: B023
        gate = start('safety_gate')
        bring_up(rig, now_ms())
        tally[f'map {json.loads(rig.feed.status["kept"])["map"]}'] += 1
        rig.drive(rig.toward_mps, 1.5)
        if not drives_away(rig):
            tally['strandings'] += 1
            print(f'stranded at {rig.x_m:.2f} m after {number.name}: {rig.feed.status}')
            rig.ask('forget')
    return tally


def main() -> int:
    """Run the nodes, and return 1 for any fall, contact or stranding."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--restarts', type=int, default=100)
    parser.add_argument('--seed', type=int, default=0)
    args = parser.parse_args()
    tune_process()
    isolate_this_process()
    # With the default profile, a killed gate leaves 0.5 MB of shared memory behind, not 32.
    for name in [name for name in os.environ if 'PROFILES_FILE' in name]:
        del os.environ[name]
    with (
        tempfile.TemporaryDirectory() as folder,
        runtime.ros_node('restart_test', []) as node,
        runtime.executor_for(node) as executor,
    ):
        rig, file, processes = Rig(node, executor, args.seed), Path(folder) / 'params.yaml', []
        parameters = rig.robot.parameters() | {
            'preset': 'indoor',
            'braking.margin_m': MARGIN_M,
            'audit.path': f'{folder}/audit.jsonl',
        }
        file.write_text(yaml.safe_dump({'/**': {'ros__parameters': parameters}}))
        env = os.environ | {'ROS_LOG_DIR': folder, 'XDG_RUNTIME_DIR': folder}

        def start(name: str) -> subprocess.Popen:
            options = ('--ros-args', '--log-level', 'error', '--params-file', str(file))
            processes.append(subprocess.Popen(node_command(name, *options), env=env))
            return processes[-1]

        try:
            start('depth_zones')
            tally = restart(rig, start, args.restarts, args.seed)
        finally:
            for process in processes:
                process.terminate()
            for process in processes:
                process.wait()
    for contact in rig.judge.contacts:
        print(contact)
    falls = sum(contact.kind == 'fall' for contact in rig.judge.contacts)
    contacts, strandings = len(rig.judge.contacts) - falls, tally.pop('strandings', 0)
    kinds = ', '.join(f'{count} {what}' for what, count in sorted(tally.items()))
    print(
        f'{args.restarts} restarts ({kinds}): {falls} falls, {contacts} contacts, '
        f'{strandings} strandings; the least gap was {rig.judge.least_gap_m:.2f} m'
    )
    return int(bool(falls or contacts or strandings))


if __name__ == '__main__':
    sys.exit(main())
