"""Starts a node of the demo again when it dies, as `ros2 launch` does."""

from __future__ import annotations

import sys
import time
from pathlib import Path

from rcan_depth.bringup.processes import NodeProcesses
from rcan_depth.errors import InputError, printable

_RESPAWN_DELAY_S = 1.0


class RespawningNode:
    """A node process that is restarted when it dies.

    If the node refused its parameters or its port, a restart would fail too, so `check` raises the
    error instead.
    """

    def __init__(self, log_folder: Path, name: str, *arguments: str) -> None:
        self._name, self._arguments = name, arguments
        self._process = NodeProcesses(log_folder)
        self._process.start(name, *arguments)
        self._respawn_s: float | None = None

    def check(self) -> None:
        """Notice if the node has died, and start it again when that is due."""
        if self._respawn_s is None:
            try:
                self._process.check()
            except InputError as ending:
                if str(ending).startswith(f'{self._name}: '):
                    raise
                print(f'\n{printable(ending)}\nStarting it again.', file=sys.stderr, flush=True)
                self._respawn_s = time.monotonic() + _RESPAWN_DELAY_S
        elif time.monotonic() >= self._respawn_s:
            self._process.start(self._name, *self._arguments)
            self._respawn_s = None

    def close(self) -> None:
        """End the node, and wait for it."""
        self._process.close()
