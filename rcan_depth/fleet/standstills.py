"""Finds the standstills in one audit log, of this release or of an earlier one.

The gate writes a `standstill` record when a standstill ends. Three kinds have no such record.
They are inferred from the gate's state, which every record includes:

- An e-stop or a STOP. It lasts for as long as the records show it, across restarts.
- A standstill that was interrupted by a crash, or by the end of the log.
- Any standstill in the log of an earlier release, which wrote no `standstill` records.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from rcan_depth.audit.chain import Record
from rcan_depth.gate.auditing.standstills import STANDING_CAUSES
from rcan_depth.gate.auditing.transitions import AT_REST, HELD_S

# These causes only slow the robot or wait for its driver, so they do not count as standstills.
_CAUSES_THAT_NEVER_STOP = {
    '',
    'awaiting_idle',
    'speed_cap',
    'creep',
    'near',
    'unseen',
    'sight',
    'assist',
}
_START_MOVING_S = 0.3  # a base that is slowed for less than this may not have begun to move


class Place(NamedTuple):
    """Where the robot stood."""

    frame: str  # 'odom', or the frame of the map
    x_m: float
    y_m: float


class Standstill(NamedTuple):
    """One standstill, or `times` standstills for which the log has only a count."""

    id: str
    since_ms: float
    cause: str
    duration_s: float | None = None
    place: Place | None = None
    principal: str = ''
    reason: str = ''
    times: int = 1
    note: str = ''
    # The end time, for a stop that may span restarts; `duration_s` omits the downtime.
    until_ms: float = 0.0

    @property
    def end_ms(self) -> float:
        """When the standstill ended, or the last time that it was known to continue."""
        return max(self.since_ms + 1000 * (self.duration_s or 0), self.until_ms)


@dataclass
class _Period:
    """Consecutive records that have the same cause."""

    first: Record
    last_ms: float
    duration_s: float = 0.0
    held: Record | None = None  # the record that says that a command was blocked for `HELD_S`


class StandstillFinder:
    """Finds standstills. Pass each record of a log to `take` in order, then call `finish`."""

    def __init__(self) -> None:
        self._period: _Period | None = None
        self._has_standstill_records = False

    def take(self, record: Record) -> Iterator[Standstill]:
        """Process the next record, and yield the standstills that end with it."""
        event, cause, period = record['event'], record.get('cause', ''), self._period
        is_start, time_ms = event == 'start', record['timestamp_ms']
        # This record is a change of state. The release that introduced `standstill` records also
        # added `allowed` to these, so that key shows which kind of log this is.
        if 'command' in record and 'threshold_m' in record:
            self._has_standstill_records = 'allowed' in record
        if period:
            if not is_start:  # the time for which the gate was off does not count
                period.duration_s += max(time_ms - period.last_ms, 0) / 1000
            is_still_in_force = cause == period.first['cause'] and cause in STANDING_CAUSES
            if is_still_in_force or not is_start:
                period.last_ms = time_ms
            if is_start and not is_still_in_force:
                yield from self._close(None)
            elif cause != period.first['cause']:
                yield from self._close(record)
        if self._period is None and cause not in _CAUSES_THAT_NEVER_STOP:
            self._period = _Period(record, time_ms)
        if self._period and event in {'held', 'standstill'}:
            self._period.held = record if event == 'held' else None
        if event in {'standstill', 'freeze'}:
            cause, duration_s = record['stopped_by'], float(record['duration_s'])
            yield _standstill(record, record['since_ms'], cause, duration_s)
        elif event == 'repeats':
            yield from _counted_standstills(record)

    def finish(self) -> Iterator[Standstill]:
        """Yield the standstill that had not ended when the log did."""
        return self._close(None)

    def _close(self, last: Record | None) -> Iterator[Standstill]:
        """End the current period, and yield its standstill if it has one.

        `last` is the first record with another cause. It is None if the log ended or the gate
        restarted.
        """
        period, self._period = self._period, None
        if period is None:
            return
        first, duration_s = period.first, period.duration_s
        since_ms, cause = first['timestamp_ms'], first['cause']
        note = '' if last else 'not ended'
        if cause in STANDING_CAUSES:
            standing = _standstill(first, since_ms, cause, duration_s, note)
            yield standing._replace(until_ms=period.last_ms)
        elif (last and self._has_standstill_records) or first['event'] == 'start':
            return  # it has a `standstill` record, or it is the normal wait for sensors at start-up
        elif first.get('state') == 'stopped':
            yield _standstill(first, since_ms, cause, duration_s, note)
        elif period.held:
            held_ms = max(period.held['timestamp_ms'] - HELD_S * 1000, since_ms)
            duration_s = max(duration_s - (held_ms - since_ms) / 1000, 0)
            yield _standstill(period.held, held_ms, cause, duration_s, note or 'estimated')
        elif last and duration_s >= _START_MOVING_S and _came_to_rest(first, last):
            at_rest = first | {'pose': last.get('pose')}
            yield _standstill(at_rest, since_ms, cause, duration_s, 'estimated')


def _came_to_rest(first: Record, last: Record) -> bool:
    """Whether motion was asked for when a limit began, and the robot stood when it ended."""
    if not (first.get('command') and last.get('speed')):
        return False
    return _fastest_axis(first['command']) > AT_REST >= _fastest_axis(last['speed'])


def _fastest_axis(velocity: dict[str, float]) -> float:
    return max(map(abs, velocity.values()))


def _counted_standstills(record: Record) -> Iterator[Standstill]:
    """Read a `repeats` record, in which the gate counts events that were too frequent to log."""
    for what, count in record['counts'].items():
        event, _, cause = what.partition(' ')
        if event in {'standstill', 'freeze'}:
            identifier, time_ms = f'{record["hash"]} {what}', record['timestamp_ms']
            yield Standstill(identifier, time_ms, cause, times=int(count), note='only counted')


def _standstill(
    record: Record, since_ms: Any, cause: Any, duration_s: float, note: str = ''
) -> Standstill:
    pose, place = record.get('map_pose') or record.get('pose'), None
    if pose:
        place = Place(str(pose.get('frame', 'odom')), float(pose['x_m']), float(pose['y_m']))
    principal, reason = str(record.get('principal', '')), str(record.get('reason', ''))
    identifier = f'{record["hash"]} {cause}'
    return Standstill(
        identifier, float(since_ms), str(cause), duration_s, place, principal, reason, note=note
    )
