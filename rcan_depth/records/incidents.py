"""Incidents on disk: a folder each, which appears whole or not at all."""

from __future__ import annotations

import contextlib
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
_ID = re.compile(r'[0-9]{8}T[0-9]{6}Z-[0-9a-z]{1,16}')
_LISTED = {'timestamp_ms': int, 'cause': str, 'reason': str}
_UNFINISHED = '.unfinished'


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
def new_incident(folder: Path, incident_id: str, max_bytes: int) -> Iterator[Path]:
    """Give a place to write to, and then move it into the list. The oldest make room for it."""
    scratch = folder / _UNFINISHED
    shutil.rmtree(scratch, ignore_errors=True)  # what a kill left behind
    scratch.mkdir(parents=True)
    draft = scratch / Path(FILES['bag']).stem  # a bag's file is named after its folder
    try:
        yield draft
        for path in (*draft.iterdir(), draft):
            sync(path)
        room = max_bytes - _size(draft)
        if room < 0:
            raise InputError(f'it takes {_size(draft) / 1e6:.1f} MB, more than incidents.max_mb')
        # By the time of writing, since a robot's clock can be set back.
        for member in sorted(_members(folder), key=lambda m: m.stat().st_mtime_ns, reverse=True):
            room -= _size(member)
            if room < 0:
                member.rename(scratch / member.name)
        draft.rename(folder / incident_id)
        sync(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _members(folder: Path) -> list[Path]:
    members = folder.iterdir() if folder.is_dir() else ()
    return [member for member in members if file_of(folder, member.name, 'details')]


def _size(incident: Path) -> int:
    return sum(file.lstat().st_size for file in incident.iterdir())
