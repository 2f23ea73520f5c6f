"""Runs the nodes as child processes, for where there is no `ros2 launch`."""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
from pathlib import Path

from rcan_depth.errors import InputError
from rcan_depth.nodes.process import node_command

_PR_SET_PDEATHSIG = 1
_GRACE_S = 5.0


class NodeProcesses:
    """Child processes for the nodes. They end when this process does, even if it is killed."""

    def __init__(self, log_folder: Path) -> None:
        self._log_folder = log_folder
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, *arguments: str) -> None:
        """Start a node. Call this before starting any thread."""
        prctl = ctypes.CDLL(None).prctl
        with (self._log_folder / f'{name}.log').open('wb') as log:
            self._processes[name] = subprocess.Popen(
                node_command(name, *arguments),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {'ROS_LOG_DIR': str(self._log_folder)},
                start_new_session=True,  # Ctrl-C reaches the parent alone, which ends them in order
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM)),  # noqa: PLW1509
            )

    def check(self) -> None:
        """Raise InputError if a node has exited, with the last line of its log."""
        for name, process in self._processes.items():
            if process.poll() is not None:
                lines = (self._log_folder / f'{name}.log').read_text(errors='replace').splitlines()
                last = lines[-1] if lines else ''
                is_refusal = last.startswith(f'{name}: ')
                raise InputError(
                    last if is_refusal else f'{name} ended with {process.returncode}: {last}'
                )

    def close(self) -> None:
        """End every node, and wait for it."""
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            try:
                process.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
