"""What each kind of reading does to the log-odds of an object 1 m ahead."""

import math

import numpy as np
import pytest
from support.readings import MIDDLE, THIN, WIDE, Scene

from rcan_depth.geometry import Pose
from rcan_depth.mapping.cells import CERTAIN, CONFIRMED, MAX_LOG_ODDS

AWAY = Pose(0j, math.pi)


def steady(kind='scan', beams=WIDE, range_m=1.0):
    return Scene(kind).see((beams, range_m), times=15)


@pytest.mark.parametrize(
    ('beams', 'expected'), [(THIN, [1, 2, 3, 4, 4]), (WIDE, [2.5, 3.5, 4, 4, 4])]
)
def test_hits_add_up_to_a_clamp(beams, expected):
    scene = Scene()
    assert [scene.see((beams, 1.0)).log_odds() for _ in expected] == expected


@pytest.mark.parametrize(('hits', 'is_remembered'), [(1, False), (2, True)])
def test_a_speck_brakes_at_once_and_is_remembered_from_its_second_hit(hits, is_remembered):
    scene = Scene().see((THIN, 1.0), times=hits)
    assert scene.brakes()
    assert scene.see(pose=AWAY).brakes() == is_remembered
    assert bool(scene.see(pose=AWAY, times=11).near(1.0)) == is_remembered


@pytest.mark.parametrize('kind', ['scan', 'depth'])
def test_four_returns_from_behind_end_a_steady_objects_braking_and_more_remove_it(kind):
    scene = steady(kind)
    assert [scene.see().brakes() for _ in range(4)] == [True, True, True, False]
    assert not scene.see(times=7).near(1.0)


@pytest.mark.parametrize(
    'reading',
    [{'behind_m': math.nan}, {'behind_m': 0.5}, {'pose': AWAY}, {'far_m': 0.9}, {'near_m': 1.1}],
    ids=['unknown', 'hidden', 'out of view', 'beyond its range', 'inside its minimum range'],
)
def test_a_reading_that_could_not_have_shown_it_weighs_nothing(reading):
    assert steady().see(times=30, **reading).log_odds() == MAX_LOG_ODDS


def test_a_lidar_does_not_clear_what_lies_under_its_plane():
    scene = Scene('depth').see((WIDE, 1.0, slice(1, 3)))
    assert scene.see(kind='scan', times=30).log_odds() == CERTAIN


def test_silence_is_half_a_miss_on_what_had_stood_and_a_whole_one_on_what_was_passing():
    assert steady().see(behind_m=math.inf).log_odds() == MAX_LOG_ODDS - 0.375
    passing = Scene().see((WIDE, 1.0), times=4)
    assert passing.see(behind_m=math.inf).log_odds() == MAX_LOG_ODDS - 0.75


@pytest.mark.parametrize(
    ('range_m', 'nearer_m', 'stays'), [(0.5, 0.05, True), (0.5, 0.0, False), (2.0, 0.05, False)]
)
def test_silence_is_no_miss_if_it_began_as_the_lidar_came_close(range_m, nearer_m, stays):
    scene = steady(range_m=range_m).see(behind_m=math.inf, pose=Pose(nearer_m + 0j), times=50)
    assert scene.brakes(range_m) == stays


@pytest.mark.parametrize('misses', [1, 2, 3])
def test_a_thin_object_that_comes_back_after_misses_brakes_steadily(misses):
    scene = Scene()
    for _ in range(6):
        scene.see((THIN, 1.0)).see(times=misses)
    for _ in range(6):
        assert scene.see((THIN, 1.0)).see(times=misses).near(1.0).in_view.any()
    assert not scene.see(times=16).brakes()


def test_a_wide_object_earns_nothing_by_flickering():
    scene = Scene()
    for _ in range(6):
        scene.see(times=3).see((WIDE, 1.0))
    assert not scene.see(times=4).brakes()


def test_holes_inside_the_minimum_range_keep_a_thin_object_that_other_frames_look_through():
    scene = Scene('depth').see((THIN, 1.0), times=3).see().see((THIN, 1.0))
    for _ in range(20):
        scene.see(near_m=1.1).see()
    assert scene.brakes()


def test_a_sensor_leaves_alone_what_another_has_just_hit():
    scene = steady().see(pose=AWAY)
    assert scene.see(kind='depth', times=8).log_odds() == MAX_LOG_ODDS
    assert not scene.see(kind='depth', times=6).brakes()


@pytest.mark.parametrize(('kind', 'is_cleared'), [('depth', False), ('range', True)])
def test_a_lidar_clears_a_sonars_echo_but_not_what_a_camera_has_hit_steadily(kind, is_cleared):
    scene = Scene(kind).see((WIDE, 1.0), times=15, is_smeared=kind == 'range').see(pose=AWAY)
    assert scene.see(kind='scan', times=30).brakes() != is_cleared


def test_a_hit_at_the_seam_of_a_full_turn_is_as_much_a_speck_as_any():
    scene = Scene().see((slice(0, 1), 1.0))
    assert scene.log_odds(np.exp(-1j * math.radians(MIDDLE))) == CONFIRMED
