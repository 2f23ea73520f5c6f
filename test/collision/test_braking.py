import cmath
import json
import math

import numpy as np
import pytest
from support.bench import Bench, scan

from rcan_depth.gate.items import Change, Restore
from rcan_depth.geometry import ZERO, Pose, Velocity
from rcan_depth.zones import Zones

FAR = Zones((9.0,) * 3)
PATH = {'obstacle_stop': 'path', 'mount__x_m': 0.2}


class Rover(Bench):
    """Is put where the test says. Points are given as the camera sees them."""

    def __init__(self, **parameters):
        super().__init__(braking__enabled=True, **parameters)
        self.pose = Pose()

    def cast(self, *points, **options):
        self.now += 0.05
        self.locate(self.pose, ZERO)
        return self.see_pair(FAR, scan(*points, **options))

    def move(self, metres, *points, **options):
        speed = math.copysign(0.1, metres)
        self.drive(speed)
        for _ in range(round(abs(metres) / 0.005)):
            self.pose = self.pose.driven(Velocity(x=speed), 0.05)
            self.cast(*points, **options)
            self.drive(speed)


@pytest.mark.parametrize('axes', [{'x': 1e-170}, {'yaw': 1e-170}, {'x': 2.5, 'y': 5e-324}])
def test_the_tail_of_a_smoothing_filter_counts_as_zero(axes):
    rovers = [Rover(), Rover()]
    rounded = {axis: round(speed, 9) for axis, speed in axes.items()}
    for rover, command in zip(rovers, (axes, rounded), strict=True):
        rover.cast(0.6)
        rover.drive(**command)
    assert rovers[0].decision.limit == rovers[1].decision.limit


def wall(distance_m):
    return (distance_m + 1j * y for y in np.linspace(-0.93, 0.93, 400) * distance_m)


def rest_distance_m(**parameters):
    for distance_m in np.arange(1.1, 0.05, -0.005):
        bench = Bench(braking__enabled=True, **parameters)
        bench.now += 0.05
        bench.see_pair(FAR, scan(distance_m))
        if bench.drive(0.5) == ZERO:
            return distance_m
    return 0


@pytest.mark.parametrize(
    ('parameters', 'distance_m'),
    [
        ({}, 0.3 / math.cos(0.76) + 0.1),
        ({'camera_min_range_m': 0.7, 'agent__min_obstacle_m': 0.3}, 0.8),
        ({'robot__front_m': 0.9}, 1.0),
        (PATH, 0.1),
        (PATH | {'camera_min_range_m': 0.2}, 0.23),
        (PATH | {'camera_min_range_m': 0.2, 'mount__x_m': 0.0}, 0.3),
    ],
    ids=['the e-stop', 'the minimum range', 'the bumper', 'path', 'in sight', 'camera set back'],
)
def test_the_robot_rests_outside_whichever_reaches_furthest(parameters, distance_m):
    assert rest_distance_m(**parameters) == pytest.approx(distance_m, abs=0.012)


def test_only_what_is_in_the_path_slows_the_robot():
    rover = Rover()
    rover.cast(0.8 + 0.45j, 0.8 - 0.45j)
    assert rover.drive(1.0).x == 1.0
    assert rover.drive(1.0, yaw=1.0).x < 1.0
    assert rover.drive(0.7, y=0.4).x < 0.7


@pytest.mark.parametrize(('parameters', 'is_slowed'), [({}, True), (PATH, False)])
def test_the_path_is_as_wide_as_the_view_at_a_threshold_that_latches(parameters, is_slowed):
    rover = Rover(robot__width_m=0.1, **parameters)
    rover.cast(0.6 + 0.27j)
    assert (rover.drive(1.0).x < 1.0) is is_slowed


def test_at_rest_before_a_wall_it_can_turn_or_back_away_and_says_so():
    rover = Rover()
    rover.cast(*wall(0.51))
    assert (rover.drive(0.5), rover.decision.limit.place.real) == (
        ZERO,
        pytest.approx(0.51, abs=0.01),
    )
    assert [way for way, speed in rover.report.free_mps.items() if not speed] == ['forward']
    assert rover.drive(yaw=1).yaw == 1
    assert rover.drive(-0.3).x == -0.3


def test_an_ageing_reading_brings_the_obstacle_nearer():
    rover = Rover()
    rover.cast(1.5)
    first = rover.drive(1.5).x
    assert min(output.x for output in rover.wait(0.45) if output) < first


def test_without_a_scan_it_brakes_on_the_zones():
    bench = Bench(braking__enabled=True)
    bench.see(0.8)
    assert 0 < bench.drive(1.0).x < 0.65
    assert (bench.cause, bench.report.warnings) == (
        'braking',
        ['no depth/scan: braking on the zones alone'],
    )


