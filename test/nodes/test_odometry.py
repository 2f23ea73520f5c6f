import struct
from random import Random

import pytest
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message

from rcan_depth.errors import InputError
from rcan_depth.gate.inputs import odometry_from
from rcan_depth.nodes.odometry import read_odometry


@pytest.mark.parametrize('frame_length', range(9))
def test_bytes_read_as_rclpy_reads_them_whatever_the_padding(frame_length):
    random = Random(frame_length)
    for child_length in range(9):
        message = Odometry(child_frame_id='b' * child_length)
        message.header.frame_id = 'é' + 'o' * frame_length
        message.header.stamp.sec, message.header.stamp.nanosec = 1_800_000_000, 999_999_999
        pose, twist = message.pose.pose, message.twist.twist
        for part in (pose.position, pose.orientation, twist.linear, twist.angular):
            for name in part.get_fields_and_field_types():
                setattr(part, name, random.uniform(-1, 1))
        assert read_odometry(serialize_message(message)) == odometry_from(message)


def test_a_big_endian_sender_is_read():
    data = bytes(4) + struct.pack('>iII5s3xI2s6x', 7, 8, 5, b'odom', 2, b'b')
    data += struct.pack('>7d288x6d288x', 1, 2, 3, 0, 0, 0.6, 0.8, 4, 5, 6, 7, 8, 9)
    assert read_odometry(data) == odometry_from(deserialize_message(data, Odometry))
    assert read_odometry(data).pose.place == 1 + 2j


def test_a_message_that_is_cut_short_is_named():
    with pytest.raises(InputError, match='cut short'):
        read_odometry(serialize_message(Odometry())[:100])
