"""Between real nodes messages take time, which must not change what a replay finds."""

import re

import pytest
from rosbags.highlevel import AnyReader

from rcan_depth.gate.items import Restore
from rcan_depth.incidents.recorder import Recorder
from rcan_depth.incidents.store import CHECKPOINT_TOPIC
from rcan_depth.replay.recordings.recording import Input
from rcan_depth.replay.recordings.sources import open_recording
from sim.mishaps import record


def test_a_hold_replays_though_its_checkpoint_reached_the_recorder_late(cli, monkeypatch, tmp_path):
    def hear_late(self, topic, kind, now_ns, data, hear=Recorder.hear):
        hear(self, topic, kind, now_ns + 150_000_000 * (topic == CHECKPOINT_TOPIC), data)

    monkeypatch.setattr(Recorder, 'hear', hear_late)
    [folder] = record('low box, slowly', 2, tmp_path)
    with AnyReader([folder]) as bag, open_recording(folder) as recording:
        _, heard_ns, _ = next(bag.messages(bag.topics[CHECKPOINT_TOPIC].connections))
        inputs = [each for each in recording.samples(False) if isinstance(each, Input)]
    [restored_ns] = [each.time_ns for each in inputs if isinstance(each.item, Restore)]
    assert heard_ns - restored_ns == pytest.approx(150_000_000, abs=100)
    out = cli('replay', folder)[1]
    times = re.search(r'([\d.]+) s  \w+:.*\nreproduced at (\S+)', out)
    assert times, out
    assert float(times[2]) == pytest.approx(float(times[1]), abs=0.05)
