"""`rcan_depth check`: shows how a running robot is connected, and what to fix."""

from __future__ import annotations

import importlib
from argparse import Namespace
from collections.abc import Sequence

from rcan_depth.bringup.checkup import Checkup
from rcan_depth.errors import InputError, one_line, printable

_HEADINGS = ('Sensor', 'Kind', 'Topic', 'Rate', 'Lag', 'Mount')


def run(args: Namespace) -> int:
    """Print the checkup, and return 1 if it found a fault."""
    try:
        survey = importlib.import_module('rcan_depth.bringup.survey')
    except ImportError as error:
        raise InputError(f'this needs ROS; source its setup file ({one_line(error)})') from error
    checkup = Checkup(survey.take_survey(args.namespace))
    if checkup.sensors:
        _print_table([_HEADINGS, *checkup.sensors])
    if checkup.lines:
        _print_table(checkup.lines)
    for fault in checkup.faults:
        print(f'FAULT  {printable(fault, 4000)}')
    if not checkup.faults:
        print('No faults.')
    return 1 if checkup.faults else 0


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(printable('  '.join(map(str.ljust, row, widths)).rstrip(), 4000))
    print()
