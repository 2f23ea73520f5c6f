"""Publishes the gate's surroundings and checkpoints, each only while someone subscribes."""

from __future__ import annotations

import json
import math

from rclpy.node import Node
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from rcan_depth.audit.clock import now_ms
from rcan_depth.clock import Now
from rcan_depth.gate.decision import Decision
from rcan_depth.gate.gate import Gate
from rcan_depth.nodes.drawing import marker_header
from rcan_depth.nodes.gate.markers import surroundings_markers
from rcan_depth.nodes.runtime import advertise
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.schema import values_of

_CHECKPOINT_S = 1.0


class GateSurroundings:
    """Publishes for the web page, RViz and the incident recorder."""

    def __init__(self, node: Node, settings: GateSettings, gate: Gate) -> None:
        self._gate = gate
        self._header, self._parameters = marker_header(settings), values_of(settings)
        self._surroundings = advertise(node, String, 'safety/surroundings', 1)
        self._markers = advertise(node, MarkerArray, 'safety/markers', 1)
        self._checkpoints = advertise(node, String, 'safety/checkpoint', 1)
        self._checkpoint_s, self._outcome = -math.inf, ''
        self._run = {'started_ms': now_ms()}  # tells the checkpoints of two runs apart

    def publish(self, now: Now, decision: Decision, free_mps: dict[str, float]) -> None:
        """Publish what is wanted. Call this at 5 Hz."""
        as_text, as_markers = (
            p.get_subscription_count() for p in (self._surroundings, self._markers)
        )
        if as_text or as_markers:
            surroundings = self._gate.surroundings(now, free_mps)
            if as_text:
                self._surroundings.publish(String(data=json.dumps(surroundings)))
            if as_markers:
                self._markers.publish(
                    surroundings_markers(
                        surroundings, self._header, decision.state, decision.limit.reason
                    )
                )
        # A replay cannot reconstruct a restored map, so a change here forces a checkpoint.
        outcome = self._gate.restorer.outcome
        is_due = now.s - self._checkpoint_s >= _CHECKPOINT_S or outcome != self._outcome
        if is_due and self._checkpoints.get_subscription_count():
            self._checkpoint_s, self._outcome, state = now.s, outcome, self._gate.checkpoint(now)
            parameters = self._parameters | state['values']
            checkpoint = {'ros_ns': now.ros_ns, 'parameters': parameters, 'gate': state}
            self._checkpoints.publish(String(data=json.dumps(self._run | checkpoint)))
