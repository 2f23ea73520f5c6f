"""The routes that stop and release the robot."""

from __future__ import annotations

import contextlib
import math
import uuid
from collections import deque
from collections.abc import Iterator
from typing import Any

from aiohttp import web

from rcan_depth.audit.clock import now_ms
from rcan_depth.errors import printable
from rcan_depth.gate.stops import OVERTAKEN
from rcan_depth.web.access.auth import Authenticator, Caller, ruri_matches
from rcan_depth.web.access.body import SHORT_TIMEOUT_S, Body
from rcan_depth.web.access.guard import Guard, Need
from rcan_depth.web.errors import RefusalError
from rcan_depth.web.gate_client import Fields, GateClient
from rcan_depth.web.json_store import JsonStore
from rcan_depth.web.robot import Robot
from rcan_depth.web.safety_message import reason_in, stop_in

_BODY_TIMEOUT_S = 2.0
_RESUME_WINDOW_MS = 10_000
_REMEMBERED_STOPS = 1024
_NOTE_FOR_ACTIVE_STOP = {
    'estop': 'the e-stop still stands, and only a clear ends it',
    'stop': 'a STOP still stands, and only a RESUME ends it',
}


class SafetyRoutes:
    """Relays stops and releases to the gate."""

    def __init__(
        self, robot: Robot, gate: GateClient, guard: Guard, authenticator: Authenticator
    ) -> None:
        self._reported_states = robot.reported_states
        self._gate = gate
        self._guard = guard
        self._redact = authenticator.redact
        self._ruri = authenticator.ruri
        self._resumes = JsonStore(robot.bridge_file('resumes'))
        self._stop_ids: deque[str] = deque(maxlen=_REMEMBERED_STOPS)
        self._newest_stop_ms = 0.0
        self._stops_arriving = 0

    async def stop(self, request: web.Request, caller: Caller) -> web.Response:
        """Latch the e-stop. If the body is bad or slow, the robot still stops, without a reason."""
        body = Body(request)
        self._stops_arriving += 1
        try:
            await body.read(SHORT_TIMEOUT_S)
        finally:  # older aiohttp cancels a handler whose caller has left
            self._stops_arriving -= 1
            stop = self._stop('estop', caller, body)
        await self._gate.confirm(stop)
        return web.json_response({'status': 'stopped'})

    async def clear(self, request: web.Request, caller: Caller) -> web.Response:
        """Clear the e-stop."""
        return _release_response(
            {'status': 'cleared'}, await self._release('clear', request, caller)
        )

    async def forget(self, request: web.Request, caller: Caller) -> web.Response:
        """Forget the remembered obstacles, if one of them is blocking the robot."""
        return _release_response(
            {'status': 'forgotten'}, await self._release('forget', request, caller)
        )

    async def rcan(self, request: web.Request, caller: Caller) -> web.Response:
        """Handle an RCAN SAFETY message. A stop is obeyed even if its other fields are invalid."""
        body, stops_before = Body(request), self._gate.stop_count
        try:
            await body.read(_BODY_TIMEOUT_S)
        finally:
            stop = self._stop(action, caller, body) if (action := stop_in(body)) else None
        if stop:
            self._note_stop(body.fields)
            await self._gate.confirm(stop)
            return web.json_response({'status': 'stopped', 'safety_event': action.upper()})
        if str(body.fields.get('safety_event')).upper() != 'RESUME' or body.fault:
            raise body.fault or RefusalError(400, 'safety_event must be STOP, ESTOP or RESUME')
        with self._checking_release('resume', caller, stops_before):
            self._guard.require(request, caller, Need.CONTROL)
            seen_ms, expires_ms = await self._release_times(body.fields)
            # The sender cannot have seen a stop that came after the RESUME was sent.
            seen_ms = min(seen_ms, self._accept_resume(body.fields), now_ms())
        reason = self._reason(body)
        standing = await self._gate.release('resume', caller.principal, reason, seen_ms, expires_ms)
        return _release_response({'status': 'resumed', 'safety_event': 'RESUME'}, standing)

    async def _release(self, action: str, request: web.Request, caller: Caller) -> list[Fields]:
        body = Body(request)
        with self._checking_release(action, caller, self._gate.stop_count):
            is_agent_clear = caller.is_agent and action == 'clear'
            self._guard.require(request, caller, Need.READ if is_agent_clear else Need.CONTROL)
            await body.read(_BODY_TIMEOUT_S)
            if body.fault:
                raise body.fault
            only = body.fields.get('only')
            if only is not None and (action, only) != ('clear', 'obstacle'):
                raise RefusalError(400, '"only" must be "obstacle", and applies only to a clear')
            if is_agent_clear:
                only = 'obstacle'
            times = await self._release_times(body.fields)
        return await self._gate.release(action, caller.principal, self._reason(body), *times, only)

    def _stop(self, action: str, caller: Caller, body: Body) -> Fields:
        identifier = ''
        if isinstance(given := body.fields.get('stop_id'), str) and given:
            identifier = str(
                uuid.uuid5(uuid.NAMESPACE_OID, ascii((caller.principal, action, given)))
            )
        return self._gate.stop(action, caller.principal, self._reason(body), identifier)

    def _reason(self, body: Body) -> str:
        return printable(self._redact(reason_in(body)))

    async def _release_times(self, message: dict[str, Any]) -> tuple[float, float]:
        """Return the time of the state that a release's sender saw, and when it expires."""
        seen_ms = expires_ms = math.inf
        if 'seen_ms' in message:
            seen_ms, expires_ms = self._reported_states.release_times(message['seen_ms'])
        if self._gate.pending:
            # A stop appears in the status shortly before it is on disk, so wait for that. Fix
            # `seen_ms` first, so that a stop that appears during the wait is not released.
            seen_ms = min(seen_ms, now_ms())
            await self._gate.wait_for_pending_stops()
        return seen_ms, expires_ms

    @contextlib.contextmanager
    def _checking_release(self, action: str, caller: Caller, stops_before: int) -> Iterator[None]:
        """Refuse a release if a stop arrived during the block, or is still pending.

        Any refusal, except for the rate limit, is sent to the gate for its audit log.
        """
        try:
            yield
            if self._stops_arriving or self._gate.stop_count != stops_before:
                raise RefusalError(409, OVERTAKEN)
            if self._gate.pending:
                raise RefusalError(409, 'a stop is waiting for safety_gate to record it')
        except RefusalError as refusal:
            if refusal.status != 429:
                self._gate.report_refusal(caller.principal, f'{action}: {refusal}')
            raise

    def _note_stop(self, message: dict[str, Any]) -> None:
        self._stop_ids.append(str(message.get('message_id'))[:64])
        sent_ms = message.get('timestamp_ms')
        if isinstance(sent_ms, int | float) and sent_ms > self._newest_stop_ms:
            # A stamp from the future must not hold back every later RESUME.
            self._newest_stop_ms = min(sent_ms, now_ms())

    def _accept_resume(self, message: dict[str, Any]) -> float:
        """Check that a RESUME is recent, unused and for this robot, and mark its id as used.

        Return the time at which it was sent.
        """
        identifier, sent_ms = message.get('message_id'), message.get('timestamp_ms')
        if not (isinstance(identifier, str) and 0 < len(identifier) <= 64):
            raise RefusalError(400, 'RESUME needs a message_id')
        if not isinstance(sent_ms, int | float):
            raise RefusalError(400, 'RESUME needs a timestamp_ms')
        if message.get('message_type', 6) != 6:
            raise RefusalError(400, 'a SAFETY message has message_type 6')
        if not ruri_matches(str(message.get('ruri', self._ruri)), self._ruri):
            raise RefusalError(400, 'this RESUME is for another robot')
        oldest_ms = now_ms() - _RESUME_WINDOW_MS
        if not oldest_ms < sent_ms < now_ms() + _RESUME_WINDOW_MS:
            raise RefusalError(409, 'RESUME needs a timestamp within 10 s of now')
        if sent_ms < self._newest_stop_ms:
            raise RefusalError(409, 'this RESUME is older than the last stop')
        used = self._resumes.entries
        if identifier in used or identifier in self._stop_ids:
            raise RefusalError(409, 'this message_id has been seen before')
        fresh = {i: ms for i, ms in used.items() if isinstance(ms, int | float) and ms >= oldest_ms}
        self._resumes.entries = fresh | {identifier: sent_ms}
        self._resumes.save()
        return sent_ms


def _release_response(answer: dict[str, Any], standing: list[Fields]) -> web.Response:
    """Build the response to a release, with a note about any stops that remain in force."""
    if standing:
        notes = {_NOTE_FOR_ACTIVE_STOP[stop['kind']] for stop in standing}
        answer |= {'note': '; '.join(sorted(notes)), 'stops': standing}
    return web.json_response(answer)
