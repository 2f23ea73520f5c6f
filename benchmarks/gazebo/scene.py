"""A world of BARN as Gazebo is given it, and what the robot's owner would tell the gate."""

import json
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np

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
MODES = {
    'ungated': {},
    'gate': _CAMERA | _LIDAR,
    'assist': _CAMERA | _LIDAR | _ASSIST,
    'camera-gate': _CAMERA,
    'camera-assist': _CAMERA | _ASSIST,
}
_POST = """<visual name="post{number}"><pose>{place.real} {place.imag} 0.5 0 0 0</pose>
  <geometry><cylinder><radius>{radius_m}</radius><length>1</length></cylinder></geometry>
</visual>"""
_WHEEL = """<link name="{name}_wheel"><pose>{x_m} {y_m} 0.08 -1.5708 0 0</pose>
  <inertial><mass>0.5</mass><inertia><ixx>0.001</ixx><iyy>0.001</iyy><izz>0.002</izz></inertia>
  </inertial>
  <collision name="tyre"><geometry><sphere><radius>0.08</radius></sphere></geometry>
    <surface><friction><ode><mu>0.5</mu><mu2>1</mu2><fdir1>0 0 1</fdir1></ode></friction></surface>
  </collision>
</link>
<joint name="{name}" type="revolute">
  <parent>base_link</parent><child>{name}_wheel</child><axis><xyz>0 0 1</xyz></axis>
</joint>"""


class Scene(NamedTuple):
    """The robot starts at the origin, facing along x."""

    number: int
    posts: np.ndarray
    path: np.ndarray

    def gap_m(self, pose: Pose) -> float:
        """Return the distance from the body to the nearest post."""
        local = (self.posts - pose.place) * np.exp(-1j * pose.heading_rad)
        x_m, y_m = abs(local.real) - HALF_BODY.real, abs(local.imag) - HALF_BODY.imag
        return float(np.hypot(x_m.clip(0), y_m.clip(0)).min()) - POST_M

    def sdf(self, pace: float) -> str:
        """Describe it, to run at most at this multiple of real time."""
        posts = (_POST.format(number=n, place=p, radius_m=POST_M) for n, p in enumerate(self.posts))
        wheels = (
            _WHEEL.format(name=f'{end}_{side}', x_m=x_m, y_m=y_m)
            for end, x_m in (('front', 0.13), ('rear', -0.13))
            for side, y_m in (('left', 0.145), ('right', -0.145))
        )
        template = Template(Path(__file__).with_name('world.sdf').read_text())
        return template.substitute(pace=pace, posts='\n'.join(posts), wheels='\n'.join(wheels))


def read_scenes(path: Path) -> list[Scene]:
    """Read a file with a world on each line."""
    worlds = map(json.loads, filter(str.strip, path.read_text(encoding='utf-8-sig').splitlines()))
    return [
        Scene(each['world'], *(np.array(each[key]) @ [1, 1j] for key in ('posts', 'path')))
        for each in worlds
    ]
