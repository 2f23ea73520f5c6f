"""Everyday things that must not stop the robot, or not for long."""

import cmath
import math
from dataclasses import replace
from itertools import count, groupby
from random import Random

import numpy as np
import pytest
from support.closed_loop import (
    LENS,
    REAR,
    contacts,
    lidar,
    obstacles_near,
    robot_with,
    room,
    sent_mps,
    started,
    status,
    x_m,
)

from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import Lidar, LidarSpec
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.terrain import FLAT, Terrain
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from rcan_depth.observation import MAIN
from sim.doors import Door
from sim.faults import Faults
from sim.profiles import drop
from sim.ranging import LIDARS, Cloud, Sonar
from sim.robot import LONG, ROUND, SQUARE
from sim.rooms import TALL, furnished_room

AHEAD, BACK = Velocity(x=0.5), Velocity(x=-0.5)
MOMENT_S = 0.5
FLT_MAX = float(np.finfo(np.float32).max)


def assert_drives_on_within_2_s(loop, free_s, past_m, move=bool):
    loop.drive(AHEAD, free_s + 2 - loop.now_s, move)
    assert loop.base.velocity.x > 0.1, loop.log[-1]
    assert loop.drive(AHEAD, 4, lambda: move() or x_m(loop) > past_m), loop.log[-1]
    assert contacts(loop) == []


def longest_braking_s(loop):
    runs = groupby(loop.log, lambda moment: moment.sent.x < 0.95 * moment.asked.x)
    return max((len(list(run)) / 20 for is_braking, run in runs if is_braking), default=0)


def once(change):
    """Return a tamperer that changes the next frame or message alone."""
    calls = count()
    return lambda data: next(calls) or change(data)


@pytest.mark.parametrize(
    ('ways', 'speed_mps', 'recess_m', 'further'),
    [((1,), 0.6, 0, dict), ((-1, 1), 0.07, 0.06, dict), ((-1, 1), 0.6, 0, lidar)],
    ids=['one leaf', 'two slow, recessed leaves', 'with a lidar'],
)
def test_it_drives_through_a_door_that_slides_open(ways, speed_mps, recess_m, further):
    door = Door(1.3, (-0.45, 0.45), ways, speed_mps, recess_m=recess_m)
    fixed = (*room(), *door.jambs)
    loop = started(robot_with(further=further()), *fixed, *door.leaves(0))
    loop.drive(AHEAD, 4)
    opens_s = loop.now_s

    def slide():
        loop.world.solids = (*fixed, *door.leaves(loop.now_s - opens_s))

    to_slide_m = 0.23 if len(ways) == 2 else 0.68  # beyond the body and its side margin
    assert_drives_on_within_2_s(loop, opens_s + to_slide_m / door.speed_mps, 1.5, slide)


@pytest.mark.parametrize(
    ('has_legs', 'y_m', 'further'),
    [(False, 0, dict), (True, -0.15, dict), (True, 0.1, lidar)],
    ids=['a column', 'legs', 'with a lidar'],
)
def test_it_drives_on_when_someone_who_stood_there_from_the_start_steps_aside(
    has_legs, y_m, further
):
    person = Walker(complex(1.4, y_m), 0j, has_legs, ((7, 1j), (8.2, -1j)), facing_rad=0)
    loop = started(robot_with(further=further()), *room(), walkers=(person,))
    assert_drives_on_within_2_s(loop, 7.25 + 0.43 - y_m, 1.5)


@pytest.mark.parametrize(
    ('leader', 'wait_s'),
    [
        (Walker(1.05 + 0j, 0.9 + 0j, has_legs=True), 0),
        (Walker(1.6 + 0j, 0j, changes=((0.9, 0.9 + 0j),)), 0.8),
    ],
    ids=['legs that are under way', 'a column that sets off'],
)
def test_it_keeps_up_with_someone_ahead(leader, wait_s):
    """Either is 1.2 m ahead of the bumper once the robot is up to speed."""

    def driven_m(*walkers):
        loop = started(robot_with(), *room((-2, 12)), walkers=walkers, wait_s=wait_s)
        loop.drive(Velocity(x=0.9), 3.5)
        return x_m(loop)

    assert driven_m(leader) >= 0.98 * driven_m()


