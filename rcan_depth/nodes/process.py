"""How a node's process is started, and asked to end. Both come before ROS is imported."""

import ctypes
import gc
import signal
import sys


def node_command(name: str, *arguments: str) -> list[str]:
    """Return the command that runs a node with this Python, wherever its scripts were put."""
    return [sys.executable, '-m', 'rcan_depth.bringup.executables', name, *arguments]


def return_memory() -> None:
    """Return freed memory to the system now. The nodes' allocator settings delay that."""
    if malloc_trim := getattr(ctypes.CDLL(None), 'malloc_trim', None):
        malloc_trim(0)


def freeze_start_up_objects() -> None:
    """Exclude the objects made at start-up from garbage collection. Call this before spinning.

    A full collection would otherwise walk every imported module, and stall a small computer for
    tenths of a second.
    """
    gc.collect()
    gc.freeze()
    return_memory()


class Interrupt:
    """Notes SIGINT and SIGTERM, so that a node can finish its work and shut down cleanly."""

    def __init__(self) -> None:
        self.requested = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)

    def _note(self, *_: object) -> None:
        self.requested = True

    @staticmethod
    def ignore_further() -> None:
        """Outlive the second SIGINT that launch can send while Python is shutting down."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
