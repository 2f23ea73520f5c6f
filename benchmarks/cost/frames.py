"""The frames that the benchmarks use: real ones where they can be had, else simulated."""

import os
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from rcan_depth.demo.room import FURNITURE
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.geometry import Mount, Pose
from rcan_depth.sensors.depth.frame import Intrinsics
from rcan_depth.sensors.depth.rays import optical_to_level

_DATA = Path(os.environ.get('RCAN_DEPTH_DATA', Path(__file__).parents[3] / 'shared' / 'data'))
_REAL = _DATA / 'realsense-approach'
ORIGIN = 'a real RealSense frame, rescaled' if _REAL.is_dir() else 'a simulated frame'
MOBILE_BASE = {
    'preset': 'mobile_base',
    'mount.height_m': 0.63,
    'mount.pitch_deg': 20.0,
    'mount.roll_deg': 10.0,
}


class Scene(NamedTuple):
    """Depth with nothing under the threshold, its colour, and its camera."""

    depth: np.ndarray
    color: np.ndarray
    camera: Intrinsics


def scene(width: int, height: int) -> Scene:
    """Return the scene at this size."""
    lens = Intrinsics.from_fov(640, 480, 80)
    if _REAL.is_dir():
        depth = cv2.imread(str(_REAL / 'depth' / '020.png'), cv2.IMREAD_UNCHANGED)
        color = cv2.imread(str(_REAL / 'color' / '020.jpg'))
    else:
        camera = Camera(Lens.of(640, 480, 80), Mount(0.63, 20, 10), SensorSpec(min_range_m=0.35))
        range_image = camera.cast(FURNITURE, Pose())
        depth, color = camera.depth(range_image), camera.color(range_image)
    depth = cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST)
    return Scene(depth, cv2.resize(color, (width, height)), lens.resized(width, height))


def from_further_on(scene: Scene, way_m: float) -> np.ndarray:
    """Return the depth that the camera would have after the robot has driven this far ahead."""
    mount = Mount(*(MOBILE_BASE[f'mount.{name}'] for name in ('height_m', 'pitch_deg', 'roll_deg')))
    lens, codes = scene.camera, scene.depth.repeat(2, axis=0).repeat(2, axis=1)
    rows, columns = codes.nonzero()
    rays = [(columns / 2 - lens.cx) / lens.fx, (rows / 2 - lens.cy) / lens.fy, np.ones(len(rows))]
    points = rays * (codes[rows, columns] / 1000) - optical_to_level(mount)[0, :, None] * way_m
    right, down, ahead = points[:, points[2] > 0.1]
    columns, rows = lens.cx + lens.fx * right / ahead, lens.cy + lens.fy * down / ahead
    shown = ((columns >= 0) & (columns < lens.width) & (rows >= 0) & (rows < lens.height)).nonzero()
    depth = np.zeros_like(scene.depth)
    depth[rows[shown].astype(int), columns[shown].astype(int)] = ahead[shown] * 1000
    return depth
