"""`rcan_depth replay`."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from rcan_depth.cli import replay_output
from rcan_depth.cli.arguments import given_parameters, print_notes, wanted_topics
from rcan_depth.errors import InputError, printable, require
from rcan_depth.observation import MAIN
from rcan_depth.replay.expectation import NODES, Expectation, differences
from rcan_depth.replay.playback import Playback
from rcan_depth.replay.recordings.recording import Recording
from rcan_depth.replay.recordings.sources import open_recording
from rcan_depth.replay.run import Options, Run
from rcan_depth.replay.timeline import Timeline
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import parse_value, resolve
from rcan_depth.settings.zones import ZonesSettings

_DEFAULTS = Expectation({node: {} for node in NODES}, Options(), {}, 0.05, [])
_SINGLE_RUN_FLAGS = ('jsonl', 'csv', 'plot', 'pictures', 'expect', 'save_expect')


def run(args: Namespace) -> int:
    """Replay, report, and compare if asked to."""
    if args.sweep and (flags := [flag for flag in _SINGLE_RUN_FLAGS if getattr(args, flag)]):
        raise InputError(
            f'--sweep makes several runs, and --{flags[0].replace("_", "-")} needs one'
        )
    if args.jsonl and args.csv == '-':
        raise InputError('--jsonl and --csv cannot both print; give --csv a file')
    expected = Expectation.load(args.expect) if args.expect else None
    plan = _plan(args, expected or _DEFAULTS)
    given = plan.parameters['depth_zones'] | plan.parameters['safety_gate']
    with open_recording(args.source, plan.topics, given) as recording:
        runs = _runs(plan, recording, args.sweep)
        first = next(iter(runs.values()))
        playback = Playback(recording, list(runs.values()), plan.options)
        _play(args, recording, playback, first)

    if playback.error and recording.incident:  # a partly replayed incident would be misleading
        raise InputError(playback.error)
    print_notes(warning for run in runs.values() for warning in run.warnings)
    report = sys.stderr if args.jsonl or args.csv == '-' else sys.stdout
    has_played = playback.frames or recording.incident  # an incident may be about a dead camera
    for line in replay_output.summary(recording, playback, runs) if has_played else ():
        print(printable(line, 4000), file=report)
    if playback.error or not has_played:
        frame = 'depth frame' if MAIN in recording.primary_sensors else 'message of a sensor'
        raise InputError(playback.error or f'{args.source}: no {frame} lies in that time')
    if playback.unusable and not recording.incident:
        raise InputError(f'{args.source}: unusable frame {playback.first_unusable}')
    if first.mount_fault and not recording.incident:
        raise InputError(f'{args.source}: {first.mount_fault}')
    if args.save_expect:
        dataclasses.replace(plan, stops=first.stops.found).save(args.save_expect)
    if expected is None:
        return 0
    changes = differences(expected.stops, expected.covered(first.stops), plan.tolerance_s)
    verdict = 'differ from' if changes else 'match'
    for line in [f'the stops {verdict} {args.expect}, within {plan.tolerance_s:g} s', *changes]:
        print(printable(line, 4000), file=report)
    return 1 if changes else 0


def _plan(args: Namespace, base: Expectation) -> Expectation:
    """Override stored settings with the flags. A preset or file replaces all stored parameters."""
    stored = (
        _DEFAULTS.parameters if args.preset is not None or args.params_file else base.parameters
    )
    flags = {
        'speed_mps': args.speed,
        'auto_clear': args.auto_clear or None,
        'start_s': args.start,
        'duration_s': args.duration,
    }
    return Expectation(
        {node: stored[node] | given_parameters(args, node) for node in NODES},
        dataclasses.replace(base.options, **{k: v for k, v in flags.items() if v is not None}),
        base.topics | wanted_topics(args),
        base.tolerance_s if args.tolerance is None else args.tolerance,
        [],
    )


def _runs(plan: Expectation, recording: Recording, sweep: str | None) -> dict[str, Run]:
    variants: dict[str, dict[str, Any]] = {'': {}}
    if sweep:
        name, _, texts = sweep.replace(':=', '=', 1).partition('=')
        variants = {
            f'{name} = {text}': {name: parse_value(name, text)} for text in texts.split(',')
        }
    runs, notes = {}, list(recording.notes)
    for label, variant in variants.items():
        for_zones, for_gate = (plan.parameters[node] | variant for node in NODES)
        zones, zones_notes = resolve(
            ZonesSettings, for_zones, recording.parameters_of('depth_zones')
        )
        gate, gate_notes = resolve(GateSettings, for_gate, recording.parameters_of('safety_gate'))
        notes += zones_notes + gate_notes
        notes += recording.notes_on_missing(gate.sensors)
        runs[label] = Run(zones, gate, plan.options, recording)
    if not recording.has_commands:
        notes.append(f'no recorded commands: assuming {plan.options.speed_mps:g} m/s forward')
    print_notes(notes)
    return runs


def _play(args: Namespace, recording: Recording, playback: Playback, first: Run) -> None:
    with contextlib.ExitStack() as stack:
        sinks: list[replay_output.Sink] = [replay_output.print_json] if args.jsonl else []
        if args.csv:
            file = sys.stdout
            if args.csv != '-':
                file = stack.enter_context(
                    Path(args.csv).open('w', encoding='utf-8', errors='replace')
                )
            sinks.append(replay_output.csv_sink(file))
        if args.pictures:
            sinks.append(replay_output.picture_sink(args.pictures, playback, first))
        if timeline := Timeline(args.plot, recording.primary_sensors) if args.plot else None:
            sinks.append(timeline.add)

        rows = playback.rows(with_color=bool(args.pictures))
        rows_fill_terminal = (args.jsonl or args.csv == '-') and sys.stdout.isatty()
        if sys.stderr.isatty() and not rows_fill_terminal:
            console = require('rich.console').Console(stderr=True)
            bar = require('rich.progress').Progress(
                console=console, transient=True, redirect_stdout=False
            )
            rows = stack.enter_context(bar).track(
                rows, recording.frame_count, description='Replaying'
            )
        for row in rows:
            for sink in sinks:
                sink(row)
        playback.before_frame()  # a stale stop can follow the last frame
    if timeline and playback.frames:
        timeline.save(first.threshold_m, first.stops.found)
