"""Cars, and bases that ignore slow commands."""

import math
from dataclasses import replace

import pytest
from support.bench import Bench
from support.closed_loop import contacts, lidar, robot_with, room, sent_mps, started, status, x_m

from rcan_depth.demo.world.base import Car, Drive
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.geometry import ZERO, Velocity
from sim.loop import Loop
from sim.scenarios.bases import car_body
from sim.world import World

CAR = Car(wheelbase_m=0.5, max_steer_rad=math.atan(0.5 / 1.2), steer_radps=0.5)
DEADBAND = Drive(min_speed_mps=0.35)
TALL = (0, 1)


def car(**changes):
    drive = Drive(car=replace(CAR, **changes))
    return robot_with(car_body(0.5, 0.4), drive=drive, further=lidar())


def wall_beside(gap_m):
    return Box((-3, 9), (0.2 + gap_m, 0.3 + gap_m), TALL)


@pytest.mark.parametrize('straightens', [True, False])
@pytest.mark.parametrize('speed_mps', [0.5, 1.2, -0.5])
def test_a_car_that_sets_off_at_full_lock_beside_a_wall_does_not_touch_it(speed_mps, straightens):
    robot = car(first_steer_rad=CAR.max_steer_rad, steer_radps=0.5, straightens=straightens)
    loop = started(robot, wall_beside(0.15), wait_s=0.3 if straightens else 0.8)
    loop.drive(Velocity(x=speed_mps), 5)
    assert (contacts(loop), abs(x_m(loop)) > 0.2) == ([], True)


def test_a_car_with_straight_wheels_soon_drives_along_that_wall_at_full_speed():
    loop = started(car(), wall_beside(0.15))
    loop.drive(Velocity(x=0.8), 3)
    assert (contacts(loop), sent_mps(loop, 2.5).min()) == ([], 0.8)


@pytest.mark.parametrize('gap_m', [0.25, 0.4, 0.6])
def test_a_car_that_straightens_from_a_bend_beside_a_wall_does_not_touch_it(gap_m):
    loop = started(car(), wall_beside(gap_m))
    loop.drive(Velocity(x=0.1, yaw=0.1 / 1.2), 1)
    loop.drive(Velocity(x=1.0), 3)
    assert contacts(loop) == []


def test_a_cars_steering_lag_is_not_blamed_on_odometry():
    loop = started(car(), *room((-9, 9), (-9, 9)))
    for yaw in (0.8, -0.8, 0, 0.8):
        loop.drive(Velocity(x=1.0, yaw=yaw), 1.5, lambda: 'odometry' in status(loop))
        assert 'odometry' not in status(loop)


def test_the_assist_asks_a_car_for_no_curve_that_it_cannot_drive():
    loop = started(car(), Post(2.5 + 0.15j, 0.05, TALL), *room((-3, 9), (-3, 3)))
    loop.change('assist.max_deg', 30.0)
    loop.drive(Velocity(x=0.4), 12, lambda: x_m(loop) > 3)
    curves = [abs(moment.sent.yaw) / moment.sent.x for moment in loop.log if moment.sent != ZERO]
    assert (contacts(loop), 0 < max(curves) < 1.001 / 1.2) == ([], True)


def test_a_car_is_offered_no_spin_and_no_sideways_motion():
    bench = Bench(robot__wheelbase_m=0.5, robot__max_steer_deg=45.0)
    free = bench.report.free_mps
    assert {way for way, speed in free.items() if speed} == {'forward', 'back'}
    assert (bench.drive(0, yaw=1.0), bench.cause) == (ZERO, 'steering')
    assert bench.drive(0.2, y=0.1, yaw=1.0) == pytest.approx(Velocity(x=0.2, yaw=0.4))
    assert (bench.drive(0.2, yaw=-0.3), bench.cause) == (Velocity(x=0.2, yaw=-0.3), '')


@pytest.mark.parametrize('command', [Velocity(x=-0.6), Velocity(x=0.6, yaw=1.2)])
def test_a_base_with_a_deadband_moves_over_floor_that_it_has_not_seen(command):
    loop = started(robot_with(drive=DEADBAND), *room())
    loop.drive(command, 2)
    assert abs(loop.base.pose.place) > 0.4
    assert (abs(sent_mps(loop, 1)).min() >= 0.35, 'odometry' in status(loop)) == (True, False)


def test_a_base_with_a_deadband_rests_short_of_a_wall_and_is_sent_no_crawl():
    loop = started(robot_with(drive=DEADBAND), Box((2, 2.1), (-2, 2), TALL))
    loop.drive(Velocity(x=0.8), 5)
    assert all(speed == 0 or speed >= 0.35 for speed in sent_mps(loop))
    assert (contacts(loop), 0.1 < loop.gap_m < 0.35, loop.decision.sent) == ([], True, ZERO)


def test_a_cap_under_the_minimum_is_zero_and_a_slow_command_is_never_raised():
    bench = Bench(robot__min_speed_mps=0.35, robot__min_turn_radps=0.5)
    assert bench.drive(0.2).x == 0.2
    capped = Bench(
        robot__min_speed_mps=0.35,
        robot__min_turn_radps=0.5,
        max_linear_speed_mps=0.3,
        max_angular_speed_radps=0.4,
    )
    assert (capped.drive(0.6), capped.drive(0, yaw=1.0), capped.cause) == (ZERO, ZERO, 'speed_cap')


def test_a_deadband_that_is_not_configured_is_suggested_and_odometry_is_not_blamed():
    robot = robot_with(drive=DEADBAND)
    given = robot.parameters() | {'preset': 'indoor', 'robot.min_speed_mps': 0.0}
    loop = Loop(robot, World(room()), given)
    loop.drive(ZERO, 0.8)
    loop.drive(Velocity(x=-0.6), 2)
    assert ('set robot.min_speed_mps' in status(loop), 'odometry' in status(loop)) == (True, False)


def test_the_assist_sends_a_base_with_a_deadband_no_crawl():
    loop = started(robot_with(drive=DEADBAND), Post(0.9 + 0.15j, 0.1, TALL), *room())
    loop.change('assist.max_deg', 45.0)
    loop.drive(Velocity(x=0.4), 5)
    assert all(speed == 0 or speed >= 0.35 for speed in sent_mps(loop))
    assert contacts(loop) == []
