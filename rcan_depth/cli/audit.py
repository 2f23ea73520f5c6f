"""`rcan_depth audit verify` and `rcan_depth audit show`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from rcan_depth.audit import chain, files
from rcan_depth.audit.chain import BadRecordError, Record
from rcan_depth.audit.clock import utc_text
from rcan_depth.errors import printable

_ROW = '{:>6}  {:<23}  {:<15}  {:<7}  {:<7}  {:<14}  {}'
_FACTS = {
    'pose': 'at ({x_m:.2f}, {y_m:.2f}) m, heading {yaw_rad:.2f} rad',
    'speed': 'moving ({x:.2f}, {y:.2f}) m/s, {yaw:.2f} rad/s',
    'limit': 'limited by {cause} at ({x_m:.2f}, {y_m:.2f}) m',
}


def run(args: Namespace) -> int:
    """Verify or print the log. Both actions exit with 1 at the first bad record."""
    path, key = (args.file or files.default_path()).resolve(), chain.read_key(args.key_file)
    try:
        if args.action == 'show':
            selection = files.Selection(args.event or (), args.since, args.until)
            _show(_selected(path, key, selection, args.last))
        else:
            _verify(path, key)
    except BadRecordError as error:
        print(printable(f'BAD: {error}', 4000), file=sys.stderr if args.action == 'show' else None)
        return 1
    return 0


def _verify(path: Path, key: bytes | None) -> None:
    report = files.Report()
    for _ in files.read_verified(path, key, report):
        pass  # reading verifies each record, and fills in the report
    last_seq = report.first_seq + report.records - 1
    print(f'intact: records {report.first_seq} to {last_seq} in {report.files} file(s)')
    print(f'last hash: {report.last_hash}')
    if key and report.unsigned:
        print(f'the first {report.unsigned} records are older than the key, and have no HMAC')
    if not key and report.unsigned < report.records:
        print(f'HMACs were not checked: set {chain.KEY_VARIABLE} or give --key-file')
    if report.has_torn_end:
        print('the last line is half-written; the gate will keep it aside when it starts')


def _selected(
    path: Path, key: bytes | None, selection: files.Selection, last: int | None
) -> Iterator[str]:
    """Yield rows, oldest first. If the log is damaged, yield the rows read so far, then raise."""
    if last is None and selection == files.EVERYTHING:
        yield from map(_row, files.read_verified(path, key, files.Report()))
        return
    rows: deque[str] = deque()
    count = None if last is None else max(last, 0)
    try:
        for record in islice(files.read_newest(path, key, selection), count):
            rows.appendleft(_row(record))
    except BadRecordError:
        yield from rows
        raise
    yield from rows


def _show(rows: Iterator[str]) -> None:
    print(_ROW.format('seq', 'time (UTC)', 'event', 'outcome', 'state', 'principal', 'reason'))
    for row in rows:
        print(row)


def _row(record: Record) -> str:
    cells = (
        record.get(name) or '' for name in ('event', 'outcome', 'state', 'principal', 'reason')
    )
    row = _ROW.format(record['seq'], utc_text(record.get('timestamp_ms')), *map(printable, cells))
    facts = [_fact(form, record.get(name)) for name, form in _FACTS.items()]
    facts = [fact for fact in (*facts, _fact('incident {incident}', record)) if fact]
    return row.rstrip() + (f'  [{printable("; ".join(facts))}]' if facts else '')


def _fact(form: str, values: Any) -> str:
    try:
        return form.format_map(values)
    except (KeyError, TypeError, ValueError):  # an older record, or a limit without a place
        return ''
