"""A file that is replaced whole, on a thread of its own. Only the newest content counts."""

from __future__ import annotations

import contextlib
import errno
import os
import threading
from collections.abc import Callable
from pathlib import Path

from rcan_depth.audit import files

_RETRY_S = 5.0

Content = Callable[[], bytes] | None  # None deletes the file


class LatestFile:
    """Writes the newest content in the background.

    With `is_lasting`, each write is synced to disk. Without it, the file's folder must belong to
    this user.
    """

    def __init__(self, path: Path, *, is_lasting: bool) -> None:
        self.path = path
        self.fault = ''
        self._is_lasting = is_lasting
        self._changed = threading.Condition()
        self._content: Content = None
        self._asked = self._tried = 0
        self._thread = threading.Thread(target=self._run, name='kept', daemon=True)

    def read(self, max_bytes: int) -> bytes:
        """Return what it holds, or raise OSError."""
        self.path.stat()
        self._check_folder()
        if not self.path.is_file():
            raise OSError(errno.EINVAL, 'Not a regular file')
        with self.path.open('rb') as file:
            return file.read(max_bytes)

    def replace(self, content: Content) -> None:
        """Queue new content, replacing any that is still queued. It is built on the thread."""
        with self._changed:
            if not self._asked:
                self._thread.start()
            self._content, self._asked = content, self._asked + 1
            self._changed.notify_all()

    def flush(self, timeout_s: float) -> bool:
        """Wait for the newest content, and say whether it was written."""
        with self._changed:
            is_done = self._changed.wait_for(lambda: self._tried == self._asked, timeout_s)
        return is_done and not self.fault

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._tried != self._asked, _RETRY_S if self.fault else None
                )
                content, asked = self._content, self._asked
            try:
                self._write(content)
                self.fault = ''
            except OSError as error:
                self.fault = error.strerror or str(error)
                if not self._is_lasting:  # delete it, or an old map would be taken for the newest
                    with contextlib.suppress(OSError):
                        self._write(None)
            with self._changed:
                self._tried = asked
                self._changed.notify_all()

    def _write(self, content: Content) -> None:
        if content is not None:
            self.path.parent.mkdir(0o700, exist_ok=True)
            self._check_folder()
            files.replace_atomically(self.path, content(), is_lasting=self._is_lasting)
            return
        self.path.unlink(missing_ok=True)
        if self._is_lasting:
            files.sync(self.path.parent)

    def _check_folder(self) -> None:
        if not self._is_lasting and self.path.parent.lstat().st_uid != os.getuid():
            raise OSError(errno.EPERM, "Its folder is another user's")
