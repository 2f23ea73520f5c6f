"""`incident_recorder`: buffers the gate's inputs, and writes a folder for each stop.

No other node waits for it.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from rcan_depth.audit import files
from rcan_depth.audit.clock import now_ms
from rcan_depth.errors import InputError, one_line, printable
from rcan_depth.incidents import store, topics
from rcan_depth.incidents.folder import write_incident
from rcan_depth.incidents.frame_gaps import FrameGaps
from rcan_depth.incidents.message_types import message_class
from rcan_depth.incidents.recorder import Draft, Recorder
from rcan_depth.incidents.ring_buffer import Message
from rcan_depth.incidents.used_frames import RawFrame, UsedFrames
from rcan_depth.nodes import runtime, tf
from rcan_depth.nodes.diagnostics import Diagnostics, values_from
from rcan_depth.nodes.loop import Loop
from rcan_depth.nodes.observation_message import topic_of
from rcan_depth.nodes.parameters import declare_settings, given_to
from rcan_depth.nodes.process import Interrupt, freeze_start_up_objects, return_memory
from rcan_depth.observation import MAIN
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.json_file import parse_object
from rcan_depth.settings.sensors import cameras
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import ZonesSettings

Info = Mapping[str, Any]  # what the middleware knows of a message
_CHORES_S, _BATCH_S = 0.1, 0.2
_COLOR_WAIT_S = 2.0
_PAUSED_S = 3.0
_NICENESS = 10
# Best effort, since a reliable subscriber could block its publisher. A batch has few frames, but
# may have many TF messages.
_EVERY_MESSAGE, _EVERY_FRAME = (runtime.qos(depth, reliable=False) for depth in (100, 20))


class IncidentRecorder:
    """Buffers messages as they arrive, and writes incidents on a thread of idle priority."""

    def __init__(self, node: Node, settings: ZonesSettings, *, is_braking: bool) -> None:
        self._node = node
        self._settings = settings
        self._recorder = Recorder(settings.incidents, on_drop=self._note_lost)
        self._writer = ThreadPoolExecutor(1, 'incidents', _set_scheduling_policy, (os.SCHED_IDLE,))
        self._job: Future[None] | None = None
        self._started_s = self._clock_moved_s = time.monotonic()
        self._clock_ns = 0
        self._is_simulated = node.get_parameter('use_sim_time').value
        self._status = b''
        self._has_commands = False
        self._color_until_s = -math.inf
        self._lost_counts = itertools.count(1)  # two threads draw from it
        self.problem, self.lost_count, self.last_lost = '', 0, ''

        depth, kind = topics.image('depth', settings.depth_transport)
        topic = runtime.transport_topic(node, 'depth/image', settings.depth_transport)
        self._depth, self._gaps = depth, FrameGaps()
        self._image_of = topics.observed_images(settings)
        self._frames = {image: UsedFrames() for image in self._image_of.values()}
        self._kinds: dict[str, str] = {}
        if settings.depth_enabled:
            self._subscribe(depth, kind, topic)
        # Subscribe to the gate's own topics. Any other would cost the camera nodes more work.
        as_the_gate = {
            topic_of(camera, with_range_image=True): topic_of(camera, with_range_image=is_braking)
            for camera in (MAIN, *cameras(settings))
        }
        live_names = as_the_gate | {topics.SURROUNDINGS: topics.STOP_VIEW}
        for name, kind in topics.steady_inputs(settings).items():
            self._subscribe(name, kind, live_names.get(name, name))
        if settings.base_frame and tf.message_type():
            for name, profile in (('tf_static', runtime.qos(100, latched=True)), ('tf', None)):
                for topic in tf.topics(node, name):
                    self._subscribe(name, 'tf2_msgs/msg/TFMessage', topic, profile)
        subscribe = partial(runtime.subscribe_with_info, node, raw=True)
        subscribe(DiagnosticStatus, 'safety/status', self._on_status, _EVERY_MESSAGE)
        subscribe(String, 'safety/checkpoint', self._on_checkpoint, _EVERY_MESSAGE)
        subscribe(String, 'safety/audit', self._on_record, runtime.qos(100, latched=True))

        color, kind = topics.image('color', settings.color_transport)
        topic = runtime.transport_topic(node, 'color/image', settings.color_transport)
        take = partial(subscribe, message_class(kind), topic, partial(self._on_color, color, kind))
        self._color = runtime.OnDemand(node, take, linger_s=0)

    @property
    def may_batch(self) -> bool:
        """Whether messages may be read in batches.

        Not in simulated time, since arrival stamps are in real time. Not while an incident is being
        written either, since the writer needs to know when each frame arrives.
        """
        return not self._is_simulated and (not self._job or self._job.done())

    def do_chores(self, now_s: float) -> None:
        """Take colour if it is wanted, and start on a finished incident. Call between spins."""
        self._color.update(now_s, wanted=now_s < self._color_until_s)
        if (clock_ns := self._now_ns()) != self._clock_ns:
            self._clock_ns, self._clock_moved_s = clock_ns, now_s
        for image, frames in self._frames.items():
            self._keep_frames(image, frames.overdue(clock_ns))
        is_paused = now_s - self._clock_moved_s > _PAUSED_S  # as a simulator can be
        is_idle = not self._job or self._job.done()
        if is_idle and (draft := self._recorder.take(math.inf if is_paused else clock_ns)):
            self._job = self._writer.submit(self._write, draft)

    def close(self) -> None:
        """Write what is still waiting."""
        for image, frames in self._frames.items():
            self._keep_frames(image, frames.overdue(math.inf))
        while draft := self._recorder.take():
            self._writer.submit(self._write, draft)
        self._writer.shutdown()

    def _subscribe(self, name: str, kind: str, topic: str = '', profile: Any = None) -> None:
        usual = _EVERY_FRAME if kind.endswith(('Image', 'PointCloud2')) else _EVERY_MESSAGE
        if kind.endswith('CameraInfo'):  # it repeats itself, so one for each batch is enough
            usual = runtime.qos(1, reliable=False)
        self._kinds[name], profile = kind, profile or usual
        if name in self._frames:
            hear = partial(self._on_frame, name)
        elif name in self._image_of:
            hear = partial(self._on_observation, name)
        else:
            hear = partial(self._hear, name, kind)
        runtime.subscribe_with_info(
            self._node, message_class(kind), topic or name, hear, profile, raw=True
        )

    def _hear(self, name: str, kind: str, data: bytes, info: Info, age_ns: int = 0) -> None:
        self._recorder.hear(topics.in_bag(name), kind, self._arrival_ns(info), data, age_ns)

    def _on_frame(self, image: str, data: bytes, info: Info) -> None:
        if image == self._depth:
            self._gaps.note_frame(time.monotonic())
        frame = RawFrame(self._arrival_ns(info), data)
        self._keep_frames(image, self._frames[image].on_frame(frame))

    def _on_observation(self, name: str, data: bytes, info: Info) -> None:
        image = self._image_of[name]
        self._keep_frames(image, self._frames[image].on_observation(data))
        self._hear(name, self._kinds[name], data, info)

    def _keep_frames(self, image: str, frames: list[RawFrame]) -> None:
        for time_ns, data in frames:
            self._recorder.hear(topics.in_bag(image), self._kinds[image], time_ns, data)

    def _arrival_ns(self, info: Info) -> int:
        return (not self._is_simulated and info.get('received_timestamp')) or self._now_ns()

    def _now_ns(self) -> int:
        return int(self._node.get_clock().now().nanoseconds)

    def _on_status(self, data: bytes, info: Info) -> None:
        is_first, self._status = not self._status, data
        if is_first:  # the status says where the incidents are
            self._writer.submit(store.make_all_private, self._folder())
        self._hear('safety/status', 'diagnostic_msgs/msg/DiagnosticStatus', data, info)

    def _on_checkpoint(self, data: bytes, info: Info) -> None:
        with contextlib.suppress(InputError, KeyError, TypeError):
            if not self._has_commands:
                parameters = parse_object(deserialize_message(data, String).data)['parameters']
                flags = {f'cmd_vel_{end}': parameters[f'{end}put_stamped'] for end in ('in', 'out')}
                for name, is_stamped in flags.items():
                    kind = 'TwistStamped' if is_stamped else 'Twist'
                    self._subscribe(name, f'geometry_msgs/msg/{kind}')
                self._has_commands = True
            self._hear(store.CHECKPOINT_TOPIC, topics.STRING, data, info)

    def _on_record(self, data: bytes, _: Info) -> None:
        with contextlib.suppress(InputError, KeyError, TypeError, ValueError, OverflowError):
            record = parse_object(deserialize_message(data, String).data)
            # A record is published once it is on disk, and again to whoever subscribes later.
            age_ns = max(int(now_ms() - record['timestamp_ms']), 0) * 10**6
            now_s = time.monotonic()
            if age_ns / 1e9 > now_s - self._started_s:
                return
            self._hear(store.AUDIT_TOPIC, topics.STRING, data, {}, age_ns)
            has_begun = self._recorder.note(record, self._now_ns() - age_ns)
            if has_begun and self._settings.incidents.color:
                self._color_until_s = now_s + _COLOR_WAIT_S

    def _on_color(self, name: str, kind: str, data: bytes, info: Info) -> None:
        if self._color_until_s > -math.inf:
            self._color_until_s = -math.inf
            self._hear(name, kind, data, info)

    def _write(self, draft: Draft) -> None:
        try:
            written = write_incident(draft, self._settings, self._folder(), _read, self._gaps.wait)
        except Exception as error:  # a worker's error would otherwise vanish with its future
            self._note_lost(draft.id, one_line(error))
        else:
            self.problem = ''
            self._node.get_logger().info(f'kept {written}')
        draft.messages.clear()
        return_memory()

    def _note_lost(self, incident_id: str, why: str) -> None:
        self.lost_count, self.last_lost = next(self._lost_counts), incident_id
        self.problem = printable(f'incident {incident_id} was not kept: {why}')
        self._node.get_logger().error(f'{self.problem} ({self.lost_count} lost so far)')

    def _folder(self) -> Path:
        status = self._status and deserialize_message(self._status, DiagnosticStatus)
        audit_path = status and values_from(status).get('audit_path')
        audit_path = audit_path or files.default_path(self._node.get_namespace())
        return store.default_folder(self._settings.incidents.path, Path(audit_path))


def _set_scheduling_policy(policy: int) -> None:
    """Set how this thread, and those that it starts, are scheduled."""
    with contextlib.suppress(OSError):  # a sandbox may forbid it
        os.sched_setscheduler(0, policy, os.sched_param(0))


def _read(message: Message) -> Any:
    return deserialize_message(message.data, message_class(message.kind))


def main(interrupt: Interrupt) -> None:
    """Run the node."""
    # DDS threads get batch priority, not idle: they hold locks that the gate needs.
    _set_scheduling_policy(os.SCHED_BATCH)
    with runtime.ros_node('incident_recorder') as node, contextlib.ExitStack() as stack:
        os.nice(_NICENESS)  # on Linux, of this thread only
        is_braking = resolve(GateSettings, given_to(node))[0].braking.enabled
        settings = declare_settings(node, ZonesSettings)
        diagnostics = Diagnostics(node, settings.ruri)
        recorder = IncidentRecorder(node, settings, is_braking=is_braking)
        stack.callback(recorder.close)
        loop, chores_s = Loop(node), 0.0
        freeze_start_up_objects()
        while not interrupt.requested:
            if loop.can_batch and recorder.may_batch:
                time.sleep(_BATCH_S)
                loop.catch_up()
            else:
                loop.spin_once(_CHORES_S)
            if (now_s := time.monotonic()) - chores_s >= _CHORES_S:
                chores_s = now_s
                recorder.do_chores(now_s)
                if diagnostics.is_due(now_s):
                    lost = {'lost': recorder.lost_count, 'last_lost': recorder.last_lost}
                    diagnostics.publish(now_s, [], list(filter(None, [recorder.problem])), lost)
