import os
import stat

import pytest

from rcan_depth.audit.latest_file import LatestFile
from rcan_depth.audit.log import Log, stamped
from rcan_depth.incidents import store
from rcan_depth.settings.gate import Audit

INCIDENT = '20260101T000000Z-3fa2'


@pytest.fixture(autouse=True)
def generous_umask():
    before = os.umask(0o002)
    yield
    os.umask(before)


def readers(*paths):
    """Say whether other users have any right, and whether the group may read."""
    modes = [path.stat().st_mode for path in paths]
    return {(bool(mode & stat.S_IRWXO), bool(mode & stat.S_IRGRP)) for mode in modes}


def test_a_log_is_private_with_its_rotated_torn_and_older_files(tmp_path):
    path = tmp_path / 'audit[1].jsonl'
    path.write_text('{"half a li')
    (tmp_path / 'audit[1].jsonl.kept').write_text('from before')
    log = Log(path, Audit(max_file_kb=16), None)
    for _ in range(4):
        log.append([stamped({'event': 'state', 'reason': 'x' * 9000})])
    log.close()
    assert len(found := list(tmp_path.iterdir())) >= 5
    assert readers(*found) == {(False, True)}


def test_saved_state_is_private(tmp_path):
    file = LatestFile(tmp_path / 'audit.jsonl.kept', is_lasting=True)
    file.replace(lambda: b'a map')
    assert file.flush(30)
    assert readers(file.path) == {(False, True)}


def test_incidents_are_private_old_and_new(tmp_path):
    (old := tmp_path / INCIDENT.replace('3fa2', '0001')).mkdir()
    store.make_all_private(tmp_path)
    with store.new_incident(tmp_path, INCIDENT, 100, 10**6) as place:
        place.mkdir()
        (place / 'incident.json').write_text('{}')
    assert readers(old, tmp_path / INCIDENT, *(tmp_path / INCIDENT).iterdir()) == {(False, True)}
