"""Reads what an incident's bag holds beside the inputs: its details, checkpoints and records."""

from __future__ import annotations

from typing import Any, NamedTuple, get_args

from rcan_depth.gate.items import Action, Change, Item, Request, Restore, Tick
from rcan_depth.incidents.store import check_details
from rcan_depth.settings.json_file import parse_object

_LONGEST_DELAY_NS = 500_000_000  # beyond it, the gate and the recorder had different clocks


class Incident(NamedTuple):
    """What stopped the robot, and the parameters that each node had."""

    id: str
    time_ns: int
    event: str
    cause: str
    reason: str
    parameters: dict[str, dict[str, Any]]
    has_checkpoint: bool

    @classmethod
    def parse(cls, text: str, *, has_checkpoint: bool) -> Incident:
        """Read the details of any released format."""
        check_details(details := parse_object(text))
        names = ('id', 'bag_time_ns', 'event', 'cause', 'reason', 'parameters')
        return cls._make([*(details[name] for name in names), has_checkpoint])


def read_checkpoint(text: str, heard_ns: int) -> tuple[int, Item]:
    """Read a message of `safety/checkpoint`, and say when the gate made it.

    It places things from where the robot then was. Restored when the recorder heard it, all would
    be further off by the way driven meanwhile, and a few millimetres are enough to end a hold.
    """
    checkpoint = parse_object(text)
    made_ns = checkpoint.get('ros_ns', heard_ns)
    is_one_clock = 0 <= heard_ns - made_ns < _LONGEST_DELAY_NS
    return made_ns if is_one_clock else heard_ns, Restore(checkpoint['gate'])


def item_of_record(text: str) -> Item:
    """Return what was asked of the gate. What it decided by itself only marks a moment."""
    record = parse_object(text)
    if record['outcome'] != 'ok' or record['source'] != 'operator':
        return Tick()
    if record['event'] == 'config':
        return Change(record['parameter'], record['new'])
    if record['event'] in {'estop', 'stop'}:  # its own reason has the sender's within it
        alike = [stop for stop in record['stops'] if stop['kind'] == record['event']]
        asked = max(reversed(alike), key=lambda stop: stop.get('last_ms', 0))
        return Request(record['event'], asked['principal'], asked['reason'], asked['id'])
    if record['event'] == 'memory_dropped':  # in stored incidents, a clear may have done this
        return Request('forget', record['principal'])
    if record['event'] in get_args(Action):
        request = Request(record['event'], record['principal'], record['reason'])
        return request._replace(only_obstacle='only' in record)
    return Tick()
