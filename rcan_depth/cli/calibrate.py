"""`rcan_depth calibrate`."""

from __future__ import annotations

import importlib
import math
from argparse import Namespace

from rcan_depth.cli import calibrate_base
from rcan_depth.cli.arguments import given_parameters, print_notes, wanted_topics
from rcan_depth.errors import InputError
from rcan_depth.observation import MAIN
from rcan_depth.replay.calibration import FRAMES, Frames, calibrate
from rcan_depth.replay.recordings.recording import CameraInfo, Depth, Recording
from rcan_depth.replay.recordings.sources import open_recording
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import ZonesSettings


def run(args: Namespace) -> int:
    """Print the parameter file. Repeat its fit summary on stderr, in case stdout is redirected."""
    if args.base:
        return calibrate_base.run(args)
    if args.plot or args.duration is not None:
        raise InputError('--plot and --duration go with --base')
    if not (args.source or args.topic):
        raise InputError('give a recording or --topic for the floor, or --base')
    given = given_parameters(args, 'depth_zones')
    if args.topic:
        frames = importlib.import_module('rcan_depth.cli.snapshot').live_frames(args.topic, FRAMES)
        result = calibrate(frames, resolve(ZonesSettings, given)[0])
    else:
        with open_recording(args.source, wanted_topics(args)) as recording:
            print_notes(recording.notes)
            settings = resolve(ZonesSettings, recording.parameters | given)[0]
            result = calibrate(_spread_frames(recording), settings)
    print_notes(line[2:] for line in result.splitlines() if line.startswith('# Fit'))
    print(result)
    return 0


def _spread_frames(recording: Recording) -> Frames:
    """Yield frames of the main camera, evenly spaced over the recording."""
    stride = math.ceil((recording.frame_count or 10 * FRAMES) / FRAMES)
    camera, index = None, 0
    for sample in recording.samples(False):
        if getattr(sample, 'sensor', MAIN) != MAIN:  # an incident may hold other cameras too
            continue
        if isinstance(sample, CameraInfo):
            camera = sample.intrinsics
        elif isinstance(sample, Depth):
            # Start half a stride in, so that camera_info has arrived before the first frame.
            if index % stride == stride // 2:
                try:
                    yield sample.load(), camera
                except InputError as error:
                    print_notes([f'skipped a frame: {error}'])
            index += 1
