"""Sends stops and releases to the gate, on `safety/request`.

A stop is sent repeatedly until the gate has recorded it. A release expires, so it cannot take
effect late.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import uuid
from collections.abc import Callable
from typing import Any

from rcan_depth.audit.clock import now_ms
from rcan_depth.gate.inputs import REFUSED
from rcan_depth.web.errors import RefusalError
from rcan_depth.web.json_store import JsonStore

Fields = dict[str, Any]

_TIMEOUT_S = 2.0
_RESEND_S = 0.25
_SETTLE_S, _POLL_S = 0.5, 0.01
# Well below `_TIMEOUT_S`, so that a release cannot take effect after its caller has received a 503.
_RELEASE_EXPIRES_MS = 1500
_MAX_PENDING_PER_ACTION = 32


class GateClient:
    """Relays requests with the caller's identity. The gate decides and audits."""

    def __init__(self, publish: Callable[[str], None], stop_store: JsonStore) -> None:
        self._publish = publish
        self._stop_store = stop_store
        self._waiting: dict[str, asyncio.Future[Fields]] = {}
        self.stop_count = 0
        if stop_store.is_damaged or not all(map(_is_stop, stop_store.entries.values())):
            stop_store.entries.clear()
            self.stop('estop', 'rcan_bridge', 'its file of unconfirmed stops was damaged')

    @property
    def pending(self) -> list[Fields]:
        """The stops that the gate has not yet recorded. Thread-safe."""
        return list(self._stop_store.entries.values())

    def problems(self) -> list[str]:
        """Report any failure to read or write the file of pending stops. Thread-safe."""
        return [self._stop_store.fault] if self._stop_store.fault else []

    def stop(self, action: str, principal: str, reason: str, identifier: str = '') -> Fields:
        """Send a stop, and store it until the gate has recorded it, even if the caller leaves."""
        request = _request(action, principal, reason, identifier)
        stops = self._stop_store.entries
        # A caller's retry keeps the time of its first try.
        request['sent_ms'] = stops.get(request['id'], {}).get('sent_ms', now_ms())
        self._send(request)
        self.stop_count += 1
        same_action = [key for key, stop in stops.items() if stop['action'] == action]
        if len(same_action) >= _MAX_PENDING_PER_ACTION:
            # Keep the oldest, which give the original reason; the new stop replaces the latest one.
            del stops[same_action[-1]]
        stops[request['id']] = request
        self._stop_store.save()
        return request

    async def confirm(self, stop: Fields) -> None:
        """Wait until the gate has obeyed a stop. Raise a 503 if it does not reply."""
        if not await self._reply_to(stop):
            late = f'safety_gate did not confirm the {stop["action"]}; it is kept and sent again'
            raise RefusalError(503, late, kept=True)

    async def wait_for_pending_stops(self) -> None:
        """Wait up to `_SETTLE_S` for the gate to record the pending stops."""
        for _ in range(round(_SETTLE_S / _POLL_S)):
            if not self.pending:
                return
            await asyncio.sleep(_POLL_S)

    async def release(
        self,
        action: str,
        principal: str,
        reason: str,
        seen_ms: float,
        expires_ms: float,
        only: str | None = None,
    ) -> list[Fields]:
        """Request a release, and return the stops that remain in force.

        Raise a 409 if the gate refuses, or a 503 if it does not reply.
        """
        request = _request(action, principal, reason)
        if only:
            request['only'] = only
        request['expires_ms'] = min(expires_ms, now_ms() + _RELEASE_EXPIRES_MS)
        # Fix the time now, so that a resent copy cannot release a stop that arrives in between.
        request['seen_ms'] = min(seen_ms, now_ms())
        self._send(request)
        if not (reply := await self._reply_to(request)):
            raise RefusalError(503, f'safety_gate did not confirm the {action}, which has expired')
        if reply.get('ok') is not True:
            raise RefusalError(409, str(reply.get('reason')))
        return list(reply.get('stops') or ())

    def report_refusal(self, principal: str, reason: str) -> None:
        """Have the gate record a release that the bridge itself refused."""
        self._send(_request(REFUSED, principal, reason))

    async def resend_stops(self) -> None:
        """Resend the pending stops periodically, until the task is cancelled."""
        while True:
            for stop in self.pending:
                self._send(stop)
            await asyncio.sleep(_RESEND_S)

    def on_reply(self, text: str) -> None:
        """Handle a message from `safety/reply`, which may be meant for another client."""
        with contextlib.suppress(ValueError, LookupError, TypeError, asyncio.InvalidStateError):
            reply = json.loads(text)
            identifier = reply['id']
            if reply.get('recorded') is True and self._stop_store.entries.pop(identifier, None):
                self._stop_store.save()
            self._waiting[identifier].set_result(reply)

    async def _reply_to(self, request: Fields) -> Fields | None:
        identifier = request['id']
        # A caller's retry waits for the same reply as its first try.
        answer = self._waiting.setdefault(identifier, asyncio.get_running_loop().create_future())
        try:
            for _ in range(round(_TIMEOUT_S / _RESEND_S)):
                await asyncio.wait([answer], timeout=_RESEND_S)
                if answer.done():
                    return answer.result()
                # `resend_stops` already resends pending stops.
                if identifier not in self._stop_store.entries:
                    self._send(request)
            return None
        finally:
            self._waiting.pop(identifier, None)

    def _send(self, request: Fields) -> None:
        self._publish(json.dumps(request))


def _request(action: str, principal: str, reason: str, identifier: str = '') -> Fields:
    identifier = identifier or str(uuid.uuid4())
    return {'id': identifier, 'action': action, 'principal': principal, 'reason': reason}


def _is_stop(entry: Any) -> bool:
    return isinstance(entry, dict) and 'id' in entry and entry.get('action') in ('estop', 'stop')
