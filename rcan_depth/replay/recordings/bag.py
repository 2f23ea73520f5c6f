"""Reads ROS 1 bags, ROS 2 bags and incident bags, with the rosbags library."""

from __future__ import annotations

import contextlib
import heapq
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError, one_line, require
from rcan_depth.gate.inputs import odometry_from, velocity_from
from rcan_depth.gate.items import Command, Followed, Item, Tick
from rcan_depth.geometry import Odometry
from rcan_depth.incidents import store
from rcan_depth.incidents.reader import Incident, item_of_record, read_checkpoint
from rcan_depth.incidents.store import AUDIT_TOPIC, CHECKPOINT_TOPIC, DETAILS_TOPIC, FILES, UNHEARD
from rcan_depth.observation import MAIN
from rcan_depth.replay.recordings.bag_files import check_checksums, check_not_truncated, open_reader
from rcan_depth.replay.recordings.recording import (
    CameraInfo,
    Color,
    Depth,
    Input,
    Ranges,
    Recording,
    Sample,
    Transforms,
    positive_number,
)
from rcan_depth.replay.recordings.topics import IMAGE_KINDS, Topic, Use, choose_topics
from rcan_depth.replay.recordings.wiring import wired_topics
from rcan_depth.sensors.depth.frame import Intrinsics
from rcan_depth.sensors.images.decode import DEPTH_TYPES, decode_color, decode_depth
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.shared import GeometrySettings
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import stamp_ns_of

_IMAGES_TRIED = 10
_ITEM_OF_ROLE: dict[str, Callable[[Any], Item]] = {
    'cmd': lambda message: Command(
        velocity_from(getattr(message, 'twist', message)),
        stamp_ns=stamp_ns_of(message) if hasattr(message, 'header') else 0,
    ),
    'sent': lambda message: Followed(velocity_from(getattr(message, 'twist', message))),
    'odom': lambda message: Odometry(*odometry_from(message)),
    'audit': lambda message: item_of_record(message.data),
}


def open_bag(
    path: Path,
    wanted: Mapping[str, str | None],
    given: Mapping[str, Any],
    stack: contextlib.ExitStack,
) -> Recording:
    """Open a bag, and choose its topics."""
    with as_input_error(path):
        if (path / FILES['details']).exists():
            store.check(path, ('details', 'metadata'))
        bag = _Bag(path, open_reader(path, stack))
        incident = bag.incident()
    stored = incident.parameters['safety_gate'] if incident else {}
    settings = resolve(GeometrySettings, given, stored)[0]
    with as_input_error(path):
        return bag.recording(wanted, settings, incident)


@contextlib.contextmanager
def as_input_error(path: Path) -> Iterator[None]:
    """Convert any error in reading a bag to a one-line `InputError` that names the bag."""
    try:
        yield
    except InputError as error:
        raise InputError(f'{path}: {error}') from error
    except KeyError as error:
        raise InputError(f'{path}: damaged, cut short or not a bag: {error} is missing') from error
    # Damage surfaces as whatever the parser, SQLite or a decompressor happens to raise.
    except Exception as error:
        raise InputError(f'{path}: damaged, cut short or not a bag: {one_line(error)}') from error


