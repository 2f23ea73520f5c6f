"""Publishes a recording's inputs to live nodes, with current stamps."""

from __future__ import annotations

import array
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from rcan_depth.demo.feed import Feed, camera_info
from rcan_depth.demo.robot import Script, run_script
from rcan_depth.errors import InputError, printable
from rcan_depth.gate.items import Command
from rcan_depth.geometry import Odometry, Velocity
from rcan_depth.incidents.message_types import message_class
from rcan_depth.nodes import messages, runtime, tf
from rcan_depth.nodes.process import Interrupt
from rcan_depth.observation import MAIN
from rcan_depth.replay.recordings.recording import (
    CameraInfo,
    Color,
    Depth,
    Input,
    Ranges,
    Recording,
    Sample,
    Transforms,
)
from rcan_depth.replay.recordings.sources import open_recording
from rcan_depth.replay.recordings.topics import ROLES
from rcan_depth.replay.run import Options
from rcan_depth.sensors.depth.frame import Intrinsics
from rcan_depth.settings.image_topics import camera_info_beside
from rcan_depth.settings.sensors import image_topic

_PAUSE_S = 0.1
_CATCH_UP_S = 0.02
_WARM_UP_S = 5.0


class Player:
    """Plays a recording.

    The main camera, commands and odometry are published through the `Feed`. Other sensors and TF
    are published on their own topics.
    """

    def __init__(self, node: Node, feed: Feed, recording: Recording) -> None:
        self._node = node
        self._feed = feed
        self._recording = recording
        self._sensors = {sensor.name: sensor for sensor in recording.sensors}
        self._lenses: dict[tuple[str, bool], Intrinsics] = {}
        self._publishers: dict[str, Any] = {}
        self._is_warm = False

    def loop(self, complain: Callable[[str], None]) -> Script:
        """Play the recording again and again."""
        while True:
            yield from self.play(complain)
            yield time.monotonic() + _PAUSE_S

    def play(self, complain: Callable[[str], None]) -> Script:
        """Play the recording once."""
        origin_s = time.monotonic() - self._recording.start_ns / 1e9
        for sample in self._recording.samples(True):
            if isinstance(sample, Color) and not self._feed.wants_color:
                continue
            yield (due_s := origin_s + sample.time_ns / 1e9)
            # After a delay, shift the schedule. Catching up in a burst would lose frames.
            origin_s += max(0.0, time.monotonic() - due_s - _CATCH_UP_S)
            try:
                self._publish(sample)
                if self._recording.is_frame(sample) and not self._is_warm:
                    yield from self._repeat_until_seen(partial(self._publish, sample))
                    self._is_warm, origin_s = True, time.monotonic() - sample.time_ns / 1e9
            except InputError as error:
                complain(f'unusable frame: {error}')

    def _repeat_until_seen(self, repeat: Callable[[], None]) -> Script:
        """Repeat the first frame until the gate has seen it, so that it misses none of the rest."""
        deadline_s = time.monotonic() + _WARM_UP_S
        while self._feed.status['cause'] == 'stale' and time.monotonic() < deadline_s:
            if self._feed.status['state'] == 'starting':
                deadline_s = time.monotonic() + _WARM_UP_S
            yield time.monotonic() + _PAUSE_S
            repeat()

    def _publish(self, sample: Sample) -> None:
        # For a user's nodes that run under use_sim_time, as they would beside any bag player.
        self._send('/clock', Clock(clock=self._node.get_clock().now().to_msg()))
        if isinstance(sample, CameraInfo):
            self._lenses[sample.sensor, sample.is_color] = sample.intrinsics
        elif isinstance(sample, Color):
            self._feed.image('color', sample.load(), self._lenses.get((MAIN, True)))
        elif isinstance(sample, Depth):
            self._depth(sample)
        elif isinstance(sample, Ranges):
            self._send(self._sensors[sample.sensor].topic, self._restamped(sample.message))
        elif isinstance(sample, Transforms) and tf.message_type():
            self._send('/tf_static' if sample.is_static else '/tf', self._restamped(sample.message))
        elif isinstance(sample, Input) and isinstance(sample.item, Command):
            self._feed.command(sample.item.velocity)
        elif isinstance(sample, Input) and isinstance(sample.item, Odometry):
            self._feed.odometry(sample.item.pose, sample.item.velocity)
        if self._recording.is_frame(sample) and not self._recording.has_commands:
            self._feed.command(Velocity(x=Options().speed_mps))

    def _depth(self, depth: Depth) -> None:
        lens = self._lenses.get((depth.sensor, False))
        if depth.sensor == MAIN:
            self._feed.image('depth', depth.load(), lens, depth.frame_id)
            return
        sensor, image = self._sensors[depth.sensor], self._restamped(depth.message)
        if lens:
            self._send(camera_info_beside(image_topic(sensor)), camera_info(image.header, lens))
        if sensor.topic == image_topic(sensor):
            codes = depth.load()
            encoding = '32FC1' if codes.dtype.kind == 'f' else '16UC1'
            image = messages.image_message(image.header, codes, encoding)
        self._send(sensor.topic, image)

    def _send(self, topic: str, message: Any) -> None:
        if topic not in self._publishers:
            advertise = partial(runtime.advertise, self._node, type(message), topic)
            self._publishers[topic] = (
                advertise(100, latched=True) if topic == '/tf_static' else advertise()
            )
        self._publishers[topic].publish(message)

    def _restamped(self, value: Any) -> Any:
        """Convert a rosbags message, from ROS 1 or 2, to an rclpy message with current stamps."""
        if isinstance(value, list):
            return [self._restamped(item) for item in value]
        if hasattr(value, 'dtype'):
            return array.array(value.dtype.char, value.tobytes())
        if not hasattr(value, '__msgtype__'):
            return value
        if value.__msgtype__ == 'builtin_interfaces/msg/Time':
            return self._node.get_clock().now().to_msg()
        kind = message_class(value.__msgtype__)
        names = kind.get_fields_and_field_types().keys() & vars(value).keys()
        return kind(**{name: self._restamped(getattr(value, name)) for name in names})


def main(interrupt: Interrupt) -> None:
    """Play `bag` once, for `replay.launch.py`. The other parameters are the gate's."""
    with runtime.ros_node('bag_player') as node:
        given = {name: each.value for name, each in node.get_parameters_by_prefix('').items()}
        wanted = {role: given.pop(f'{role}_topic', '') for role in ROLES}
        with open_recording(Path(given.pop('bag')), wanted, given) as recording:

            def say(text: str) -> None:
                node.get_logger().warning(printable(text), throttle_duration_sec=5)

            def script() -> Script:
                try:
                    yield from Player(node, Feed(node), recording).play(say)
                    node.get_logger().info('the recording has ended')
                except InputError as error:
                    node.get_logger().error(printable(error))
                yield math.inf  # stay alive, because launch would respawn a player that exits

            run_script(node, script(), lambda: not interrupt.requested)
