"""With no preset, the robot does not hit what the zones show."""

from collections import deque

import pytest
from support.bench import Bench

from rcan_depth.gate.items import TICK_S
from rcan_depth.geometry import Velocity


def gap_after_driving_at_a_wall(speed_mps, camera_ahead_m, deceleration_mps2, delay_s):
    bench = Bench(
        mount__x_m=camera_ahead_m,
        mount__height_m=0.3,
        braking__deceleration_mps2=deceleration_mps2,
        braking__delay_s=delay_s,
    )
    gap_m, velocity_mps = 5.0, 0.0
    on_their_way = deque([0.0] * round(delay_s / TICK_S))
    for _ in range(400):
        bench.see(gap_m + 0.2 - camera_ahead_m)
        bench.drive(speed_mps)
        on_their_way.append(bench.decision.sent.x)
        velocity_mps = max(on_their_way.popleft(), velocity_mps - deceleration_mps2 * TICK_S)
        gap_m -= velocity_mps * TICK_S
    assert (bench.state, velocity_mps) == ('estop', 0)
    return gap_m


@pytest.mark.parametrize('speed_mps', [0.3, 0.6, 0.9, 2.0])
@pytest.mark.parametrize('camera_ahead_m', [0.0, 0.2])
@pytest.mark.parametrize('base', [(1.0, 0.1), (0.4, 0.3)])
def test_the_robot_latches_short_of_a_wall_at_any_speed(speed_mps, camera_ahead_m, base):
    assert gap_after_driving_at_a_wall(speed_mps, camera_ahead_m, *base) > 0.02


def test_what_the_estop_alone_stops_in_time_passes_unchanged():
    bench = Bench()
    bench.see(0.31)
    assert (bench.drive(0.55, yaw=1.0), bench.state) == (Velocity(x=0.55, yaw=1.0), 'running')
    assert (bench.drive(0.9).x, bench.cause) == (pytest.approx(0.56, abs=0.005), 'braking')


def test_a_slow_or_late_camera_lowers_the_speed_that_the_estop_can_stop():
    bench = Bench()
    bench.now += 0.15
    bench.see(0.31, lag_s=0.1)
    assert bench.drive(0.55).x == pytest.approx(0.44, abs=0.005)


def test_only_motion_toward_the_camera_is_limited():
    bench = Bench(mount__yaw_deg=180.0)
    bench.see(0.5)
    assert bench.drive(2.0, yaw=2.0) == Velocity(x=2.0, yaw=2.0)
    assert -0.6 < bench.drive(-2.0).x < 0


def test_the_robot_slows_as_its_last_frame_ages():
    bench = Bench()
    bench.see(1.0)
    assert bench.drive(1.0).x == 1.0
    bench.wait(0.4)
    assert bench.drive(1.0).x < 0.85


@pytest.mark.parametrize(
    ('given', 'threshold_m'),
    [
        ({}, 0.3),
        ({'camera_min_range_m': 0.2}, 0.3),
        ({'camera_min_range_m': 0.7}, 0.8),
        ({'camera_min_range_m': 0.35, 'preset': 'mobile_base'}, 0.45),
        ({'camera_min_range_m': 0.7, 'agent__min_obstacle_m': 0.3}, 0.3),
    ],
)
def test_the_default_threshold_is_one_that_the_camera_can_see(given, threshold_m):
    assert Bench(warm=False, **given).settings.agent.min_obstacle_m == threshold_m
