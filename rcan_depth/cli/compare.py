"""`rcan_depth compare`."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from rcan_depth.cli.arguments import print_notes, wanted_topics
from rcan_depth.cli.jobs import run_jobs
from rcan_depth.errors import InputError, printable
from rcan_depth.replay.behaviour import Parameters, observe
from rcan_depth.replay.comparison import Difference, Tolerances, differences
from rcan_depth.replay.expectation import NODES
from rcan_depth.replay.run import Options
from rcan_depth.settings.schema import values_of
from rcan_depth.settings.sources import NODE_SETTINGS, meant_for, read_params_file, resolve

_SHOWN_PER_RECORDING = 20


class _Result(NamedTuple):
    recording: Path
    differences: list[Difference]
    error: str


def run(args: Namespace) -> int:
    """Exit 1 if any recording differs, and 2 if any cannot be replayed."""
    old, new = _read(args.against), _read(args.params_file)
    changes = _changes(_resolved(old, args.against), _resolved(new, args.params_file))
    for line in changes or ['the two files give the same parameters']:
        print(printable(line, 4000), flush=True)

    options = Options(speed_mps=args.speed, auto_clear=args.auto_clear)
    jobs = [
        partial(observe, recording, parameters, old, wanted_topics(args), options)
        for recording in args.recordings
        for parameters in (old, new)
    ]
    replays = run_jobs(jobs, f'Replaying {len(args.recordings)} recording(s) twice')
    tolerances = Tolerances(args.tolerance, args.speed_tolerance, args.room_tolerance)
    results = []
    for recording, before, after in zip(args.recordings, replays[::2], replays[1::2], strict=True):
        print_notes(f'{recording}: {note}' for note in [*before.notes, *after.notes])
        error = before.error or after.error
        found = [] if error else differences(before, after, tolerances)
        results.append(_Result(recording, found, error.removeprefix(f'{recording}: ')))
        _show(results[-1])

    failures = sum(1 for result in results if result.differences)
    errors = sum(1 for result in results if result.error)
    print(f'{len(results) - failures - errors} same, {failures} different, {errors} not replayed')
    if changes and not (failures or errors):
        print_notes(['these recordings do not show what the changed parameters do'])
    if args.junit:
        _write_junit(args.junit, results, failures, errors)
    if errors:
        return 2
    return 1 if failures else 0


def _read(paths: list[Path]) -> Parameters:
    parameters = {}
    for node in NODES:
        given: dict[str, Any] = {}
        for path in paths:
            given |= read_params_file(path, node)
        parameters[node] = meant_for(node, given)
    return parameters


def _resolved(parameters: Parameters, paths: list[Path]) -> dict[str, Any]:
    """Return every parameter's value, so that a bad file is refused before any replay."""
    values, name = {}, ', '.join(map(str, paths))
    for node in NODES:
        try:
            settings, notes = resolve(NODE_SETTINGS[node], dict(parameters[node]))
        except InputError as error:
            raise InputError(f'{name}: {error}') from error
        print_notes(f'{name}: {note}' for note in notes)
        values[node] = values_of(settings)
    return values


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    lines = [
        f'{name}: {old[node].get(name)!r} -> {new[node].get(name)!r}'
        for node in NODES
        for name in old[node] | new[node]
        if old[node].get(name) != new[node].get(name)
    ]
    return list(dict.fromkeys(lines))


def _show(result: _Result) -> None:
    verdict = f'{len(result.differences)} difference(s)' if result.differences else 'same'
    print(printable(f'{result.recording}: {result.error or verdict}', 4000))
    for difference in result.differences[:_SHOWN_PER_RECORDING]:
        print(printable(difference, 4000))
    if (hidden := len(result.differences) - _SHOWN_PER_RECORDING) > 0:
        print(f'  and {hidden} more, which --junit lists')


def _write_junit(path: Path, results: list[_Result], failures: int, errors: int) -> None:
    counts = {'tests': str(len(results)), 'failures': str(failures), 'errors': str(errors)}
    suites = ElementTree.Element('testsuites', counts)
    suite = ElementTree.SubElement(suites, 'testsuite', counts, name='rcan_depth compare')
    for recording, found, error in results:
        name = printable(recording, 4000)  # XML cannot hold control characters
        case = ElementTree.SubElement(suite, 'testcase', classname='rcan_depth.compare', name=name)
        if error:
            ElementTree.SubElement(case, 'error', message=printable(error, 4000))
        elif found:
            failure = ElementTree.SubElement(case, 'failure', message=f'{len(found)} difference(s)')
            failure.text = '\n'.join(printable(difference, 4000) for difference in found)
    ElementTree.indent(suites)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(suites).write(path, encoding='utf-8', xml_declaration=True)
