import math
import os

import pytest

from rcan_depth.incidents import excerpt
from rcan_depth.incidents.frame_gaps import FrameGaps
from rcan_depth.incidents.recorder import Recorder
from rcan_depth.incidents.ring_buffer import Message
from rcan_depth.settings.shared import Incidents

S = 10**9
IMAGE, CHECKPOINT = '/depth/image', '/safety/checkpoint'
FRAME = os.urandom(10_001)


def record(number):
    return {'incident': f'20260101T000000Z-{number:04x}'}


def play(recorder, seconds):
    for second in seconds:
        recorder.hear(IMAGE, 'sensor_msgs/msg/Image', second * S, FRAME)


def seconds_of(messages, topic=IMAGE):
    return [message.time_ns / S for message in messages if message.topic == topic]


def message(topic, seconds, stamp=0, kind='', size=0):
    return Message(topic, kind, round(seconds * S), bytes(size), stamp.to_bytes(8, 'little'))


def test_a_burst_is_one_incident_that_ends_in_bounded_time():
    recorder = Recorder(Incidents(before_s=3, after_s=2))
    play(recorder, range(100, 111))
    assert [recorder.note(record(1), second * S) for second in (110, 111)] == [True, False]
    assert recorder.take(112.9 * S) is None
    for second in range(112, 115):
        recorder.note(record(1), second * S)
    draft = recorder.take(115 * S)
    assert (len(draft.records), seconds_of(draft.messages)[0]) == (5, 105)
    assert draft.messages[0].data == FRAME
    assert not recorder.note(record(1), 116 * S)
    assert recorder.take() is None


@pytest.mark.parametrize('incident', [None, 5, '', '../up', '20260101T000000Z-3fa2/..'])
def test_a_record_without_a_proper_id_begins_nothing(incident):
    assert not Recorder(Incidents()).note({'incident': incident}, S)


def test_an_incident_that_cannot_wait_is_named_once():
    dropped = []
    recorder = Recorder(Incidents(), on_drop=lambda name, _: dropped.append(name))
    for number in [*range(18), 17]:
        recorder.note(record(number), S)
    assert dropped == [record(number)['incident'] for number in (16, 17)]


def test_short_memory_shortens_an_incident_but_keeps_its_stop():
    recorder = Recorder(Incidents(before_s=60, after_s=30), max_bytes=83_000)
    recorder.hear('/depth/camera_info', 'sensor_msgs/msg/CameraInfo', S, b'sent once')
    play(recorder, range(1, 51))
    recorder.note(record(1), 50 * S)
    second = 50
    while not (draft := recorder.take(second * S)):
        play(recorder, [second := second + 1])
    assert seconds_of(draft.messages) == list(range(45, 53))
    assert draft.messages[0].data == b'sent once'


def test_frames_pile_up_behind_a_stalled_disk_only_while_there_is_room():
    recorder = Recorder(Incidents(), max_bytes=180_000)
    play(recorder, range(100, 112))
    recorder.note(record(1), 109 * S)
    stalled = recorder.take(111 * S)
    play(recorder, range(112, 122))
    stalled.unwritten_ns = math.inf
    play(recorder, [122])
    recorder.note(record(2), 122 * S)
    assert seconds_of(recorder.take().messages) == [*range(110, 118), 122]


def test_a_clock_that_is_set_back_ends_the_incident_and_then_the_history():
    recorder = Recorder(Incidents())
    play(recorder, [100, 101])
    recorder.note(record(1), 101 * S)
    play(recorder, [1])
    draft = recorder.take(S)
    assert seconds_of(draft.messages)[:2] == [100, 101]
    play(recorder, [2])
    recorder.note(record(2), 2 * S)
    assert seconds_of(recorder.take().messages) == [2]


def test_frames_are_timed_as_the_gate_heard_them():
    frames = [message(IMAGE, second, stamp=second) for second in (1, 2, 3)]
    seen = [message('/seen', 0.99, stamp=1), message('/seen', 3.25, stamp=3)]
    heard = excerpt.as_heard([*frames, *seen], {'/seen': IMAGE})
    assert (seconds_of(heard), seconds_of(heard, f'/unheard{IMAGE}')) == ([0.99, 3.25], [2])
    assert excerpt.as_heard(frames, {'/seen': IMAGE}) == frames


@pytest.mark.parametrize(('max_bytes', 'start'), [(10**6, 4), (700, 7), (0, 9)])
def test_a_bag_starts_at_a_checkpoint_that_fits_the_cap(max_bytes, start):
    messages = [message('/tf_static', 0), message('/info', 0.5, kind='/CameraInfo')]
    for second in range(1, 15):
        messages += [message(CHECKPOINT, second), message(IMAGE, second + 0.5, size=100)]
    cut = excerpt.cut(messages, round(9.7 * S), (round(4.7 * S), 13 * S), max_bytes)
    assert [each.topic for each in cut[:4]] == ['/tf_static', '/info', IMAGE, CHECKPOINT]
    assert [each.time_ns / S for each in (cut[0], cut[3], cut[-1])] == [start - 0.5, start, 13]


def test_a_checkpoint_from_after_the_stop_is_left_out():
    messages = [message(IMAGE, 1), message(CHECKPOINT, 3), message(IMAGE, 4)]
    assert excerpt.cut(messages, 2 * S, (0, 9 * S), 10**6) == messages[::2]


@pytest.mark.parametrize(('since_s', 'wait_s'), [(0, 0.01), (0.02, 0), (0.03, 0.02), (0.06, 0)])
def test_the_writer_works_between_frames_and_goes_on_when_they_cease(since_s, wait_s):
    gaps = FrameGaps()
    assert gaps.due_in_s(0) == 0
    for at_s in (1, 1.04):
        gaps.note_frame(at_s)
    assert gaps.due_in_s(1.04 + since_s) == pytest.approx(wait_s)
