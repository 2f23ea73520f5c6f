"""One HTTP connection, with the limits that apply before a request has been parsed."""

from __future__ import annotations

import asyncio
import logging
import re
from typing import Any

from aiohttp import web

from rcan_depth.web.errors import RefusalError

MAX_CONNECTIONS = 512
_MAX_UNANSWERED_BYTES = 512 << 10
_MAX_UNANSWERED_REQUESTS = 512
_REQUEST_LINE_END = re.compile(rb' HTTP/\d\.\d\r?\n')

_log = logging.getLogger('rcan_bridge.http')


class Connection(web.RequestHandler):
    """Adds protection that aiohttp lacks.

    Older releases limit neither header size nor pipelined requests. Every release repeats bad input
    in its error messages, which could reveal a token.
    """

    def __init__(self, server: web.Server, viewers: set[object]) -> None:
        self._http_server, self._viewers = server, viewers
        options: dict[str, Any] = {'access_log': None, 'auto_decompress': False}
        super().__init__(server, loop=asyncio.get_running_loop(), **options)
        self._unanswered_bytes = self._unanswered_requests = 0
        self._body: Any = None

    def begin_request(self, request: web.Request) -> None:
        """Record that a request is now being handled. aiohttp itself limits the body's buffer."""
        self._unanswered_bytes, self._body = 0, request.content
        self._unanswered_requests = max(0, self._unanswered_requests - 1)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        """Drop the oldest connections at the limit, since the newest may carry a stop."""
        super().connection_made(transport)
        if len(connections := self._http_server.connections) > MAX_CONNECTIONS:
            alive = [
                c.transport for c in connections if c.transport and not c.transport.is_closing()
            ]
            surplus = max(0, len(alive) - MAX_CONNECTIONS)
            for oldest in [each for each in alive if each not in self._viewers][:surplus]:
                oldest.abort()

    def data_received(self, data: bytes) -> None:
        """Disconnect a client that sends too much unanswered input.

        Body bytes are not counted, so that a client can finish sending a body that was refused.
        """
        if self._body is None or self._body.is_eof():
            self._unanswered_bytes += len(data)
        self._unanswered_requests += len(_REQUEST_LINE_END.findall(data))
        if (
            self._unanswered_bytes <= _MAX_UNANSWERED_BYTES
            and self._unanswered_requests <= _MAX_UNANSWERED_REQUESTS
        ):
            super().data_received(data)
        elif self.transport:
            self.transport.abort()

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """Send and log an error, without quoting any part of the request."""
        super().handle_error(request, status, exc)  # raises if the answer is already under way
        if status >= 500:
            _log.error('an HTTP request failed with %s', type(exc).__name__)
        text = 'the request is not valid HTTP, or too long' if status < 500 else 'internal error'
        response = RefusalError(status, text).response()
        response.force_close()
        return response
