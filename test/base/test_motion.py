import math

import pytest
from support.bench import Bench, scan

from rcan_depth.base.motion import Motion
from rcan_depth.clock import Now
from rcan_depth.geometry import ZERO, Odometry, Pose, Velocity
from rcan_depth.settings.gate import Braking
from rcan_depth.zones import Zones

EDGE_M = 3.0
ODOMETRY = {
    'true': lambda x, v, _: (x, v),
    'absent': lambda x, v, _: None,
    'all zero': lambda x, v, _: (0, 0),
    'reversed': lambda x, v, _: (-x, -v),
    'frozen at speed': lambda x, v, first: first.setdefault(0, (x, v)) if x > 2.0 else (x, v),
    'frozen at rest': lambda x, v, first: first.setdefault(0, (x, v)) if x > 2.05 else (x, v),
    'pose alone': lambda x, v, _: (x, 0),
}


def approach_a_table(report, *, pause_at_m=math.inf, stalls_at_m=math.inf, **parameters):
    """The edge leaves the view at 1 m. Return the gap at rest, and the warnings on the way."""
    bench = Bench(braking__enabled=True, mount__x_m=0.2, **parameters)
    x = speed = output = 0.0
    first, warnings, paused_s = {}, set(), 0.0
    for step in range(260):
        bench.now += 0.05
        is_stalled = x > stalls_at_m and step < 130
        x += speed * 0.05
        speed = 0 if is_stalled else speed + max(-0.05, min(0.1, output - speed))
        if said := report(x, speed, first):
            bench.feed(Odometry(Pose(complex(said[0])), Velocity(x=said[1]), bench.moment.ros_ns))
        ahead_m = EDGE_M - 0.2 - x
        bench.see_pair(Zones((9.0,) * 3), scan(*[ahead_m] * (ahead_m > 1), hidden_m=1.05))
        paused_s += 0.05 * (x > pause_at_m)
        output = bench.drive(0 if 0 < paused_s < 2 else 0.8).x
        warnings.update(bench.gate.report(bench.moment, with_ways=False).warnings)
    return EDGE_M - 0.2 - x, warnings


@pytest.mark.parametrize(('rule', 'rest_m'), [('latch', 0.51), ('path', 0.1)])
@pytest.mark.parametrize('kind', ODOMETRY)
def test_whatever_the_odometry_says_the_robot_rests_short_of_a_remembered_edge(kind, rule, rest_m):
    pause_at_m = 1.7 if kind == 'frozen at rest' else math.inf
    gap_m, warnings = approach_a_table(ODOMETRY[kind], pause_at_m=pause_at_m, obstacle_stop=rule)
    assert rest_m - 0.05 < gap_m < rest_m + 0.25
    is_faulty = kind not in {'true', 'absent', 'pose alone'}
    assert any('odometry disagrees' in warning for warning in warnings) is is_faulty


def test_a_base_that_stalls_with_true_odometry_is_safe_when_it_moves_again():
    gap_m, warnings = approach_a_table(ODOMETRY['true'], stalls_at_m=2.0, obstacle_stop='path')
    assert gap_m > 0.05
    assert any('stalled' in warning for warning in warnings)


def follow(*odometry):
    motion = Motion(Braking())
    for step, item in enumerate(odometry):
        motion.advance(step / 10)
        motion.receive(Now.offline(step / 10), item)
    return motion


@pytest.mark.parametrize(
    ('pose', 'velocity'),
    [
        (Pose(5), ZERO),
        (Pose(0.05, 2.0), ZERO),
        (Pose(5), Velocity(x=math.inf)),
        (Pose(complex(1.7e308, 1.7e308)), ZERO),
    ],
    ids=['place', 'heading', 'speed', 'absurd'],
)
def test_a_jump_in_odometry_does_not_move_the_obstacles(pose, velocity):
    motion = follow(*[Odometry(Pose(x), ZERO) for x in (0, 0.05, 0.05)], Odometry(pose, velocity))
    assert motion.best.pose == pytest.approx((0.05, 0))


def test_without_odometry_the_commands_allow_for_delay_and_stopping_distance():
    motion = Motion(Braking())
    for time_s, command in ((0, Velocity(x=1)), (1, ZERO)):
        motion.advance(time_s)
        motion.note_sent(command)
    motion.advance(5)
    assert motion.best.pose.place == pytest.approx(1 - 1 / 8 + 0.5, abs=0.03)


def test_odometry_that_repeats_its_stamp_counts_as_ceased():
    assert not follow(*[Odometry(Pose(), ZERO, 7)] * 5).has_odometry


@pytest.mark.parametrize(('delay_s', 'expected_s'), [(0.1, [0, 0.1]), (0.8, [0.6, 0.2])])
def test_a_new_delay_applies_to_the_commands_under_way(delay_s, expected_s):
    motion = Motion(Braking(delay_s=0.5))
    motion.advance(0)
    motion.note_sent(Velocity(x=1))
    motion.advance(0.2)
    motion.configure(Braking(delay_s=delay_s))
    assert [time_s for time_s, _ in motion.under_way()] == pytest.approx(expected_s)
