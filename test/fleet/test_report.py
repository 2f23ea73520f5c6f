import csv
import io
import re
import shutil
from pathlib import Path

import pytest
from support.incidents import write_incident
from support.logs import LoggedRobot

from rcan_depth.audit import chain
from rcan_depth.fleet.logs import find_logs
from rcan_depth.fleet.robots import read_robot
from rcan_depth.gate.decision import Event
from rcan_depth.geometry import Pose

FORMATS = Path(__file__).parents[1] / 'formats'


def standstills(path, since_ms=0):
    [log], _ = find_logs([path])
    robot = read_robot(log, since_ms, float('inf'), lambda _: None)
    assert robot.faults == []
    found = sorted(robot.standstills.values(), key=lambda each: each.since_ms)
    return [
        (each.cause, each.duration_s and round(each.duration_s, 1), each.note) for each in found
    ]


def rewrite(robot, records):
    head, lines = chain.Head(), []
    for record in records:
        sealed = chain.seal({k: v for k, v in record.items() if k != 'hash'}, head, None)
        head = chain.Head.after(sealed)
        lines.append(chain.canonical(sealed) + b'\n')
    robot.path.write_bytes(b''.join(lines))


@pytest.fixture
def robot(tmp_path):
    return LoggedRobot(tmp_path / 'one' / 'audit.jsonl')


def test_short_standstills_are_counted_and_a_passing_zero_is_not(robot):
    for seconds in (0.45, 0.1, 1.05, 2.05, 5.05):
        robot.stand_blind(seconds)
    robot.wait(1.1)
    robot.push_on(1)
    assert standstills(robot.path) == [
        *(('blind', seconds, '') for seconds in (0.4, 1.0, 2.0, 5.0)),
        ('stale', pytest.approx(0.7, abs=0.11), ''),
    ]
    assert robot.supervisor.standstills.counts == {'blind': 4, 'stale': 1}


def test_an_earlier_releases_standstills_are_worked_out_from_its_changes_of_state(robot):
    for seconds in (1, 5):
        robot.push_on(1)
        robot.push_on(seconds, is_blind=True)
    robot.push_on(1)
    robot.wait(1.1)
    robot.push_on(1)
    kept = [record for record in robot.records if record['event'] != 'standstill']
    rewrite(robot, [{k: v for k, v in record.items() if k != 'allowed'} for record in kept])
    assert [(cause, note) for cause, _, note in standstills(robot.path)] == [
        *[('blind', 'estimated')] * 2,
        ('stale', ''),
    ]
    assert [cause for cause, *_ in standstills(FORMATS / 'v1')] == ['latch', 'stop']


def test_an_estop_is_one_standstill_across_a_restart_without_the_time_switched_off(robot):
    robot.do('estop')
    robot.wait(2, 5.0)
    robot.supervisor.record(robot.moment, Event('shutdown', 'operator'))
    [*_, shutdown] = records = robot.records
    for event, later_s in (('start', 5000), ('commands', 5003)):
        later_ms = shutdown['timestamp_ms'] + later_s * 1000
        records = [*records, shutdown | {'event': event, 'timestamp_ms': later_ms}]
    rewrite(robot, records)
    assert standstills(robot.path) == [('latch', 5.0, 'not ended')]
    assert standstills(robot.path, since_ms=later_ms - 1000) == [('latch', 5.0, 'not ended')]
    assert standstills(robot.path, since_ms=later_ms + 1000) == []


def test_a_freeze_is_no_lost_sensor_unless_the_sensor_stays_lost(robot):
    robot.push_on(1)
    robot.now += 4
    robot.push_on(3)
    assert standstills(robot.path) == [('freeze', 4.0, '')]
    assert 'stale_stop' not in [record['event'] for record in robot.records]
    robot.now += 4
    robot.wait(3)
    assert [record['event'] for record in robot.records[-2:]] == ['freeze', 'stale_stop']


