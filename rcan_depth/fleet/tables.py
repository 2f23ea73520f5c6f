"""Writes a fleet's standstills as a table by robot and cause, and as a CSV file."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import TextIO

from rcan_depth.audit.clock import utc_text
from rcan_depth.errors import printable
from rcan_depth.fleet.robots import Robot
from rcan_depth.fleet.standstills import Place, Standstill
from rcan_depth.gate.auditing.transitions import HELD_S

_HEADER = ('cause', 'count', f'under {HELD_S:g} s', 'total', 'longest', 'most often at')
_ROW = '  {:<12} {:>6} {:>10} {:>9} {:>9}  {}'
_MAX_CELL_LENGTH = 4000
_COLUMNS = (
    *('robot', 'time_utc', 'cause', 'count', 'duration_s'),
    *('frame', 'x_m', 'y_m', 'principal', 'reason', 'note'),
)


def table(robots: list[Robot]) -> Iterator[str]:
    """Yield the lines for each robot, and then those for the whole fleet."""
    groups = [(robot.name, list(robot.standstills.values())) for robot in robots]
    if len(robots) > 1:
        # Each robot has its own odometry frame, so only places on a map can be pooled.
        pooled = [
            each._replace(place=None) if each.place and each.place.frame == 'odom' else each
            for _, standstills in groups
            for each in standstills
        ]
        groups.append((f'all {len(robots)} robots', pooled))
    yield _ROW.format(*_HEADER)
    for name, standstills in groups:
        yield f'{printable(name)}: {_count(standstills)} standstill(s)'
        by_cause: dict[str, list[Standstill]] = defaultdict(list)
        for each in standstills:
            by_cause[each.cause].append(each)
        for cause in sorted(by_cause, key=lambda cause: (-_count(by_cause[cause]), cause)):
            yield _row(cause, by_cause[cause])


def write_csv(robots: list[Robot], file: TextIO) -> None:
    """Write a row for each standstill, by robot and time."""
    writer = csv.writer(file, lineterminator='\n', quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    for robot in robots:
        name = spreadsheet_text(robot.name)
        for each in sorted(robot.standstills.values(), key=lambda each: each.since_ms):
            frame, x_m, y_m = each.place or ('', '', '')
            duration_s = '' if each.duration_s is None else round(each.duration_s, 3)
            cause, frame, principal, reason = map(
                spreadsheet_text, (each.cause, frame, each.principal, each.reason)
            )
            when = (name, utc_text(each.since_ms), cause, each.times, duration_s)
            writer.writerow((*when, frame, x_m, y_m, principal, reason, each.note))


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from running text that begins like a formula."""
    text = printable(text, _MAX_CELL_LENGTH)
    return f"'{text}" if text.lstrip().startswith(('=', '+', '-', '@')) else text


def _count(standstills: list[Standstill]) -> int:
    return sum(each.times for each in standstills)


def _row(cause: str, standstills: list[Standstill]) -> str:
    durations_s = [each.duration_s for each in standstills if each.duration_s is not None]
    return _ROW.format(
        printable(cause),
        _count(standstills),
        sum(duration_s < HELD_S for duration_s in durations_s),
        _duration(sum(durations_s)),
        _duration(max(durations_s, default=0)),
        _commonest_place([each.place for each in standstills if each.place]),
    ).rstrip()


def _commonest_place(places: list[Place]) -> str:
    """Describe the 1 m grid cell that contains the most of these places."""
    squares: dict[tuple[str, float, float], list[Place]] = defaultdict(list)
    for place in places:
        squares[place.frame, round(place.x_m, 0), round(place.y_m, 0)].append(place)
    if not (most := max(squares.values(), key=len, default=None)):
        return ''
    x_m, y_m = fmean(place.x_m for place in most), fmean(place.y_m for place in most)
    return f'({x_m:.1f}, {y_m:.1f}) m in {printable(most[0].frame)}, {len(most)} time(s)'


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f'{seconds:.1f} s'
    return f'{seconds / 60:.0f} min' if seconds < 7200 else f'{seconds / 3600:.1f} h'
