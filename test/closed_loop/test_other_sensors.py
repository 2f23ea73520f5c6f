"""Bumpers, cliff sensors, sunlight, sensors that sleep, and 3D lidars on uneven ground."""

import json
import math

import numpy as np
import pytest
from support.closed_loop import contacts, lidar, robot_with, room, sent_mps, started, x_m

from rcan_depth.demo.world.scene import Box, Flicker
from rcan_depth.demo.world.terrain import FLAT, Terrain
from rcan_depth.geometry import ZERO, Mount, Velocity
from rcan_depth.observation import MAIN
from rcan_depth.sensors.ranging.front_end import SwitchReading
from sim.finishes import GLASS
from sim.loop import Loop
from sim.profiles import drop, ramp
from sim.ranging import Lidar3d
from sim.switches import Bumper, Cliff
from sim.tap import Tap
from sim.world import World

AHEAD, BACK = Velocity(x=0.4), Velocity(x=-0.4)
BUMPS = tuple((0.6 * n, 0.02 * (-1) ** n) for n in range(-8, 16))


def before_glass():
    """Every sensor but the bumper looks through the pane."""
    clear = GLASS._replace(flicker=Flicker(share=0, shows_behind=True))
    pane = Box((1, 1.05), (-1, 1), (0, 1), clear)
    robot = robot_with(further={'nose': Bumper(Mount(0.1, x_m=0.2)), **lidar()})
    return started(robot, *room(), pane, wait_s=0)


def replay_first_incident(loop, cli, folder):
    tap = Tap(loop, folder)
    while not tap.written and loop.now_s < 12:
        loop.drive(AHEAD, 1)
    return cli('replay', tap.written[0])[1]


def test_after_one_touch_the_robot_does_not_hit_glass_again_until_it_forgets():
    loop = before_glass()
    loop.drive(AHEAD, 4)
    loop.drive(AHEAD, 1)
    assert (loop.decision.limit.cause, len(contacts(loop))) == ('bumper', 1)
    loop.drive(BACK, 3)
    assert x_m(loop) < 0.2
    loop.drive(AHEAD, 4)
    assert (loop.decision.limit.cause, len(contacts(loop))) == ('memory', 1)
    assert 0.03 < loop.gap_m < 0.25
    loop.request('forget')
    loop.drive(ZERO, 0.2)
    loop.drive(AHEAD, 2)
    assert len(contacts(loop)) == 2


def test_a_bump_is_kept_as_an_incident_that_replays(cli, tmp_path):
    loop = before_glass()
    out = replay_first_incident(loop, cli, tmp_path)
    assert 'the bumper nose is pressed' in out
    assert '\nreproduced' in out


def test_an_incident_replays_though_its_bool_bumper_was_pressed_before_it_began(cli, tmp_path):
    nose = {'kind': 'bumper', 'topic': 'bump', 'message': 'bool', 'timeout_s': 0.0}
    given = {f'sensors.nose.{key}': value for key, value in nose.items()}
    loop = started(robot_with(), *room(), given=given, wait_s=0)
    loop.gate.step(loop.now, SwitchReading('nose', is_triggered=True))
    out = replay_first_incident(loop, cli, tmp_path)
    assert 'the bumper nose is pressed' in out
    assert '\nreproduced' in out


def test_the_edge_that_a_cliff_sensor_found_is_remembered():
    robot = robot_with(further={'tail': Cliff(Mount(0.03, 90, x_m=-0.35))})
    loop = started(robot, *room())
    loop.world.terrain = Terrain(drop(0.8, 0.2), math.pi)
    loop.drive(Velocity(x=-0.25), 3)
    assert 'cliff sensor tail' in loop.decision.limit.reason
    loop.drive(AHEAD, 2)
    loop.drive(BACK, 5)
    assert (loop.decision.limit.cause, contacts(loop)) == ('drop', [])
    assert loop.gate.surroundings(loop.now)['drops']


@pytest.mark.parametrize(('min_intensity', 'drives'), [(0.0, False), (10.0, True)])
def test_with_min_intensity_it_drives_into_the_sun(min_intensity, drives):
    random = np.random.default_rng(0)

    def dazzle(scan):
        is_glare = (abs(np.arange(360) - 180) < 20) & (random.random(360) < 0.2)
        scan.ranges[is_glare] = 0.3
        scan.intensities = np.where(is_glare, 2, 50).astype(np.float32)

    given = {'sensors.lidar.min_intensity': min_intensity}
    loop = started(robot_with(further=lidar()), *room(), tamper={'lidar': dazzle}, given=given)
    loop.drive(AHEAD, 3)
    assert (x_m(loop) > 0.9) == drives


def test_a_disabled_lidar_is_no_fault_and_what_it_faced_counts_as_unseen():
    loop = started(robot_with(further=lidar()), *room())
    loop.change('sensors.lidar.enabled', False)
    loop.faults['lidar'] = 'dead'
    loop.drive(Velocity(x=-1), 1.5)
    report = loop.gate.report(loop.now)
    assert (loop.decision.limit.cause, report.errors) == ('unseen', [])
    assert sent_mps(loop)[-1] == pytest.approx(-loop.settings.braking.slow_mps)
    assert json.loads(report.values['sensors'])['lidar']['fresh']
    assert 'sensor_lost' not in loop.events

    loop.change('sensors.lidar.enabled', True)
    loop.drive(Velocity(x=-1), 0.2)
    assert loop.decision.limit.cause == 'sensor'
    del loop.faults['lidar']
    loop.drive(Velocity(x=-1), 1)
    assert sent_mps(loop)[-1] == -1


def on_3d_lidar(world, tamper=(), **given):
    robot = robot_with(further={'lidar': Lidar3d(Mount(0.45))})
    given = {name.replace('__', '.'): value for name, value in given.items()}
    loop = Loop(
        robot, world, robot.parameters() | {'preset': 'indoor', 'depth_enabled': False} | given
    )
    loop.faults[MAIN] = 'dead'
    loop.tamper.update(tamper)
    return loop


@pytest.mark.parametrize(
    ('terrain', 'nod_deg'), [(FLAT, 3), (Terrain(BUMPS), 0), (Terrain(ramp(1.5, 8, 1)), 0)]
)
def test_a_3d_lidar_drives_over_uneven_ground_and_stops_for_a_kerb(terrain, nod_deg):
    kerb = Box((5, 8), (-4, 4), (-0.1, terrain.height_m(5) + 0.12))
    loop = on_3d_lidar(World((kerb,), terrain, rocking_deg=nod_deg))
    loop.drive(Velocity(x=1), 7)
    assert (contacts(loop), loop.gap_m < 0.5) == ([], True)


def test_a_cloud_without_its_ground_is_clear_when_empty_and_shows_what_comes_and_goes():
    def remove_ground(cloud):
        points = cloud.data.view('<f4').reshape(-1, 4)
        points[points[:, 2] < -0.4] = np.nan

    loop = on_3d_lidar(
        World(),
        {'lidar': remove_ground},
        sensors__lidar__ground_removed=True,
        sensors__lidar__camera_min_range_m=0.1,
    )
    loop.drive(Velocity(x=1), 2)
    assert sent_mps(loop)[-1] == 1
    loop.world.solids = (Box((3.5, 4), (-0.3, 0.3), (0, 1.5)),)
    loop.drive(Velocity(x=1), 4)
    assert (contacts(loop), loop.gap_m < 0.6) == ([], True)
    loop.world.solids = ()
    loop.drive(Velocity(x=1), 3)
    assert x_m(loop) > 3.5  # where it stood