@pytest.mark.parametrize('range_m', [0.25, 0.32, 1.0])
def test_one_false_beam_a_second_costs_a_moments_braking_at_most(range_m):
    loop, scans = started(robot_with(further=lidar()), *room()), count(1)

    def add_dust(scan):
        if next(scans) % 10 == 0:
            scan.ranges[180] = range_m

    loop.tamper['lidar'] = add_dust
    loop.drive(AHEAD, 2.8)
    assert 'protective_stop' not in loop.events
    assert longest_braking_s(loop) <= MOMENT_S


@pytest.mark.parametrize('range_m', [0.21, 0.3])
def test_a_blob_in_one_frame_costs_a_moments_braking_at_most(range_m):
    loop, side = started(robot_with(), *room()), round(0.04 * LENS.fx / range_m)
    loop.drive(Velocity(x=0.8), 1.2)
    loop.tamper[MAIN] = once(lambda codes: codes[40:, 70:][:side, :side].fill(1000 * range_m))
    loop.drive(Velocity(x=0.8), 1.5)
    assert 'protective_stop' not in loop.events
    assert longest_braking_s(loop) <= MOMENT_S


@pytest.mark.parametrize('command', [Velocity(x=0.8), BACK], ids=['ahead', 'back'])
def test_two_false_beams_in_every_scan_cost_little_time(command):
    random = np.random.default_rng(0)

    def add_dust(scan):
        scan.ranges[random.integers(360, size=2)] = random.uniform(0.25, 1, 2)

    def seconds_to_drive(**tamper):
        loop = started(robot_with(further=lidar()), *room(), tamper=tamper)
        start_s = loop.now_s
        loop.drive(command, 6, lambda: abs(x_m(loop)) > 3.5 * abs(command.x))
        return loop.now_s - start_s

    assert seconds_to_drive(lidar=add_dust) <= 1.3 * seconds_to_drive()


@pytest.mark.parametrize('command', [Velocity(x=0.8), BACK], ids=['ahead', 'back'])
def test_two_false_beams_in_every_scan_cause_no_protective_stop(command):
    robot = robot_with(further=lidar(), faults=Faults(false_beams_hz=20), lens=Lens.of(80, 47))
    loop = started(robot, *room((-30, 30)))
    loop.drive(command, 20)
    assert ('protective_stop' in loop.events, abs(x_m(loop)) > 10 * abs(command.x)) == (False, True)


@pytest.mark.parametrize('heading_deg', [90, 180, -30])
def test_a_twist_in_the_odom_frame_is_named_and_causes_no_stop(heading_deg):
    loop = started(robot_with(further=lidar()), *room(y=(-0.45, 0.45)), wait_s=0)
    read = loop.odometer.read
    loop.odometer._pose = Pose(0j, math.radians(heading_deg))

    def read_as_a_legged_robot(base):
        pose, twist = read(base)
        linear = twist.linear * cmath.rect(1, pose.heading_rad)
        return pose, twist._replace(x=linear.real, y=linear.imag)

    loop.odometer.read = read_as_a_legged_robot
    loop.drive(ZERO, 0.8)
    loop.drive(Velocity(x=0.8), 3)
    assert ('protective_stop' in loop.events, loop.decision.sent.x) == (False, 0.8)
    assert 'twist is in the odom frame' in status(loop)


@pytest.mark.parametrize(
    ('body', 'turn_error', 'further'),
    [(SQUARE, 0.2, dict), (ROUND, -0.2, dict), (LONG, 0.2, lidar)],
    ids=['square', 'round, counting too little', 'long, with a lidar'],
)
def test_it_turns_round_in_a_corridor_although_odometry_miscounts_the_turn(
    body, turn_error, further
):
    half_m = body.reach_m + 0.15
    robot = robot_with(body, further=further(), faults=Faults(turn_error=turn_error))
    loop = started(robot, *room((-4, 4), (-half_m, half_m)))
    loop.drive(AHEAD, 1.8)

    def turn_and_leave(_, pose):
        off_rad = math.pi - pose.heading_rad
        return Velocity(x=0.5 * (abs(off_rad) < 0.05), yaw=min(2 * off_rad, 1))

    assert loop.drive(turn_and_leave, 10, lambda: x_m(loop) < 0), loop.log[-1]
    assert contacts(loop) == []


@pytest.mark.parametrize('specks', [0, 5])
def test_speckle_in_a_raw_stereo_cloud_does_not_hold_it(specks):
    cloud = Cloud(Camera(LENS, REAR, SensorSpec('active stereo', 0.2, imager_width=424)))
    random = np.random.default_rng(0)

    def add_specks(message):
        """Add to the camera's own false matches."""
        points = message.data.view('<f4').reshape(-1, 4)
        for index in random.integers(len(points), size=specks):
            points[index] *= min(random.uniform(0.25, 1) / points[index, 0], 1)

    loop = started(robot_with(further={'cloud': cloud}), *room(), tamper={'cloud': add_specks})
    assert loop.drive(Velocity(x=-0.3), 5, lambda: x_m(loop) < -1), loop.log[-1]