@pytest.mark.parametrize(
    'last_scan', [scan(elsewhere=np.nan), scan(), None], ids=['NaN', 'clear', 'ceased']
)
def test_the_zones_brake_at_once_whatever_the_scan_leaves_out(last_scan):
    rover = Rover()
    rover.cast()
    rover.now += 0.05
    near = Zones((0.6,) * 3)
    if last_scan:
        rover.see_pair(near, last_scan)
    else:
        rover.feed(rover.pairing.zones(rover.now, near, rover.moment.ros_ns, 0, ''))
    assert rover.drive(1.5).x < 0.3


def test_a_lidars_intensities_are_not_taken_for_metres():
    rover = Rover()
    rover.cast(0.5, hidden_m=47.0)
    rover.cast()
    assert rover.drive(0.5).x == 0.5


def test_a_board_that_only_the_zones_showed_is_gone_when_they_say_so():
    rover = Bench(braking__enabled=True, camera_min_range_m=0.15)
    rover.see(0.25)
    rover.see(5.0)
    rover.do('clear')
    assert rover.drive(0.5).x == 0.5


def held_by_a_box_under_the_view(**parameters):
    rover = Rover(**parameters)
    rover.cast()
    for _ in range(2):
        rover.cast(0.51, hidden_m=0.6)
    rover.cast()
    assert (rover.drive(0.5), rover.cause) == (ZERO, 'memory')
    return rover


def test_a_forget_drops_the_memory_that_holds_the_robot_even_with_the_stick_let_go():
    rover = held_by_a_box_under_the_view()
    rover.drive(0)
    rover.do('forget')
    assert 'memory_dropped' in rover.names
    assert rover.drive(0.5).x == 0.5


def test_a_forget_from_before_the_memory_held_the_robot_does_nothing():
    rover = held_by_a_box_under_the_view()
    rover.do('forget', seen_ms=rover.moment.unix_ms - 500)
    assert rover.drive(0.5) == ZERO


def test_clearing_an_estop_keeps_the_memory():
    rover = held_by_a_box_under_the_view()
    rover.do('estop')
    rover.do('clear')
    assert rover.drive(0.5) == ZERO


@pytest.mark.parametrize(('elsewhere', 'is_dropped'), [(np.inf, True), (np.nan, False)])
def test_memory_ends_only_when_its_place_is_seen_free(elsewhere, is_dropped):
    rover = held_by_a_box_under_the_view()
    rover.move(-0.3, 2.0 + 1.5j, 2.0 - 1.5j, 2.0 + 0.5j, elsewhere=elsewhere)
    assert (rover.drive(1.0).x == 1.0) is is_dropped


def test_false_far_values_inside_the_minimum_range_are_not_seen_free():
    rover = Rover(camera_min_range_m=0.6)
    for _ in range(2):
        rover.cast(0.58)
    rover.cast(elsewhere=6.0)
    assert rover.drive(0.5) == ZERO


def test_on_the_zones_alone_the_minimum_range_is_still_remembered():
    bench = Bench(braking__enabled=True, camera_min_range_m=0.5, agent__min_obstacle_m=0.3)
    bench.wait(0.1, 0.53)
    bench.see(4.0)
    assert (bench.drive(0.5), bench.cause) == (ZERO, 'memory')


def test_a_repeated_frame_cannot_release_the_brake():
    bench = Bench(braking__enabled=True)
    stamp_ns = bench.next_stamp_ns
    for nearest_m in (0.8, 5.0):
        bench.see(nearest_m, stamp_ns=stamp_ns)
    assert bench.drive(1.0).x < 0.65


def test_a_forget_drops_no_memory_while_something_in_view_holds_the_robot():
    rover = held_by_a_box_under_the_view()
    rover.cast(0.5 + 0.1j)
    rover.drive(0.5)
    assert rover.cause == 'braking'
    rover.do('forget')
    rover.cast()
    assert (rover.drive(0.5), rover.cause) == (ZERO, 'memory')


def test_dropping_memory_waits_for_idle_as_any_clear_does():
    rover = held_by_a_box_under_the_view(resume_needs_idle=True)
    rover.do('forget')
    assert (rover.drive(0.5), rover.cause) == (ZERO, 'awaiting_idle')


def test_a_checkpoint_carries_the_memory_to_another_gate():
    rover, other = held_by_a_box_under_the_view(), Rover()
    other.feed(Restore(json.loads(json.dumps(rover.gate.checkpoint(rover.moment)))))
    other.cast()
    assert (other.drive(0.5), other.cause) == (ZERO, 'memory')


def beside(point, **parameters):
    """Return a robot that has driven past a post, which is now at this point."""
    rover = Rover(**PATH, **parameters)
    for _ in range(2):
        rover.cast(point + 0.6, hidden_m=0.6)
    rover.move(0.8)
    rover.drive(0)
    for _ in range(6):
        rover.cast()
    return rover


