"""A log's files: where they are, and reading their end, their newest records, or all."""

from __future__ import annotations

import contextlib
import math
import os
import re
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from rcan_depth.audit import chain
from rcan_depth.audit.chain import BadRecordError, Head, Record

_ROTATED_SUFFIX = re.compile(r'\.(\d{12})')
_PRIVATE_FILE = 0o640
_TAIL_BYTES = 1 << 18
_EVENT = re.compile(rb'"event": *"([^"]*)"')
_TIME = re.compile(rb'"timestamp_ms": *(\d{1,20})')
_SEQ = re.compile(rb'"seq": *(\d{1,20})')


@dataclass(frozen=True)
class Tail:
    """The last good record, any half-written line after it, and any damage before it."""

    last: Record | None = None
    torn: bytes = b''
    damage: str = ''
    lacks_newline: bool = False  # after a whole record, as some editors leave a file


@dataclass
class Report:
    """What a walk through the log has found so far."""

    records: int = 0
    files: int = 0
    first_seq: int = 0
    unsigned: int = 0
    last_hash: str = ''
    has_torn_end: bool = False


@dataclass(frozen=True)
class Selection:
    """Which records are wanted. No `events` means all."""

    events: Collection[str] = ()
    since_ms: float = -math.inf
    until_ms: float = math.inf
    before_seq: float = math.inf

    def admits(self, line: bytes) -> bool:
        """Judge a line by its text, which is far faster than parsing and checking it."""
        event = _EVENT.search(line) if self.events else None
        if event and event[1].decode(errors='replace') not in self.events:
            return False
        # Keys are sorted, so the record's own time follows that of any reading in it.
        time = _TIME.match(line, max(line.rfind(b'"timestamp_ms":'), 0))
        if time and not self.since_ms <= int(time[1]) <= self.until_ms:
            return False
        seq = _SEQ.search(line) if self.before_seq < math.inf else None
        return not seq or int(seq[1]) < self.before_seq


EVERYTHING = Selection()


def default_path(namespace: str = '/') -> Path:
    """Return the log of the gate in this namespace."""
    home = Path(os.environ.get('ROS_HOME') or '~/.ros').expanduser()
    name = '.'.join(['audit', *(quote(part) for part in namespace.split('/') if part), 'jsonl'])
    return home / 'rcan_depth' / name


def beside(path: Path, suffix: str) -> Path:
    """Return the file of the same name with one more suffix."""
    return path.with_name(f'{path.name}.{suffix}')


def rotated_path(path: Path, next_seq: int) -> Path:
    """Name a rotated file after the sequence number that follows it."""
    return beside(path, f'{next_seq:012d}')


def next_seq_of(path: Path) -> int | None:
    """Return the number that follows a rotated file, or None for any other file."""
    match = _ROTATED_SUFFIX.fullmatch(path.suffix)
    return int(match[1]) if match else None


def rotated_files(path: Path) -> list[Path]:
    """List a log's rotated files, oldest first."""
    siblings = path.parent.iterdir() if path.parent.is_dir() else ()
    return sorted(p for p in siblings if p.stem == path.name and next_seq_of(p) is not None)


def open_private(path: str | Path, flags: int) -> int:
    """Open a file, creating it unreadable to other users. This suits `open` as its `opener`."""
    return os.open(path, flags, _PRIVATE_FILE)


def make_private(path: Path) -> None:
    """Take all rights to a file or a folder away from users outside its group."""
    with contextlib.suppress(OSError):  # it has gone, or its file system has no permissions
        path.chmod(path.stat().st_mode & ~stat.S_IRWXO)


def replace_atomically(path: Path, content: bytes, *, is_lasting: bool = True) -> None:
    """Write a private file atomically. With `is_lasting`, it survives a power cut."""
    draft = beside(path, 'new')
    with open(draft, 'wb', opener=open_private) as file:
        file.write(content)
        if is_lasting:
            file.flush()
            os.fsync(file.fileno())
    draft.replace(path)
    if is_lasting:
        sync(path.parent)


