"""Brings lidars, clouds and range sensors to the gate, as observations."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs import msg

from rcan_depth.observation import Observation
from rcan_depth.perception.ranging import MESSAGE_OF_KIND, observe_in
from rcan_depth.perception.transforms import needs_tf
from rcan_depth.ros import runtime, wiring
from rcan_depth.ros.diagnostics import Diagnostics, sensor_values
from rcan_depth.ros.tf import TfListener
from rcan_depth.settings.shared import GeometrySettings, Sensor

Feed = Callable[[Observation], None]


class SensorInputs:
    """Calls `feed` on the node's own thread, and reports each sensor's health."""

    def __init__(self, node: Node, settings: GeometrySettings, feed: Feed) -> None:
        self._node, self._settings, self._feed = node, settings, feed
        self._sensors = [sensor for sensor in settings.sensors if sensor.kind in MESSAGE_OF_KIND]
        self._tf = TfListener(node, settings, (sensor.mount for sensor in self._sensors))
        self._health = {s.name: Diagnostics(node, settings.ruri, s.name) for s in self._sensors}
        self._latest: dict[str, Observation] = {}
        self._clouds: _CloudReader | None = None
        for sensor in self._sensors:
            kind, read = getattr(msg, MESSAGE_OF_KIND[sensor.kind]), partial(self._read, sensor)
            if sensor.kind == 'cloud':
                self._clouds = self._clouds or _CloudReader(node, self._pass_on)
                self._clouds.add(node.resolve_topic_name(sensor.topic), read)
            else:
                runtime.subscribe(node, kind, sensor.topic, partial(self._on_message, sensor))
        if self._clouds:
            self._clouds.start()

    def do_chores(self, now_s: float) -> None:
        """Follow TF and publish diagnostics. Call this often, with `time.monotonic()`."""
        self._tf.follow_demand(now_s)
        for sensor in self._sensors:
            if self._health[sensor.name].is_due(now_s):
                self._diagnose(sensor, now_s)

    def close(self) -> None:
        """End the thread that reads clouds. Call this before the node is destroyed."""
        if self._clouds:
            self._clouds.close()

    def _read(self, sensor: Sensor, message: Any) -> Observation:
        return observe_in(self._tf.tree, sensor, message, self._settings)

    def _on_message(self, sensor: Sensor, message: Any) -> None:
        self._pass_on(self._read(sensor, message))

    def _pass_on(self, observation: Observation) -> None:
        self._feed(observation)
        self._latest[observation.sensor] = observation
        self._health[observation.sensor].count_input(time.monotonic(), observation.stamp_ns)

    def _diagnose(self, sensor: Sensor, now_s: float) -> None:
        health, latest, errors = self._health[sensor.name], self._latest.get(sensor.name), []
        topic = self._node.resolve_topic_name(sensor.topic)
        if not latest or health.age_s(now_s) > sensor.timeout_s:
            errors.append(wiring.why_silent(self._node, topic, MESSAGE_OF_KIND[sensor.kind]))
        elif not latest.view:
            errors.append(f'{sensor.name}: {latest.fault}')
        elif np.isnan(latest.view.ranges_m).all():
            errors.append(f'{sensor.name} is blind: it measures nothing beyond the robot')
        from_tf = needs_tf(self._settings, sensor.mount)
        mount = latest.mount if latest and latest.view else None if from_tf else sensor.mount
        health.publish(
            now_s, errors, values=sensor_values(sensor.name, topic, mount, from_tf=from_tf)
        )


class _CloudReader:
    """Takes and reduces clouds on a thread of its own, so that a stop never waits for one.

    rclpy gives a node one executor, so this thread has a hidden node.
    """

    def __init__(self, node: Node, feed: Feed) -> None:
        self._feed = feed
        self._node = Node(
            f'_{node.get_name()}_clouds',
            namespace=node.get_namespace(),
            context=node.context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(self._node)
        self._waiting: dict[str, Observation] = {}
        self._ready = node.create_guard_condition(self._hand_over)
        self._is_open = True
        self._thread = threading.Thread(target=self._run, name='clouds', daemon=True)
        self.start = self._thread.start

    def add(self, topic: str, read: Callable[[Any], Observation]) -> None:
        def on_cloud(cloud: Any) -> None:
            self._waiting[topic] = read(cloud)
            self._ready.trigger()

        runtime.subscribe(self._node, msg.PointCloud2, topic, on_cloud)

    def close(self) -> None:
        self._is_open = False
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()

    def _run(self) -> None:
        while self._is_open:
            self._executor.spin_once(timeout_sec=1.0)

    def _hand_over(self) -> None:
        for topic in list(self._waiting):
            self._feed(self._waiting.pop(topic))
