"""Brings lidars, clouds and range sensors to the gate, as observations."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs import msg

from rcan_depth.nodes import runtime, wiring
from rcan_depth.nodes.diagnostics import Diagnostics, sensor_values
from rcan_depth.nodes.gate.cloud_reader import CloudReader
from rcan_depth.nodes.tf import TfListener
from rcan_depth.observation import Observation
from rcan_depth.sensors.ranging.front_end import MESSAGE_OF_KIND, observe_in
from rcan_depth.sensors.transforms import needs_tf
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
        for sensor in self._sensors:
            if sensor.kind != 'cloud':
                kind = getattr(msg, MESSAGE_OF_KIND[sensor.kind])
                runtime.subscribe(node, kind, sensor.topic, partial(self._on_message, sensor))
        has_clouds = any(sensor.kind == 'cloud' for sensor in self._sensors)
        self._clouds = CloudReader(node, settings, self._pass_on) if has_clouds else None

    def configure(self, settings: GeometrySettings) -> None:
        """Take in a new outline or height."""
        self._settings = settings
        if self._clouds:
            self._clouds.settings = settings

    def do_chores(self, now_s: float) -> None:
        """Follow TF and publish diagnostics. Call this often, with `time.monotonic()`."""
        self._tf.follow_demand(now_s)
        for sensor in self._sensors:
            if self._health[sensor.name].is_due(now_s):
                self._diagnose(sensor, now_s)

    def close(self) -> None:
        """End the process that reads clouds. Call this before the node is destroyed."""
        if self._clouds:
            self._clouds.close()

    def _on_message(self, sensor: Sensor, message: Any) -> None:
        self._pass_on(observe_in(self._tf.tree, sensor, message, self._settings))

    def _pass_on(self, observation: Observation) -> None:
        self._feed(observation)
        self._latest[observation.sensor] = observation
        self._health[observation.sensor].count_input(time.monotonic(), observation.stamp_ns)

    def _diagnose(self, sensor: Sensor, now_s: float) -> None:
        health, latest, errors = self._health[sensor.name], self._latest.get(sensor.name), []
        topic = self._node.resolve_topic_name(sensor.topic)
        if not latest or health.age_s(now_s) > sensor.timeout_s:
            if sensor.kind == 'cloud' and self._clouds and (trouble := self._clouds.trouble()):
                errors.append(f'{sensor.name}: {trouble}')
            else:
                errors.append(wiring.why_silent(self._node, topic, MESSAGE_OF_KIND[sensor.kind]))
        elif not latest.range_image:
            errors.append(f'{sensor.name}: {latest.fault}')
        elif np.isnan(latest.range_image.ranges_m).all():
            errors.append(f'{sensor.name} is blind: it measures nothing beyond the robot')
        from_tf = needs_tf(self._settings, sensor.mount)
        mount = latest.mount if latest and latest.range_image else None if from_tf else sensor.mount
        health.publish(
            now_s, errors, values=sensor_values(sensor.name, topic, mount, from_tf=from_tf)
        )
