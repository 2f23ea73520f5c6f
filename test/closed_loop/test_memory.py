"""What was seen must not be forgotten too soon, and what was not must not count as free."""

import numpy as np
import pytest

from rcan_depth.clock import Now
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.gate.items import Restore
from rcan_depth.geometry import ZERO, Mount, Velocity
from sim.loop import Loop
from sim.robot import SQUARE, Robot
from sim.world import World


def among(*solids):
    camera = Camera(Lens.of(160, 94), Mount(0.3, x_m=0.2), SensorSpec('clean', 0.26))
    robot = Robot(SQUARE, camera, odometry='true')
    loop = Loop(robot, World(solids), robot.parameters() | {'preset': 'indoor'})
    loop.drive(ZERO, 0.5)
    return loop


def remember(loop, place, error_m, height_m=0.28):
    now = Now.offline(loop.now_s)
    # As the first checkpoints have it: x, y, kind, error, viewer, height and range.
    checkpoint = loop.gate.checkpoint(now)
    point = [place.real, place.imag, 0, error_m, -1, height_m, 0.8]
    checkpoint['brake']['points_mm'] = [[1000 * value] for value in point]
    del checkpoint['brake']['columns']
    loop.gate.step(now, Restore(checkpoint))


def remembered(loop):
    return np.reshape(loop.gate.surroundings(Now.offline(loop.now_s))['remembered'], (-1, 2))


@pytest.mark.parametrize(
    ('post', 'recalled', 'is_kept'),
    [(0.36 + 0.04j, 0.36 - 0.02j, True), (0.5 + 0.35j, 0.53 + 0.27j, True), (-2, 0.8, False)],
    ids=['too near to measure', 'beside the view', 'plainly gone'],
)
def test_a_point_that_has_drifted_is_kept_while_the_thing_may_be_hidden(post, recalled, is_kept):
    loop = among(Post(post, 0.015, (0, 1)), Box((1.2, 1.3), (-3, 3), (0, 2)))
    remember(loop, complex(recalled), 0.09)
    loop.drive(ZERO, 0.5)
    assert (abs(remembered(loop) @ [1, 1j] - recalled) < 0.01).any() == is_kept


@pytest.mark.parametrize(('height_m', 'is_kept'), [(0.12, True), (0.28, False)])
def test_a_low_box_is_not_freed_from_too_far_to_tell_it_from_the_floor(height_m, is_kept):
    loop = among(Box((4, 4.1), (-5, 5), (0, 2)))
    remember(loop, 3 + 0j, 0.01, height_m)
    loop.drive(ZERO, 0.5)
    assert (abs(remembered(loop) @ [1, 1j] - 3) < 0.01).any() == is_kept


def test_it_is_slow_under_a_table_top_that_it_turned_to_from_too_near_to_see():
    loop = among(Box((-0.3, 0.3), (0.7, 0.75), (0.68, 0.72)))
    loop.drive(Velocity(yaw=1.0), 5, lambda: loop.base.pose.heading_rad > 1.4)
    loop.drive(Velocity(x=1.5), 5)
    [contact] = loop.judge.contacts
    assert (contact.kind, contact.speed_mps) == ('unseen', pytest.approx(0.3, abs=0.003))
