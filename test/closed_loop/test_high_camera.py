"""A level camera 1.6 m high first sees the floor 3 m away, where a pitch error moves it far."""

from dataclasses import replace

import pytest
from support.closed_loop import contacts, robot_with, room, started, x_m

from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.terrain import Terrain
from rcan_depth.geometry import Pose, Velocity
from rcan_depth.observation import MAIN
from sim.profiles import drop
from sim.robot import SQUARE

AHEAD = Velocity(x=1.0)


def mounted_askew(off_deg, *solids, model='active stereo'):
    robot = robot_with(replace(SQUARE, height_m=1.7), height_m=1.6, pitch_deg=off_deg, model=model)
    loop = started(robot, *solids, given={'mount.pitch_deg': 0.0}, wait_s=0.4)
    loop.drive(AHEAD, 0.3)
    return loop


def warnings(loop):
    perception, camera = loop._perceptions[MAIN], loop.robot.camera
    codes = camera.frame(loop.world.solids, Pose(), loop.world.terrain)
    perception.check_mount(perception.measure(codes))
    return ' '.join(perception.warnings)


@pytest.mark.parametrize(
    ('off_deg', 'table', 'model'),
    [
        (-4, Box((2.6, 3.8), (-1.7, 1.7), (0, 0.6)), 'active stereo'),
        (-4, Box((2.5, 3.9), (-1.8, 1.8), (0.56, 0.6)), 'clean'),
        (4, Box((1.3, 2.5), (-1.5, 1.5), (0.71, 0.75)), 'clean'),
    ],
)
def test_a_table_is_not_the_floor_and_the_floor_beyond_it_is_no_drop(off_deg, table, model):
    loop = mounted_askew(off_deg, *room((-2, 7), (-6, 6)), table, model=model)
    assert loop.decision.sent.x > 0.25
    assert loop.gate.surroundings(loop.now)['drops'] == []
    assert 'the floor seen gives height 0.' not in warnings(loop)


@pytest.mark.parametrize('wall_m', [2.6, 3.1, 3.5])
def test_with_little_floor_in_view_it_is_slow_and_the_ceiling_is_not_the_floor(wall_m):
    ceiling = Box((-2, wall_m), (-2, 2), (2.4, 2.5))
    loop = mounted_askew(-4, *room((-2, wall_m), (-2, 2)), ceiling)
    assert (loop.decision.limit.cause, 0.25 < loop.decision.sent.x < 0.5) == ('sight', True)
    assert 'pitch the camera down' in warnings(loop)
    assert 'the floor seen' not in warnings(loop)


@pytest.mark.parametrize('off_deg', [-4, 0, 4])
def test_it_still_stops_for_a_step_down(off_deg):
    loop = mounted_askew(off_deg, *room((-2, 12), (-6, 6)))
    loop.world.terrain = Terrain(drop(5, 0.7))
    loop.drive(AHEAD, 6)
    assert (contacts(loop), loop.decision.limit.cause, x_m(loop) > 1) == ([], 'drop', True)
