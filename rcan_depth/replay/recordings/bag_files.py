"""Opens a bag's files with rosbags, even those that are cut short or lack their metadata."""

from __future__ import annotations

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError, require
from rcan_depth.replay.recordings import mcap
from rcan_depth.replay.recordings.recording import in_order

_SUFFIXES = ('.mcap', '.db3', '.bag', '.mcap.zstd', '.db3.zstd')
_ZSTD = 'compression.zstd' if sys.version_info >= (3, 14) else 'backports.zstd'
_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'


def is_bag(path: Path) -> bool:
    """Whether this is a bag's file or folder, judging only by file names."""
    return bool(_files(path)) or (path / 'metadata.yaml').exists()


def open_reader(path: Path, stack: contextlib.ExitStack) -> Any:
    """Return a rosbags reader. A truncated MCAP file is read up to its last complete record."""
    highlevel, typesys = require('rosbags.highlevel'), require('rosbags.typesys')
    files = _files(path)
    cut = [file for file in _mcaps(path) if mcap.is_truncated(file)]
    parts = [path]
    if cut or not (path / 'metadata.yaml').exists():
        parts = [_readable(file, stack, is_truncated=file in cut) for file in files]
    # Humble's bags hold no message definitions.
    types = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    reader = highlevel.AnyReader(parts, default_typestore=types)
    if reader.is2:
        reader.deserialize = partial(_deserialize_compressed, reader.deserialize)
    return stack.enter_context(reader)


def check_not_truncated(path: Path) -> None:
    """Raise `InputError` if one of the bag's MCAP files is truncated."""
    for file in _mcaps(path):
        if mcap.is_truncated(file):
            raise InputError(f'{file.name} is cut short')


def check_checksums(path: Path) -> None:
    """Raise `InputError` if one of the bag's MCAP files fails a checksum. This reads every byte."""
    for file in _mcaps(path):
        if not mcap.is_truncated(file) and mcap.fails_checksum(file):
            raise InputError(f'{file.name} is damaged: it does not match its checksum')


def _deserialize_compressed(
    deserialize: Callable[[bytes, str], Any], data: bytes, kind: str
) -> Any:
    """Deserialize a message, first decompressing it if it starts with the zstd magic number.

    Without metadata.yaml, rosbags does not know that messages are compressed. An uncompressed CDR
    message starts with a zero byte, so it cannot be mistaken for zstd.
    """
    return deserialize(require(_ZSTD).decompress(data) if data[:4] == _ZSTD_MAGIC else data, kind)


def _mcaps(path: Path) -> list[Path]:
    return [file for file in _files(path) if file.suffix == '.mcap']


def _files(path: Path) -> list[Path]:
    members = set(path.iterdir()) if path.is_dir() else {path}
    # `ros2 bag play` leaves an unpacked copy beside a compressed file.
    copies = {
        file for file in members if file.suffix == '.zstd' and file.with_suffix('') in members
    }
    return in_order(file for file in members - copies if file.name.endswith(_SUFFIXES))


def _readable(file: Path, stack: contextlib.ExitStack, *, is_truncated: bool) -> Path:
    if not is_truncated and file.suffix != '.zstd':
        return file
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    copy = scratch / file.name.removesuffix('.zstd')
    if is_truncated:
        mcap.copy_whole_records(file, copy)
    else:
        with require(_ZSTD).open(file) as source, copy.open('wb') as target:
            shutil.copyfileobj(source, target)
    return copy
