"""The `rcan_depth` command line. Each subcommand is imported only when it runs."""

from __future__ import annotations

import argparse
import importlib
import io
import math
import os
import re
import sys
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from rcan_depth import __version__
from rcan_depth.audit.clock import now_ms
from rcan_depth.bringup.executables import tune_process
from rcan_depth.errors import InputError, printable

_MODULES = {
    'demo': 'rcan_depth.demo.command',
    'replay': 'rcan_depth.cli.replay',
    'calibrate': 'rcan_depth.cli.calibrate',
    'check': 'rcan_depth.cli.check',
    'audit': 'rcan_depth.cli.audit',
    'incidents': 'rcan_depth.cli.incidents',
    'report': 'rcan_depth.cli.report',
    'compare': 'rcan_depth.cli.compare',
}
_SOURCE = 'a bag, an incident, a frame folder or a LeRobot data set'
_MS_PER_UNIT = {'s': 1000, 'm': 60_000, 'h': 3_600_000, 'd': 86_400_000}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand. The exit status is 1 for a failed check, and 2 for bad input."""
    args = _parser().parse_args(argv)
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal may be unable to encode some text
        sys.stdout.reconfigure(errors='backslashreplace')
    try:
        status = importlib.import_module(_MODULES[args.command]).run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # for example, when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except InputError as error:
        return _refuse(args.command, error)
    except OSError as error:
        return _refuse(
            args.command, f'{error.filename}: {error.strerror}' if error.filename else error
        )
    return int(status)


def _refuse(command: str, message: object) -> int:
    print(f'rcan_depth {command}: {printable(message, 4000)}', file=sys.stderr)
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog='rcan_depth', description='Depth-camera obstacle safety.')
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(dest='command', required=True)

    demo = commands.add_parser('demo', help='run the nodes on a simulated robot or a recording')
    either = demo.add_mutually_exclusive_group()
    either.add_argument('--source', type=Path, help=f'loop {_SOURCE} instead of simulating')
    either.add_argument('--record', type=Path, metavar='DIR', help='write the run as an MCAP bag')
    demo.add_argument('--port', type=int, help='port of the web page (default: 8000)')
    demo.add_argument('--duration', type=_amount, metavar='S', help='end after this many seconds')
    _add_inputs(demo)

    _add_replay(commands.add_parser('replay', help='run a recording through the gate, offline'))

    _add_calibrate(
        commands.add_parser(
            'calibrate', help='measure the camera mount, or with --base the braking'
        )
    )

    check = commands.add_parser(
        'check', help='check the setup of a running robot; exit 1 on a fault'
    )
    check.add_argument('--namespace', help="the gate's namespace, if several gates are running")

    audit = commands.add_parser('audit', help='check or read an audit log')
    actions = audit.add_subparsers(dest='action', required=True)
    verify = actions.add_parser('verify', help='exit 0 for an intact log, else 1')
    show = actions.add_parser('show', help='print a log as a table')
    show.add_argument('--last', type=int, metavar='N', help='only the newest N records')
    show.add_argument(
        '--event', type=_names, action='extend', metavar='A,B', help='only these events'
    )
    _add_period(show)
    for action in (verify, show):
        action.add_argument(
            'file', type=Path, nargs='?', help="the audit log (default: the gate's own)"
        )
        action.add_argument(
            '--key-file', default='', help='file with the HMAC key; or set RCAN_AUDIT_KEY'
        )

    incidents = commands.add_parser('incidents', help='list incidents, and count them by cause')
    incidents.add_argument(
        'folder', type=Path, nargs='?', help='the incident folder (default: beside the audit log)'
    )
    _add_period(incidents)

    _add_report(commands.add_parser('report', help='count standstills by robot and cause'))

    _add_compare(commands.add_parser('compare', help='exit 1 if new parameters change a replay'))
    return parser


def _add_report(report: argparse.ArgumentParser) -> None:
    add = report.add_argument
    add('folders', type=Path, nargs='+', metavar='FOLDER', help='folders to search for audit logs')
    add('--csv', metavar='FILE', help='write a row for each standstill; use - for stdout')
    add('--plot', type=Path, metavar='FILE', help='plot where the robots stood still')
    _add_period(report)


def _add_compare(compare: argparse.ArgumentParser) -> None:
    add = compare.add_argument
    add('recordings', type=Path, nargs='+', metavar='RECORDING', help=_SOURCE)
    for flag, name in (('--params-file', 'NEW'), ('--against', 'OLD')):
        description = f'the {name.lower()} ROS parameter file'
        add(flag, type=Path, action='append', required=True, metavar=name, help=description)
    add('--junit', type=Path, metavar='FILE', help='write a test case for each recording')
    add(
        '--speed',
        type=_amount,
        default=0.3,
        metavar='MPS',
        help='speed to assume if no commands were recorded (default: 0.3)',
    )
    add('--auto-clear', action='store_true', help='clear the e-stop whenever the way is free')
    add = compare.add_argument_group('how far the two replays may differ').add_argument
    add(
        '--tolerance',
        type=_amount,
        default=0.2,
        metavar='S',
        help='in the time of a stop (default: 0.2)',
    )
    add(
        '--speed-tolerance',
        type=_amount,
        default=0.05,
        metavar='MPS',
        help='in the allowed speed (default: 0.05)',
    )
    add(
        '--room-tolerance',
        type=_amount,
        default=0.01,
        metavar='M',
        help='in the clearance to obstacles (default: 0.01)',
    )
    _add_topics(compare)


def _add_calibrate(calibrate: argparse.ArgumentParser) -> None:
    either = calibrate.add_mutually_exclusive_group()
    either.add_argument('source', type=Path, nargs='?', help=_SOURCE)
    either.add_argument('--topic', help='a live depth topic, instead of a recording')
    add = calibrate.add_argument_group(
        'calibrating the base instead of the camera mount'
    ).add_argument
    add(
        '--base',
        action='store_true',
        help='measure how the base brakes, from a bag or live while you drive',
    )
    add(
        '--duration',
        type=_amount,
        metavar='S',
        help='listen this long, or until Ctrl-C (default: 60)',
    )
    add('--plot', type=Path, metavar='FILE', help='draw the commanded and the real speed')
    _add_inputs(calibrate)


def _add_replay(replay: argparse.ArgumentParser) -> None:
    replay.add_argument('source', type=Path, help=_SOURCE)
    _add_inputs(replay)
    add = replay.add_argument_group('how to replay').add_argument
    add(
        '--speed',
        type=_amount,
        metavar='MPS',
        help='speed to assume if no commands were recorded (default: 0.3)',
    )
    add('--auto-clear', action='store_true', help='clear the e-stop whenever the way is free')
    add('--start', type=_amount, metavar='S', help='skip this many seconds')
    add('--duration', type=_amount, metavar='S', help='replay this many seconds')
    add('--sweep', metavar='NAME=A,B,C', help='compare values of a parameter in one pass')
    add = replay.add_argument_group('output').add_argument
    add('--jsonl', action='store_true', help='print one JSON object per frame')
    add('--csv', nargs='?', const='-', metavar='FILE', help='write one row per frame')
    add('--plot', type=Path, metavar='FILE', help='draw a timeline')
    add('--pictures', type=Path, metavar='DIR', help='save pictures of each stop')
    add = replay.add_argument_group('regression tests').add_argument
    add('--save-expect', type=Path, metavar='FILE', help='store the stops and the parameters')
    add(
        '--expect',
        type=Path,
        metavar='FILE',
        help='exit 1 if the stops differ from those in this file',
    )
    add(
        '--tolerance',
        type=_amount,
        metavar='S',
        help='allowed change in the time of a stop (default: 0.05)',
    )


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group('parameters').add_argument
    add('--preset', metavar='NAME', help='a shipped preset, such as mobile_base')
    add(
        '--params-file',
        type=Path,
        action='append',
        default=[],
        metavar='FILE',
        help='a ROS parameter file',
    )
    add('-p', '--param', action='append', default=[], metavar='NAME:=VALUE', help='one parameter')
    _add_topics(parser)


def _add_topics(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        'topics in the bag, if the automatic choice is wrong'
    ).add_argument
    add('--depth-topic', metavar='TOPIC')
    add('--color-topic', metavar='TOPIC')
    add('--cmd-topic', metavar='TOPIC', help='the commands that went into the gate')
    add('--sent-topic', metavar='TOPIC', help="the gate's output, which the base followed")
    add('--odom-topic', metavar='TOPIC')


def _add_period(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        'time',
        'a TIME is "2026-03-01 03:00", in UTC unless it has an offset, or an age such as 12h',
    ).add_argument
    add('--since', type=_moment_ms, default=-math.inf, metavar='TIME')
    add('--until', type=_moment_ms, default=math.inf, metavar='TIME')


def _names(text: str) -> list[str]:
    return text.replace(',', ' ').split()


def _moment_ms(text: str) -> float:
    if age := re.fullmatch(r'([0-9]+(?:\.[0-9]+)?) *([smhd])', text):
        return now_ms() - float(age[1]) * _MS_PER_UNIT[age[2]]
    try:
        # Python 3.10 cannot parse the suffix Z.
        moment = datetime.fromisoformat(text.replace('Z', '+00:00'))
    except ValueError as error:
        raise argparse.ArgumentTypeError(
            f'must be a time such as "2026-03-01 03:00" or an age such as 12h, not {text!r}'
        ) from error
    return round(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() * 1000)


def _amount(text: str) -> float:
    try:
        if 0 <= float(text) < 1e9:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f'must be a number of 0 or more, not {text!r}')
