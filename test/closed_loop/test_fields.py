"""Fields, on a simulated robot."""

import json
from dataclasses import replace
from itertools import groupby

import pytest
from support.closed_loop import contacts, lidar, robot_with, room, sent_mps, status, x_m

from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.terrain import Terrain
from rcan_depth.demo.world.walker import Walker
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import Restore, Tick
from rcan_depth.geometry import ZERO, Mount, Velocity
from rcan_depth.settings.schema import flatten
from sim.faults import Faults
from sim.loop import Loop
from sim.profiles import drop
from sim.ranging import LIDARS
from sim.robot import ROUND, SQUARE
from sim.world import World

AHEAD, BACK = Velocity(x=0.6), Velocity(x=-0.6)
NEAR = {'action': 'limit', 'radius_m': 1.0, 'speed_mps': 0.25}
ARM = {'action': 'stop', 'polygon': '[[0.5, 0.9], [0.5, 0.2], [-0.2, 0.2], [-0.2, 0.9]]'}
FRONT = {'action': 'stop', 'polygon': '[[1.0, 0.3], [1.0, -0.3], [0, -0.3], [0, 0.3]]'}
TRAY = {'action': 'ignore', 'polygon': '[[0.28, 0.05], [0.28, -0.05], [0.2, -0.05], [0.2, 0.05]]'}
DOCK = {
    'action': 'ignore',
    'polygon': '[[0.6, 0.3], [0.6, -0.3], [0.2, -0.3], [0.2, 0.3]]',
    'speed_mps': 0.05,
}


def leg(place):
    return Post(place, 0.06, (0, 0.9))


def started(fields, *solids, robot=None, world=None, **given):
    robot = robot or robot_with(further=lidar())
    given = robot.parameters() | {'preset': 'indoor'} | flatten({'fields': fields}) | given
    loop = Loop(robot, world or World((*solids, *room())), given)
    loop.occupied = []
    loop.on_step = lambda _now, _item, decision: loop.occupied.append(decision.fields)
    loop.drive(ZERO, 0.8)
    return loop


def changes(loop):
    return [names for names, _ in groupby(loop.occupied)]


def test_a_limit_holds_while_a_thing_is_in_the_field_and_a_report_only_reports():
    seen = {'action': 'report', 'radius_m': 1.3}
    loop = started({'near': NEAR, 'seen': seen}, leg(1.5 + 0.9j))
    loop.drive(AHEAD, 10, lambda: x_m(loop) > 3.4)
    assert changes(loop) == [(), ('seen',), ('near', 'seen'), ('seen',), ()]
    beside = [m for m in loop.log if 1.1 < m.pose.place.real < 2]
    assert {(m.limit.cause, round(m.sent.x, 3)) for m in beside} == {('field', 0.25)}
    assert loop.decision.sent == AHEAD


def test_moving_only_is_slow_near_people_and_fast_along_walls():
    world = World(room(y=(-0.6, 1.3)), walkers=(Walker(7 + 0.9j, -0.9, has_legs=True),))
    loop = started({'people': NEAR | {'moving_only': True, 'radius_m': 1.5}}, world=world)
    loop.drive(AHEAD, 8)
    assert changes(loop) == [(), ('people',), ()]
    assert (sent_mps(loop, 1.5).min(), sent_mps(loop)[-1]) == pytest.approx((0.25, 0.6))


def test_a_stop_field_stops_once_and_ends_by_itself():
    loop = started({'arm': ARM}, leg(1.2 + 0.6j))
    loop.drive(Velocity(x=0.3), 5)
    assert (loop.decision.state, loop.decision.limit.cause) == ('stopped', 'protective')
    assert 'field arm' in status(loop)
    assert x_m(loop) < 0.85
    loop.world.solids = room()
    assert loop.drive(Velocity(x=0.3), 3, lambda: loop.decision.state == 'running')
    assert [e for e in loop.events if 'protective' in e] == ['protective_stop', 'protective_end']


@pytest.mark.parametrize(
    ('field', 'place', 'command', 'passes'),
    [
        (FRONT, 0.9, BACK, True),
        (FRONT, 0.9, AHEAD, False),
        (FRONT, 0.9, Velocity(yaw=1), True),
        (ARM, 0.3 + 0.6j, BACK, True),
        (ARM, 0.3 + 0.6j, AHEAD, False),
        (ARM, -0.15 + 0.6j, AHEAD, True),
        (ARM, 0.47 + 0.5j, Velocity(yaw=-1), False),
        (ARM, 0.47 + 0.5j, Velocity(yaw=1), True),
        ({'action': 'stop', 'radius_m': 0.8}, 0.7, Velocity(yaw=1), False),
        ({'action': 'stop', 'radius_m': 0.8}, -0.7, BACK, False),
    ],
)
def test_only_motion_that_empties_a_stop_field_passes_and_slowly(field, place, command, passes):
    loop = started({'f': field}, leg(place))
    loop.drive(command, 0.3)
    slow = command.scaled(command.factor_within(0.1, 0.3))
    assert (loop.decision.sent, loop.decision.fields) == (slow if passes else ZERO, ('f',))


