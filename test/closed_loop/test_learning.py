"""A gate that is left at its default parameters, on bases that they do not describe."""

import json
from pathlib import Path

import pytest
import yaml
from support.bench import Bench

from bases import MOST_LOST, drive_at_a_wall, run, start_and_stop, started
from rcan_depth.audit.state_files import Stored
from rcan_depth.base.braking_estimator import BrakingEstimate
from rcan_depth.demo.world.base import Drive
from rcan_depth.demo.world.scene import Box
from rcan_depth.gate.items import Change, Restore
from rcan_depth.gate.restart.save_scheduler import SaveScheduler
from rcan_depth.geometry import ZERO, Velocity
from sim.tap import Tap

WEAK = Drive(1.0, 0.4, delay_s=0.3)
FORMATS = Path(__file__).parents[1] / 'formats'


def in_force(gate):
    return tuple(gate.learning.status()['in_force'].values())


@pytest.mark.parametrize('seed', [1, 4, 132])
def test_after_one_stop_a_drawn_base_is_known_and_rests_short_of_a_wall(seed):
    result = run(seed)
    assert (result.is_right, result.gap_m > 0.05) == (True, True)


def test_without_learning_such_a_base_hits_the_wall():
    loop = started(WEAK, 0, learns=False)
    start_and_stop(loop, Velocity(x=0.5))
    assert (drive_at_a_wall(loop, 0.8)[0], loop.gate.learning.status()) == (0, None)


def test_a_base_that_is_as_good_as_its_parameters_keeps_its_speed():
    off, on = (run(1, learns=learns, is_sound=True) for learns in (False, True))
    assert off.approach_s / on.approach_s > 1 - MOST_LOST


def test_the_warning_has_a_line_that_ends_it_and_an_incident_replays_as_it_was(cli, tmp_path):
    loop = started(WEAK, 0)
    assert 'no stop has been measured' in loop.gate.learning.status()['summary']
    start_and_stop(loop, Velocity(x=0.5), 1.5)
    [warning], status = loop.gate.report(loop.now).warnings, loop.gate.learning.status()
    assert warning.endswith(status['paste'])
    pasted = yaml.safe_load(status['paste'])['braking']
    assert pasted == pytest.approx({'delay_s': 0.3, 'deceleration_mps2': 0.4}, abs=0.03)

    frames = loop.frames
    loop.drive(ZERO, 1, until=lambda: loop.frames > frames)  # none is in transit now
    tap, x_m = Tap(loop, tmp_path), loop.base.pose.place.real
    loop.world.solids = (Box((x_m + 2, x_m + 2.1), (-2, 2), (0, 2)),)
    assert loop.drive(Velocity(x=0.8), 20, until=lambda: 'held' in loop.events)
    tap.flush()
    times = [line for line in cli('replay', tap.written[0])[1].splitlines() if 'reproduced' in line]
    assert times[0].startswith('reproduced at')

    for name, value in pasted.items():
        loop.gate.step(loop.now, Change(f'braking.{name}', value))
    assert not loop.gate.report(loop.now).warnings


def test_it_never_goes_by_better_figures_than_the_parameters():
    bench = Bench(preset='indoor')
    bench.feed(BrakingEstimate(0.02, 3.0, 1.0))
    assert in_force(bench.gate) == (0.1, 1.0, 1.0)
    bench.feed(Change('braking.turn_deceleration_radps2', 0.5))
    bench.feed(Change('braking.deceleration_mps2', 5.0))
    assert in_force(bench.gate) == (0.1, 3.0, 0.5)


def test_a_checkpoint_has_the_figures_and_one_from_before_learning_turns_it_off():
    bench, replay = Bench(preset='indoor'), Bench(preset='indoor')
    bench.feed(BrakingEstimate(0.3, 0.4))
    checkpoint = json.loads(json.dumps(bench.gate.checkpoint(bench.moment)))
    replay.feed(Restore(checkpoint))
    assert in_force(replay.gate) == (0.3, 0.4, 2.0)
    del checkpoint['base'], checkpoint['lateness']
    replay.feed(Restore(checkpoint))
    assert replay.gate.learning.status() is None


def test_only_a_clear_change_is_written_to_the_disk():
    bench = Bench(preset='indoor')
    scheduler, written = SaveScheduler(None, bench.gate.learning), []
    for rate in (0.4, 0.41, 0.39, 0.8):
        bench.feed(BrakingEstimate(0.3, rate))
        written.append(scheduler.due(bench.now, {}).disk)
    assert [each and each.base[1] for each in written] == [0.4, None, None, 0.8]


@pytest.mark.parametrize(
    ('folder', 'base'), [('kept-v1', None), ('kept-v1-base', (0.3, 0.4, None))]
)
def test_kept_files_open_with_and_without_the_base(folder, base):
    assert Stored.decode((FORMATS / folder / 'audit.jsonl.kept').read_bytes()).kept.base == base
