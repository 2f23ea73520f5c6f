"""Reads the end of a log, which is all that a starting gate needs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from rcan_depth.records import chain, files
from rcan_depth.records.chain import Head, Record

_TAIL_BYTES = 1 << 18


@dataclass(frozen=True)
class Tail:
    """The last good record, any half-written line after it, and any damage before it."""

    last: Record | None = None
    torn: bytes = b''
    damage: str = ''


def read_tail(path: Path, key: bytes | None) -> Tail:
    """Check a bounded stretch at the end, so that start-up time does not grow with the log."""
    current = _read_one(path, key) if path.exists() else Tail()
    if current.last or current.damage:
        return current
    rotated = files.rotated_files(path)  # a crash may have come in the middle of a rotation
    earlier = _read_one(rotated[-1], key) if rotated else Tail()
    return Tail(earlier.last, current.torn, earlier.damage)


def _read_one(path: Path, key: bytes | None) -> Tail:
    if not path.is_file():
        raise OSError(0, 'Not a regular file')
    with path.open('rb') as file:
        start = file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        *lines, torn = file.read(_TAIL_BYTES).split(b'\n')
    last, damage = None, ''
    for line in lines[1:] if start else lines:
        try:
            last = chain.check(line, Head.after(last) if last and not damage else None, key)
        except chain.BadRecordError as error:
            damage = damage or str(error)
    # After a power cut the unwritten end of a file can read as zeros.
    if len(torn.strip(b'\0')) > chain.MAX_LINE_BYTES or torn[:1] not in b'{\0':
        damage = damage or 'it does not end in an audit record'
    return Tail(last, torn, damage)
