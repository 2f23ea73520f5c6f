"""The demo's HTTP bridge: the real bridge, plus routes that let the viewer drive."""

from __future__ import annotations

import asyncio

from aiohttp import web
from geometry_msgs.msg import Twist
from rclpy.node import Node
from std_msgs.msg import Bool, Empty

from rcan_depth.geometry import Velocity
from rcan_depth.nodes import messages, runtime
from rcan_depth.nodes.bridge.node import serve
from rcan_depth.nodes.process import Interrupt
from rcan_depth.web.access.auth import Caller
from rcan_depth.web.access.body import Body
from rcan_depth.web.access.guard import Need
from rcan_depth.web.errors import RefusalError
from rcan_depth.web.server import Routes, index_route, page_routes

_TOP_SPEED_MPS = 0.8
_TOP_TURN_RADPS = 1.2
_HEAD = (
    '<link rel="stylesheet" href="page/drive.css">'
    '<script type="module" src="page/drive.js"></script>'
)


class DriveRoutes:
    """HTTP routes for driving the simulated robot.

    Only the simulated robot subscribes to these topics, and its commands still pass through the
    gate.
    """

    def __init__(self, node: Node) -> None:
        self._stick = runtime.advertise(node, Twist, 'demo/stick')
        self._tour = runtime.advertise(node, Empty, 'demo/tour')
        self._assist = runtime.advertise(node, Bool, 'demo/assist')
        self._is_touring = True

    def routes(self) -> Routes:
        """Return what the demo adds to the bridge."""
        return {
            ('POST', '/api/demo/drive'): (Need.CONTROL, self._drive),
            ('POST', '/api/demo/tour'): (Need.CONTROL, self._hand_back),
            ('POST', '/api/demo/assist'): (Need.CONTROL, self._switch_assist),
            ('GET', '/api/demo'): (Need.READ, self._who_drives),
            **page_routes('rcan_depth.demo'),
            **index_route(_HEAD),
        }

    async def _drive(self, request: web.Request, caller: Caller) -> web.Response:
        await (body := Body(request)).read(1.0)
        forward, left = stick = [body.fields.get(name, 0) for name in ('forward', 'left')]
        if body.fault or not all(type(axis) in (int, float) and -1 <= axis <= 1 for axis in stick):
            raise body.fault or RefusalError(400, 'forward and left must be numbers from -1 to 1')
        velocity = Velocity(x=forward * _TOP_SPEED_MPS, yaw=left * _TOP_TURN_RADPS)
        self._stick.publish(messages.twist_message(velocity))
        self._is_touring = False
        return await self._who_drives(request, caller)

    async def _hand_back(self, request: web.Request, caller: Caller) -> web.Response:
        self._tour.publish(Empty())
        self._is_touring = True
        return await self._who_drives(request, caller)

    async def _switch_assist(self, request: web.Request, caller: Caller) -> web.Response:
        await (body := Body(request)).read(1.0)
        if body.fault or not isinstance(is_on := body.fields.get('on'), bool):
            raise body.fault or RefusalError(400, 'on must be true or false')
        self._assist.publish(Bool(data=is_on))
        return await self._who_drives(request, caller)

    async def _who_drives(self, request: web.Request, caller: Caller) -> web.Response:
        return web.json_response({'touring': self._is_touring})


def main(interrupt: Interrupt) -> None:
    """Run the node, under the real one's name so that it reads the same parameters."""
    with runtime.ros_node('rcan_bridge') as node:
        asyncio.run(serve(node, interrupt, DriveRoutes(node).routes()))
