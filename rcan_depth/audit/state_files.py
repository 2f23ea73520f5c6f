"""The two files that store the gate's state across restarts: a line of JSON, and its SHA-256."""

from __future__ import annotations

import contextlib
import hashlib
import json
import math
import os
import time
from pathlib import Path
from typing import NamedTuple

from rcan_depth.audit import files
from rcan_depth.audit.latest_file import LatestFile
from rcan_depth.base.braking_estimator import BrakingEstimate
from rcan_depth.errors import InputError, one_line, printable
from rcan_depth.gate.restart.saved_state import Kept, KeptMap, KeptValue
from rcan_depth.settings.json_file import parse_object

FORMAT_VERSION = 1
_MAX_BYTES = 16 << 20
_CLOSING_S = 2.0


class Stored(NamedTuple):
    """What one file holds. Its time is since the boot, as a robot's wall clock can jump."""

    kept: Kept
    ruri: str
    audit_path: str
    boot_id: str
    uptime_s: float

    def encode(self) -> bytes:
        """Return the file's content."""
        values, kept_map, base = self.kept
        fields = {'format_version': FORMAT_VERSION} | self._asdict()
        fields['kept'] = {
            'values': {name: each._asdict() for name, each in values.items()},
            'map': kept_map and kept_map._asdict(),
            'base': base and base._asdict(),
        }
        line = json.dumps(fields, separators=(',', ':')).encode()
        return b'%b\n%b\n' % (line, _checksum(line))

    @classmethod
    def decode(cls, data: bytes) -> Stored:
        """Read any released format, or raise InputError."""
        line, _, checksum = data.partition(b'\n')
        if checksum.strip() != _checksum(line):
            raise InputError('it is cut or damaged')
        fields = parse_object(line)
        if (version := fields.get('format_version')) != FORMAT_VERSION:
            raise InputError(
                f'its format_version is {version!r:.20}, but this release reads {FORMAT_VERSION}'
            )
        try:
            values, kept_map = fields['kept']['values'], fields['kept']['map']
            kept = Kept(
                {name: KeptValue(**each) for name, each in values.items()},
                KeptMap.from_json(kept_map) if kept_map else None,
                BrakingEstimate.from_json(base) if (base := fields['kept'].get('base')) else None,
            )
            owner = (fields[name] for name in ('ruri', 'audit_path', 'boot_id'))
            return cls._make([kept, *owner, float(fields['uptime_s'])])
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f'it is not what a gate writes: {one_line(error)}') from error


class Found(NamedTuple):
    """What the last run left."""

    kept: Kept
    away_s: float  # infinite after a reboot
    warnings: list[str]


class KeptFiles:
    """Reads and writes two state files: one beside the audit log, and one in RAM.

    Use them only while that log is locked.
    """

    def __init__(self, log: Path, ruri: str, boot_id: str) -> None:
        self._owner, self._boot_id = (ruri, str(log)), boot_id
        name = hashlib.sha256(os.fsencode(log)).hexdigest()[:32]
        folder = Path(os.environ.get('XDG_RUNTIME_DIR') or '/dev/shm') / f'rcan_depth-{os.getuid()}'
        self.runtime = LatestFile(folder / f'{name}.kept', is_lasting=False)
        self.disk = LatestFile(files.beside(log, 'kept'), is_lasting=True)

    def read(self) -> Found:
        """Return the newest saved state. If its file is unusable, assume that a hazard was near."""
        warnings: list[str] = []
        runtime = self._read(self.runtime, warnings)
        is_runtime_bad = bool(warnings)
        disk = self._read(self.disk, warnings)
        # The disk copy is newer if a run in between used another runtime folder.
        stored = max(
            filter(None, (runtime, disk)),
            key=lambda each: (each.boot_id == self._boot_id, each.uptime_s),
            default=None,
        )
        kept, away_s = (stored.kept, self._away_s(stored)) if stored else (Kept({}), math.inf)
        if is_runtime_bad or (warnings and not stored):
            kept = kept._replace(map=KeptMap(True, 'its file cannot be used'))
        elif kept.map and away_s == math.inf:
            kept = kept._replace(map=kept.map.after_reboot())
        return Found(kept, away_s, warnings)

    def save(self, runtime: Kept | None, disk: Kept | None) -> None:
        """Queue a write of each state that is not None. This does not block."""
        uptime_s = time.clock_gettime(time.CLOCK_BOOTTIME)
        for file, kept in ((self.runtime, runtime), (self.disk, disk)):
            if kept is not None:
                stored = Stored(kept, *self._owner, self._boot_id, uptime_s)
                file.replace(stored.encode if any(kept) else None)

    def faults(self) -> list[str]:
        """Return a message for each file that cannot be written."""
        return [
            f'{file.path} cannot be written, so a restart may lose the map and live values: {why}'
            for file in (self.runtime, self.disk)
            if (why := file.fault)
        ]

    def close(self, last: Kept | None) -> None:
        """Write the last state to disk, and delete the copy in RAM once that has succeeded."""
        self.save(last, last)
        if self.disk.flush(_CLOSING_S) and last is not None:
            self.runtime.replace(None)
        self.runtime.flush(_CLOSING_S)

    def _read(self, file: LatestFile, warnings: list[str]) -> Stored | None:
        try:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                stored = Stored.decode(file.read(_MAX_BYTES))
                if (stored.ruri, stored.audit_path) != self._owner:
                    raise InputError(
                        f"it is another robot's: {stored.ruri}, with the log {stored.audit_path}"
                    )
                return stored
        except (InputError, OSError) as error:
            why = getattr(error, 'strerror', error)
            warnings.append(printable(f'the map and values in {file.path} are dropped: {why}'))
        return None

    def _away_s(self, stored: Stored) -> float:
        is_this_boot = stored.boot_id == self._boot_id
        now_s = time.clock_gettime(time.CLOCK_BOOTTIME)
        return now_s - stored.uptime_s if is_this_boot else math.inf


def _checksum(line: bytes) -> bytes:
    return hashlib.sha256(line).hexdigest().encode()
