"""One HTTP connection, with the limits that apply before a request has been understood."""

from __future__ import annotations

import asyncio
import logging
from typing import Any

from aiohttp import web

from rcan_depth.web.errors import RefusalError

MAX_CONNECTIONS = 512
_MAX_UNANSWERED_BYTES = 512 << 10
_MAX_PIPELINED = 64

_log = logging.getLogger('rcan_bridge.http')


class Connection(web.RequestHandler):
    """Older aiohttp limits neither headers nor pipelining, and every release quotes bad input."""

    def __init__(self, server: web.Server, viewers: set[object]) -> None:
        self._http_server, self._viewers = server, viewers
        options: dict[str, Any] = {'access_log': None, 'auto_decompress': False}
        super().__init__(server, loop=asyncio.get_running_loop(), **options)
        self._unanswered_bytes = 0
        self._answered_body: Any = None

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
        """Cut off a client that only piles up input. The rest of a refused body is let drain."""
        if self._answered_body is None or self._answered_body.is_eof():
            self._unanswered_bytes += len(data)
        is_flood = self._unanswered_bytes > _MAX_UNANSWERED_BYTES
        if not is_flood:
            super().data_received(data)
        if self.transport and (is_flood or len(getattr(self, '_messages', ())) > _MAX_PIPELINED):
            self.transport.abort()

    async def finish_response(self, request: Any, *arguments: Any, **options: Any) -> Any:
        """Start counting afresh."""
        self._unanswered_bytes, self._answered_body = 0, request.content
        return await super().finish_response(request, *arguments, **options)

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """Answer and log without a word of the request."""
        super().handle_error(request, status, exc)  # raises if the answer is already under way
        if status >= 500:
            _log.error('an HTTP request failed with %s', type(exc).__name__)
        text = 'the request is not valid HTTP, or too long' if status < 500 else 'internal error'
        response = RefusalError(status, text).response()
        response.force_close()
        return response
