"""Holds processes to a share of a core, by stopping and continuing them in turn.

This runs as a process of its own, so that its turns end on time. It imports nothing large.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence

_PERIOD_S = 0.04


@contextlib.contextmanager
def throttled(pids: Sequence[int], share: float) -> Iterator[None]:
    """Let each process run for only this share of the time. It cannot save up what it leaves."""
    command = [sys.executable, '-S', __file__, str(share), *map(str, pids)]
    with subprocess.Popen(command, stdin=subprocess.PIPE):  # closing its input ends it
        yield


def _take_turns(share: float, pids: Sequence[int]) -> None:
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    try:
        while not select.select([sys.stdin], [], [], 0)[0]:
            for pid in pids:
                slot_end_s = time.monotonic() + _PERIOD_S / len(pids)
                os.kill(pid, signal.SIGCONT)
                time.sleep(share * _PERIOD_S)
                os.kill(pid, signal.SIGSTOP)
                time.sleep(max(slot_end_s - time.monotonic(), 0))
    finally:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


if __name__ == '__main__':
    _take_turns(float(sys.argv[1]), [int(pid) for pid in sys.argv[2:]])
