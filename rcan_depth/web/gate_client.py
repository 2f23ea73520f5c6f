"""Asks the gate, over `safety/request`, and waits for its answer."""

from __future__ import annotations

import asyncio
import contextlib
import json
import uuid
from collections.abc import Callable

from rcan_depth.records.clock import now_ms
from rcan_depth.safety.inputs import REFUSED
from rcan_depth.safety.verdict import Request
from rcan_depth.web.errors import RefusalError

_TIMEOUT_S = 2.0
_STOP_ATTEMPTS = 5
# The gate may take a second to sync a release, which must not land after the caller has a 503.
_RELEASE_EXPIRES_MS = 750


class GateClient:
    """Relays requests with the caller's identity. The gate decides and audits."""

    def __init__(self, publish: Callable[[str], None]) -> None:
        self._publish = publish
        self._waiting: dict[str, asyncio.Future[tuple[bool, str]]] = {}

    async def ask(self, action: str, request: Request) -> None:
        """Return once the gate has agreed. Its refusal is a 409, and its silence a 503."""
        identifier = str(uuid.uuid4())
        fields: dict[str, object] = {'id': identifier, 'action': action, **request._asdict()}
        is_stop = action in {'estop', 'stop'}
        if not is_stop:
            fields['expires_ms'] = now_ms() + _RELEASE_EXPIRES_MS
        answer = self._waiting[identifier] = asyncio.get_running_loop().create_future()
        try:
            attempts = _STOP_ATTEMPTS if is_stop else 1
            for _ in range(attempts):
                self._publish(json.dumps(fields))
                await asyncio.wait([answer], timeout=_TIMEOUT_S / attempts)
                if answer.done():
                    break
            else:
                raise RefusalError(503, f'safety_gate did not confirm the {action}')
        finally:
            del self._waiting[identifier]
        ok, reason = answer.result()
        if not ok:
            raise RefusalError(409, reason)

    def report_refusal(self, request: Request) -> None:
        """Have the gate record a release that the bridge itself refused."""
        self._publish(json.dumps({'action': REFUSED, **request._asdict()}))

    def on_reply(self, text: str) -> None:
        """Take in a message from `safety/reply`, which may be meant for another client."""
        with contextlib.suppress(ValueError, LookupError, TypeError, asyncio.InvalidStateError):
            reply = json.loads(text)
            self._waiting[reply['id']].set_result((reply['ok'] is True, str(reply['reason'])))
