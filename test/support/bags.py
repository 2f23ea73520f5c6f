"""Writes recordings in every supported format."""

import json

import av
import numpy as np
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from sim.tap import make_message

TYPES = get_typestore(Stores.ROS2_JAZZY)
START_NS = 1_700_000_000 * 10**9


def make(kind, *arguments, **fields):
    return TYPES.types[kind](*arguments, **fields)


def image(pixels, time_ns, encoding='16UC1', frame='camera'):
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    height, width = pixels.shape[:2]
    return make(
        'sensor_msgs/msg/Image',
        header(time_ns, frame),
        height,
        width,
        encoding,
        0,
        len(data) // height,
        data,
    )


def twist(x):
    vector = 'geometry_msgs/msg/Vector3'
    return make('geometry_msgs/msg/Twist', make(vector, x, 0.0, 0.0), make(vector, 0.0, 0.0, 0.0))


def depth_messages(frames, topic='/camera/depth/image_raw', start_ns=START_NS):
    for index, frame in enumerate(frames):
        time_ns = start_ns + index * 10**8
        yield topic, time_ns, image(frame, time_ns)


def write_bag(path, messages, storage='MCAP', compression=None):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time_ns, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=TYPES)
            writer.write(connections[topic], time_ns, TYPES.serialize_cdr(message, kind))
    return path


def write_video(path, frames, codec, source_format, pixel_format):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), 'w') as container:
        stream = container.add_stream(codec, rate=10)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pixel_format
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format=source_format)))
        container.mux(stream.encode())


def write_lerobot(path, frames, colors=None, **entry):
    videos, half = path / 'videos', len(frames) // 2
    for index, part in enumerate((frames[:half], frames[half:])):
        file = videos / f'observation.images.Front_depth/chunk-000/file-{index:03d}.mkv'
        write_video(file, part, 'ffv1', 'gray16le', 'gray16le')
    if colors:
        file = videos / 'observation.images.Front/chunk-000/file-000.mp4'
        write_video(file, colors, 'mpeg4', 'bgr24', 'yuv420p')
    depth = {'depth_scale': 0.001, 'sensor_model': 'Stereo', 'zero_means': 'no return'} | entry
    features = {'observation.images.Front_depth': {'info': {'video.fps': 10, 'depth': depth}}}
    (path / 'meta').mkdir()
    (path / 'meta' / 'info.json').write_text(json.dumps({'features': features}))
    return path


def header(time_ns, frame='camera'):
    stamp = make('builtin_interfaces/msg/Time', *divmod(time_ns, 10**9))
    return make('std_msgs/msg/Header', stamp, frame)


def compressed(form, data, time_ns=START_NS):
    data = np.frombuffer(data, np.uint8)
    return make('sensor_msgs/msg/CompressedImage', header(time_ns), form, data)


def camera_info(lens, time_ns=START_NS):
    k = np.array([lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1.0])
    roi = make('sensor_msgs/msg/RegionOfInterest', 0, 0, 0, 0, False)
    rest = ('', np.zeros(0), k, np.zeros(9), np.zeros(12), 0, 0, roi)
    return make('sensor_msgs/msg/CameraInfo', header(time_ns), lens.height, lens.width, *rest)


def scan(time_ns, range_m, frame='laser'):
    """Return a wall across the 40° about the lidar's own x axis, and nothing else."""
    bearings = np.radians(np.arange(-180, 180))
    ranges = np.where(abs(bearings) < 0.35, range_m / np.cos(bearings), np.inf)
    limits = {'range_min': 0.05, 'range_max': 12.0, 'ranges': ranges}
    angles = {'angle_min': -np.pi, 'angle_max': bearings[-1], 'angle_increment': np.radians(1)}
    fields = {'header': header(time_ns, frame), **angles, **limits}
    return make_message('sensor_msgs/msg/LaserScan', fields)


def transforms(time_ns, *links):
    """Each link is a parent, a child, a shift and a quaternion."""
    stamped = [
        {
            'header': header(time_ns, parent),
            'child_frame_id': child,
            'transform': {
                'translation': dict(zip('xyz', shift, strict=True)),
                'rotation': dict(zip('xyzw', turn, strict=True)),
            },
        }
        for parent, child, shift, turn in links
    ]
    return make_message('tf2_msgs/msg/TFMessage', {'transforms': stamped})
