"""A client of a video or telemetry stream. It is sent new data only once it has taken the old."""

from __future__ import annotations

import fcntl
import socket
import struct
import time

from aiohttp import web

from rcan_depth.web.access.auth import Caller

_SIOCOUTQNSD = 0x894B  # Linux: bytes that the socket has not yet sent
_STALL_LIMIT_S = 60.0


class Viewer:
    """Tracks whether a connection has sent all the data that was written to it."""

    def __init__(self, request: web.Request, caller: Caller) -> None:
        self._transport = request.transport
        self._expires_s = caller.expires_s
        self._drained_s = time.monotonic()

    @property
    def is_present(self) -> bool:
        """Whether the client is connected, still reading, and its token still valid."""
        return (
            self._transport is not None
            and not self._transport.is_closing()
            and time.monotonic() - self._drained_s < _STALL_LIMIT_S
            and time.time() < self._expires_s
        )

    def is_drained(self) -> bool:
        """Whether no unsent data is waiting, in this process or in the kernel."""
        if self._transport is None or self._transport.get_write_buffer_size():
            return False
        return not _unsent_bytes(self._transport.get_extra_info('socket'))

    def note_drained(self) -> None:
        """Record that the client has kept up, which restarts the stall timeout."""
        self._drained_s = time.monotonic()

    def drop_if_stalled(self) -> None:
        """Abort the connection if data is still unsent, since a normal close would wait for it."""
        if self._transport and not self.is_drained():
            self._transport.abort()


def _unsent_bytes(connection: socket.socket) -> int:
    try:
        return int(struct.unpack('i', fcntl.ioctl(connection.fileno(), _SIOCOUTQNSD, bytes(4)))[0])
    except (OSError, ValueError):
        return 0
