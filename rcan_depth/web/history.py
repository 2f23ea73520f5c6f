"""Builds the list of past stops from the audit log, with who released each one."""

from __future__ import annotations

import contextlib
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from rcan_depth.audit import files
from rcan_depth.audit.chain import BadRecordError, Record
from rcan_depth.web.words import CAUSES, cause_sentence

_MAX_STOPS = 10_000
_STOPS = ('estop', 'stop', 'protective_stop', 'stale_stop', 'sensor_lost', 'held', 'freeze')
_RELEASES = {'estop': 'clear', 'stop': 'resume'}
_COPIED_KEYS = ('timestamp_ms', 'principal', 'reason', 'incident', 'pose', 'speed', 'limit')
_MAX_NOTABLE = 200
# Events other than stops that an operator should see: user actions, restarts and damage.
_NOTABLE = (
    *('start', 'shutdown', 'crash', 'clear', 'resume', 'forget', 'refused', 'config'),
    *('creep_start', 'creep_end', 'memory_dropped', 'map_restored', 'map_dropped', 'kept_damaged'),
    *('log_torn', 'log_damaged', 'log_replaced', 'log_gap'),
)
_EXPLANATIONS = {
    'protective_stop': CAUSES['protective'],
    'stale_stop': 'The camera stopped sending fresh data.',
    'freeze': "The robot's computer stalled, and the safety gate did not run meanwhile.",
}
_HELD = re.compile(rb'"held":[^}]*')


def newest_records(path: Path, selection: files.Selection = files.EVERYTHING) -> Iterator[Record]:
    """Yield what can be read of a log, newest first."""
    with contextlib.suppress(OSError, BadRecordError):
        yield from files.read_newest(path, None, selection)


class History:
    """Reads the whole log once, and from then on only what has been added."""

    def __init__(self) -> None:
        self._stops: deque[Record] = deque(maxlen=_MAX_STOPS)
        self.notable: deque[Record] = deque(maxlen=_MAX_NOTABLE)
        self._newest_id = 'none yet'
        self._obstacle_stop: Record | None = None
        self._unreleased: dict[str, list[Record]] = {kind: [] for kind in _RELEASES}
        self._releases: dict[str, Record] = {}

    def from_log(self, path: Path) -> list[Record]:
        """Read the log's new records, and return all stops, oldest first. This blocks on disk."""
        return self.from_records(newest_records(path, _HistorySelection(self._newest_id)))

    def from_records(self, newest_first: Iterable[Record]) -> list[Record]:
        """Add any of these records that are new, and return all stops, oldest first."""
        new = list(takewhile(lambda r: r.get('message_id') != self._newest_id, newest_first))
        for record in reversed(new):
            self._apply_record(record)
            self._newest_id = str(record.get('message_id'))
        return list(self._stops)

    def _apply_record(self, record: Record) -> None:
        event, held, is_ok = record.get('event'), record.get('held'), record.get('outcome') == 'ok'
        if is_ok and event in _STOPS:
            self._add(record, event)
        if event in _NOTABLE:
            self.notable.append(record)
        if event == 'obstacle_cleared' and self._obstacle_stop:  # another e-stop remains in force
            self._obstacle_stop['released'] = _pick(record, 'timestamp_ms', 'principal')
        if not isinstance(held, dict):
            return
        for kind, unreleased in self._unreleased.items():
            if is_ok and event == _RELEASES[kind]:
                self._releases[kind] = record
            # A release is logged before it takes effect. Only a later record, in which the stop is
            # no longer in force, proves that it worked.
            if not record['held'].get(kind):
                release = self._releases.pop(kind, {'timestamp_ms': record.get('timestamp_ms')})
                while unreleased:
                    stop = unreleased.pop()
                    if not stop['released']:
                        stop['released'] = _pick(release, 'timestamp_ms', 'principal')
            elif event == 'start' and not unreleased:
                self._add(record | {'reason': record['held'][kind]}, kind)

    def _add(self, record: Record, event: str) -> None:
        stop = {'id': record.get('message_id'), 'event': event, 'released': None}
        stop |= _pick(record, *_COPIED_KEYS)
        # A freeze, or a stop during one, is logged only when the gate runs again. `since_ms` has
        # the real time.
        stop['timestamp_ms'] = record.get('since_ms', stop['timestamp_ms'])
        if 'map_pose' in record:
            stop['map_pose'] = record['map_pose']
        if explanation := _explanation(record, event):
            stop['explanation'] = explanation
        if (event, record.get('source')) == ('estop', 'sensor'):
            self._obstacle_stop = stop
        self._stops.append(stop)
        if event in self._unreleased:
            self._unreleased[event] = [*self._unreleased[event][-_MAX_STOPS:], stop]


class _HistorySelection(files.Selection):
    """Selects the log lines that the history needs, so that the rest need not be parsed.

    Besides stops and notable events, it needs the last record already read, and any line whose
    `held` field differs from that of the line before. It must therefore see every line, in order.
    """

    def __init__(self, known_id: str) -> None:
        super().__init__(events=(*_STOPS, *_NOTABLE, 'obstacle_cleared'))
        self._known_id = known_id.encode()
        self._held: list[bytes] | None = None

    def admits(self, line: bytes) -> bool:
        later, self._held = self._held, _HELD.findall(line)
        return later != self._held or self._known_id in line or super().admits(line)


def _explanation(record: Record, event: str) -> str | None:
    """Say in an operator's words why the gate stopped the robot by itself."""
    if event == 'held':
        return cause_sentence(record.get('cause'))
    if event == 'sensor_lost':
        return f'The sensor {record.get("sensor")} stopped working.'
    return _EXPLANATIONS.get(event)


def _pick(record: Record, *names: str) -> dict[str, Any]:
    return {name: record.get(name) for name in names}
