"""A world of BARN as Gazebo is given it, and what the robot's owner would tell the gate."""

import json
import math
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np

from gazebo import bases
from rcan_depth.geometry import Pose

ARRIVED_X_M = 7.2
POST_M = 0.075
HALF_BODY = 0.21 + 0.165j
_CAMERA = {
    'preset': 'indoor',
    'use_sim_time': True,
    'incidents.enabled': False,
    'robot.width_m': 2 * HALF_BODY.imag,
    'robot.front_m': HALF_BODY.real,
    'robot.height_m': 0.4,
    'camera_min_range_m': 0.2,
    'mount.x_m': 0.15,
    'mount.height_m': 0.3,
    'mount.pitch_deg': 10.0,
}
_LIDAR = {
    'sensors.lidar.kind': 'scan',
    'sensors.lidar.topic': 'scan',
    'sensors.lidar.mount.height_m': 0.35,
    'sensors.lidar.open_space': True,
}
_ASSIST = {'assist.max_deg': 45.0}
_CAR_MIDDLE_M = bases.WHEELBASE_M / 2
_CAR = {
    'robot.wheelbase_m': bases.WHEELBASE_M,
    'robot.max_steer_deg': math.degrees(bases.MAX_STEER_RAD),
    'robot.steer_rate_degps': 0.7 * math.degrees(bases.STEER_RADPS),  # the inner wheel turns more
    'robot.front_m': HALF_BODY.real + _CAR_MIDDLE_M,
    'robot.rear_m': HALF_BODY.real - _CAR_MIDDLE_M,
    'mount.x_m': _CAMERA['mount.x_m'] + _CAR_MIDDLE_M,
    'sensors.lidar.mount.x_m': _CAR_MIDDLE_M,
}
MONITOR = 'monitor'  # Nav2's collision monitor, in the gate's place
MODES = {
    'ungated': {},
    MONITOR: {},
    'gate': _CAMERA | _LIDAR,
    'assist': _CAMERA | _LIDAR | _ASSIST,
    'camera-gate': _CAMERA,
    'camera-assist': _CAMERA | _ASSIST,
    'car-ungated': {},
    'car-gate': _CAMERA | _LIDAR | _CAR,
}
_POST = """<visual name="post{number}"><pose>{place.real} {place.imag} 0.5 0 0 0</pose>
  <geometry><cylinder><radius>{radius_m}</radius><length>1</length></cylinder></geometry>
</visual>"""


class Scene(NamedTuple):
    """The robot starts at the origin, facing along x."""

    number: int
    posts: np.ndarray
    path: np.ndarray
    has_car: bool = False

    def gap_m(self, pose: Pose) -> float:
        """Return the distance from the body to the nearest post."""
        local = (self.posts - pose.place) * np.exp(-1j * pose.heading_rad) - self._middle_m
        x_m, y_m = abs(local.real) - HALF_BODY.real, abs(local.imag) - HALF_BODY.imag
        return float(np.hypot(x_m.clip(0), y_m.clip(0)).min()) - POST_M

    def sdf(self, pace: float) -> str:
        """Describe it, to run at most at this multiple of real time."""
        posts = (_POST.format(number=n, place=p, radius_m=POST_M) for n, p in enumerate(self.posts))
        return Template(Path(__file__).with_name('world.sdf').read_text()).substitute(
            pace=pace,
            posts='\n'.join(posts),
            base=bases.car() if self.has_car else bases.skid_steered(),
            middle_m=self._middle_m,
            camera_m=self._middle_m + _CAMERA['mount.x_m'],
        )

    @property
    def _middle_m(self) -> float:
        """How far the middle of the body is ahead of the robot's origin."""
        return _CAR_MIDDLE_M if self.has_car else 0.0


def read_scenes(path: Path) -> list[Scene]:
    """Read a file with a world on each line."""
    worlds = map(json.loads, filter(str.strip, path.read_text(encoding='utf-8-sig').splitlines()))
    return [
        Scene(each['world'], *(np.array(each[key]) @ [1, 1j] for key in ('posts', 'path')))
        for each in worlds
    ]
