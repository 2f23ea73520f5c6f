"""The demo's world: a study, a door, a landing with a walker and a staircase, and a tight way back.

+---------------------+------------------+
|        tight turn  <    <    <    <    |
|  table   v  [shelf] |        :       ^ +-------
|          v          +        :       ^   stairs
|    start   >   >  door  >  walker  >  >   down
|                     +        :         +-------
|  low box            |        :         |
+---------------------+------------------+
"""

from __future__ import annotations

import math
from dataclasses import asdict

from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import Lidar, LidarSpec
from rcan_depth.demo.world.scene import Box, Finish, Post, Solid
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.terrain import Terrain, stairs
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import Mount

_MOUNT = Mount(height_m=0.4, pitch_deg=15.0, x_m=0.15)
LIDAR = Lidar(Mount(height_m=0.2), LidarSpec())
CAMERA = Camera(Lens.of(424, 240), _MOUNT, SensorSpec(min_range_m=0.15, imager_width=848))
DEMO_PARAMETERS: dict[str, object] = {
    'preset': 'indoor',
    'robot_name': 'Simulated robot',
    'robot.footprint': '[[0.2, 0.2], [-0.2, 0.2], [-0.2, -0.2], [0.2, -0.2]]',
    'robot.height_m': 0.7,
    'camera_min_range_m': CAMERA.spec.min_range_m,
    **{f'mount.{name}': value for name, value in asdict(CAMERA.mount).items()},
    'sensors.lidar.kind': 'scan',
    'sensors.lidar.topic': 'lidar',
    **{f'sensors.lidar.mount.{name}': value for name, value in asdict(LIDAR.mount).items()},
}
# The message formats that the demo uses. They override the user's parameter file.
DEMO_WIRING: dict[str, object] = {
    'depth_transport': 'raw',
    'color_transport': 'raw',
    'input_stamped': False,
    'output_stamped': False,
}

STAIRS_X_M = 6.0
TERRAIN = Terrain(stairs(STAIRS_X_M, steps=6))
_WALL = Finish((225, 230, 232))
_WOOD = Finish((70, 120, 175))
_HIGH = (-1.1, 2.4)
FURNITURE: tuple[Solid, ...] = (
    Box((-2.1, -2.0), (-2.1, 2.1), _HIGH, _WALL),
    Box((-2.1, 6.0), (2.0, 2.1), _HIGH, _WALL),
    Box((-2.1, 6.0), (-2.1, -2.0), _HIGH, _WALL),
    Box((2.5, 2.6), (-2.0, -0.4), _HIGH, _WALL),
    Box((2.5, 2.6), (0.4, 1.2), _HIGH, _WALL),
    Box((STAIRS_X_M, 8.5), (0.7, 2.1), _HIGH, _WALL),
    Box((STAIRS_X_M, 8.5), (-2.1, -0.7), _HIGH, _WALL),
    Box((8.5, 8.6), (-0.7, 0.7), _HIGH, _WALL),
    Box((1.4, 2.5), (0.8, 1.2), (0, 1.5), Finish((140, 110, 80))),
    Box((-0.6, 0.55), (1.1, 2.0), (0.5, 0.55), _WOOD),
    *(Post(complex(x, y), 0.03, (0, 0.5), _WOOD) for x in (-0.55, 0.5) for y in (1.15, 1.9)),
    Box((-1.6, -1.2), (-1.4, -1.0), (0, 0.12), Finish((40, 200, 230))),
    Post(2.1 - 1.0j, 0.18, (0, 0.6), Finish((90, 160, 90))),
    Post(5.6 - 1.2j, 0.18, (0, 0.6), Finish((90, 160, 90))),
)


class PacingPerson:
    """A person who paces across the landing.

    They set off sooner when the robot is near, so that they cross just ahead of it. They never walk
    into it.
    """

    _X_M, _ENDS_M, _SPEED_MPS = 4.3, (-1.6, 0.95), 0.7
    _SHORT_REST_S, _LONG_REST_S = 2.0, 9.0
    _NEAR_M, _ROOM_M = 2.3, 0.6

    def __init__(self) -> None:
        self._place = complex(self._X_M, self._ENDS_M[0])
        self._way = 1j
        self._rested_s = self._walked_s = 0.0

    def step(self, step_s: float, robot: complex) -> None:
        """Advance by one time step, given the robot's position."""
        gap_m = abs(self._place - robot)
        ahead = self._place + self._way * self._SPEED_MPS * step_s
        self._rested_s += step_s
        rest_s = self._LONG_REST_S if gap_m > self._NEAR_M else self._SHORT_REST_S
        if self._rested_s > rest_s:
            is_blocked = abs(ahead - robot) < min(gap_m, self._ROOM_M)
            if is_blocked or not self._ENDS_M[0] <= ahead.imag <= self._ENDS_M[1]:
                self._way, self._rested_s = -self._way, 0.0
            else:
                self._place, self._rested_s = ahead, math.inf
                self._walked_s += step_s

    def solids(self) -> list[Solid]:
        """Return the solids that make up the person."""
        velocity = self._way * self._SPEED_MPS
        start = self._place - velocity * self._walked_s
        return Walker(start, velocity, has_legs=True).solids(self._walked_s)
