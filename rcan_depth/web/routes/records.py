"""The routes for past events: audit records, stops and incidents."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from aiohttp import web

from rcan_depth.audit.chain import Record
from rcan_depth.errors import InputError
from rcan_depth.incidents import checksums, store
from rcan_depth.web.access.auth import Caller
from rcan_depth.web.errors import RefusalError
from rcan_depth.web.history import History, newest_records
from rcan_depth.web.robot import AUDIT_ENTRIES, Robot

T = TypeVar('T')
INCIDENT_PARTS = {
    'picture': 'image/jpeg',
    'surroundings': 'application/json',
    'bag': 'application/octet-stream',
}
_DEFAULT_PAGE = 50
_POSES = {'pose', 'map_pose'}


class RecordRoutes:
    """Reads the disk on a thread for each kind of read, so that it never delays a stop."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._history = History()
        self._log_thread, self._list_thread, self._file_thread = (
            ThreadPoolExecutor(1) for _ in range(3)
        )

    async def audit(self, request: web.Request, caller: Caller) -> web.Response:
        """Send the newest audit records: those received by topic, then older ones from the log."""
        limit, heard = _limit(request, AUDIT_ENTRIES), list(self._robot.audit)
        if request.query.get('notable') == 'true':
            heard = await _read(self._log_thread, partial(self._notable, heard))
        elif len(heard) < limit:
            log = newest_records(self._robot.audit_path)
            logged = await _read(self._log_thread, lambda: list(islice(log, limit)))
            first_seq = heard[0].get('seq', 0) if heard else float('inf')
            heard[:0] = [record for record in reversed(logged) if record['seq'] < first_seq]
        return web.json_response({'entries': self._without_local_poses(heard[-limit:])})

    async def stops(self, request: web.Request, caller: Caller) -> web.Response:
        """Send a page of the stops, each with the parts of its incident that can be fetched."""
        heard = list(self._robot.audit)

        def read() -> tuple[list[Record], bool]:
            page, has_more = _page(request, self._stops(heard))
            return [stop | {'parts': self._parts_of(stop['incident'])} for stop in page], has_more

        page, has_more = await _read(self._log_thread, read)
        return web.json_response({'stops': self._without_local_poses(page), 'more': has_more})

    async def incidents(self, request: web.Request, caller: Caller) -> web.Response:
        """Send a page of the incidents. Only the incidents on that page are opened."""

        def read() -> tuple[list[Record], bool]:
            folder = self._folder
            page, has_more = _page(request, [{'id': each} for each in store.ids(folder)])
            return store.list_incidents(folder, [each['id'] for each in page]), has_more

        page, has_more = await _read(self._list_thread, read)
        return web.json_response({'incidents': page, 'more': has_more})

    async def incident_part(self, request: web.Request, caller: Caller) -> web.StreamResponse:
        """Send an incident's picture, view from above or bag."""
        *_, identifier, part = request.path.split('/')
        if why := self._why_withheld(part):
            raise RefusalError(503, why, available=False)
        path = await _read(self._file_thread, lambda: self._verified_file(identifier, part))
        headers = {'Content-Type': INCIDENT_PARTS[part]}
        if part == 'bag':
            headers['Content-Disposition'] = f'attachment; filename="{identifier}.mcap"'
        return web.FileResponse(path, headers=headers)

    @property
    def _folder(self) -> Path:
        return store.default_folder(self._robot.settings.incidents.path, self._robot.audit_path)

    def _stops(self, heard: list[Record]) -> list[Record]:
        # A bridge on another computer has no log file, so it uses the records received by topic.
        path, history = self._robot.audit_path, self._history
        return history.from_log(path) if path.exists() else history.from_records(heard[::-1])

    def _notable(self, heard: list[Record]) -> list[Record]:
        self._stops(heard)  # brings the history up to date
        return list(self._history.notable)

    def _verified_file(self, identifier: str, part: str) -> Path:
        if not (path := store.file_of(self._folder, identifier, part)):
            raise RefusalError(404, f'there is no such incident, or it has no {part}')
        try:
            checksums.verify([path])
        except InputError as error:
            raise RefusalError(409, f'incident {identifier} is damaged: {error}') from error
        return path

    def _parts_of(self, identifier: Any) -> list[str]:
        sendable = (part for part in INCIDENT_PARTS if not self._why_withheld(part))
        return [part for part in sendable if store.file_of(self._folder, identifier, part)]

    def _why_withheld(self, part: str) -> str:
        robot = self._robot
        held = {'picture': [robot.view], 'surroundings': [robot.surroundings], 'bag': robot.streams}
        return next((stream.why_silent() for stream in held[part] if stream.link.local), '')

    def _without_local_poses(self, records: list[Record]) -> list[Record]:
        if self._robot.pose.link.local:
            return [record | dict.fromkeys(record.keys() & _POSES) for record in records]
        return records


async def _read(thread: ThreadPoolExecutor, read: Callable[[], T]) -> T:
    try:
        return await asyncio.wrap_future(thread.submit(read))
    except OSError as error:
        raise RefusalError(503, f'cannot read the records: {error.strerror}') from error


def _limit(request: web.Request, default: int) -> int:
    limit = request.query.get('limit', str(default))
    if not re.fullmatch('[1-9][0-9]{0,8}', limit):
        raise RefusalError(400, 'limit must be a whole number of 1 or more')
    return min(int(limit), AUDIT_ENTRIES)


def _page(request: web.Request, items: list[Record]) -> tuple[list[Record], bool]:
    """Return the newest items before the id in `before`, and whether there are earlier ones."""
    limit, end = _limit(request, _DEFAULT_PAGE), len(items)
    if before := request.query.get('before'):
        # The oldest items are deleted first. If this id is gone, so is everything before it.
        end = next((index for index, item in enumerate(items) if item['id'] == before), 0)
    return items[max(0, end - limit) : end], end > limit
