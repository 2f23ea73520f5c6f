"""Runs jobs on all the cores, and shows their progress."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from rcan_depth.errors import InputError

T = TypeVar('T')
# A job receives a callback, to which it reports its progress from 0 to 1.
Job = Callable[[Callable[[float], None]], T]

_REFRESH_S = 0.2
_LOGGED_EVERY_S = 5.0  # used when stderr is not a terminal
_shares_done: Any = None


def run_jobs(jobs: Sequence[Job[T]], title: str) -> list[T]:
    """Return each job's result, in order. Jobs must be picklable."""
    context = multiprocessing.get_context('spawn')
    shares_done = context.RawArray('d', len(jobs))
    workers = min(len(jobs), len(os.sched_getaffinity(0)))
    pool = ProcessPoolExecutor(workers, context, _start_worker, (shares_done,))
    progress = _Progress(title)
    try:
        futures = [pool.submit(_run, job, index) for index, job in enumerate(jobs)]
        while wait(futures, _REFRESH_S).not_done:
            progress.show(sum(shares_done) / len(jobs))
        return [future.result() for future in futures]
    except BrokenProcessPool as error:
        raise InputError('a worker process was killed, perhaps for lack of memory') from error
    except KeyboardInterrupt:
        for worker in multiprocessing.active_children():
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        progress.clear()


class _Progress:
    """Shows progress: one updating line on a terminal, and otherwise a new line every 5 s."""

    def __init__(self, title: str) -> None:
        self._title, self._is_terminal = title, sys.stderr.isatty()
        self._logged_s = time.monotonic()
        if not self._is_terminal:
            print(title, file=sys.stderr, flush=True)

    def show(self, share: float) -> None:
        line = f'{self._title}: {share:.0%}'
        if self._is_terminal:
            print(f'\r{line}', end='', file=sys.stderr, flush=True)
        elif time.monotonic() - self._logged_s >= _LOGGED_EVERY_S:
            self._logged_s = time.monotonic()
            print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._is_terminal:
            print('\r\x1b[K', end='', file=sys.stderr, flush=True)


def _start_worker(shares_done: Any) -> None:
    global _shares_done  # noqa: PLW0603  # shared memory can reach a worker only as it starts
    _shares_done = shares_done
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles Ctrl-C


def _run(job: Job[T], index: int) -> T:
    def note_progress(share: float) -> None:
        _shares_done[index] = min(share, 1.0)

    result = job(note_progress)
    note_progress(1.0)
    return result