def test_a_flood_of_standstills_is_bounded_in_the_log_and_still_counted(robot, cli):
    for _ in range(60):
        robot.stand_blind(0.3)
    robot.supervisor.flush_counts(robot.moment)
    assert sum(record['event'] == 'standstill' for record in robot.records) < 35
    assert re.search(r'blind +60 ', cli('report', robot.path)[1])


def test_robots_are_told_apart_copies_count_once_and_damage_is_named(tmp_path, cli):
    for number in range(1, 4):
        robot = LoggedRobot(tmp_path / f'robot{number}' / 'rcan_depth' / 'audit.jsonl')
        robot.gate.whereabouts.localise('map', Pose(12 + 3j))
        for _ in range(number):
            robot.stand_blind(0.5)
    shutil.copytree(tmp_path / 'robot3', tmp_path / 'robot3 backup')
    named = LoggedRobot(tmp_path / 'other' / 'gate.log', ruri='rcan://lab/acme/cart/7')
    named.do('estop', '=cmd|calc', reason='@SUM(1),\n"x"')
    lines = robot.path.read_bytes().splitlines(keepends=True)
    robot.path.with_suffix('.jsonl.000000000002').write_bytes(lines[0] + b'\0junk\n')
    robot.path.write_bytes(b''.join(lines[2:]) + b'{"half a li')
    (tmp_path / 'audit.ruined.jsonl').write_bytes(b'\xff' * 100)

    status, out, err = cli('report', tmp_path, '--csv', tmp_path / 'all.csv')
    assert (status, re.findall(r'^(\S.*): (\d+) standstill', out, re.MULTILINE)) == (
        1,
        [
            ('rcan://lab/acme/cart/7', '1'),
            *((f'robot{n}/rcan_depth/audit.jsonl', str(n)) for n in (1, 2, 3)),
            ('all 4 robots', '7'),
        ],
    )
    assert re.search(r'blind +6 +6 .* in map', out)
    assert 'warning: 3 robots share the default ruri' in err
    assert re.findall(r'damaged: .*/(\S+), line (\d)', err) == [
        ('audit.ruined.jsonl', '1'),
        ('audit.jsonl.000000000002', '2'),
    ]
    rows = list(csv.DictReader(io.StringIO((tmp_path / 'all.csv').read_text())))
    assert (len(rows), rows[0]['principal']) == (7, "'=cmd|calc")
    assert rows[0]['reason'].endswith('@SUM(1),\\n"x"')
    assert (rows[1]['frame'], rows[1]['y_m']) == ('map', '3.0')


def test_the_plot_and_the_refusals(robot, tmp_path, cli):
    assert 'there is no audit log' in cli('report', Path(__file__).parent)[2]
    (tmp_path / 'audit.empty.jsonl').touch()
    assert 'holds no records' in cli('report', tmp_path / 'audit.empty.jsonl')[2]
    (tmp_path / 'audit.empty.jsonl').unlink()
    assert 'would overwrite' in cli('report', tmp_path, '--csv', robot.path)[2]
    robot.gate.whereabouts.localise('$floor_2$', Pose(1 + 1j))
    robot.stand_blind(1)
    assert cli('report', tmp_path, '--plot', tmp_path / 'places.svg')[0] == 0
    assert 'the frame $floor_2$' in (tmp_path / 'places.svg').read_text()


def test_the_place_on_the_map_follows_the_motion_since_the_last_fix(robot):
    robot.gate.whereabouts.localise('map', Pose(10 + 5j, 1.5708))
    robot.push_on(2)
    robot.do('estop')
    place = robot.records[-1]['map_pose']
    assert (place['x_m'], place['y_m']) == pytest.approx((10, 5.9), abs=0.1)


def test_incidents_are_found_in_the_folders_of_several_robots(tmp_path, cli):
    for name in ('a', 'b'):
        write_incident(tmp_path / name / 'audit.incidents', '20260101T000000Z-a')
    out = cli('incidents', tmp_path)[1]
    assert '2 incident(s)' in out
    assert 'b/audit.incidents/20260101T000000Z-a' in out
