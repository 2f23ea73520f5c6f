"""Drives BARN's worlds in Gazebo, through the real nodes: without a gate, with it, and assisted.

Nav2's collision monitor is a further mode, wherever `ros2 run` finds it.

Each drive is added to the results file, and a second run goes on where the first ended.
The exit status is 1 if a target is missed.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import nav2_monitor
from gazebo.driver import DRIVERS
from gazebo.report import draw, summarise
from gazebo.scene import MODES, MONITOR, read_scenes

DATA = Path(os.environ.get('RCAN_DEPTH_DATA', Path(__file__).parents[2] / 'shared' / 'data'))
NO_GAZEBO = """This needs Gazebo Ionic with its Python bindings (3 GB):
  micromamba create -p ~/gazebo -c conda-forge gz-sim9 gz-transport14-python gz-msgs11-python \\
    python={python}
  sudo apt install libegl1 libegl-mesa0 libgl1-mesa-dri
  benchmarks/barn.py --gazebo ~/gazebo"""
PYTHON = '{}.{}'.format(*sys.version_info)
# This Python has rclpy, and borrows only what it lacks from Gazebo's.
DRIVE = (
    'import sys; sys.path.append(sys.argv[1]); from gazebo.drive import main; main(*sys.argv[2:])'
)


def drive(gazebo: Path, worlds: Path, monitor: str, which: tuple[int, str, str]) -> dict:
    """Make one drive, with all traffic on loopback."""
    environment = os.environ | {
        'GZ_IP': '127.0.0.1',
        'GZ_PARTITION': uuid.uuid4().hex,
        'GZ_CONFIG_PATH': f'{gazebo}/share/gz',
        'OGRE2_RESOURCE_PATH': f'{gazebo}/lib/OGRE-Next',
        'PATH': f'{gazebo}/bin:{os.environ["PATH"]}',
        'LD_PRELOAD': f'{gazebo}/lib/libstdc++.so.6',
        'OPENBLAS_NUM_THREADS': '1',
        'PYTHONPATH': f'{Path(__file__).parent}:{os.environ.get("PYTHONPATH", "")}',
    }
    packages = gazebo / f'lib/python{PYTHON}/site-packages'
    command = [sys.executable, '-c', DRIVE, *map(str, (packages, worlds, *which, monitor))]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    # DDS logs to the same stream.
    if not (result := [line for line in done.stdout.splitlines() if line.startswith('{')]):
        sys.exit(f'the drive {which} failed:\n{done.stderr[-2000:]}')
    return json.loads(result[0])


def main() -> int:
    """Make the drives that the results file lacks, and judge them all."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add('--gazebo', type=Path, default=os.environ.get('CONDA_PREFIX', '/usr'), help='its folder')
    add('--worlds', type=Path, default=DATA / 'barn' / 'worlds.jsonl', help='one on each line')
    add('--only', type=int, nargs='+', metavar='NUMBER', help='these worlds')
    add('--modes', nargs='*', choices=MODES, default=list(MODES))
    add('--drivers', nargs='+', choices=DRIVERS, default=list(DRIVERS))
    add('--results', type=Path, default=Path('barn.jsonl'))
    add('--jobs', type=int, default=1, help='drives at once; each takes about 0.7 of a core')
    add('--plot', type=Path, metavar='FILE', help='draw the paths')
    args = parser.parse_args()
    monitor = nav2_monitor.executable(*nav2_monitor.MONITOR) or ''
    if MONITOR in args.modes and not monitor:
        print("Nav2's collision monitor is not installed, and is left out", file=sys.stderr)
        args.modes.remove(MONITOR)
    if (
        args.modes
        and not (args.gazebo / f'lib/python{PYTHON}/site-packages/gz/transport14').exists()
    ):
        parser.exit(2, NO_GAZEBO.format(python=PYTHON) + '\n')
    if not args.worlds.is_file():
        parser.exit(2, f'{args.worlds} is no file; give --worlds, or set RCAN_DEPTH_DATA\n')

    scenes = {
        s.number: s for s in read_scenes(args.worlds) if s.number in (args.only or [s.number])
    }
    args.results.touch()
    rows = map(json.loads, args.results.read_text().splitlines())
    done = {(row['world'], row['driver'], row['mode']): row for row in rows}
    left = [key for key in itertools.product(scenes, args.drivers, args.modes) if key not in done]
    made = ThreadPoolExecutor(args.jobs).map(
        partial(drive, args.gazebo.resolve(), args.worlds, monitor), left
    )
    for count, (key, result) in enumerate(zip(left, made, strict=True), 1):
        done[key] = row = dict(zip(('world', 'driver', 'mode'), key, strict=True)) | result
        with args.results.open('a') as file:
            print(json.dumps(row), file=file)
        cause = f' by {row["cause"]}' * (row['end'] == 'held')
        words = f'{row["end"]}{cause} after {row["seconds"]:.1f} s, least gap {row["gap_m"]:.2f} m'
        print(f'{count}/{len(left)} world', *key, words, file=sys.stderr, flush=True)
    done = {key: row for key, row in done.items() if key[0] in scenes and key[1] in args.drivers}
    if args.plot:
        draw(args.plot, scenes, done)
    return int(not summarise(done))


if __name__ == '__main__':
    sys.exit(main())
