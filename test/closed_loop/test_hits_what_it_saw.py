"""What a sensor has shown must stop the robot, however poorly it shows it afterwards."""

import math
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from support.closed_loop import contacts, lidar, robot_with, room, sent_mps, started, x_m

from rcan_depth.demo.world.scene import Box, Finish, Flicker, Post
from rcan_depth.demo.world.walker import Walker
from rcan_depth.gate.items import Restore
from rcan_depth.geometry import ZERO, Pose, Velocity
from rcan_depth.observation import MAIN
from sim.faults import Faults
from sim.ranging import LIDARS
from sim.robot import LONG, SQUARE
from sim.rooms import TALL
from sim.scenarios.trial import AT_REST_MPS, drive_to_rest

SLOW_MPS = 0.3


def assert_rests_short(loop, command, within_m=0.6):
    has_rested = drive_to_rest(loop, command, 10)
    assert contacts(loop) == []
    assert has_rested, loop.log[-1]
    assert loop.gap_m < within_m, loop.log[-1]


@pytest.mark.parametrize(('every', 'shows_behind'), [(2, False), (3, True), (4, False)])
def test_it_rests_short_of_a_leg_that_echoes_in_one_scan_of_a_few(every, shows_behind):
    finish = Finish(flicker=Flicker(every, shows_behind=shows_behind))
    loop = started(robot_with(further=lidar()), *room(), Post(-1.5 + 0.05j, 0.02, TALL, finish))
    assert_rests_short(loop, Velocity(x=-0.6))


@pytest.mark.parametrize(('miss_share', 'side'), [(0.2, 1), (0.4, -1)])
def test_a_thin_post_that_some_frames_miss_outlasts_the_minimum_range(miss_share, side):
    post = Post(1.2 + 0.1j * side, 0.012, TALL)
    loop = started(robot_with(faults=Faults(thin_miss_share=miss_share)), *room(), post)
    loop.drive(Velocity(x=0.6), 3)
    for yaw in (0.24, -0.24, 0.24):
        loop.drive(Velocity(x=0.4, yaw=side * yaw), 1.5)
    assert (contacts(loop), x_m(loop) > 0.7) == ([], True)


@pytest.mark.parametrize(('height_m', 'model'), [(0.35, 'clean'), (0.35, 'active stereo')])
def test_it_rests_short_of_a_shelf_on_a_wall_that_has_left_the_top_of_the_view(height_m, model):
    robot = robot_with(replace(SQUARE, height_m=1), height_m=height_m, pitch_deg=20, model=model)
    loop = started(robot, *room((-1, 4)), Box((3.72, 4), (-0.6, 0.6), (0.8, 0.84)))
    assert_rests_short(loop, Velocity(x=0.8))


@pytest.mark.parametrize(
    ('y_m', 'model', 'radius_m'),
    [(0, 'clean', 0.04), (0.12, 'active stereo', 0.04), (0, 'clean', 0.2)],
)
def test_it_rests_short_of_a_pole_that_turns_into_holes_nearby(y_m, model, radius_m):
    pole = Post(complex(2.2, y_m), radius_m, TALL, Finish(holes_within_m=1))
    loop = started(robot_with(model=model), *room(), pole, preset='mobile_base')
    assert_rests_short(loop, Velocity(x=0.6))


@pytest.mark.parametrize(('frame_hz', 'parity'), [(15, 0), (30, 0), (30, 1)])
def test_the_output_is_steady_before_a_thing_that_is_unknown_in_every_other_frame(frame_hz, parity):
    frames = count(parity)

    def hide(codes):
        if next(frames) % 2:
            codes[:, 72:88] = 0

    robot, pole = robot_with(frame_hz=frame_hz), Post(1 + 0j, 0.04, TALL)
    given = {'floor.track': False}  # or the hidden floor would be what stops the robot
    loop = started(robot, *room(), pole, preset='mobile_base', tamper={MAIN: hide}, given=given)
    loop.drive(Velocity(x=1.5), 1.5)
    assert np.diff(sent_mps(loop, 0.8)).max() < 0.1


