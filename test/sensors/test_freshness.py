import pytest
from support.bench import EPOCH_S, Bench


def states(bench, count, **options):
    return [(bench.see(2.0, **options), bench.state)[1] for _ in range(count)]


WARMING_UP = ['stopped', 'stopped', 'running']


def test_frames_that_never_start_are_not_taken_for_no_hardware():
    bench = Bench(warm=False)
    bench.wait(60)
    assert (bench.state, bench.cause, bench.reason) == (
        'stopped',
        'stale',
        'no depth reading has arrived yet',
    )


def test_it_takes_three_advancing_stamps_at_start_and_after_a_gap():
    bench = Bench(warm=False)
    assert states(bench, 3) == WARMING_UP
    bench.wait(1)
    assert states(bench, 3) == WARMING_UP


@pytest.mark.parametrize('lag_s', [3 * 3600, 31, -5, EPOCH_S - 10])
def test_stamps_of_another_clock_work_and_the_skew_is_known(lag_s):
    bench = Bench(warm=False)
    assert states(bench, 40, lag_s=lag_s)[2:] == ['running'] * 38
    assert bench.report.values['stamp_skew_s'] == pytest.approx(lag_s)


def test_a_repeated_stamp_is_a_clock_fault_that_names_the_parameter():
    bench = Bench()
    stamp_ns = bench.next_stamp_ns
    assert states(bench, 15, stamp_ns=stamp_ns)[-1] == 'stopped'
    assert 'clock fault' in bench.reason
    assert 'check_stamps' in bench.reason


@pytest.mark.parametrize(('parameters', 'stamp_ns'), [({}, 0), ({'check_stamps': False}, 5)])
def test_zero_or_unchecked_stamps_go_by_receipt_alone(parameters, stamp_ns):
    bench = Bench(warm=False, **parameters)
    assert set(states(bench, 30, stamp_ns=stamp_ns)) == {'running'}
    bench.wait(0.6)
    assert bench.state == 'stopped'


def test_a_growing_backlog_stays_stale_even_beyond_30_seconds():
    bench = Bench()
    seen = [states(bench, 1, lag_s=step * 0.04)[0] for step in range(1, 1000)]
    assert seen == ['running'] * 12 + ['stopped'] * 987
    assert 'backlog' in bench.reason
    assert states(bench, 3) == WARMING_UP


def test_a_frame_that_waited_out_a_long_freeze_is_not_another_clock():
    bench = Bench()
    bench.wait(60)
    assert set(states(bench, 5, lag_s=60)) == {'stopped'}


@pytest.mark.parametrize(
    'jump',
    [{'lag_s': 600}, {'clock_step_s': -600}, {'clock_step_s': 9000, 'lag_s': 9000}],
    ids=['a bag loops', 'sim time restarts', 'NTP steps the host'],
)
def test_it_recovers_after_a_jump(jump):
    assert states(Bench(), 3, **jump) == WARMING_UP


@pytest.mark.parametrize('doubt', [{'lag_s': 5}, {'lag_s': -999}, {'stamp_ns': 1}])
def test_an_obstacle_stops_the_robot_whatever_its_stamp(doubt):
    bench = Bench()
    bench.see(0.2, **doubt)
    assert bench.state == 'estop'


def test_a_repeated_frame_cannot_free_the_way():
    bench = Bench()
    stamp_ns = bench.next_stamp_ns
    bench.see(0.2, stamp_ns=stamp_ns)
    bench.see(2.0, stamp_ns=stamp_ns)
    assert 'obstacle' in bench.refusal()


@pytest.mark.parametrize('order', [1, -1])
def test_a_repeated_frame_can_blind_a_zone_but_not_restore_it(order):
    bench = Bench()
    stamp_ns = bench.next_stamp_ns
    for shares in [(1, 0, 1), (1, 1, 1)][::order]:
        bench.see(2.0, shares, stamp_ns=stamp_ns)
    assert (bench.drive(0.5).x, bench.cause) == (0, 'blind')


def test_once_the_clocks_agree_a_lag_is_a_backlog_again():
    bench = Bench(warm=False)
    states(bench, 3, lag_s=31)
    for step in range(1, 104):  # the camera's clock is slewed, and never jumps
        bench.see(2.0, lag_s=31 - step * 0.3)
    seen = [states(bench, 1, lag_s=0.1 + step * 0.04)[0] for step in range(20)]
    assert (seen[0], seen[-1]) == ('running', 'stopped')
