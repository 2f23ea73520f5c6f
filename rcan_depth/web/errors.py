"""The bridge's error answers."""

from __future__ import annotations

from typing import Any

from aiohttp import web


class RefusalError(Exception):
    """A request that is answered with an error. The message never holds a token."""

    def __init__(self, status: int, message: str, **extra: Any) -> None:
        super().__init__(message)
        self.status = status
        self._extra = extra

    def response(self) -> web.Response:
        """Return the error in the form that RCAN clients expect."""
        body = {'error': str(self), 'code': f'HTTP_{self.status}', 'status': self.status}
        headers = {401: {'WWW-Authenticate': 'Bearer'}, 429: {'Retry-After': '1'}}.get(self.status)
        return web.json_response(body | self._extra, status=self.status, headers=headers)
