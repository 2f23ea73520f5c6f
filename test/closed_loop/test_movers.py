"""What moves is found among furniture, and nothing else is forgotten with it."""

import pytest

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import ZERO, Mount, Velocity
from sim.loop import Loop
from sim.ranging import Sonar
from sim.robot import SQUARE, Robot
from sim.scenarios.trial import AT_REST_MPS, LENS, drive_to_rest
from sim.world import World

AHEAD = Velocity(x=0.5)
LEAVES_S = 13.0


def start(world, **further):
    camera = Camera(LENS, Mount(height_m=0.5, x_m=SQUARE.front_m), SensorSpec('clean', 0.2))
    robot = Robot(SQUARE, camera, further=further)
    return Loop(robot, world, robot.parameters() | {'preset': 'indoor'})


def moving_contacts(loop):
    return [contact for contact in loop.judge.contacts if contact.speed_mps > AT_REST_MPS]


def test_a_bench_does_not_hide_someone_who_crosses_behind_it():
    bench = Box((1, 3.2), (0.33, 0.6), (0, 0.2))
    loop = start(World((bench,), walkers=(Walker(3.7 + 3.5j, -1j),)))
    loop.drive(Velocity(x=1.2), 4.5)
    assert moving_contacts(loop) == []
    assert 'moving' in {moment.limit.cause for moment in loop.log}


def test_it_is_at_rest_for_three_abreast():
    loop = start(World(walkers=tuple(Walker(6 + 1j * y, -1.3 + 0j) for y in (-0.55, 0, 0.55))))
    loop.drive(Velocity(x=1.0), 4)
    assert (len(loop.judge.contacts), moving_contacts(loop)) == (1, [])


@pytest.mark.parametrize('yaw', [0.2, 0.3, 0.4])
def test_a_post_that_a_sonar_pans_over_has_not_moved(yaw):
    sonar = Sonar(Mount(height_m=0.2, x_m=-0.2, yaw_deg=180))
    loop = start(World((Post(0.9j, 0.05, (0, 1)),)), sonar=sonar)
    assert loop.drive(Velocity(yaw=-0.6), 6, lambda: loop.base.pose.heading_rad < -1.9)
    loop.drive(ZERO, 2.5)
    loop.drive(Velocity(x=-0.3, yaw=yaw), 4)
    assert (loop.judge.contacts, loop.decision.sent) == ([], ZERO)


def beside(walker, *solids):
    return start(World(solids, walkers=(walker,)))


def meets_someone_who_halts(*solids, leaves_s=LEAVES_S):
    """They step to 2.5 m ahead. From where the robot rests, it cannot see their feet."""
    changes = ((1.5, -1j), (leaves_s, 1j))
    loop = beside(Walker(2.5 - 1.75j, 1j, has_legs=True, changes=changes), *solids)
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


@pytest.mark.parametrize(
    ('box_m', 'walker_m', 'speed_mps', 'passes_s', 'seconds'),
    [
        *((2.55, 2.9, 1.2, passes_s, 7) for passes_s in (2.2, 2.6, 3.0)),
        *((2.5, 2.8, 0.4, passes_s, 9) for passes_s in (2.6, 3.0, 3.4)),
    ],
)
def test_a_low_box_stays_when_someone_passes_it(box_m, walker_m, speed_mps, passes_s, seconds):
    walker = Walker(complex(walker_m, -speed_mps * passes_s), 1j * speed_mps, has_legs=True)
    loop = beside(walker, Box.at(complex(box_m), 0.1 + 0.1j, (0, 0.15)))
    loop.drive(AHEAD, seconds)
    assert (loop.judge.contacts, loop.decision.sent) == ([], ZERO)


def test_someone_who_has_only_just_halted_is_not_taken_to_walk_on():
    loop = beside(Walker(1.3 - 1.75j, 1j, has_legs=True, changes=((1.5, -1j),)))
    loop.drive(ZERO, 2.8)
    assert loop.drive(Velocity(yaw=1.0), 9, lambda: abs(loop.base.pose.heading_rad) > 2.9)
    loop.drive(ZERO, 2)
    loop.drive(Velocity(x=-0.3), 5)
    assert (loop.judge.contacts, loop.decision.limit.cause) == ([], 'memory')
