"""Opens a bag's files with rosbags, even those that are cut short or lack their metadata."""

from __future__ import annotations

import contextlib
import shutil
import struct
import sys
import tempfile
from pathlib import Path
from typing import Any

from rcan_depth.errors import require
from rcan_depth.offline.recording import in_order

_SUFFIXES = ('.mcap', '.db3', '.bag', '.mcap.zstd', '.db3.zstd')
_ZSTD = 'compression.zstd' if sys.version_info >= (3, 14) else 'backports.zstd'
_MAGIC = b'\x89MCAP0\r\n'
_RECORD_HEAD = struct.Struct('<BQ')
_DATA_END = 0x0F
_FOOTER = 0x02
_COPY_BYTES = 1 << 20


def is_bag(path: Path) -> bool:
    """Whether this is a bag's file or folder, going by names."""
    return bool(_files(path)) or (path / 'metadata.yaml').exists()


def open_reader(path: Path, stack: contextlib.ExitStack) -> tuple[Any, list[Path]]:
    """Return a reader, and the files that it can read only in part."""
    highlevel, typesys = require('rosbags.highlevel'), require('rosbags.typesys')
    files = _files(path)
    cut = [file for file in files if file.suffix == '.mcap' and _is_cut(file)]
    parts = [path]
    if cut or not (path / 'metadata.yaml').exists():
        parts = [_readable(file, stack, is_cut=file in cut) for file in files]
    # Humble's bags hold no message definitions.
    types = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    return stack.enter_context(highlevel.AnyReader(parts, default_typestore=types)), cut


def _files(path: Path) -> list[Path]:
    members = set(path.iterdir()) if path.is_dir() else {path}
    # `ros2 bag play` leaves an unpacked copy beside a compressed file.
    copies = {
        file for file in members if file.suffix == '.zstd' and file.with_suffix('') in members
    }
    return in_order(file for file in members - copies if file.name.endswith(_SUFFIXES))


def _readable(file: Path, stack: contextlib.ExitStack, *, is_cut: bool) -> Path:
    if not is_cut and file.suffix != '.zstd':
        return file
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    copy = scratch / file.name.removesuffix('.zstd')
    if is_cut:
        _copy_whole_records(file, copy)
    else:
        with require(_ZSTD).open(file) as source, copy.open('wb') as target:
            shutil.copyfileobj(source, target)
    return copy


def _is_cut(file: Path) -> bool:
    """Whether this is an MCAP file that lacks its end, as after a robot lost power."""
    with file.open('rb') as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            return False
        stream.seek(-len(_MAGIC), 2)
        return stream.read() != _MAGIC


def _copy_whole_records(file: Path, copy: Path) -> None:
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
