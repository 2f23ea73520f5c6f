"""The CPU of `Gate.step` beside a release's, for the same inputs. The two take turns.

The inputs are recorded from closed-loop runs of this checkout, and from the real drives if
RCAN_DEPTH_DATA has them. `--release` is a checkout of 84afab1.
"""

from __future__ import annotations

import argparse
import copy
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from rcan_depth.safety.gate import Gate
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.schema import build, values_of

RUNS = {
    'A route, with one camera at 10 Hz': ('routes', 1),
    'A route, with one camera at 30 Hz': ('routes', 9),
    'A walker in a furnished hall, at 15 Hz': ('hall', 1),
    'A door that opens, with a lidar too': ('slides-lidar', 2),
}
DRIVEN_S = 30


def recordings() -> Iterator[tuple[str, Any]]:
    """Yield the parameters and the inputs of each run."""
    from drives import DATA
    from real_drive import Drive

    from rcan_depth.sim.scenarios.table import SCENARIOS

    inputs, step = [], Gate.step

    def note(gate: Gate, now: Any, item: Any) -> Any:
        inputs.append((values_of(gate._settings) if not inputs else None, now, copy.deepcopy(item)))
        return step(gate, now, item)

    with patch.object(Gate, 'step', note):
        for title, (name, seed) in RUNS.items():
            SCENARIOS[name].run(seed)
            yield title, inputs
            inputs.clear()
        for folder in sorted(DATA.glob('lidar-drives/*/')):
            drive = Drive(folder, DRIVEN_S)
            list(drive.replay(drive.samples)[2])
            yield f'{folder.name}, its first {DRIVEN_S} s', inputs
            inputs.clear()


def serve() -> None:
    """Time a fresh gate on each file that is named on standard input."""
    for line in sys.stdin:
        inputs = pickle.loads(Path(line.strip()).read_bytes())
        gate, started_s = Gate(build(GateSettings, inputs[0][0])), time.process_time()
        for _, now, item in inputs:
            gate.step(now, item)
        print(time.process_time() - started_s, flush=True)


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--release', type=Path, required=True)
    parser.add_argument('--turns', type=int, default=3)
    args, options = parser.parse_args(), {'stdin': -1, 'stdout': -1, 'text': True, 'bufsize': 1}
    command = [sys.executable, __file__, 'serve']
    servers = [
        subprocess.Popen(command, env=os.environ | {'PYTHONPATH': str(root)}, **options)
        for root in (args.release, Path(__file__).parents[1])
    ]

    def seconds(server: Any, file: str) -> float:
        print(file, file=server.stdin)
        return float(server.stdout.readline())

    print('| Inputs | Release | Now | Ratio |\n|---|---|---|---|')
    with tempfile.NamedTemporaryFile() as file:
        for title, inputs in recordings():
            Path(file.name).write_bytes(pickle.dumps(inputs))
            turns = [[seconds(each, file.name) for each in servers] for _ in range(args.turns)]
            old, new = (min(each) / inputs[-1][1].s for each in zip(*turns, strict=True))
            print(f'| {title} | {old:.1%} | {new:.1%} | {new / old:.2f} |', flush=True)
    for server in servers:
        server.communicate()


if __name__ == '__main__':
    serve() if sys.argv[1:] == ['serve'] else main()