@pytest.mark.parametrize('side', [1, -1])
def test_a_drop_keeps_its_margin_while_a_wall_is_close_on_the_other_side(side):
    # Points as a stored checkpoint has them: x, y, kind, error, viewer, height and range.
    drop = [(600, side * 260, 1000, 100, -1000, 0, 1000)]
    wall = [(x, side * -210, 0, 5, -1000, 300, 1000) for x in range(-200, 200, 20)]

    def allowed_mps(points):
        loop = started(robot_with(), preset='mobile_base')
        columns = np.transpose(points).tolist()
        brake = {'velocity': list(ZERO), 'points_mm': columns, 'covered_mm': [[], []]}
        loop.gate.step(loop.now, Restore(loop.gate.checkpoint(loop.now) | {'brake': brake}))
        loop.drive(Velocity(x=1.5), 0.05)
        return loop.decision.sent.x

    assert allowed_mps(drop + wall) <= allowed_mps(drop) < 1


def cropped_behind(value):
    """Return a robot, and what blanks the rear quarter of each of its scans."""

    def crop(scan):
        scan.ranges[135:225] = scan.range_max + 1 if value == 'range_max + 1' else math.nan

    spec = replace(LIDARS['rplidar'], no_return=math.nan)
    return robot_with(further=lidar(spec, yaw_deg=180)), {'lidar': crop}


@pytest.mark.parametrize('value', ['NaN', 'range_max + 1'])
def test_a_sector_that_is_cropped_from_every_scan_is_unseen(value):
    robot, tamper = cropped_behind(value)
    loop = started(robot, *room(), tamper=tamper)
    loop.drive(Velocity(x=-1), 2)
    assert -sent_mps(loop, 1.5).min() <= SLOW_MPS * 1.01


@pytest.mark.parametrize('value', ['NaN', 'range_max + 1'])
def test_a_sector_that_is_cropped_from_every_scan_erases_nothing(value):
    robot, tamper = cropped_behind(value)
    post = Post(-1 + 0j, 0.1, TALL)
    loop = started(robot, *room(), post, tamper=tamper, pose=Pose(0j, math.pi / 2))
    loop.drive(lambda _, pose: Velocity(yaw=max(-3 * pose.heading_rad, -1)), 2.8)
    assert_rests_short(loop, Velocity(x=-0.5))


class Cart(Walker):
    def solids(self, now_s):
        return [Box.at(self.place(now_s), 0.6 + 2.2j, (0, 1.2))]


@pytest.mark.parametrize(('y_m', 'further'), [(0, dict), (0.6, lidar)])
def test_it_is_at_rest_when_a_wide_cart_rolls_into_it(y_m, further):
    cart = Cart(complex(6, y_m), -1 + 0j)
    loop = started(robot_with(further=further()), *room((-2, 8)), walkers=(cart,))
    loop.drive(Velocity(x=0.8), 6)
    [contact] = loop.judge.contacts
    assert contact.speed_mps <= AT_REST_MPS


@pytest.mark.parametrize(('has_legs', 'further'), [(False, dict), (True, lidar)])
def test_it_does_not_hit_a_box_that_stood_before_the_feet_of_someone_who_has_left(
    has_legs, further
):
    person = Walker(1.5 + 0j, 0j, has_legs, ((4.5, 1j), (5.7, -1j)), facing_rad=0)
    face_m = 1.43 if has_legs else 1.3
    box = Box((face_m - 0.12, face_m - 0.02), (-0.05, 0.05), (0, 0.1))
    loop = started(robot_with(further=further()), *room(), box, walkers=(person,))
    loop.drive(Velocity(x=0.5), 8)
    assert (contacts(loop), x_m(loop) > 0.5) == ([], True)


@pytest.mark.parametrize(('body', 'yaw'), [(SQUARE, 2.0), (LONG, -2.0)], ids=['square', 'long'])
def test_it_spins_slowly_or_not_at_all_with_a_dead_lidar(body, yaw):
    loop = started(robot_with(body, further=lidar()), *room(), preset='mobile_base')
    loop.faults['lidar'] = 'dead'
    loop.drive(ZERO, 0.7)
    loop.drive(Velocity(yaw=yaw), 1)
    assert max(abs(moment.sent.yaw) for moment in loop.log) * body.reach_m <= SLOW_MPS * 1.01


