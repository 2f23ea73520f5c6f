import json

import av
import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore
from support import bags
from support.frames import thirds, write_folder

from rcan_depth.replay.recordings.recording import CameraInfo, Depth
from rcan_depth.replay.recordings.sources import open_recording
from rcan_depth.replay.recordings.topics import Topic, choose_topics
from rcan_depth.sensors.depth.frame import Intrinsics
from rcan_depth.settings.shared import GeometrySettings
from rcan_depth.zones import CM_FIELDS

FRAMES = [thirds(2500, 2500, 2500)] * 3


def centres(cli, source, *flags):
    status, out, err = cli('replay', source, '--jsonl', *flags)
    assert status == 0, err
    return [json.loads(line)['center_cm'] for line in out.splitlines()]


@pytest.mark.parametrize(
    'names',
    [
        ['102.05', '102.1', '102.15', '103.0'],
        ['d_9.95', 'd_10', 'd_10.25', 'd_10.3'],
        ['1.05', '1.10', '1.5'],
        ['take1.2', 'take1.9', 'take1.10', 'take2.1'],
        ['frame2', 'frame10'],
    ],
)
def test_frames_play_in_order_of_time(tmp_path, names):
    folder = write_folder(tmp_path / 'run', FRAMES[:1] * len(names))
    for file, name in zip(sorted(folder.glob('depth/*')), names, strict=True):
        file.rename(file.with_stem(name))
    with open_recording(folder) as recording:
        assert [s.name for s in recording.samples(False) if isinstance(s, Depth)] == names


def test_a_folders_names_are_read_in_any_case(cli, tmp_path):
    folder = write_folder(tmp_path / 'run', FRAMES, '{"depth_scale": 0.0001}')
    (folder / 'camera.json').rename(folder / 'Camera.JSON')
    (folder / 'depth').rename(folder / 'Depth')
    assert centres(cli, folder) == [25] * 3
    (folder / 'camera.json').write_text('{}')
    assert 'both Camera.JSON and camera.json' in cli('replay', folder)[2]


@pytest.mark.parametrize('key', ['depth_units', 'scale', 'Depth Unit', 'depth_factor'])
def test_a_scale_under_another_name_is_refused(cli, tmp_path, key):
    status, _, err = cli('replay', write_folder(tmp_path / 'run', FRAMES, json.dumps({key: 1e-4})))
    assert (status, f"'{key}' is not read; did you mean depth_scale?" in err) == (2, True)


@pytest.mark.parametrize('key', ['depth_scale', 'fx', 'cx', 'rate_hz'])
def test_a_null_is_refused_by_name(cli, tmp_path, key):
    status, _, err = cli('replay', write_folder(tmp_path / 'run', FRAMES, json.dumps({key: None})))
    assert (status, key in err) == (2, True)


def test_other_keys_and_files_that_are_not_read_are_named(cli, tmp_path):
    folder = write_folder(tmp_path / 'run', FRAMES, '{"width": 60, "model": "D435", "d": [0]}')
    assert 'camera.json: not read: d, model, width' in cli('replay', folder)[2]
    (folder / 'camera.json').rename(folder / 'camera.json.txt')
    assert 'camera.json.txt is not read' in cli('replay', folder)[2]


@pytest.mark.parametrize('encoding', ['utf-8-sig', 'utf-16'])
def test_json_as_windows_writes_it(cli, tmp_path, encoding):
    folder = write_folder(tmp_path / 'run', FRAMES)
    (folder / 'camera.json').write_text('{"depth_scale": 0.0001}', encoding)
    assert centres(cli, folder) == [25] * 3


@pytest.mark.parametrize('storage', ['SQLITE3', 'MCAP'])
def test_a_lone_compressed_file_and_a_folder_of_them(cli, tmp_path, storage):
    bag = bags.write_bag(tmp_path / 'bag', bags.depth_messages(FRAMES), storage, 'FILE')
    (bag / 'metadata.yaml').unlink()
    [file] = bag.glob('*.zstd')
    assert centres(cli, file) == centres(cli, bag) == [250] * 3
    file.write_bytes(file.read_bytes()[:-20])
    status, _, err = cli('replay', file)
    assert (status, 'cut short' in err) == (2, True)


