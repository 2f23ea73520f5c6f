"""Listens to TF for mounts."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from functools import partial
from typing import Any

from rclpy.node import Node

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.nodes import runtime
from rcan_depth.sensors.transforms import Tree, needs_tf
from rcan_depth.settings.shared import GeometrySettings

_DEPTH = 100  # each static publisher holds one message, and a shallow queue loses some


def message_type() -> Any:
    """Return TFMessage, or None in an installation without it."""
    try:
        return importlib.import_module('tf2_msgs.msg').TFMessage
    except ImportError:
        return None


def topics(node: Node, name: str) -> set[str]:
    """Name a TF topic both ways: Nav2 and TurtleBot 4 move it into the robot's namespace."""
    return {node.resolve_topic_name(name), node.resolve_topic_name(f'/{name}')}


class TfListener:
    """Fills a transform tree, if any of these mounts needs one.

    Decoding `/tf` is expensive in Python, so it is subscribed to only while the static transforms
    are not enough.
    """

    def __init__(self, node: Node, settings: GeometrySettings, mounts: Iterable[Mount]) -> None:
        self.tree = Tree()
        self._moving: list[runtime.OnDemand] = []
        if not any(needs_tf(settings, mount) for mount in mounts):
            return
        if not (kind := message_type()):
            raise InputError(
                'base_frame needs the ROS package tf2_msgs; install it, or give each mount instead'
            )
        static, moving = (partial(self._add, static=static) for static in (True, False))
        for topic in topics(node, 'tf_static'):
            runtime.subscribe(node, kind, topic, static, runtime.qos(_DEPTH, latched=True))
        for topic in topics(node, 'tf'):
            profile = runtime.qos(_DEPTH, reliable=False)
            subscribe = partial(runtime.subscribe, node, kind, topic, moving, profile)
            self._moving.append(runtime.OnDemand(node, subscribe))

    def follow_demand(self, now_s: float) -> None:
        """Subscribe to `/tf` only while it is needed. Call this between spins."""
        wanted, self.tree.wants_moving = self.tree.wants_moving, False
        for subscription in self._moving:
            subscription.update(now_s, wanted=wanted)

    def _add(self, message: Any, *, static: bool) -> None:
        for transform in message.transforms:
            self.tree.add(transform, static=static)
