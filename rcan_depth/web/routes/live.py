"""The routes that send what is happening now: a picture, the surroundings, video, telemetry."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator

from aiohttp import web

from rcan_depth.web import reports
from rcan_depth.web.access.auth import Caller
from rcan_depth.web.errors import RefusalError
from rcan_depth.web.robot import STATE_TIMEOUT_S, Robot
from rcan_depth.web.stream import Item, Stream
from rcan_depth.web.viewer import Viewer

_POLL_S = 0.1
# Topics are subscribed to on demand, and the overlay may be throttled to one image in two seconds.
_SNAPSHOT_WAIT_S = 3.0
_WRITE_TIMEOUT_S = 60.0
_DEFAULT_HZ, _MIN_HZ, _MAX_HZ = 5.0, 0.5, 20.0


class LiveRoutes:
    """Every client is given the newest item when it is ready for one; nothing is queued."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.viewers: set[object] = set()
        self.is_closing = False

    async def frame(self, request: web.Request, caller: Caller) -> web.Response:
        """Send one fresh overlay."""
        timeout_s = self._robot.settings.depth_timeout_s
        return await self._send_snapshot(
            request, self._robot.view, 'image/jpeg', timeout_s, self._check_view
        )

    async def surroundings(self, request: web.Request, caller: Caller) -> web.Response:
        """Send the gate's fresh view from above."""
        stream = self._robot.surroundings

        def check() -> None:
            why = stream.why_silent() if stream.link.local else self._robot.why_no_gate()
            if why:
                raise RefusalError(503, why, available=False)

        return await self._send_snapshot(
            request, stream, 'application/json', STATE_TIMEOUT_S, check
        )

    async def video(self, request: web.Request, caller: Caller) -> web.StreamResponse:
        """Send overlays as MJPEG. The stream stays open if the camera pauses."""
        self._check_view()
        content_type = 'multipart/x-mixed-replace; boundary=frame'
        response = web.StreamResponse(
            headers={'Content-Type': content_type, 'X-Accel-Buffering': 'no'}
        )
        with self._register_viewer(request, caller) as viewer:
            await response.prepare(request)
            sent = None
            while viewer.is_present and not self.is_closing:
                item = self._fresh_overlay()
                if is_drained := viewer.is_drained():
                    viewer.note_drained()
                if is_drained and item and item is not sent:
                    sent = item
                    await asyncio.wait_for(response.write(_mjpeg_part(item)), _WRITE_TIMEOUT_S)
                else:
                    await self._robot.view.wait_for_change(_POLL_S * 2)
        return response

    async def telemetry(self, request: web.Request, caller: Caller) -> web.StreamResponse:
        """Send RCAN §13 telemetry."""
        period_s = 1 / _rate_hz(request)
        socket = web.WebSocketResponse(max_msg_size=1024, compress=False, timeout=1)
        is_upgrade = False
        with contextlib.suppress(ValueError):  # its headers may not be ASCII
            is_upgrade = socket.can_prepare(request).ok
        if not is_upgrade:
            raise RefusalError(400, 'this route needs a WebSocket upgrade')
        with self._register_viewer(request, caller) as viewer:
            await socket.prepare(request)
            listener = asyncio.create_task(_listen_for_close(socket))
            try:
                await self._robot.wait_for_free_directions()
                due_s = time.monotonic()
                while viewer.is_present and not self.is_closing and not listener.done():
                    for stream in (self._robot.obstacles, self._robot.pose, self._robot.state):
                        stream.mark_wanted()
                    if viewer.is_drained():
                        viewer.note_drained()
                        await socket.send_json(reports.telemetry(self._robot))
                    due_s = max(due_s + period_s, time.monotonic())
                    await asyncio.wait([listener], timeout=due_s - time.monotonic())
            finally:
                listener.cancel()
        return socket

    async def _send_snapshot(
        self,
        request: web.Request,
        stream: Stream,
        content_type: str,
        timeout_s: float,
        check: Callable[[], None],
    ) -> web.Response:
        deadline_s = (
            time.monotonic() + _SNAPSHOT_WAIT_S + stream.link.delay_s + stream.link.jitter_s
        )
        while True:
            check()
            stream.mark_wanted()
            if item := stream.fresh(timeout_s):
                age_s = time.monotonic() - item.captured_s
                headers = {'X-Timestamp': _seconds(item), 'X-Age': f'{age_s:.3f}'}
                return web.Response(body=item.value, content_type=content_type, headers=headers)
            if time.monotonic() > deadline_s or self.is_closing or not request.transport:
                raise RefusalError(503, stream.why_silent(), available=False)
            await stream.wait_for_change(_POLL_S)

    def _check_view(self) -> None:
        view = self._robot.view
        why = view.why_silent() if view.link.local else self._robot.why_no_depth()
        if why:
            raise RefusalError(503, why, available=False)

    def _fresh_overlay(self) -> Item | None:
        self._robot.view.mark_wanted()
        return self._robot.view.fresh(self._robot.settings.depth_timeout_s)

    @contextlib.contextmanager
    def _register_viewer(self, request: web.Request, caller: Caller) -> Iterator[Viewer]:
        if len(self.viewers) >= (limit := self._robot.settings.max_viewers):
            raise RefusalError(503, f'there are already {limit} viewers (max_viewers)')
        viewer, transport = Viewer(request, caller), request.transport
        self.viewers.add(transport)
        try:
            with contextlib.suppress(ConnectionError, asyncio.TimeoutError):
                yield viewer
        finally:
            self.viewers.discard(transport)
            viewer.drop_if_stalled()


async def _listen_for_close(socket: web.WebSocketResponse) -> None:
    """Return when the client closes the socket. Other messages are read slowly, and discarded."""
    with contextlib.suppress(ConnectionError):
        async for _ in socket:
            await asyncio.sleep(_POLL_S)


def _rate_hz(request: web.Request) -> float:
    with contextlib.suppress(ValueError):
        if (rate_hz := float(request.query.get('hz', _DEFAULT_HZ))) > 0:
            return min(max(rate_hz, _MIN_HZ), _MAX_HZ)
    raise RefusalError(400, f'hz must be a number from {_MIN_HZ:g} to {_MAX_HZ:g}')


def _seconds(item: Item) -> str:
    return f'{item.captured_ms / 1000:.3f}'


def _mjpeg_part(item: Item) -> bytes:
    head = (
        f'--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(item.value)}\r\n'
        f'X-Timestamp: {_seconds(item)}\r\n\r\n'
    )
    return b''.join([head.encode(), item.value, b'\r\n'])
