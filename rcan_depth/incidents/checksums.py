"""A folder's checksums, in a file that `sha256sum -c` reads too."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from rcan_depth.errors import InputError

NAME = 'SHA256SUMS'
_LINE = re.compile(rb'([0-9a-f]{64})  ([\w.]+)\n')
_MAX_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 20


def write(folder: Path) -> None:
    """Note the checksum of each file."""
    lines = [f'{_sum(file)}  {file.name}\n' for file in sorted(folder.iterdir())]
    (folder / NAME).write_text(''.join(lines))


def verify(files: Iterable[Path]) -> None:
    """Raise if a file has changed. Missing checksums, as in earlier releases, are accepted."""
    for file in files:
        if not (listing := file.with_name(NAME)).is_file():
            continue
        with listing.open('rb') as stream:
            text = stream.read(_MAX_BYTES)
        sums = {name.decode(): digest.decode() for digest, name in _LINE.findall(text)}
        if _LINE.sub(b'', text) or file.name not in sums:
            raise InputError(f'{NAME} has no checksum for {file.name}, or a broken line')
        if sums[file.name] != _sum(file):
            raise InputError(f'{file.name} does not match its checksum')


def _sum(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open('rb') as stream:
        while block := stream.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()
