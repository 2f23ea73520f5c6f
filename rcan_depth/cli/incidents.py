"""`rcan_depth incidents`."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from typing import Any

from rcan_depth.audit import files
from rcan_depth.audit.clock import utc_text
from rcan_depth.errors import InputError, printable
from rcan_depth.incidents import store

_ID_LENGTH = 21
_ROW = '{:<21}  {:<23}  {:<10}  {}'


def run(args: Namespace) -> int:
    """List the incidents beneath a folder, oldest first, and count them by cause."""
    folder = args.folder or store.default_folder('', files.default_path())
    if not folder.is_dir():
        raise InputError(
            f'{folder}: no such folder; the robot creates it if incidents.enabled is true'
        )
    unreadable: list[OSError] = []
    found: list[dict[str, Any]] = [
        each | {'place': place.relative_to(folder)}
        for place, _ in store.walk(folder, unreadable.append)
        for each in store.list_incidents(place)
        if args.since <= each['timestamp_ms'] <= args.until
    ]
    found.sort(key=lambda each: each['id'])
    paths = [printable(each['place'] / each['id'], 4000) for each in found]
    width = max(map(len, paths), default=_ID_LENGTH)
    print(_ROW.format('id'.ljust(width), 'time (UTC)', 'cause', 'reason'))
    for path, each in zip(paths, found, strict=True):
        cause, reason = printable(each['cause']), printable(each['reason'])
        print(_ROW.format(path.ljust(width), utc_text(each['timestamp_ms']), cause, reason))
    print(printable(f'{len(found)} incident(s) in {folder}', 4000))
    for cause, count in Counter(each['cause'] for each in found).most_common():
        print(f'{count:6}  {printable(cause)}')
    if unreadable:
        raise unreadable[0]
    return 0