def test_a_remembered_thing_counts_until_it_is_forgotten():
    loop = started({'arm': ARM}, Box((1.0, 1.1), (0.4, 0.5), (0, 0.12)), robot=robot_with())
    loop.drive(Velocity(x=0.4), 5)
    assert (loop.decision.state, 'remembered' in status(loop)) == ('stopped', True)
    loop.request('forget')
    loop.drive(ZERO, 0.1)
    assert loop.drive(AHEAD, 2, lambda: loop.decision.sent.x > 0.2)


def test_dust_trips_no_field_and_a_thin_pole_does():
    faults = Faults(false_beams_hz=20, blobs_hz=2)
    robot = replace(robot_with(further=lidar()), faults=faults)
    loop = started({'all': {'action': 'stop', 'radius_m': 1.2}}, robot=robot)
    loop.drive(ZERO, 15)
    assert changes(loop) == [()]
    loop.world.solids = (Post(-0.8j, 0.012, (0, 1)), *room())
    assert loop.drive(ZERO, 0.6, lambda: loop.decision.fields)


def test_a_thing_on_the_edge_does_not_chatter():
    loop = started({'near': NEAR}, leg(1.07j))
    loop.drive(ZERO, 6)
    assert changes(loop) == [(), ('near',)]


def test_a_checkpoint_carries_an_occupied_field_and_repeats_no_stop():
    loop = started({'arm': ARM}, leg(0.6j))
    other, checkpoint = Gate(loop.settings), json.loads(json.dumps(loop.gate.checkpoint(loop.now)))
    other.step(loop.now, Tick())
    decision = other.step(loop.now, Restore(checkpoint))
    assert decision.fields == ('arm',)
    assert 'protective_stop' not in [event.name for event in decision.events]


@pytest.mark.parametrize('enabled', [True, False])
def test_a_tray_in_the_lidars_plane_is_ignored_and_a_wall_behind_it_is_not(enabled):
    tray = Box((0.23, 0.26), (-0.03, 0.03), (0.15, 0.25))
    robot = robot_with(further={'lidar': Lidar(Mount(0.2), LIDARS['rplidar'], own=[tray])})
    loop = started({'tray': TRAY | {'enabled': enabled}}, robot=robot, world=World(room((-3, 2))))
    loop.drive(AHEAD, 4)
    assert (x_m(loop) > 1.4, contacts(loop)) == (enabled, [])


@pytest.mark.parametrize(
    ('body', 'height_m', 'further', 'preset'),
    [
        (SQUARE, 0.2, {}, 'indoor'),
        (SQUARE, 0.6, {}, 'indoor'),
        (ROUND, 0.3, lidar(), 'indoor'),
        (SQUARE, 0.6, {}, 'mobile_base'),
    ],
)
def test_it_reaches_a_dock_only_while_the_field_is_enabled(body, height_m, further, preset):
    dock = DOCK | {'enabled': False}
    if preset == 'mobile_base':  # it must hold all that would come under the threshold
        dock['polygon'] = '[[0.8, 0.5], [0.8, -0.5], [0.1, -0.5], [0.1, 0.5]]'
    solids = Box((0.8, 0.95), (-0.2, 0.2), (0, height_m)), *room((-3, 0.95))
    robot = robot_with(body, further=further)
    loop = started({'dock': dock}, robot=robot, world=World(solids), preset=preset)
    loop.drive(Velocity(x=0.3), 2.5)
    assert loop.gap_m > 0.1
    loop.change('fields.dock.enabled', True)
    since_s = loop.now_s
    assert loop.drive(AHEAD, 12, lambda: loop.gap_m < 0.01), status(loop)
    assert sent_mps(loop, since_s).max() == pytest.approx(0.05)
    assert 'estop' not in loop.events


def test_while_docking_it_still_stops_for_a_leg_behind_and_for_a_drop():
    loop = started({'dock': DOCK}, Box((0.3, 0.4), (-0.2, 0.2), (0, 0.5)), leg(-0.45))
    loop.drive(BACK, 4)
    assert (loop.decision.sent, loop.decision.limit.cause, contacts(loop)) == (ZERO, 'braking', [])

    world = World((leg(0.95 + 0.25j), *room()), Terrain(drop(0.9, 0.3)))
    loop = started({'dock': DOCK | {'speed_mps': 0.2}}, world=world, robot=robot_with())
    loop.drive(AHEAD, 5)
    assert (loop.decision.sent, loop.decision.limit.cause, contacts(loop)) == (ZERO, 'drop', [])


