"""MCAP handling that rosbags lacks: verifying checksums, and repairing a truncated file."""

from __future__ import annotations

import struct
import zlib
from pathlib import Path
from typing import BinaryIO

from rcan_depth.incidents.mcap_writer import MAGIC, RECORD_HEAD, Opcode

_CRC = struct.Struct('<I')
_DATA_END_HEAD = RECORD_HEAD.pack(Opcode.DATA_END, 4)
_FOOTER_HEAD = RECORD_HEAD.pack(Opcode.FOOTER, 20)
_BLOCK_BYTES = 1 << 20


def fails_checksum(file: Path) -> bool:
    """Whether a complete file fails a checksum. A stored 0 means that none was written."""
    with file.open('rb') as stream:
        for start, end, at in _sections(stream):
            stream.seek(at)
            if (stored := _CRC.unpack(stream.read(4))[0]) and stored != _crc(stream, start, end):
                return True
    return False


def is_truncated(file: Path) -> bool:
    """Whether this is an MCAP file that lacks its end, as after a robot lost power."""
    with file.open('rb') as stream:
        if stream.read(len(MAGIC)) != MAGIC:
            return False
        stream.seek(-len(MAGIC), 2)
        return stream.read() != MAGIC


def copy_whole_records(file: Path, copy: Path) -> None:
    """Copy the file up to its last whole record, and end the copy without an index."""
    size = file.stat().st_size
    with file.open('rb') as source, copy.open('wb') as target:
        target.write(source.read(len(MAGIC)))
        while len(head := source.read(RECORD_HEAD.size)) == RECORD_HEAD.size:
            opcode, left = RECORD_HEAD.unpack(head)
            if opcode in {0, Opcode.DATA_END, Opcode.FOOTER} or source.tell() + left > size:
                break
            target.write(head)
            while block := source.read(min(left, _BLOCK_BYTES)):
                left -= target.write(block)
        target.write(_DATA_END_HEAD + bytes(4) + _FOOTER_HEAD + bytes(20) + MAGIC)


def _sections(stream: BinaryIO) -> list[tuple[int, int, int]]:
    """Return (start, end, checksum offset) for the summary section and the data section."""
    footer = stream.seek(-(len(_FOOTER_HEAD) + 20 + len(MAGIC)), 2)
    stream.seek(len(_FOOTER_HEAD), 1)
    summary, end = int.from_bytes(stream.read(8), 'little') or footer, stream.tell() + 8
    sections = [(min(summary, footer), end, end)]
    if len(MAGIC) < (data_end := summary - len(_DATA_END_HEAD) - _CRC.size) < footer:
        stream.seek(data_end)
        # Older MCAP writers omit the Data End record.
        if stream.read(len(_DATA_END_HEAD)) == _DATA_END_HEAD:
            sections.append((0, data_end, stream.tell()))
    return sections


def _crc(stream: BinaryIO, start: int, end: int) -> int:
    stream.seek(start)
    crc = 0
    while block := stream.read(min(end - stream.tell(), _BLOCK_BYTES)):
        crc = zlib.crc32(block, crc)
    return crc
