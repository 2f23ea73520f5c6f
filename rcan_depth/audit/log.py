"""The log on disk: locked, appended with a sync, rotated, and mended after a crash."""

from __future__ import annotations

import fcntl
import glob
import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcan_depth.audit import chain, files
from rcan_depth.audit.chain import Head, Record
from rcan_depth.audit.clock import now_ms
from rcan_depth.audit.files import Tail, read_tail
from rcan_depth.errors import InputError
from rcan_depth.settings.gate import Audit

# A record that the log adds by itself repeats these from its neighbour.
_CARRIED = ('ruri', 'boot_id', 'state', 'cause', 'held', 'stops')
_PROBE_BYTES = 4096


class LogInUseError(InputError):
    """Another gate holds the log."""


def stamped(body: Record) -> Record:
    """Add the time and the id that RCAN §6 wants."""
    return {**body, 'timestamp_ms': now_ms(), 'message_id': str(uuid.uuid4())}


def log_note(event: str, reason: str, neighbour: Record, **details: Any) -> Record:
    """Make a record about the log itself."""
    carried = {name: neighbour[name] for name in _CARRIED if name in neighbour}
    own = {'principal': 'safety_gate', 'source': 'watchdog', 'outcome': 'ok'}
    return stamped({'event': event, 'reason': reason, **carried, **own, **details})


class Log:
    """The audit log. A method that raises OSError can be retried without loss or duplicates."""

    def __init__(self, path: Path, settings: Audit, key: bytes | None) -> None:
        self.path = Path(os.path.realpath(path))  # a symlink must share its target's lock
        self.late_stop = ''  # an RCAN STOP in a log that could not be opened at the start
        self._was_opened = False
        self._settings = settings
        self._key = key
        self._lock: int | None = None
        self._file: int | None = None
        self._size = 0
        self._head = Head()
        self._notes: list[tuple[str, str, dict[str, Any]]] = []

    def open(self) -> Tail:
        """Take the lock, put aside what is torn or damaged, and find the head of the chain."""
        self.close()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._take_lock()
        for path in (self.path, *self.path.parent.glob(f'{glob.escape(self.path.name)}.*')):
            files.make_private(path)
        tail = read_tail(self.path, self._key)
        if tail.damage:
            self._move_aside(tail.damage)
        elif tail.torn:
            self._cut_off(tail.torn)
        elif tail.lacks_newline:
            with self.path.open('ab') as file:
                file.write(b'\n')
        self._head = Head.after(tail.last) if tail.last and not tail.damage else Head()
        self._open_file()
        self._was_opened = True
        return tail

    def probe(self) -> None:
        """Raise if the disk takes no data, which opening a file does not show."""
        assert self._file is not None
        try:
            self._write(self._file, bytes(_PROBE_BYTES))  # zeros read as a torn line, not damage
        finally:
            self._undo_failed_write(self._file)

    def append(self, bodies: Sequence[Record]) -> list[Record]:
        """Write and sync these records, all or none. Return all that was written."""
        if self._file is not None and not self._is_still_there(self._file):
            self._note('log_replaced', 'the log was moved or deleted while in use', outcome='error')
            self.close()
        if self._file is None:
            is_first, last = not self._was_opened, self.open().last or {}
            if is_first:
                self.late_stop = (last.get('held') or {}).get('stop', '')
        if self._size >= self._settings.max_file_kb * 1024:
            self._rotate()
        assert self._file is not None

        notes = [log_note(event, why, bodies[0], **more) for event, why, more in self._notes]
        head, records = self._head, []
        for body in [*notes, *bodies]:
            records.append(chain.seal(body, head, self._key))
            head = Head.after(records[-1])
        data = b''.join(chain.canonical(record) + b'\n' for record in records)
        self._write(self._file, data)
        self._head, self._size, self._notes = head, self._size + len(data), []
        self._prune(records)
        return records

    def close(self) -> None:
        """Let go of the file and the lock."""
        for descriptor in (self._file, self._lock):
            if descriptor is not None:
                os.close(descriptor)
        self._file = self._lock = None

    def _take_lock(self) -> None:
        self._lock = files.open_private(files.beside(self.path, 'lock'), os.O_RDONLY | os.O_CREAT)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise LogInUseError(
                f'another gate is using the audit log {self.path}; '
                'give this one its own namespace or audit.path'
            ) from error

    def _open_file(self) -> None:
        file = files.open_private(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._file, self._size = file, os.fstat(file).st_size
        files.sync(self.path.parent)

    def _is_still_there(self, file: int) -> bool:
        try:
            here = self.path.stat()
        except FileNotFoundError:
            return False
        return os.path.samestat(here, os.fstat(file)) and here.st_size >= self._size

    def _write(self, file: int, data: bytes) -> None:
        self._undo_failed_write(file)
        while data:
            data = data[os.write(file, data) :]
        os.fsync(file)

    def _undo_failed_write(self, file: int) -> None:
        if os.fstat(file).st_size > self._size:
            os.ftruncate(file, self._size)

    def _rotate(self) -> None:
        assert self._file is not None
        self._undo_failed_write(self._file)
        rotated = files.rotated_path(self.path, self._head.seq)
        self.path.rename(rotated)
        os.close(self._file)
        self._file = None
        # Record where the chain now begins, so that a deleted file cannot pass as pruned.
        surplus = files.rotated_files(self.path)[: 1 - self._settings.max_files]
        oldest_seq = files.next_seq_of(surplus[-1]) if surplus else None
        self._note('rotate', f'continues {rotated.name}', pruned_before_seq=oldest_seq)
        self._open_file()

    def _prune(self, written: list[Record]) -> None:
        if oldest_seq := max(record.get('pruned_before_seq') or 0 for record in written):
            try:
                for path in files.rotated_files(self.path):
                    if (files.next_seq_of(path) or 0) <= oldest_seq:
                        path.unlink()
            except OSError:
                return  # the records are safe, and the next rotation prunes again

    def _move_aside(self, damage: str) -> None:
        aside = files.beside(self.path, f'damaged-{now_ms()}')
        for rotated in files.rotated_files(self.path):
            rotated.rename(aside.with_name(aside.name + rotated.suffix))
        if self.path.exists():
            self.path.rename(aside)
        reason = f'the log was damaged ({damage}) and is kept as {aside.name}'
        self._note('log_damaged', reason, outcome='error', kept_as=aside.name)

    def _cut_off(self, torn: bytes) -> None:
        aside = files.beside(self.path, 'torn')
        with open(aside, 'ab', opener=files.open_private) as file:
            file.write(torn + b'\n')
            file.flush()
            os.fsync(file.fileno())
        os.truncate(self.path, self.path.stat().st_size - len(torn))
        self._note('log_torn', f'a half-written line is kept in {aside.name}', kept_as=aside.name)

    def _note(self, event: str, reason: str, **details: Any) -> None:
        self._notes.append((event, reason, details))
