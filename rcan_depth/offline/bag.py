"""ROS 1 and ROS 2 bags, read through rosbags."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError, one_line
from rcan_depth.offline.bag_files import open_reader
from rcan_depth.offline.recording import (
    Color,
    Command,
    Depth,
    Lens,
    Odometry,
    Recording,
    Sample,
    positive_number,
)
from rcan_depth.offline.topics import Topic, choose_topics
from rcan_depth.perception.decode import DEPTH_TYPES, decode_color, decode_depth
from rcan_depth.perception.frame import Intrinsics
from rcan_depth.safety.inputs import odometry_from, velocity_from
from rcan_depth.zones import stamp_ns_of

_IMAGES_TRIED = 10


@contextlib.contextmanager
def _as_input_error(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f'{path}: {error}') from error
    # Damage surfaces as whatever the parser, SQLite or a decompressor happens to raise.
    except Exception as error:
        raise InputError(f'{path}: damaged, cut short or not a bag: {one_line(error)}') from error


class Bag:
    """An open bag, and the topics chosen from it."""

    def __init__(
        self, path: Path, wanted: Mapping[str, str | None], stack: contextlib.ExitStack
    ) -> None:
        self._path = path
        with _as_input_error(path):
            self._reader, self._cut = open_reader(path, stack)
            topics = [self._describe(name, info) for name, info in self._reader.topics.items()]
            try:
                self.chosen, self._notes = choose_topics([t for t in topics if t], wanted)
            except InputError:
                self._report_cut()
                raise

    def recording(self) -> Recording:
        """Return the bag as a recording."""
        frames = self._reader.topics[self.chosen['depth'].name].msgcount
        start_ns, has_commands = self._reader.start_time, 'cmd' in self.chosen
        parameters = {}
        if units := self.chosen.pop('depth_units', None):
            with _as_input_error(self._path):
                scale = f'{next(self._read(units.name)).data:.6g}'  # from a float32
            parameters['depth_scale'] = positive_number(scale, units.name, self._path)
        return Recording(self._samples, frames, start_ns, has_commands, parameters, self._notes)

    def _read(self, topic: str) -> Iterator[Any]:
        for connection, _, data in self._reader.messages(self._reader.topics[topic].connections):
            yield self._reader.deserialize(data, connection.msgtype)

    def _report_cut(self) -> None:
        if self._cut:
            raise InputError(f'{self._cut[0].name} is cut short')

    def _describe(self, name: str, info: Any) -> Topic | None:
        if not (info.msgcount and info.msgtype):
            return None
        kind = info.msgtype.rpartition('/')[2]
        if kind not in {'Image', 'CompressedImage'}:
            return Topic(name, kind)
        image = next((m for m in islice(self._read(name), _IMAGES_TRIED) if len(m.data)), None)
        if image is None:
            return Topic(name, kind, is_depth=False, is_empty=True)
        form = image.encoding if kind == 'Image' else image.format
        encoding, separator, _ = form.partition(';')
        is_named_depth = not separator and 'compressedDepth' in form + name
        return Topic(name, kind, encoding in DEPTH_TYPES or is_named_depth)

    def _samples(self, with_color: bool) -> Iterator[Sample]:
        roles = {
            t.name: role for role, t in self.chosen.items() if with_color or 'color' not in role
        }
        connections = [each for each in self._reader.connections if each.topic in roles]
        with _as_input_error(self._path):
            for connection, time_ns, data in self._reader.messages(connections):
                role = roles[connection.topic]
                message = self._reader.deserialize(data, connection.msgtype)
                if role == 'depth':
                    yield Depth(time_ns, stamp_ns_of(message), partial(decode_depth, message))
                elif role == 'color':
                    yield Color(time_ns, partial(decode_color, message))
                elif role == 'cmd':
                    yield Command(time_ns, velocity_from(getattr(message, 'twist', message)))
                elif role == 'odom':
                    yield Odometry(time_ns, *odometry_from(message))
                else:
                    with contextlib.suppress(InputError):  # as live, the view is then assumed
                        yield Lens(time_ns, Intrinsics.from_message(message), role == 'color_info')
            self._report_cut()
