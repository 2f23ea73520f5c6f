"""Objects that a sensor stops showing, or shows only in part, are still not touched."""

import math
from dataclasses import replace

import pytest
from support.closed_loop import LENS, REAR, contacts, lidar, robot_with, room, started, x_m

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.scene import Box, Finish, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.geometry import ZERO, Velocity
from sim.doors import Door
from sim.faults import Faults
from sim.finishes import DARK
from sim.ranging import LIDARS, Cloud
from sim.robot import LONG, Body
from sim.rooms import TALL

AHEAD = Velocity(x=0.5)
WIDE = Body.box('wide', 0.8, 0.8)


@pytest.mark.parametrize(
    ('radius_m', 'silent_within_m', 'no_return', 'walls'),
    [(0.03, 0.5, math.inf, room()), (0.15, 0.8, math.inf, room((-30, 3))), (0.05, 0.5, 0, room())],
    ids=['a post', 'a pillar before open space', 'a driver that sends 0'],
)
def test_a_post_that_goes_silent_near_a_lidar_stays(radius_m, silent_within_m, no_return, walls):
    post = Post(-2.2 + 0.03j, radius_m, TALL, Finish(holes_within_m=silent_within_m))
    spec = replace(LIDARS['rplidar'], no_return=no_return)
    loop = started(robot_with(further=lidar(spec)), *walls, post)
    loop.drive(Velocity(x=-0.5), 9)
    assert (contacts(loop), x_m(loop) < -1.5) == ([], True)


@pytest.mark.parametrize(
    ('model', 'side', 'past_m', 'radius_m'),
    [
        ('clean', 1, 0.2, 0.03),
        ('active stereo', -1, 0.35, 0.03),
        ('structured light', 1, 0.3, 0.05),
    ],
)
def test_a_long_robot_does_not_spin_into_the_far_side_of_a_post(model, side, past_m, radius_m):
    post = Post(complex(2, side * (0.3 + 0.14 + radius_m)), radius_m, TALL)
    loop = started(robot_with(LONG, model=model), *room(), post)
    loop.drive(AHEAD, 6, lambda: x_m(loop) > 1.85 + past_m)
    loop.drive(ZERO, 1)
    loop.drive(Velocity(yaw=side), 4)
    assert (contacts(loop), x_m(loop) > 1.7) == ([], True)


def at_a_door(body, slides_m, way, **robot):
    """Wait at a door, and push on while its leaf slides until its edge is this far off centre."""
    half_m = body.half_width_m + 0.25
    door = Door(body.front_m + 1.2, (-half_m, half_m), (way,), 0.5)
    fixed = (*room(), *door.jambs)
    loop = started(robot_with(body, **robot), *fixed, *door.leaves(0))
    loop.drive(AHEAD, 4)
    opens_s, stops_s = loop.now_s, (half_m + slides_m) / door.speed_mps

    def slide():
        loop.world.solids = (*fixed, *door.leaves(min(loop.now_s - opens_s, stops_s)))

    loop.drive(AHEAD, stops_s + 4, slide)
    return loop


@pytest.mark.parametrize(('way', 'short_m'), [(1, 0.06), (-1, 0.06), (1, 0.15), (-1, 0.02)])
def test_a_wide_robot_rests_at_a_door_that_stops_short_of_clearing_it(way, short_m):
    loop = at_a_door(WIDE, WIDE.half_width_m - short_m, way, model='active stereo')
    assert (contacts(loop), loop.decision.sent) == ([], ZERO)


@pytest.mark.parametrize('way', [1, -1])
def test_a_wide_robot_drives_through_a_door_that_opens_fully(way):
    loop = at_a_door(WIDE, 1, way, model='active stereo')
    assert (contacts(loop), x_m(loop) > 1.3) == ([], True)


def test_a_wide_robot_does_not_guess_at_a_door_that_it_is_too_near_to_see_whole():
    door = Door(WIDE.front_m + 1, (-0.65, 0.65), (1,), 0.5)
    loop = started(robot_with(WIDE), *room(), *door.jambs, *door.leaves(0))
    loop.change('robot.footprint', '[[0.4, 0.2], [0.4, -0.2], [-0.4, -0.2], [-0.4, 0.2]]')
    loop.drive(AHEAD, 4)
    loop.change('robot.footprint', robot_with(WIDE).parameters()['robot.footprint'])
    opens_s = loop.now_s

    def slide():
        loop.world.solids = (*room(), *door.jambs, *door.leaves(min(loop.now_s - opens_s, 1.98)))

    loop.drive(AHEAD, 6, slide)
    assert (contacts(loop), loop.decision.limit.cause) == ([], 'memory')


@pytest.mark.parametrize('miss_share', [0, 0.5], ids=['it is hit', 'it flickers'])
def test_a_tables_leg_does_not_take_away_the_corner_of_its_top(miss_share):
    top, leg = Box((1.8, 2.6), (0.1, 1), (0.6, 0.64)), Post(1.86 + 0.3j, 0.025, (0, 0.6))
    robot = robot_with(pitch_deg=15, faults=Faults(thin_miss_share=miss_share, veil_share=0.2))
    loop = started(robot, *room(), top, leg)
    loop.drive(AHEAD, 7)
    assert (contacts(loop), x_m(loop) > 1.2) == ([], True)


def test_a_clouds_false_far_points_do_not_wear_away_what_is_inside_its_minimum_range():
    cloud = Cloud(Camera(LENS, REAR, SensorSpec('active stereo', 0.3, imager_width=424)))
    loop = started(robot_with(further={'cloud': cloud}), *room(), Box((-1.2, -0.9), (-1, 1), TALL))
    loop.drive(Velocity(x=-0.5), 5)
    assert (contacts(loop), x_m(loop) < -0.3) == ([], True)


def test_a_black_box_that_passes_the_edge_of_the_view_on_a_curve_is_remembered():
    box = Box.at(1.5 + 0.62j, 0.2 + 0.2j, (0, 0.2), finish=DARK)
    loop = started(robot_with(height_m=0.25, model='active stereo'), *room(), box)
    loop.drive(Velocity(x=0.8, yaw=0.35), 4)
    assert (contacts(loop), loop.decision.sent) == ([], ZERO)
