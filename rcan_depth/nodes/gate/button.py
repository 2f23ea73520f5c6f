"""Reads `emergency_stop`: single Trues, and a True that a transient-local publisher holds."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from std_msgs.msg import Bool

from rcan_depth.gate.items import Button
from rcan_depth.nodes import runtime
from rcan_depth.nodes.publishers import gid_of

_TOPIC = 'emergency_stop'
_QUIET_S = 0.04
_AGAIN_S = 0.5
_HISTORY = 1000
_UNCOUNTED = (
    f'the transient-local publishers on {_TOPIC} cannot be told apart on this ROS, so a True '
    'anywhere in their histories counts as held; give each a history of depth 1'
)


class EmergencyButton:
    """Finds out whether any publisher still holds the button down.

    A transient-local publisher sends its stored messages to each new subscription. This class
    therefore queries the publishers by subscribing again.
    """

    def __init__(self, node: Node, feed: Callable[[Button], object]) -> None:
        self._node, self._feed = node, feed
        self._topic = node.resolve_topic_name(_TOPIC)
        self._holders: set[bytes] = set()
        self._subscription: Any = None
        self._heard: list[tuple[int, bool]] = []
        self._last_by_gid: dict[bytes, bool] = {}
        self._judged = self._answers = 0
        self._asked_s = -math.inf
        self._is_held = self._has_news = False
        # Best effort hears every publisher, and reliable never misses a single True.
        for reliable in (False, True):
            runtime.subscribe(
                node, Bool, _TOPIC, self._on_signal, runtime.qos(100, reliable=reliable)
            )

    def do_chores(self, now_s: float) -> None:
        """Check for changed publishers, and evaluate their replies. Call this between spins."""
        holders = runtime.latched_publishers(self._node, self._topic)
        names = {bytes(holder.endpoint_gid) for holder in holders}
        self._answers = max(self._answers - len(self._holders - names), 0)
        is_due = self._has_news and len(names) > 1 and now_s - self._asked_s > _AGAIN_S
        if names != self._holders or is_due:
            self._ask(now_s, holders)
            self._holders = names
        if not names:
            self._hold(is_held=False)
        elif len(self._heard) != self._judged and now_s - self._asked_s > _QUIET_S:
            self._judge()
        elif not (self._heard or self._answers) and now_s - self._asked_s > _AGAIN_S:
            self._hold(is_held=False)

    def _ask(self, now_s: float, holders: list[Any]) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._heard, self._judged = None, [], 0
        self._asked_s, self._has_news, self._last_by_gid = now_s, False, {}
        if holders:
            kinds = {holder.qos_profile.reliability for holder in holders}
            profile = runtime.qos(
                _HISTORY, reliable=kinds == {ReliabilityPolicy.RELIABLE}, latched=True
            )
            self._subscription = runtime.subscribe_with_info(
                self._node, Bool, _TOPIC, self._on_held, profile
            )

    def _judge(self) -> None:
        del self._heard[: -_HISTORY if len(self._holders) > 1 else -1]
        self._judged = len(self._heard)
        if not (last_values := list(self._last_by_gid.values())):
            last_values = _last_values(self._heard, len(self._holders))
            if any(last_values) and len(self._heard) > len(self._holders) and not self._heard[0][0]:
                self._node.get_logger().warning(_UNCOUNTED, once=True)
        # Do not release while a publisher is silent: it may be frozen with its button down.
        if any(last_values) or len(last_values) >= self._answers:
            self._answers = len(last_values)
            self._hold(is_held=any(last_values))

    def _hold(self, *, is_held: bool) -> None:
        if is_held != self._is_held:
            self._is_held = is_held
            self._feed(Button('held' if is_held else 'released'))

    def _on_signal(self, signal: Bool) -> None:
        self._has_news = True
        if signal.data:
            self._feed(Button('pressed'))

    def _on_held(self, signal: Bool, info: Mapping[str, Any]) -> None:
        # A live message cannot be traced to its publisher, so all are queried again instead.
        if len(self._holders) == 1 or not (self._has_news and self._judged):
            self._heard.append((info.get('publication_sequence_number') or 0, signal.data))
            if gid := gid_of(info):
                self._last_by_gid[gid] = signal.data


def _last_values(heard: list[tuple[int, bool]], publishers: int) -> list[bool]:
    """Find each publisher's last value in the mixed histories, by the sequence numbers."""
    if len(heard) <= publishers or publishers == 1:
        return [value for _, value in heard[-publishers:]]
    if not heard[0][0]:  # Humble has no sequence numbers, so any True may be a last value
        return sorted((value for _, value in heard), reverse=True)[:publishers]
    ends: list[tuple[int, bool]] = []
    for count, value in heard:
        if earlier := [end for end in ends if end[0] == count - 1]:
            ends.remove(earlier[-1])
        ends.append((count, value))
    return [value for _, value in ends]
