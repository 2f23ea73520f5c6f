import math

import pytest
from support.bench import Bench

from rcan_depth.geometry import ZERO, Velocity

BLIND = (1, 0.03, 1)


def test_a_running_gate_passes_the_command_unchanged():
    assert Bench().drive(0.5, y=0.1, yaw=-1) == Velocity(x=0.5, y=0.1, yaw=-1)


@pytest.mark.parametrize(
    ('threshold_m', 'nearest_m', 'state'),
    [
        (0.3, 0.3, 'running'),
        (0.3, 0.299, 'estop'),
        (0.3, -math.inf, 'estop'),
        (0.55, 0.55, 'running'),
        (0.305, 0.309, 'estop'),
    ],
)
def test_the_threshold_is_judged_in_whole_centimetres(threshold_m, nearest_m, state):
    bench = Bench(agent__min_obstacle_m=threshold_m)
    bench.see(nearest_m)
    assert bench.state == state


def test_an_obstacle_sends_zero_unprompted_and_is_recorded_with_what_it_blocked():
    bench = Bench()
    bench.drive(0.5)
    assert bench.see(0.29) == ZERO
    assert bench.wait(0.2, 2.0) == [ZERO] * 4
    [event] = bench.events
    assert (event.name, event.source) == ('estop', 'sensor')
    assert event.details['reading']['nearest_cm'] == 29
    assert (event.details['threshold_m'], event.details['command']['x']) == (0.3, 0.5)


def test_when_commands_cease_zeros_follow_briefly():
    bench = Bench(cmd_timeout_s=0.52)
    bench.drive(0.5)
    assert bench.wait(2, 2.0) == [None] * 10 + [ZERO] * 5 + [None] * 25


@pytest.mark.parametrize('bad', [math.nan, math.inf, -math.inf, 1e300])
@pytest.mark.parametrize('axis', Velocity._fields)
def test_an_invalid_command_becomes_zero(axis, bad):
    bench = Bench()
    assert bench.drive(**{'x': 0.3, axis: bad}) == ZERO
    assert bench.drive(0.3) == Velocity(x=0.3)


def test_stale_depth_stops_and_recovers_but_only_a_new_command_moves():
    bench = Bench(cmd_timeout_s=5)
    bench.drive(0.5)
    assert bench.wait(0.6)[-1] == ZERO
    assert bench.names == ['stale_stop']
    assert set(bench.wait(0.5, 2.0)) == {ZERO, None}
    assert bench.drive(0.5).x == 0.5


@pytest.mark.parametrize('mode', ['latch', 'protective'])
def test_flapping_about_the_threshold_is_one_stop(mode):
    bench = Bench(obstacle_stop=mode)
    for _ in range(100):
        bench.see(0.29)
        bench.see(0.31)
    assert len(bench.events) == 1
    assert bench.drive(0.5) == ZERO


def test_a_protective_stop_ends_after_the_way_has_stayed_free():
    bench = Bench(obstacle_stop='protective')
    bench.see(0.2)
    bench.wait(2, 0.34)
    bench.wait(0.9, 0.35)
    bench.see(2.0, BLIND)
    bench.wait(0.9, 0.35)
    assert bench.state == 'stopped'
    bench.wait(0.2, 0.35)
    assert bench.names == ['protective_stop', 'protective_end']


def test_a_blind_zone_refuses_forward_motion_and_slows_the_rest():
    bench = Bench()
    bench.drive(0.5)
    assert bench.see(5.0, BLIND) == ZERO
    assert bench.drive(0.01, yaw=1) == ZERO
    assert bench.drive(-0.4, yaw=0.4) == pytest.approx(Velocity(x=-0.1, yaw=0.1))
    assert bench.drive(y=0.5).y == pytest.approx(0.1)
    assert bench.drive(yaw=-2).yaw == pytest.approx(-0.3)


def test_a_reading_lowers_the_live_command_but_never_raises_it():
    bench = Bench()
    bench.drive(-0.5)
    assert bench.see(2.0, BLIND).x == pytest.approx(-0.1)
    assert bench.see(2.0) is None


def test_speed_caps_keep_the_curve():
    bench = Bench(max_linear_speed_mps=0.5, max_angular_speed_radps=1)
    assert bench.drive(0.6, y=0.8, yaw=1) == pytest.approx(Velocity(x=0.3, y=0.4, yaw=0.5))
    assert bench.drive(0.4, yaw=4) == pytest.approx(Velocity(x=0.1, yaw=1))
    assert (bench.state, bench.cause) == ('limited', 'speed_cap')


def test_clear_and_resume_each_end_only_their_own_stop():
    for first, left, second in (('clear', 'stop', 'resume'), ('resume', 'latch', 'clear')):
        bench = Bench()
        bench.do('estop')
        bench.do('stop')
        bench.do(first)
        assert bench.cause == left
        bench.do(second)
        assert bench.state == 'running'


