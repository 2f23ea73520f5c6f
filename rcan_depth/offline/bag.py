"""ROS 1 and ROS 2 bags, read through rosbags."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError, one_line, require
from rcan_depth.offline import mcap_repair
from rcan_depth.offline.recording import (
    Color,
    Command,
    Depth,
    Lens,
    Odometry,
    Recording,
    Sample,
    natural_order,
)
from rcan_depth.offline.topics import Topic, choose_topics
from rcan_depth.perception.decode import DEPTH_TYPES, decode_color, decode_depth
from rcan_depth.perception.frame import Intrinsics
from rcan_depth.safety.inputs import odometry_from, velocity_from
from rcan_depth.zones import stamp_ns_of

BAG_SUFFIXES = ('.mcap', '.db3', '.bag')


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
        self._cut: list[Path] = []
        highlevel, typesys = require('rosbags.highlevel'), require('rosbags.typesys')
        with _as_input_error(path):
            # Humble's bags hold no message definitions.
            types = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
            self._reader = highlevel.AnyReader(self._parts(stack), default_typestore=types)
            stack.enter_context(self._reader)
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
        return Recording(self._samples, frames, start_ns, has_commands, notes=self._notes)

    def _parts(self, stack: contextlib.ExitStack) -> list[Path]:
        path = self._path
        files = [path]
        if path.is_dir():
            files = sorted(
                (f for f in path.iterdir() if f.suffix in BAG_SUFFIXES), key=natural_order
            )
        self._cut = [file for file in files if file.suffix == '.mcap' and mcap_repair.is_cut(file)]
        if not self._cut:
            return [path] if (path / 'metadata.yaml').exists() else files
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        return [
            mcap_repair.copy_whole_records(file, scratch / file.name) if file in self._cut else file
            for file in files
        ]

    def _report_cut(self) -> None:
        if self._cut:
            raise InputError(f'{self._cut[0].name} is cut short')

    def _describe(self, name: str, info: Any) -> Topic | None:
        if not (info.msgcount and info.msgtype):
            return None
        kind = info.msgtype.rpartition('/')[2]
        if kind not in {'Image', 'CompressedImage'}:
            return Topic(name, kind)
        with contextlib.closing(self._reader.messages(info.connections)) as messages:
            if (first := next(messages, None)) is None:
                return None
        image = self._reader.deserialize(first[2], info.msgtype)
        form = image.encoding if kind == 'Image' else image.format
        is_depth = form.partition(';')[0] in DEPTH_TYPES or 'compressedDepth' in form + name
        return Topic(name, kind, is_depth)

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
