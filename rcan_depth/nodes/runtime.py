"""Starting ROS, and the pieces of rclpy that differ between distros."""

from __future__ import annotations

import contextlib
import importlib
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from rcan_depth.errors import InputError, one_line
from rcan_depth.nodes.loop import AllWaiting, WithInfo

try:
    _events = importlib.import_module('rclpy.event_handler')
except ImportError:  # Humble
    _events = importlib.import_module('rclpy.qos_event')


@contextlib.contextmanager
def ros_node(name: str, args: list[str] | None = None) -> Iterator[Node]:
    """Give a node whose context outlives Ctrl-C, so that it can still publish on its way out."""
    try:
        rclpy.init(args=args, signal_handler_options=SignalHandlerOptions.NO)
        node = Node(name, automatically_declare_parameters_from_overrides=True)
    except Exception as error:  # rclpy's errors have no common base
        raise InputError(f'ROS could not start: {one_line(error)}') from error
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


@contextlib.contextmanager
def executor_for(node: Node) -> Iterator[Any]:
    """Give rclpy's own executor, for a tool that needs timers or clients."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        yield executor
    finally:
        executor.remove_node(node)
        executor.shutdown()


def qos(depth: int, *, reliable: bool = True, latched: bool = False) -> QoSProfile:
    """Keep the last few messages. A best-effort subscriber hears every kind of publisher."""
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


# rclpy gives every endpoint QoS event handlers, which the executor then polls on every message.
def advertise(node: Node, kind: Any, topic: str, depth: int = 10, *, latched: bool = False) -> Any:
    """Create a reliable publisher."""
    quiet = _events.PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, qos(depth, latched=latched), event_callbacks=quiet)


def subscribe(
    node: Node,
    kind: Any,
    topic: str,
    callback: Callable[..., object],
    profile: QoSProfile | None = None,
    *,
    raw: bool = False,
) -> Any:
    """Create a subscription, by default one that takes only the newest message of any publisher."""
    quiet = _events.SubscriptionEventCallbacks(use_default_callbacks=False)
    profile = profile or qos(1, reliable=False)
    return node.create_subscription(kind, topic, callback, profile, event_callbacks=quiet, raw=raw)


def subscribe_with_info(
    node: Node,
    kind: Any,
    topic: str,
    callback: Callable[[Any, Mapping[str, Any]], object],
    profile: QoSProfile | None = None,
    *,
    raw: bool = False,
) -> Any:
    """Subscribe, and pass on what the middleware knows of each message. Humble has no counts."""
    return subscribe(node, kind, topic, WithInfo(callback), profile, raw=raw)


def latched_publishers(node: Node, topic: str) -> list[Any]:
    """List the transient-local publishers of a topic, given its resolved name."""
    if not node.count_publishers(topic):  # far cheaper than describing them
        return []
    return [
        publisher
        for publisher in node.get_publishers_info_by_topic(topic)
        if publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
    ]


def transport_topic(node: Node, base: str, transport: str) -> str:
    """Name an image's topic as image_transport does, so that remapping the base is enough."""
    if transport == 'raw':
        return str(node.resolve_topic_name(base))
    full = f'{base}/{transport}'
    remapped = node.resolve_topic_name(full)
    if remapped != node.resolve_topic_name(full, only_expand=True):
        return str(remapped)
    return f'{node.resolve_topic_name(base).removesuffix("/" + transport)}/{transport}'


class OnDemand:
    """A subscription that exists only while it is wanted, so that its publisher can rest too."""

    def __init__(self, node: Node, create: Callable[[], Any], linger_s: float = 3.0) -> None:
        self._node = node
        self._create = create
        self._linger_s = linger_s
        self._subscription: Any = None
        self._wanted_s = -math.inf
        self.since_s = math.inf

    def update(self, now_s: float, *, wanted: bool) -> None:
        """Subscribe or unsubscribe. Call this between spins."""
        if wanted:
            self._wanted_s = now_s
            if self._subscription is None:
                self._subscription, self.since_s = self._create(), now_s
        elif self._subscription is not None and now_s - self._wanted_s > self._linger_s:
            self._node.destroy_subscription(self._subscription)
            self._subscription, self.since_s = None, math.inf


class LatchedOnDemand:
    """Hears what a transient-local publisher sent before this node started.

    The subscription exists only while there is such a publisher, since any other publisher would
    log that its QoS is incompatible.
    """

    def __init__(
        self, node: Node, kind: Any, topic: str, callback: Callable[[Any], object]
    ) -> None:
        self._node, self._topic = node, node.resolve_topic_name(topic)
        # A publisher may hold a history, of which only the newest message still counts.
        newest = AllWaiting(lambda waiting: callback(waiting[-1]))
        create = partial(subscribe, node, kind, topic, newest, qos(1, latched=True))
        self._subscription = OnDemand(node, create, linger_s=0)

    def update(self, now_s: float) -> None:
        """Subscribe or unsubscribe as publishers come and go. Call this between spins."""
        self._subscription.update(now_s, wanted=bool(latched_publishers(self._node, self._topic)))
