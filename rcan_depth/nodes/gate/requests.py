"""The ways of asking the gate for something: services, `safety/request` and live parameters."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from rcan_depth.errors import InputError
from rcan_depth.gate.auditing.supervisor import Answer, Reply, Supervisor
from rcan_depth.gate.inputs import ACTIONS, REFUSED, parse_request
from rcan_depth.gate.items import RELEASES, Action, Request
from rcan_depth.gate.requests import CHANGED
from rcan_depth.gate.stops import EXPIRED, OVERTAKEN, as_json
from rcan_depth.nodes.gate.clock import GateClock
from rcan_depth.nodes.loop import AnswersLater
from rcan_depth.nodes.runtime import advertise, qos, subscribe
from rcan_depth.settings.schema import spec_of
from rcan_depth.settings.sources import SPECS

_RELEASE_LIFE_MS = 2000
_REMEMBERED_RELEASES = 64
_STALLED = 'the gate had just stalled, and this may have waited; look, and try again'


class GateRequests:
    """Relays requests to the supervisor. Answers wait for the disk, while the gate goes on."""

    def __init__(self, node: Node, supervisor: Supervisor, clock: GateClock) -> None:
        self._node, self._supervisor, self._clock = node, supervisor, clock
        self._answers: dict[Request, Answer | None] = {}
        self._replies = advertise(node, String, 'safety/reply', 100)
        subscribe(node, String, 'safety/request', self._on_request, qos(100, reliable=False))
        # Calls that arrive together are served in this order, so a stop wins over a release.
        self._serve(Trigger, 'safety/clear', lambda _: 'clear')
        self._serve(Trigger, 'safety/forget', lambda _: 'forget')
        self._serve(SetBool, 'safety/creep', lambda ask: 'creep_start' if ask.data else 'creep_end')
        self._serve(Trigger, 'safety/stop', lambda _: 'estop')
        node.add_on_set_parameters_callback(self._on_parameters)

    def _ask(self, request: Request, reply: Reply, sent_ms: float = math.inf) -> None:
        """Pass on a request, dated by its arrival, so a release delayed by a freeze expires."""
        now = self._clock.now()
        # If the sender gave the request a deadline, its arrival need not be estimated.
        has_waited = request.last_ms == math.inf and self._clock.has_waited(sent_ms)
        arrived_ms = (self._clock.earliest_arrival(sent_ms) if has_waited else now).unix_ms
        expires_ms = min(request.last_ms, arrived_ms + _RELEASE_LIFE_MS)
        timed = request._replace(seen_ms=min(request.seen_ms, arrived_ms), expires_ms=expires_ms)
        if has_waited and sent_ms < math.inf:
            timed = timed._replace(sent_ms=max(sent_ms, arrived_ms))

        def explain(answer: Answer) -> None:
            if has_waited and answer.reason in (EXPIRED, OVERTAKEN, CHANGED):
                cause, *_ = answer.reason.partition(';')
                answer = answer._replace(reason=f'{cause}: {_STALLED}')
            reply(answer)

        self._supervisor.request(now, timed, explain)

    def _ask_once(self, request: Request, reply: Reply) -> None:
        """Answer a repeated release with its first answer, so that it releases nothing more."""

        def remember(answer: Answer) -> None:
            self._answers[request] = answer
            reply(answer)

        if request not in self._answers:
            self._answers = dict([*self._answers.items(), (request, None)][-_REMEMBERED_RELEASES:])
            self._ask(request, remember)
        elif answer := self._answers[request]:
            reply(answer)

    def _serve(self, kind: Any, name: str, action_of: Callable[[Any], Action]) -> None:
        def handle(ask: Any, header: Any, respond: Callable[[Any], None]) -> None:
            def reply(answer: Answer) -> None:
                respond(kind.Response(success=answer.ok, message=answer.reason))

            self._ask(Request(action_of(ask)), reply, header.source_timestamp / 1e6)

        self._node.create_service(kind, name, AnswersLater(handle))

    def _on_request(self, message: String) -> None:
        try:
            identifier, action, request = parse_request(message.data)
        except InputError as error:
            self._replies.publish(
                String(data=json.dumps({'id': None, 'ok': False, 'reason': str(error)}))
            )
            return

        def reply(answer: Answer) -> None:
            self._reply(identifier, answer)

        if action == REFUSED:
            self._supervisor.refuse(
                self._clock.now(), action, request.principal, reply, request.reason
            )
        elif action not in ACTIONS:
            reply(Answer(False, f'action must be one of {", ".join(ACTIONS)}', is_recorded=False))
        elif action in RELEASES and request.id and request.last_ms < math.inf:
            self._ask_once(request, reply)
        else:
            self._ask(request, reply)

    def _reply(self, identifier: str | int | None, answer: Answer) -> None:
        fields = {
            'id': identifier,
            'ok': answer.ok,
            'reason': answer.reason,
            'recorded': answer.is_recorded,
            'stops': as_json(self._supervisor.decision.stops),
        }
        self._replies.publish(String(data=json.dumps(fields)))

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        try:
            live = self._supervisor.settings.live_values()
            values = {
                p.name: spec.check(p.name, p.value)
                for p in parameters
                if p.name in live and (spec := spec_of(SPECS, p.name))
            }
            refusal = self._supervisor.change(self._clock.now(), values)
        except InputError as error:
            refusal = str(error)
        return SetParametersResult(successful=not refusal, reason=refusal)
