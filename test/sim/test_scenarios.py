"""A few seeds of what benchmarks/scenarios.py runs in full."""

from functools import partial

import pytest

from rcan_depth.sim.scenarios.indoors import drive_carelessly
from rcan_depth.sim.scenarios.table import SCENARIOS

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


@pytest.mark.parametrize('seed', [1009, 1016, 1027, 1055, 1059])
def test_swinging_legs_a_metre_to_the_side_do_not_seem_to_come_at_the_robot(seed):
    assert SCENARIOS['passing'].run(seed).failure == ''


@pytest.mark.parametrize(
    ('name', 'seed'),
    [('crossing', 2050), ('reverse', 14)],
    ids=['a slow walker is forgotten', "open space beside a lidar's posts"],
)
def test_it_is_not_held_for_nothing(name, seed):
    assert SCENARIOS[name].run(seed).failure == ''


def test_it_waits_for_a_walker_whose_near_leg_has_left_the_view():
    assert SCENARIOS['crossing'].run(3051).failure == ''
