import struct

from rcan_depth.incidents.used_frames import RawFrame, UsedFrames


def message(number):
    return b'\0\1\0\0' + struct.pack('<iI', number, 0)


def kept(events):
    """Each event is a frame, as a number, or its observation, as the negative number."""
    frames, result = UsedFrames(), []
    for step, number in enumerate(events):
        if number > 0:
            result += frames.on_frame(RawFrame(step * 33_000_000, message(number)))
        else:
            result += frames.on_observation(message(-number))
    return [struct.unpack_from('<i', frame.data, 4)[0] for frame in result]


def test_only_the_frames_that_the_gate_was_sent_are_kept():
    assert kept([1, -1, 2, 3, 4, -4, 5, -6, 6]) == [1, 4, 6]


def test_all_frames_are_kept_while_depth_zones_is_silent():
    assert kept([1, -1, *range(2, 20)])[:6] == [1, 2, 3, 4, 5, 6]


def test_frames_that_repeat_one_stamp_are_all_kept():
    assert kept([7, -7, 7, -7, -7, 7]) == [7, 7, 7]
