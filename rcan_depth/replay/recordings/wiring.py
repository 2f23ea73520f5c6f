"""Reads from a recorded `safety/status` which topics the gate was wired to."""

from __future__ import annotations

from typing import Any

_ROLE_OF_KEY = {'cmd_vel_in': 'cmd', 'cmd_vel_out': 'sent'}


def wired_topics(reader: Any) -> dict[str, str]:
    """Return the gate's recorded command topics by role, if the bag has exactly one gate."""
    recorded = {name: info for name, info in reader.topics.items() if info.msgcount}
    statuses = [
        info
        for name, info in recorded.items()
        if name.endswith('/safety/status')
        and info.msgtype == 'diagnostic_msgs/msg/DiagnosticStatus'
    ]
    if len(statuses) != 1:
        return {}
    connection, _, data = next(reader.messages(statuses[0].connections))
    status = reader.deserialize(data, connection.msgtype)
    return {
        _ROLE_OF_KEY[pair.key]: pair.value
        for pair in status.values
        if pair.key in _ROLE_OF_KEY and pair.value in recorded
    }
