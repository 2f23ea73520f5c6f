"""Faulty odometry and poor sensors must neither blind the gate nor strand the robot."""

import pytest

from rcan_depth.clock import Now
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from sim.loop import Loop
from sim.ranging import Sonar
from sim.robot import SQUARE, Robot
from sim.world import World


def at_rest_among(*solids, **further):
    camera = Camera(Lens.of(160, 96), Mount(0.3, 10, x_m=0.2), SensorSpec('clean', 0.2))
    robot = Robot(SQUARE, camera, odometry='true', further=further)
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


def test_a_post_does_not_seem_to_move_while_odometry_is_frozen():
    loop = at_rest_among(Post(4 + 0.8j, 0.1, (0, 1)), Box((6, 6.1), (-9, 9), (0, 2)))
    loop.drive(Velocity(0.8), 1)
    freeze_odometry(loop)
    loop.drive(Velocity(0.8), 1.5)
    above = loop.gate.surroundings(Now.offline(loop.now_s))
    assert (above['moving'], loop.base.velocity.x) == ([], 0.8)


def test_a_short_sighted_rear_sensor_allows_no_faster_reversing_than_it_can_stop():
    sonar = Sonar(Mount(0.2, x_m=-0.2, yaw_deg=180), range_m=(0.03, 0.3))
    loop = at_rest_among(Box((-1.1, -1), (-2, 2), (0, 1)), rear=sonar)
    loop.drive(Velocity(-1.5), 3)
    assert (loop.judge.contacts, loop.gap_m < 0.3) == ([], True)


def test_what_a_dead_sensor_last_saw_is_no_longer_in_view():
    sonar = Sonar(Mount(0.1, y_m=0.2, yaw_deg=90))
    loop = at_rest_among(Box((-0.1, 0.1), (0.5, 0.6), (0, 1)), side=sonar)
    loop.faults['side'], loop.world.solids = 'dead', ()
    loop.drive(ZERO, 1)
    above = loop.gate.surroundings(Now.offline(loop.now_s))
    assert (above['seen'], bool(above['remembered'])) == ([], True)


def test_odometry_is_believed_again_once_a_push_has_ended():
    loop = at_rest_among()

    def is_doubted():
        warnings = loop.gate.report(Now.offline(loop.now_s)).warnings
        return any('odometry disagrees' in warning for warning in warnings)

    turn_by_hand(loop)
    assert is_doubted()
    loop.drive(ZERO, 1)
    assert not is_doubted()
