"""Someone who has moved is forgotten once they leave, and nothing else goes with them."""

import pytest

from rcan_depth.geometry import ZERO, Mount, Velocity
from rcan_depth.sim.camera import Camera
from rcan_depth.sim.loop import Loop
from rcan_depth.sim.robot import SQUARE, Robot
from rcan_depth.sim.scenarios.trial import LENS, drive_to_rest
from rcan_depth.sim.scene import Box
from rcan_depth.sim.sensor import SensorSpec
from rcan_depth.sim.world import Walker, World

AHEAD = Velocity(x=0.5)
LEAVES_S = 13.0


def start(walker, *solids):
    camera = Camera(LENS, Mount(height_m=0.5, x_m=SQUARE.front_m), SensorSpec('clean', 0.2))
    robot = Robot(SQUARE, camera)
    return Loop(robot, World(solids, walkers=(walker,)), robot.parameters() | {'preset': 'indoor'})


def meets_someone_who_halts(*solids, leaves_s=LEAVES_S):
    """They step to 2.5 m ahead. From where the robot rests, it cannot see their feet."""
    changes = ((1.5, -1j), (leaves_s, 1j))
    loop = start(Walker(2.5 - 1.75j, 1j, has_legs=True, changes=changes), *solids)
    loop.drive(ZERO, 5)
    assert drive_to_rest(loop, AHEAD)
    assert loop.now_s < LEAVES_S
    assert 1.6 < loop.base.pose.place.real < 2.3
    return loop


def test_their_feet_go_with_them():
    loop = meets_someone_who_halts()
    assert loop.drive(AHEAD, 8, lambda: loop.base.pose.place.real > 3)


@pytest.mark.parametrize('place', [2.3 + 0.15j, 2.75 - 0.1j], ids=['before them', 'behind them'])
def test_a_low_box_at_their_feet_stays(place):
    loop = meets_someone_who_halts(Box.at(place, 0.1 + 0.1j, (0, 0.12)))
    loop.drive(AHEAD, 8)
    assert (loop.judge.contacts, loop.decision.limit.cause) == ([], 'memory')


def test_they_stay_while_the_robot_has_its_back_to_them():
    loop = meets_someone_who_halts(leaves_s=99)
    assert loop.drive(Velocity(yaw=1.0), 9, lambda: abs(loop.base.pose.heading_rad) > 2.9)
    loop.drive(ZERO, 3)
    loop.drive(Velocity(x=-0.3), 4)
    assert (loop.judge.contacts, loop.decision.sent) == ([], ZERO)


@pytest.mark.parametrize('passes_s', [2.2, 2.6, 3.0])
def test_a_small_box_is_not_taken_for_a_leg_of_someone_who_passes_it(passes_s):
    walker = Walker(2.9 - 1.2j * passes_s, 1.2j, has_legs=True)
    loop = start(walker, Box.at(2.55 + 0j, 0.1 + 0.1j, (0, 0.15)))
    loop.drive(AHEAD, 7)
    assert (loop.judge.contacts, loop.decision.sent) == ([], ZERO)


@pytest.mark.parametrize('passes_s', [2.6, 3.0, 3.4])
def test_a_low_box_stays_when_someone_ambles_past_it(passes_s):
    walker = Walker(2.8 - 0.4j * passes_s, 0.4j, has_legs=True)
    loop = start(walker, Box.at(2.5 + 0j, 0.1 + 0.1j, (0, 0.15)))
    loop.drive(AHEAD, 9)
    assert (loop.judge.contacts, loop.decision.sent) == ([], ZERO)


def test_someone_who_has_only_just_halted_is_not_taken_to_walk_on():
    loop = start(Walker(1.3 - 1.75j, 1j, has_legs=True, changes=((1.5, -1j),)))
    loop.drive(ZERO, 2.8)
    assert loop.drive(Velocity(yaw=1.0), 9, lambda: abs(loop.base.pose.heading_rad) > 2.9)
    loop.drive(ZERO, 2)
    loop.drive(Velocity(x=-0.3), 5)
    assert (loop.judge.contacts, loop.decision.limit.cause) == ([], 'memory')
