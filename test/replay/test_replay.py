import csv
import io
import json
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import bags
from support.frames import thirds, write_folder

# Two visits by an obstacle, at 1.0 s and at 2.0 s.
STORY = [
    thirds(1500, mm, 900) for mm in [2000] * 10 + [290] * 3 + [2000] * 7 + [250] * 2 + [2000] * 3
]


@pytest.fixture
def story(tmp_path):
    return write_folder(tmp_path / 'story', STORY)


@pytest.fixture
def rows(cli):
    def replay(source, *flags):
        status, out, _ = cli('replay', source, '--jsonl', *flags)
        assert status == 0
        return [json.loads(line) for line in out.splitlines()]

    return replay


def brief(rows):
    return [(row['left_cm'], row['center_cm'], row['right_cm'], row['state']) for row in rows]


def test_a_folder_plays_in_natural_order_and_latches(rows, story):
    played = rows(story)
    assert [row['state'] for row in played] == ['stopped'] * 2 + ['running'] * 8 + ['estop'] * 15
    assert played[10] == {
        'available': True,
        'left_cm': 150,
        'center_cm': 29,
        'right_cm': 90,
        'nearest_cm': 29,
        'timestamp_ms': 1000,
        'state': 'estop',
    }
    assert rows(story) == played


@pytest.mark.parametrize(
    ('storage', 'compression'),
    [
        ('MCAP', None),
        ('MCAP', 'STORAGE'),
        ('SQLITE3', None),
        ('SQLITE3', 'FILE'),
        ('SQLITE3', 'MESSAGE'),
    ],
)
def test_every_kind_of_ros2_bag(rows, story, tmp_path, storage, compression):
    bag = bags.write_bag(tmp_path / 'bag', bags.depth_messages(STORY), storage, compression)
    assert brief(rows(bag)) == brief(rows(story))
    if compression in {None, 'STORAGE'}:
        assert rows(next(bag.glob('bag*'))) == rows(bag)


def test_a_split_bag_without_metadata(rows, story, tmp_path):
    messages = list(bags.depth_messages(STORY))
    (tmp_path / 'split').mkdir()
    for index, part in ((9, messages[:11]), (10, messages[11:])):
        bag = bags.write_bag(tmp_path / str(index), part)
        next(bag.glob('*.mcap')).rename(tmp_path / 'split' / f'run_{index}.mcap')
    assert brief(rows(tmp_path / 'split')) == brief(rows(story))


@pytest.mark.parametrize('name', ['raw.bag', 'compressedDepth.bag'])
def test_real_ros1_bags(rows, data, name):
    assert [row[:3] for row in brief(rows(data / 'spot-bags' / name))] == [(223, 80, 48)]


def test_the_real_approach_is_the_same_in_every_format(rows, data, tmp_path):
    folder = data / 'realsense-approach'
    played = brief(rows(folder))
    assert [played[index][:3] for index in (0, 35, 40)] == [
        (73, 65, 48),
        (72, 65, 32),
        (72, 56, 23),
    ]
    assert played[36] == (72, 61, 29, 'estop') != played[35]
    frames = [
        cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in sorted(folder.glob('depth/*.png'))
    ]
    for copy in (
        bags.write_bag(tmp_path / 'mcap', bags.depth_messages(frames)),
        bags.write_bag(tmp_path / 'sqlite', bags.depth_messages(frames), 'SQLITE3'),
        bags.write_lerobot(tmp_path / 'ffv1', frames),
    ):
        assert brief(rows(copy)) == played


def test_lerobot_scale_and_the_meaning_of_65535(rows, tmp_path):
    frames = [thirds(5000, 65535, 0)] * 2
    ideal = bags.write_lerobot(tmp_path / 'a', frames, depth_scale=0.0001, sensor_model=None)
    assert brief(rows(ideal))[0][:3] == (50, 1000, None)
    assert brief(rows(bags.write_lerobot(tmp_path / 'b', frames)))[0][:3] == (500, None, None)


def test_the_summary_and_auto_clear_show_every_stop(cli, story):
    status, out, err = cli('replay', story, '--auto-clear', '--speed', 0.5)
    assert (status, 'assuming 0.5 m/s' in err) == (0, True)
    assert out.splitlines() == [
        'frames   25 in 2.4 s at 10.0 Hz',
        'gaps     0 over depth_timeout_s; the longest interval is 0.10 s',
        'nearest  25 cm at 2.00 s',
        'stops    2',
        '    1.00 s  estop: obstacle at 29 cm, under the 30 cm limit',
        '    2.00 s  estop: obstacle at 25 cm, under the 30 cm limit',
    ]


