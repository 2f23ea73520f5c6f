"""The CPU of `Gate.step` beside a release's, for the same inputs. The two take turns.

The inputs are recorded from closed-loop runs of this checkout, and from the real drives if
RCAN_DEPTH_DATA has them. `--release` is a checkout of a00d490. Without it, the gate is timed with
the hospital robot's five fields against itself with none, and likewise with the assist in a slalom.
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
from random import Random
from statistics import mean
from typing import Any
from unittest.mock import patch

from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.schema import build, values_of

RUNS = {
    'A route, with one camera at 10 Hz': ('routes', 1),
    'A route, with one camera at 30 Hz': ('routes', 9),
    'A walker in a furnished hall, at 15 Hz': ('hall', 1),
    'A door that opens, with a lidar too': ('slides-lidar', 2),
}
DRIVEN_S = 30
ASSIST = {'assist.max_deg': 45.0}


class _ForRelease(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if not (module.startswith('rcan_depth') and issubclass(found, tuple)):
            return found
        # Its tuples are ours, less the fields that have been added at the end.
        return type(name, (), {'__new__': lambda _, *given: found(*given[: len(found._fields)])})


_READERS = {'serve-release': _ForRelease, 'serve': pickle.Unpickler}


def recordings() -> Iterator[tuple[str, Any]]:
    """Yield the parameters and the inputs of each run."""
    from drives import DATA
    from rcan_depth.gate.gate import Gate
    from real.real_drive import Drive
    from sim.scenarios.table import SCENARIOS

    inputs, step = [], Gate.step

    def note(gate: Gate, now: Any, item: Any) -> Any:
        inputs.append((values_of(gate._settings) if not inputs else None, now, copy.deepcopy(item)))
        return step(gate, now, item)

    with patch.object(Gate, 'step', note):
        for title, (name, seed) in RUNS.items():
            SCENARIOS[name].run(seed)
            yield title, (Gate, inputs)
            inputs.clear()
        for folder in sorted(DATA.glob('lidar-drives/*/')):
            drive = Drive(folder, DRIVEN_S)
            list(drive.replay(drive.samples)[2])
            yield f'{folder.name}, its first {DRIVEN_S} s', (Gate, inputs)
            inputs.clear()


def serve(reader: type[pickle.Unpickler]) -> None:
    """Time a fresh gate on each file that is named on standard input."""
    for line in sys.stdin:
        with Path(line.strip()).open('rb') as file:
            gate_class, inputs = reader(file).load()
        gate, started_s = gate_class(build(GateSettings, inputs[0][0])), time.process_time()
        for _, now, item in inputs:
            gate.step(now, item)
        print(time.process_time() - started_s, flush=True)


def slalom() -> list[Any]:
    """Return the inputs of a run in which the assist hardly rests."""
    from rcan_depth.demo.world.scene import Post
    from rcan_depth.geometry import Velocity
    from sim.scenarios.trial import Trial
    from sim.world import World

    trial, inputs = Trial(1, Random(0), 'indoor'), []
    posts = [Post(1.5 * n + 0.12j * (-1) ** n, 0.075, (0, 1)) for n in range(1, 9)]
    loop = trial.start(trial.any_robot(), World(tuple(posts)), **ASSIST)
    given = values_of(loop.settings) | dict.fromkeys(ASSIST, 0.0)
    loop.on_step = lambda now, item, _: inputs.append((given, now, item))
    loop.drive(Velocity(x=0.5), 25)
    print(f'The assist steers {mean(m.sent.yaw != 0 for m in loop.log):.0%} of the time.')
    return inputs


def time_additions(turns: int) -> None:
    """Print what fields and the assist add. The base follows the recording, whatever they do."""
    from rcan_depth.gate.gate import Gate
    from rcan_depth.gate.items import Followed
    from rcan_depth.settings.schema import flatten
    from sim.scenarios.hospital import FIELDS

    def seconds(gate: Any, steps: list[Any]) -> float:
        started_s = time.process_time()
        for now, item in steps:
            gate.step(now, item)
        return time.process_time() - started_s

    fields = flatten({'fields': FIELDS})
    runs = [(f'{title}: five fields', [*inputs], fields) for title, (_, inputs) in recordings()]
    runs.append(('A slalom: the assist', slalom(), ASSIST))
    print('| Inputs | Without | With | Ratio |\n|---|---|---|---|')
    for title, recorded, added in runs:
        both = [build(GateSettings, recorded[0][0] | more) for more in ({}, added)]
        gate, steps = Gate(both[added is ASSIST]), []
        for _, now, item in recorded:
            steps.append((now, item))
            if (output := gate.step(now, item).output) is not None:
                steps.append((now, Followed(output)))
        times = [[seconds(Gate(each), steps) for each in both] for _ in range(turns)]
        none, five = (min(each) / recorded[-1][1].s for each in zip(*times, strict=True))
        print(f'| {title} | {none:.1%} | {five:.1%} | {five / none:.2f} |', flush=True)


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--release', type=Path)
    parser.add_argument('--turns', type=int, default=3)
    args, options = parser.parse_args(), {'stdin': -1, 'stdout': -1, 'text': True, 'bufsize': 1}
    if not args.release:
        time_additions(args.turns)
        return
    servers = [
        subprocess.Popen(
            [sys.executable, __file__, role], env=os.environ | {'PYTHONPATH': str(root)}, **options
        )
        for role, root in zip(_READERS, (args.release, Path(__file__).parents[1]), strict=True)
    ]

    def seconds(server: Any, file: str) -> float:
        print(file, file=server.stdin)
        return float(server.stdout.readline())

    print('| Inputs | Release | Now | Ratio |\n|---|---|---|---|')
    with tempfile.NamedTemporaryFile() as file:
        for title, (gate_class, inputs) in recordings():
            Path(file.name).write_bytes(pickle.dumps((gate_class, inputs)))
            turns = [[seconds(each, file.name) for each in servers] for _ in range(args.turns)]
            old, new = (min(each) / inputs[-1][1].s for each in zip(*turns, strict=True))
            print(f'| {title} | {old:.1%} | {new:.1%} | {new / old:.2f} |', flush=True)
    for server in servers:
        server.communicate()


if __name__ == '__main__':
    serve(_READERS[sys.argv[-1]]) if sys.argv[-1] in _READERS else main()
