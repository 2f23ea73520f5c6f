"""Closes the loop: camera, perception, gate and robot, on a simulated clock."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from rcan_depth.geometry import ZERO, Mount, Velocity
from rcan_depth.perception.frame import Intrinsics
from rcan_depth.perception.pipeline import Measurement, Perception
from rcan_depth.safety.gate import Gate
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.shared import Body
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.sim.camera import Camera
from rcan_depth.sim.robot import Robot
from rcan_depth.sim.scene import Solid
from rcan_depth.sim.sensor import SensorSpec

BODY = Body(width_m=0.4, front_m=0.2, height_m=0.7)
MOUNT = Mount(height_m=0.3, x_m=BODY.front_m)
LENS = Intrinsics.from_fov(320, 188, 87)  # 58° high

_STEP_S = 1 / 60
_STEPS_PER_FRAME = 4
_STEPS_OF_LATENCY = 2
_STEPS_PER_COMMAND = 3


def robot_parameters(min_range_m: float) -> dict[str, object]:
    """Return `mobile_base`, with what its user would measure on the simulated robot."""
    return {
        'preset': 'mobile_base',
        'camera_min_range_m': min_range_m,
        'mount.height_m': MOUNT.height_m,
        'mount.x_m': MOUNT.x_m,
        'robot.height_m': BODY.height_m,
    }


@dataclass(frozen=True)
class Trial:
    """What varies between runs of a scenario."""

    seed: int
    speed_mps: float
    sensor: SensorSpec
    has_odometry: bool
    use_defaults: bool = False


class Loop:
    """One run. A scenario places solids and then drives."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        given = {} if trial.use_defaults else robot_parameters(trial.sensor.min_range_m)
        given['allow_creep'] = True
        self._perception = Perception(resolve(ZonesSettings, given)[0])
        self.gate = Gate(resolve(GateSettings, given)[0])
        self._camera = Camera(LENS, MOUNT, trial.sensor, trial.seed)
        self.robot = Robot(BODY)
        self.solids: list[Solid] = []
        self.is_camera_alive = True
        self.output = ZERO
        self.frames = 0
        self.least_gap_m = math.inf
        self.stops: list[str] = []
        self.trace: list[tuple[float, float]] = []  # gap and speed
        self._steps = 0
        self._in_transit: tuple[int, Measurement] | None = None

    @property
    def now_s(self) -> float:
        """The simulated time."""
        return self._steps * _STEP_S

    @property
    def has_collided(self) -> bool:
        """Whether the robot has touched anything."""
        return self.least_gap_m <= 0

    def drive(self, command: Velocity, seconds: float, until: Callable[[], bool] = bool) -> bool:
        """Repeat a command at 20 Hz. Return whether `until` came true before time ran out."""
        for _ in range(round(seconds / _STEP_S)):
            if self.has_collided:
                return False
            self._step(command)
            if until():
                return True
        return False

    def _step(self, command: Velocity) -> None:
        self._steps += 1
        now_s, gate, robot = self.now_s, self.gate, self.robot
        robot.step(now_s, _STEP_S)
        if self._steps % _STEPS_PER_FRAME == 0 and self.is_camera_alive:
            codes = self._camera.depth(self.solids, self._camera.look(self.solids, robot.pose))
            self._in_transit = (round(now_s * 1e9), self._perception.measure(codes, LENS))
        if self._steps % _STEPS_PER_FRAME == _STEPS_OF_LATENCY and self._in_transit:
            (stamp_ns, seen), self._in_transit = self._in_transit, None
            self.frames += 1
            self._obey(gate.reading(now_s, seen.zones, stamp_ns, round(now_s * 1e9)))
            if gate.brake:
                self._obey(gate.scan(now_s, seen.scan))
        if self._steps % _STEPS_PER_COMMAND == 0:
            if gate.brake and self.trial.has_odometry:
                gate.brake.reckoning.odometry(now_s, robot.pose, robot.velocity)
            self._obey(gate.command(now_s, command))
        if self._steps % _STEPS_PER_COMMAND == 1:
            self._obey(gate.tick(now_s))
        gap_m = robot.gap_m(self.solids)
        self.least_gap_m = min(self.least_gap_m, gap_m)
        self.trace.append((gap_m, robot.velocity.x))

    def _obey(self, output: Velocity | None) -> None:
        if output is not None:
            self.output = output
            self.robot.command(self.now_s, output)
        self.stops += [e.name for e in self.gate.events if e.name in {'estop', 'stale_stop'}]
        self.gate.events.clear()