def test_a_bag_of_every_topic_gives_the_depth_and_the_colour(cli, tmp_path):
    color = bags.image(np.zeros((4, 4, 3), np.uint8), bags.START_NS, 'rgb8')
    extras = {
        '/camera/color/image_raw': color,
        '/camera/color/image_raw/compressedDepth': bags.compressed('', b''),
        '/camera/infra1/image_raw/compressedDepth': bags.compressed('mono8; compressedDepth', b'0'),
        '/camera/color/image_raw/zstd': bags.compressed('zstd', b'0'),
        '/camera/depth/image_raw/compressed': bags.compressed('16UC1; jpeg compressed', b''),
    }
    messages = [(topic, bags.START_NS, message) for topic, message in extras.items()]
    bag = bags.write_bag(tmp_path / 'bag', [*messages, *bags.depth_messages(FRAMES)])
    status, _, err = cli('replay', bag)
    assert status == 0
    assert err.splitlines()[:2] == [
        'depth: /camera/depth/image_raw',
        'color: /camera/color/image_raw',
    ]


@pytest.mark.parametrize('appended', [b'', np.float32(1e-4).tobytes()])
def test_a_realsense_recorders_bag_gives_its_lens_and_its_units(cli, tmp_path, appended):
    lens, sensor = Intrinsics(60, 48, 50.0, 50.0, 30.0, 24.0), '/device_0/sensor_0'
    types = get_typestore(Stores.ROS1_NOETIC)
    info, bag = bags.camera_info(lens), tmp_path / 'viewer.bag'
    info.D, info.K, info.R, info.P, info.header.seq = info.d, info.k, info.r, info.p, 0
    messages = [
        (f'{sensor}/option/Depth Units/value', 1, bags.make('std_msgs/msg/Float32', 1e-4)),
        (f'{sensor}/Depth_0/info/camera_info', 1, info),
        *bags.depth_messages(FRAMES, f'{sensor}/Depth_0/image/data', 10**8),
    ]
    with rosbag1.Writer(bag) as writer:
        connections = {}
        for topic, time_ns, message in messages:
            kind, is_image = message.__msgtype__, topic.endswith('data')
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            if is_image:
                message.header.seq = 0
            data = bytes(types.serialize_ros1(message, kind)) + appended * is_image
            writer.write(connections[topic], time_ns, data)
    assert centres(cli, bag) == [25] * 3
    with open_recording(bag) as recording:
        assert next(recording.samples(False)) == CameraInfo(1, lens)


def test_replay_says_when_depth_is_switched_off(cli, tmp_path):
    (config := tmp_path / 'bob.rcan.yaml').write_text('camera: {depth_enabled: false}')
    folder = write_folder(tmp_path / 'run', [thirds(60, 60, 60)] * 4)
    _, out, _ = cli('replay', folder, '-p', f'rcan_config:={config}')
    assert f'stops    0, since depth_enabled is false (see {config})' in out


def test_a_realsense_drivers_topics_are_chosen_without_help():
    names = {
        ('Image', 'depth'): ['depth/image_rect_raw', 'aligned_depth_to_color/image_raw'],
        ('Image', 'color'): ['color/image_raw', 'infra1/image_rect_raw'],
        ('CompressedImage', 'depth'): ['depth/image_rect_raw/compressedDepth'],
        ('CompressedImage', 'color'): ['color/image_raw/compressed'],
        ('CameraInfo', ''): [
            f'{n}/camera_info' for n in ('depth', 'color', 'aligned_depth_to_color')
        ],
        ('Odometry', ''): ['wheel', 'visual'],
    }
    topics = [Topic(f'/cam/{name}', *kind) for kind, group in names.items() for name in group]
    uses, notes = choose_topics(topics, {}, GeometrySettings())
    assert [*map(str, uses), *notes] == [
        'depth: /cam/depth/image_rect_raw',
        'color: /cam/color/image_raw',
        'depth_info: /cam/depth/camera_info',
        'color_info: /cam/color/camera_info',
        'odom: none used; choose with --odom-topic among /cam/wheel, /cam/visual',
    ]


