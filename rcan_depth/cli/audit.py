"""`rcan_depth audit verify` and `rcan_depth audit show`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from datetime import datetime, timezone

from rcan_depth.errors import printable
from rcan_depth.records import chain, files
from rcan_depth.records.chain import BadRecordError, Record
from rcan_depth.records.files import Report, read_verified

_ROW = '{:>6}  {:<23}  {:<15}  {:<7}  {:<7}  {:<14}  {}'


def run(args: Namespace) -> int:
    """Walk the log. Both actions exit 1 at the first bad record."""
    path, key, report = args.file or files.default_path(), chain.read_key(args.key_file), Report()
    records = read_verified(path.resolve(), key, report)
    try:
        if args.action == 'show':
            _show(records, args.last)
            return 0
        deque(records, maxlen=0)
    except BadRecordError as error:
        print(printable(f'BAD: {error}', 4000), file=sys.stderr if args.action == 'show' else None)
        return 1

    last_seq = report.first_seq + report.records - 1
    print(f'intact: records {report.first_seq} to {last_seq} in {report.files} file(s)')
    print(f'last hash: {report.last_hash}')
    if key and report.unsigned:
        print(f'the first {report.unsigned} records are older than the key, and have no HMAC')
    if not key and report.unsigned < report.records:
        print(f'HMACs were not checked: set {chain.KEY_VARIABLE} or give --key-file')
    if report.has_torn_end:
        print('the last line is half-written; the gate will keep it aside when it starts')
    return 0


def _show(records: Iterator[Record], last: int | None) -> None:
    kept: deque[Record] = deque(maxlen=max(last or 0, 0))
    print(_ROW.format('seq', 'time (UTC)', 'event', 'outcome', 'state', 'principal', 'reason'))
    try:
        for record in records:
            if last is None:
                print(_row(record))
            kept.append(record)
    finally:
        for record in kept:
            print(_row(record))


def _row(record: Record) -> str:
    try:
        moment = datetime.fromtimestamp(record['timestamp_ms'] / 1000, timezone.utc)
        time = moment.isoformat(' ', 'milliseconds')[:23]
    except (KeyError, TypeError, ValueError, OverflowError, OSError):
        time = '?'
    cells = (
        record.get(name) or '' for name in ('event', 'outcome', 'state', 'principal', 'reason')
    )
    return _ROW.format(record['seq'], time, *map(printable, cells)).rstrip()
