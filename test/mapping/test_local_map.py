"""What the map as a whole does as the robot moves."""

import math

import numpy as np
from support.readings import HEIGHT_M, THIN, image

from rcan_depth.base.motion import Estimate
from rcan_depth.geometry import Footprint, Mount, Pose
from rcan_depth.mapping.departure import Lane
from rcan_depth.mapping.local_map import LocalMap, Reading
from rcan_depth.mapping.sensor_model import SENSOR_MODELS


def observe(local, time_s, pose, *objects):
    local.follow(time_s, Estimate(pose))
    seen = image('scan', *objects).range_image
    reading = Reading(0, SENSOR_MODELS['scan'], seen, Mount(HEIGHT_M), time_s, Lane(0.3, True))
    local.observe(reading, Footprint.circle(0.2), 0.5)


def test_the_place_of_a_post_that_is_left_out_of_reach_no_longer_counts_as_clear():
    local, post = LocalMap(Estimate()), np.array([1 + 0j])
    for step in range(3):
        observe(local, step / 10, Pose(), (THIN, 1.0))
    assert local.free_space.clear.has_seen(post).all()
    for step in range(1, 6):
        observe(local, step, Pose(-3.5 - step / 2, math.pi))
    assert not (abs(local.cells.places - post) < 0.1).any()
    assert not local.free_space.clear.has_seen(post).any()
