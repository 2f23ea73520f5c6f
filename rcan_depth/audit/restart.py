"""Finds the stops that a starting gate must restore from its audit log."""

from __future__ import annotations

import contextlib
import glob
from pathlib import Path

from rcan_depth.audit.chain import Record
from rcan_depth.audit.clock import now_ms
from rcan_depth.audit.files import Tail, read_tail
from rcan_depth.audit.log import Log
from rcan_depth.gate.decision import Stop
from rcan_depth.gate.stops import GATE


def boot_id() -> str:
    """Identify this boot. If that fails, all boots look alike, which errs toward latching."""
    try:
        return Path('/proc/sys/kernel/random/boot_id').read_text().strip()
    except OSError:
        return ''


def open_and_restore(log: Log, this_boot: str, *, latch_after_crash: bool = True) -> list[Stop]:
    """Open the log, and return the stops that the gate must start with."""
    doubt, tail = '', Tail()
    try:
        tail = log.open()
        log.probe()
    except OSError as error:
        doubt = f'the audit log {log.path} cannot be written: {error.strerror}'
        with contextlib.suppress(OSError):
            tail = tail if tail.last else read_tail(log.path, None)

    last = tail.last or {}
    if tail.damage and not doubt:
        doubt = f'the audit log was damaged ({tail.damage}) and has been moved aside'
    elif last and last.get('event') != 'shutdown' and last.get('boot_id') == this_boot:
        if latch_after_crash and not doubt:
            doubt = 'the last run of the gate ended without a shutdown record'
    elif not last and any(log.path.parent.glob(f'{glob.escape(log.path.name)}.damaged-*')):
        doubt = doubt or 'a damaged audit log was moved aside, and no record has followed'

    return _with_doubt(_stops_of(last), doubt) if doubt else _stops_of(last)


def _with_doubt(stops: list[Stop], doubt: str) -> list[Stop]:
    """Add an e-stop with this reason. In a crash loop, each start counts as a repeat of it."""
    for index, stop in enumerate(stops):
        if (stop.kind, stop.principal) == ('estop', GATE) and doubt in stop.reason:
            stops[index] = stop._replace(count=stop.count + 1, last_ms=now_ms())
            return stops
    return [*stops, Stop('estop', GATE, doubt, now_ms())]


def _stops_of(record: Record) -> list[Stop]:
    """Read `stops`. Older records, and the log's own, have only the reasons in `held`."""
    if 'stops' in record:
        return [Stop(**stop) for stop in record['stops']]
    held, since_ms = record.get('held') or {}, record.get('timestamp_ms', 0)
    return [Stop(kind, GATE, held[kind], since_ms) for kind in ('estop', 'stop') if held.get(kind)]
