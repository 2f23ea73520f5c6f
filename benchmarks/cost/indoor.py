"""What `indoor` costs a robot, beside a release, and how long a stop waits in a crowd."""

import time
from pathlib import Path
from random import Random

import numpy as np
from std_msgs.msg import Bool

from cost.frames import Scene
from cost.load import CROWDED, LIDAR, Load, parameters
from cost.rig import rigs

NODES = ('depth_zones', 'safety_gate', 'incident_recorder', 'rcan_bridge')
_TURNS = 5
_LOST_MS = 400.0


def _shares(load: Load, seconds: float) -> list[float]:
    load.get_moving()
    load.run(1)
    children = load.rig.children.values()
    before_s = np.array([child.cpu_s for child in children])
    load.run(seconds)
    spent_s = np.array([child.cpu_s for child in children]) - before_s
    load.rest()
    return [*spent_s / seconds * 100, 0.0][: len(NODES)]  # the bare nodes have no bridge


def _until_slower_ms(load: Load, since_s: float, speed_mps: float) -> float:
    def heard_s() -> float | None:
        outputs = load.rig.outputs
        return next((at_s for at_s, mps in outputs if at_s > since_s and mps < speed_mps), None)

    load.run(_LOST_MS / 1000, heard_s)
    return (at_s - since_s) * 1000 if (at_s := heard_s()) else _LOST_MS


def _braked_ms(load: Load) -> float:
    """Show a moving robot a board in one frame, and time the slower command."""
    load.get_moving()
    load.rig.outputs.clear()
    speed_mps, last_s, load.shows_board = load.rig.speed_mps, load.frame_s, True
    load.run(1, lambda: load.frame_s > last_s)
    load.shows_board = False
    delay_ms = _until_slower_ms(load, load.frame_s, speed_mps - 0.03)
    load.rest()
    return delay_ms


def compare(scene: Scene, release: Path, seconds: int) -> dict[str, float]:
    """Let all four nodes of the release and of this checkout take turns, and the bare ones."""
    given = parameters(LIDAR)
    line_ups = (dict.fromkeys(NODES, given | {'release': release}), dict.fromkeys(NODES, given))
    with rigs(scene, *line_ups, dict.fromkeys(NODES[:3], given | {'bare': True})) as started:
        loads = [Load(rig, LIDAR) for rig in started]
        turns = [[_shares(load, seconds / 2) for load in loads] for _ in range(_TURNS)]
        memory = [[rig.children[node].memory_mb for node in NODES] for rig in started[:2]]
        delays = [
            [[_braked_ms(load) for _ in range(seconds)] for load in loads] for _ in range(_TURNS)
        ]
    rows, (*shares, bare) = {}, np.median(turns, axis=0)
    for label, (old, new) in {'CPU (%)': shares, 'Memory (MB)': memory}.items():
        for node, theirs, ours in zip(
            (*NODES, 'all'), [*old, sum(old)], [*new, sum(new)], strict=True
        ):
            rows |= {f'{label}, {node}, release': theirs, f'{label}, {node}': ours}
        rows[f'{label}: share of the release'] = sum(new) / sum(old)
    old_ms, new_ms, bare_ms = np.median(delays, axis=(0, 2))
    return rows | {
        'Frame to braked command, release (ms)': old_ms,
        'Frame to braked command (ms)': new_ms,
        'Frame to braked command: share of the release': new_ms / old_ms,
        'Bare nodes, CPU (%)': sum(bare),
        'Bare nodes, CPU: share of the release': sum(bare) / sum(shares[0]),
        'Bare nodes, frame to braked command: share of the release': bare_ms / old_ms,
    }


def button_latency(scene: Scene, stops: int) -> dict[str, float]:
    """From `emergency_stop` to zero, at random moments: with one camera, and in a crowd."""
    random, delays = Random(0), ([], [])
    with rigs(scene, *(dict.fromkeys(NODES[:2], parameters(s)) for s in ({}, CROWDED))) as pair:
        loads = Load(pair[0], {}), Load(pair[1], CROWDED, walkers=60)
        buttons = [rig.sender('emergency_stop', Bool) for rig in pair]
        for _ in range(_TURNS):
            for load, press, samples in zip(loads, buttons, delays, strict=True):
                for _ in range(stops // _TURNS):
                    load.get_moving()
                    load.run(random.uniform(0, 0.1))
                    load.rig.outputs.clear()
                    pressed_s = time.perf_counter()
                    press(Bool(data=True))
                    samples.append(_until_slower_ms(load, pressed_s, 1e-9))
                load.rest()
    (alone, alone_p95), (crowd, crowd_p95) = (np.percentile(each, [50, 95]) for each in delays)
    return {
        'Stop to zero, one camera (ms)': alone,
        'Stop to zero, in the crowd (ms)': crowd,
        'Stop to zero: times that with one camera': crowd / alone,
        'Stop to zero, one camera, p95 (ms)': alone_p95,
        'Stop to zero, in the crowd, p95 (ms)': crowd_p95,
    }
