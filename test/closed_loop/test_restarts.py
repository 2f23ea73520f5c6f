"""Nothing that held the robot is lost at a restart, or when a parameter changes."""

import json
from pathlib import Path

import pytest
from support.closed_loop import contacts, room, x_m
from support.restarting import Restarting

from rcan_depth.audit.state_files import Stored
from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.terrain import Terrain
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import Restore, Tick
from rcan_depth.geometry import ZERO, Odometry, Velocity
from sim.profiles import drop
from sim.world import World

AHEAD, BACK = Velocity(x=0.5), Velocity(x=-0.5)
LOW_BOX = Box((0.9, 0.95), (-0.4, 0.4), (0, 0.08))
LARGER = '[[0.3, 0.3], [0.3, -0.3], [-0.6, -0.3], [-0.6, 0.3]]'


def held_with_a_drop_behind(given=()):
    loop = Restarting(World(room(), Terrain(drop(1.2, 0.3))), given)
    loop.drive(AHEAD, 3, lambda: x_m(loop) > 0.4)
    loop.drive(Velocity(yaw=1.0), 6, lambda: loop.base.pose.heading_rad > 2.8)
    loop.drive(ZERO, 0.7)
    loop.drive(BACK, 2.5)
    assert (loop.decision.limit.cause, contacts(loop)) == ('drop', [])
    return loop


def held_at_a_low_box(**robot):
    loop = Restarting(World((LOW_BOX, *room())), **robot)
    loop.drive(AHEAD, 2.2)
    assert not loop.goes(AHEAD, 0.5)
    return loop


def test_a_drop_behind_holds_the_robot_after_each_restart_and_the_way_ahead_is_free():
    loop = held_with_a_drop_behind()
    for _ in range(2):
        loop.restart()
        assert not loop.goes(BACK)
        assert (loop.outcome, loop.decision.limit.cause) == ('restored', 'drop')
    assert loop.goes(AHEAD)
    assert (contacts(loop), loop.events.count('map_restored')) == ([], 2)


def test_a_larger_outline_holds_the_robot_lets_it_leave_and_erases_nothing():
    loop = held_with_a_drop_behind()
    outline = loop.settings.robot.footprint
    loop.change('robot.footprint', LARGER)
    assert not loop.goes(BACK, 1)
    loop.change('robot.footprint', outline)
    assert not loop.goes(BACK, 1)
    loop.change('robot.footprint', LARGER)
    assert loop.goes(AHEAD, 1)
    loop.change('robot.footprint', outline)
    loop.drive(BACK, 4)
    assert (loop.decision.limit.cause, contacts(loop)) == ('drop', [])


def test_no_change_of_a_live_parameter_erases_anything():
    loop = held_at_a_low_box()
    others = {'robot.footprint': ['[[1, 1], [1, -1], [-1, -1], [-1, 1]]', LARGER]}
    for name, value in loop.settings.live_values().items():
        before = loop.gate.checkpoint(loop.now)['brake']['points_mm'][:3]
        for other in others.get(name, [0.05, 1.0 if 'braking' in name else 5.0]):
            loop.change(name, other)
        assert loop.gate.checkpoint(loop.now)['brake']['points_mm'][:3] == before
        loop.drive(ZERO, 0.5)
        loop.change(name, value)
        assert not loop.goes(AHEAD, 0.7), name
    assert contacts(loop) == []


@pytest.mark.parametrize('command', [AHEAD, Velocity(x=0.4, yaw=0.3)])
def test_a_kill_at_speed_neither_strands_the_robot_nor_shifts_the_map(command):
    box = Box((1.5, 1.55), (-0.4, 1.4), (0, 0.08))
    loop = Restarting(World((box, *room())))
    loop.drive(command, 1.2)
    loop.restart()
    loop.drive(ZERO, 0.5)
    assert loop.outcome == 'restored'
    loop.drive(AHEAD, 2.5)
    assert (contacts(loop), loop.goes(BACK)) == ([], True)


def test_a_kill_at_the_first_command_is_allowed_for():
    loop = Restarting(World(room()))
    loop.drive(AHEAD, 0.05)
    loop.restart()
    assert (loop.goes(AHEAD), loop.outcome) == (True, 'restored')