def test_the_body_does_not_turn_slide_or_back_into_what_it_has_passed():
    long = {'robot__front_m': 0.2, 'robot__rear_m': 0.7}
    rover = beside(-0.1 + 0.26j, **long)
    assert rover.drive(y=0.5).y < 0.1
    assert rover.drive(-0.3, y=0.3).y < 0.1
    assert rover.drive(yaw=-2.0).yaw > -1
    assert rover.drive(y=-0.5).y == -0.5


def test_from_inside_the_margin_a_motion_that_keeps_or_widens_the_gap_passes():
    rover = Rover(**PATH, braking__side_margin_m=0.2)
    for _ in range(2):
        rover.cast(*(x + 0.5j for x in np.arange(0.55, 2, 0.02)))
    rover.move(0.6)
    rover.feed(Change('robot.footprint', '[[0.2, 0.47], [-0.2, 0.47], [-0.2, -0.2], [0.2, -0.2]]'))
    for command in (Velocity(x=0.1), Velocity(x=-0.1), Velocity(y=-0.1)):
        assert rover.drive(command.x, y=command.y) == command
    assert rover.drive(y=0.1) == ZERO


def test_a_swerve_is_limited_by_the_way_that_the_base_is_already_going():
    is_braked = []
    for moving in (ZERO, Velocity(x=1.2)):
        bench = Bench(braking__enabled=True, **PATH)
        for step in range(20):
            bench.now += 0.05
            bench.locate(moving.x * step * 0.05, moving)
            bench.see_pair(FAR, scan(0.9 - 0.15j) if step == 19 else scan())
            bench.drive(moving.x)
        sent = bench.drive(1.2, yaw=2.0)
        is_braked.append('braking' in bench.decision.causes)
    assert (is_braked, bench.cause, sent.x < 1.2) == ([False, True], 'braking', True)


def test_under_path_the_threshold_slows_and_what_comes_too_late_is_a_protective_stop():
    bench = Bench(preset='indoor', mount__x_m=0.2)
    for _ in range(20):
        bench.see(5.0)
        bench.drive(1.0)
    assert (bench.see(0.28), bench.cause) == (ZERO, 'braking')
    bench.drive(1.0)
    bench.see(0.28)
    assert (bench.state, bench.names[-1]) == ('stopped', 'protective_stop')
    bench.wait(3, 0.28)
    assert (bench.drive(-1.0).x, 'protective_end' in bench.names) == (pytest.approx(-0.3), True)
    assert 'estop' not in bench.names


@pytest.mark.parametrize(
    ('command', 'factor'),
    [
        (Velocity(x=1.0), 1),
        (Velocity(x=1.0, yaw=0.3), 1),
        (Velocity(x=-1.0), 0.3),
        (Velocity(y=1.0), 0.3),
        (Velocity(yaw=2.0), 0.3 / (2 * abs(0.2 + 0.2j))),
    ],
)
def test_no_point_of_the_body_is_fast_where_no_sensor_faces_its_way(command, factor):
    bench = Bench(preset='indoor', mount__x_m=0.2)
    assert bench.drive(command.x, y=command.y, yaw=command.yaw) == pytest.approx(
        command.scaled(factor)
    )


def crossing(walkers, seconds):
    """Drive at 1 m/s past walkers, given as a start and a velocity. Return each step's cause."""
    bench, causes = Bench(braking__enabled=True, **PATH), []
    for step in range(round(seconds / 0.05)):
        bench.now += 0.05
        time_s, ring = step * 0.05, 0.2 * np.exp(1j * np.linspace(1.7, 4.6, 60))
        middles = [start + (velocity - 1) * time_s for start, velocity in walkers]
        bench.locate(time_s, Velocity(x=1))
        bench.see_pair(
            FAR, scan(*(m + r for m in middles for r in ring if abs(cmath.phase(m + r)) < 0.75))
        )
        bench.drive(1.0)
        causes.append(bench.cause)
    return causes, bench.gate.surroundings(bench.moment)['moving']


def test_someone_who_walks_at_the_robot_slows_it_long_before_a_post_would():
    assert crossing([(5.0, -1.2)], 1.3)[0][-1] == 'moving'
    assert crossing([(3.6, 0)], 1.3) == ([''] * 26, [])


def test_two_who_walk_side_by_side_keep_their_own_velocities_and_do_not_slow_it():
    causes, movers = crossing([(4.4 + 0.9j, -1.4), (4.1 + 1.9j, -0.7)], 1.3)  # both stay in view
    assert set(causes) == {''}
    assert sorted(mover['vx'] for mover in movers) == pytest.approx([-1.4, -0.7], abs=0.15)
