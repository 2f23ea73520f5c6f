"""Holds the gate to what release 0d5833c did.

Each trace has the parameters, and then a line for each input: its time, kind and arguments, and
that release's output, state, cause and events.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from support.bench import BEARINGS, Bench

from rcan_depth.gate.items import TICK_S
from rcan_depth.geometry import Velocity
from rcan_depth.observation import Scan
from rcan_depth.zones import Zones

TRACES = sorted(Path(__file__).with_name('traces').glob('*.jsonl'))


def play(bench, time_s, kind, arguments):
    bench.now = time_s
    if kind == 'zones':
        bench.now -= TICK_S
        return bench.see(arguments[0], (1, arguments[1], 1), lag_s=arguments[2])
    if kind == 'wall':
        ranges_m = (arguments[0] / np.cos(BEARINGS)).astype(np.float32)
        return bench.see_pair(
            Zones(tuple(arguments * 3)), Scan(-0.75, 0.01, ranges_m, 0 * ranges_m)
        )
    if kind == 'odometry':
        return bench.locate(arguments[0], Velocity(x=arguments[1]))
    if kind == 'command':
        return bench.drive(arguments[0], y=arguments[1], yaw=arguments[2])
    return bench.do(kind)


@pytest.mark.parametrize('trace', TRACES, ids=lambda trace: trace.stem)
def test_the_gate_does_what_the_release_did(trace):
    parameters, *lines = map(json.loads, trace.read_text().splitlines())
    bench, sent, was_sent = Bench(warm=False, **parameters), (0, 0, 0), (0, 0, 0)
    for time_s, kind, arguments, output, state, cause, events in lines:
        bench.events.clear()
        if (now := play(bench, time_s, kind, arguments)) is not None:
            sent = (now.x, now.y, now.yaw)
        was_sent, where = output or was_sent, (time_s, kind, arguments)
        assert sent == pytest.approx(was_sent, abs=0.002), where
        assert (now is None, bench.state, bench.cause) == (output is None, state, cause), where
        if events and bench.names == [*events, 'stale_stop']:
            bench.events.pop()  # the release left this out whenever it had another event
        assert [name for name in bench.names if name != 'held'] == events, where
