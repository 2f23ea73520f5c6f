"""Selects the commands sent to a base, and its odometry, from a bag or from live topics."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rcan_depth.clock import Now
from rcan_depth.errors import InputError
from rcan_depth.gate.inputs import odometry_from, velocity_from
from rcan_depth.geometry import Odometry, Velocity
from rcan_depth.incidents.store import FILES, UNHEARD
from rcan_depth.replay.recordings.bag import as_input_error
from rcan_depth.replay.recordings.bag_files import (
    check_checksums,
    check_not_truncated,
    is_bag,
    open_reader,
)
from rcan_depth.replay.recordings.topics import Topic, candidates, named
from rcan_depth.replay.recordings.wiring import wired_topics

TimedMessage = tuple[Now, Velocity | Odometry]
TWISTS = ('Twist', 'TwistStamped')


def drive_topics(topics: Sequence[Topic], wanted: Mapping[str, str | None]) -> dict[str, Topic]:
    """Choose the `cmd` and `odom` topics. Prefer the gate's output, which the base follows."""
    rest = [topic for topic in topics if not topic.name.endswith('cmd_vel_in')]
    commands = candidates('sent', rest) or candidates('cmd', rest)
    likely = {'cmd': commands, 'odom': candidates('odom', rest)}
    wanted = {**wanted, 'cmd': wanted.get('sent') or wanted.get('cmd')}
    chosen = {}
    for role, kinds in (('cmd', TWISTS), ('odom', ('Odometry',))):
        found = named(role, topics, name) if (name := wanted.get(role)) else likely[role]
        if len(found) != 1:
            names = ', '.join(each.name for each in found or topics if each.kind in kinds)
            raise InputError(
                f'choose with --{role}-topic among {names}'
                if names
                else f'there is no {" or ".join(kinds)} topic'
            )
        chosen[role] = found[0]
    return chosen


def read_message(message: Any) -> Velocity | Odometry:
    """Convert an Odometry, Twist or TwistStamped message."""
    if hasattr(message, 'pose'):
        return odometry_from(message)
    return velocity_from(getattr(message, 'twist', message))


def recorded_drive(
    path: Path, wanted: Mapping[str, str | None], tell: Callable[[list[str]], object]
) -> Iterator[TimedMessage]:
    """Yield the commands and odometry in a bag. The bag needs no sensor topics."""
    if not path.exists():
        raise InputError(f'{path}: no such file or folder')
    if path.name in {'metadata.yaml', FILES['details']}:
        path = path.parent
    if not is_bag(path):
        raise InputError(f'{path}: not a bag (.mcap, .db3, .bag or its folder)')
    with contextlib.ExitStack() as stack, as_input_error(path):
        reader = open_reader(path, stack)
        check_not_truncated(path)
        check_checksums(path)
        topics = [
            Topic(name, info.msgtype.rpartition('/')[2])
            for name, info in reader.topics.items()
            if info.msgcount and info.msgtype and not name.startswith(UNHEARD)
        ]
        if not wanted.get('cmd'):
            wanted = {'sent': wired_topics(reader).get('sent'), **wanted}
        chosen = drive_topics(topics, wanted)
        tell([f'{role}: {topic.name}' for role, topic in chosen.items()])
        names, start_ns = {topic.name for topic in chosen.values()}, reader.start_time
        connections = [each for each in reader.connections if each.topic in names]
        for connection, time_ns, data in reader.messages(connections):
            now = Now.offline((time_ns - start_ns) / 1e9, start_ns)
            yield now, read_message(reader.deserialize(data, connection.msgtype))
