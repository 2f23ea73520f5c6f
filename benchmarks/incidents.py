"""Measures the incident recorder: whether its folders replay, and what it costs the robot."""

import argparse
import contextlib
import io
import itertools
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from rcan_depth.bringup.environment import isolate_this_process
from rcan_depth.cli.main import main as cli
from sim.mishaps import MISHAPS, Staged, record

_VERDICT = re.compile(
    r'^incident .*\n *([\d.]+) s  (\w+):.*\n(?:reproduced at ([\d.]+))?', re.MULTILINE
)
_TURNS = 5
_FRAME_S = 0.1  # of the simulated cameras
_LIVE_WITHIN_S = 0.3
_NOT_LIVE = ('frozen camera', 'crate by rear camera')


def replays(count: int, names: list[str], keep: Path | None, *, is_live: bool) -> bool:
    """Record incidents, and give each folder alone to `rcan_depth replay`."""
    offsets_s, runs = defaultdict(list), itertools.product(range(count), names)
    within_s = _LIVE_WITHIN_S if is_live else _FRAME_S
    for seed, name in runs:
        if (done := sum(map(len, offsets_s.values()))) >= count:
            break
        with tempfile.TemporaryDirectory() as folder:
            found = (record_live if is_live else record)(name, seed, Path(folder))
            if not found:  # as when a walker passes, and the robot drives on
                print(f'{name} {seed}: no incident', file=sys.stderr, flush=True)
            for incident in found[: count - done]:
                out = io.StringIO()
                with contextlib.redirect_stdout(out), contextlib.redirect_stderr(out):
                    status = cli(['replay', str(incident)])
                verdict = _VERDICT.search(out.getvalue())
                then_s, cause, again_s = verdict.groups() if verdict else (0, 'unreadable', None)
                off_s = abs(float(again_s) - float(then_s)) if again_s and not status else np.inf
                offsets_s[cause].append(off_s := round(off_s, 2))
                print(f'{name} {seed}: {cause}, {off_s} s off', file=sys.stderr, flush=True)
                if off_s > within_s:
                    print(f'FAILED:\n{out.getvalue()}', file=sys.stderr, flush=True)
                if keep:
                    shutil.copytree(incident, keep / incident.name)
    print(f'| Cause | Incidents | Replayed within {within_s} s | Furthest off (s) |')
    print('|---' * 4 + '|')
    for cause, each in sorted(offsets_s.items()):
        within = sum(off_s <= within_s for off_s in each)
        print(f'| `{cause}` | {len(each)} | {within} | {max(each):.2f} |')
    everyone = [*itertools.chain(*offsets_s.values())]
    return len(everyone) == count and max(everyone) <= within_s


def record_live(name: str, seed: int, folder: Path) -> list[Path]:
    """Play a mishap to real nodes, in a DDS domain of their own."""
    isolate_this_process()
    from sim import live_loop

    return live_loop.record(Staged(name, seed), folder)


def cost(seconds: float) -> bool:
    """Run real nodes at 848x480 and 30 Hz: without the recorder, with it, and while it writes."""
    isolate_this_process()
    from cost import frames
    from cost.rig import rigs

    def stops_ms(rig: object, counts: object = lambda: True) -> list[float]:
        delays_ms, end_s = [], time.monotonic() + seconds / _TURNS
        while time.monotonic() < end_s:
            rig.get_moving()
            for _ in rig.paced(30, 2):
                rig.send('free')
            counted = counts()
            delay_ms = rig.output_after(partial(rig.send, 'near'), 0, 0.4)
            if counted:
                delays_ms.append(400.0 if delay_ms is None else delay_ms)
            rig.idle(0.025)
        return delays_ms

    def cruise(rig: object, duration_s: float) -> None:
        for _ in rig.paced(30, round(30 * duration_s)):
            rig.send('free')
            rig.command()

    scene, nodes = frames.scene(848, 480), ('depth_zones', 'safety_gate', 'incident_recorder')
    with tempfile.TemporaryDirectory() as folder:
        # Without a span after it each stop is an incident of its own, and the writer never rests.
        given = {'incidents.enabled': True, 'incidents.after_s': 0.0, 'incidents.path': folder}
        line_ups = dict.fromkeys(nodes[:2], given), dict.fromkeys(nodes, given)
        with rigs(scene, *line_ups) as [plain, rig]:
            recorder, without, writing = rig.children['incident_recorder'], [], []
            rig.get_moving()
            cruise(rig, 15)
            before = recorder.cpu_s, time.monotonic()
            cruise(rig, 10)
            share = (recorder.cpu_s - before[0]) / (time.monotonic() - before[1])
            idle_mb = recorder.memory_mb
            for _ in range(_TURNS):  # the machine's speed drifts
                writing += stops_ms(rig, Path(folder, '.unfinished').exists)
                os.kill(recorder._pid, signal.SIGSTOP)
                without += stops_ms(plain)
                os.kill(recorder._pid, signal.SIGCONT)
            status = Path(f'/proc/{recorder._pid}/status').read_text()
            peak_mb = int(re.search(r'VmHWM:\s*(\d+)', status)[1]) * 1024 / 1e6
            sizes = [bag.stat().st_size / 1e6 for bag in Path(folder).glob('2*/*.mcap')]
            os.kill(recorder._pid, signal.SIGKILL)  # or it would write all that is still waiting
    ratio = np.percentile(writing, 99) / np.percentile(without, 99)
    rows = {
        'Share of a core between incidents': share,
        'Memory between incidents (MB)': idle_mb,
        'Memory at its peak (MB)': peak_mb,
        'Frame to zero without it, median (ms)': np.median(without),
        'Frame to zero while it writes, median (ms)': np.median(writing),
        f'Frame to zero without it, p99 of {len(without)} (ms)': np.percentile(without, 99),
        f'Frame to zero while it writes, p99 of {len(writing)} (ms)': np.percentile(writing, 99),
        'The second, as times the first': ratio,
        'The largest bag (MB)': max(sizes, default=np.nan),
    }
    print(f'| The recorder, on {frames.ORIGIN} | |\n|---|---|')
    print(*(f'| {row} | {value:.2f} |' for row, value in rows.items()), sep='\n')
    return share < 0.25 and peak_mb < 400 and ratio <= 1.5


def main() -> int:
    """Run one part. Exit 1 if it misses its goal."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('part', choices=('replays', 'live', 'cost'))
    parser.add_argument(
        '--count', type=int, help='incidents to replay: 100, or two of each mishap live'
    )
    parser.add_argument('--only', action='append', choices=MISHAPS, help='a mishap to play')
    parser.add_argument('--keep', type=Path, metavar='DIR', help='copy the incidents here')
    parser.add_argument('--seconds', type=float, default=50, help='of stops, for each p99')
    args = parser.parse_args()
    if args.part == 'cost':
        return int(not cost(args.seconds))
    is_live = args.part == 'live'
    names = args.only or [name for name in MISHAPS if not (is_live and name in _NOT_LIVE)]
    count = args.count or (2 * len(names) if is_live else 100)
    return int(not replays(count, names, args.keep, is_live=is_live))


if __name__ == '__main__':
    sys.exit(main())