def test_a_passer_by_does_not_take_along_a_table_top_that_is_above_the_view():
    top, person = Box((2, 2.8), (-0.6, 0.6), (0.7, 0.75)), Walker(1.8 - 2.4j, 0.8j)
    loop = started(robot_with(replace(SQUARE, height_m=1)), *room(), top, walkers=(person,))
    loop.drive(Velocity(x=0.6), 1.7)
    loop.drive(ZERO, 3)
    assert_rests_short(loop, Velocity(x=0.5))


@pytest.mark.parametrize('crosses_s', [2.6, 2.9, 3.2])
def test_someone_who_crosses_behind_a_low_box_does_not_take_it_along(crosses_s):
    box, person = Box((2, 2.1), (-0.1, 0.1), (0, 0.12)), Walker(2.3 - 0.6j * crosses_s, 0.6j)
    loop = started(robot_with(height_m=0.6), *room(y=(-4, 4)), box, walkers=(person,))
    loop.drive(Velocity(x=0.5), 7)
    assert (contacts(loop), x_m(loop) > 1) == ([], True)


@pytest.mark.parametrize(('height_m', 'pitch_deg'), [(0.08, 10), (0.15, 0)])
def test_the_front_of_a_deep_low_box_stays_while_its_top_slides_under_the_view(height_m, pitch_deg):
    box = Box((1.3, 1.8), (-0.6, 0.6), (0, height_m))
    loop = started(robot_with(pitch_deg=pitch_deg), *room(), box)
    assert_rests_short(loop, Velocity(x=0.3))


def test_the_camera_does_not_talk_away_a_flickering_leg_that_only_the_lidar_sees():
    leg = Box(
        (1.5, 1.52), (0.04, 0.07), (0.199, 0.201), Finish(flicker=Flicker(4, shows_behind=True))
    )
    loop = started(robot_with(further=lidar()), *room(), leg)
    assert_rests_short(loop, Velocity(x=0.6))


def test_the_lidar_does_not_erase_a_pole_that_only_the_camera_sees():
    def look_through(scan):
        scan.ranges[scan.ranges < 2] = 3

    pole = Post(1.5 + 0j, 0.04, TALL)
    loop = started(robot_with(further=lidar()), *room(), pole, tamper={'lidar': look_through})
    loop.drive(lambda _, pose: Velocity(yaw=min(3 * (math.pi - pose.heading_rad), 1.5)), 3.5)
    assert_rests_short(loop, Velocity(x=-0.4))


@pytest.mark.parametrize('model', ['clean', 'active stereo'])
def test_it_rests_short_of_the_tip_of_a_rod_that_has_left_the_top_of_the_view(model):
    rod = Box((1.5, 4), (-0.02, 0), (0.45, 0.47))
    loop = started(robot_with(pitch_deg=20, model=model), *room((-1, 4)), rod, wait_s=0.5)
    assert_rests_short(loop, Velocity(x=0.6))


@pytest.mark.parametrize('side', [1, -1])
@pytest.mark.parametrize(
    ('aside_m', 'thirds', 'yaw', 'allowed_mps'),
    [
        (0.08, 1, -0.02, 0.1),
        (0.08, 1, 0.02, 0),
        (0.08, 2, -0.02, 0),
        (-0.08, 1, -0.02, 0),
        (0.4, 1, -0.02, 0),
    ],
    ids=['a known wall', 'toward it', 'more than that side', 'the other side', 'a far wall'],
)
def test_it_crawls_on_blind_only_where_the_map_shows_why(side, aside_m, thirds, yaw, allowed_mps):
    def cover(codes):
        codes[:, ::side][:, : thirds * codes.shape[1] // 3 + 1] = 0

    # The wall is beside a slim robot's lane, where it has slipped inside the minimum range.
    slim = replace(SQUARE, corners=tuple(complex(c.real, c.imag / 8) for c in SQUARE.corners))
    wall = Box((0.8, 3), sorted([side * aside_m, side * aside_m * 1.5]), TALL)
    loop = started(robot_with(slim), *room(), wall)
    loop.drive(Velocity(x=0.3), 3)
    loop.tamper[MAIN] = cover
    loop.drive(Velocity(x=0.3, yaw=side * yaw), 0.5)
    assert 'blind' in loop.decision.causes
    assert loop.decision.sent.x == pytest.approx(allowed_mps)
