import cmath
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rcan_depth.safety.kinematics import Lane, free_distance_m, lanes, speed_limit_mps
from rcan_depth.safety.reckoning import Reckoning
from rcan_depth.safety.verdict import Request
from support.bench import Bench, gate_settings

from rcan_depth.geometry import ZERO, Pose, Velocity
from rcan_depth.observation import Scan
from rcan_depth.settings.gate import Braking

BEARINGS = np.arange(-75, 76) * 0.01
LANE = Lane(0.0, 0.2, 0.0, 0.25, 0.5)


def scan(*points, hidden_m=0.0, elsewhere=np.inf):
    ranges = np.full(len(BEARINGS), elsewhere, np.float32)
    for point in points:
        ranges[abs(BEARINGS - cmath.phase(point)).argmin()] = abs(point)
    return Scan(BEARINGS[0], 0.01, ranges, np.full_like(ranges, hidden_m))


class Rover(Bench):
    def __init__(self, **parameters):
        super().__init__(braking__enabled=True, **parameters)
        self.pose = Pose()

    def look(self, *points, **options):
        self.see(2.0)
        self.gate.brake.reckoning.odometry(self.now, self.pose, ZERO)
        return self.do('scan', scan(*points, **options))

    def move(self, metres, **options):
        for _ in range(10):
            self.pose = self.pose.then(Pose(metres / 10))
            self.look(**options)


@given(st.floats(0.01, 20), st.floats(0.1, 5), st.floats(0, 1))
def test_the_speed_limit_comes_to_rest_within_the_distance(distance, deceleration, delay):
    chosen = gate_settings(braking__deceleration_mps2=deceleration, braking__delay_s=delay)
    speed = speed_limit_mps(distance, chosen)
    assert speed * (delay + 0.1) + speed**2 / (2 * deceleration) == pytest.approx(distance)


@pytest.mark.parametrize(
    ('parameters', 'standoff_m'),
    [
        ({}, 0.3 / math.cos(0.76) + 0.1),
        ({'camera_min_range_m': 0.7}, 0.8),
        ({'robot__front_m': 0.9}, 1.0),
    ],
    ids=['the e-stop', 'the minimum range', 'the bumper'],
)
def test_the_standoff_is_outside_whichever_reaches_furthest(parameters, standoff_m):
    assert lanes(gate_settings(**parameters), 0.3, 0.76)[0].standoff_m == pytest.approx(standoff_m)


@given(st.floats(0.8, 20), st.sampled_from([-1, 1]), st.floats(0.1, 1.2), st.floats(-0.2, 0.2))
def test_the_free_distance_follows_the_arc(radius, side, path_m, offset):
    command = Velocity(x=1, yaw=side / radius)
    turned = side * path_m / radius
    at_rest = Pose(1j * side * radius * (1 - cmath.rect(1, turned)), turned)
    inward = side * (radius - math.sqrt(radius**2 - LANE.standoff_m**2))
    point = at_rest.then(Pose(complex(LANE.standoff_m, inward + offset / 2))).place
    assert free_distance_m(np.array([point]), command, LANE) == pytest.approx(path_m, abs=1e-6)


def test_only_what_is_in_the_path_slows_the_robot():
    rover = Rover()
    rover.look(0.8 + 0.45j, 0.8 - 0.45j)
    assert rover.drive(1.0).x == 1.0
    assert rover.drive(1.0, yaw=1.0).x < 1.0
    assert rover.drive(0.7, y=0.4).x < 0.7


def test_the_path_is_as_wide_as_the_view_at_the_threshold():
    rover = Rover(robot__width_m=0.1)
    rover.look(0.8 + 0.27j)
    assert rover.drive(1.0).x < 1.0


def test_at_rest_before_a_wall_it_can_turn_or_back_away():
    rover = Rover()
    rover.look(*(0.51 + 1j * y for y in np.linspace(-0.45, 0.45, 99)))
    assert rover.drive(0.5) == ZERO
    assert rover.drive(yaw=1).yaw == 1
    assert rover.drive(-0.3).x == -0.3


