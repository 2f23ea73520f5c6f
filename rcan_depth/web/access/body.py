"""Reads a request's body, with limits on its size and on the time taken."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from aiohttp import web

from rcan_depth.web.errors import RefusalError

MAX_BODY_BYTES = 16_384
SHORT_TIMEOUT_S = 0.1


class Body:
    """A request's body. Partial data is kept, because it may already contain a stop request."""

    def __init__(self, request: web.Request) -> None:
        self._request = request
        self.data = b''
        self.fields: dict[str, Any] = {}
        self.fault: RefusalError | None = None

    async def read(self, timeout_s: float) -> None:
        """Read the body and set `fields`. If the body is bad or late, set `fault`."""
        content = self._request.content
        is_too_large = (self._request.content_length or 0) > MAX_BODY_BYTES
        try:
            # Read a complete body without yielding to the event loop. Otherwise it would be lost if
            # the client disconnected meanwhile.
            if content.is_eof():
                await self._read_bytes()
            else:
                await asyncio.wait_for(
                    self._read_bytes(), SHORT_TIMEOUT_S if is_too_large else timeout_s
                )
            fields = json.loads(self.data.decode('utf-8-sig', 'replace') or '{}', strict=False)
            if isinstance(fields, dict):
                self.fields = fields
            else:
                self.fault = RefusalError(400, 'the body must be a JSON object')
        except asyncio.TimeoutError:
            self.fault = RefusalError(408, 'the body did not arrive in time')
        except (ValueError, RecursionError, ConnectionError, web.RequestPayloadError):
            self.fault = RefusalError(400, 'the body is not JSON')
        if is_too_large or len(self.data) > MAX_BODY_BYTES:
            self.fault = RefusalError(413, f'the body may have at most {MAX_BODY_BYTES} bytes')

    async def _read_bytes(self) -> None:
        content = self._request.content
        while len(self.data) <= MAX_BODY_BYTES and not content.at_eof():
            self.data += await content.read(MAX_BODY_BYTES + 1 - len(self.data))
