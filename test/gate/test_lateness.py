"""Stamped commands that were held up on their way."""

import json

import pytest
from support.bench import Bench

from rcan_depth.gate.items import Command, Restore
from rcan_depth.geometry import ZERO, Velocity

FORWARD = Velocity(x=0.5)


def send(bench, lag_s, *, after_s=0.05, sender='', velocity=FORWARD):
    """Return the speed that leaves the gate."""
    bench.now += after_s
    return bench.feed(Command(velocity, 0, bench.moment.ros_ns - round(lag_s * 1e9), sender)).x


@pytest.fixture
def bench():
    return Bench(depth_enabled=False, warm=False)


@pytest.mark.parametrize('offset_s', [0, 3, -3, 86_400])
def test_late_commands_are_zero_until_timely_ones_come_whatever_the_clocks(bench, offset_s):
    assert [send(bench, offset_s + lag_s) for lag_s in (0.02, 0.5, 0.55, 4)] == [0.5, 0.5, 0, 0]
    assert (bench.state, bench.cause, bench.decision.asked) == ('limited', 'late', FORWARD)
    assert (send(bench, offset_s + 0.1), bench.state) == (0.5, 'running')


@pytest.mark.parametrize('ahead_s', [0.6, 1, 3600])
def test_behind_a_multiplexer_a_stamp_that_matches_the_clock_is_never_late(bench, ahead_s):
    assert {send(bench, -ahead_s) for _ in range(20)} == {0.5}
    assert {send(bench, 0.01) for _ in range(20)} == {0.5}
    assert send(bench, 0.8) == 0


def test_a_clear_through_the_supervisor_accepts_a_clock_that_was_set_back(bench):
    assert [send(bench, lag_s) for lag_s in (0, 0, 5)] == [0.5, 0.5, 0]
    bench.do('clear', meant_for='late')
    assert send(bench, 5) == 0.5


def test_the_backlog_after_a_long_outage_is_late(bench):
    send(bench, 0)
    assert [send(bench, 300, after_s=300), send(bench, 299, after_s=0)] == [0, 0]


def test_a_lag_that_lasts_stays_late_until_a_clear_takes_it_for_another_clock(bench):
    send(bench, 0)
    assert {send(bench, 3, after_s=0.25) for _ in range(400)} == {0}
    bench.do('clear')
    assert send(bench, 3) == 0.5


def test_a_clock_that_drifts_is_not_late_nor_one_that_is_behind_after_a_stray_stamp(bench):
    assert {send(bench, step / 1000, after_s=0.25) for step in range(1000)} == {0.5}
    assert [send(bench, lag_s, sender='laptop') for lag_s in (60, 0, 60)] == [0.5] * 3


def test_each_sender_has_its_own_clock(bench):
    for _ in range(2):
        assert [send(bench, 0, sender='nav'), send(bench, 5, sender='laptop')] == [0.5, 0.5]
    assert send(bench, 5, sender='nav') == 0


def test_one_stamp_from_the_future_or_a_step_of_the_gates_clock_holds_nothing_up(bench):
    assert [send(bench, lag_s) for lag_s in (0, -1000, 0)] == [0.5] * 3
    bench.clock_step_s = 60
    assert send(bench, 60) == 0.5


def test_without_stamps_or_their_check_nothing_is_late(bench):
    send(bench, 0)
    assert bench.drive(0.5).x == 0.5
    unchecked = Bench(depth_enabled=False, warm=False, check_stamps=False)
    assert [send(unchecked, 0), send(unchecked, 3)] == [0.5, 0.5]


def test_the_cause_ends_with_the_commands(bench):
    send(bench, 0)
    send(bench, 3)
    bench.wait(0.6)
    assert bench.state == 'running'


def test_a_late_zero_does_not_show_that_the_driver_has_let_go():
    bench = Bench(depth_enabled=False, warm=False, resume_needs_idle=True)
    send(bench, 0)
    bench.do('stop')
    bench.do('resume')
    send(bench, 3, velocity=ZERO)
    assert (send(bench, 0), bench.cause) == (0, 'awaiting_idle')


def test_a_replay_knows_what_was_timely_before_it_began(bench):
    send(bench, 0, sender='teleop #1')
    replay = Bench(depth_enabled=False, warm=False)
    replay.feed(Restore(json.loads(json.dumps(bench.gate.checkpoint(bench.moment)))))
    assert (send(replay, 3), replay.cause) == (0, 'late')
