"""Gives the incident recorder what a closed loop's nodes would publish, without ROS."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from rcan_depth.clock import Now
from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.lidar import header
from rcan_depth.gate.auditing.journal import Journal
from rcan_depth.gate.decision import Decision, Event
from rcan_depth.gate.items import Command, Item, Request, is_a_stop
from rcan_depth.geometry import Odometry, Velocity
from rcan_depth.incidents import topics
from rcan_depth.incidents.folder import write_incident
from rcan_depth.incidents.recorder import Recorder
from rcan_depth.incidents.ring_buffer import Message
from rcan_depth.incidents.store import AUDIT_TOPIC, CHECKPOINT_TOPIC
from rcan_depth.observation import MAIN, Observation
from rcan_depth.settings.image_topics import camera_info_beside
from rcan_depth.settings.schema import values_of
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import ZonesSettings
from sim.loop import Loop

_TYPES: Any = get_typestore(Stores.ROS2_JAZZY)
_PERIODS_S = {CHECKPOINT_TOPIC: 1.0, topics.SURROUNDINGS: 0.2}


class Tap:
    """Writes a loop's incidents to a folder. It is also the disk of the gate's journal."""

    synced = 0

    def __init__(self, loop: Loop, folder: Path) -> None:
        self.written: list[Path] = []
        self._loop, self._folder = loop, folder
        self._settings = resolve(ZonesSettings, values_of(loop.settings))[0]
        self._recorder = Recorder(self._settings.incidents)
        self._journal = Journal(loop.settings, self, loop.now_s)
        self._kinds = topics.steady_inputs(self._settings) | dict([topics.image('depth', 'raw')])
        self._kinds |= dict.fromkeys(('cmd_vel_in', 'cmd_vel_out'), 'geometry_msgs/msg/Twist')
        self._topics = {MAIN: 'depth/image'} | {s.name: s.topic for s in loop.settings.sensors}
        self._in_transit: dict[tuple[str, int], Any] = {}
        self._sent_s: dict[str, float] = {}
        self._now = Now.offline(0)
        loop.on_data, loop.on_step = self._on_data, self._on_step

    def submit(self, record: dict[str, Any]) -> int:
        """Publish an audit record."""
        record = record | {'timestamp_ms': self._now.unix_ms}
        self._send(AUDIT_TOPIC, {'data': json.dumps(record)})
        self._recorder.note(record, self._now.ros_ns)
        return 0

    def fault(self) -> str:
        """Have none."""
        return ''

    def flush(self, now_ns: float = math.inf) -> None:
        """Write the incidents that are over by this time."""
        while draft := self._recorder.take(now_ns):
            self.written.append(write_incident(draft, self._settings, self._folder, _read))

    def _on_data(self, name: str, stamp_ns: int, data: Any) -> None:
        self._in_transit[name, stamp_ns] = data

    def _on_step(self, now: Now, item: Item, decision: Decision) -> None:
        self._now, events = now, list(decision.events)
        if isinstance(item, Observation):
            self._on_observation(item)
        elif isinstance(item, Command):
            self._send('cmd_vel_in', _twist(item.velocity))
        elif isinstance(item, Odometry):
            place, half_rad = item.pose.place, item.pose.heading_rad / 2
            turn = {'z': math.sin(half_rad), 'w': math.cos(half_rad)}
            pose = {'position': {'x': place.real, 'y': place.imag}, 'orientation': turn}
            parts = {'pose': {'pose': pose}, 'twist': {'twist': _twist(item.velocity)}}
            self._send('odom', {'header': header(item.stamp_ns, 'odom'), **parts})
        elif isinstance(item, Request) and not (is_a_stop(item) or item.action == 'creep_end'):
            outcome: Any = 'blocked' if decision.refusal else 'ok'
            events.insert(0, Event(item.action, 'operator', '', item.principal, outcome))
        if decision.output is not None:
            self._send('cmd_vel_out', _twist(decision.output))
        for event in events:
            self._journal.record(now, decision, event)
        for topic, period_s in _PERIODS_S.items():
            if now.s - self._sent_s.get(topic, -math.inf) >= period_s:
                self._sent_s[topic] = now.s
                self._send(topic, {'data': json.dumps(self._range_image(topic))})
        self.flush(now.ros_ns)

    def _range_image(self, topic: str) -> dict[str, Any]:
        if topic == topics.SURROUNDINGS:
            return self._loop.gate.surroundings(self._now)
        state = self._loop.gate.checkpoint(self._now)
        parameters = values_of(self._loop.settings) | state['values']
        return {'ros_ns': self._now.ros_ns, 'parameters': parameters, 'gate': state}

    def _on_observation(self, seen: Observation) -> None:
        name, robot = seen.sensor, self._loop.robot
        topic, stamped = self._topics[name], {'header': header(seen.stamp_ns, name or 'camera')}
        data, device = self._in_transit[name, seen.stamp_ns], robot.further.get(name, robot.camera)
        if not isinstance(device, Camera):
            self._send(topic, vars(data) | stamped)
            return
        width, height, fx, fy, cx, cy = device.lens
        sized = stamped | {'width': width, 'height': height}
        lens = {'k': np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1.0])}
        encoding = '32FC1' if data.dtype.kind == 'f' else '16UC1'
        pixels = np.frombuffer(data.tobytes(), np.uint8)
        self._send(camera_info_beside(topic), sized | lens)
        self._send(
            topic, sized | {'encoding': encoding, 'step': len(pixels) // height, 'data': pixels}
        )
        self._send(f'{name}/depth/observation'.lstrip('/'), stamped)

    def _send(self, topic: str, fields: Any) -> None:
        kind = self._kinds.get(topic, topics.STRING)
        data = bytes(_TYPES.serialize_cdr(make_message(kind, fields), kind))
        self._recorder.hear(topics.in_bag(topic), kind, self._now.ros_ns, data)


def make_message(kind: str, fields: Any) -> Any:
    """Make a rosbags message from a mapping or a namespace. What that lacks is zero."""
    types, given = _TYPES, fields if isinstance(fields, dict) else vars(fields)
    values = []
    for name, (form, detail) in types.fielddefs[kind][1]:
        if form.name == 'BASE':
            values.append(given.get(name, '' if detail[0] == 'string' else 0))
        elif form.name == 'NAME':
            values.append(make_message(detail, given.get(name, {})))
        elif (element := detail[0])[0].name == 'NAME':
            values.append([make_message(element[1], each) for each in given.get(name, ())])
        else:
            zeros = np.zeros(detail[1] if form.name == 'ARRAY' else 0)
            values.append(np.asarray(given.get(name, zeros), element[1][0]))
    return types.types[kind](*values)


def _read(message: Message) -> Any:
    return _TYPES.deserialize_cdr(message.data, message.kind)


def _twist(velocity: Velocity) -> dict[str, Any]:
    return {'linear': {'x': velocity.x, 'y': velocity.y}, 'angular': {'z': velocity.yaw}}
