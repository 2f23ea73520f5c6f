"""Reads what an incident's bag holds beside the inputs: its details, checkpoints and records."""

from __future__ import annotations

from typing import Any, NamedTuple, get_args

from rcan_depth.errors import InputError
from rcan_depth.records.incidents import FORMAT_VERSION
from rcan_depth.safety.items import Action, Change, Item, Request, Restore, Tick
from rcan_depth.settings.json_file import parse_object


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
        details = parse_object(text)
        if (version := details.get('format_version')) != FORMAT_VERSION:
            raise InputError(
                f'its format_version is {version!r:.20}, but this release reads {FORMAT_VERSION}'
            )
        names = ('id', 'bag_time_ns', 'event', 'cause', 'reason', 'parameters')
        return cls._make([*(details[name] for name in names), has_checkpoint])


def item_of_checkpoint(text: str) -> Item:
    """Read a message of `safety/checkpoint`."""
    return Restore(parse_object(text)['gate'])


def item_of_record(text: str) -> Item:
    """Return what was asked of the gate. What it decided by itself only marks a moment."""
    record = parse_object(text)
    if record['outcome'] != 'ok' or record['source'] != 'operator':
        return Tick()
    if record['event'] == 'config':
        return Change(record['parameter'], record['new'])
    if record['event'] in {'estop', 'stop'}:  # its own reason has the sender's within it
        asked = [stop for stop in record['stops'] if stop['kind'] == record['event']][-1]
        return Request(record['event'], asked['principal'], asked['reason'], asked['id'])
    if record['event'] in get_args(Action):
        return Request(record['event'], record['principal'], record['reason'])
    return Tick()