def test_recorded_commands_and_a_gap(cli, tmp_path):
    messages = [
        *bags.depth_messages(STORY[:5]),
        *bags.depth_messages(STORY[:5], start_ns=bags.START_NS + 10**14),
    ]
    for topic, speed in (('/cmd_vel', 0.7), ('/cmd_vel_out', 0.1)):
        messages.insert(3, (topic, bags.START_NS + 250_000_000, bags.twist(speed)))
    status, out, err = cli('replay', bags.write_bag(tmp_path / 'bag', messages), '--csv')
    assert [row['speed_mps'] for row in csv.DictReader(io.StringIO(out))][2:6] == [
        '0.000',
        '0.700',
        '0.700',
        '0.000',
    ]
    assert status == 0
    assert 'cmd: /cmd_vel\n' in err
    assert 'gaps     1' in err
    assert 'stale: no depth reading' in err


def test_two_cameras_are_listed_and_one_can_be_chosen(cli, rows, tmp_path):
    front = bags.depth_messages(STORY[:1], '/front/depth/image')
    rear = bags.depth_messages(STORY[10:11], '/rear/depth/image')
    bag = bags.write_bag(tmp_path / 'bag', [*front, *rear])
    status, _, err = cli('replay', bag)
    assert status == 2
    assert '--depth-topic among /front/depth/image, /rear/depth/image' in err
    assert rows(bag, '--depth-topic', 'rear/depth/image')[0]['center_cm'] == 29


def test_start_duration_and_sweep(cli, rows, story):
    assert [row['timestamp_ms'] for row in rows(story, '--start', 1.5, '--duration', 0.3)] == [
        1500,
        1600,
        1700,
    ]
    _, out, _ = cli('replay', story, '--auto-clear', '--sweep', 'agent.min_obstacle_m=0.2,0.27,0.3')
    assert [line for line in out.splitlines() if line.startswith('stops')] == [
        f'stops    {n}' for n in (0, 1, 2)
    ]


def test_plot_pictures_and_csv(cli, tmp_path):
    source = bags.write_lerobot(
        tmp_path / 'set', STORY, [np.full((96, 128, 3), 100, np.uint8)] * 25
    )
    outputs = [
        '--plot',
        tmp_path / 'p.png',
        '--pictures',
        tmp_path / 'stops',
        '--csv',
        tmp_path / 'r.csv',
    ]
    assert cli('replay', source, '--auto-clear', *outputs)[0] == 0
    first, second = sorted((tmp_path / 'stops').iterdir())
    assert (first.name, second.name) == ('stop-001-1.00s-estop.jpg', 'stop-002-2.00s-estop.jpg')
    blue, _, red = cv2.imread(str(first))[48, 64].tolist()
    assert red > blue + 50
    assert cv2.imread(str(tmp_path / 'p.png')).shape == (550, 990, 3)
    assert (tmp_path / 'r.csv').read_text().splitlines()[
        11
    ] == '1.000,10,150,29,90,29,,estop,latch,0.000'


def test_a_file_name_is_no_formula_in_a_spreadsheet(cli, story):
    (story / 'depth' / '0.png').rename(story / 'depth' / '=cmd().png')
    assert ",'=cmd()," in cli('replay', story, '--csv')[1]


def test_expectations_carry_their_parameters_and_show_a_difference(cli, story, tmp_path):
    file = tmp_path / 'expect.json'
    assert (
        cli(
            'replay',
            story,
            '--auto-clear',
            '-p',
            'agent.min_obstacle_m:=0.27',
            '--save-expect',
            file,
        )[0]
        == 0
    )
    assert cli('replay', story, '--expect', file)[0] == 0
    status, out, _ = cli('replay', story, '--expect', file, '-p', 'agent.min_obstacle_m:=0.3')
    assert (status, out.splitlines()[-1]) == (
        1,
        '+ now          1.00 s  estop: obstacle at 29 cm, under the 30 cm limit',
    )

    (story / 'camera.json').write_text('{"rate_hz": 9}')
    assert '- expected     2.00 s' in cli('replay', story, '--expect', file)[1]
    assert cli('replay', story, '--expect', file, '--tolerance', 0.3)[0] == 0


