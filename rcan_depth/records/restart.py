"""What a starting gate takes over from its log."""

from __future__ import annotations

import contextlib
import glob
from pathlib import Path
from typing import NamedTuple

from rcan_depth.records.files import Tail, read_tail
from rcan_depth.records.log import Log

_MAX_REASON = 2000


class Held(NamedTuple):
    """The reasons of an e-stop and of an RCAN STOP; '' where there is none."""

    latch: str = ''
    halt: str = ''


def boot_id() -> str:
    """Identify this boot. If that fails, all boots look alike, which errs toward latching."""
    try:
        return Path('/proc/sys/kernel/random/boot_id').read_text().strip()
    except OSError:
        return ''


def open_and_restore(log: Log, this_boot: str) -> Held:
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
        doubt = doubt or 'the last run of the gate ended without a shutdown record'
    elif not last and any(log.path.parent.glob(f'{glob.escape(log.path.name)}.damaged-*')):
        doubt = doubt or 'a damaged audit log was moved aside, and no record has followed'

    held = last.get('held') or {}
    reasons = [held.get('estop', '')]
    if doubt not in reasons[0]:
        reasons.append(doubt)
    return Held('; '.join(filter(None, reasons))[:_MAX_REASON], held.get('stop', ''))
