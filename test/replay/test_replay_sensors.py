"""Replay beyond the three zones: standstills, the floor, further sensors and TF."""

import json
import math
import re
from pathlib import Path

import pytest
from support import bags
from support.frames import thirds, write_folder

from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.terrain import FLAT, Terrain
from rcan_depth.geometry import Mount, Pose
from rcan_depth.sensors.depth.frame import Intrinsics
from sim.ranging import Cloud, Sonar
from sim.tap import make_message

LENS = Lens.of(160, 94)
TIMES = [bags.START_NS + index * 10**8 for index in range(20)]
REAR = Mount(height_m=0.3, x_m=-0.2, yaw_deg=180)
CRATE_BEHIND = [Box((-0.6, -0.27), (-0.5, 0.5), (0, 1))]
OPTICAL, AHEAD, BACKWARDS = (-0.5, 0.5, -0.5, 0.5), (0, 0, 0, 1), (0, 0, 1, 0)


def camera(mount):
    return Camera(LENS, mount, SensorSpec('clean', 0.02))


def write(path, speed, each_frame, frame=None, ns=''):
    """Write a bag of a robot that stands still, and is told to drive."""
    frame = thirds(4000, 4000, 4000) if frame is None else frame
    still = {'pose': {'pose': {'orientation': {'w': 1.0}}}}
    messages = []
    for time_ns in TIMES:
        odometry = make_message('nav_msgs/msg/Odometry', {'header': bags.header(time_ns), **still})
        messages += [
            (topic, time_ns + order, message)
            for order, (topic, message) in enumerate(
                [
                    (f'{ns}/camera/depth/image_raw', bags.image(frame, time_ns)),
                    *each_frame(time_ns),
                    (f'{ns}/odom', odometry),
                    (f'{ns}/cmd_vel', bags.twist(speed)),
                ]
            )
        ]
    return bags.write_bag(path, messages)


def flags(**parameters):
    return [word for name, value in parameters.items() for word in ('-p', f'{name}:={value}')]


def rear_sensor(kind, topic, mount=REAR):
    given = {'kind': kind, 'topic': topic} | {f'mount.{k}': v for k, v in vars(mount).items()}
    return ['--preset', 'mobile_base', *flags(**{f'sensors.rear.{k}': v for k, v in given.items()})]


def causes(result):
    status, out, err = result
    assert status == 0, err
    return re.findall(r'^ +[\d.]+ s  (\w+):', out, re.MULTILINE)


def test_a_standstill_is_a_stop_but_not_to_an_old_expectation(cli, tmp_path):
    bag = write(tmp_path / 'bag', 0.5, lambda _: [], thirds(4000, 330, 4000))
    file, braking = tmp_path / 'expect.json', ['--preset', 'mobile_base']
    assert causes(cli('replay', bag, *braking, '--save-expect', file)) == ['braking']
    assert cli('replay', bag, '--expect', file)[0] == 0
    assert cli('replay', bag, '--expect', file, '-p', 'braking.enabled:=false')[0] == 1
    assert (
        cli('replay', bag, '--expect', Path(__file__).parents[1] / 'formats/v2/expect.json')[0] == 0
    )
    file.write_text(json.dumps(json.loads(file.read_text()) | {'format_version': 1, 'stops': []}))
    assert cli('replay', bag, '--expect', file)[0] == 0


def test_blindness_and_depth_that_never_turns_fresh_are_stops(cli, tmp_path):
    assert causes(cli('replay', write_folder(tmp_path / 'a', [thirds(0, 0, 0)] * 9))) == ['blind']
    frozen = [('/depth', t, bags.image(thirds(900, 900, 900), bags.START_NS)) for t in TIMES]
    assert causes(cli('replay', bags.write_bag(tmp_path / 'b', frozen))) == ['stale']


def test_a_drop_and_the_nodes_warnings_are_shown(cli, tmp_path):
    eye = camera(Mount(0.4, 25))
    stairs = Terrain(((1.0, 0), (1.0, -0.3)))
    frames = [eye.frame([], Pose(), terrain) for terrain in [FLAT] * 5 + [stairs] * 5]
    folder = write_folder(tmp_path / 'run', frames)
    given = flags(**{'mount.height_m': 0.4, 'mount.pitch_deg': 25, 'floor.track': True})
    rows = list(map(json.loads, cli('replay', folder, '--jsonl', *given)[1].splitlines()))
    assert (rows[4]['drop_cm'], rows[9]['drop_cm']) == (None, pytest.approx(100, abs=8))

    level = write_folder(tmp_path / 'level', frames[:1] * 70)
    given = flags(**{'mount.height_m': 0.4, 'mount.pitch_deg': 15, 'camera_min_range_m': 0.35})
    given += flags(**{'agent.min_obstacle_m': 0.3})
    _, out, err = cli('replay', level, '--jsonl', *given)
    assert 'drop_cm' not in out
    assert err.count('inside camera_min_range_m') == 1
    assert re.search(r'warning at .*pitch.* 2[45]\.\d', err), err


def rear_messages(kind, solids):
    if kind == 'scan':
        return lambda t: [('/r1/rear', bags.scan(t, 0.07 if solids else 5.0))]
    if kind == 'depth':
        frame, lens = camera(REAR).frame(solids, Pose()), Intrinsics(*LENS)
        return lambda t: [
            ('/r1/back/camera_info', bags.camera_info(lens, t)),
            ('/r1/back/depth', bags.image(frame, t)),
        ]
    device, name = (
        (Sonar(REAR), 'Range') if kind == 'range' else (Cloud(camera(REAR)), 'PointCloud2')
    )
    fields = vars(device.message(solids, Pose()))
    kind = f'sensor_msgs/msg/{name}'
    return lambda t: [('/r1/rear', make_message(kind, fields | {'header': bags.header(t, 'rear')}))]


