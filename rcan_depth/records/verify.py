"""Checks a whole log, rotated files included, in constant memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rcan_depth.records import chain, files
from rcan_depth.records.chain import BadRecordError, Head, Record


@dataclass
class Report:
    """What a walk through the log has found so far."""

    records: int = 0
    files: int = 0
    first_seq: int = 0
    unsigned: int = 0
    last_hash: str = ''
    has_torn_end: bool = False


def read_verified(path: Path, key: bytes | None, report: Report) -> Iterator[Record]:
    """Yield each record once it is checked. Raise BadRecordError, naming the first bad one."""
    paths = files.rotated_files(path)
    if path.exists() or not paths:
        paths.append(path)
    head: Head | None = None
    pruned_before_seq = 0
    for part, number, line in _lines(paths, report):
        try:
            record = chain.check(line, head, key)
            if head is None and record['seq'] == 0:
                chain.check(line, Head(), key)
            # Records from before a key was set are unsigned, but the first HMAC pins them all.
            if key and 'hmac' not in record and report.unsigned < report.records:
                raise BadRecordError(f'record {record["seq"]} has no HMAC, unlike those before it')
        except BadRecordError as error:
            raise BadRecordError(f'{part}, line {number}: {error}') from error
        if head is None:
            report.first_seq = record['seq']
        head, report.last_hash = Head.after(record), record['hash']
        report.records += 1
        report.unsigned += 'hmac' not in record
        pruned_before_seq = max(pruned_before_seq, record.get('pruned_before_seq') or 0)
        yield record

    if not report.records:
        raise BadRecordError(f'{path} holds no records')
    if report.first_seq > pruned_before_seq and files.next_seq_of(path) is None:
        raise BadRecordError(
            f'{paths[0]}, line 1: records {pruned_before_seq} to {report.first_seq - 1} are missing'
        )
    if key and report.unsigned == report.records:
        raise BadRecordError(f'{path}: a key was given, but no record has an HMAC')


def _lines(paths: list[Path], report: Report) -> Iterator[tuple[Path, int, bytes]]:
    for part in paths:
        report.files += 1
        with part.open('rb') as file:
            lines = iter(partial(file.readline, chain.MAX_LINE_BYTES), b'')
            for number, line in enumerate(lines, 1):
                is_cut = not line.endswith(b'\n') and len(line) < chain.MAX_LINE_BYTES
                if is_cut and part == paths[-1] and not line.endswith(b'}'):
                    report.has_torn_end = True
                else:
                    yield part, number, line
