"""Incidents on disk: a folder each, which appears whole or not at all."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.records.files import sync
from rcan_depth.settings.json_file import read_json_object

FORMAT_VERSION = 1
FILES = {
    'details': 'incident.json',
    'picture': 'picture.jpg',
    'above': 'above.png',
    'surroundings': 'surroundings.json',
    'parameters': 'params.yaml',
    'bag': 'incident.mcap',
}
# In the bag, beside the inputs.
DETAILS_TOPIC = '/incident'
CHECKPOINT_TOPIC = '/safety/checkpoint'
AUDIT_TOPIC = '/safety/audit'
UNHEARD = '/unheard'  # before the topic of frames that never reached the gate
CAUSE_OF_EVENT = {
    'estop': 'estop',
    'stop': 'stop',
    'protective_stop': 'protective',
    'stale_stop': 'stale',
    'sensor_lost': 'sensor',
}
_ID = re.compile(r'[0-9]{8}T[0-9]{6}Z-[0-9a-z]{1,16}')
_LISTED = {'timestamp_ms': int, 'cause': str, 'reason': str}
_UNFINISHED = '.unfinished'
_RESERVE_BYTES = 16 << 20  # a full disk would stop the audit log, and with it the robot


def default_folder(settings_path: str, audit_path: Path) -> Path:
    """Return `incidents.path` if it is set, else the folder beside the audit log."""
    if settings_path:
        return Path(settings_path).expanduser()
    return audit_path.with_suffix('.incidents')


def is_id(text: object) -> bool:
    """Whether this has the form of an incident's id, and so can name a folder."""
    return isinstance(text, str) and bool(_ID.fullmatch(text))


def list_incidents(folder: Path) -> list[dict[str, Any]]:
    """List the whole incidents, oldest first."""
    found = []
    for member in _members(folder):
        with contextlib.suppress(InputError):  # it is being pruned, or is none of ours
            details = read_json_object(member / FILES['details'])
            if all(type(details.get(name)) is kind for name, kind in _LISTED.items()):
                found.append({'id': member.name} | {name: details[name] for name in _LISTED})
    return sorted(found, key=lambda each: (each['timestamp_ms'], each['id']))


def file_of(folder: Path, incident_id: str, kind: str) -> Path | None:
    """Return one of an incident's `FILES`, if it is there. Links are not followed."""
    if not (is_id(incident_id) and kind in FILES):
        return None
    path = folder / incident_id / FILES[kind]
    is_linked = path.parent.is_symlink() or path.is_symlink()
    return path if path.is_file() and not is_linked else None


@contextlib.contextmanager
def new_incident(folder: Path, incident_id: str, size: int, max_bytes: int) -> Iterator[Path]:
    """Name a place for about `size` bytes, and move what is made there into the list."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / _UNFINISHED
    draft = scratch / Path(FILES['bag']).stem  # a bag's file is named after its folder
    with contextlib.ExitStack() as stack:
        lock = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(scratch, ignore_errors=True)  # what a kill left behind
        if (free := shutil.disk_usage(folder).free) < size + _RESERVE_BYTES:
            raise InputError(f'only {free / 1e6:.0f} MB are free in {folder}')
        scratch.mkdir()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        yield draft
        for path in (*draft.iterdir(), draft):
            sync(path)
        _make_room(folder, max_bytes - _size(draft), scratch)
        draft.rename(folder / incident_id)
        sync(folder)


def _make_room(folder: Path, room: int, scratch: Path) -> None:
    if room < 0:
        raise InputError('it alone is larger than incidents.max_mb')
    # By the time of writing, since a robot's clock can be set back.
    for member in sorted(_members(folder), key=lambda m: m.stat().st_mtime_ns, reverse=True):
        room -= _size(member)
        if room < 0:
            member.rename(scratch / member.name)  # out of the list at one stroke


def _members(folder: Path) -> list[Path]:
    members = folder.iterdir() if folder.is_dir() else ()
    return [member for member in members if file_of(folder, member.name, 'details')]


def _size(incident: Path) -> int:
    return sum(file.lstat().st_size for file in incident.iterdir())
