"""Asks the gate, over `safety/request`. A stop is never given up; a release is never late."""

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
# Well short of the timeout: once its caller has a 503, a release can no longer act.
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
        """The stops that the gate has not yet recorded. Any thread may ask."""
        return list(self._stop_store.entries.values())

    def problems(self) -> list[str]:
        """Say if a stop would not outlive this process. Any thread may ask."""
        return [self._stop_store.fault] if self._stop_store.fault else []

    def stop(self, action: str, principal: str, reason: str, identifier: str = '') -> Fields:
        """Send a stop, and keep it until the gate has recorded it, whatever its caller does."""
        request = _request(action, principal, reason, identifier)
        stops = self._stop_store.entries
        # A caller's retry keeps the time of its first try.
        request['sent_ms'] = stops.get(request['id'], {}).get('sent_ms', now_ms())
        self._send(request)
        self.stop_count += 1
        same_action = [key for key, stop in stops.items() if stop['action'] == action]
        if len(same_action) >= _MAX_PENDING_PER_ACTION:
            del stops[same_action[-1]]  # the first ones say why, and the newest stops just as well
        stops[request['id']] = request
        self._stop_store.save()
        return request

    async def confirm(self, stop: Fields) -> None:
        """Return once the gate has obeyed a stop. Its silence is a 503."""
        if not await self._reply_to(stop):
            late = f'safety_gate did not confirm the {stop["action"]}; it is kept and sent again'
            raise RefusalError(503, late, kept=True)

    async def wait_for_pending_stops(self) -> None:
        """Give the gate a moment to record the pending stops."""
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
        """Return the stops that still stand. The gate's refusal is a 409, its silence a 503."""
        request = _request(action, principal, reason)
        if only:
            request['only'] = only
        request['expires_ms'] = min(expires_ms, now_ms() + _RELEASE_EXPIRES_MS)
        # If only a repeat gets through, it still ends no stop that came in between.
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
        """Run for as long as the bridge does."""
        while True:
            for stop in self.pending:
                self._send(stop)
            await asyncio.sleep(_RESEND_S)

    def on_reply(self, text: str) -> None:
        """Take in a message from `safety/reply`, which may be meant for another client."""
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
                if identifier not in self._stop_store.entries:  # those are sent again anyway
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
