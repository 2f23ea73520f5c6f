"""Between real nodes messages take time, which must not change what a replay finds."""

import re

import pytest

from rcan_depth.recorder.recorder import Recorder
from rcan_depth.records.incidents import CHECKPOINT_TOPIC
from rcan_depth.sim.mishaps import record


@pytest.mark.parametrize('mishap', ['low box', 'wall, slowly'])
def test_a_hold_replays_though_its_checkpoint_reached_the_recorder_late(
    cli, monkeypatch, tmp_path, mishap
):
    def hear_late(self, topic, kind, now_ns, data, hear=Recorder.hear):
        hear(self, topic, kind, now_ns + 150_000_000 * (topic == CHECKPOINT_TOPIC), data)

    monkeypatch.setattr(Recorder, 'hear', hear_late)
    [folder] = record(mishap, 0, tmp_path)
    out = cli('replay', folder)[1]
    times = re.search(r'([\d.]+) s  \w+:.*\nreproduced at (\S+)', out)
    assert times, out
    assert float(times[2]) == pytest.approx(float(times[1]), abs=0.05)
