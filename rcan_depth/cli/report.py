"""`rcan_depth report`."""

from __future__ import annotations

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from rcan_depth.cli.arguments import print_notes
from rcan_depth.cli.jobs import run_jobs
from rcan_depth.errors import InputError
from rcan_depth.fleet import tables
from rcan_depth.fleet.logs import find_logs
from rcan_depth.fleet.plot import PlacePlot
from rcan_depth.fleet.robots import group_by_robot, read_robot, rotation_warnings


def run(args: Namespace) -> int:
    """Report the standstills in every log. Exit 1 if a log is damaged, after reporting the rest."""
    plot = PlacePlot(args.plot) if args.plot else None
    logs, faults = find_logs(args.folders)
    if not logs:
        folders = ', '.join(map(str, args.folders))
        raise InputError('; '.join(faults) or f'there is no audit log in {folders}')
    if args.csv and any(Path(args.csv).resolve() == log.path.resolve() for log in logs):
        raise InputError(f'--csv {args.csv} would overwrite an audit log')
    title = f'Reading {len(logs)} log(s), {sum(log.size for log in logs) / 1e6:.1f} MB'
    read = run_jobs([partial(read_robot, log, args.since, args.until) for log in logs], title)
    faults += [fault for log in read for fault in log.faults]
    robots, warnings = group_by_robot(read)

    if args.csv == '-':
        tables.write_csv(robots, sys.stdout)
    else:
        print('\n'.join(tables.table(robots)), flush=True)
    print_notes(
        f'warning: {warning}' for warning in [*warnings, *rotation_warnings(robots, args.since)]
    )
    print_notes(f'damaged: {fault}' for fault in faults)
    if args.csv and args.csv != '-':
        with Path(args.csv).open('w', encoding='utf-8', newline='') as file:
            tables.write_csv(robots, file)
    if plot:
        plot.save(robots)
    return 1 if faults else 0
