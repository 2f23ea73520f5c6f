"""Brings all sensors but depth cameras to the gate, as observations."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node

from rcan_depth.incidents.message_types import message_class
from rcan_depth.nodes import runtime, wiring
from rcan_depth.nodes.diagnostics import Diagnostics, sensor_values
from rcan_depth.nodes.gate.cloud_reader import CloudReader
from rcan_depth.nodes.tf import TfListener
from rcan_depth.observation import Observation
from rcan_depth.sensors.ranging.front_end import observe_in
from rcan_depth.sensors.transforms import needs_tf
from rcan_depth.settings.kinds import KINDS
from rcan_depth.settings.shared import GeometrySettings, Sensor

Feed = Callable[[Observation], None]


class SensorInputs:
    """Calls `feed` on the node's own thread, and reports each sensor's health."""

    def __init__(self, node: Node, settings: GeometrySettings, feed: Feed) -> None:
        self._node, self._settings, self._feed = node, settings, feed
        self._sensors = [sensor for sensor in settings.sensors if KINDS[sensor.kind].reader]
        self._disabled = {sensor.name for sensor in self._sensors if not sensor.enabled}
        self._tf = TfListener(node, settings, (sensor.mount for sensor in self._sensors))
        self._health = {s.name: Diagnostics(node, settings.ruri, s.name) for s in self._sensors}
        self._latest: dict[str, Observation] = {}
        self._latched: list[runtime.LatchedOnDemand] = []
        for sensor in self._sensors:
            if sensor.kind != 'cloud':
                kind, take = message_class(sensor.message_type), partial(self._on_message, sensor)
                for profile in _profiles(sensor):
                    runtime.subscribe(node, kind, sensor.topic, take, profile)
                if not sensor.timeout_s:  # its last change may have come before the gate started
                    self._latched.append(runtime.LatchedOnDemand(node, kind, sensor.topic, take))
        has_clouds = any(sensor.kind == 'cloud' for sensor in self._sensors)
        self._clouds = CloudReader(node, settings, self._pass_on) if has_clouds else None

    def configure(self, settings: GeometrySettings) -> None:
        """Take in a new outline or height, and which sensors are enabled."""
        self._settings = settings
        self._disabled = {sensor.name for sensor in settings.sensors if not sensor.enabled}
        if self._clouds:
            self._clouds.settings = settings

    def do_chores(self, now_s: float) -> None:
        """Follow TF and publish diagnostics. Call this often, with `time.monotonic()`."""
        self._tf.follow_demand(now_s)
        for subscription in self._latched:
            subscription.update(now_s)
        for sensor in self._sensors:
            if self._health[sensor.name].is_due(now_s):
                self._diagnose(sensor, now_s)

    def close(self) -> None:
        """End the process that reads clouds. Call this before the node is destroyed."""
        if self._clouds:
            self._clouds.close()

    def _on_message(self, sensor: Sensor, message: Any) -> None:
        if sensor.is_switch or sensor.name not in self._disabled:
            self._pass_on(observe_in(self._tf.tree, sensor, message, self._settings))

    def _pass_on(self, observation: Observation) -> None:
        self._feed(observation)
        self._latest[observation.sensor] = observation
        self._health[observation.sensor].count_input(time.monotonic(), observation.stamp_ns)

    def _diagnose(self, sensor: Sensor, now_s: float) -> None:
        health, latest, errors = self._health[sensor.name], self._latest.get(sensor.name), []
        topic = self._node.resolve_topic_name(sensor.topic)
        if sensor.name not in self._disabled and (problem := self._problem(sensor, topic, now_s)):
            errors.append(problem)
        from_tf = needs_tf(self._settings, sensor.mount) and sensor.message != 'bool'
        mount = latest.mount if latest and not latest.fault else None if from_tf else sensor.mount
        health.publish(
            now_s, errors, values=sensor_values(sensor.name, topic, mount, from_tf=from_tf)
        )

    def _problem(self, sensor: Sensor, topic: str, now_s: float) -> str:
        latest, type_name = self._latest.get(sensor.name), sensor.message_type.rpartition('/')[2]
        if sensor.timeout_s:
            is_silent = self._health[sensor.name].age_s(now_s) > sensor.timeout_s
        else:  # it publishes only changes, so check that it has a publisher
            publishers = self._node.get_publishers_info_by_topic(topic)
            is_silent = all(each.topic_type != sensor.message_type for each in publishers)
        if is_silent:
            if sensor.kind == 'cloud' and self._clouds and (trouble := self._clouds.trouble()):
                return f'{sensor.name}: {trouble}'
            return wiring.why_silent(self._node, topic, type_name)
        if latest and latest.fault:
            return f'{sensor.name}: {latest.fault}'
        if latest and latest.range_image and np.isnan(latest.range_image.ranges_m).all():
            return f'{sensor.name} is blind: it measures nothing beyond the robot'
        return ''


def _profiles(sensor: Sensor) -> list[Any]:
    """Return the QoS of each subscription to a sensor. None keeps only the newest message."""
    if not sensor.is_switch:
        return [None]
    # Best effort hears every publisher. A change that is sent once needs a reliable one too.
    profiles = [runtime.qos(10, reliable=False), runtime.qos(10)]
    return profiles[:1] if sensor.timeout_s else profiles
