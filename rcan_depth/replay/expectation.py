"""Expectation files, which store a replay's stops and the settings needed to repeat it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.replay.run import Options
from rcan_depth.replay.stops import Stop, Stops
from rcan_depth.settings.json_file import read_json_object

FORMAT_VERSION = 2
NODES = ('depth_zones', 'safety_gate')
_READABLE_VERSIONS = (1, FORMAT_VERSION)


@dataclass(frozen=True)
class Expectation:
    """The content of one file."""

    parameters: dict[str, dict[str, Any]]
    options: Options
    topics: dict[str, str | None]
    tolerance_s: float
    stops: list[Stop]
    format_version: int = FORMAT_VERSION

    def covered(self, stops: Stops) -> list[Stop]:
        """Return the stops that can be compared with this file.

        Format 1 stored only three kinds of stop event, and no other standstills.
        """
        if self.format_version == 1:
            events = {'estop', 'protective_stop', 'stale_stop'}
            return [stop for event, stop in stops.recorded if event in events]
        return stops.found

    def save(self, path: Path) -> None:
        """Write the file."""
        stops = [stop._asdict() for stop in self.stops]
        content = {'format_version': self.format_version, **asdict(self), 'stops': stops}
        path.write_text(json.dumps(content, indent=2) + '\n')

    @classmethod
    def load(cls, path: Path) -> Expectation:
        """Read a file of any released format."""
        content = read_json_object(path)
        if (version := content.get('format_version')) not in _READABLE_VERSIONS:
            raise InputError(
                f'{path}: format_version is {version!r}, but this release reads 1 and 2'
            )
        try:
            options = content['options']
            duration_s = options['duration_s']
            if not isinstance(options['auto_clear'], bool):
                raise TypeError('auto_clear must be true or false')
            return cls(
                {node: dict(content['parameters'][node]) for node in NODES},
                Options(
                    _non_negative(options['speed_mps']),
                    options['auto_clear'],
                    _non_negative(options['start_s']),
                    None if duration_s is None else _non_negative(duration_s),
                ),
                {role: name and str(name) for role, name in dict(content['topics']).items()},
                _non_negative(content['tolerance_s']),
                [
                    Stop(_non_negative(s['time_s']), str(s['cause']), s['reason'])
                    for s in content['stops']
                ],
                version,
            )
        except KeyError as error:
            raise InputError(f'{path}: {error} is missing') from error
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f'{path}: not an expectation file: {error}') from error


def unmatched(
    expected: Sequence[Stop], actual: Sequence[Stop], tolerance_s: float
) -> tuple[list[Stop], list[Stop]]:
    """Return the missing stops and the new stops.

    Two stops match if they have the same cause and their times agree within the tolerance.
    """
    new, missing = list(actual), []
    for stop in sorted(expected):
        partners = (
            other
            for other in new
            if other.cause == stop.cause and abs(other.time_s - stop.time_s) <= tolerance_s + 1e-9
        )
        if partner := next(partners, None):
            new.remove(partner)
        else:
            missing.append(stop)
    return missing, new


def differences(expected: Sequence[Stop], actual: Sequence[Stop], tolerance_s: float) -> list[str]:
    """List the missing and the new stops, in order of time."""
    missing, new = unmatched(expected, actual, tolerance_s)
    marked = [(stop, '- expected') for stop in missing] + [(stop, '+ now     ') for stop in new]
    return [f'{mark} {describe(stop)}' for stop, mark in sorted(marked)]


def describe(stop: Stop) -> str:
    """Describe a stop in one line of text."""
    return f'{stop.time_s:8.2f} s  {stop.cause}: {stop.reason}'


def _non_negative(value: Any) -> float:
    if isinstance(value, bool) or not 0 <= float(value) < 1e12:
        raise ValueError(f'{value!r} is not a number of 0 or more')
    return float(value)
