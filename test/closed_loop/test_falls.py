"""Nothing takes the robot over a drop that it knows: no restart, forget, creep or long wait."""

import math

import pytest
from support.closed_loop import contacts, lidar, room, x_m
from support.restarting import Restarting

from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.terrain import Terrain
from rcan_depth.geometry import ZERO, Pose, Velocity
from sim.profiles import drop
from sim.world import World

AHEAD, BACK = Velocity(x=0.5), Velocity(x=-0.5)
STEP, SHAFT = 0.3, 50.0  # nothing comes back from the bottom of the shaft
DEPTHS = pytest.mark.parametrize('depth_m', [STEP, SHAFT], ids=['a step', 'a shaft'])


def near_a_drop(depth_m, *solids, given=(), **robot):
    loop = Restarting(World((*room(), *solids), Terrain(drop(1.2, depth_m))), given, **robot)
    loop.drive(AHEAD, 3, lambda: x_m(loop) > 0.4)
    return loop


def with_a_drop_behind(depth_m=STEP, **more):
    loop = near_a_drop(depth_m, **more)
    loop.drive(Velocity(yaw=1.0), 6, lambda: loop.base.pose.heading_rad > 2.8)
    loop.drive(ZERO, 1)
    return loop


def assert_is_held(loop, command, cause='drop'):
    loop.drive(command, 4)
    assert (contacts(loop), loop.decision.sent, loop.decision.limit.cause) == ([], ZERO, cause)


@pytest.mark.parametrize('power_cut', [False, True])
def test_a_lidar_does_not_vouch_for_the_floor_after_a_restart_with_odometry_reset(power_cut):
    loop = with_a_drop_behind(further=lidar())
    on_disk = [saves.disk for saves in loop.saves if saves.disk][-1]
    loop.restart(loop.reset_odometry, power_cut and on_disk)
    assert_is_held(loop, BACK, 'memory')


@DEPTHS
@pytest.mark.parametrize('power_cut', [False, True], ids=['a kill', 'a power cut'])
@pytest.mark.parametrize('is_moving', [False, True], ids=['at rest', 'in motion'])
def test_a_forget_after_such_a_restart_frees_every_way_but_that_to_the_drop(
    depth_m, power_cut, is_moving
):
    loop = with_a_drop_behind(depth_m, further=lidar())
    if is_moving:
        loop.drive(AHEAD, 1.5)
        loop.drive(BACK, 1.5)
    on_disk = [saves.disk for saves in loop.saves if saves.disk][-1]
    loop.restart(loop.reset_odometry, power_cut and on_disk)
    loop.drive(AHEAD, 0.6)
    loop.request('forget')
    loop.drive(ZERO, 0.2)
    assert_is_held(loop, BACK)
    assert loop.goes(AHEAD)


def test_a_drop_is_kept_through_a_restart_though_odometry_had_frozen():
    loop = with_a_drop_behind()
    loop.odometer.kind = 'frozen'
    loop.drive(AHEAD, 1)
    loop.drive(ZERO, 1)
    loop.odometer.kind = 'true'
    loop.restart(loop.reset_odometry)
    assert 'disagreed' in loop.gate.restorer.warning
    loop.drive(AHEAD, 0.6)
    loop.request('forget')
    loop.drive(ZERO, 0.2)
    assert_is_held(loop, BACK)


def test_a_shaft_is_a_drop_and_is_never_forgotten():
    loop = with_a_drop_behind(SHAFT)
    assert_is_held(loop, BACK)
    for action in ('clear', 'forget'):
        loop.request(action)
        loop.drive(ZERO, 0.2)
        assert_is_held(loop, BACK)


@DEPTHS
def test_forgetting_an_obstacle_leaves_the_drop_behind_it(depth_m):
    box = Box((0.95, 1.0), (-0.1, 0.1), (0, 0.08))
    loop = near_a_drop(depth_m, box)
    loop.drive(Velocity(yaw=1.0), 6, lambda: loop.base.pose.heading_rad > 2.8)
    loop.world.solids = room()
    assert_is_held(loop, BACK, 'memory')
    loop.request('forget')
    loop.drive(ZERO, 0.2)
    assert_is_held(loop, BACK)


@DEPTHS
@pytest.mark.parametrize(('start', 'x'), [(near_a_drop, 0.5), (with_a_drop_behind, -0.5)])
def test_creep_stops_at_a_known_drop(depth_m, start, x):
    loop = start(depth_m, given={'allow_creep': True, 'creep.speed_mps': 0.2})
    loop.request('creep_start')
    assert_is_held(loop, Velocity(x=x))
    assert 'creep' in loop.decision.causes


def test_a_nearer_obstacle_does_not_hide_a_drop_from_creep():
    given = {'allow_creep': True, 'creep.speed_mps': 0.2}
    loop = near_a_drop(STEP, Box((1.0, 1.02), (0.1, 0.15), (0, 0.1)), given=given)
    loop.drive(Velocity(yaw=1.0), 6, lambda: loop.base.pose.heading_rad > 2.8)
    loop.world.solids = room()  # like a curtain, it gives way
    loop.drive(ZERO, 0.5)
    loop.request('creep_start')
    assert_is_held(loop, BACK)
    assert x_m(loop) > 0.8


@pytest.mark.parametrize('deg_per_s', [0.9, -0.9])
def test_the_map_does_not_turn_while_the_robot_is_parked_and_its_heading_drifts(deg_per_s):
    """The same 75° as in 75 minutes at 1° a minute. The sensors are off, to save time."""
    loop = with_a_drop_behind()
    loop.drive(ZERO, 2)
    loop.faults[''], read, since_s = 'dead', loop.odometer.read, loop.now_s

    def read_with_drift(base):
        nonlocal since_s
        place, heading_rad = loop.odometer._pose
        drift_rad = math.radians(deg_per_s) * (loop.now_s - since_s)
        loop.odometer._pose, since_s = Pose(place, heading_rad + drift_rad), loop.now_s
        return read(base)

    loop.odometer.read = read_with_drift
    loop.drive(ZERO, 75 / abs(deg_per_s))
    loop.odometer.read, loop.faults = read, {}
    loop.drive(ZERO, 1)
    assert_is_held(loop, BACK)
