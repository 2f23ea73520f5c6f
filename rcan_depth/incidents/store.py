"""Incidents on disk: a folder each, which appears whole or not at all."""

from __future__ import annotations

import calendar
import contextlib
import fcntl
import functools
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from rcan_depth.audit.files import make_private, sync
from rcan_depth.errors import InputError
from rcan_depth.incidents import checksums
from rcan_depth.settings.json_file import read_json_object

FORMAT_VERSION = 1
FILES = {
    'details': 'incident.json',
    'picture': 'picture.jpg',
    'above': 'above.png',
    'surroundings': 'surroundings.json',
    'parameters': 'params.yaml',
    'bag': 'incident.mcap',
    'metadata': 'metadata.yaml',
}
# In the bag, beside the inputs.
DETAILS_TOPIC = '/incident'
CHECKPOINT_TOPIC = '/safety/checkpoint'
AUDIT_TOPIC = '/safety/audit'
UNHEARD = '/unheard'  # prefixes the topic of frames that never reached the gate
CAUSE_OF_EVENT = {
    'estop': 'estop',
    'stop': 'stop',
    'protective_stop': 'protective',
    'stale_stop': 'stale',
    'sensor_lost': 'sensor',
    'freeze': 'freeze',
}
_ID = re.compile(r'[0-9]{8}T[0-9]{6}Z-[0-9a-z]{1,16}')
_LISTED = {'timestamp_ms': int, 'cause': str, 'reason': str}
_REPLAYED = {'id': str, 'bag_time_ns': int, 'event': str, 'parameters': dict}
_RANGES = {'timestamp_ms': range(10**14), 'bag_time_ns': range(2**63)}
_KIND_WORDS = {int: 'a whole number', str: 'text', dict: 'an object'}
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


def ids(folder: Path) -> list[str]:
    """List the incidents, oldest first, without opening any."""
    if not folder.is_dir():
        return []
    with os.scandir(folder) as members:
        return sorted(m.name for m in members if is_id(m.name) and m.is_dir(follow_symlinks=False))


def walk(top: Path, on_error: Callable[[OSError], None]) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder beneath `top` that is no incident, with its files. Links are followed."""
    visited = set()
    for folder, subfolders, file_names in os.walk(top, onerror=on_error, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_id(name))
        yield Path(folder), file_names


def list_incidents(folder: Path, chosen: Iterable[str] | None = None) -> list[dict[str, Any]]:
    """Describe all incidents, or those of some ids. One that is damaged has that as its cause."""
    found = []
    for incident in (folder / name for name in (ids(folder) if chosen is None else chosen)):
        with contextlib.suppress(FileNotFoundError):  # it has just been pruned
            stats = [file.lstat() for file in incident.iterdir()]
            described = _describe(incident, tuple((s.st_size, s.st_ctime_ns) for s in stats))
            if incident.exists():
                found.append(described)
    return found


def check(incident: Path, kinds: Iterable[str] = FILES) -> dict[str, Any]:
    """Return an incident's details, or say what is wrong with them or with these of its files."""
    try:
        if not _is_plain(path := incident / FILES['details']):
            raise InputError(f'{path.name} is missing')
        details = read_json_object(path)
        _check_keys(details, _LISTED)
        if details.keys() & {'format_version', 'bag_time_ns'}:
            check_details(details)
        # A picture may have been deleted on purpose.
        checksums.verify(filter(_is_plain, (incident / FILES[kind] for kind in kinds)))
    except OSError as error:
        raise InputError(f'cannot read {error.filename}: {error.strerror}') from error
    return details


def check_details(details: dict[str, Any]) -> None:
    """Refuse details that cannot be replayed, by the key that is at fault."""
    if (version := details.get('format_version')) != FORMAT_VERSION:
        raise InputError(
            f'its format_version is {version!r:.20}, but this release reads {FORMAT_VERSION}'
        )
    _check_keys(details, _LISTED | _REPLAYED)
    _check_keys(details['parameters'], {'depth_zones': dict, 'safety_gate': dict})


def file_of(folder: Path, incident_id: str, kind: str) -> Path | None:
    """Return one of an incident's `FILES`, if it is there. Links are not followed."""
    if not (is_id(incident_id) and kind in FILES):
        return None
    path = folder / incident_id / FILES[kind]
    return path if _is_plain(path) and not path.parent.is_symlink() else None


def make_all_private(folder: Path) -> None:
    """Make the existing incidents unreadable to other users."""
    for name in ids(folder):
        make_private(folder / name)


@contextlib.contextmanager
def new_incident(folder: Path, incident_id: str, size: int, max_bytes: int) -> Iterator[Path]:
    """Yield a temporary path for about `size` bytes. Move the result into `folder` atomically."""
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
        scratch.mkdir(0o750)
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        yield draft
        checksums.write(draft)
        for path in (*draft.iterdir(), draft):
            make_private(path)
            sync(path)
        _make_room(folder, max_bytes - _size(draft), scratch)
        draft.rename(folder / incident_id)
        sync(folder)


@functools.lru_cache(maxsize=1024)
def _describe(incident: Path, _stats: object) -> dict[str, Any]:
    """Read and check an incident. The result is cached until its files change."""
    try:
        details = check(incident)
        if not _is_plain(incident / FILES['bag']):
            raise InputError(f'{FILES["bag"]} is missing')
    except InputError as error:
        reason = str(error).replace(f'{incident}{os.sep}', '')
        details = {'timestamp_ms': _time_ms(incident.name), 'cause': 'damaged', 'reason': reason}
    return {'id': incident.name} | {name: details[name] for name in _LISTED}


def _time_ms(incident_id: str) -> int:
    try:
        return 1000 * max(calendar.timegm(time.strptime(incident_id[:15], '%Y%m%dT%H%M%S')), 0)
    except ValueError:
        return 0


def _check_keys(details: dict[str, Any], kinds: dict[str, Any]) -> None:
    for name, kind in kinds.items():
        if name not in details:
            raise InputError(f'the key {name} is missing')
        if type(value := details[name]) is not kind:
            raise InputError(f'the key {name} must be {_KIND_WORDS[kind]}, not {value!r:.40}')
        if kind is int and value not in _RANGES[name]:
            raise InputError(f'the key {name} is no time: {value!r:.40}')


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _make_room(folder: Path, room: int, scratch: Path) -> None:
    if room < 0:
        raise InputError('it alone is larger than incidents.max_mb')
    # By the time of writing, since a robot's clock can be set back.
    members = (folder / name for name in ids(folder))
    for member in sorted(members, key=lambda m: m.stat().st_mtime_ns, reverse=True):
        room -= _size(member)
        if room < 0:
            member.rename(scratch / member.name)  # removes it from the list atomically


def _size(incident: Path) -> int:
    return sum(file.lstat().st_size for file in incident.iterdir())
