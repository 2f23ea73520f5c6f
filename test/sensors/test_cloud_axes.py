"""Clouds whose axes are not what their frame's name says."""

import math

import numpy as np
import pytest
from sensor_msgs.msg import PointCloud2, PointField

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.sensors.ranging.cloud import cloud_range_image
from rcan_depth.settings.shared import GeometrySettings, Sensor

OPTICAL = 'camera_depth_optical_frame'
LEVEL = Mount(height_m=0.3)


def wall(left=(-0.9, 0.9), up=(-0.2, 0.5)):
    """Points 1 m ahead, with x forward."""
    y, z = np.meshgrid(np.linspace(*left, 61), np.linspace(*up, 30))
    return np.column_stack([np.ones(y.size), y.ravel(), z.ravel()])


def z_forward(points):
    return points[:, [1, 2, 0]] * (-1, -1, 1)


def nearest(points, frame, mount=LEVEL):
    failed = np.repeat([math.inf, -math.inf, -math.inf, math.nan, 0], 3000).reshape(-1, 3)
    data = np.vstack([points, failed]).astype(np.float32)
    fields = [PointField(name=name, offset=4 * n, datatype=7) for n, name in enumerate('xyz')]
    cloud = PointCloud2(height=1, width=len(data), point_step=12, fields=fields)
    cloud.data, cloud.header.frame_id = data.tobytes(), frame
    image = cloud_range_image(Sensor('a', 'cloud', 'a'), cloud, mount, GeometrySettings())
    beam = np.nanargmin(image.nearest_m)
    return image.nearest_m[beam], math.degrees(image.bearings_rad[beam])


@pytest.mark.parametrize(
    'points', [wall(), wall(up=(0.2, 0.5)), wall(left=(-1.2, -0.9)), wall(left=(0.5, 0.9))]
)
def test_under_an_optical_name_either_convention_is_read_rightly(points):
    right = pytest.approx(nearest(points, 'camera_link'))
    assert nearest(points, OPTICAL) == right  # as from Gazebo
    assert nearest(z_forward(points), OPTICAL) == right


def test_z_forward_under_another_name_is_refused_unless_the_mount_says_so():
    with pytest.raises(InputError, match=r"straight above 'camera_link'.*optical"):
        nearest(z_forward(wall()), 'camera_link')
    on_its_back = Mount(height_m=0.3, roll_deg=-90, yaw_deg=-90)
    assert nearest(z_forward(wall()), 'camera_link', on_its_back) == pytest.approx((1, 90))
