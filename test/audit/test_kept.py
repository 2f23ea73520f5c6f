"""What a starting gate believes of the files that the last one left."""

import hashlib
import json
import math
import os
from functools import reduce
from operator import getitem

import pytest
from support.bench import gate_settings
from support.waiting import wait_for

from rcan_depth.audit.state_files import KeptFiles
from rcan_depth.base.motion import Estimate
from rcan_depth.gate.restart.save_scheduler import SaveScheduler
from rcan_depth.gate.restart.saved_state import Coast, Kept, KeptMap, KeptValue, why_dropped
from rcan_depth.geometry import Pose, Velocity
from rcan_depth.mapping.local_map import LocalMap

CAP = 'max_linear_speed_mps'
VALUES = {CAP: KeptValue(0.25, 0.0)}
CELLS = LocalMap(Estimate()).as_json()
KEPT = Kept(VALUES, KeptMap(False, '', CELLS, (3.0, 4.0, 1.0)))
ON_DISK = Kept(VALUES, KeptMap(False, 'gone'))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_RUNTIME_DIR', str(tmp_path))
    return lambda ruri='ours', boot='this': KeptFiles(tmp_path / 'audit.jsonl', ruri, boot)


def killed(files):
    files.save(KEPT, ON_DISK)
    assert files.disk.flush(30)
    assert files.runtime.flush(30)
    return files


def signed(line):
    return line + b'\n' + hashlib.sha256(line).hexdigest().encode()


def test_a_kill_leaves_the_map_in_memory_and_an_end_leaves_it_on_disk(files):
    old = killed(files())
    assert files().read() == (KEPT, pytest.approx(0, abs=30), [])
    old.runtime.path.unlink()
    assert files().read().kept == ON_DISK
    old.close(KEPT)
    assert (files().read().kept, old.runtime.path.exists()) == (KEPT, False)
    assert files(boot='next').read() == (KEPT, math.inf, [])


def test_odometry_near_zero_shows_nothing_after_a_reboot(files):
    files().close(Kept({}, KEPT.map._replace(odometry=(0.01, 0.0, 0.0))))
    assert not files().read().kept.map.fault
    assert 'near zero' in files(boot='next').read().kept.map.fault


@pytest.mark.parametrize(
    ('spoil', 'why'),
    [
        (lambda data: data[: len(data) // 2], 'cut or damaged'),
        (lambda data: data.replace(b'0.25', b'9.25'), 'cut or damaged'),
        (lambda data: bytes(len(data)), 'cut or damaged'),
        (lambda _: b'', 'cut or damaged'),
        (lambda _: signed(b'[]'), 'JSON object'),
        (lambda _: signed(b'{"format_version": 2}'), 'format_version is 2'),
        (lambda _: signed(b'{"format_version": 1, "kept": 3}'), 'not what a gate writes'),
        (lambda data: signed(data.split(b'\n')[0].replace(b'ours', b'x')), "another robot's"),
    ],
)
def test_a_bad_file_is_named_and_a_hazard_is_assumed(files, spoil, why):
    (old := files()).close(KEPT)
    old.disk.path.write_bytes(spoil(old.disk.path.read_bytes()))
    kept, _, [warning] = files().read()
    assert (kept.values, kept.map.has_hazard, why in warning) == ({}, True, True)


@pytest.mark.parametrize(
    ('path', 'value'),
    [
        ('odometry', [0, 0, math.inf]),
        ('odometry', [1e300, math.nan, 0]),
        ('odometry', 'abc'),
        ('coast', [[0, 0, 0], [0, 0, math.inf]]),
        ('has_hazard', None),
        ('fault', ['a']),
        ('sensors', [1]),
        ('spots', [[10**400, 0]]),
        ('cells', None),
        ('cells', 'text'),
        ('cells', {}),
        ('cells.points_mm', [[math.inf], [0]]),
        ('cells.points_mm', ['AAAAAA==', 'AAAAAA==']),
        ('cells.covered_mm', 5),
        ('cells.columns', []),
        ('cells.columns.kinds', 'é'),
        ('cells.pivots_m', [[math.nan, 0], [0, 0]]),
        ('cells.is_lost', 'no'),
    ],
)
def test_a_map_with_a_valid_checksum_and_a_wrong_value_is_named_and_a_hazard_is_assumed(
    files, path, value
):
    (old := files()).close(KEPT)
    stored = json.loads(old.disk.path.read_bytes().split(b'\n')[0])
    *parents, last = ['kept', 'map', *path.split('.')]
    reduce(getitem, parents, stored)[last] = value
    old.disk.path.write_bytes(signed(json.dumps(stored).encode()))
    kept, _, [warning] = files().read()
    assert (kept.map.has_hazard, kept.map.cells, 'are dropped' in warning) == (True, None, True)


def test_a_bad_copy_in_memory_leaves_the_values_on_disk(files):
    killed(files()).runtime.path.write_text('{')
    kept, _, warnings = files().read()
    assert (kept.values, kept.map.has_hazard, len(warnings)) == (VALUES, True, 1)


def test_a_disk_that_hangs_or_fails_holds_up_nothing(files):
    own = files()
    os.mkfifo(draft := own.disk.path.with_suffix('.kept.new'))
    own.save(KEPT, ON_DISK)
    assert own.runtime.flush(30)
    assert (files().read().kept, own.disk.flush(0)) == (KEPT, False)
    draft.read_bytes()  # a pipe cannot be synced
    assert 'cannot be written' in wait_for(own.faults)[0]
    draft.unlink()


@pytest.mark.parametrize(
    ('away_s', 'configured', 'why'),
    [(59, 0.0, ''), (61, 0.0, 'a minute'), (math.inf, 0.0, 'restarted'), (1, 0.5, 'in the files')],
)
def test_a_value_is_taken_back_within_a_minute_unless_the_files_changed(away_s, configured, why):
    found = why_dropped(CAP, VALUES[CAP], away_s, gate_settings(**{CAP: configured}))
    assert (why in found, bool(found)) == (True, bool(why))


def test_values_are_written_to_disk_once_and_their_time_goes_on_in_memory():
    scheduler = SaveScheduler(None)
    assert scheduler.due(0, {}) == (None, None)
    saves = [scheduler.due(tenth / 10, VALUES) for tenth in range(100)]
    assert [sum(map(bool, column)) for column in zip(*saves, strict=True)] == [10, 1]
    assert scheduler.due(10, {}) == (Kept({}), Kept({}))


@pytest.mark.parametrize(
    ('was_m', 'speed_mps', 'now_m', 'is_placed'),
    [
        (0, 0, 0, True),
        (0.05, 0, 0, False),  # reset, near where it began
        (0, 0.5, 0, False),
        (0.2, 0.5, 0.8, True),
        (0.6, 0.5, 0.3, False),  # reset as it coasted
        (0.6, -0.5, 0.3, True),
        (5, 0.5, 7, False),
        (5, 0, 5.5, False),
    ],
)
def test_odometry_must_show_what_the_base_can_have_done(was_m, speed_mps, now_m, is_placed):
    coast = Coast.of([Velocity(x=speed_mps)], gate_settings().braking)
    kept = KeptMap(True, odometry=(was_m, 0, 0), coast=coast)
    assert (not kept.why_not_at(Pose(complex(now_m)))) == is_placed
