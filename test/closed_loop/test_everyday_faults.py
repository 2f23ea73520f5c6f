"""Each fault is as large as it is set to be, with no gate to react to it."""

import math
from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np
import pytest

from rcan_depth.demo.world.base import STEP_S, Base, Drive
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.scene import Box, Finish, Flicker, Post, rectangle
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from sim.doors import Door
from sim.faults import Faults
from sim.feed import Feed
from sim.odometry import Odometer
from sim.ranging import LIDARS, Cloud, Sonar
from sim.robot import SQUARE, Robot
from sim.rooms import TALL, walls_around
from sim.scenarios.table import SCENARIOS
from sim.world import World

ROOM = tuple(walls_around(rectangle((-3, 3), (-3, 3)).tolist()))
MOUNT = Mount(1.0)


def camera():
    return Camera(Lens.of(80, 20), MOUNT, SensorSpec('clean'))


def lidar(driver='rplidar', mount=MOUNT):
    return Lidar(mount, replace(LIDARS[driver], noise_m=0, dropout=0))


def feed_of(device, **faults):
    return Feed(device, Robot(SQUARE, camera(), frame_hz=10, faults=Faults(**faults)), [0])


def captures(device, count, *solids, **faults):
    feed, world = feed_of(device, **faults), World((*ROOM, *solids))
    return [feed.capture(world, 0, [Pose()], ZERO) for _ in range(count)]


def ranges_m(capture):
    """Return the middle row of an image or a cloud, a scan, or a range."""
    data = capture.data
    if isinstance(data, np.ndarray):
        return data[10] / 1000
    if hasattr(data, 'fields'):
        return np.frombuffer(data.data, '<f4').reshape(20, 80, 4)[10, :, 0]
    return data.ranges if hasattr(data, 'ranges') else np.array([data.range])


