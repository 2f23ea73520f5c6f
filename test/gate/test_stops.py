import pytest
from support.bench import Bench

from rcan_depth.gate.decision import Stop
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import Button, Command, Request, Restore, Tick
from rcan_depth.geometry import ZERO, Velocity

BLIND = (1, 0.03, 1)


@pytest.mark.parametrize('second', ['estop', 'stop'])
@pytest.mark.parametrize(('first', 'release'), [('estop', 'clear'), ('stop', 'resume')])
def test_a_release_never_ends_a_stop_that_its_sender_had_not_seen(first, release, second):
    bench = Bench()
    bench.do(first)
    seen_ms = bench.moment.unix_ms
    bench.see(2.0)
    bench.do(second, 'bob')
    bench.do(release, seen_ms=seen_ms)
    assert (bench.decision.refusal, len(bench.decision.stops)) == ('a new stop came first', 2)
    bench.do(release, seen_ms=bench.moment.unix_ms)
    assert first not in {stop.kind for stop in bench.decision.stops}


@pytest.mark.parametrize(('kind', 'release'), [('estop', 'clear'), ('stop', 'resume')])
def test_the_same_stop_once_more_is_counted_and_outdates_a_release_even_after_a_restart(
    kind, release
):
    bench = Bench()
    bench.do(kind, id='first press')
    seen_ms = bench.moment.unix_ms
    bench.see(2.0)
    for _ in range(2):
        bench.do(kind, id='second press')
        bench.do(kind, id='second press')
        [stop] = bench.decision.stops
        assert (stop.count, stop.since_ms, stop.last_ms) == (2, seen_ms, bench.moment.unix_ms)
        assert bench.refusal(release, seen_ms=seen_ms) == 'a new stop came first'
        bench.gate = Gate(bench.settings, [stop])


def test_the_stops_of_earlier_releases_count_once():
    bench = Bench()
    stored = {'kind': 'stop', 'principal': 'ada', 'reason': '', 'since_ms': 5, 'id': ''}
    bench.gate = Gate(bench.settings, [Stop(**stored)])
    bench.do('tick')
    assert [(stop.count, stop.last_ms) for stop in bench.decision.stops] == [(1, 5)]
    bench.feed(Restore(bench.gate.checkpoint(bench.moment) | {'stops': [stored]}))
    assert [(stop.count, stop.last_ms) for stop in bench.decision.stops] == [
        (1, bench.moment.unix_ms)
    ]


@pytest.mark.parametrize(('late_s', 'state'), [(2.9, 'running'), (3.1, 'estop')])
def test_a_release_lives_three_seconds_from_what_its_sender_saw(late_s, state):
    bench = Bench()
    bench.do('estop')
    seen_ms = bench.moment.unix_ms
    bench.wait(late_s, 2.0)
    bench.do('clear', seen_ms=seen_ms)
    assert bench.state == state


def test_a_stop_that_is_sent_again_under_its_id_is_one_stop_until_its_clear():
    bench = Bench()
    for action in ('estop', 'estop', 'clear', 'estop'):
        bench.do(action, id='bumper-front-left')
    assert (bench.names.count('estop'), bench.state) == (2, 'estop')


def test_a_stop_can_be_cleared_after_the_wall_clock_is_set_back():
    bench = Bench()
    bench.do('estop')
    bench.see(2.0)
    earlier = bench.moment._replace(unix_ms=bench.moment.unix_ms - 3_600_000)
    bench.gate.step(earlier, Tick())
    assert bench.gate.step(earlier, Request('clear', seen_ms=earlier.unix_ms)).state == 'running'


def test_a_flood_of_stops_keeps_the_first_and_the_newest():
    bench = Bench()
    bench.do('stop')
    for number in range(100):
        bench.do('estop', f'caller {number}')
    names = [stop.principal for stop in bench.decision.stops]
    assert (names[:2], names[-1], len(names)) == (['ada', 'caller 0'], 'caller 99', 9)


def test_a_held_button_forbids_a_clear_for_as_long_as_it_is_held():
    bench = Bench()
    bench.feed(Button('held'))
    bench.wait(5, 2.0)
    assert (bench.state, 'still held' in bench.refusal()) == ('estop', True)
    bench.feed(Button('released'))
    assert (bench.state, bench.refusal()) == ('estop', '')


def test_depth_that_goes_stale_beside_another_event_is_recorded_too():
    bench = Bench(allow_creep=True, creep__duration_s=0.6)
    bench.do('creep_start')
    bench.now += 0.7
    bench.do('tick')
    assert bench.names[-2:] == ['creep_end', 'stale_stop']


def test_a_command_lives_from_its_arrival():
    bench = Bench()
    assert bench.feed(Command(Velocity(x=0.5), age_s=0.42)).x == 0.5
    assert bench.wait(0.1, 2.0) == [None, ZERO]
    assert bench.feed(Command(Velocity(x=0.5), age_s=0.6)) == ZERO


@pytest.mark.parametrize('at_dock', [(0.1, (1, 1, 1)), (0.1, BLIND)])
def test_after_creep_the_robot_can_undock_without_allow_retreat(at_dock):
    bench = Bench(allow_creep=True)
    bench.do('creep_start')
    bench.see(*at_dock)
    bench.do('creep_end')
    assert bench.reason.endswith('clear the e-stop and back away')
    bench.do('clear')
    assert [bench.drive(0.1), bench.drive(-1).x] == [ZERO, pytest.approx(-0.1)]
    bench.see(2.0)
    bench.see(0.1)
    assert 'obstacle' in bench.refusal()


def test_a_command_that_is_held_for_seconds_is_recorded_once_with_what_limits_it():
    bench = Bench(braking__enabled=True)
    for _ in range(150):
        bench.see(0.45)
        bench.drive(0.5)
    [held] = (event for event in bench.events if event.name == 'held')
    assert (held.details['limit']['cause'], held.details['limit']['x_m']) == ('braking', 0.45)
