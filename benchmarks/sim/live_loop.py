"""The simulator's mishaps in real time, with real nodes over DDS in place of the closed loop."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from std_msgs.msg import String

from rcan_depth.bringup.processes import NodeProcesses
from rcan_depth.demo.feed import Feed
from rcan_depth.demo.world.base import STEP_S, Base
from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.incidents import store
from rcan_depth.nodes import runtime
from rcan_depth.observation import MAIN
from rcan_depth.sensors.depth.frame import Intrinsics
from sim.mishaps import Staged

NODES = ('depth_zones', 'safety_gate', 'incident_recorder')
COMMAND_S = 0.05
START_UP_S = 120


class LiveLoop:
    """Has what a mishap uses of the closed loop. Of further sensors it has only the lidar."""

    def __init__(self, node: Any, executor: Any, staged: Staged) -> None:
        self.robot, self.world, self.base = staged.robot, staged.world, Base(staged.robot.drive)
        self.faults: dict[str, str] = {}
        self.feed, self._executor = Feed(node), executor
        self.feed.on_output = self.base.command
        self._requests = runtime.advertise(node, String, 'safety/request')
        self._now_s = time.monotonic()
        self._ticks = 0
        self.started_s = float('inf')  # until then, walkers wait

    def request(self, action: str) -> None:
        """Ask for a stop or a release."""
        self._requests.publish(String(data=json.dumps({'action': action})))

    def drive(self, command: Velocity, seconds: float, until: Callable[[], bool] = bool) -> bool:
        """Send commands and odometry at 20 Hz, and the sensors' data at 10 Hz."""
        end_s = time.monotonic() + seconds
        while (now_s := time.monotonic()) < end_s and not until():
            self.feed.take_stamp()
            while self._now_s < now_s:
                self.base.step(step_s := min(STEP_S, now_s - self._now_s))
                self._now_s += step_s
            self.feed.odometry(self.base.pose, self.base.velocity)
            self.feed.command(command)
            self._sense()
            while (left_s := now_s + COMMAND_S - time.monotonic()) > 0:
                self._executor.spin_once(timeout_sec=left_s)
        return until()

    def _sense(self) -> None:
        self._ticks += 1
        name = ('lidar', MAIN)[self._ticks % 2]
        device = self.robot.further.get(name) if name else self.robot.camera
        if not device or self.faults.get(name) == 'dead':
            return
        people = self.world.people(max(self._now_s - self.started_s, 0))
        scene = [*self.world.solids, *people], self.base.pose, self.world.terrain
        if name:
            self.feed.scan(device.message(*scene))
        else:
            codes = device.frame(*scene) * (self.faults.get(name) != 'blind')
            self.feed.image('depth', codes, Intrinsics(*device.lens))


def record(staged: Staged, scratch: Path) -> list[Path]:
    """Start the nodes, play a mishap, and return the incidents from when the robot set off."""
    folder, file = scratch / 'audit.incidents', scratch / 'params.yaml'
    given = staged.parameters | {'audit.path': str(scratch / 'audit.jsonl')}
    file.write_text(yaml.safe_dump({'/**': {'ros__parameters': given}}))
    with contextlib.ExitStack() as stack:
        nodes = stack.enter_context(contextlib.closing(NodeProcesses(scratch)))
        for name in NODES:
            nodes.start(name, '--ros-args', '--params-file', str(file))
        node = stack.enter_context(runtime.ros_node('robot', []))
        loop = LiveLoop(node, stack.enter_context(runtime.executor_for(node)), staged)

        def is_ready() -> bool:
            nodes.check()
            return node.count_subscribers('cmd_vel_in') == 2 and not loop.feed.status['cause']

        def written() -> list[Path]:
            listed = store.list_incidents(folder)
            return [folder / each['id'] for each in listed if each['timestamp_ms'] > started_ms]

        if not loop.drive(ZERO, START_UP_S, is_ready):
            raise TimeoutError(f'the nodes did not get ready: {loop.feed.status}')
        loop.drive(ZERO, 2)  # for the recorder to hold a lead-in, and a checkpoint after it
        loop.started_s, started_ms = time.monotonic(), time.time() * 1000
        staged.play(loop, lambda: bool(written()))
        stack.close()  # the recorder writes what is still waiting
        return written()
