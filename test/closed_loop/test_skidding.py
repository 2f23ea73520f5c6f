"""A skid-steered base swings aside in a turn, and its odometry knows nothing of it."""

import math

import pytest
from support.closed_loop import contacts, lidar, robot_with, room, started

from rcan_depth.demo.world.base import Drive
from rcan_depth.demo.world.scene import Post
from rcan_depth.gate.items import Restore
from rcan_depth.geometry import ZERO, Velocity
from sim.rooms import TALL

POSTS = [Post(complex(1.2, y_m), 0.1, TALL) for y_m in (-1.1, -0.6, 0.6, 1.1)]
AROUND = (*room((-2, 3), (-1.6, 1.6)), *POSTS)


def after_some_turns(pivot_m, further=dict):
    loop = started(robot_with(drive=Drive(pivot_m=pivot_m), further=further()), *AROUND)
    loop.drive(lambda now_s, pose: Velocity(yaw=3 * (math.sin(now_s) * 0.8 - pose.heading_rad)), 9)
    loop.drive(lambda _, pose: Velocity(yaw=-3 * pose.heading_rad), 2)
    return loop


def learned_m(loop):
    return loop.gate.checkpoint(loop.now)['brake']['pivot_m']


@pytest.mark.parametrize(
    ('pivot_m', 'further'), [(0.15, dict), (0, dict), (0.15, lidar), (-0.15, lidar), (0, lidar)]
)
def test_the_point_that_it_turns_about_is_learned_and_kept(pivot_m, further):
    loop = after_some_turns(pivot_m, further)
    assert learned_m(loop) == pytest.approx(pivot_m, rel=0.35)
    again = started(loop.robot, *AROUND)
    again.gate.step(again.now, Restore(loop.gate.checkpoint(loop.now)))
    assert learned_m(again) == learned_m(loop)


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


@pytest.mark.parametrize('pivot_m', [math.nan, math.inf, 15, 10**400])
def test_a_stored_pivot_that_no_base_has_is_refused(pivot_m):
    loop = started(robot_with(), *AROUND)
    checkpoint = loop.gate.checkpoint(loop.now)
    checkpoint['brake']['pivot_m'] = pivot_m
    with pytest.raises(ValueError, match='pivot_m'):
        loop.gate.step(loop.now, Restore(checkpoint))
