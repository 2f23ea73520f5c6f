"""A few seeds of what benchmarks/scenarios.py runs in full."""

from functools import partial

import pytest

from rcan_depth.mapping.poses import Poses
from sim.scenarios.indoors import drive_carelessly
from sim.scenarios.table import SCENARIOS

LONG = {'careless', 'lidar', 'rear', 'open', 'open_floor'}
QUICK = [name for name, scenario in SCENARIOS.items() if scenario.must_pass and name not in LONG]


def briefly_careless(trial):
    return drive_carelessly(trial, trial.any_robot(), 10)


@pytest.mark.parametrize(('seed', 'name'), list(enumerate(QUICK)))
def test_each_scenario_meets_its_goal(seed, name):
    assert SCENARIOS[name].run(seed % 9).failure == ''


@pytest.mark.parametrize('seed', [0, 4, 8])
def test_a_careless_driver_hits_nothing_that_was_seen(seed):
    outcome = SCENARIOS['careless']._replace(script=briefly_careless).run(seed)
    assert (outcome.failure, outcome.figures['driven_m'] > 1) == ('', True)


def test_the_defaults_hit_what_mobile_base_avoids_and_do_so_alike_each_time():
    run = partial(SCENARIOS['box'].run, 0, preset='')
    outcome = run()
    assert [contact.kind for contact in outcome.contacts] == ['seen']
    assert run() == outcome


@pytest.mark.parametrize(
    ('name', 'seed'),
    [('lidar', 301), ('reverse-other', 300)],
    ids=['a post flickers', "a cloud's false far points"],
)
def test_what_lies_inside_the_minimum_range_is_not_worn_away(name, seed):
    assert SCENARIOS[name].run(seed).failure == ''


@pytest.mark.parametrize(
    ('name', 'seed'),
    [('careless', 2005), ('careless', 2018), ('aside', 2046)],
    ids=["a box's top", "a table's leg", "a box at someone's feet"],
)
def test_a_beam_or_two_that_come_and_go_do_not_take_a_thing_with_them(name, seed):
    assert SCENARIOS[name].run(seed).failure == ''


@pytest.mark.parametrize('seed', [5035, 5071], ids=['it is hit', 'it flickers'])
def test_a_tables_leg_does_not_take_away_the_corner_of_its_top(seed):
    assert SCENARIOS['careless'].run(seed).failure == ''


def test_a_patient_cell_is_kept_in_sight_until_it_has_gone():
    assert SCENARIOS['aside'].run(5070).failure == ''


def test_a_box_that_stands_out_below_what_has_gone_is_not_joined_to_it():
    assert SCENARIOS['aside'].run(5047).failure == ''


def test_a_drop_that_one_frame_shows_at_a_docks_foot_does_not_hold_the_robot():
    assert SCENARIOS['hospital'].run(2023).failure == ''


def test_a_black_box_that_one_frame_shows_on_a_curve_is_remembered():
    assert SCENARIOS['black_box'].run(3022).failure == ''


@pytest.mark.parametrize(('name', 'seed'), [('aside', 3025), ('aside-lidar', 3073)])
def test_a_veil_that_is_left_in_mid_air_above_the_view_does_not_hold_the_robot(name, seed):
    assert SCENARIOS[name].run(seed).failure == ''


def test_a_corner_is_rounded_though_its_wall_blinds_one_side():
    assert SCENARIOS['routes'].run(3233).failure == ''


def test_a_camera_and_a_lidar_do_not_pull_the_heading_to_and_fro(monkeypatch):
    corrections_rad, rotate = [], Poses._rotate

    def note(poses, centre, angle_rad):
        corrections_rad.append(abs(angle_rad))
        rotate(poses, centre, angle_rad)

    monkeypatch.setattr(Poses, '_rotate', note)
    assert SCENARIOS['lidar'].run(2005).failure == ''
    assert 0 < max(corrections_rad) < 0.15


WALKER_CASES = {
    'legs sway a metre aside': ('passing', 1009),
    'legs cross a metre aside': ('passing', 1016),
    'legs part a metre aside': ('passing', 1059),
    'legs hide each other a metre aside': ('passing', 1027),
    'a leg swings fast a metre aside': ('passing', 1055),
    'far legs start a second track': ('passing', 1187),
    'someone overtakes, a leg at a time': ('passing', 1223),
    'the foot of a wall comes and goes': ('hall-passing', 19),
    'a near leg has left the view': ('crossing', 3051),
    'a leg is nearer to furniture than to the other': ('hall', 33),
    'the legs of someone who halts are under the view': ('halts', 69),
    'only a sliver shows at the bumper': ('head-on', 5109),
    'a slow walker is known late': ('crossing', 2050),
    'legs stroll toward a fast robot': ('head-on', 3001),
    'a column strolls toward a fast robot': ('head-on', 3010),
    'a leg hides the floor': ('veers', 201),
    'someone halts, and leaves by the minimum range': ('halts', 116),
}


@pytest.mark.parametrize(('name', 'seed'), WALKER_CASES.values(), ids=WALKER_CASES)
def test_it_neither_touches_a_walker_nor_is_held_by_one(name, seed):
    assert SCENARIOS[name].run(seed).failure == ''


def test_it_is_not_held_in_open_space_beside_the_posts_of_a_lidar():
    assert SCENARIOS['reverse'].run(14).failure == ''
