"""The demo's world: a small room, a visitor who steps in the way, and a driver who never looks."""

from __future__ import annotations

import cmath
import math
from random import Random

from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from rcan_depth.sim.camera import Camera, Lens
from rcan_depth.sim.ranging import Lidar, LidarSpec
from rcan_depth.sim.robot import SQUARE, Robot
from rcan_depth.sim.scene import Box, Finish, Post, Solid
from rcan_depth.sim.sensor import SensorSpec

_MOUNT = Mount(height_m=0.3, pitch_deg=8.0, x_m=SQUARE.front_m)
LIDAR = Lidar(Mount(height_m=0.2), LidarSpec())
ROBOT = Robot(
    SQUARE,
    Camera(Lens.of(512, 300), _MOUNT, SensorSpec(min_range_m=0.15)),
    further={'lidar': LIDAR},
)
DEMO_PARAMETERS = ROBOT.parameters() | {'preset': 'indoor', 'robot_name': 'Simulated robot'}
# What the demo publishes, whatever a robot's own parameter file says.
DEMO_WIRING: dict[str, object] = {
    'depth_transport': 'raw',
    'color_transport': 'raw',
    'input_stamped': False,
    'output_stamped': False,
}

_WALL = Finish((225, 230, 232))
_WOOD = Finish((70, 120, 175))
FURNITURE: tuple[Solid, ...] = (
    Box((4.0, 4.1), (-2.6, 2.6), (0, 2.4), _WALL),
    Box((-2.1, -2.0), (-2.6, 2.6), (0, 2.4), _WALL),
    Box((-2.1, 4.1), (2.5, 2.6), (0, 2.4), _WALL),
    Box((-2.1, 4.1), (-2.6, -2.5), (0, 2.4), _WALL),
    Box((-2.1, 4.1), (-2.6, 2.6), (2.4, 2.5), _WALL),
    Box((2.4, 2.8), (-0.25, 0.2), (0, 0.4), Finish((90, 150, 200))),
    Box((3.2, 4.0), (-2.3, -1.1), (0, 1.5), Finish((140, 110, 80))),
    Box((2.2, 3.4), (1.0, 1.9), (0.5, 0.55), _WOOD),
    *(Post(complex(x, y), 0.03, (0, 0.5), _WOOD) for x in (2.3, 3.3) for y in (1.1, 1.8)),
    Post(1.7 - 0.9j, 0.04, (0, 1.6), Finish((60, 60, 200))),
    Post(-1.2 + 1.6j, 0.2, (0, 0.6), Finish((90, 160, 90))),
    Box((-0.9, -0.6), (-1.7, -1.4), (0, 0.12), Finish((40, 200, 230))),
)

_CRUISE = Velocity(x=0.5)
_BACK_OFF = Velocity(x=-0.2)
_TURN = Velocity(yaw=0.9)
_PATIENCE_S = 1.0
_PROTECTIVE_PATIENCE_S = 5.0


class Driver:
    """Goes straight until the gate holds it, then backs off and turns. It never looks."""

    def __init__(self, seed: int = 0) -> None:
        self._random = Random(seed)
        self._held_since_s = math.inf
        self._turns_s = self._until_s = 0.0

    def steer(self, now_s: float, cause: str, output: Velocity) -> Velocity:
        """Return the next command, given the gate's cause and its last output."""
        if cause in {'latch', 'stop', 'stale', 'awaiting_idle'}:
            self._held_since_s = math.inf
            return ZERO
        if cause == 'retreat':
            return _BACK_OFF
        if now_s < self._until_s:
            return _BACK_OFF if now_s < self._turns_s else _TURN
        self._held_since_s = min(self._held_since_s, now_s) if output.x < 0.05 else math.inf
        is_protective = cause == 'protective'
        if now_s - self._held_since_s > (_PROTECTIVE_PATIENCE_S if is_protective else _PATIENCE_S):
            self._held_since_s = math.inf
            self._turns_s = now_s + self._random.uniform(0.8, 1.5)
            self._until_s = self._turns_s + self._random.uniform(1.2, 2.6)
        return _CRUISE


class Visitor:
    """Now and then walks right up to the robot's nose, lingers, and leaves."""

    _RADIUS_M, _SPEED_MPS, _EVERY_S, _LINGER_S = 0.1, 1.4, 20.0, 1.5

    def __init__(self, now_s: float) -> None:
        self._due_s = now_s + self._EVERY_S / 2
        self._leaves_s = math.inf
        self._place: complex | None = None
        self._home = 0j

    def step(self, now_s: float, step_s: float, robot: Pose) -> list[Solid]:
        """Move on, and return the visitor while they are in the room."""
        if self._place is None:
            if now_s < self._due_s:
                return []
            self._place = self._home = robot.then(Pose(1.2 + 1.4j)).place
        nose = robot.then(Pose(complex(SQUARE.front_m + 0.26 + self._RADIUS_M))).place
        is_leaving = now_s > self._leaves_s
        if is_leaving or self._leaves_s == math.inf:
            way = (self._home if is_leaving else nose) - self._place
            self._place += cmath.rect(min(abs(way), self._SPEED_MPS * step_s), cmath.phase(way))
            if abs(way) <= self._SPEED_MPS * step_s:
                if is_leaving:
                    self._place, self._leaves_s, self._due_s = None, math.inf, now_s + self._EVERY_S
                    return []
                self._leaves_s = now_s + self._LINGER_S
        return [Post(self._place, self._RADIUS_M, (0, 1.7), Finish((130, 70, 50)))]
