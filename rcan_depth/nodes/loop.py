"""Serves a node from one reused wait set, at a fraction of what rclpy's executors cost.

All that the package uses of rclpy's private parts is here: `WaitSet`, `take_message` and
`service_take_request`. The loop runs plain callbacks only, and no futures or coroutines.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from functools import partial
from itertools import islice
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

# Each entity slows every wait, so a node's built-in services are checked only this often.
_HOUSEKEEPING_S = 0.15
_STAMP_ROUNDING_NS = 2000


class WithInfo(partial[object]):
    """Marks a callback that also takes what the middleware knows of each message."""


class AllWaiting(partial[object]):
    """Marks a callback that takes a list of all the messages that are waiting, oldest first."""


def polled(_: object) -> None:
    """Stand in as the callback of a subscription that never wakes the loop. Use `take` on it."""


def take(subscription: Any) -> Any:
    """Return a subscription's next message and what the middleware knows of it, or None."""
    return subscription.handle.take_message(subscription.msg_type, subscription.raw)


class AnswersLater(partial[None]):
    """Marks a service callback that does not return its response.

    It takes the request, the request's header, and a function to call with the response.
    """


class Loop:
    """Serves guard conditions, services, and then subscriptions in the order of their making.

    Each that is ready gets one turn a round, so none starves. Subscriptions to an `urgent` topic
    get one before every other's. There are no timers or clients, and nothing may be destroyed
    during a spin.
    """

    def __init__(self, node: Node, urgent: Collection[str] = ()) -> None:
        self._node = node
        self._urgent_topics = {node.resolve_topic_name(topic) for topic in urgent}
        self._housekept_s = 0.0
        # Messages may wait for `catch_up` only if the middleware notes when each arrived. Fast DDS
        # does. Cyclone DDS gives the time at which the message was taken, or on Humble none.
        self.can_batch = False
        self._make_wait_set()

    def spin_once(self, timeout_sec: float) -> None:
        """Wait for input, and serve one round."""
        if self._subscriptions != list(self._node.subscriptions):
            self._make_wait_set()
        self._wait_set.clear_entities()
        for add, handle in self._members:
            add(handle)
        if (now_s := time.monotonic()) - self._housekept_s > _HOUSEKEEPING_S:
            self._housekept_s = now_s
            for service in self._housekeeping:
                self._wait_set.add_service(service.handle)
        self._wait_set.wait(max(round(timeout_sec * 1e9), 0))

        ready = self._wait_set.get_ready_entities
        for pointer in ready('guard_condition'):
            self._entities[pointer].callback()
        for pointer in ready('service'):
            _answer(self._entities[pointer])
        for turn, pointer in enumerate(ready('subscription')):
            urgent = self._urgent if turn else []
            for subscription in (*urgent, self._entities[pointer]):
                if taken := self._take(subscription):
                    _deliver(subscription, *taken)

    def catch_up(self) -> None:
        """Process all queued messages in order of arrival. Batching saves most wake-ups."""
        batch = []
        for subscription in _served(self._node):
            for _ in range(subscription.qos_profile.depth):
                if not (taken := self._take(subscription)):
                    break
                batch.append((taken[1]['received_timestamp'], subscription, taken))
        for _, subscription, taken in sorted(batch, key=lambda each: each[0]):
            _deliver(subscription, *taken)
        self.spin_once(0)

    def _take(self, subscription: Any) -> Any:
        """Return the next message and its info, or None."""
        before_ns = time.time_ns()
        taken = take(subscription)
        if taken and not self.can_batch:
            self.can_batch = is_time_of_arrival(taken[1]['received_timestamp'], before_ns)
        return taken

    def _make_wait_set(self) -> None:
        node = self._node
        self._subscriptions, subscriptions = list(node.subscriptions), _served(node)
        self._urgent = [each for each in subscriptions if each.topic_name in self._urgent_topics]
        guards, services = list(node.guards), list(node.services)
        own = f'{node.get_name()}/'
        self._housekeeping = [each for each in services if each.srv_name.startswith(own)]
        self._wait_set = wait_set = rclpy_implementation.WaitSet(
            len(subscriptions), len(guards), 0, 0, len(services), 0, node.context.handle
        )
        self._members = [
            *((wait_set.add_subscription, each.handle) for each in subscriptions),
            *((wait_set.add_guard_condition, each.handle) for each in guards),
            *(
                (wait_set.add_service, each.handle)
                for each in services
                if each not in self._housekeeping
            ),
        ]
        self._entities: dict[int, Any] = {
            each.handle.pointer: each for each in (*subscriptions, *guards, *services)
        }


def is_time_of_arrival(received_ns: int, before_take_ns: int) -> bool:
    """Whether a `received_timestamp` must have been noted before its message was taken."""
    return 0 < received_ns < before_take_ns - _STAMP_ROUNDING_NS


def _served(node: Node) -> list[Any]:
    return [each for each in node.subscriptions if each.callback is not polled]


def _deliver(subscription: Any, message: Any, info: dict[str, Any]) -> None:
    if isinstance(callback := subscription.callback, WithInfo):
        callback(message, info)
    elif isinstance(callback, AllWaiting):
        more = islice(iter(partial(take, subscription), None), subscription.qos_profile.depth)
        callback([message, *(later for later, _ in more)])
    else:
        callback(message)


def _answer(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is None:
        return
    respond: Callable[[Any], None] = partial(service.send_response, header=header)
    if isinstance(service.callback, AnswersLater):
        service.callback(request, header, respond)
    else:
        respond(service.callback(request, service.srv_type.Response()))