@pytest.mark.parametrize('storage', ['SQLITE3', 'MCAP'])
def test_a_lone_file_whose_messages_are_each_compressed(cli, tmp_path, storage):
    bag = bags.write_bag(tmp_path / 'bag', bags.depth_messages(FRAMES), storage, 'MESSAGE')
    [file] = bag.glob('bag*')
    assert centres(cli, bag) == centres(cli, file) == [250] * 3


@pytest.mark.parametrize(
    'keys',
    [{'metres_per_code': 2e-4}, {'step': '0.0002'}, {'lsb': '0,2 mm'}, {'depth': {'m': 2e-4}}],
)
def test_an_unknown_number_is_refused_until_the_scale_is_known(cli, tmp_path, keys):
    status, _, err = cli('replay', write_folder(tmp_path / 'a', FRAMES, json.dumps(keys)))
    assert (status, f'{next(iter(keys))!r} is not read, and might be the scale' in err) == (2, True)
    known = json.dumps(keys | {'depth_scale': 2e-4})
    assert centres(cli, write_folder(tmp_path / 'b', FRAMES, known)) == [50] * 3


def write_quantised(path, key, codes, **quantiser):
    """Write depth as LeRobot 0.7 does."""
    (file := path / 'videos' / key / 'chunk-000/file-000.mp4').parent.mkdir(parents=True)
    with av.open(str(file), 'w') as container:
        # Its assembly leaves the x87 unit unusable, and a later test's `%` would give NaN.
        options = {'x265-params': 'lossless=1:asm=0:log-level=none'}
        stream = container.add_stream('libx265', rate=10, options=options)
        (stream.height, stream.width), stream.pix_fmt = codes.shape, 'gray12le'
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(codes, format='gray12le')))
        container.mux(stream.encode())
    info = {f'video.{name}': value for name, value in quantiser.items()}
    info |= {'video.pix_fmt': 'gray12le', 'is_depth_map': True}
    (path / 'meta').mkdir()
    (path / 'meta/info.json').write_text(json.dumps({'fps': 10, 'features': {key: {'info': info}}}))
    return path


@pytest.mark.parametrize(
    ('key', 'quantiser', 'codes'),
    [  # the codes of 0.255 and 2.505 m
        ('observation.images.top_depth', {}, (205, 1632)),
        ('observation.images.range', {'depth_min': 0.1, 'depth_max': 4, 'shift': 0}, (1039, 3575)),
        ('observation.depth.top', {'depth_min': 0, 'depth_max': 5, 'use_log': False}, (209, 2052)),
    ],
)
def test_lerobots_quantised_depth(cli, tmp_path, key, quantiser, codes):
    source = write_quantised(tmp_path, key, thirds(*codes, 0), **quantiser)
    status, out, err = cli('replay', source, '--jsonl')
    zones = [[json.loads(line)[name] for name in CM_FIELDS[:3]] for line in out.splitlines()]
    assert (status, zones) == (0, [[25, 250, None]] * 3), err


@pytest.mark.parametrize('quantiser', [{'depth_min': 20}, {'shift': -1}, {'use_log': 'no'}])
def test_a_quantiser_that_gives_no_depth_is_named(cli, tmp_path, quantiser):
    source = write_quantised(tmp_path, 'observation.images.a_depth', FRAMES[0], **quantiser)
    status, _, err = cli('replay', source)
    assert (status, 'info.json: invalid depth quantisation' in err) == (2, True)
