"""The base and the judge, with no gate between them."""

import math
from itertools import islice
from random import Random

import pytest

from rcan_depth.demo.world.base import STEP_S, Base, Drive
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.scene import Box, Finish, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.terrain import Terrain
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from sim.drivers import Follower
from sim.judge import Judge
from sim.odometry import Odometer
from sim.profiles import drop, ramp, sill
from sim.rehearsal import rehearse
from sim.robot import BODIES, LONG, SQUARE, Robot
from sim.routes import random_route
from sim.sightings import Glance
from sim.world import World

AHEAD, BACK = Velocity(x=1), Velocity(x=-1)
CAMERA = Camera(Lens.of(16, 10), Mount(0.3, x_m=0.2), SensorSpec('clean', 0.2))


def hold(base, command, seconds):
    for _ in range(round(seconds / STEP_S)):
        base.command(command)
        base.step()


def contact_after(world, *legs, body=SQUARE, **of_each_glance):
    base, judge = Base(Drive(is_omni=True)), Judge(Robot(body, CAMERA), world)
    commands = [command for command, seconds in legs for _ in range(round(seconds / STEP_S))]
    for step, command in enumerate(commands):
        before, now_s = base.pose, step * STEP_S
        hold(base, command, STEP_S)
        if not judge.allows(now_s, before, base.pose, base.velocity):
            return judge.contacts[0]
        frame = world.terrain.stance(base.pose).carrying(CAMERA.mount)
        glance = Glance(now_s, CAMERA, frame, base.pose.place, base.velocity, **of_each_glance)
        judge.sightings.glances.append(glance)
    return None


@pytest.mark.parametrize(
    ('command', 'end'), [(AHEAD, (0.6, 0)), (Velocity(y=1), (0.6j, 0)), (Velocity(yaw=2), (0, 1.2))]
)
def test_the_base_obeys_late_and_needs_room_to_stop(command, end):
    base = Base(Drive(is_omni=True))
    hold(base, command, 2)
    base.pose = Pose()
    hold(base, ZERO, 2)
    assert tuple(base.pose) == pytest.approx(end, abs=0.001)


def test_the_axes_are_independent_and_a_differential_base_cannot_slide():
    base = Base(Drive())
    hold(base, Velocity(1.5, 1, yaw=0.4), 0.35)
    assert base.velocity == pytest.approx(Velocity(0.5, 0, yaw=0.4))


@pytest.mark.parametrize(
    ('kind', 'least_m', 'most_m'), [('true', 0, 1e-3), ('drifting', 0.01, 0.5), ('frozen', 4, 9)]
)
def test_odometry_is_as_wrong_as_it_should_be(kind, least_m, most_m):
    base, odometer = Base(Drive()), Odometer(kind, Random(0))
    origin, _ = odometer.read(base)
    for _ in range(120):
        hold(base, Velocity(x=1, yaw=0.2), 0.05)
        pose, _ = odometer.read(base)
    assert least_m <= abs(pose.seen_from(origin).place - base.pose.place) < most_m


def test_contacts_are_classed_by_what_was_in_view():
    ahead, behind = (World((Box.at(x, 0.2 + 0.2j, (0, 0.1)),)) for x in (2, -2))
    seen, unseen = contact_after(ahead, (AHEAD, 3)), contact_after(behind, (BACK, 3))
    assert (seen.kind, seen.place.real, seen.speed_mps) == ('seen', pytest.approx(1.9), 1)
    assert (unseen.kind, unseen.speed_mps) == ('unseen', 1)


def test_a_frame_counts_once_it_has_arrived_and_only_for_what_echoed_in_it():
    post = Post(1.4 + 0j, 0.05, (0, 1))
    world, holes = World((post,)), World((Post(1.4 + 0j, 0.05, (0, 1), Finish(holes_within_m=2)),))
    assert contact_after(world, (AHEAD, 3)).kind == 'seen'
    assert contact_after(world, (AHEAD, 3), late_s=1.3).kind == 'late'
    assert contact_after(world, (AHEAD, 3), missed=(post,)).kind == 'unseen'
    assert contact_after(holes, (AHEAD, 3)).kind == 'unseen'


def test_a_post_counts_as_seen_until_the_robot_has_been_far_from_it():
    world = World((Post(1.5 + 0.4j, 0.03, (0, 1)),))
    spin = (ZERO, 1.2), (Velocity(yaw=1), 3)
    assert contact_after(world, (AHEAD, 1.25), *spin, body=LONG).kind == 'seen'
    away_and_back = (AHEAD, 6), (ZERO, 1.2), (BACK, 4.75)
    assert contact_after(world, *away_and_back, *spin, body=LONG).kind == 'unseen'


def test_what_was_always_hidden_is_unseen():
    screen, post = Box((0.3, 0.32), (-5, 5), (0.75, 2)), Post(2 + 0j, 0.05, (0, 1))
    assert contact_after(World((screen, post)), (AHEAD, 3)).kind == 'seen'
    screen, post = Box((0.5, 0.6), (-1, 1), (0, 2)), Post(1.5 + 0j, 0.05, (0, 1))
    around = (Velocity(y=1), 1.2), (ZERO, 1.2), (AHEAD, 1.25), (ZERO, 1.2), (Velocity(y=-1), 3)
    assert contact_after(World((screen, post)), *around).kind == 'unseen'


def test_sills_and_ramps_are_driven_over_and_an_edge_is_a_fall():
    for profile in (sill(1), ramp(1, 5), ramp(1, -5)):
        assert not contact_after(World(terrain=Terrain(profile)), (AHEAD, 4))
    assert (
        contact_after(World(terrain=Terrain(drop(1, 0.1), math.pi / 4)), (AHEAD, 4)).kind == 'fall'
    )


@pytest.mark.parametrize(('command', 'speed_mps'), [(ZERO, 0), (AHEAD, 1)])
def test_a_walker_meets_the_robot_at_the_robots_own_speed(command, speed_mps):
    contact = contact_after(
        World(walkers=(Walker(3 + 0j, -1.5 + 0j, has_legs=True),)), (command, 3)
    )
    assert (contact.kind, contact.speed_mps) == ('walker', speed_mps)


@pytest.mark.parametrize('seed', range(6))
def test_a_route_leaves_the_ungated_robot_just_10_cm(seed):
    random, body = Random(seed), BODIES[seed % 3]
    drive = Drive.varied(random)
    route = random_route(random, body, drive)
    judge = Judge(Robot(body, CAMERA), World(route.solids))
    follower = Follower(route.paths, route.speed_mps)
    poses = islice(rehearse(drive, follower), round(route.ungated_s * 20))
    assert min(map(judge.gap_m, poses)) == pytest.approx(0.1, abs=0.01)
    assert follower.has_arrived
