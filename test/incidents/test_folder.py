"""Incidents from the closed loop, replayed by the command line."""

import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from rcan_depth.incidents import store
from sim.mishaps import record

STORED = Path(__file__).parents[1] / 'formats' / 'incident-v1'


def verdict(cli, source, *flags):
    """Return the incident's cause, and how much later it comes in the replay."""
    status, out, err = cli('replay', source, *flags)
    assert status == 0, err
    found = re.search(
        r'^incident .*\n *([\d.]+) s  (\w+):.*\n(?:reproduced at (\S+))?', out, re.MULTILINE
    )
    return found[2], found[3] and float(found[3]) - float(found[1])


@pytest.fixture(scope='module')
def latch(tmp_path_factory):
    return record('latch', 1, tmp_path_factory.mktemp('incidents'))[0]


@pytest.mark.parametrize(
    ('mishap', 'cause'),
    [
        ('operator', 'stop'),
        ('dead camera', 'stale'),
        ('dead lidar', 'sensor'),
    ],
)
def test_a_folder_alone_replays_to_the_same_stop(cli, tmp_path, mishap, cause):
    [folder] = record(mishap, 0, tmp_path)
    assert verdict(cli, folder) == (cause, pytest.approx(0, abs=0.05))


def test_a_folder_names_its_record_and_shows_the_cause(latch):
    details = json.loads((latch / 'incident.json').read_text())
    assert details['id'] == details['records'][0]['incident'] == latch.name
    assert store.list_incidents(latch.parent)[0]['reason'].startswith('obstacle at')
    assert all(store.file_of(latch.parent, latch.name, kind) for kind in store.FILES)
    is_white = (cv2.imread(str(latch / 'picture.jpg'))[:480] > 230).all(axis=2)
    assert np.count_nonzero(is_white) > 500  # the box; depth is never drawn white
    assert len(json.loads((latch / 'surroundings.json').read_text())['footprint']) == 4
    with AnyReader([latch]) as bag:
        assert {'/depth/image', '/cmd_vel_in', '/odom', '/safety/checkpoint'} < bag.topics.keys()


def test_an_incident_becomes_a_test_and_answers_what_if(cli, latch, tmp_path):
    download, file = shutil.copy(latch / 'incident.mcap', tmp_path), tmp_path / 'expect.json'
    assert verdict(cli, download, '--save-expect', file) == ('estop', 0)
    assert cli('replay', latch, '--expect', file, '--params-file', latch / 'params.yaml')[0] == 0
    assert cli('replay', latch, '--expect', file, '-p', 'agent.min_obstacle_m:=0.7')[0] == 1
    assert verdict(cli, latch, '--preset', 'indoor') == ('estop', None)


def test_a_hold_replays_and_odometry_is_judged_by_what_the_base_was_sent(cli, tmp_path):
    [folder] = record('low box', 0, tmp_path)
    assert verdict(cli, folder) == ('memory', pytest.approx(0, abs=0.05))
    # This replay drives on where the robot stood.
    _, out, err = cli('replay', folder, '-p', 'braking.margin_m:=0')
    assert ('not reproduced' in out, 'odometry disagrees' in err) == (True, False)


@pytest.mark.parametrize('folder', [STORED, STORED.with_name('incident-v1-checksums')])
def test_a_stored_incident_of_format_1_still_opens(cli, folder):
    [listed] = store.list_incidents(folder)
    assert verdict(cli, folder / listed['id']) == (listed['cause'], pytest.approx(0, abs=0.05))
