"""Where a log's files are."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import quote

_ROTATED_SUFFIX = re.compile(r'\.(\d{12})')


def default_path(namespace: str = '/') -> Path:
    """Return the log of the gate in this namespace."""
    home = Path(os.environ.get('ROS_HOME') or '~/.ros').expanduser()
    name = '.'.join(['audit', *(quote(part) for part in namespace.split('/') if part), 'jsonl'])
    return home / 'rcan_depth' / name


def beside(path: Path, suffix: str) -> Path:
    """Return the file of the same name with one more suffix."""
    return path.with_name(f'{path.name}.{suffix}')


def rotated_path(path: Path, next_seq: int) -> Path:
    """Name a rotated file after the sequence number that follows it."""
    return beside(path, f'{next_seq:012d}')


def next_seq_of(path: Path) -> int | None:
    """Return the number that follows a rotated file, or None for any other file."""
    match = _ROTATED_SUFFIX.fullmatch(path.suffix)
    return int(match[1]) if match else None


def rotated_files(path: Path) -> list[Path]:
    """List a log's rotated files, oldest first."""
    siblings = path.parent.iterdir() if path.parent.is_dir() else ()
    return sorted(p for p in siblings if p.stem == path.name and next_seq_of(p) is not None)


def sync_folder(path: Path) -> None:
    """Make a creation or a renaming of this file survive a power cut."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
