"""A skid-steered base swings aside in a turn, and its odometry knows nothing of it."""

import math
from dataclasses import replace

import pytest
from support.closed_loop import contacts, lidar, obstacles_near, robot_with, room, started

from rcan_depth.demo.world.base import Drive
from rcan_depth.demo.world.scene import Post
from rcan_depth.gate.items import Restore
from rcan_depth.geometry import ZERO, Pose, Velocity
from sim.rooms import TALL

POSTS = [Post(complex(1.2, y_m), 0.1, TALL) for y_m in (-1.1, -0.6, 0.6, 1.1)]
AROUND = (*room((-2, 3), (-1.6, 1.6)), *POSTS)


def after_some_turns(pivot_m, further=dict):
    loop = started(robot_with(drive=Drive(pivot_m=pivot_m), further=further()), *AROUND)
    loop.drive(lambda now_s, pose: Velocity(yaw=3 * (math.sin(now_s) * 0.8 - pose.heading_rad)), 9)
    loop.drive(lambda _, pose: Velocity(yaw=-3 * pose.heading_rad), 2)
    return loop


def learned_m(loop):
    (in_curves, _), (in_spins, _) = loop.gate.checkpoint(loop.now)['brake']['pivots_m']
    return in_curves, in_spins


@pytest.mark.parametrize(
    ('pivot_m', 'further'), [(0.15, dict), (0, dict), (0.15, lidar), (-0.15, lidar), (0, lidar)]
)
def test_the_point_that_it_turns_about_is_learned_and_kept(pivot_m, further):
    loop = after_some_turns(pivot_m, further)
    assert learned_m(loop) == pytest.approx((0, pivot_m), rel=0.35)
    again = started(loop.robot, *AROUND)
    again.gate.step(again.now, Restore(loop.gate.checkpoint(loop.now)))
    assert learned_m(again) == learned_m(loop)


def test_a_base_that_skids_only_in_curves_does_not_lose_its_place_in_a_spin():
    robot = robot_with(drive=Drive(pivot_m=0.15), further=lidar())
    loop = started(robot, *AROUND[:4], pose=Pose(-0.5j))
    loop.drive(Velocity(x=0.3, yaw=0.6), 6)
    loop.drive(ZERO, 1)
    assert learned_m(loop) == pytest.approx((0.15, 0), rel=0.35)

    loop.refit(replace(robot, drive=Drive()))
    low = Post(loop.base.pose.to_world(0.9), 0.02, (0, 0.12))  # under the lidar's plane
    loop.world.solids = (*AROUND[:4], low)
    loop.drive(ZERO, 1)
    loop.drive(Velocity(yaw=1), 1.4)
    loop.drive(ZERO, 0.5)
    assert obstacles_near(loop, low.place, 0.06) == obstacles_near(loop, low.place, 0.4) > 0


@pytest.mark.parametrize('side', [1, -1])
def test_its_tail_does_not_swing_into_a_post_that_has_left_the_view(side):
    loop = after_some_turns(0.15)
    start = loop.base.pose.place
    post = Post(start + complex(1, side * 0.38), 0.04, TALL)
    loop.world.solids = (*AROUND[:4], post)
    loop.drive(ZERO, 1)
    assert loop.drive(Velocity(x=0.3), 6, lambda: loop.base.pose.place.real > start.real + 0.97)
    loop.drive(Velocity(yaw=-side), 5)
    assert (contacts(loop), loop.gap_m < 0.1) == ([], True)


@pytest.mark.parametrize('pivot', [[math.nan, 0], [math.inf, 0], [15, 0], [10**400, 0], [0.1, -1]])
def test_a_stored_pivot_that_no_base_has_is_refused(pivot):
    loop = started(robot_with(), *AROUND)
    checkpoint = loop.gate.checkpoint(loop.now)
    checkpoint['brake']['pivots_m'][0] = pivot
    with pytest.raises(ValueError, match='pivots_m'):
        loop.gate.step(loop.now, Restore(checkpoint))


@pytest.mark.parametrize('side', [1, -1])
def test_it_does_not_count_on_a_skid_to_clear_a_post_inside_the_curve(side):
    robot = robot_with(drive=Drive(pivot_m=0.2), further=lidar())
    loop = started(robot, *AROUND[:4], pose=Pose(-0.5j * side))
    loop.drive(Velocity(x=0.3, yaw=0.6 * side), 6)
    loop.drive(ZERO, 1)
    assert learned_m(loop)[0] > 0.12

    loop.refit(replace(robot, drive=Drive()))  # as when it sets off slowly
    post = Post(loop.base.pose.to_world(complex(0.13, 0.27 * side)), 0.04, TALL)
    loop.world.solids = (*AROUND[:4], post)
    loop.drive(ZERO, 1)
    loop.drive(Velocity(x=0.15, yaw=0.6 * side), 2)
    assert (contacts(loop), loop.judge.least_gap_m > 0.01) == ([], True)
