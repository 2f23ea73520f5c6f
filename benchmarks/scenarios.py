"""Runs every closed-loop scenario with `mobile_base` and with the defaults, and prints a table.

Exits 1 if `mobile_base` fails a run within the envelope.
"""

from __future__ import annotations

import argparse
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rich.console import Console
from rich.progress import track

from rcan_depth.bringup.executables import tune_process
from rcan_depth.geometry import Velocity
from rcan_depth.sim.loop import Loop, Trial
from rcan_depth.sim.scenarios import LIMITS, WITHIN_ENVELOPE, Outcome, run_scenario
from rcan_depth.sim.scene import Box
from rcan_depth.sim.sensor import SensorSpec

SCENARIOS = (*WITHIN_ENVELOPE, *LIMITS)


def run_pair(job: tuple[int, int]) -> tuple[Outcome, Outcome]:
    """Run one seed of one scenario with both settings."""
    scenario, seed = SCENARIOS[job[0]], job[1]
    return run_scenario(scenario, seed), run_scenario(scenario, seed, use_defaults=True)


def tally(outcomes: list[Outcome]) -> str:
    """Count goals met, collisions and needless e-stops."""
    met, hit = sum(o.met_goal for o in outcomes), sum(o.collided for o in outcomes)
    return f'{met} / {hit} / {sum(o.needless_estop for o in outcomes)}'


def plot(path: Path) -> None:
    """Draw speed against distance for approaches to a wall."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.4), layout='constrained')
    axes = figure.subplots()
    for use_defaults, color, label in ((False, 'C0', 'mobile_base'), (True, 'C3', 'defaults')):
        for speed_mps in (0.3, 0.6, 1.0, 1.5):
            loop = Loop(Trial(0, speed_mps, SensorSpec('clean', 0.2), True, use_defaults))
            loop.solids = [Box((3.6, 3.7), (-5, 5), (0, 2))]
            loop.drive(Velocity(x=speed_mps), 15)
            axes.plot(
                *zip(*loop.trace, strict=True), color, label=label if speed_mps == 1 else None
            )
            if loop.has_collided:
                axes.plot(*loop.trace[-1], 'X', color=color, markersize=9, clip_on=False)
    axes.axvline(0.3, color='grey', linestyle=':', label='threshold')
    axes.set(xlim=(2.6, 0), ylim=(0, 1.6), xlabel='gap to the wall (m)', ylabel='speed (m/s)')
    figure.legend(loc='outside upper center', ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> int:
    """Run the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--share', type=float, default=1.0, help='share of the runs to make')
    parser.add_argument('--plot', type=Path, help='also draw speed against distance')
    args = parser.parse_args()
    tune_process()
    counts = [math.ceil(scenario.runs * args.share) for scenario in SCENARIOS]
    jobs = [(index, seed) for index, count in enumerate(counts) for seed in range(count)]
    with ProcessPoolExecutor() as pool:
        pairs = pool.map(run_pair, jobs, chunksize=4)
        results = list(track(pairs, 'Driving', len(jobs), console=Console(stderr=True)))

    print('Goal met / collisions / needless e-stops\n')
    print('| Scenario | Runs | `mobile_base` | Least gap | Defaults |\n|---|---|---|---|---|')
    failures = []
    for index, scenario in enumerate(SCENARIOS):
        mine = [pair for job, pair in zip(jobs, results, strict=True) if job[0] == index]
        ours, defaults = [pair[0] for pair in mine], [pair[1] for pair in mine]
        gap_m = min(outcome.least_gap_m for outcome in ours)
        gap = f'{gap_m:.2f} m' if math.isfinite(gap_m) else ''
        print(f'| {scenario.title} | {len(mine)} | {tally(ours)} | {gap} | {tally(defaults)} |')
        if scenario in WITHIN_ENVELOPE:
            failures += [(scenario.title, seed, o) for seed, o in enumerate(ours) if not o.met_goal]
    for title, seed, outcome in failures:
        print(f'FAILED: {title}, seed {seed}: {outcome}')
    if args.plot:
        plot(args.plot)
    return 1 if failures else 0


if __name__ == '__main__':
    sys.exit(main())
