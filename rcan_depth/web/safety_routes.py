"""The routes that stop the robot and let it go again."""

from __future__ import annotations

import asyncio
import contextlib
import json
from collections import deque
from collections.abc import Iterator
from typing import Any

from aiohttp import web

from rcan_depth.errors import printable
from rcan_depth.records.clock import now_ms
from rcan_depth.safety.verdict import Request
from rcan_depth.web.auth import Authenticator, Caller, addresses
from rcan_depth.web.errors import RefusalError
from rcan_depth.web.gate_client import GateClient
from rcan_depth.web.guard import Guard, Need

MAX_BODY_BYTES = 16_384
_BODY_TIMEOUT_S = 2.0
_STOP_BODY_TIMEOUT_S = 0.1
_RESUME_WINDOW_MS = 10_000
_REMEMBERED_STOPS = 1024


class SafetyRoutes:
    """Relays stops and releases to the gate."""

    def __init__(self, gate: GateClient, guard: Guard, authenticator: Authenticator) -> None:
        self._gate = gate
        self._guard = guard
        self._redact = authenticator.redact
        self._ruri = authenticator.ruri
        self._stops = 0
        self._resume_ids: dict[str, float] = {}
        self._stop_ids: deque[str] = deque(maxlen=_REMEMBERED_STOPS)
        self._newest_stop_ms = 0.0

    async def stop(self, request: web.Request, caller: Caller) -> web.Response:
        """Latch the e-stop. A bad or slow body loses its reason, but never the stop."""
        self._stops += 1
        body: dict[str, Any] = {}
        with contextlib.suppress(RefusalError):
            body = await _json_body(request, _STOP_BODY_TIMEOUT_S)
        await self._ask('estop', caller, body)
        return web.json_response({'status': 'stopped'})

    async def clear(self, request: web.Request, caller: Caller) -> web.Response:
        """Clear the e-stop."""
        with self._screening('clear', caller, self._stops):
            self._guard.require(request, caller, Need.CONTROL)
            body = await _json_body(request, _BODY_TIMEOUT_S)
        await self._ask('clear', caller, body)
        return web.json_response({'status': 'cleared'})

    async def rcan(self, request: web.Request, caller: Caller) -> web.Response:
        """Obey an RCAN SAFETY message. A stop needs nothing but its `safety_event`."""
        stops_before = self._stops
        message = await _json_body(request, _BODY_TIMEOUT_S)
        event = str(message.get('safety_event')).upper()
        if event in {'STOP', 'ESTOP'}:
            self._note_stop(message)
        elif event == 'RESUME':
            with self._screening('resume', caller, stops_before):
                self._guard.require(request, caller, Need.CONTROL)
                self._check_resume(message)
        else:
            raise RefusalError(400, 'safety_event must be STOP, ESTOP or RESUME')
        await self._ask(event.lower(), caller, message)
        status = 'resumed' if event == 'RESUME' else 'stopped'
        return web.json_response({'status': status, 'safety_event': event})

    async def _ask(self, action: str, caller: Caller, body: dict[str, Any]) -> None:
        reason = body['reason'] if isinstance(body.get('reason'), str) else ''
        await self._gate.ask(action, Request(caller.principal, printable(self._redact(reason))))

    @contextlib.contextmanager
    def _screening(self, action: str, caller: Caller, stops_before: int) -> Iterator[None]:
        """Refuse a release that a stop has overtaken, and have the gate audit any refusal."""
        try:
            yield
            if self._stops != stops_before:
                raise RefusalError(409, 'a new stop came first')
        except RefusalError as refusal:
            if refusal.status != 429:
                self._gate.report_refusal(Request(caller.principal, f'{action}: {refusal}'))
            raise

    def _note_stop(self, message: dict[str, Any]) -> None:
        self._stops += 1
        self._stop_ids.append(str(message.get('message_id'))[:64])
        sent_ms = message.get('timestamp_ms')
        if isinstance(sent_ms, int | float) and sent_ms > self._newest_stop_ms:
            # A stamp from the future must not hold back every later RESUME.
            self._newest_stop_ms = min(sent_ms, now_ms())

    def _check_resume(self, message: dict[str, Any]) -> None:
        identifier, sent_ms = message.get('message_id'), message.get('timestamp_ms')
        if not (isinstance(identifier, str) and 0 < len(identifier) <= 64):
            raise RefusalError(400, 'RESUME needs a message_id')
        if not isinstance(sent_ms, int | float):
            raise RefusalError(400, 'RESUME needs a timestamp_ms')
        if message.get('message_type', 6) != 6:
            raise RefusalError(400, 'a SAFETY message has message_type 6')
        if not addresses(str(message.get('ruri', self._ruri)), self._ruri):
            raise RefusalError(400, 'this RESUME is for another robot')
        oldest_ms = now_ms() - _RESUME_WINDOW_MS
        if not oldest_ms < sent_ms < now_ms() + _RESUME_WINDOW_MS:
            raise RefusalError(409, 'RESUME needs a timestamp within 10 s of now')
        if sent_ms < self._newest_stop_ms:
            raise RefusalError(409, 'this RESUME is older than the last stop')
        self._resume_ids = {i: ms for i, ms in self._resume_ids.items() if ms >= oldest_ms}
        if identifier in self._resume_ids or identifier in self._stop_ids:
            raise RefusalError(409, 'this message_id has been seen before')
        self._resume_ids[identifier] = sent_ms


async def _json_body(request: web.Request, timeout_s: float) -> dict[str, Any]:
    if not request.body_exists:
        return {}
    too_large = RefusalError(413, f'the body may have at most {MAX_BODY_BYTES} bytes')
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise too_large
    try:
        # A body that is all here is read without yielding, or its sender's leaving would lose it.
        read = request.read()
        data = await (read if request.content.is_eof() else asyncio.wait_for(read, timeout_s))
        body = json.loads(data.decode('utf-8-sig', 'replace') or '{}', strict=False)
    except web.HTTPRequestEntityTooLarge as error:
        raise too_large from error
    except asyncio.TimeoutError as error:
        raise RefusalError(408, 'the body did not arrive in time') from error
    except (ValueError, RecursionError, ConnectionError, web.RequestPayloadError) as error:
        raise RefusalError(400, 'the body is not JSON') from error
    if not isinstance(body, dict):
        raise RefusalError(400, 'the body must be a JSON object')
    return body
