"""Follows `map_pose_topic`, so that stops are recorded with their place on the map."""

from __future__ import annotations

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node

from rcan_depth.errors import printable
from rcan_depth.gate.auditing.whereabouts import Whereabouts
from rcan_depth.gate.inputs import pose_from
from rcan_depth.nodes.runtime import qos, subscribe


def follow_map_pose(node: Node, topic: str, whereabouts: Whereabouts) -> None:
    """Subscribe, if a topic is named."""

    def on_pose(message: PoseWithCovarianceStamped) -> None:
        frame = printable(message.header.frame_id, 64) or 'map'
        whereabouts.localise(frame, pose_from(message.pose.pose))

    if topic:
        # AMCL latches its pose and is silent at rest. Other localisers do not latch theirs.
        for profile in (qos(1, latched=True), qos(1, reliable=False)):
            subscribe(node, PoseWithCovarianceStamped, topic, on_pose, profile)
