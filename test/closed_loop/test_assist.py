"""Steering assist, on a simulated robot whose driver holds the stick still."""

from itertools import groupby

import numpy as np
import pytest
from support.bench import gate_settings
from support.closed_loop import contacts, lidar, robot_with, room, started, x_m

from rcan_depth.demo.world.base import Drive
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.walker import Walker
from rcan_depth.errors import InputError
from rcan_depth.geometry import ZERO, Velocity
from sim.robot import LONG, ROUND, SQUARE

TALL = (0, 1)
AHEAD = Velocity(x=0.5)


def door(left_m, width_m, at_m=2.0):
    wall = (at_m, at_m + 0.1)
    return Box(wall, (left_m, 4), TALL), Box(wall, (-4, left_m - width_m), TALL)


def assisted(robot, *solids, max_deg=30.0, **more):
    loop = started(robot, *solids, *room((-6, 12), (-4, 4)), **more)
    loop.change('assist.max_deg', max_deg)
    return loop


def gets_through(loop, command):
    return loop.drive(command, 12, lambda: abs(x_m(loop)) > 3.5)


def turns(loop):
    return [
        way for way, _ in groupby(np.sign(m.sent.yaw) for m in loop.log if abs(m.sent.yaw) > 0.1)
    ]


@pytest.mark.parametrize(
    ('body', 'further', 'speed_mps'), [(SQUARE, dict, 1.0), (ROUND, dict, 0.4), (LONG, lidar, 0.5)]
)
def test_it_passes_a_jamb_and_gives_the_heading_back(body, further, speed_mps):
    jambs = door(body.half_width_m - 0.03, 2 * body.half_width_m + 0.3)
    loop = assisted(robot_with(body, further=further()), *jambs)
    assert gets_through(loop, Velocity(x=speed_mps))
    assert (turns(loop), loop.decision.state) == ([-1, 1], 'running')
    assert abs(loop.base.pose.heading_rad) < 0.06
    assert all(0 <= m.sent.x <= m.asked.x for m in loop.log)
    assert all(m.velocity.x < 0.65 for m in loop.log if m.sent.yaw)


@pytest.mark.parametrize(('further', 'steers'), [(dict, True), (lidar, False)])
def test_it_keeps_more_room_from_what_no_sensor_will_see_it_pass(further, steers):
    post = Post(complex(2, SQUARE.half_width_m + 0.055 + 0.075), 0.075, TALL)
    loop = assisted(robot_with(further=further()), post)
    assert gets_through(loop, AHEAD)
    assert (min(loop.judge.gap_m(m.pose) for m in loop.log) > 0.065) == steers


def test_switched_off_it_rests_at_the_jamb_and_goes_on_once_switched_on():
    loop = assisted(robot_with(), *door(0.17, 0.7), max_deg=0.0)
    assert not loop.drive(AHEAD, 6, lambda: x_m(loop) > 2)
    loop.change('assist.max_deg', 30.0)
    assert loop.drive(AHEAD, 1, lambda: loop.decision.limit.cause == 'assist')
    above = loop.gate.surroundings(loop.now)
    assert (above['asked_path'][-1][2], above['path'][-1][2] < 0) == (0, True)
    assert gets_through(loop, AHEAD)


def test_a_command_with_a_sideways_part_is_slid_and_not_turned():
    loop = assisted(robot_with(drive=Drive(is_omni=True)), *door(0.27, 0.8))
    asked = Velocity(0.5, 0.025)
    assert gets_through(loop, asked)
    assert (turns(loop), min(m.sent.y for m in loop.log) < 0) == ([], True)
    assert max(abs(m.sent.linear) for m in loop.log) <= abs(asked.linear) + 1e-9


def test_it_reverses_past_a_jamb():
    loop = assisted(robot_with(further=lidar()), *door(0.17, 0.7, at_m=-2.1))
    assert gets_through(loop, Velocity(x=-0.5))
    assert max(m.sent.x for m in loop.log) == 0


@pytest.mark.parametrize(('further', 'passes'), [(dict, False), (lidar, True)])
def test_it_steers_only_over_floor_that_a_sensor_has_seen(further, passes):
    loop = assisted(robot_with(further=further()), Post(0.62, 0.05, TALL), max_deg=60.0)
    loop.drive(AHEAD, 4)
    assert (x_m(loop) > 0.6, contacts(loop)) == (passes, [])


def test_it_keeps_to_one_side_of_a_post_that_is_dead_ahead():
    loop = assisted(robot_with(further=lidar()), Post(2, 0.075, TALL))
    assert (gets_through(loop, AHEAD), len(turns(loop))) == (True, 2)


@pytest.mark.parametrize('solids', [door(0, 0), door(0.1, 0.35)], ids=['wall', 'narrow gap'])
def test_with_no_way_through_it_rests(solids):
    loop = assisted(robot_with(further=lidar()), *solids, max_deg=60.0)
    loop.drive(AHEAD, 7)
    assert (loop.decision.sent, turns(loop), contacts(loop)) == (ZERO, [], [])


def test_it_does_not_swerve_round_a_walker():
    walker = Walker(5 + 0.3j, -0.9, has_legs=True)
    loop = assisted(robot_with(further=lidar()), walkers=(walker,))
    loop.drive(Velocity(x=0.8), 3)
    assert (turns(loop), 'moving' in {m.limit.cause for m in loop.log}) == ([], True)


@pytest.mark.parametrize('stop', ['estop', 'zero'])
def test_it_moves_no_robot_that_is_to_stand(stop):
    loop = assisted(robot_with(), *door(0.17, 0.7))
    assert loop.drive(AHEAD, 6, lambda: loop.base.pose.heading_rad < -0.05)
    if stop == 'estop':
        loop.request('estop')
    since_s = loop.now_s
    loop.drive(AHEAD if stop == 'estop' else ZERO, 1)
    assert {m.sent for m in loop.log if m.at_s > since_s} == {ZERO}


def test_it_needs_braking():
    with pytest.raises(InputError, match=r'assist\.max_deg needs braking'):
        gate_settings(**{'assist.max_deg': 30.0})


@pytest.mark.parametrize('speed_mps', [0.005, 0.05, 0.2])
def test_no_point_of_the_body_is_much_faster_than_asked(speed_mps):
    loop = assisted(robot_with(further=lidar()), Post(0.6 + 0.2j, 0.05, TALL))
    loop.drive(Velocity(x=speed_mps), 3)
    body = loop.settings.robot.shape()
    assert max(body.top_speed_mps(moment.sent) for moment in loop.log) <= 1.501 * speed_mps