def ahead_m(capture):
    ranges = ranges_m(capture)
    return round(float(np.nan_to_num(ranges[len(ranges) // 2], posinf=0)), 1)


def test_dust_is_a_few_near_returns_for_one_frame():
    scans = captures(lidar(), 300, false_beams_hz=2)
    assert sum((scan.data.ranges <= 1).sum() for scan in scans) == pytest.approx(60, abs=20)
    frames = captures(camera(), 300, blobs_hz=1)
    pixels = [(frame.data <= 1000).sum() for frame in frames]
    assert [count > 0 for count in pixels] == [frame.has_dust for frame in frames]
    assert (np.count_nonzero(pixels), max(pixels) < 100) == (pytest.approx(30, abs=15), True)


@pytest.mark.parametrize('device', [lidar(), camera(), Cloud(camera())])
def test_a_veil_trails_behind_an_edge_and_takes_nothing_from_the_near_side(device):
    post = Post(1 + 0j, 0.1, TALL)
    [true_m] = map(ranges_m, captures(device, 1, post))
    veiled_m = np.array([*map(ranges_m, captures(device, 100, post, veil_share=0.25))])
    is_veil = veiled_m != true_m
    assert is_veil.any(axis=0).sum() == 2
    assert is_veil.sum() == pytest.approx(50, abs=20)
    assert true_m[is_veil.any(axis=0)].min() > 2.9 > veiled_m[is_veil].max()
    assert veiled_m[is_veil].min() > 0.9


@pytest.mark.parametrize('device', [lidar(), camera(), Cloud(camera()), Sonar(MOUNT)])
@pytest.mark.parametrize(('shows_behind', 'else_m'), [(False, 0), (True, 3)])
def test_a_flickering_thing_echoes_in_one_scan_of_three(device, shows_behind, else_m):
    box = Box((1, 1.1), (-1, 1), TALL, Finish(flicker=Flicker(3, shows_behind=shows_behind)))
    taken = captures(device, 6, box)
    assert list(map(ahead_m, taken)) == [else_m, else_m, 1] * 2
    assert [each.glance.missed for each in taken] == [(box,), (box,), ()] * 2


def test_things_flicker_at_random_by_their_finish_or_because_they_are_thin():
    def echoes(post, **faults):
        return sum(ahead_m(each) == 1 for each in captures(lidar(), 200, post, **faults))

    thin, thick = Post(1.03 + 0j, 0.03, TALL), Post(1.1 + 0j, 0.1, TALL)
    assert echoes(thin, thin_miss_share=0.75) == pytest.approx(50, abs=20)
    assert echoes(thick, thin_miss_share=0.75) == 200
    shy = replace(thick, finish=Finish(flicker=Flicker(share=0.25)))
    assert echoes(shy) == pytest.approx(50, abs=20)


@pytest.mark.parametrize('device', [lidar(), camera()])
@pytest.mark.parametrize(('at_m', 'read_m'), [(0.9, 0), (1.1, 1.1)])
def test_a_finish_turns_into_holes_within_its_range(device, at_m, read_m):
    box = Box((at_m, 2), (-1, 1), TALL, Finish(holes_within_m=1))
    assert ahead_m(*captures(device, 1, box, lidar_turn_s=0.1)) == read_m


@pytest.mark.parametrize('driver', LIDARS)
@pytest.mark.parametrize('roll_deg', [0, 180])
def test_each_beam_of_a_turning_lidar_is_true_at_the_time_that_the_scan_gives_it(driver, roll_deg):
    def pose_at(at_s):
        return Pose().driven(Velocity(x=1, yaw=1.2), at_s)

    device = lidar(driver, Mount(1.0, roll_deg=roll_deg, x_m=0.1))
    device.spec = replace(device.spec, max_range_m=12)
    poses = [pose_at(step * STEP_S) for step in range(-19, 1)]
    scan, age_s, *_ = feed_of(device, lidar_turn_s=0.18).capture(World(ROOM), 0, poses, ZERO)
    took_s = scan.time_increment * len(scan.ranges)
    assert scan.scan_time == 0.18
    assert scan.time_increment == pytest.approx(0.18 * abs(scan.angle_increment) / math.tau)
    assert age_s == pytest.approx(0 if driver.startswith('lds') else took_s)
    for beam, range_m in enumerate(scan.ranges.tolist()):
        bearing_rad = (scan.angle_min + beam * scan.angle_increment) * (-1 if roll_deg else 1)
        local = 0.1 + range_m * np.exp(1j * bearing_rad)
        place = pose_at(beam * scan.time_increment - took_s).to_world(local)
        assert max(abs(place.real), abs(place.imag)) == pytest.approx(3, abs=0.002)


def test_a_turning_lidar_meets_a_walker_where_they_are_as_it_passes():
    world = World(walkers=(Walker(-2j, -1j),))
    scan = feed_of(lidar(), lidar_turn_s=0.2).capture(world, 1, [Pose()], ZERO).data
    assert scan.ranges.min() == pytest.approx(3 - 0.15 - 0.2, abs=0.01)


def test_late_frames_come_in_order():
    feed, sent = feed_of(camera(), jitter_s=0.03, stalls_hz=0.5), range(0, 6000, 6)
    due = [feed.arrival(step) for step in sent]
    latencies_s = np.subtract(due, sent) * STEP_S
    assert all(a <= b for a, b in pairwise(due))
    assert (latencies_s.min(), latencies_s.max()) == pytest.approx((0.033, 0.2), abs=0.001)
    assert (latencies_s > 0.09).sum() == pytest.approx(50, abs=20)


@pytest.mark.parametrize('slip', [0, 0.04])
def test_odometry_slips_in_turns(slip):
    faults = Faults(turn_error=0.2, turn_slip=slip)
    base, odometer = Base(Drive()), Odometer('true', Random(0), faults=faults)
    base.velocity, readings = Velocity(yaw=1), []
    for step in range(1000):
        base.pose = Pose(0j, step * 0.05)
        readings.append(odometer.read(base))
    rates = np.diff(np.unwrap([pose.heading_rad for pose, _ in readings])) / 0.05
    assert (rates.mean(), rates.std()) == pytest.approx((1.2, slip), abs=0.012)
    assert rates == pytest.approx([velocity.yaw for _, velocity in readings[1:]])


@pytest.mark.parametrize('ways', [(1,), (-1,), (-1, 1)])
def test_a_door_fills_its_opening_and_then_leaves_all_of_it(ways):
    door = Door(2, (-0.4, 0.5), ways, recess_m=0.05)

    def width_left_m(since_s):
        spans = [np.clip(leaf.y, *door.opening) for leaf in door.leaves(since_s)]
        return 0.9 - np.diff(spans).sum()

    assert list(map(width_left_m, (-1, 0.5, 9))) == pytest.approx([0, 0.25 * len(ways), 0.9])


def test_faults_leave_each_seed_its_robot_and_its_room():
    loops = []

    def start_only(trial):
        loops.append(trial.start(trial.any_robot(), World((Post(trial.random.random(), 1, TALL),))))
        return ''

    for name, with_faults in (('routes', True), ('routes', False), ('wall', True)):
        SCENARIOS[name]._replace(script=start_only).run(4, with_faults=with_faults)
    faulty, sound, mobile_base = (loop.robot for loop in loops)
    assert (faulty.parameters(), faulty.drive) == (sound.parameters(), sound.drive)
    assert loops[0].world == loops[1].world
    assert (faulty.frame_hz, sound.frame_hz) == (30, 10)
    assert faulty.faults != sound.faults == mobile_base.faults == Faults()
