"""A damaged incident is named in one line, and never replayed as if it were sound."""

import json
import shutil
import zlib
from pathlib import Path

import pytest
from rosbags.highlevel import AnyReader

from rcan_depth.incidents import checksums, store
from rcan_depth.incidents.bag_writer import BagWriter
from rcan_depth.replay.recordings import mcap
from sim.mishaps import record

[STORED] = (Path(__file__).parents[1] / 'formats' / 'incident-v1').iterdir()


@pytest.fixture(scope='module')
def sound(tmp_path_factory):
    return record('operator', 0, tmp_path_factory.mktemp('incidents'))[0]


def copy(incident, tmp_path):
    return shutil.copytree(incident, tmp_path / incident.name)


def flip(file, at, bit=0):
    data = bytearray(file.read_bytes())
    data[at] ^= 1 << bit
    file.write_bytes(data)


def refusal(cli, source):
    status, out, err = cli('replay', source)
    assert (status, out) == (2, '')
    return err.splitlines()[-1]


def listed(cli, incident):
    status, out, _ = cli('incidents', incident.parent)
    [line] = [line for line in out.splitlines() if line.startswith(incident.name)]
    assert (status, line.split()[3]) == (0, 'damaged')
    return line


def test_an_rcan_stop_is_an_incident_that_replays(cli, sound):
    assert [each['cause'] for each in store.list_incidents(sound.parent)] == ['stop']
    status, out, _ = cli('replay', sound)
    assert (status, out.count('stop: STOP by ros'), 'reproduced at' in out) == (0, 2, True)


@pytest.mark.parametrize('name', [*store.FILES.values(), checksums.NAME])
def test_a_flipped_bit_in_any_file_is_listed(cli, sound, tmp_path, name):
    file = copy(sound, tmp_path) / name
    flip(file, file.stat().st_size // 2)
    line = listed(cli, file.parent)
    assert name in line or name in {'incident.json', checksums.NAME}
    if name in {'incident.json', 'incident.mcap', 'metadata.yaml'}:
        assert sound.name in refusal(cli, file.parent)
    elif name != checksums.NAME:  # replay does not use it, and a user may have edited it
        assert cli('replay', file.parent)[0] == 0


def test_a_flipped_bit_anywhere_in_a_lone_bag_is_refused(cli, sound, tmp_path):
    whole = (sound / 'incident.mcap').read_bytes()
    size, summary = len(whole), int.from_bytes(whole[-28:-20], 'little')
    assert whole[summary - 4 : summary] == zlib.crc32(whole[: summary - 13]).to_bytes(4, 'little')
    assert whole[-12:-8] == zlib.crc32(whole[summary:-12]).to_bytes(4, 'little')
    places = [*range(0, size, size // 5), *range(summary - 4, size, 5000), -37, -28, -10, -1]
    for at in places:
        (file := tmp_path / 'download.mcap').write_bytes(whole)
        flip(file, at, at % 8)
        assert mcap.is_truncated(file) or mcap.fails_checksum(file), at
        assert 'download.mcap' in refusal(cli, file), at


@pytest.mark.parametrize('key', ['cause', 'timestamp_ms', 'event', 'parameters', 'format_version'])
@pytest.mark.parametrize('value', [..., [], 10**30])
def test_a_missing_or_mistyped_key_is_named(cli, tmp_path, key, value):
    file = copy(STORED, tmp_path) / 'incident.json'
    details = json.loads(file.read_text()) | {key: value}
    file.write_text(json.dumps({name: v for name, v in details.items() if v is not ...}))
    assert key in listed(cli, file.parent)
    assert key in (line := refusal(cli, file.parent))
    assert STORED.name in line


@pytest.mark.parametrize(
    ('topic', 'change', 'words'),
    [
        ('/incident', lambda d: d.pop('format_version'), 'format_version is None'),
        ('/incident', lambda d: d.update(bag_time_ns='1'), 'bag_time_ns must be a whole number'),
        ('/incident', lambda d: d['parameters'].pop('safety_gate'), 'safety_gate is missing'),
        ('/incident', lambda d: d['parameters']['safety_gate'].update(cmd_timeout_s=[]), 'cmd_ti'),
        ('/safety/checkpoint', lambda d: d.pop('gate'), "'gate' is missing"),
        ('/safety/checkpoint', lambda d: d['gate'].pop('modes'), "'modes' is missing"),
        ('/safety/checkpoint', lambda d: d['gate'].update(brake=5), 'damaged checkpoint'),
        ('/safety/audit', lambda d: d.pop('outcome'), "'outcome' is missing"),
    ],
)
def test_so_is_one_inside_the_bag(cli, tmp_path, topic, change, words):
    bag = BagWriter(path := tmp_path / STORED.name)
    with AnyReader([STORED]) as reader:
        for connection, time_ns, data in reader.messages():
            kind, changed = connection.msgtype, data
            if connection.topic == topic:
                message = reader.deserialize(data, kind)
                change(content := json.loads(message.data))
                message.data = json.dumps(content)
                changed = reader.typestore.serialize_cdr(message, kind)
            bag.write(connection.topic, kind, time_ns, changed)
    bag.close()
    line = refusal(cli, path)
    assert (STORED.name in line, words in line) == (True, True), line