@pytest.mark.parametrize(
    ('content', 'cause'),
    [
        ('{', 'not valid JSON'),
        ('{"format_version": 3}', 'format_version is 3'),
        ('{"format_version": 1}', 'is missing'),
    ],
)
def test_an_unreadable_expectation_exits_2(cli, story, tmp_path, content, cause):
    (tmp_path / 'e.json').write_text(content)
    status, _, err = cli('replay', story, '--expect', tmp_path / 'e.json')
    assert (status, cause in err) == (2, True)


def test_stored_files_of_format_1_still_open(cli, story):
    stored = Path(__file__).parents[1] / 'formats' / 'v1'
    assert cli('replay', story, '--expect', stored / 'expect.json')[0] == 0
    assert cli('replay', story, '--params-file', stored / 'calibration.yaml')[0] == 0
    assert (
        cli('audit', 'verify', stored / 'audit.jsonl', '--key-file', stored / 'example.key')[0] == 0
    )


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])


def noisy_frames(count):
    return list(np.random.default_rng(0).integers(500, 900, (count, 240, 320), np.uint16))


@pytest.mark.parametrize('kind', ['mcap', 'mkv', 'png'])
def test_a_truncated_recording_is_named_after_what_could_be_read(cli, tmp_path, kind):
    frames = noisy_frames(30)
    if kind == 'mcap':
        source = bags.write_bag(tmp_path / 'run', bags.depth_messages(frames))
    else:
        source = (bags.write_lerobot if kind == 'mkv' else write_folder)(tmp_path / 'run', frames)
    cut(victim := max(source.rglob(f'*.{kind}')))
    status, out, err = cli('replay', source, '--jsonl', '--save-expect', tmp_path / 'e.json')
    assert (status, (tmp_path / 'e.json').exists()) == (2, False)
    assert 15 < out.count('"available": true') < 30
    assert victim.name in err.splitlines()[-1]
    assert 'cut short' in err.splitlines()[-1]


def test_what_is_no_depth_recording_gets_one_line(cli, tmp_path):
    for suffix in ('mcap', 'db3', 'bag', 'txt'):
        (tmp_path / f'foreign.{suffix}').write_text('hello, this is not a bag at all')
    commands = bags.write_bag(tmp_path / 'commands', [('/cmd_vel', 1, bags.twist(1.0))])
    sqlite = bags.write_bag(tmp_path / 'sqlite', bags.depth_messages(noisy_frames(5)), 'SQLITE3')
    cut(next(sqlite.glob('*.db3')))
    for source, cause in (
        *((file, 'not a') for file in tmp_path.glob('foreign.*')),
        (tmp_path / 'gone', 'no such file'),
        (sqlite, 'cut short'),
        (commands, 'no depth topic; its topics are /cmd_vel'),
        (
            bags.write_lerobot(tmp_path / 'debug', STORY, debug_channel='normals'),
            'diagnostic capture',
        ),
        (
            write_folder(tmp_path / 'a', STORY, '{"depth_scale": "0,001"}'),
            'depth_scale must be a positive',
        ),
        (write_folder(tmp_path / 'b', STORY, '{"depthScale": 0.0001}'), 'did you mean depth_scale'),
    ):
        status, _, err = cli('replay', source)
        [line] = err.splitlines()
        assert (status, source.name in line, cause in line) == (2, True, True), line


def test_memory_does_not_grow_with_the_bag(cli, tmp_path):
    peaks = []
    for count in (20, 60, 600):  # a warm-up, then two bags long enough for the peak to level off
        shutil.rmtree(tmp_path / 'bag', ignore_errors=True)
        bag = bags.write_bag(tmp_path / 'bag', bags.depth_messages(noisy_frames(1) * count))
        tracemalloc.start()
        assert cli('replay', bag)[0] == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_replay_needs_no_ros_and_writes_no_audit_log(story, tmp_path):
    script = 'import sys; from rcan_depth.cli.main import main; '
    script += 'sys.exit(main() or "rclpy" in sys.modules)'
    arguments = ['replay', story, '-p', f'audit.path:={tmp_path}/audit.jsonl']
    subprocess.run([sys.executable, '-c', script, *arguments], check=True, timeout=120)
    assert not list(tmp_path.glob('audit*'))
