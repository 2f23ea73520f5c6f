"""`rcan_depth incidents`."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter

from rcan_depth.audit import files
from rcan_depth.audit.clock import utc_text
from rcan_depth.errors import InputError, printable
from rcan_depth.incidents import store

_ROW = '{:<21}  {:<23}  {:<10}  {}'


def run(args: Namespace) -> int:
    """List the incidents, oldest first, and count them by cause."""
    folder = args.folder or store.default_folder('', files.default_path())
    if not folder.is_dir():
        raise InputError(f'{folder}: no such folder; incidents.enabled has the robot make one')
    found = [
        each
        for each in store.list_incidents(folder)
        if args.since <= each['timestamp_ms'] <= args.until
    ]
    print(_ROW.format('id', 'time (UTC)', 'cause', 'reason'))
    for each in found:
        cause, reason = printable(each['cause']), printable(each['reason'])
        print(_ROW.format(each['id'], utc_text(each['timestamp_ms']), cause, reason))
    print(printable(f'{len(found)} incident(s) in {folder}', 4000))
    for cause, count in Counter(each['cause'] for each in found).most_common():
        print(f'{count:6}  {printable(cause)}')
    return 0
