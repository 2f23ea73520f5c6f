"""`rcan_depth calibrate --base`."""

from __future__ import annotations

import importlib
from argparse import Namespace
from collections.abc import Iterator

from rcan_depth.cli.arguments import given_parameters, print_notes, wanted_topics
from rcan_depth.errors import InputError, one_line
from rcan_depth.replay.base_calibration import BaseCalibration, check_plot, describe_finding
from rcan_depth.replay.recordings.drive import TimedMessage, recorded_drive
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import resolve

_LISTEN_S = 60.0


def run(args: Namespace) -> int:
    """Report each stop as it is measured, and then print the parameter file."""
    if args.topic:
        raise InputError('--topic is for the floor; with --base, give --cmd-topic and --odom-topic')
    if args.plot:
        check_plot(args.plot)
    settings = resolve(GateSettings, given_parameters(args, 'safety_gate'))[0]
    calibration = BaseCalibration(settings.braking)
    try:
        for now, message in _drive(args):
            if args.source and args.duration is not None and now.s > args.duration:
                break
            print_notes(map(describe_finding, calibration.add(now, message)))
    except KeyboardInterrupt:
        if args.source:  # for a live drive, Ctrl-C is the normal way to finish
            raise
    # Plot first: if nothing was measured, `parameters` raises, and the plot shows why.
    if args.plot:
        calibration.plot(args.plot)
    print(calibration.parameters())
    return 0


def _drive(args: Namespace) -> Iterator[TimedMessage]:
    if args.source:
        return recorded_drive(args.source, wanted_topics(args), print_notes)
    try:
        live = importlib.import_module('rcan_depth.cli.live_drive')
    except ImportError as error:
        raise InputError(f'give a bag, or source ROS to listen ({one_line(error)})') from error
    duration_s = _LISTEN_S if args.duration is None else args.duration
    heard: Iterator[TimedMessage] = live.live_drive(wanted_topics(args), duration_s)
    return heard