@pytest.mark.parametrize(
    ('spoil', 'why'),
    [
        (lambda bench: bench.see(0.2), 'obstacle at 20 cm'),
        (lambda bench: bench.see(2.0, BLIND), 'too few depth pixels in center'),
        (lambda bench: bench.wait(1), 'no depth reading'),
        (lambda bench: bench.do('button'), 'within the last second'),
    ],
)
def test_a_clear_is_refused_with_its_reason(spoil, why):
    bench = Bench()
    bench.do('estop')
    spoil(bench)
    assert why in bench.refusal()
    bench.do('clear')
    assert bench.state == 'estop'


def test_a_repeated_emergency_stop_is_one_record():
    bench = Bench()
    for _ in range(50):
        bench.do('button')
        bench.wait(0.1, 2.0)
    assert bench.names == ['estop']


@pytest.mark.parametrize('go_idle', [lambda b: b.drive(0), lambda b: b.wait(0.6, 2.0)])
def test_with_resume_needs_idle_the_clear_alone_never_starts_the_robot(go_idle):
    bench = Bench(resume_needs_idle=True)
    bench.do('estop')
    bench.drive(0.5)
    bench.do('clear')
    assert [bench.drive(0.5), bench.drive(math.nan), bench.drive(0.5)] == [ZERO] * 3
    go_idle(bench)
    assert bench.drive(0.5).x == 0.5


def test_stopped_at_a_wall_the_status_says_how_to_get_free():
    bench = Bench()
    bench.see(0.2)
    assert bench.drive(-0.2) == ZERO
    assert 'allow_retreat' in bench.reason


def retreating(mode):
    bench = Bench(allow_retreat=True, obstacle_stop=mode)
    bench.see(0.2)
    bench.do('clear')
    return bench


@pytest.mark.parametrize('mode', ['latch', 'protective'])
def test_a_retreat_passes_only_slow_reversing_until_the_way_is_free(mode):
    bench = retreating(mode)
    assert bench.drive(-1, y=1, yaw=1) == pytest.approx(Velocity(x=-0.1))
    assert [bench.drive(0.1), bench.drive(yaw=1), bench.drive(y=1)] == [ZERO] * 3
    bench.wait(1.5, 0.34)
    assert bench.drive(0.1) == ZERO
    bench.wait(1.5, 0.35)
    assert bench.drive(0.1).x == 0.1
    assert {'retreat_start', 'retreat_end'} <= set(bench.names)


@pytest.mark.parametrize('mode', ['latch', 'protective'])
def test_a_retreat_latches_again_at_its_distance(mode):
    bench, travelled_m = retreating(mode), 0
    for _ in range(200):
        travelled_m -= bench.drive(-1).x * 0.05
        bench.see(0.2)
    assert 0.48 < travelled_m <= 0.5 + 1e-9
    assert bench.state == 'estop'


def test_creep_suspends_the_checks_at_a_crawl_and_expires():
    bench = Bench(allow_creep=True, creep__duration_s=1)
    bench.do('creep_start')
    bench.see(0.1, BLIND)
    assert bench.drive(0.5).x == pytest.approx(0.05)
    bench.wait(1.1, 0.1)
    assert bench.names[-2:] == ['creep_end', 'estop']


def test_creep_needs_permission_and_lifts_neither_a_latch_nor_staleness():
    assert 'allow_creep' in Bench().refusal('creep_start')
    for stop in (lambda b: b.do('estop'), lambda b: b.wait(1)):
        bench = Bench(allow_creep=True)
        bench.do('creep_start')
        stop(bench)
        bench.do('creep_start')
        assert bench.drive(0.05) == ZERO


def test_without_depth_hardware_only_requests_stop_the_robot():
    bench = Bench(depth_enabled=False, warm=False, preset='mobile_base')
    bench.see(0.1)
    bench.wait(2)
    assert bench.drive(0.5).x == 0.5
    assert bench.do('estop') == bench.drive(0.5) == ZERO
    bench.do('clear')
    bench.drive(0)
    assert bench.drive(0.5).x == 0.5


def test_a_pause_before_the_clear_is_not_idleness():
    bench = Bench(resume_needs_idle=True)
    bench.do('estop')
    bench.wait(2, 2.0)  # as when safety/estop locks a twist_mux
    bench.do('clear')
    assert bench.drive(0.5) == ZERO


def test_a_clear_between_two_near_readings_still_begins_a_retreat():
    bench = Bench(allow_retreat=True)
    bench.see(0.29)
    bench.see(0.31)
    stops = bench.decision.stop_count
    bench.see(0.29)
    bench.see(0.31)
    bench.do('clear')
    bench.see(0.29)
    assert (bench.decision.stop_count, bench.drive(-0.1).x) == (stops, -0.1)


def test_a_spent_retreat_does_not_latch_while_the_way_is_free():
    bench = Bench(allow_retreat=True, obstacle_stop='protective', protective__hold_s=8)
    bench.see(0.2)
    speeds = [(bench.drive(-0.1).x, bench.see(0.5))[0] for _ in range(150)]
    assert sum(speeds) * 0.05 == pytest.approx(-0.5, abs=0.01)
    assert bench.cause == 'protective'


