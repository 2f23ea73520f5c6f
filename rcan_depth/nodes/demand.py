"""Tells a subscriber that wants a topic from our own nodes, which always listen to some topics."""

from __future__ import annotations

import math
from typing import Any

from rclpy.node import Node

_GRAPH_PERIOD_S = 5.0
_OWN_NODES = ('depth_zones', 'rcan_bridge', 'incident_recorder')


class Demand:
    """Counts a publisher's subscriptions, apart from one for each of the package's own nodes."""

    def __init__(self, node: Node, publisher: Any) -> None:
        self._node, self._publisher = node, publisher
        self._count = self._own_count = 0
        self._looked_s = -math.inf

    def exists(self, steady_s: float) -> bool:
        """Whether there is such a subscription. The costly look at the graph is cached."""
        count = self._publisher.get_subscription_count()
        if count != self._count or (count and steady_s - self._looked_s > _GRAPH_PERIOD_S):
            self._count, self._looked_s = count, steady_s
            endpoints = self._node.get_subscriptions_info_by_topic(self._publisher.topic_name)
            nodes = {(each.node_namespace, each.node_name) for each in endpoints}
            self._own_count = sum(name.startswith(_OWN_NODES) for _, name in nodes)
        return bool(count > self._own_count)
