"""Reads the gate's point clouds in a child process, so that a stop never waits for one.

A thread would not do: rclpy holds the GIL for as long as it copies a message in.
"""

from __future__ import annotations

import contextlib
import importlib
import math
import os
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from rcan_depth.nodes import runtime
from rcan_depth.nodes.loop import Loop
from rcan_depth.nodes.process import Interrupt, freeze_start_up_objects, node_command
from rcan_depth.nodes.tf import TfListener
from rcan_depth.observation import Observation
from rcan_depth.sensors.ranging.front_end import observe_in
from rcan_depth.settings.shared import GeometrySettings, Sensor

_RESPAWN_S = 1.0
_POLL_S = 0.3  # the child sends a heartbeat after every spin, at least three times in this
_FROZEN_S, _START_UP_S = 3.0, 60.0
_FAREWELL_S = 0.5
_NAMED_S = 3.0  # long enough for a new child to find its publishers


class CloudReader:
    """Runs the child process, and replaces it if it fails. Calls `feed` on the node's thread."""

    def __init__(
        self, node: Node, settings: GeometrySettings, feed: Callable[[Observation], None]
    ) -> None:
        self.settings, self._feed = settings, feed  # the child is sent any new settings
        topics = [sensor.topic for sensor in _clouds(settings)]
        rules = [f'__ns:={node.get_namespace()}'] + [
            f'{topic}:={node.resolve_topic_name(topic)}'
            for topic in (*topics, '/tf', '/tf_static', 'tf', 'tf_static')
        ]
        options = (word for rule in rules for word in ('-r', rule))
        self._command = node_command('cloud_reader', '--ros-args', *options)
        self._log = node.get_logger()
        self._trouble, self._troubled_s = '', -math.inf
        self._waiting: dict[str, Observation] = {}
        self._ready = node.create_guard_condition(self._hand_over)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name='clouds', daemon=True)
        self._thread.start()

    def close(self) -> None:
        """End the child."""
        self._closing.set()
        self._thread.join()

    def trouble(self) -> str:
        """Say why clouds may be missing through no fault of their sensor, or ''."""
        is_recent = time.monotonic() - self._troubled_s < _NAMED_S
        return f'the process that reads clouds {self._trouble}' if is_recent else ''

    def _run(self) -> None:
        while not self._closing.is_set():
            ours, theirs = socket.socketpair()
            # A child can freeze in the middle of a message.
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack('ll', 1, 0))
            with theirs:
                child = subprocess.Popen(self._command, stdin=theirs.fileno())
            try:
                with Connection(ours.detach()) as connection:  # closing it tells the child to go
                    self._listen(connection)
            except (TimeoutError, BlockingIOError):
                self._replace('froze')
            except (EOFError, OSError):
                self._replace('ended')
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_FAREWELL_S)
            child.kill()
            child.wait()
            self._closing.wait(_RESPAWN_S)

    def _listen(self, child: Connection) -> None:
        """Receive observations until the child fails or the gate closes.

        Silence is counted in polls, so that a pause of the whole machine is not blamed on the
        child.
        """
        sent, silent_s, patience_s = None, 0.0, _START_UP_S
        while not self._closing.is_set():
            if sent is not self.settings:
                child.send(sent := self.settings)
            if child.poll(_POLL_S):
                silent_s, patience_s = 0.0, _FROZEN_S
                if seen := child.recv():
                    self._waiting[seen.sensor] = seen
                    self._ready.trigger()
            elif (silent_s := silent_s + _POLL_S) >= patience_s:
                raise TimeoutError
            elif patience_s == _FROZEN_S:
                self._trouble, self._troubled_s = 'does not answer', time.monotonic()
            elif self._trouble:  # its replacement is still starting
                self._troubled_s = time.monotonic()

    def _replace(self, what: str) -> None:
        self._trouble, self._troubled_s = f'{what}, and is being replaced', time.monotonic()
        if not self._closing.is_set():
            self._log.error(self.trouble())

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
        importlib.import_module('rcan_depth.sensors.ranging.speckle')  # not while a cloud waits
        if settings.floor.track:
            importlib.import_module('rcan_depth.sensors.ground.cloud')
        tf = TfListener(node, settings, (sensor.mount for sensor in _clouds(settings)))

        def on_cloud(sensor: Sensor, cloud: Any) -> None:
            if any(each.enabled and each.name == sensor.name for each in settings.sensors):
                gate.send(observe_in(tf.tree, sensor, cloud, settings))

        for sensor in _clouds(settings):
            runtime.subscribe(node, PointCloud2, sensor.topic, partial(on_cloud, sensor))
        loop = Loop(node)
        freeze_start_up_objects()
        while not interrupt.requested:
            if gate.poll():
                settings = gate.recv()
            loop.spin_once(0.1)
            tf.follow_demand(time.monotonic())
            gate.send(None)