@pytest.mark.parametrize('pitch_deg', [1, -1])
def test_a_box_that_a_pitched_lidar_saw_goes_when_it_is_taken_away(pitch_deg):
    """The robot turns meanwhile, so that the lidar's plane no longer passes where it did."""
    box = Box((-2.3, -2), (-0.3, 0.3), (0, 0.5))
    loop = started(robot_with(further=lidar(pitch_deg=pitch_deg)), *room(), box)
    loop.drive(Velocity(yaw=1.2), 1.4)
    assert obstacles_near(loop, -2, 0.4)
    loop.world.solids = room()
    loop.drive(ZERO, 2)
    assert obstacles_near(loop, -2, 0.4) == 0


@pytest.mark.parametrize('code', [0.006, 65.533])
def test_a_passer_by_goes_where_a_hokuyo_then_sends_a_code(code):
    hokuyo = LidarSpec(720, -0.75 * math.pi, 1.5 * math.pi, 0.02, 5.6, no_return=code)
    hall, person = room((-20, 3), (-1.5, 1.5)), Post(-0.9 + 0j, 0.15, TALL)
    loop = started(robot_with(further=lidar(hokuyo, yaw_deg=180)), *hall, person)
    assert obstacles_near(loop, person.place, 0.3)
    loop.world.solids = hall
    loop.drive(ZERO, 2)
    assert obstacles_near(loop, person.place, 0.3) == 0


@pytest.mark.parametrize('reading', [-math.inf, 0.005])
def test_a_way_is_free_again_after_one_range_that_was_too_near(reading):
    loop = started(robot_with(lens=Lens.of(80, 47), frame_hz=4, further={'sonar': Sonar(REAR)}))
    loop.drive(ZERO, 0.5)
    loop.tamper['sonar'] = once(lambda message: setattr(message, 'range', reading))
    loop.drive(ZERO, 20)
    assert loop.drive(BACK, 2, lambda: x_m(loop) < -0.3), loop.log[-1]


@pytest.mark.parametrize('reading', [FLT_MAX, 3.01])
def test_a_range_beyond_its_maximum_is_clear(reading):
    tamper = {'sonar': lambda message: setattr(message, 'range', reading)}
    loop = started(robot_with(further={'sonar': Sonar(REAR)}), *room(), tamper=tamper)
    assert loop.gate.report(loop.now).errors == []
    assert loop.drive(BACK, 2, lambda: x_m(loop) < -0.3), loop.log[-1]


@pytest.mark.parametrize(
    ('strip', 'depth_mm'),
    [(np.s_[:, :5], 250), (np.s_[:, -5:], 300)],
    ids=['left', 'right'],
)
def test_near_depth_along_the_border_does_not_slow_it_unless_the_status_names_mask(strip, depth_mm):
    tamper = {MAIN: lambda codes: codes[strip].fill(depth_mm)}
    loop = started(robot_with(lens=Lens.of(320, 188)), *room(), tamper=tamper)
    loop.drive(AHEAD, 4)
    assert sent_mps(loop, 0.8).mean() > 0.45 or 'mask' in status(loop), loop.log[-1]


@pytest.mark.parametrize(('driver', 'yaw'), [('rplidar', 1.2), ('lds-01', -1.2)])
def test_nothing_seems_to_move_while_the_robot_turns_under_a_slow_lidar(driver, yaw):
    robot = robot_with(further=lidar(LIDARS[driver]), faults=Faults(lidar_turn_s=0.18))
    loop, movers = started(robot, *furnished_room(Random(1), 0.7)), []
    for _ in range(25):
        loop.drive(Velocity(yaw=yaw), 0.2)
        movers += loop.gate.surroundings(loop.now)['moving']
    assert (len(movers), abs(loop.base.pose.heading_rad) > 4) == (0, True)


