"""Reads the gate's point clouds in a child process, so that a stop never waits for one.

A thread would not do: rclpy holds the GIL for as long as it copies a message in.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from rcan_depth.bringup.executables import Interrupt
from rcan_depth.bringup.processes import node_command
from rcan_depth.observation import Observation
from rcan_depth.perception.ranging import observe_in
from rcan_depth.ros import runtime
from rcan_depth.ros.tf import TfListener
from rcan_depth.settings.shared import GeometrySettings, Sensor

_RESPAWN_S = 1.0


class CloudReader:
    """The gate's side. It calls `feed` on the node's own thread, and restarts a child that dies."""

    def __init__(
        self, node: Node, settings: GeometrySettings, feed: Callable[[Observation], None]
    ) -> None:
        self._settings, self._feed = settings, feed
        topics = [sensor.topic for sensor in _clouds(settings)]
        rules = [f'__ns:={node.get_namespace()}'] + [
            f'{topic}:={node.resolve_topic_name(topic)}'
            for topic in (*topics, '/tf', '/tf_static', 'tf', 'tf_static')
        ]
        options = (word for rule in rules for word in ('-r', rule))
        self._command = node_command('cloud_reader', '--ros-args', *options)
        self._waiting: dict[str, Observation] = {}
        self._ready = node.create_guard_condition(self._hand_over)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name='clouds', daemon=True)
        self._thread.start()

    def close(self) -> None:
        """End the child."""
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closing.is_set():
            ours, theirs = Pipe()
            # Leaving closes our end, which tells the child to go, and then waits for it.
            with subprocess.Popen(self._command, stdin=theirs.fileno()), ours:
                theirs.close()
                with contextlib.suppress(EOFError, OSError):
                    self._listen(ours)
            self._closing.wait(_RESPAWN_S)

    def _listen(self, child: Connection) -> None:
        child.send(self._settings)
        while not self._closing.is_set():
            if child.poll(0.2):
                seen = child.recv()
                self._waiting[seen.sensor] = seen
                self._ready.trigger()

    def _hand_over(self) -> None:
        for name in list(self._waiting):
            self._feed(self._waiting.pop(name))


def _clouds(settings: GeometrySettings) -> list[Sensor]:
    return [sensor for sensor in settings.sensors if sensor.kind == 'cloud']


def main(interrupt: Interrupt) -> None:
    """Run the child, until the gate closes its end of standard input."""
    with (
        contextlib.suppress(EOFError, ConnectionError),
        Connection(os.dup(0)) as gate,
        runtime.ros_node('_cloud_reader') as node,
    ):
        settings = gate.recv()
        tf = TfListener(node, settings, (sensor.mount for sensor in _clouds(settings)))

        def on_cloud(sensor: Sensor, cloud: Any) -> None:
            gate.send(observe_in(tf.tree, sensor, cloud, settings))

        for sensor in _clouds(settings):
            runtime.subscribe(node, PointCloud2, sensor.topic, partial(on_cloud, sensor))
        with runtime.executor_for(node) as executor:
            while not (interrupt.requested or gate.poll()):
                executor.spin_once(timeout_sec=0.1)
                tf.follow_demand(time.monotonic())
