"""Runs the closed-loop scenarios and prints a table. Exits 1 if one of them misses its goal."""

from __future__ import annotations

import argparse
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rcan_depth.bringup.executables import tune_process
from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.geometry import Velocity
from sim.loop import Loop
from sim.robot import SQUARE, Robot
from sim.scenarios.approaches import MOUNT
from sim.scenarios.table import PARTS, SCENARIOS
from sim.scenarios.trial import LENS, Outcome, Scenario
from sim.world import World

HEAD = '| Scenario | Runs | Goal met | Contacts | E-stops | Least gap | |\n' + '|---' * 7 + '|'


def run(job: tuple[str, int, str | None, bool]) -> Outcome:
    """Run one seed. A failure is told at once, since the table may be long in coming."""
    name, seed, preset, with_faults = job
    outcome = SCENARIOS[name].run(seed, preset, with_faults=with_faults)
    if outcome.failure and SCENARIOS[name].must_pass:
        lines = (f'FAILED {name} {seed}: {outcome.failure}', outcome.robot, outcome.log[-1])
        print(*lines, sep='\n    ', file=sys.stderr, flush=True)
    return outcome._replace(log=[])


def row(scenario: Scenario, outcomes: list[Outcome]) -> tuple[str, bool]:
    """Return a line of the table, and whether the scenario met its goal."""
    met = sum(not outcome.failure for outcome in outcomes)
    gap_m = min(outcome.least_gap_m for outcome in outcomes)
    words, holds = scenario.summary(outcomes)
    cells = (
        f'{scenario.title} (`{scenario.name}`)',
        len(outcomes),
        met,
        sum(len(outcome.contacts) for outcome in outcomes),
        sum(outcome.had_estop for outcome in outcomes),
        f'{gap_m:.2f} m' if math.isfinite(gap_m) else '',
        words,
    )
    line = f'| {" | ".join(map(str, cells))} |'
    return line, holds and met >= scenario.must_pass * len(outcomes)


def tell(scenario: Scenario, seed: int, preset: str | None, *, with_faults: bool) -> bool:
    """Print one run, command by command, and return whether it met its goal."""
    outcome = scenario.run(seed, preset, with_faults=with_faults)
    print(*outcome.log, outcome.robot, *outcome.contacts, outcome.figures, sep='\n')
    print(f'{scenario.name} {seed}: {outcome.failure or "goal met"}')
    return not outcome.failure


def plot(path: Path) -> None:
    """Draw speed against distance for approaches to a wall."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.4), layout='constrained')
    axes = figure.subplots()
    for preset, color in (('indoor', 'C2'), ('mobile_base', 'C0'), ('', 'C3')):
        for speed_mps in (0.3, 0.6, 1.0, 1.5):
            robot = Robot(SQUARE, Camera(LENS, MOUNT, SensorSpec('clean', 0.2)))
            given = robot.parameters() | {'preset': preset} if preset else {}
            loop = Loop(robot, World((Box((3.6, 3.7), (-5, 5), (0, 2)),)), given)
            loop.drive(Velocity(x=speed_mps), 15)
            trace = [(loop.judge.gap_m(moment.pose), moment.velocity.x) for moment in loop.log]
            label = (preset or 'defaults') if speed_mps == 1 else None
            axes.plot(*zip(*trace, strict=True), color, label=label)
            for contact in loop.judge.contacts:
                axes.plot(0, contact.speed_mps, 'X', color=color, markersize=9, clip_on=False)
    axes.axvline(0.3, color='grey', linestyle=':', label='threshold')
    axes.set(xlim=(2.6, 0), ylim=(0, 1.6), xlabel='gap to the wall (m)', ylabel='speed (m/s)')
    figure.legend(loc='outside upper center', ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> int:
    """Run the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*PARTS, *SCENARIOS]
    only = f'parts or scenarios: {", ".join(names)}'
    parser.add_argument('--only', nargs='+', choices=names, metavar='PART', help=only)
    parser.add_argument('--share', type=float, default=1.0, help='share of the runs to make')
    parser.add_argument('--first', type=int, default=0, help='the first seed, for other rooms')
    parser.add_argument('--jobs', type=int, help='processes; by default one for each core')
    parser.add_argument('--seed', type=int, help='run this seed alone, and print every command')
    parser.add_argument('--preset', help="in place of each scenario's own; '' is the defaults")
    parser.add_argument('--no-faults', action='store_true', help='no dust, late frames, slip, ...')
    parser.add_argument('--plot', type=Path, help='only draw speed against distance')
    args = parser.parse_args()
    if not args.share > 0:
        parser.error('--share must be above 0')
    tune_process()
    if args.plot:
        plot(args.plot)
        return 0
    chosen = [s for name in args.only or PARTS for s in PARTS.get(name) or [SCENARIOS[name]]]
    with_faults = not args.no_faults
    if args.seed is not None:
        met = [tell(each, args.seed, args.preset, with_faults=with_faults) for each in chosen]
        return int(not all(met))

    print(HEAD)
    missed = []
    with ProcessPoolExecutor(args.jobs) as pool:
        for scenario in chosen:
            seeds = range(args.first, args.first + math.ceil(scenario.runs * args.share))
            jobs = [(scenario.name, seed, args.preset, with_faults) for seed in seeds]
            line, is_met = row(scenario, list(pool.map(run, jobs)))
            print(line, flush=True)
            missed += [] if is_met else [scenario.name]
    print(f'\nMissed: {", ".join(missed)}' if missed else '\nEvery goal was met.')
    return 1 if missed else 0


if __name__ == '__main__':
    sys.exit(main())
