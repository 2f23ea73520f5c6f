"""A few seeds of what benchmarks/scenarios.py runs in full."""

from functools import partial

import pytest

from sim.scenarios.indoors import drive_carelessly
from sim.scenarios.table import SCENARIOS

LONG = {'careless', 'lidar', 'rear', 'open', 'open_floor'}
QUICK = [name for name, scenario in SCENARIOS.items() if scenario.must_pass and name not in LONG]


def briefly_careless(trial):
    return drive_carelessly(trial, trial.any_robot(), 10)


@pytest.mark.parametrize(('seed', 'name'), list(enumerate(QUICK)))
def test_each_scenario_meets_its_goal(seed, name):
    assert SCENARIOS[name].run(seed % 9).failure == ''


def test_a_careless_driver_hits_nothing_that_was_seen():
    careless = SCENARIOS['careless']._replace(script=briefly_careless)
    outcomes = [careless.run(seed) for seed in (0, 4, 8)]  # each body, and each camera
    assert [outcome.failure for outcome in outcomes] == [''] * 3
    assert sum(outcome.figures['driven_m'] for outcome in outcomes) > 3


def test_the_defaults_hit_what_mobile_base_avoids_and_do_so_alike_each_time():
    run = partial(SCENARIOS['box'].run, 0, preset='')
    outcome = run()
    assert [contact.kind for contact in outcome.contacts] == ['seen']
    assert run() == outcome
