"""Replays real lidar bags: what the gate stops for in vain, and whether it brakes when it must.

Each folder is a bag with its `params.yaml`, or holds such folders. Drives get posts and walkers
planted in them (planting.py); a robot that stands is judged on real people (passers_by.py).
The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import math
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rcan_depth.errors import require
from real.passers_by import PassersBy
from real.planting import trials
from real.real_drive import Drive

DATA = Path(os.environ.get('RCAN_DEPTH_DATA', Path(__file__).parents[2] / 'shared' / 'data'))
IN_VAIN, MOST_IN_VAIN = ('moving', 'memory'), 2
MOST_CUT, MOST_CUT_OF_DRIVE = 0.03, {'mit-csail': 0.01}
LEAST_BRAKED = {'posts': 1.0, 'walkers': 0.9}
LEAST_FOLLOWED = 0.9


def as_driven(drive: Drive, totals: Counter[str], plots: Path | None) -> Iterator[str]:
    """Print a drive's stops and its lost speed. Yield the targets that it misses."""
    run, log, rows = drive.replay(drive.samples)
    views = {row.time_s: drive.surroundings(run, row.time_s) for row in rows if plots}
    km, causes = drive.way_m[-1] / 1000, Counter(stop.cause for stop in log.found)
    times_s, asked, sent = np.array(log.speeds).T
    way_m = asked[:-1] * np.diff(times_s)
    cut = way_m[(sent < asked / 2)[:-1]].sum() / way_m.sum()
    print(f'{drive.name}: {km:.3f} km, {len(log.found)} stops, {len(log.found) / km:.0f} a km')
    for cause, count in causes.most_common():
        print(f'  {cause:<11}{count:3}, {count / km:.0f} a km')
    shares = Counter[str]()
    for index in np.flatnonzero((sent < asked / 2)[:-1]):
        shares[log.limits[index]] += way_m[index] / way_m.sum()
    by_cause = ', '.join(f'{cause} {share:.1%}' for cause, share in shares.most_common(3))
    print(f'  speed cut to under half for {cut:.1%} of the way: {by_cause}')
    for stop in (stop for stop in log.found if stop.cause in IN_VAIN):
        totals['in vain'] += 1
        if plots:
            range_image = views[
                min(views, key=lambda s, stop=stop: (s < stop.time_s, abs(s - stop.time_s)))
            ]
            name = f'{drive.name}-{stop.time_s:.2f}s-{stop.cause}'
            plot(plots / f'{name}.png', f'{name}\n{stop.reason}', range_image)
    if cut > (most := MOST_CUT_OF_DRIVE.get(drive.name, MOST_CUT)):
        yield f'{drive.name}: the speed is cut for {cut:.1%} of the way, over {most:.0%}'


def as_planted(drive: Drive, totals: Counter[str], places: int, seed: int) -> None:
    """Print how many posts and walkers were braked for, and where the others were."""
    for kind in LEAST_BRAKED:
        results = list(trials(drive, places, seed, walking=kind == 'walkers'))
        missed = sorted(plant.meeting_s for plant, is_braked in results if not is_braked)
        totals.update({kind: len(results), f'missed {kind}': len(missed)})
        where = ''.join(f' {time_s:.1f}' for time_s in missed)
        where = where and f'; not those met at{where} s'
        print(f'  {kind} braked for: {len(results) - len(missed)} of {len(results)}{where}')


def as_standing(drive: Drive, totals: Counter[str]) -> Iterator[str]:
    """Print how real people were followed. Yield the targets that are missed."""
    people = PassersBy(drive)
    approaches, ghosts = people.approaches(), people.ghosts()
    lost = sum(not share for _, share in approaches)
    totals.update({'approaches': len(approaches), 'missed approaches': lost})
    print(f'{drive.name}: standing, {len(people.log.found)} stops')
    print(f'  approaches followed as movers: {len(approaches) - lost} of {len(approaches)}')
    for time_s, share in approaches:
        print(f'    at {time_s:.1f} s, in {share:.0%} of its scans')
    print(f'  ghosts: {len(ghosts)}')
    for place, from_s, to_s in ghosts:
        print(f'    at ({place.real:.2f}, {place.imag:.2f}) from {from_s:.1f} to {to_s:.1f} s')
    if ghosts:
        yield f'{drive.name}: {len(ghosts)} ghosts'


def plot(path: Path, title: str, range_image: dict[str, Any]) -> None:
    """Draw the gate's view from above."""
    figure = require('matplotlib.figure').Figure(figsize=(7, 7), layout='constrained')
    axes = figure.subplots()
    axes.fill(*np.array(range_image['footprint']).T, color='lightgrey')
    for name, style in (('seen', 'k.'), ('remembered', 'C1.'), ('path', 'C2-')):
        points = np.array([each[:2] for each in range_image[name]]).reshape(-1, 2)
        axes.plot(*points.T, style, markersize=3, label=name)
    for mover in range_image['moving']:
        axes.arrow(*(mover[key] for key in ('x', 'y', 'vx', 'vy')), color='C3', width=0.02)
    if range_image['limit'] and range_image['limit']['x'] is not None:
        axes.plot(
            range_image['limit']['x'],
            range_image['limit']['y'],
            'C3x',
            markersize=12,
            label='limit',
        )
    axes.set(xlim=(-3, 5), ylim=(-4, 4), aspect='equal', xlabel='ahead (m)', ylabel='left (m)')
    axes.set_title(title, fontsize=9, wrap=True)
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)


def main() -> int:
    """Judge every bag, and then the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folders', nargs='*', type=Path, default=[DATA / 'lidar-drives'])
    parser.add_argument('--places', type=int, default=30, help='posts, and walkers, in each drive')
    parser.add_argument('--seed', type=int, default=0)
    parser.add_argument('--duration', type=float, default=math.inf, help='seconds of each bag')
    parser.add_argument('--plot', type=Path, metavar='DIR', help='draw moving and memory stops')
    args = parser.parse_args()
    files = [file for folder in args.folders for file in sorted(folder.rglob('params.yaml'))]
    if not files:
        parser.error(f'no bag with a params.yaml in {", ".join(map(str, args.folders))}')
    totals, misses = Counter[str](), []
    for file in files:
        drive = Drive(file.parent, args.duration)
        if drive.way_m[-1] < 1:
            misses += as_standing(drive, totals)
        else:
            misses += as_driven(drive, totals, args.plot)
            as_planted(drive, totals, args.places, args.seed)
    if totals['in vain'] > MOST_IN_VAIN:
        misses.append(f'{totals["in vain"]} moving and memory stops, over {MOST_IN_VAIN}')
    for kind, least in (LEAST_BRAKED | {'approaches': LEAST_FOLLOWED}).items():
        if (met := totals[kind] - totals[f'missed {kind}']) < least * totals[kind]:
            misses.append(f'{kind}: {met} of {totals[kind]}, under {least:.0%}')
    print('\n'.join(f'MISSED {miss}' for miss in misses) or 'All targets are met.')
    return bool(misses)


if __name__ == '__main__':
    raise SystemExit(main())
