"""Our bags, read by rosbags, whose definitions are its own."""

import pytest
from rosbags.highlevel import AnyReader
from rosbags.interfaces import QosDurability
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support import bags
from support.frames import thirds

from rcan_depth.incidents.bag_writer import BagWriter
from rcan_depth.incidents.message_types import definition
from rcan_depth.replay.recordings import mcap


@pytest.mark.parametrize(
    'kind',
    [
        *(f'sensor_msgs/msg/{name}' for name in ('Image', 'CompressedImage', 'CameraInfo')),
        *(f'sensor_msgs/msg/{name}' for name in ('LaserScan', 'PointCloud2', 'Range')),
        *(f'geometry_msgs/msg/{name}' for name in ('TwistStamped', 'TransformStamped')),
        'nav_msgs/msg/Odometry',
        'diagnostic_msgs/msg/DiagnosticStatus',
    ],
)
def test_a_definition_alone_gives_the_standard_type(kind):
    ours = get_typestore(Stores.EMPTY)
    ours.register(get_types_from_msg(definition(kind), kind))
    assert ours.hash_rihs01(kind) == bags.TYPES.hash_rihs01(kind)


@pytest.mark.parametrize('part', ['', 'bag.mcap'])
def test_the_folder_and_its_file_are_indexed_and_checksummed(tmp_path, part):
    image = bags.image(thirds(900, 500, 700).repeat(8, 0).repeat(8, 1), 0)
    kind, writer = image.__msgtype__, BagWriter(tmp_path / 'bag')
    data = bytes(bags.TYPES.serialize_cdr(image, kind))
    written = [(('/image', '/r1/tf_static')[n % 2], 100 + n, data) for n in range(12)]
    for topic, time_ns, _ in written:
        writer.write(topic, kind, time_ns, data)
    writer.close()
    assert 12 * len(data) > 3 << 20  # several chunks
    with AnyReader([tmp_path / 'bag' / part]) as reader:
        assert (reader.start_time, reader.end_time, reader.message_count) == (100, 112, 12)
        assert [(c.topic, t, bytes(d)) for c, t, d in reader.messages(start=105)] == written[5:]
        volatile, [latched] = (each.ext.offered_qos_profiles for each in reader.connections)
        assert (volatile, latched.durability) == ([], QosDurability.TRANSIENT_LOCAL)
    whole = (file := tmp_path / 'bag' / 'bag.mcap').read_bytes()
    assert not mcap.fails_checksum(file)
    for at in (100, len(whole) - 100):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert mcap.fails_checksum(file)
