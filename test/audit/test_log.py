import base64
import contextlib
import json
import resource
import threading
from typing import NamedTuple

import pytest
from support.waiting import wait_for

from rcan_depth.audit import chain, files, writer
from rcan_depth.audit.files import Report, read_verified
from rcan_depth.audit.log import Log, LogInUseError, stamped
from rcan_depth.audit.restart import open_and_restore
from rcan_depth.gate.stops import reasons
from rcan_depth.settings.gate import Audit

SMALL = Audit(max_file_kb=16, max_files=3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / 'audit.jsonl'


def body(event='state', estop='', stop='', **more):
    held = {'estop': estop, 'stop': stop}
    return stamped({'event': event, 'boot_id': 'this', 'held': held, 'speed': 50.0, **more})


def write(path, bodies, settings=SMALL, key=None):
    log = Log(path, settings, key)
    for each in bodies:
        log.append([each])
    log.close()


class Held(NamedTuple):
    latch: str = ''
    halt: str = ''


def restored(log, boot):
    stops = open_and_restore(log, boot)
    return Held(reasons(stops, 'estop'), reasons(stops, 'stop'))


def restart(path, boot='this', key=None):
    log = Log(path, SMALL, key)
    held = restored(log, boot)
    log.append([body('start', *held)])
    log.close()
    return held


@contextlib.contextmanager
def disk_full_at(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def verified(path, key=None):
    return list(read_verified(path, key, Report()))


def test_canonical_json_matches_the_protocols_vectors(data):
    for case in json.loads((data.parent / 'rcan' / 'canonical-json-v1.json').read_bytes())['cases']:
        if 'expected_bytes_base64' in case:
            assert chain.canonical(case['input']) == base64.b64decode(case['expected_bytes_base64'])


@pytest.mark.parametrize('key', [None, b'secret'])
def test_the_sdk_accepts_the_chain(path, key):
    assurance = pytest.importorskip('rcan.assurance')
    write(path, [body(reason='Café ☕', ratio=0.1)] * 5, key=key)
    assert assurance.verify_chain(verified(path, key)) == []


@pytest.mark.parametrize(
    ('last', 'boot', 'expected'),
    [
        (body('shutdown'), 'this', Held()),
        (body('shutdown', 'a wall', 'a STOP'), 'next', Held('a wall', 'a STOP')),
        (body('state'), 'next', Held()),
        (body('state'), 'this', Held('the last run of the gate ended without a shutdown record')),
    ],
)
def test_a_restart_takes_over_the_stops(path, last, boot, expected):
    write(path, [body('start'), last])
    assert restart(path, boot) == expected


def test_a_crash_loop_does_not_grow_the_reason(path):
    write(path, [body()])
    assert len({restart(path) for _ in range(3)}) == 1


def test_each_crash_counts_and_no_caller_s_words_stand_for_it(path):
    reason = 'the last run of the gate ended without a shutdown record'
    stops = [{'kind': 'stop', 'principal': 'ada', 'reason': reason, 'since_ms': 5, 'id': ''}]
    for crashes in (1, 2):
        write(path, [body(stops=stops)])
        with contextlib.closing(Log(path, SMALL, None)) as log:
            stops = [stop._asdict() for stop in open_and_restore(log, 'this')]
        assert [(s['kind'], s['count']) for s in stops] == [('stop', 1), ('estop', crashes)]


@pytest.mark.parametrize('torn', [b'{"boot_id":"thi', bytes(5000)])
def test_a_half_written_line_is_kept_aside_and_the_chain_goes_on(path, torn):
    write(path, [body('shutdown')])
    path.write_bytes(path.read_bytes() + torn)
    assert restart(path, 'next') == Held()
    assert [record['event'] for record in verified(path)] == ['shutdown', 'log_torn', 'start']
    assert files.beside(path, 'torn').read_bytes() == torn + b'\n'


@pytest.mark.parametrize(
    'damage', [lambda text: text.replace(b'state', b'other', 1), lambda text: text + b'junk\n']
)
def test_a_damaged_log_is_moved_aside_whole_and_named(path, damage):
    write(path, [body()] * 70 + [body('shutdown', stop='a STOP')])
    path.write_bytes(damage(path.read_bytes()))
    before = sorted(file.read_bytes() for file in [*files.rotated_files(path), path])
    held = restart(path)
    assert 'damaged' in held.latch
    assert held.halt == 'a STOP'
    first = verified(path)[0]
    assert (first['seq'], first['event']) == (0, 'log_damaged')
    assert sorted(file.read_bytes() for file in path.parent.glob(first['kept_as'] + '*')) == before


def test_an_unwritable_log_starts_latched(tmp_path):
    (tmp_path / 'file').touch()
    held = restored(Log(tmp_path / 'file' / 'audit.jsonl', SMALL, None), 'this')
    assert 'cannot be written' in held.latch


def test_two_gates_cannot_share_a_log(path):
    first = Log(path, SMALL, None)
    first.open()
    with pytest.raises(LogInUseError, match='another gate'):
        Log(path, SMALL, None).open()
    first.close()


def test_rotation_keeps_the_chain_and_bounds_the_disk(path):
    write(path, [body()] * 400)
    parts = [*files.rotated_files(path), path]
    assert len(parts) == 3
    assert max(part.stat().st_size for part in parts) < 17 * 1024
    assert verified(path)[0]['seq'] > 0
    assert verified(parts[1])


def test_a_crash_in_the_middle_of_a_rotation_loses_nothing(path):
    write(path, [body(estop='a wall')])
    path.rename(files.rotated_path(path, 1))
    assert 'a wall' in restart(path).latch
    assert len(verified(path)) == 2


def test_start_up_reads_only_the_end_of_a_long_log(path):
    write(path, [body(padding='x' * 9000)] * 40 + [body('shutdown')], Audit())
    path.write_bytes(b'#' + path.read_bytes()[1:])
    assert restart(path) == Held()


def test_a_log_deleted_while_in_use_is_begun_anew_and_says_so(path):
    log = Log(path, SMALL, None)
    log.append([body()])
    path.unlink()
    log.append([body()])
    log.close()
    assert [record['event'] for record in verified(path)] == ['log_replaced', 'state']


def test_a_write_cut_off_by_a_full_disk_is_repeated_without_damage(path):
    log = Log(path, SMALL, None)
    log.append([body('start')])
    with disk_full_at(path.stat().st_size + 40), pytest.raises(OSError, match='too large'):
        log.append([body('estop')])
    log.append([body('estop')])
    log.close()
    assert [record['event'] for record in verified(path)] == ['start', 'estop']


def test_pending_records_are_bounded_and_written_once_the_disk_is_back(tmp_path):
    (tmp_path / 'disk').touch()
    path = tmp_path / 'disk' / 'audit.jsonl'
    done = threading.Event()
    journal = writer.Writer(Log(path, Audit(max_file_kb=99999), None), {}, lambda _: done.set())
    for _ in range(writer.MAX_PENDING + 5):
        ticket = journal.submit(body(estop='a wall', stops=[{'principal': 'ann'}]))
    assert 'cannot be written' in wait_for(journal.fault)
    assert not done.is_set()
    (tmp_path / 'disk').unlink()
    wait_for(lambda: journal.synced == ticket)
    assert (journal.fault(), journal.close()) == ('', 0)
    *kept, gap = verified(path)
    assert len(kept) + gap['lost'] == writer.MAX_PENDING + 5
    assert (gap['held']['estop'], gap['stops']) == ('a wall', [{'principal': 'ann'}])


@pytest.mark.parametrize(
    ('tamper', 'line', 'cause'),
    [
        (
            lambda rows: [*rows[:2], rows[2].replace(b'state', b'clear'), *rows[3:]],
            3,
            'was changed',
        ),
        (lambda rows: rows[:2] + rows[3:], 3, 'record 3 stands where 2 belongs'),
        (lambda rows: rows[:3] + rows[2:], 4, 'record 2 stands where 3 belongs'),
        (lambda rows: [rows[0], rows[2], rows[1], *rows[3:]], 2, 'record 2 stands where 1 belongs'),
        (lambda rows: rows[1:], 1, 'records 0 to 0 are missing'),
        (lambda rows: [rows[0], b'[]\n', *rows[1:]], 2, 'not an audit record'),
        (lambda rows: [b'{"event":"clear",' + rows[0][1:], *rows[1:]], 1, 'not an audit record'),
    ],
)
def test_verify_names_the_first_bad_record(cli, path, tamper, line, cause):
    write(path, [body()] * 5)
    assert cli('audit', 'verify', path)[0] == 0
    path.write_bytes(b''.join(tamper(path.read_bytes().splitlines(keepends=True))))
    status, out, _ = cli('audit', 'verify', path)
    assert status == 1
    assert f'line {line}: ' in out
    assert cause in out


@pytest.mark.parametrize('index', [0, 1])
def test_verify_misses_no_rotated_file(cli, path, index):
    write(path, [body()] * 400)
    files.rotated_files(path)[index].unlink()
    assert cli('audit', 'verify', path)[0] == 1


@pytest.mark.parametrize('forgers_key', [None, b'guess'])
def test_only_the_hmac_shows_a_rewritten_chain(cli, path, monkeypatch, forgers_key):
    write(path, [body()] * 3, key=forgers_key)
    assert cli('audit', 'verify', path)[0] == 0
    monkeypatch.setenv('RCAN_AUDIT_KEY', 'secret')
    status, out, _ = cli('audit', 'verify', path)
    assert (status, 'HMAC' in out) == (1, True)


def test_a_key_can_be_added_but_not_dropped(path):
    write(path, [body()])
    write(path, [body()], key=b'secret')
    assert len(verified(path, b'secret')) == 2
    write(path, [body()])
    with pytest.raises(chain.BadRecordError, match='record 2 has no HMAC'):
        verified(path, b'secret')


def test_show_keeps_text_as_text(cli, path):
    write(path, [body(), body('estop', principal='eve', reason='a\n\x1b[2Jb')])
    status, out, _ = cli('audit', 'show', path, '--last', 1)
    [header, row] = out.splitlines()
    assert (status, header.split()[0]) == (0, 'seq')
    assert row.split()[-3:] == ['estop', 'eve', r'a\n\x1b[2Jb']


def test_a_missing_log_is_one_line(cli, path):
    assert cli('audit', 'verify', path) == (
        2,
        '',
        f'rcan_depth audit: {path}: No such file or directory\n',
    )


def test_a_link_to_a_log_in_use_is_refused_too(path):
    first = Log(path, SMALL, None)
    first.open()
    (link := path.with_name('link.jsonl')).symlink_to(path)
    with pytest.raises(LogInUseError):
        Log(link, SMALL, None).open()
    first.close()


def test_a_full_disk_starts_latched_and_keeps_the_stop(path):
    write(path, [body('shutdown', stop='a STOP')])
    before, log = path.read_bytes(), Log(path, SMALL, None)
    with disk_full_at(len(before) + 10):
        held = restored(log, 'this')
    log.close()
    assert ('cannot be written' in held.latch, held.halt) == (True, 'a STOP')
    assert path.read_bytes() == before


def test_a_stop_is_found_in_a_log_that_turns_up_late(tmp_path):
    write(tmp_path / 'mounted' / 'audit.jsonl', [body('shutdown', stop='a STOP')])
    (tmp_path / 'disk').touch()
    log = Log(tmp_path / 'disk' / 'audit.jsonl', SMALL, None)
    assert restored(log, 'this').halt == ''
    (tmp_path / 'disk').unlink()
    (tmp_path / 'mounted').rename(tmp_path / 'disk')
    log.append([body('start')])
    log.close()
    assert log.late_stop == 'a STOP'


def test_a_crash_just_after_a_damaged_log_was_moved_aside_still_starts_latched(path):
    assert restart(path) == Held()
    path.write_bytes(b'junk\n')
    log = Log(path, SMALL, None)
    log.open()
    log.close()
    assert restart(path).latch == 'a damaged audit log was moved aside, and no record has followed'
    write(path, [body('shutdown')])
    assert restart(path) == Held()


@pytest.mark.parametrize(
    'edit',
    [
        lambda text: text + b'\n',
        lambda text: text + b' \n\n\t',
        lambda text: text.replace(b'\n', b'\r\n\r\n'),
        lambda text: text.rstrip(),
    ],
)
def test_blank_lines_and_line_ends_that_an_editor_leaves_are_harmless(cli, path, edit):
    write(path, [body(), body('shutdown', stop='a STOP')])
    path.write_bytes(edit(path.read_bytes()))
    assert cli('audit', 'verify', path)[0] == 0
    assert [record['seq'] for record in files.read_newest(path)] == [1, 0]
    assert restart(path) == Held('', 'a STOP')
    assert [record['event'] for record in verified(path)] == ['state', 'shutdown', 'start']


@pytest.mark.parametrize('settings', [SMALL, Audit()])
def test_the_newest_records_come_first_across_files_and_blocks(path, settings):
    write(path, [body(padding='x' * 9000)] * 70, settings)
    path.write_bytes(path.read_bytes() + b'{"boot_id":"thi')
    assert list(files.read_newest(path)) == verified(path)[::-1]
    earlier = files.Selection(before_seq=(last := verified(path)[-1]['seq']) - 2)
    assert next(files.read_newest(path, selection=earlier))['seq'] == last - 3


def test_show_checks_only_what_it_shows(cli, path):
    write(path, [body()] * 6)
    rows = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b''.join([b'junk\n', *rows[:2], *rows[3:]]))
    assert cli('audit', 'show', path, '--last', 3)[0] == 0
    status, out, err = cli('audit', 'show', path, '--last', 4)
    assert (status, len(out.splitlines())) == (1, 4)
    assert 'record 3 stands where 2 belongs' in err


@pytest.mark.parametrize(
    ('flags', 'shown'),
    [
        (['--event', 'estop,clear'], [0, 2, 3]),
        (['--event', 'estop', '--event', 'state', '--last', 2], [1, 3]),
        (['--since', '2024-01-01 01:00'], [1, 3]),
        (['--since', '2024-01-01', '--until', '2024-01-01T03:30+02:00'], [0, 1]),
        (['--until', '2024-01-01T00:00:00Z', '--event', 'clear'], [2]),
        (['--since', '1h'], []),
        (['--last', 0], []),
    ],
)
def test_show_filters_even_where_the_clock_was_set_back(cli, path, flags, shown):
    hours = {0: 'estop', 1: 'state', -400_000: 'clear', 2: 'estop'}
    write(
        path,
        [
            body(event, reading={'timestamp_ms': 5}, reason='"event":"clear"')
            | {'timestamp_ms': 1_704_067_200_000 + hour * 3_600_000}
            for hour, event in hours.items()
        ],
    )
    status, out, _ = cli('audit', 'show', path, *flags)
    assert (status, [int(row.split()[0]) for row in out.splitlines()[1:]]) == (0, shown)


def test_show_gives_the_pose_the_speed_and_the_limit(cli, path):
    facts = {
        'pose': {'x_m': 1.5, 'y_m': -2, 'yaw_rad': 0.5},
        'speed': {'x': 0.4, 'y': 0, 'yaw': 0.1},
        'limit': {'cause': 'braking', 'x_m': 0.45, 'y_m': 0.1},
    }
    write(path, [body('held', incident='20240101T000000Z-3fa2', **facts)])
    assert cli('audit', 'show', path)[1].endswith(
        '[at (1.50, -2.00) m, heading 0.50 rad; moving (0.40, 0.00) m/s, 0.10 rad/s; '
        'limited by braking at (0.45, 0.10) m; incident 20240101T000000Z-3fa2]\n'
    )