def sync(path: Path) -> None:
    """Make a file's data, or the names in a folder, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_tail(path: Path, key: bytes | None) -> Tail:
    """Check a bounded stretch at the end, so that start-up time does not grow with the log."""
    current = _tail_of(path, key) if path.exists() else Tail()
    if current.last or current.damage:
        return current
    rotated = rotated_files(path)  # a crash may have come in the middle of a rotation
    earlier = _tail_of(rotated[-1], key) if rotated else Tail()
    return Tail(earlier.last, current.torn, earlier.damage)


def read_newest(
    path: Path, key: bytes | None = None, selection: Selection = EVERYTHING
) -> Iterator[Record]:
    """Yield the selected records, newest first. Raise BadRecordError on reaching a bad one."""
    later: bytes | None = None
    for part in reversed(_parts(path)):
        for line in _lines_backwards(part):
            if not selection.admits(line):
                later = None
                continue
            try:
                record = chain.check(line, None, key)
                if later:
                    chain.check(later, Head.after(record), None)
            except BadRecordError as error:
                raise BadRecordError(f'{part}: {error}') from error
            later = line
            yield record


def read_verified(path: Path, key: bytes | None, report: Report) -> Iterator[Record]:
    """Yield each record once it is checked. Raise BadRecordError, naming the first bad one."""
    paths = _parts(path)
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
        if 'hmac' not in record:
            report.unsigned += 1
        pruned_before_seq = max(pruned_before_seq, record.get('pruned_before_seq') or 0)
        yield record

    if not report.records:
        raise BadRecordError(f'{path} holds no records')
    if report.first_seq > pruned_before_seq and next_seq_of(path) is None:
        raise BadRecordError(
            f'{paths[0]}, line 1: records {pruned_before_seq} to {report.first_seq - 1} are missing'
        )
    if key and report.unsigned == report.records:
        raise BadRecordError(f'{path}: a key was given, but no record has an HMAC')


def is_cut_short(line: bytes) -> bool:
    """Whether this is a file's last line, and it ends in the middle of a record."""
    is_last = not line.endswith(b'\n') and len(line) < chain.MAX_LINE_BYTES
    return is_last and not line.rstrip().endswith(b'}')


def _parts(path: Path) -> list[Path]:
    rotated = rotated_files(path)
    return [*rotated, path] if path.exists() or not rotated else rotated


def _is_half_written(last_line: bytes) -> bool:
    try:
        chain.check(last_line, None, None)
    except BadRecordError:
        return bool(last_line.strip())
    return False


def _tail_of(path: Path, key: bytes | None) -> Tail:
    if not path.is_file():
        raise OSError(0, 'Not a regular file')
    with path.open('rb') as file:
        start = file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        lines = file.read(_TAIL_BYTES).split(b'\n')
    torn = lines.pop() if _is_half_written(lines[-1]) else b''
    last, damage = None, ''
    for line in filter(bytes.strip, lines[1:] if start else lines):
        try:
            last = chain.check(line, Head.after(last) if last and not damage else None, key)
        except BadRecordError as error:
            damage = damage or str(error)
    # After a power cut the unwritten end of a file can read as zeros.
    if len(torn.strip(b'\0')) > chain.MAX_LINE_BYTES or torn.lstrip()[:1] not in b'{\0':
        damage = damage or 'it does not end in an audit record'
    return Tail(last, torn, damage, lacks_newline=not torn and bool(lines[-1]))


def _lines(paths: list[Path], report: Report) -> Iterator[tuple[Path, int, bytes]]:
    for part in paths:
        report.files += 1
        with part.open('rb') as file:
            lines = iter(partial(file.readline, chain.MAX_LINE_BYTES), b'')
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                if part == paths[-1] and is_cut_short(line):
                    report.has_torn_end = True
                else:
                    yield part, number, line


def _lines_backwards(part: Path) -> Iterator[bytes]:
    with part.open('rb') as file:
        end = size = file.seek(0, os.SEEK_END)
        rest = b''
        while end:
            start = file.seek(max(0, end - _TAIL_BYTES))
            lines = (file.read(end - start) + rest).split(b'\n')
            if end == size and _is_half_written(lines[-1]):
                lines.pop()
            rest = (
                lines.pop(0) if start and lines and len(lines[0]) <= chain.MAX_LINE_BYTES else b''
            )
            yield from filter(bytes.strip, reversed(lines))
            end = start
