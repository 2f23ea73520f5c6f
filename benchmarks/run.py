"""Runs the benchmarks on this machine, on loopback only, and prints Markdown tables."""

import argparse
import os
import platform
import re
from pathlib import Path

import cv2
import numpy as np

from cost import ageing, frames, indoor, kernels, live, replay_scaling
from rcan_depth.bringup.environment import isolate_this_process
from rcan_depth.bringup.executables import tune_process

RATE_HZ_OF_SIZE = {(848, 480): 90, (1280, 720): 30}
PARTS = (
    'kernels',
    'points',
    'cpu',
    'stop',
    'throughput',
    'command',
    'idle',
    'crowd',
    'replay',
    'soak',
    *indoor.SETUPS,
    'start',
    'button',
    'ageing',
)


def print_columns(title: str, columns: dict[str, dict[str, float]]) -> None:
    """Print a column for each frame size or contender."""
    print(f'\n| {title} |', ' | '.join(columns), '|')
    print('|---' * (len(columns) + 1) + '|')
    for row in dict.fromkeys(row for column in columns.values() for row in column):
        cells = (f'{column[row]:.2f}' if row in column else '' for column in columns.values())
        print(f'| {row} |', ' | '.join(cells), '|', flush=True)


def main() -> None:
    """Run the chosen parts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--only', nargs='+', choices=PARTS, default=PARTS)
    parser.add_argument('--share', type=float, default=1.0, help='scales every count and duration')
    parser.add_argument('--opencastor', type=Path, help="OpenCastor's depth.py, to compare with")
    parser.add_argument('--release', type=Path, help='a checkout of a release, to compare with')
    args = parser.parse_args()
    isolate_this_process()
    tune_process()
    cv2.setNumThreads(0)

    processor = re.search(r'model name\s*: (.*)', Path('/proc/cpuinfo').read_text())
    print(
        f'{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores;',
        frames.ORIGIN,
    )
    print(f'Python {platform.python_version()}, NumPy {np.__version__}, OpenCV {cv2.__version__}')

    def scaled(count: int) -> int:
        return max(4, round(count * args.share))

    both, small, scene = list(RATE_HZ_OF_SIZE), [(480, 270)], frames.scene
    parts = {
        'kernels': (lambda size: kernels.measure(size, scaled(60), args.opencastor), both),
        'points': (lambda _: kernels.points(scaled(60)), both[:1]),
        'cpu': (lambda size: live.cpu_per_frame(scene(*size), scaled(450)), both),
        'stop': (lambda size: live.stop_latency(scene(*size), scaled(300)), both),
        'throughput': (
            lambda size: live.throughput(scene(*size), RATE_HZ_OF_SIZE[size], scaled(60)),
            both,
        ),
        'command': (lambda size: live.command_latency(scene(*size), scaled(300)), both),
        'idle': (lambda size: live.idle_cpu(scene(*size), scaled(10)), both[:1]),
        'crowd': (lambda size: live.crowd(scene(*size), scaled(500)), both[:1]),
        'replay': (lambda size: replay_scaling.measure(scene(*size), scaled(600)), both[:1]),
        'soak': (lambda size: live.soak(scene(*size), scaled(900)), both[1:]),
        'button': (lambda size: indoor.button_latency(scene(*size), scaled(200)), small),
        'ageing': (lambda _: ageing.ageing(scaled(3600)), both[:1]),
    }
    for name in args.only:
        if name in indoor.SETUPS:
            print_columns(name, indoor.compare(name, args.release, scaled(20)))
        elif name == 'start':
            print_columns(name, indoor.start_up_s(args.release))
        else:
            measure, sizes = parts[name]
            print_columns(
                name, {f'{width}x{height}': measure((width, height)) for width, height in sizes}
            )


if __name__ == '__main__':
    main()