def test_the_end_of_creep_ends_its_command():
    bench = Bench(allow_retreat=True, allow_creep=True, obstacle_stop='protective')
    bench.see(0.2)
    bench.do('creep_start')
    bench.drive(-0.05, yaw=0.2)
    assert bench.do('creep_end') == ZERO


@pytest.mark.parametrize(
    'act',
    [
        lambda b: b.drive(0.5),
        lambda b: b.do('clear'),
        lambda b: b.do('resume'),
        lambda b: b.do('creep_start'),
    ],
    ids=['command', 'clear', 'resume', 'creep'],
)
def test_an_input_that_comes_before_the_next_tick_finds_the_depth_stale(act):
    bench = Bench(allow_creep=True)
    bench.now += 0.6
    assert (act(bench), bench.cause) == (ZERO, 'stale')


@pytest.mark.parametrize('action', ['estop', 'stop'])
def test_each_requested_stop_sends_zero_and_is_recorded_and_shown(action):
    bench = Bench()
    assert [bench.do(action, who) for who in ('ada', 'bob')] == [ZERO, ZERO]
    assert [(e.name, e.principal) for e in bench.events] == [(action, 'ada'), (action, 'bob')]
    assert 'by ada; ' in bench.reason
    assert [(s.kind, s.principal) for s in bench.decision.stops] == [
        (action, 'ada'),
        (action, 'bob'),
    ]


def test_resume_is_recorded_and_waits_for_idle_as_a_clear_does():
    bench = Bench(resume_needs_idle=True)
    bench.do('stop')
    bench.do('resume')
    assert (bench.drive(0.5), bench.names) == (ZERO, ['stop', 'stop_end'])


def test_an_estop_ends_creep_so_the_checks_are_back_after_the_clear():
    bench = Bench(allow_creep=True)
    bench.do('creep_start')
    bench.do('estop')
    bench.do('clear')
    bench.see(0.2)
    assert bench.state == 'estop'


def test_nearing_the_dock_is_no_new_stop_that_would_overtake_a_renewal_of_creep():
    bench = Bench(allow_creep=True)
    bench.do('creep_start')
    stops = bench.decision.stop_count
    bench.see(0.2)
    assert bench.decision.stop_count == stops


def test_creep_suspends_a_protective_stop():
    bench = Bench(allow_creep=True, obstacle_stop='protective')
    bench.see(0.2)
    bench.do('creep_start')
    assert bench.drive(0.5).x == pytest.approx(0.05)


def test_a_protective_stop_passes_reversing_only_with_allow_retreat():
    bench = Bench(obstacle_stop='protective')
    bench.see(0.2)
    assert (bench.drive(-0.1), bench.cause) == (ZERO, 'protective')


def test_a_retreat_begins_only_with_reversing_out_of_a_stop():
    bench = Bench(allow_retreat=True, obstacle_stop='protective')
    assert bench.drive(-0.5).x == -0.5
    bench.drive(0.5)
    bench.see(0.2)
    assert 'retreat_start' not in bench.names
    bench.drive(-0.1)
    assert (bench.drive(0.5), bench.cause) == (ZERO, 'protective')


@pytest.mark.parametrize(
    ('nearest_m', 'shares', 'cause'),
    [(0.2, (1, 1, 1), 'retreat'), (2.0, BLIND, 'retreat'), (0.32, (1, 1, 1), '')],
)
def test_a_clear_begins_a_retreat_only_while_blocked_or_blind(nearest_m, shares, cause):
    bench = Bench(allow_retreat=True)
    bench.do('estop')
    bench.see(nearest_m, shares)
    bench.do('clear')
    bench.drive(-0.5)
    assert bench.cause == cause


def test_stale_depth_does_not_end_a_retreat():
    bench = retreating('latch')
    bench.wait(1)
    bench.see(2.0)
    assert (bench.cause, 'retreat_end' in bench.names) == ('stale', False)


@pytest.mark.parametrize(
    ('parameters', 'nearest_m', 'ending'),
    [({}, 2.0, 'clear the e-stop'), ({'allow_retreat': True}, 0.2, 'e-stop and back away')],
)
def test_the_latch_names_the_way_out_that_is_open(parameters, nearest_m, ending):
    bench = Bench(**parameters)
    bench.do('estop')
    bench.see(nearest_m)
    assert bench.reason.endswith(ending)


def test_without_allow_retreat_a_clear_between_two_near_readings_latches_again():
    bench = Bench()
    bench.see(0.29)
    bench.see(0.31)
    bench.do('clear')
    bench.see(0.29)
    assert (bench.drive(-0.1), bench.state) == (ZERO, 'estop')


def test_only_a_signal_that_repeats_goes_unrecorded():
    bench = Bench()
    bench.do('button')
    bench.do('estop')
    bench.wait(1.1, 2.0)
    bench.do('button')
    assert bench.names == ['estop'] * 3