@pytest.mark.parametrize(('side', 'after_s'), [(1, 1.5), (-1, 1.45)])
def test_one_wild_twist_as_the_heading_passes_pi_is_ignored(side, after_s):
    """Someone approaches, still too far off to be a reason to brake."""
    walker = Walker(3.8 + 0j, -0.5 + 0j)
    loop = started(robot_with(further=lidar()), *room(), walkers=(walker,), wait_s=0)
    read, command = loop.odometer.read, Velocity(x=0.4, yaw=side * 0.05)
    first, headings_rad, wild_s = read(loop.base)[0], [side * math.pi], []
    origin = Pose(0j, side * math.pi - command.yaw * after_s)

    def read_as_a_turtlebot_3(base):
        pose, velocity = read(base)
        place, heading_rad = origin.then(pose.seen_from(first))
        headings_rad.append(math.remainder(heading_rad, math.tau))
        if abs(step_rad := headings_rad[-1] - headings_rad[-2]) > math.pi:
            velocity = velocity._replace(yaw=step_rad / 0.05)
            wild_s.append(loop.now_s)
        return Pose(place, headings_rad[-1]), velocity

    loop.odometer.read = read_as_a_turtlebot_3
    loop.drive(command, 2.4)
    assert {m.limit.cause for m in loop.log if m.at_s >= wild_s[0]} == {''}


@pytest.mark.parametrize('driver', ['rplidar', 'sick'])
def test_the_refusal_of_a_scan_without_any_echo_names_open_space(driver):
    spec = replace(LIDARS[driver], no_return=math.inf)
    loop = started(robot_with(further=lidar(spec, yaw_deg=180)))
    loop.drive(BACK, 0.3)
    assert loop.decision.sent == ZERO
    assert 'open_space' in loop.decision.limit.reason


@pytest.mark.parametrize('depth_m', [0.1, 1.2])
def test_a_forget_drops_a_remembered_drop_that_is_false_or_says_why_not(depth_m):
    loop = started(robot_with(pitch_deg=5))
    loop.world.terrain = Terrain(drop(1.5, depth_m))
    loop.drive(AHEAD, 4.5)
    loop.world.terrain = FLAT
    loop.drive(AHEAD, 1)
    assert x_m(loop) < 1.3
    loop.request('forget')
    refusal = loop.decision.refusal
    loop.drive(ZERO, 0.2)
    assert refusal or loop.drive(AHEAD, 4, lambda: x_m(loop) > 1.6), loop.log[-1]


@pytest.mark.parametrize('top_row', [70, 76])
def test_a_glint_on_the_floor_in_one_frame_costs_a_moments_braking_at_most(top_row):
    loop = started(robot_with(), *room())
    loop.drive(Velocity(x=0.8), 1.5)
    loop.tamper[MAIN] = once(lambda codes: codes[top_row : top_row + 10, 65:95].fill(0))
    loop.drive(Velocity(x=0.8), 4)
    assert 'protective_stop' not in loop.events
    assert 0 < longest_braking_s(loop) <= MOMENT_S


@pytest.mark.parametrize('yaw', [0, 0.02, -0.02])
def test_a_slight_correction_beside_unseen_floor_is_no_slower_than_going_straight(yaw):
    loop = started(robot_with(), *room((-9, 9), (-9, 9)))
    loop.drive(Velocity(x=0.3, yaw=0.5), 1.5)
    loop.drive(Velocity(x=0.8, yaw=yaw), 2.5)
    assert loop.decision.sent.x == pytest.approx(0.8)


def test_the_posts_around_a_lidar_do_not_hold_it_in_open_space():
    posts = [Post((0.1 + 0.1j) * 1j**n, 0.005, (0, 0.5)) for n in range(4)]
    spec = replace(LIDARS['rplidar'], no_return=0.0)
    further = {'lidar': Lidar(Mount(0.2), spec, 0, posts)}
    loop = started(robot_with(further=further), *room((-30, 3), (-2, 2)))
    assert loop.drive(BACK, 4, lambda: x_m(loop) < -1), loop.log[-1]


def test_a_camera_and_a_lidar_do_not_pull_the_heading_to_and_fro():
    faults = Faults(turn_error=0.08, turn_slip=0.04, jitter_s=0.03, lidar_turn_s=0.2)
    loop = started(robot_with(further=lidar(), faults=faults), *furnished_room(Random(2), 0.7))
    errors_rad = []

    def note_error():
        believed = loop.gate._brake.world.trusted.robot
        errors_rad.append(believed.heading_rad - loop.base.pose.heading_rad)

    for yaw in (1.5, -1.5, 1.5):
        loop.drive(Velocity(yaw=yaw), 1.5, note_error)
    assert np.abs(np.diff(errors_rad)).max() < 0.15