def test_an_ageing_reading_brings_the_obstacle_nearer():
    rover = Rover()
    rover.look(1.5)
    first = rover.drive(1.5).x
    assert min(output.x for output in rover.wait(0.45) if output) < first


def test_without_a_scan_it_brakes_on_the_zones():
    bench = Bench(braking__enabled=True)
    bench.see(0.8)
    assert 0 < bench.drive(1.0).x < 0.65
    assert bench.cause == 'braking'


def held_by_a_box_under_the_view(**parameters):
    rover = Rover(**parameters)
    rover.look()
    rover.look(0.6, hidden_m=0.7)
    rover.move(0.1)
    assert rover.drive(0.5) == ZERO
    assert rover.cause == 'memory'
    return rover


def test_a_clear_drops_the_memory_that_holds_the_robot_even_with_the_stick_let_go():
    rover = held_by_a_box_under_the_view()
    rover.drive(0)
    rover.do('clear')
    assert 'memory_dropped' in rover.names
    assert rover.drive(0.5).x == 0.5


def test_clearing_an_estop_keeps_the_memory():
    rover = held_by_a_box_under_the_view()
    rover.do('estop', Request('ada'))
    rover.do('clear')
    assert rover.drive(0.5) == ZERO


@pytest.mark.parametrize(('elsewhere', 'is_dropped'), [(np.inf, True), (np.nan, False)])
def test_memory_ends_only_when_its_place_is_seen_free(elsewhere, is_dropped):
    rover = held_by_a_box_under_the_view()
    rover.move(-0.4, elsewhere=elsewhere)
    assert (rover.drive(1.0).x == 1.0) is is_dropped


def test_false_far_values_inside_the_minimum_range_are_not_seen_free():
    rover = Rover(camera_min_range_m=0.6)
    rover.look(0.58)
    rover.look(elsewhere=6.0)
    assert rover.drive(0.5) == ZERO


def test_what_leaves_by_the_side_is_remembered_until_the_robot_has_moved_off():
    rover = Rover()
    rover.look(0.3 + 0.27j)
    rover.look()
    assert rover.drive(0.5) == ZERO
    for _ in range(3):
        rover.move(-0.9, elsewhere=np.nan)
    assert not len(rover.gate.brake.memory.remembered)


def test_reckoning_by_commands_allows_for_delay_and_stopping_distance():
    reckoning = Reckoning(Braking())
    reckoning.sent(0, Velocity(x=1))
    reckoning.sent(1, ZERO)
    assert reckoning.advance(1).place == pytest.approx(0.9)
    assert reckoning.advance(5).place == pytest.approx(1.5, abs=0.03)


def test_odometry_outranks_commands_until_it_jumps_or_ceases():
    reckoning, crawl = Reckoning(Braking()), Velocity(x=0.1)
    reckoning.sent(0, Velocity(x=1))
    for step in range(11):
        reckoning.odometry(step / 10, Pose(50 + step / 100), crawl)
    assert reckoning.pose.place == pytest.approx(0.1)
    reckoning.odometry(1.1, Pose(0j, 2.0), crawl)
    reckoning.odometry(1.1, Pose(complex(math.nan)), crawl)
    assert reckoning.pose == pytest.approx((0.11, 0))
    assert reckoning.advance(2.4).place == pytest.approx(1.14, abs=0.05)


def test_odometry_that_repeats_its_stamp_counts_as_ceased():
    reckoning = Reckoning(Braking())
    reckoning.sent(0, Velocity(x=1))
    for step in range(21):
        reckoning.odometry(step / 10, Pose(), ZERO, stamp_ns=7)
    assert reckoning.advance(2).place == pytest.approx(1.8, abs=0.15)


def test_when_scans_cease_the_zones_replace_the_last_one():
    rover = Rover()
    rover.look(0.48)
    rover.wait(1, 5.0)
    assert rover.drive(0.5).x == 0.5