@pytest.mark.parametrize('kind', ['scan', 'range', 'cloud', 'depth'])
def test_each_kind_of_further_sensor_stops_the_robot(cli, tmp_path, kind):
    given = rear_sensor(kind, 'back/depth' if kind == 'depth' else 'rear')
    for name, solids, expected in (('free', [], []), ('crate', CRATE_BEHIND, ['braking'])):
        bag = write(tmp_path / name, -0.3, rear_messages(kind, solids), ns='/r1')
        assert causes(cli('replay', bag, *given))[:1] == expected


def test_a_sensor_that_the_recording_lacks_is_named(cli, tmp_path):
    result = cli(
        'replay', write(tmp_path / 'bag', -0.3, lambda _: []), *rear_sensor('scan', 'rear')
    )
    assert causes(result) == ['sensor']
    assert 'sensors.rear: the recording has no scan on rear' in result[2]


@pytest.mark.parametrize(
    ('ns', 'topic'), [('', '/tf_static'), ('/r1', '/r1/tf_static'), ('/r1', '/tf')]
)
def test_a_bag_with_tf_needs_only_the_base_frame(cli, tmp_path, ns, topic):
    half_rad = math.radians(25) / 2
    links = [
        ('base', 'mast', (0.1, 0, 0.4), (0, math.sin(half_rad), 0, math.cos(half_rad))),
        ('mast', 'camera', (0, 0, 0), OPTICAL),
    ]

    def each_frame(time_ns):
        # Static links come once, and late; another robot's have the same names.
        if topic == '/tf' or time_ns == TIMES[3]:
            yield topic, bags.transforms(time_ns, *links)
        if ns:
            other = topic.removeprefix(ns)
            if other == '/tf_static':
                yield f'/r2{other}', bags.transforms(time_ns, ('base', 'mast', (0, 0, 2), AHEAD))

    frame = camera(Mount(0.4, 25, x_m=0.1)).frame([Box((1.6, 2), (-2, 2), (0, 1))], Pose())
    bag = write(tmp_path / 'bag', 0.3, each_frame, frame, ns)

    def last_row(**given):
        status, out, err = cli('replay', bag, '--jsonl', *flags(**given))
        assert status == 0, err
        return json.loads(out.splitlines()[-1])

    told = last_row(**{'mount.height_m': 0.4, 'mount.pitch_deg': 25, 'mount.x_m': 0.1})
    assert last_row(base_frame='base') == told
    assert last_row()['center_cm'] < 60 < 120 < told['center_cm']
    status, _, err = cli('replay', bag, '-p', 'base_frame:=chassis')
    assert (status, "from 'chassis' to 'camera'" in err.splitlines()[-1]) == (2, True)


def test_a_lidars_mount_comes_from_tf_too(cli, tmp_path):
    for name, turn, expected in (('back', BACKWARDS, ['braking']), ('ahead', AHEAD, [])):
        links = ('base', 'camera', (0, 0, 0), OPTICAL), ('base', 'laser', (0, 0, 0.2), turn)

        def each_frame(time_ns, links=links):
            return [('/tf_static', bags.transforms(0, *links)), ('/scan', bags.scan(time_ns, 0.27))]

        given = [*rear_sensor('scan', 'scan', Mount()), '-p', 'base_frame:=base']
        assert causes(cli('replay', write(tmp_path / name, -0.3, each_frame), *given)) == expected


def test_a_bag_without_depth_follows_the_further_sensors(cli, tmp_path):
    messages = []
    for index, time_ns in enumerate(TIMES):
        scan = bags.scan(time_ns, 2.0 if index < 10 else 0.0705)
        messages += [('/scan', time_ns, scan), ('/cmd_vel', time_ns + 1, bags.twist(-0.3))]
    bag, given = bags.write_bag(tmp_path / 'bag', messages), rear_sensor('scan', 'scan')
    status, _, err = cli('replay', bag, *given)
    assert (status, 'depth_enabled:=false' in err) == (2, True)
    status, _, err = cli('replay', bag, *flags(depth_enabled=False))
    assert (status, 'no sensors.NAME.topic names one' in err) == (2, True)

    given += flags(depth_enabled=False)
    result = cli('replay', bag, *given, '--plot', tmp_path / 'a.svg', '--csv', tmp_path / 'a.csv')
    assert causes(result) == ['braking']
    assert 'frames   20 in 1.9 s at 10.0 Hz' in result[1]
    assert 'nearest  7 cm at 1.00 s\nstops    1\n' in result[1]
    assert '<!-- rear -->' in (tmp_path / 'a.svg').read_text()
    assert (tmp_path / 'a.csv').read_text().splitlines()[9].startswith('0.800,rear,,,,200,')
    rows = list(map(json.loads, cli('replay', bag, *given, '--jsonl')[1].splitlines()))
    assert [(row['sensor'], row['nearest_cm']) for row in rows[9:11]] == [
        ('rear', 200),
        ('rear', 7),
    ]
    assert cli('replay', bag, *given, '-p', 'base_frame:=base', '--start', 5)[0] == 2
