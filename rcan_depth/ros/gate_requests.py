"""The ways of asking the gate for something: services, `safety/request` and its live parameter."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool, Trigger

from rcan_depth.errors import InputError
from rcan_depth.ros.runtime import advertise, qos, subscribe
from rcan_depth.safety.inputs import ACTIONS, REFUSED, parse_request
from rcan_depth.safety.supervisor import Supervisor
from rcan_depth.safety.verdict import Request
from rcan_depth.settings.gate import THRESHOLD
from rcan_depth.settings.sources import SPECS


class GateRequests:
    """Relays requests to the supervisor. Answers wait for the disk, while the gate goes on."""

    def __init__(self, node: Node, supervisor: Supervisor) -> None:
        self._node = node
        self._supervisor = supervisor
        self._replies = advertise(node, String, 'safety/reply', 100)
        # Best effort hears every publisher, and reliable never misses a single True.
        for reliable in (False, True):
            subscribe(node, Bool, 'emergency_stop', self._on_signal, qos(100, reliable=reliable))
        subscribe(node, String, 'safety/request', self._on_request, qos(100, reliable=False))
        self._serve(Trigger, 'safety/stop', lambda _: 'estop')
        self._serve(Trigger, 'safety/clear', lambda _: 'clear')
        self._serve(SetBool, 'safety/creep', lambda ask: 'creep_start' if ask.data else 'creep_end')
        node.add_on_set_parameters_callback(self._on_parameters)

    def _serve(self, kind: Any, name: str, action_of: Callable[[Any], str]) -> None:
        async def handle(ask: Any, response: Any) -> Any:
            answer = Future(executor=self._node.executor)
            self._supervisor.request(
                time.monotonic(),
                action_of(ask),
                Request('ros'),
                lambda *both: answer.set_result(both),
            )
            response.success, response.message = await answer
            return response

        # In the default group, a handler that awaits would hold up every other callback.
        self._node.create_service(kind, name, handle, callback_group=ReentrantCallbackGroup())

    def _on_signal(self, signal: Bool) -> None:
        if signal.data:
            now_s, request = time.monotonic(), Request('ros', 'emergency_stop is True')
            self._supervisor.apply(
                now_s, self._supervisor.gate.estop(now_s, request, is_signal=True)
            )

    def _on_request(self, message: String) -> None:
        try:
            identifier, action, request, expires_ms = parse_request(message.data)
        except InputError as error:
            self._reply(None, False, str(error))
            return

        def reply(ok: bool, reason: str) -> None:
            self._reply(identifier, ok, reason)

        if action == REFUSED:
            self._supervisor.refuse(time.monotonic(), action, request, reply, request.reason)
        elif action not in ACTIONS:
            reply(False, f'action must be one of {", ".join(ACTIONS)}')
        elif action in {'clear', 'resume'} and time.time() * 1000 > expires_ms:
            late = 'the request had expired when it reached the gate'
            self._supervisor.refuse(time.monotonic(), action, request, reply, late)
        else:
            self._supervisor.request(time.monotonic(), action, request, reply)

    def _reply(self, identifier: str | int | None, ok: bool, reason: str) -> None:
        self._replies.publish(
            String(data=json.dumps({'id': identifier, 'ok': ok, 'reason': reason}))
        )

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        refusal = ''
        if values := [parameter.value for parameter in parameters if parameter.name == THRESHOLD]:
            try:
                threshold_m = SPECS[THRESHOLD].check(THRESHOLD, values[-1])
                refusal = self._supervisor.set_threshold(time.monotonic(), threshold_m)
            except InputError as error:
                refusal = str(error)
        return SetParametersResult(successful=not refusal, reason=refusal)
