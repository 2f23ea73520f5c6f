"""The stops in the audit log, each with whoever released it."""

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

_MAX_STOPS = 10_000
_STOPS = ('estop', 'stop', 'protective_stop', 'stale_stop', 'sensor_lost', 'held')
_RELEASES = {'estop': 'clear', 'stop': 'resume'}
_SHOWN = ('timestamp_ms', 'principal', 'reason', 'incident', 'pose', 'speed', 'limit')
_HELD = re.compile(rb'"held":[^}]*')


def newest_records(path: Path, selection: files.Selection = files.EVERYTHING) -> Iterator[Record]:
    """Yield what can be read of a log, newest first."""
    with contextlib.suppress(OSError, BadRecordError):
        yield from files.read_newest(path, None, selection)


class History:
    """Reads the whole log once, and from then on only what has been added."""

    def __init__(self) -> None:
        self._stops: deque[Record] = deque(maxlen=_MAX_STOPS)
        self._newest_id = 'none yet'
        self._standing: dict[str, list[Record]] = {kind: [] for kind in _RELEASES}
        self._releases: dict[str, Record] = {}

    def from_log(self, path: Path) -> list[Record]:
        """Return the stops, oldest first. This reads the disk, so call it on a thread."""
        return self.from_records(newest_records(path, _Telling(self._newest_id)))

    def from_records(self, newest_first: Iterable[Record]) -> list[Record]:
        """Return the stops, oldest first, with those of any new records among these."""
        new = list(takewhile(lambda r: r.get('message_id') != self._newest_id, newest_first))
        for record in reversed(new):
            self._take(record)
            self._newest_id = str(record.get('message_id'))
        return list(self._stops)

    def _take(self, record: Record) -> None:
        event, held, is_ok = record.get('event'), record.get('held'), record.get('outcome') == 'ok'
        if is_ok and event in _STOPS:
            self._add(record, event)
        for kind, standing in self._standing.items() if isinstance(held, dict) else ():
            if is_ok and event == _RELEASES[kind]:
                self._releases[kind] = record
            # A release is written before it acts, so only a later record proves that it did.
            if not record['held'].get(kind):
                release = self._releases.pop(kind, {'timestamp_ms': record.get('timestamp_ms')})
                while standing:
                    standing.pop()['released'] = _only(release, 'timestamp_ms', 'principal')
            elif event == 'start' and not standing:
                self._add(record | {'reason': record['held'][kind]}, kind)

    def _add(self, record: Record, event: str) -> None:
        stop = {'id': record.get('message_id'), 'event': event, 'released': None}
        stop |= _only(record, *_SHOWN)
        self._stops.append(stop)
        if event in self._standing:
            self._standing[event] = [*self._standing[event][-_MAX_STOPS:], stop]


class _Telling(files.Selection):
    """Leaves routine records unparsed, unless they show a change in what holds the robot."""

    def __init__(self, known_id: str) -> None:
        super().__init__(events=(*_STOPS, *_RELEASES.values(), 'start'))
        self._known_id = known_id.encode()
        self._held: list[bytes] | None = None

    def admits(self, line: bytes) -> bool:
        later, self._held = self._held, _HELD.findall(line)
        return later != self._held or self._known_id in line or super().admits(line)


def _only(record: Record, *names: str) -> dict[str, Any]:
    return {name: record.get(name) for name in names}
