"""Odometry that stops fitting the commands must neither blind the gate nor strand the robot."""

import pytest

from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from rcan_depth.sim.camera import Camera, Lens
from rcan_depth.sim.loop import Loop
from rcan_depth.sim.robot import SQUARE, Robot
from rcan_depth.sim.scene import Box
from rcan_depth.sim.sensor import SensorSpec
from rcan_depth.sim.world import Walker, World


def at_rest_among(*solids):
    camera = Camera(Lens.of(160, 96), Mount(0.3, 10, x_m=0.2), SensorSpec('clean', 0.2))
    robot = Robot(SQUARE, camera, odometry='true')
    loop = Loop(robot, World(solids), robot.parameters() | {'preset': 'indoor'})
    loop.drive(ZERO, 0.5)
    return loop


def turn_by_hand(loop):
    for heading_rad in (0.04, 0.08, 0.12, 0.08, 0.04, 0):
        loop.base.pose = Pose(0j, heading_rad)
        loop.drive(ZERO, 0.05)


def freeze_odometry(loop):
    loop.odometer.kind = 'frozen'


@pytest.mark.parametrize('mishap', [turn_by_hand, freeze_odometry])
def test_the_robot_still_rests_before_someone_reaches_it(mishap):
    loop = at_rest_among()
    mishap(loop)
    loop.drive(Velocity(1.0), 2)
    start = loop.base.pose.place + 6 + 1.2 * loop.now_s
    loop.world.walkers = (Walker(start, -1.2 + 0j, False),)
    loop.drive(Velocity(1.0), 5)
    assert [contact.speed_mps for contact in loop.judge.contacts] == [0]


def test_a_robot_whose_odometry_froze_at_speed_can_leave_the_wall():
    loop = at_rest_among(Box((3, 3.2), (-2, 2), (0, 1)))
    loop.drive(Velocity(0.8), 1.5)
    freeze_odometry(loop)
    loop.drive(Velocity(0.8), 4)
    loop.drive(Velocity(-0.2), 2)
    assert (loop.judge.contacts, loop.gap_m > 0.4) == ([], True)
    assert 'protective_stop' not in loop.events
