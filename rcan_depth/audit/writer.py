"""Writes records on a thread of its own, so that the gate never waits for the disk."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import islice

from rcan_depth.audit.chain import Record
from rcan_depth.audit.log import Log, LogInUseError, log_note, stamped

MAX_PENDING = 10_000
_BATCH = 32
_RETRY_S = 0.25
_SLOW_S = 1.0


class Writer:
    """The gate's journal. `on_written` runs on the writer's thread, after the sync."""

    def __init__(
        self, log: Log, common: Record, on_written: Callable[[list[Record]], None]
    ) -> None:
        self.synced = 0
        self._log = log
        self._common = common
        self._on_written = on_written
        self._changed = threading.Condition()
        self._pending: deque[tuple[int, float, Record]] = deque()
        self._tickets = 0
        self._error = ''
        self._closing = False
        self._thread = threading.Thread(target=self._run, name='audit', daemon=True)
        self._thread.start()

    def submit(self, record: Record) -> int:
        """Queue a record and return its ticket. A full queue counts lost records instead."""
        record = stamped(record | self._common)
        with self._changed:
            self._tickets += 1
            if len(self._pending) >= MAX_PENDING:
                lost = self._pending.pop()[2].get('lost', 1) + 1
                reason = f'{lost} records were lost while the disk was away'
                record = log_note('log_gap', reason, record, outcome='error', lost=lost)
            self._pending.append((self._tickets, time.monotonic(), record))
            self._changed.notify()
            return self._tickets

    def fault(self) -> str:
        """Say why records are not reaching the disk, or ''."""
        with self._changed:
            is_slow = self._pending and time.monotonic() - self._pending[0][1] > _SLOW_S
        problem = self._error or ('the disk is too slow' if is_slow else '')
        return problem and f'the audit log {self._log.path} cannot be written: {problem}'

    def close(self, timeout_s: float = 2.0) -> int:
        """Write what is left, if the disk allows. Return how many records did not make it."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(timeout_s)
        return len(self._pending)

    def _run(self) -> None:
        while batch := self._next_batch():
            try:
                written = self._log.append([record for _, _, record in batch])
            except (OSError, LogInUseError) as error:
                self._error = getattr(error, 'strerror', None) or str(error)
                time.sleep(_RETRY_S)
                continue
            with self._changed:
                for _ in batch:
                    self._pending.popleft()
                self._error, self.synced = '', batch[-1][0]
            self._on_written(written)
        self._log.close()

    def _next_batch(self) -> list[tuple[int, float, Record]]:
        with self._changed:
            self._changed.wait_for(lambda: self._pending or self._closing)
            return list(islice(self._pending, _BATCH))
