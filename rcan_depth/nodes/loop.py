"""Serves a node from one reused wait set, at a fraction of what rclpy's executors cost.

All that the package uses of rclpy's private parts is here: `WaitSet`, `take_message` and
`service_take_request`, which are the same from Humble to Rolling.
"""

from __future__ import annotations

import inspect
import time
from collections.abc import Collection, Coroutine
from functools import partial
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

# Each member makes every wait dearer, so the services that all nodes have join only this often.
_HOUSEKEEPING_S = 0.08


class WithInfo(partial[object]):
    """Marks a callback that also takes what the middleware knows of each message."""


class Loop:
    """Serves guard conditions, services, and then subscriptions in the order of their making.

    Each that is ready gets one turn a round, so none starves. Subscriptions to an `urgent` topic
    get one before every other's. There are no timers or clients, and nothing may be destroyed
    during a spin.
    """

    def __init__(self, node: Node, urgent: Collection[str] = ()) -> None:
        self._node = node
        self._urgent_topics = {node.resolve_topic_name(topic) for topic in urgent}
        self._calls: list[Coroutine[Any, Any, None]] = []
        self._housekept_s = 0.0
        self.can_batch = True  # until a message comes without the time of its arrival
        self._make_wait_set()

    def spin_once(self, timeout_sec: float) -> None:
        """Wait for input, and serve one round."""
        if self._calls:
            self._calls = [call for call in self._calls if _is_waiting(call)]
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
            self._calls += filter(_is_waiting, [_answer(self._entities[pointer])])
        for turn, pointer in enumerate(ready('subscription')):
            for subscription in (*self._urgent * bool(turn), self._entities[pointer]):
                if taken := _take(subscription):
                    _deliver(subscription, *taken)

    def catch_up(self) -> None:
        """Serve all that has come, in order. A node that can wait spares itself most wakings."""
        batch = []
        for subscription in self._node.subscriptions:
            for _ in range(subscription.qos_profile.depth):
                if not (taken := _take(subscription)):
                    break
                batch.append((taken[1]['received_timestamp'], subscription, taken))
        for received_ns, subscription, taken in sorted(batch, key=lambda each: each[0]):
            self.can_batch &= received_ns > 0
            _deliver(subscription, *taken)
        self.spin_once(0)

    def _make_wait_set(self) -> None:
        node = self._node
        self._subscriptions = subscriptions = list(node.subscriptions)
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


def _take(subscription: Any) -> Any:
    return subscription.handle.take_message(subscription.msg_type, subscription.raw)


def _deliver(subscription: Any, message: Any, info: dict[str, Any]) -> None:
    if isinstance(callback := subscription.callback, WithInfo):
        callback(message, info)
    else:
        callback(message)


async def _answer(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        is_told = isinstance(service.callback, WithInfo)
        info = [{'source_timestamp': header.source_timestamp}] if is_told else []
        response = service.callback(request, service.srv_type.Response(), *info)
        service.send_response(await response if inspect.isawaitable(response) else response, header)


def _is_waiting(call: Coroutine[Any, Any, None]) -> bool:
    """Let a service call go on as far as it can."""
    try:
        call.send(None)
    except StopIteration:
        return False
    return True