class _Bag:
    def __init__(self, path: Path, reader: Any) -> None:
        self._path = path
        self._reader = reader
        self._infos = {name: i for name, i in reader.topics.items() if i.msgcount and i.msgtype}

    def incident(self) -> Incident | None:
        info = self._infos.get(DETAILS_TOPIC)
        if info and info.msgtype == 'std_msgs/msg/String':
            text = next(self._read(DETAILS_TOPIC)).data
            # Another program may publish on a topic of the same name, so check the content.
            if text.startswith('{"format_version"') or '"bag_time_ns"' in text:
                # An incident is evidence, so verify it before replaying.
                check_checksums(self._path)
                incident = Incident.parse(text, has_checkpoint=CHECKPOINT_TOPIC in self._infos)
                resolve(ZonesSettings, {}, incident.parameters['depth_zones'])
                resolve(GateSettings, {}, incident.parameters['safety_gate'])
                return incident
        return None

    def recording(
        self,
        wanted: Mapping[str, str | None],
        settings: GeometrySettings,
        incident: Incident | None,
    ) -> Recording:
        topics = [self._describe(name) for name in self._infos if not name.startswith(UNHEARD)]
        if not incident:  # an incident stores the command topics under their default names
            named = {role: name for role, name in wanted.items() if name}
            wanted = wired_topics(self._reader) | named
        try:
            uses, notes = choose_topics(topics, wanted, settings, is_incident=bool(incident))
        except InputError:
            check_not_truncated(self._path)
            raise
        notes = [*map(str, uses), *notes]
        main = {use.role: use.topic.name for use in uses if use.sensor == MAIN}
        parameters = incident.parameters['depth_zones'] if incident else {}
        if units := main.get('depth_units'):
            scale = f'{next(self._read(units)).data:.6g}'  # from a float32
            parameters = {'depth_scale': positive_number(scale, units, self._path)}
        if incident:
            uses += [Use('audit', topic) for topic in topics if topic.name == AUDIT_TOPIC]
        sensors = tuple(s for s in settings.sensors if any(use.sensor == s.name for use in uses))
        has_camera = 'depth' in main or settings.depth_enabled
        ranging = [each for each in sensors if not each.is_switch] or sensors
        primary_sensors = (
            {MAIN: 'depth'} if has_camera else {each.name: each.kind for each in ranging}
        )
        frames = [use.topic.name for use in uses if primary_sensors.get(use.sensor) == use.role]
        return Recording(
            partial(self._samples, uses, incident),
            sum(self._infos[topic].msgcount for topic in frames),
            self._reader.start_time,
            'cmd' in main or bool(incident),
            parameters,
            notes,
            incident,
            sensors,
            tuple(primary_sensors),
            'sent' in main or bool(incident),
        )

    def _read(self, topic: str) -> Iterator[Any]:
        for connection, _, data in self._reader.messages(self._infos[topic].connections):
            yield self._message(connection, data)

    def _message(self, connection: Any, data: bytes) -> Any:
        if not self._reader.is2 and connection.topic.endswith('/image/data'):
            # Newer RealSense SDKs append 4 bytes of depth units that the Image type does not
            # declare.
            with contextlib.suppress(require('rosbags.highlevel').AnyReaderError):
                return self._reader.deserialize(data[:-4], connection.msgtype)
        return self._reader.deserialize(data, connection.msgtype)

    def _describe(self, name: str) -> Topic:
        kind = self._infos[name].msgtype.rpartition('/')[2]
        images = islice(self._read(name), _IMAGES_TRIED if kind in IMAGE_KINDS else 0)
        if (image := next((image for image in images if len(image.data)), None)) is None:
            return Topic(name, kind)
        form = image.encoding if kind == 'Image' else image.format
        encoding, separator, _ = form.partition(';')
        if 'compressedDepth' in form + name:
            return Topic(name, kind, 'depth' if encoding in DEPTH_TYPES or not separator else '')
        return Topic(name, kind, 'depth' if encoding in DEPTH_TYPES else 'color')

    def _samples(
        self, uses: list[Use], incident: Incident | None, with_color: bool
    ) -> Iterator[Sample]:
        uses = [use for use in uses if with_color or 'color' not in use.role]
        with as_input_error(self._path):
            # Static transforms were available on the robot from the start, even if the bag recorded
            # them late. So yield them first.
            for topic in (use.topic for use in uses if use.role == 'tf_static'):
                for message in reversed(list(islice(self._read(topic.name), 100))):
                    yield Transforms(self._reader.start_time, message, is_static=True)
            state = [self._first_checkpoint()] if incident and incident.has_checkpoint else []
            yield from heapq.merge(state, self._inputs(uses), key=lambda sample: sample.time_ns)
            check_not_truncated(self._path)
            # Tick at the end, since the incident may be a timeout after the last message.
            if incident:
                yield Input(self._reader.end_time, Tick())
            else:
                check_checksums(self._path)

    def _first_checkpoint(self) -> Sample:
        messages = self._reader.messages(self._infos[CHECKPOINT_TOPIC].connections)
        connection, heard_ns, data = next(messages)
        made_ns, restore = read_checkpoint(self._message(connection, data).data, heard_ns)
        return Input(max(made_ns, self._reader.start_time), restore)

    def _inputs(self, uses: list[Use]) -> Iterator[Sample]:
        names = {use.topic.name for use in uses}
        connections = [each for each in self._reader.connections if each.topic in names]
        for connection, time_ns, data in self._reader.messages(connections) if names else ():
            message = self._message(connection, data)
            for use in uses:
                if use.topic.name == connection.topic:
                    yield from _samples_of(use, time_ns, message)


def _samples_of(use: Use, time_ns: int, message: Any) -> Iterator[Sample]:
    if use.role == 'depth':
        load = partial(decode_depth, message)
        yield Depth(time_ns, stamp_ns_of(message), load, '', use.sensor, message)
    elif use.role == 'color':
        yield Color(time_ns, partial(decode_color, message))
    elif use.role in {'depth_info', 'color_info'}:
        # Like the node, fall back to the configured field of view.
        with contextlib.suppress(InputError):
            lens = Intrinsics.from_message(message)
            yield CameraInfo(time_ns, lens, use.role == 'color_info', use.sensor)
    elif use.role in {'tf', 'tf_static'}:
        yield Transforms(time_ns, message, use.role == 'tf_static')
    elif use.role in _ITEM_OF_ROLE:
        yield Input(time_ns, _ITEM_OF_ROLE[use.role](message))
    elif use.sensor:
        yield Ranges(time_ns, use.sensor, message)
