"""What an agent relies on: `free`, `last_limited`, and a clear that overrules nobody."""

import copy
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.bench import Bench

from rcan_depth.audit.restart import _stops_of
from rcan_depth.gate.inputs import parse_request
from rcan_depth.gate.items import Button, Command
from rcan_depth.gate.report import _WAYS as WAYS
from rcan_depth.geometry import Velocity

CONFIGURATIONS = [
    {},
    {'allow_retreat': True, 'allow_creep': True, 'max_linear_speed_mps': 0.7},
    {'obstacle_stop': 'protective', 'allow_retreat': True},
    {'preset': 'mobile_base', 'allow_creep': True},
    {'preset': 'indoor'},
    {'preset': 'indoor', 'fields__near__action': 'stop', 'fields__near__radius_m': 0.5},
    {'preset': 'indoor', 'sensors__lidar__kind': 'scan', 'sensors__lidar__topic': 'scan'},
]
SPEEDS = st.sampled_from([0.0, 0.5, -0.5])
STEPS = st.one_of(
    st.tuples(st.just('see'), st.sampled_from([4.0, 1.0, 0.6, 0.42, 0.2]), st.booleans()),
    st.tuples(st.just('drive'), SPEEDS, SPEEDS),
    st.tuples(st.just('do'), st.sampled_from(['estop', 'stop', 'creep_start', 'creep_end'])),
    st.tuples(st.just('do'), st.sampled_from(['clear', 'resume'])),
    st.tuples(st.just('wait'), st.sampled_from([0.1, 0.6])),
)


def play(bench, kind, first, second=None):
    if kind == 'see':
        for _ in range(3):
            bench.see(first, (1, 1, 0.0 if second and first == 1.0 else 1))
    elif kind == 'drive':
        bench.drive(first, yaw=second)
    else:
        getattr(bench, kind)(first)


def passed(bench, command):
    """Send a command to a twin of the gate."""
    return copy.deepcopy(bench.gate).step(bench.moment, Command(command)).sent


@pytest.mark.parametrize('parameters', CONFIGURATIONS, ids=str)
@settings(max_examples=25)
@given(steps=st.lists(STEPS, max_size=12))
def test_free_is_what_the_gate_passes_and_asking_changes_nothing(parameters, steps):
    asked, unasked = Bench(**parameters), Bench(**parameters)
    for step in steps:
        asked.gate.free_ways(asked.moment)
        play(asked, *step), play(unasked, *step)
        assert asked.decision == unasked.decision
    free = asked.gate.free_ways(asked.moment)
    for way, command in WAYS.items():
        assert 0 <= max(map(abs, passed(asked, command))) - free[way] + 1e-6 < 0.0101, way
        within = command.scaled(free[way] / 2)
        assert passed(asked, within) == pytest.approx(within, abs=0.02), way
    assert not (asked.decision.stops and any(free.values()))


def test_in_a_retreat_only_the_way_back_is_free():
    bench = Bench(allow_retreat=True)
    assert bench.report.free_mps['back'] == 2
    bench.see(0.2)
    assert not any(bench.report.free_mps.values())
    bench.do('clear', only_obstacle=True)
    assert {way: speed for way, speed in bench.report.free_mps.items() if speed} == {'back': 0.1}


def test_the_last_limited_command_stays_after_it_has_ended():
    bench = Bench(max_linear_speed_mps=0.4)
    bench.drive(0.3)
    assert bench.gate.last_limited is None
    bench.drive(0.8)
    at_ms = bench.moment.unix_ms
    bench.drive(0.2)
    bench.wait(2, 5.0)
    bench.do('estop')
    last = bench.gate.last_limited
    assert (last.at_ms, last.limit.cause) == (at_ms, 'speed_cap')
    assert (last.asked, last.allowed) == (Velocity(x=0.8), Velocity(x=0.4))


PEOPLE = st.tuples(st.sampled_from(['estop', 'stop']), st.sampled_from(['ada', 'safety_gate']))


@given(steps=st.lists(st.one_of(PEOPLE, st.sampled_from(['near', 'far', 'agent', 'button']))))
def test_an_agents_clear_ends_the_obstacles_latch_and_nothing_else(steps):
    bench = Bench(allow_retreat=True)
    for step in steps:
        before = bench.decision.stops
        if step == 'agent':
            bench.do('clear', only_obstacle=True)
            kept = [stop for stop in before if not stop.obstacle or bench.decision.refusal]
            assert [s for s in bench.decision.stops if s in before] == kept
        elif step == 'button':
            bench.feed(Button('pressed'))
        elif step in {'near', 'far'}:
            bench.wait(1.1, 0.2 if step == 'near' else 3.0)
        else:
            # A person may even use the name and the words of the gate's own latch.
            bench.do(*step, reason='obstacle at 20 cm, under the 30 cm limit')
            assert any(stop.kind == step[0] and not stop.obstacle for stop in bench.decision.stops)


def test_an_agent_settles_no_doubt_about_the_camera_and_ends_no_latch_of_an_earlier_release():
    bench = Bench(allow_retreat=True)
    bench.see(0.2)
    bench.wait(1)
    assert 'no depth reading' in bench.refusal(only_obstacle=True)
    old = {'kind': 'estop', 'principal': 'safety_gate', 'reason': 'obstacle', 'since_ms': 1}
    assert [stop.obstacle for stop in _stops_of({'stops': [old]})] == [False]


@pytest.mark.parametrize('only', ['"obstacle"', '"obstacles"', 'false', '""'])
def test_no_value_of_only_widens_a_clear(only):
    request = parse_request(f'{{"action": "clear", "only": {only}}}').request
    assert (request.only_obstacle, request.seen_ms) == (True, math.inf)


def test_a_retreat_that_has_run_out_needs_a_person():
    bench = Bench(allow_retreat=True)
    bench.see(0.2)
    bench.do('clear', only_obstacle=True)
    for _ in range(150):
        bench.see(0.2)
        bench.drive(-0.3)
    bench.do('clear', only_obstacle=True)
    assert (bench.state, 'retreat.distance_m' in bench.reason) == ('estop', True)
