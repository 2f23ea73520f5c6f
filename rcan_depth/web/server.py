"""The route table, and the listening socket."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import re
from collections.abc import AsyncIterator, Callable
from importlib import resources
from typing import Any, cast

from aiohttp import web

from rcan_depth.errors import InputError
from rcan_depth.web import reports
from rcan_depth.web.access.auth import Authenticator, Caller
from rcan_depth.web.access.body import MAX_BODY_BYTES
from rcan_depth.web.access.connection import MAX_CONNECTIONS, Connection
from rcan_depth.web.access.guard import Guard, Handler, Need, is_loopback
from rcan_depth.web.clients import Clients
from rcan_depth.web.errors import RefusalError
from rcan_depth.web.gate_client import GateClient
from rcan_depth.web.robot import Robot
from rcan_depth.web.routes.live import LiveRoutes
from rcan_depth.web.routes.records import INCIDENT_PARTS, RecordRoutes
from rcan_depth.web.routes.safety import SafetyRoutes
from rcan_depth.web.routes.state import StateRoutes

Routes = dict[tuple[str, str], tuple[Need, Handler]]
_PAGE_TYPES = {'css': 'text/css', 'js': 'text/javascript', 'svg': 'image/svg+xml'}
_INCIDENT_ID = re.compile('(?<=^/api/incidents/)[^/]+')


@contextlib.asynccontextmanager
async def serving(
    authenticator: Authenticator, robot: Robot, gate: GateClient, more_routes: Routes
) -> AsyncIterator[None]:
    """Serve for the duration of the block."""
    settings = robot.settings
    if authenticator.is_open and not is_loopback(settings.host):
        raise InputError(
            f'host {settings.host!r} would let anyone clear the e-stop; set a token first, as in '
            'export RCAN_BRIDGE_TOKEN=$(openssl rand -hex 32)'
        )
    for name in ('aiohttp.server', 'aiohttp.websocket'):
        # These loggers quote the request, including its token.
        logging.getLogger(name).disabled = True
    guard, live = Guard(settings, authenticator), LiveRoutes(robot)
    routes = _routes(robot, live, gate, guard, authenticator) | more_routes
    app = web.Application(client_max_size=MAX_BODY_BYTES + 1)
    app.on_response_prepare.append(guard.add_headers)
    app.router.add_route(
        '*', '/{path:.*}', _dispatcher(routes, guard, robot.clients), expect_handler=_expect
    )
    runner = web.AppRunner(app)
    await runner.setup()

    def accept() -> asyncio.Protocol:
        assert runner.server is not None
        return Connection(runner.server, live.viewers)

    try:
        listener = await asyncio.get_running_loop().create_server(
            accept, settings.host, settings.port, backlog=2 * MAX_CONNECTIONS
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(
            f'cannot listen on {settings.host}, port {settings.port}: {cause}'
        ) from error
    resending = asyncio.create_task(gate.resend_stops())
    try:
        yield
    finally:
        resending.cancel()
        listener.close()
        live.is_closing = True
        assert runner.server is not None
        for connection in runner.server.connections:
            if connection.transport:
                connection.transport.abort()
        await runner.cleanup()


def _routes(
    robot: Robot, live: LiveRoutes, gate: GateClient, guard: Guard, auth: Authenticator
) -> Routes:
    safety, records = SafetyRoutes(robot, gate, guard, auth), RecordRoutes(robot)
    state = StateRoutes(robot)
    routes: Routes = {
        ('POST', '/api/stop'): (Need.TOKEN, safety.stop),
        ('POST', '/api/estop'): (Need.TOKEN, safety.stop),
        # These handlers check the control permission themselves, so that a refusal is audited.
        ('POST', '/api/safety/rcan'): (Need.TOKEN, safety.rcan),
        ('POST', '/api/estop/clear'): (Need.TOKEN, safety.clear),
        ('POST', '/api/memory/forget'): (Need.TOKEN, safety.forget),
        ('GET', '/api/depth/obstacles'): (Need.READ, state.obstacles),
        ('GET', '/api/depth/frame'): (Need.READ, live.frame),
        ('GET', '/api/depth/stream'): (Need.READ, live.video),
        ('GET', '/api/surroundings'): (Need.READ, live.surroundings),
        ('GET', '/ws/telemetry'): (Need.READ, live.telemetry),
        ('GET', '/api/status'): (Need.READ, state.status),
        ('GET', '/api/context'): (Need.READ, state.context),
        ('GET', '/metrics'): (Need.READ, state.metrics),
        ('GET', '/api/safety/manifest'): (Need.READ, _json(lambda: reports.manifest(robot))),
        ('GET', '/api/audit'): (Need.READ, records.audit),
        ('GET', '/api/stops'): (Need.READ, records.stops),
        ('GET', '/api/incidents'): (Need.READ, records.incidents),
        ('GET', '/api/whoami'): (Need.TOKEN, _whoami(guard)),
        ('GET', '/health'): (Need.NOTHING, _json(lambda: {'status': 'ok'})),
        ('GET', '/ready'): (Need.NOTHING, state.ready),
        ('GET', '/page/access.json'): (Need.NOTHING, _json(lambda: {'open': auth.is_open})),
    }
    for part in INCIDENT_PARTS:
        routes['GET', f'/api/incidents/ID/{part}'] = (Need.READ, records.incident_part)
    return routes | page_routes('rcan_depth.web') | index_route()


def _dispatcher(routes: Routes, guard: Guard, clients: Clients) -> Callable[[web.Request], Any]:
    async def dispatch(request: web.Request) -> web.StreamResponse:
        cast(Connection, request.protocol).begin_request(request)
        try:
            asked = _INCIDENT_ID.sub('ID', request.path)
            need, handler = routes.get((request.method, asked), (Need.NOTHING, None))
            methods = [method for method, path in routes if path == asked]
            # A browser sends a CORS preflight before a cross-origin stop, so it has no rate limit
            # either.
            if request.method == 'OPTIONS' and methods:
                return web.Response(status=204)
            caller = guard.admit(request, need)
            if handler:
                with clients.serving_one():
                    if request.method == 'GET':  # a POST may be a stop, so it must not wait
                        await clients.caught_up.wait()
                    return await handler(request, caller)
            if methods:
                raise RefusalError(405, f'this route takes {methods[0]}')
            raise RefusalError(404, 'there is no such route')
        except RefusalError as refusal:
            return refusal.response()

    return dispatch


async def _expect(request: web.Request) -> None:
    """Answer `Expect: 100-continue`. aiohttp's handler would refuse other values and quote them."""
    if request.headers['Expect'].lower() == '100-continue' and request.transport:
        request.transport.write(b'HTTP/1.1 100 Continue\r\n\r\n')


