"""Speckle in a dense cloud is dropped; thin things, and all of a sparse cloud, are kept."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import header
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.geometry import Mount, Pose
from rcan_depth.sensors.ranging.cloud import cloud_range_image
from rcan_depth.settings.shared import Body, GeometrySettings, Sensor
from sim.ranging import Cloud

MOUNT = Mount(0.4, 10)
WALL = Box((3, 3.1), (-4, 4), (0, 2))
SETTINGS = GeometrySettings(robot=Body(radius_m=0.05))


def nearest_m(points, mount=MOUNT, frame='cloud'):
    """Points of two dimensions are an organised cloud."""
    points = np.array(points, '<f4', ndmin=3)
    cloud = SimpleNamespace(
        header=header(0, frame),
        height=len(points),
        width=points.shape[1],
        fields=[SimpleNamespace(name=n, offset=4 * i, datatype=7) for i, n in enumerate('xyz')],
        is_bigendian=False,
        point_step=12,
        row_step=0,
        data=points.tobytes(),
    )
    return np.nanmin(cloud_range_image(Sensor('c', 'cloud', 'c'), cloud, mount, SETTINGS).ranges_m)


def stereo(width, solids, frames=1):
    device = Cloud(Camera(Lens.of(width, width * 9 // 16), MOUNT, SensorSpec(imager_width=848)))
    for _ in range(frames):
        cloud = device.message(solids, Pose())
        yield cloud.data.view('<f4').reshape(cloud.height, cloud.width, 4)[..., :3]


def shuffled(points):
    return np.random.default_rng(0).permutation(points[np.isfinite(points[..., 0])])


@pytest.mark.parametrize('solids', [[WALL], []])
@pytest.mark.parametrize('width', [160, 424])
def test_speckle_goes_whether_or_not_the_cloud_is_organised(width, solids):
    frames = list(stereo(width, solids, 12))
    assert sum(np.nanmin(points[..., 0]) < 0.45 for points in frames) >= 4
    assert min(nearest_m(form) for points in frames for form in (points, shuffled(points))) > 2


@pytest.mark.parametrize('height_m', [0.12, 1.0])
@pytest.mark.parametrize('at_m', [0.6, 1.0, 1.4])
def test_a_pole_of_2_cm_stays(at_m, height_m):
    for points in stereo(160, [WALL, Post(complex(at_m, 0.1), 0.01, (0, height_m))], 3):
        assert nearest_m(shuffled(points)) == pytest.approx(at_m, abs=0.05)


@pytest.mark.parametrize('roll_deg', [0, 30])
@pytest.mark.parametrize('rings_deg', [[0], range(-15, 16, 2), [-25, -16, -9, -5, -1, 0, 1, 5, 9]])
def test_a_single_return_of_a_sparse_lidar_stays(rings_deg, roll_deg):
    up, around = np.radians(np.meshgrid(rings_deg, np.arange(-90, 90, 0.2)))
    points = 3 * np.dstack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    points[450, len(rings_deg) // 2] /= 6
    assert nearest_m(points, Mount(roll_deg=roll_deg)) == pytest.approx(0.5, abs=0.01)


def test_a_pole_stays_in_a_cloud_that_was_thinned_to_5_cm():
    [points] = stereo(160, [WALL])
    pole = [[1, 0, z] for z in (0, 0.05, 0.1)]
    assert nearest_m([*shuffled(points), *pole]) == pytest.approx(1, abs=0.03)


def test_the_ghost_of_a_real_frame_goes(data):
    folder = data / 'd435-720p'
    scale = json.loads((folder / 'camera.json').read_text())['depth_scale']
    z = cv2.imread(str(folder / 'depth' / '172.png'), cv2.IMREAD_UNCHANGED) * scale
    v, u = np.indices(z.shape)
    points = np.dstack([(u - 640) / 674 * z, (v - 360) / 674 * z, z])
    assert z[z > 0].min() < 0.3
    assert nearest_m(points, Mount(), 'optical') > 1
