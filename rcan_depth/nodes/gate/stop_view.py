"""Sends the incident recorder the view from above, once for each stop."""

from __future__ import annotations

import json

from rclpy.node import Node
from std_msgs.msg import String

from rcan_depth.clock import Now
from rcan_depth.gate.gate import Gate
from rcan_depth.incidents.topics import STOP_VIEW
from rcan_depth.nodes.runtime import advertise


class StopView:
    """Publishes the view only at a stop, because building it is expensive."""

    def __init__(self, node: Node, gate: Gate) -> None:
        self._gate = gate
        self._publisher = advertise(node, String, STOP_VIEW, 1)
        self.is_due = False  # set by the audit log's thread, when a record names an incident

    def publish_if_due(self, now: Now) -> None:
        """Publish the view, if a stop has been recorded since the last call."""
        if self.is_due:
            self.is_due = False
            if self._publisher.get_subscription_count():
                self._publisher.publish(String(data=json.dumps(self._gate.surroundings(now))))