def test_a_dock_is_an_obstacle_again_once_its_field_is_off():
    dock = Box((0.8, 0.9), (-0.2, 0.2), (0, 0.1))
    loop = started({'dock': DOCK | {'speed_mps': 0.2}}, dock, robot=robot_with())
    assert loop.drive(AHEAD, 5, lambda: loop.gap_m < 0.12)
    loop.change('fields.dock.enabled', False)
    loop.drive(AHEAD, 2)
    assert (loop.decision.sent, contacts(loop)) == (ZERO, [])


def test_a_covered_camera_is_still_blind_with_nothing_in_the_docks_field():
    loop = started({'dock': DOCK}, robot=robot_with())
    loop.faults[''] = 'blind'
    loop.drive(AHEAD, 0.5)
    assert (loop.decision.sent, 'blind' in loop.decision.causes) == (ZERO, True)


def test_creep_passes_a_stop_field():
    loop = started({'front': FRONT}, leg(0.8), allow_creep=True)
    loop.request('creep_start')
    loop.drive(AHEAD, 0.3)
    assert (loop.decision.limit.cause, loop.decision.sent.x) == ('creep', pytest.approx(0.05))


def test_weaker_brakes_that_are_set_while_running_slow_the_robot():
    loop = started({}, world=World(room((-3, 1.5))), robot=robot_with())
    before = loop.gate.report(loop.now).free_mps['forward']
    loop.change('braking.deceleration_mps2', 0.1)
    assert loop.gate.report(loop.now).free_mps['forward'] < 0.6 * before


def test_a_cart_that_is_left_behind_does_not_hold_a_robot_that_drives_off_on_a_wide_curve():
    loop = started({}, Box((-0.95, -0.35), (-0.2, 0.2), (0, 1)))
    loop.drive(Velocity(x=0.6, yaw=0.05), 1)
    assert x_m(loop) > 0.2


def test_a_pole_that_goes_behind_a_trays_field_is_still_an_obstacle():
    robot = robot_with(ROUND, further=lidar())
    loop = started({'tray': TRAY}, Post(0.255j, 0.012, (0, 0.25)), robot=robot)
    loop.drive(Velocity(yaw=0.3), 8, lambda: loop.base.pose.heading_rad > 1.52)
    loop.drive(ZERO, 0.5)
    loop.drive(AHEAD, 2)
    assert (loop.base.pose.heading_rad > 1.5, contacts(loop)) == (True, [])


def test_enabling_a_trays_field_frees_the_robot():
    tray = Box((0.23, 0.26), (-0.03, 0.03), (0.15, 0.25))
    robot = robot_with(further={'lidar': Lidar(Mount(0.2), LIDARS['rplidar'], own=[tray])})
    loop = started({'tray': TRAY | {'enabled': False}}, robot=robot)
    loop.change('fields.tray.enabled', True)
    assert loop.drive(AHEAD, 3, lambda: x_m(loop) > 1)


def test_a_docks_speed_holds_for_a_corner_that_swings():
    loop = started({'dock': DOCK})
    loop.drive(Velocity(yaw=1.5), 0.3)
    assert loop.settings.robot.shape().top_speed_mps(loop.decision.sent) == pytest.approx(0.05)


def test_a_remembered_box_stays_in_a_field_when_someone_has_stood_beside_it():
    box = Box((1.0, 1.1), (0.4, 0.5), (0, 0.12))
    loop = started({'arm': ARM}, box)
    loop.drive(Velocity(x=0.4), 5)
    loop.world.solids = (box, leg(1.05 + 0.58j), *room())
    loop.drive(ZERO, 1)
    loop.world.solids = (box, *room())
    loop.drive(ZERO, 4)
    assert loop.decision.fields == ('arm',)


def test_what_has_left_the_docks_field_excuses_no_blindness():
    loop = started({'dock': DOCK}, leg(0.58), robot=robot_with())
    loop.world.solids = room()
    loop.drive(ZERO, 2)
    loop.faults[''] = 'blind'
    loop.drive(AHEAD, 0.5)
    assert (loop.decision.sent, 'blind' in loop.decision.causes) == (ZERO, True)


def test_a_post_in_the_docks_field_excuses_no_deep_drop():
    world = World((Post(0.5 + 0.25j, 0.02, (0, 1)),), Terrain(drop(0.45, 10)))
    loop = started({'dock': DOCK | {'speed_mps': 0.2}}, world=world, robot=robot_with())
    loop.drive(AHEAD, 3)
    assert (loop.decision.sent, loop.decision.limit.cause, contacts(loop)) == (ZERO, 'drop', [])
