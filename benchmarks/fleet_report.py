"""Writes a month of audit logs for ten robots, and times `rcan_depth report` on them.

    python benchmarks/fleet_report.py [--folder DIR]

Each robot works for eight hours a day. In each minute it counts its commands, changes state six
times, and stands still once. That is some 100 MB a robot, and more than rotation keeps by
default. With --folder, the logs are kept there and used again.
"""

from __future__ import annotations

import argparse
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from rcan_depth.audit import chain, files
from rcan_depth.audit.chain import Record

_START_MS = 1_780_000_000_000
_MINUTES_A_DAY = 8 * 60
_FILE_BYTES = 4 << 20
_CAUSES = ('braking', 'moving', 'memory', 'drop')
_FORWARD = {'x': 0.6, 'y': 0, 'z': 0, 'roll': 0, 'pitch': 0, 'yaw': 0.12}


def _minute(chance: random.Random, start_ms: int) -> Iterator[Record]:
    """Yield one minute's records, with all the fields that the gate writes."""
    cause = chance.choice(_CAUSES)
    x_m, y_m = (chance.gauss(centre, 1.5) for centre in chance.choice([(3, 4), (20, 9), (12, -6)]))
    pose = {'x_m': round(x_m, 3), 'y_m': round(y_m, 3), 'yaw_rad': 1.234}
    where = {'pose': pose, 'map_pose': {'frame': 'map', **pose}}
    seen = {
        'reading': {'left_cm': 120, 'center_cm': 85, 'right_cm': 240, 'nearest_cm': 85},
        'threshold_m': 0.3,
        'command': _FORWARD,
        'allowed': {'x': 0.41, 'y': 0, 'yaw': 0.082},
        'speed': {'x': 0.583, 'y': 0, 'yaw': 0.113},
        'limit': {'cause': cause, 'x_m': 0.612, 'y_m': -0.104},
    }
    for index in range(6):
        state = {'state': 'running'} if index % 2 else {'state': 'limited', 'cause': cause}
        yield {'event': 'state', 'timestamp_ms': start_ms + 8000 * index, **state, **seen, **where}
    duration_s = round(chance.expovariate(0.5) + 0.15, 3)
    standstill = {'stopped_by': cause, 'since_ms': start_ms + 32_000, 'duration_s': duration_s}
    yield {'event': 'standstill', 'timestamp_ms': start_ms + 50_000, **standstill, **where}
    counts = {'counts': {'passed': 1100, 'limited': 80, 'blocked': 20}, 'period_s': 60}
    yield {'event': 'commands', 'timestamp_ms': start_ms + 59_000, **counts}


def write_log(folder: Path, days: int, robot: int) -> None:
    """Write one robot's log, rotated as the gate would."""
    path = folder / f'robot{robot}' / 'audit.jsonl'
    path.parent.mkdir(parents=True)
    chance, head, data = random.Random(robot), chain.Head(), bytearray()
    common = {
        'ruri': f'rcan://example.org/acme/cart/{robot:08d}',
        'boot_id': str(uuid.uuid4()),
        'principal': 'safety_gate',
        'source': 'sensor',
        'outcome': 'ok',
        'state': 'running',
        'cause': '',
        'held': {'estop': '', 'stop': ''},
        'stops': [],
        'reason': 'braking for an obstacle in the path',
    }
    for minute in range(days * _MINUTES_A_DAY):
        day, of_day = divmod(minute, _MINUTES_A_DAY)
        for body in _minute(chance, _START_MS + day * 86_400_000 + of_day * 60_000):
            record = chain.seal(common | body | {'message_id': str(uuid.uuid4())}, head, None)
            head = chain.Head.after(record)
            data += chain.canonical(record) + b'\n'
        if len(data) >= _FILE_BYTES:
            files.rotated_path(path, head.seq).write_bytes(data)
            data.clear()
    path.write_bytes(data)


def main() -> int:
    """Print the report's last lines, and the time that it took with its CSV and its plot."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--folder', type=Path)
    parser.add_argument('--robots', type=int, default=10)
    parser.add_argument('--days', type=int, default=30)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.folder or Path(scratch)
        if not (folder / 'logs').exists():
            with ProcessPoolExecutor() as pool:
                list(pool.map(partial(write_log, folder / 'logs', args.days), range(args.robots)))
        outputs = ['--csv', folder / 'standstills.csv', '--plot', folder / 'places.png']
        command = [sys.executable, '-m', 'rcan_depth', 'report', folder / 'logs', *outputs]
        started_s = time.monotonic()
        report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
        print(*report.stdout.splitlines()[-5:], sep='\n')
        print(f'The report took {time.monotonic() - started_s:.1f} s.')
    return 0


if __name__ == '__main__':
    sys.exit(main())
