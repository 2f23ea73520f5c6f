"""Writes an indexed, compressed and checksummed MCAP file, as mcap.dev/spec lays it out.

The libraries that do so come from pip alone, which a robot's Python may refuse.
"""

from __future__ import annotations

import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import IntEnum
from pathlib import Path

from rcan_depth.incidents import zstd

MAGIC = b'\x89MCAP0\r\n'
RECORD_HEAD = struct.Struct('<BQ')
_CHUNK_BYTES = 1 << 20
_LEVEL = 1


class Opcode(IntEnum):
    """The kinds of record that are used here."""

    HEADER = 0x01
    FOOTER = 0x02
    SCHEMA = 0x03
    CHANNEL = 0x04
    MESSAGE = 0x05
    CHUNK = 0x06
    MESSAGE_INDEX = 0x07
    CHUNK_INDEX = 0x08
    STATISTICS = 0x0B
    METADATA = 0x0C
    METADATA_INDEX = 0x0D
    SUMMARY_OFFSET = 0x0E
    DATA_END = 0x0F


class McapWriter:
    """A file of ROS 2 messages. It holds one chunk in memory."""

    def __init__(self, path: Path, library: str) -> None:
        self.counts = Counter[int]()  # of messages, by channel
        self.span_ns = 0, 0
        self._file, self._crc = path.open('xb'), 0
        self._schemas: dict[str, int] = {}
        self._summary = defaultdict[Opcode, list[bytes]](list)
        self._chunk = bytearray()
        self._index = defaultdict[int, list[tuple[int, int]]](list)
        self._write(MAGIC + _record(Opcode.HEADER, _text('ros2'), _text(library)))

    def add_channel(self, topic: str, kind: str, definition: str, notes: Mapping[str, str]) -> int:
        """Declare a topic, and return its number."""
        if kind not in self._schemas:
            self._schemas[kind] = len(self._schemas) + 1
            texts = map(_text, (kind, 'ros2msg', definition))
            self._declare(Opcode.SCHEMA, _pack('H', self._schemas[kind]), *texts)
        channel = len(self._summary[Opcode.CHANNEL]) + 1
        numbers = _pack('HH', channel, self._schemas[kind])
        self._declare(Opcode.CHANNEL, numbers, _text(topic), _text('cdr'), _texts(notes))
        return channel

    def add_message(self, channel: int, time_ns: int, data: bytes) -> None:
        """Add a serialised message."""
        times_ns = (*self.span_ns, time_ns) if self.counts else (time_ns,)
        self.span_ns = min(times_ns), max(times_ns)
        self.counts[channel] += 1
        self._index[channel].append((time_ns, len(self._chunk)))
        self._chunk += _record(Opcode.MESSAGE, _pack('HIQQ', channel, 0, time_ns, time_ns), data)
        if len(self._chunk) >= _CHUNK_BYTES:
            self._end_chunk()

    def close(self, name: str, metadata: Mapping[str, str]) -> None:
        """End the data with one metadata record, and add the summary."""
        with self._file:
            self._end_chunk()
            place = self._write(_record(Opcode.METADATA, _text(name), _texts(metadata)))
            self._summarise(Opcode.METADATA_INDEX, _pack('QQ', *place), _text(name))
            self._write(_record(Opcode.DATA_END, _pack('I', self._crc)))
            self._write_summary()

    def _end_chunk(self) -> None:
        if not self._index:
            return
        times_ns = [time_ns for entries in self._index.values() for time_ns, _ in entries]
        span, size = _pack('QQ', min(times_ns), max(times_ns)), len(self._chunk)
        packed = zstd.compress(bytes(self._chunk), _LEVEL)
        form = _text('zstd') + _pack('Q', len(packed))
        place = self._write(_record(Opcode.CHUNK, span, _pack('QI', size, 0), form, packed))
        offsets = {
            channel: self._write(
                _record(Opcode.MESSAGE_INDEX, _pack('H', channel), _rows('QQ', entries))
            )[0]
            for channel, entries in self._index.items()
        }
        indexes = _rows('HQ', offsets.items()) + _pack('Q', self._file.tell() - sum(place))
        self._summarise(
            Opcode.CHUNK_INDEX, span, _pack('QQ', *place), indexes, form, _pack('Q', size)
        )
        self._chunk.clear()
        self._index.clear()

    def _write_summary(self) -> None:
        schemas, channels, chunks = (
            len(self._summary[kind]) for kind in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.CHUNK_INDEX)
        )
        totals = _pack('QHIIII', self.counts.total(), schemas, channels, 0, 1, chunks)
        span = _pack('QQ', *self.span_ns)
        self._summarise(Opcode.STATISTICS, totals, span, _rows('HQ', self.counts.items()))
        start, self._crc = self._file.tell(), 0
        groups = {
            kind: self._write(b''.join(records))
            for kind, records in sorted(self._summary.items())
            if records
        }
        offsets = self._file.tell()
        for kind, place in groups.items():
            self._write(_record(Opcode.SUMMARY_OFFSET, _pack('BQQ', kind, *place)))
        # The summary's checksum covers the footer up to itself.
        self._write(_record(Opcode.FOOTER, _pack('QQI', start, offsets, 0))[:-4])
        self._write(_pack('I', self._crc) + MAGIC)

    def _declare(self, kind: Opcode, *fields: bytes) -> None:
        """Write a record before its messages, so that a file that is cut can still be read."""
        self._summarise(kind, *fields)
        self._write(self._summary[kind][-1])

    def _summarise(self, kind: Opcode, *fields: bytes) -> None:
        self._summary[kind].append(_record(kind, *fields))

    def _write(self, data: bytes) -> tuple[int, int]:
        """Return where the data starts, and its length."""
        self._crc = zlib.crc32(data, self._crc)
        return self._file.tell(), self._file.write(data)


def _record(kind: Opcode, *fields: bytes) -> bytes:
    return b''.join([RECORD_HEAD.pack(kind, sum(map(len, fields))), *fields])


def _pack(layout: str, *numbers: int) -> bytes:
    return struct.pack(f'<{layout}', *numbers)


def _sized(data: bytes) -> bytes:
    return _pack('I', len(data)) + data


def _text(text: str) -> bytes:
    return _sized(text.encode())


def _texts(mapping: Mapping[str, str]) -> bytes:
    return _sized(b''.join(_text(key) + _text(value) for key, value in mapping.items()))


def _rows(layout: str, rows: Iterable[tuple[int, int]]) -> bytes:
    return _sized(b''.join(_pack(layout, *row) for row in rows))
