"""Makes the whole records of a cut MCAP file readable, as after a robot lost power."""

from __future__ import annotations

import struct
from pathlib import Path

_MAGIC = b'\x89MCAP0\r\n'
_RECORD_HEAD = struct.Struct('<BQ')
_DATA_END = 0x0F
_FOOTER = 0x02
_COPY_BYTES = 1 << 20


def is_cut(file: Path) -> bool:
    """Whether this is an MCAP file that lacks its end."""
    with file.open('rb') as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            return False
        stream.seek(-len(_MAGIC), 2)
        return stream.read() != _MAGIC


def copy_whole_records(file: Path, copy: Path) -> Path:
    """Copy the file up to its last whole record, and end the copy without an index."""
    size = file.stat().st_size
    with file.open('rb') as source, copy.open('wb') as target:
        target.write(source.read(len(_MAGIC)))
        while len(head := source.read(_RECORD_HEAD.size)) == _RECORD_HEAD.size:
            opcode, left = _RECORD_HEAD.unpack(head)
            if opcode in {0, _DATA_END, _FOOTER} or source.tell() + left > size:
                break
            target.write(head)
            while block := source.read(min(left, _COPY_BYTES)):
                left -= target.write(block)
        target.write(_RECORD_HEAD.pack(_DATA_END, 4) + bytes(4))
        target.write(_RECORD_HEAD.pack(_FOOTER, 20) + bytes(20) + _MAGIC)
    return copy