def _json(make: Callable[[], object]) -> Handler:
    async def handle(request: web.Request, caller: Caller) -> web.Response:
        return web.json_response(make())

    return handle


def _whoami(guard: Guard) -> Handler:
    async def handle(request: web.Request, caller: Caller) -> web.Response:
        guard.require(request, caller, Need.NOTHING)
        rights = {'read': caller.may_read, 'stop': True, 'release': caller.may_control}
        if caller.is_agent:
            rights['clear_obstacle'] = True
        return web.json_response({'principal': caller.principal, 'may': rights})

    return handle


def page_routes(package: str) -> Routes:
    """Serve the styles, scripts and icons in a package's `page` folder."""
    return {
        ('GET', f'/page/{file.name}'): (Need.NOTHING, _text(file.read_text('utf-8'), kind))
        for file in (resources.files(package) / 'page').iterdir()
        if (kind := _PAGE_TYPES.get(file.name.rpartition('.')[2]))
    }


def index_route(more_head: str = '') -> Routes:
    """Serve the page itself."""
    html = (resources.files('rcan_depth.web') / 'page' / 'index.html').read_text('utf-8')
    html = html.replace('</head>', f'{more_head}</head>')
    return {('GET', '/'): (Need.NOTHING, _text(html, 'text/html'))}


def _text(text: str, content_type: str) -> Handler:
    async def handle(request: web.Request, caller: Caller) -> web.Response:
        return web.Response(text=text, content_type=content_type)

    return handle