def test_on_the_zones_alone_the_minimum_range_is_still_remembered():
    bench = Bench(braking__enabled=True, camera_min_range_m=0.5)
    bench.see(0.53)
    bench.see(4.0)
    assert (bench.drive(0.5), bench.cause) == (ZERO, 'memory')


def test_absurd_odometry_is_ignored():
    reckoning = Reckoning(Braking())
    for step, place in enumerate([0j, complex(1.7e308, 1.7e308)]):
        reckoning.odometry(step / 10, Pose(place), ZERO)
    assert reckoning.pose == Pose()


@pytest.mark.parametrize('has_scan', [True, False])
def test_a_repeated_frame_cannot_release_the_brake(has_scan):
    bench = Bench(braking__enabled=True)
    stamp_ns = bench.next_stamp_ns
    for nearest_m in (0.8, 5.0):
        bench.see(5.0 if has_scan else nearest_m, stamp_ns=stamp_ns)
        if has_scan:
            bench.do('scan', scan(nearest_m))
    assert bench.drive(1.0).x < 0.65


def test_a_clear_drops_no_memory_while_something_in_view_holds_the_robot():
    rover = held_by_a_box_under_the_view()
    rover.look(0.5)
    rover.drive(0.5)
    assert rover.cause == 'braking'
    rover.do('clear')
    rover.look()
    assert (rover.drive(0.5), rover.cause) == (ZERO, 'memory')


def test_dropping_memory_waits_for_idle_as_any_clear_does():
    rover = held_by_a_box_under_the_view(resume_needs_idle=True)
    rover.do('clear')
    assert (rover.drive(0.5), rover.cause) == (ZERO, 'awaiting_idle')


def test_the_state_is_running_while_nothing_is_slowed():
    rover = Rover()
    rover.look(0.8)
    for speed in (0.1, 1.0, 0.0):
        rover.drive(speed)
        assert rover.state == ('limited' if speed == 1 else 'running')


@pytest.mark.parametrize(
    ('pose', 'velocity'),
    [(Pose(5), ZERO), (Pose(0j, 2.0), ZERO), (Pose(5), Velocity(x=math.inf))],
    ids=['place', 'heading', 'speed'],
)
def test_a_jump_in_odometry_does_not_move_the_obstacles(pose, velocity):
    reckoning = Reckoning(Braking())
    reckoning.odometry(0, Pose(), ZERO, stamp_ns=1)
    reckoning.odometry(0.1, Pose(0.05), ZERO, stamp_ns=2)
    reckoning.odometry(0.2, Pose(0.05).then(pose), velocity, stamp_ns=3)
    assert reckoning.pose == pytest.approx((0.05, 0))


@given(st.floats(-1, 1).filter(bool), st.floats(-0.3, 0.3))
def test_the_crabwise_lane_is_the_shadow_of_its_corners(bearing, centre_m):
    lane, direction = Lane(0.0, 0.2, centre_m, 0.1, 0.5), cmath.rect(1, bearing)
    command = Velocity(x=direction.real, y=direction.imag)
    corners = [complex(x, centre_m + y) for x in (-0.2, 0.2) for y in (-0.1, 0.1)]
    aside_m = [(corner / direction).imag for corner in corners]
    for edge_m, outward_m in ((min(aside_m), -0.005), (max(aside_m), 0.005)):
        inside, outside = (
            free_distance_m(np.array([complex(3, y) * direction]), command, lane)
            for y in (edge_m - outward_m, edge_m + outward_m)
        )
        assert inside < 3
        assert outside == math.inf


def test_with_the_stick_let_go_memory_is_judged_along_the_last_forward_path():
    rover = Rover()
    rover.look(0.45 + 0.38j)
    rover.look()
    for yaw, is_held in ((1.0, True), (0.0, False)):
        assert (rover.drive(0.5, yaw=yaw) == ZERO) is is_held
        rover.drive(-0.01)
        rover.drive(0)
        assert (rover.cause == 'memory') is is_held
