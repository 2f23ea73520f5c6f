"""A small JSON object that is stored on disk, so that it survives a restart of the bridge."""

from __future__ import annotations

import json
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rcan_depth.audit import files


class JsonStore:
    """Writes on a thread of its own, so that a slow disk never holds up a stop."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer = ThreadPoolExecutor(1)
        self._write_due: Future[None] = Future()
        self.entries: dict[str, Any] = {}
        self.fault = ''
        self.is_damaged = False
        try:
            self.entries = dict(json.loads(path.read_bytes()))
        except FileNotFoundError:
            pass
        except OSError as error:
            self.fault = f'cannot read {path}: {error.strerror}'
        except (ValueError, TypeError):
            self.is_damaged = True

    def save(self) -> None:
        """Queue a write of the entries. If there are none, the file is deleted."""
        self._write_due.cancel()
        self._write_due = self._writer.submit(self._write, dict(self.entries))

    def _write(self, entries: dict[str, Any]) -> None:
        try:
            if entries:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                files.replace_atomically(self._path, json.dumps(entries).encode())
            else:
                self._path.unlink(missing_ok=True)
            self.fault = ''
        except OSError as error:
            self.fault = f'cannot write {self._path}: {error.strerror}'
