"""The routes that report the robot's state, to operators, AI agents and monitoring."""

from __future__ import annotations

import asyncio
import importlib

from aiohttp import web

from rcan_depth.errors import one_line
from rcan_depth.web import reports
from rcan_depth.web.access.auth import Caller
from rcan_depth.web.context import context
from rcan_depth.web.errors import RefusalError
from rcan_depth.web.robot import Robot


class StateRoutes:
    """Answers from the gate's newest status."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot

    async def status(self, request: web.Request, caller: Caller) -> web.Response:
        """Send the status."""
        await self._robot.wait_for_free_directions()
        return web.json_response(reports.status(self._robot))

    async def obstacles(self, request: web.Request, caller: Caller) -> web.Response:
        """Send the zones, as RCAN §12 defines them."""
        self._robot.obstacles.mark_wanted()
        return web.json_response(self._robot.obstacles_answer())

    async def context(self, request: web.Request, caller: Caller) -> web.Response:
        """Send what an agent needs for its next step."""
        await self._robot.wait_for_free_directions()
        return web.json_response(context(self._robot))

    async def ready(self, request: web.Request, caller: Caller) -> web.Response:
        """Report whether the gate is publishing its status and its sensors are fresh."""
        if why := self._robot.why_not_ready():
            raise RefusalError(503, why)
        return web.json_response({'status': 'ready'})

    async def metrics(self, request: web.Request, caller: Caller) -> web.Response:
        """Send the metrics. Their library is loaded on a thread, so that no stop waits for it."""
        try:
            module = await asyncio.to_thread(importlib.import_module, 'rcan_depth.web.metrics')
        except ImportError as error:
            raise RefusalError(503, f'metrics need prometheus_client: {one_line(error)}') from error
        headers = {'Content-Type': module.CONTENT_TYPE}
        return web.Response(body=module.exposition(self._robot), headers=headers)
