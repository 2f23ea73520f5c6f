"""What rosbags leaves undone in an MCAP file: its two checksums, and mending one that was cut."""

from __future__ import annotations

import struct
import zlib
from pathlib import Path
from typing import BinaryIO

_MAGIC = b'\x89MCAP0\r\n'
_RECORD_HEAD = struct.Struct('<BQ')
_CRC = struct.Struct('<I')
_DATA_END = 0x0F
_FOOTER = 0x02
_DATA_END_HEAD, _FOOTER_HEAD = _RECORD_HEAD.pack(_DATA_END, 4), _RECORD_HEAD.pack(_FOOTER, 20)
_BLOCK_BYTES = 1 << 20


def seal(file: Path) -> None:
    """Fill in the checksums of the data and of the summary, which together cover the file."""
    with file.open('r+b') as stream:
        for start, end, at in _sections(stream):
            crc = _crc(stream, start, end)
            stream.seek(at)
            stream.write(_CRC.pack(crc))


def is_altered(file: Path) -> bool:
    """Whether a whole file fails a checksum. One of 0 means that its writer made none."""
    with file.open('rb') as stream:
        for start, end, at in _sections(stream):
            stream.seek(at)
            if (stored := _CRC.unpack(stream.read(4))[0]) and stored != _crc(stream, start, end):
                return True
    return False


def is_cut(file: Path) -> bool:
    """Whether this is an MCAP file that lacks its end, as after a robot lost power."""
    with file.open('rb') as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            return False
        stream.seek(-len(_MAGIC), 2)
        return stream.read() != _MAGIC


def copy_whole_records(file: Path, copy: Path) -> None:
    """Copy the file up to its last whole record, and end the copy without an index."""
    size = file.stat().st_size
    with file.open('rb') as source, copy.open('wb') as target:
        target.write(source.read(len(_MAGIC)))
        while len(head := source.read(_RECORD_HEAD.size)) == _RECORD_HEAD.size:
            opcode, left = _RECORD_HEAD.unpack(head)
            if opcode in {0, _DATA_END, _FOOTER} or source.tell() + left > size:
                break
            target.write(head)
            while block := source.read(min(left, _BLOCK_BYTES)):
                left -= target.write(block)
        target.write(_DATA_END_HEAD + bytes(4) + _FOOTER_HEAD + bytes(20) + _MAGIC)


def _sections(stream: BinaryIO) -> list[tuple[int, int, int]]:
    """List where the data and the summary begin and end, and where the checksum of each is."""
    footer = stream.seek(-(len(_FOOTER_HEAD) + 20 + len(_MAGIC)), 2)
    stream.seek(len(_FOOTER_HEAD), 1)
    summary, end = int.from_bytes(stream.read(8), 'little') or footer, stream.tell() + 8
    sections = [(min(summary, footer), end, end)]
    if len(_MAGIC) < (data_end := summary - len(_DATA_END_HEAD) - _CRC.size) < footer:
        stream.seek(data_end)
        if stream.read(len(_DATA_END_HEAD)) == _DATA_END_HEAD:  # early writers have none
            sections.append((0, data_end, stream.tell()))
    return sections


def _crc(stream: BinaryIO, start: int, end: int) -> int:
    crc, _ = 0, stream.seek(start)
    while block := stream.read(min(end - stream.tell(), _BLOCK_BYTES)):
        crc = zlib.crc32(block, crc)
    return crc
