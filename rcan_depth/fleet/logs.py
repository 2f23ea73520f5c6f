"""Finds the audit logs in some folders, and reads them, skipping damaged lines."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rcan_depth.audit import chain, files
from rcan_depth.audit.chain import BadRecordError, Head, Record
from rcan_depth.errors import InputError
from rcan_depth.incidents import store

_SNIFFED_BYTES = 1 << 16
# The gate and the bridge write files with these suffixes next to a log.
_NON_LOG_SUFFIXES = {'.torn', '.kept', '.lock', '.new', '.json'}


@dataclass
class Log:
    """One gate's log: its rotated files and its current one, oldest first."""

    path: Path
    parts: list[Path]
    size: int = 0
    # The first fault in each file; `records` fills this in.
    faults: list[str] = field(default_factory=list)

    def records(self, on_bytes_read: Callable[[int], None]) -> Iterator[Record]:
        """Yield every intact record, and note what is damaged."""
        head: Head | None = None
        for part in self.parts:
            first_fault, fault_count = '', 0
            try:
                for number, line in self._lines(part, on_bytes_read):
                    record, fault = _read_line(line, head)
                    if fault:
                        first_fault = first_fault or f'line {number}: {fault}'
                        fault_count += 1
                    head = Head.after(record) if record else None
                    if record:
                        yield record
            except OSError as error:
                first_fault, head = str(error.strerror), None
            if first_fault:
                more = f' ({fault_count} such lines)' if fault_count > 1 else ''
                self.faults.append(f'{part}, {first_fault}{more}')

    def _lines(
        self, part: Path, on_bytes_read: Callable[[int], None]
    ) -> Iterator[tuple[int, bytes]]:
        with part.open('rb') as file:
            lines = iter(partial(file.readline, chain.MAX_LINE_BYTES), b'')
            for number, line in enumerate(lines, 1):
                on_bytes_read(len(line))
                # A log that is copied while its gate runs may end in half a line.
                is_being_written = part == self.path and files.is_cut_short(line) and number > 1
                if line.strip() and not is_being_written:
                    yield number, line


def find_logs(places: Iterable[Path]) -> tuple[list[Log], list[str]]:
    """Return the logs in these folders or files, and the folders that could not be searched."""
    logs: dict[Path, Log] = {}
    unreadable: list[OSError] = []
    for place in places:
        if not place.exists():
            raise InputError(f'{place}: no such file or folder')
        found = (
            _logs_beneath(place, unreadable.append) if place.is_dir() else [_current_file_of(place)]
        )
        for path in found:
            parts = [*files.rotated_files(path), *([path] if path.exists() else [])]
            size = sum(part.stat().st_size for part in parts if part.exists())
            logs.setdefault(path.resolve(), Log(path, parts, size))
    return list(logs.values()), [f'{error.filename}: {error.strerror}' for error in unreadable]


def _logs_beneath(top: Path, on_error: Callable[[OSError], None]) -> list[Path]:
    found = set()
    for folder, names in store.walk(top, on_error):
        found |= {_current_file_of(folder / name) for name in names if _is_log(folder / name)}
    return sorted(found)


def _current_file_of(part: Path) -> Path:
    return part if files.next_seq_of(part) is None else part.with_suffix('')


def _is_log(path: Path) -> bool:
    """Recognise a log by its default name, even if it is corrupt, or else by its first line."""
    if path.suffix in _NON_LOG_SUFFIXES or not path.is_file():
        return False
    if path.name.startswith('audit') and '.jsonl' in path.suffixes:
        return True
    if not os.access(path, os.R_OK):
        return False
    with path.open('rb') as file:
        first_line = file.readline(_SNIFFED_BYTES)
    keys = (b'"format_version"', b'"hash"', b'"prev"', b'"seq"')
    return b'{' in first_line[:4] and all(key in first_line for key in keys)


def _read_line(line: bytes, head: Head | None) -> tuple[Record | None, str]:
    """Return the record, or None if it is damaged, and a description of any fault.

    An intact record also has a fault if it does not continue the hash chain from `head`.
    """
    try:
        record = chain.check_quickly(line)
    except BadRecordError as error:
        return None, str(error)
    if head and (record['seq'], record.get('prev')) != head:
        return record, f'record {record["seq"]} does not follow record {head.seq - 1}'
    return record, ''
