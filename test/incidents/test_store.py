import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rcan_depth.errors import InputError
from rcan_depth.incidents import store


def id_of(number):
    return f'20260101T00000{number}Z-3fa2'


def add(folder, number, cause='estop', reason='a wall', size=1000, cap=10**6):
    with store.new_incident(folder, id_of(number), size, cap) as place:
        place.mkdir()
        details = {'timestamp_ms': 1_767_225_600_000 + number * 1000, 'cause': cause}
        (place / 'incident.json').write_text(json.dumps(details | {'reason': reason}))
        (place / 'incident.mcap').write_bytes(bytes(size))


def listed(folder):
    return [each['id'] for each in store.list_incidents(folder)]


def test_each_log_has_its_own_folder():
    assert store.default_folder('', Path('/a/audit.r1.jsonl')) == Path('/a/audit.r1.incidents')
    assert store.default_folder('~/x', Path('/a/audit.jsonl')) == Path.home() / 'x'


def test_the_first_written_go_first_and_nothing_else_is_touched(tmp_path):
    (tmp_path / 'notes').mkdir()
    (tmp_path / 'notes' / 'incident.json').write_bytes(bytes(9000))
    for age, number in enumerate((7, 8, 1, 2)):  # the clock was set back
        add(tmp_path, number, cap=4000)
        os.utime(tmp_path / id_of(number), (age, age))
    assert listed(tmp_path) == [id_of(1), id_of(2), id_of(8)]
    with pytest.raises(InputError, match=r'larger than incidents\.max_mb'):
        add(tmp_path, 3, size=4000, cap=3500)
    assert sorted(path.name for path in tmp_path.iterdir()) == [*listed(tmp_path), 'notes']
    assert len(listed(tmp_path)) == 3


def test_a_kill_leaves_nothing_in_the_list_and_is_tidied_up(tmp_path):
    script = f"""
import os, pathlib
from rcan_depth.incidents.store import new_incident
with new_incident(pathlib.Path({str(tmp_path)!r}), {id_of(1)!r}, 0, 999) as place:
    place.mkdir()
    (place / 'incident.json').write_text('{{"timestamp_ms": 1, "cause": "", "reason": ""}}')
    os.kill(os.getpid(), 9)
"""
    killed = subprocess.run([sys.executable, '-c', script], timeout=60, check=False)
    assert (killed.returncode, listed(tmp_path)) == (-signal.SIGKILL, [])
    add(tmp_path, 2)
    assert [path.name for path in tmp_path.iterdir()] == [id_of(2)]


def test_the_last_of_a_disk_is_left_to_the_audit_log(tmp_path):
    size = shutil.disk_usage(tmp_path).total
    with pytest.raises(InputError, match='MB are free'):
        add(tmp_path, 1, size=size, cap=2 * size)
    assert not list(tmp_path.iterdir())


def test_an_id_never_reaches_outside_the_folder(tmp_path):
    add(tmp_path / 'other', 1)
    add(folder := tmp_path / 'ours', 2)
    (folder / id_of(1)).symlink_to(tmp_path / 'other' / id_of(1))
    (folder / id_of(2) / 'picture.jpg').symlink_to(tmp_path / 'other' / id_of(1) / 'incident.json')
    assert store.file_of(folder, id_of(2), 'bag') == folder / id_of(2) / 'incident.mcap'
    for incident_id in (id_of(1), f'../other/{id_of(1)}', f'{id_of(2)}\n', '', '\0'):
        assert store.file_of(folder, incident_id, 'bag') is None
    assert store.file_of(folder, id_of(2), 'picture') is None
    assert listed(folder) == [id_of(2)]


def test_the_command_lists_and_counts_by_cause(cli, tmp_path):
    for number, cause in enumerate(('stale', 'braking', 'estop', 'estop', 'drop')):
        add(tmp_path, number, cause, 'a\n\x1b[2Jb')
    (tmp_path / id_of(4) / 'incident.json').write_text('{')
    status, out, _ = cli('incidents', tmp_path, '--since', '2026-01-01 00:00:01')
    _, first, _, _, damaged, total, *counts = (line.split() for line in out.splitlines())
    assert first == [id_of(1), '2026-01-01', '00:00:01.000', 'braking', r'a\n\x1b[2Jb']
    assert damaged[:5] == [id_of(4), '2026-01-01', '00:00:04.000', 'damaged', 'incident.json:']
    assert (status, total[0], counts[:2]) == (0, '4', [['2', 'estop'], ['1', 'braking']])
    assert cli('incidents', tmp_path / 'gone')[0] == 2
