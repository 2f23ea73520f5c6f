"""One drive, in a process that has Gazebo's bindings. Prints how it went, as a line of JSON."""

import contextlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from sensor_msgs.msg import LaserScan

from gazebo import monitor
from gazebo.driver import Pursuit
from gazebo.relay import Base, Relay
from gazebo.scene import ARRIVED_X_M, MODES, MONITOR, Scene, read_scenes
from rcan_depth.bringup.environment import isolate_this_process
from rcan_depth.bringup.processes import NodeProcesses
from rcan_depth.geometry import ZERO, Pose, Velocity
from rcan_depth.nodes import runtime
from rcan_depth.nodes.diagnostics import values_from
from rcan_depth.nodes.loop import Loop
from rcan_depth.nodes.messages import twist_message

_COMMAND_S = 0.039  # every second pose
_HELD_S, _PROGRESS_M, _LONGEST_S = 5.0, 0.05, 90.0
_GIVE_UP_S = 600  # of real time
_UNGATED_PACE = 4
_SCANS_TO_SETTLE = 5  # after the monitor's first output


class Drive:
    """Follows the true pose, commands the robot, and judges the end."""

    def __init__(self, scene: Scene, driver: str) -> None:
        self._scene, self._pursuit = scene, Pursuit(scene.path, driver, is_car=scene.has_car)
        self.send = lambda _: None
        self.is_ready, self.cause, self.end = False, '', ''
        self._started_s = self._moved_s = self._sent_s = -math.inf
        self._moved_to, self._gap_m = 0j, math.inf
        self._places: list[complex] = []
        self._causes = Counter[str]()

    def hear(self, now_s: float, pose: Pose) -> None:
        """Take in the true pose."""
        if self.end:
            return
        if not self.is_ready or self._sent_s == -math.inf:
            self._started_s = self._moved_s = now_s
        if abs(pose.place - self._moved_to) > _PROGRESS_M:
            self._moved_s, self._moved_to = now_s, pose.place
            self._places.append(pose.place)
        self._gap_m = min(self._gap_m, self._scene.gap_m(pose))
        ends = {
            'contact': self._gap_m <= 0,
            'arrived': pose.place.real >= ARRIVED_X_M,
            'held': now_s - self._moved_s > _HELD_S or now_s - self._started_s > _LONGEST_S,
        }
        if now_s - self._sent_s >= _COMMAND_S:
            self._sent_s = now_s
            self._causes[self.cause] += self.is_ready
            self.send(self._pursuit(pose) if self.is_ready else ZERO)
        self._pose, self.end = pose, next((end for end, is_so in ends.items() if is_so), '')

    def result(self) -> dict[str, object]:
        """Describe how it went."""
        return {
            'end': self.end,
            'seconds': round(self._sent_s - self._started_s, 2),
            'gap_m': round(self._gap_m, 3),
            'cause': self.cause,
            'causes': dict(+self._causes),
            'heading_rad': round(self._pose.heading_rad, 2),
            'places': [[round(p.real, 2), round(p.imag, 2)] for p in self._places],
        }


@contextlib.contextmanager
def _gazebo(scene: Scene, pace: float, scratch: Path) -> Iterator[subprocess.Popen]:
    (world := scratch / 'world.sdf').write_text(scene.sdf(pace))
    command = ['timeout', '-s', 'KILL', f'{_GIVE_UP_S}', 'gz', 'sim', '-s', '-r']
    environment = {name: value for name, value in os.environ.items() if name != 'LD_PRELOAD'}
    with (scratch / 'gazebo.log').open('wb') as log:
        server = subprocess.Popen(
            [*command, '--headless-rendering', world],
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,
        )
    try:
        yield server
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, 9)


def _gated(drive: Drive, base: Base, node: object, *, has_lidar: bool) -> Loop:
    def on_status(status: DiagnosticStatus) -> None:
        drive.cause = values_from(status)['cause']
        drive.is_ready |= base.is_connected and not drive.cause and settled_s < time.monotonic()

    def send(velocity: Velocity) -> None:
        commands.publish(twist_message(velocity))

    settled_s = time.monotonic() + 1
    commands, drive.send = runtime.advertise(node, Twist, 'cmd_vel_in', 1), send
    runtime.subscribe(node, DiagnosticStatus, 'safety/status', on_status)
    Relay(node, base, has_lidar=has_lidar)
    return Loop(node)


def _monitored(drive: Drive, base: Base, node: object) -> Loop:
    def on_scan(_: LaserScan) -> None:
        scans.append(bool(outputs))
        drive.is_ready |= base.is_connected and sum(scans) > _SCANS_TO_SETTLE

    def send(velocity: Velocity) -> None:
        commands.publish(twist_message(velocity))

    scans, outputs = [], []
    commands, drive.send = runtime.advertise(node, Twist, 'cmd_vel_in', 1), send
    runtime.subscribe(node, Twist, 'cmd_vel_out', outputs.append)
    runtime.subscribe(node, LaserScan, 'scan', on_scan)
    monitor.publish_tf(node)
    Relay(node, base, has_lidar=True, has_camera=False)
    return Loop(node)


def main(worlds: str, number: str, driver: str, mode: str, monitor_program: str) -> None:
    """Start Gazebo and the nodes afresh, and drive."""
    scene = next(each for each in read_scenes(Path(worlds)) if each.number == int(number))
    scene = scene._replace(has_car=mode.startswith('car-'))
    is_gated = not mode.endswith('ungated')
    drive, given, give_up_s = Drive(scene, driver), MODES[mode], time.monotonic() + _GIVE_UP_S
    isolate_this_process()
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(_gazebo(scene, 1 if is_gated else _UNGATED_PACE, scratch))
        nodes = stack.enter_context(contextlib.closing(NodeProcesses(scratch)))
        if given:
            values = given | {'audit.path': str(scratch / 'audit.jsonl')}
            (file := scratch / 'robot.yaml').write_text(
                yaml.safe_dump({'/**': {'ros__parameters': values}})
            )
            for name in ('depth_zones', 'safety_gate'):
                nodes.start(name, '--ros-args', '--params-file', str(file))
        elif mode == MONITOR:
            stack.enter_context(monitor.running(monitor_program, scratch))
        node = stack.enter_context(runtime.ros_node('relay', [])) if is_gated else None
        base = Base(drive.hear)
        if given:
            wait = _gated(drive, base, node, has_lidar='sensors.lidar.kind' in given).spin_once
        elif mode == MONITOR:
            wait = _monitored(drive, base, node).spin_once
        else:
            drive.send, wait = base.command, time.sleep
        while not drive.end:
            wait(0.05)
            drive.is_ready |= not is_gated and base.is_connected
            nodes.check()
            if server.poll() is not None or time.monotonic() > give_up_s:
                sys.exit(f'Gazebo has ended or hangs:\n{(scratch / "gazebo.log").read_text()}')
        for topic in base.gz.subscribed_topics():
            base.gz.unsubscribe(topic)
        print(json.dumps(drive.result()), flush=True)