@pytest.mark.parametrize('fault', ['reset', 'absent', 'never there', 'power cut'])
def test_a_map_that_cannot_be_placed_holds_the_robot_until_a_forget(fault):
    loop = held_at_a_low_box(odometry='absent' if fault == 'never there' else 'drifting')
    if fault == 'absent':
        loop.odometer.kind = 'absent'
    on_disk = [saves.disk for saves in loop.saves if saves.disk][-1]
    loop.restart(
        loop.reset_odometry if fault == 'reset' else bool, fault == 'power cut' and on_disk
    )
    assert not loop.goes(AHEAD, 2.5)
    assert (loop.outcome, loop.decision.limit.cause) == ('dropped', 'memory')
    loop.restart()  # and that is kept too
    assert not loop.goes(BACK, 2.5 if fault == 'absent' else 1)
    loop.request('forget')
    loop.drive(ZERO, 0.1)
    assert (loop.goes(BACK), contacts(loop)) == (True, [])


def test_a_dropped_map_without_a_hazard_nearby_holds_nothing():
    loop = Restarting(World(room()))
    loop.restart(loop.reset_odometry)
    assert (loop.goes(BACK), loop.outcome) == (True, 'dropped')


def test_the_robot_waits_for_odometry_and_a_restart_meanwhile_loses_nothing():
    loop = held_at_a_low_box()
    loop.odometer.kind = 'absent'
    loop.restart()
    assert (loop.goes(BACK, 1), loop.decision.limit.cause) == (False, 'restoring')
    checkpoint = json.loads(json.dumps(loop.gate.checkpoint(loop.now)))
    loop.restart()
    assert (loop.goes(AHEAD, 2.5), loop.outcome) == (False, 'dropped')
    loop.restart()
    loop.drive(ZERO, 2.5)
    loop.odometer.kind = 'drifting'  # however late
    assert (loop.goes(AHEAD), loop.outcome) == (False, 'restored')

    replayed = Gate(loop.settings)
    replayed.step(loop.now, Tick())
    assert 'restoring' in replayed.step(loop.now, Restore(checkpoint)).causes
    odometry = Odometry(*loop.odometer.read(loop.base))
    assert 'map_restored' in [event.name for event in replayed.step(loop.now, odometry).events]
    assert loop.goes(BACK)


def test_noise_at_rest_is_no_change_but_a_new_box_is():
    loop = Restarting(World((LOW_BOX, *room())), model='active stereo')
    loop.drive(ZERO, 2)
    loop.saves.clear()
    loop.drive(ZERO, 4)
    assert loop.saves == []
    loop.world.solids = (*loop.world.solids, Box((0.6, 0.7), (-0.1, 0.1), (0, 0.2)))
    loop.drive(ZERO, 1)
    assert loop.saves
    assert not any(saves.disk for saves in loop.saves)


@pytest.mark.parametrize('folder', ['kept-v1', 'kept-v1-packed', 'kept-v1-columns'])
def test_a_stored_map_holds_the_robot(folder):
    sample = Path(__file__).parents[1] / 'formats' / folder / 'audit.jsonl.kept'
    kept = Stored.decode(sample.read_bytes()).kept
    loop = Restarting(World(room()))
    loop.odometer._pose = kept.map.pose
    loop.restart(kept=kept)
    assert not loop.goes(BACK)
    assert (loop.outcome, loop.decision.limit.cause) == ('restored', 'drop')
    assert kept.values == {'max_linear_speed_mps': (0.25, 0.0)}


@pytest.mark.parametrize('solids', [(), (LOW_BOX,)])
def test_with_nobody_there_only_a_low_thing_holds_the_robot_after_a_power_cut(solids):
    loop = Restarting(World((*solids, *room(y=(-0.6, 0.6)))), {'latch_after_crash': False})
    loop.drive(AHEAD, 2.5)
    loop.drive(ZERO, 1.5)
    loop.restart(loop.reset_odometry, [saves.disk for saves in loop.saves if saves.disk][-1])
    assert (loop.goes(AHEAD, 2), loop.outcome, contacts(loop)) == (not solids, 'dropped', [])
    assert loop.goes(BACK, 2)


def test_with_nobody_there_a_drop_behind_still_holds_the_robot_after_a_power_cut():
    loop = held_with_a_drop_behind({'latch_after_crash': False})
    loop.drive(ZERO, 1)
    loop.restart(loop.reset_odometry, [saves.disk for saves in loop.saves if saves.disk][-1])
    assert (loop.goes(BACK, 2), contacts(loop)) == (False, [])
