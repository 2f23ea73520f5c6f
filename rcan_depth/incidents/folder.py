"""Writes one incident's folder."""

from __future__ import annotations

import contextlib
import importlib
import json
import math
import struct
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from rcan_depth import __version__
from rcan_depth.incidents import excerpt, store, topics
from rcan_depth.incidents.bag_writer import BagWriter
from rcan_depth.incidents.recorder import Draft
from rcan_depth.incidents.ring_buffer import Message, Read
from rcan_depth.incidents.store import CHECKPOINT_TOPIC, FILES
from rcan_depth.settings.schema import values_of
from rcan_depth.settings.zones import ZonesSettings

_OTHER_FILES_BYTES = 300_000
# Their values are stored one by one, and their files may not be where an incident is replayed.
_RESOLVED = ('preset', 'rcan_config')


def write_incident(
    draft: Draft,
    settings: ZonesSettings,
    folder: Path,
    read: Read,
    pause: Callable[[], object] = bool,
) -> Path:
    """Write an incident whole, or raise and leave nothing. Memory is freed as the bag grows.

    `read` deserialises a message, and `pause` is called before each large message.
    """
    max_bytes = settings.incidents.max_mb * 10**6
    try:
        details = _details(draft, settings, read)
        draft.messages = _excerpt(draft, settings, max_bytes - _OTHER_FILES_BYTES)
        surroundings = _surroundings(draft, read)
        nodes = {node: {'ros__parameters': v} for node, v in details['parameters'].items()}
        contents = {
            'details': json.dumps(details, indent=2).encode(),
            'parameters': yaml.safe_dump({f'/**/{node}': v for node, v in nodes.items()}).encode(),
            'surroundings': json.dumps(surroundings).encode(),
        }
        # OpenCV is large, and a recorder that has had no incident is spared it.
        illustration = importlib.import_module('rcan_depth.incidents.illustration')
        contents |= illustration.illustrate(draft, settings, details, surroundings, read)
        size = sum(len(message.stored) for message in draft.messages) + _OTHER_FILES_BYTES
        with store.new_incident(folder, draft.id, size, max_bytes) as place:
            _write_bag(place, draft, details, pause)
            for kind, content in contents.items():
                (place / FILES[kind]).write_bytes(content)
    finally:
        draft.messages, draft.unwritten_ns = deque(), math.inf
    return folder / draft.id


def _excerpt(draft: Draft, settings: ZonesSettings, max_bytes: int) -> deque[Message]:
    pairs = topics.observed_images(settings).items()
    heard = excerpt.as_heard(draft.messages, {topics.in_bag(a): topics.in_bag(b) for a, b in pairs})
    return deque(excerpt.cut(heard, draft.time_ns, (draft.start_ns, draft.end_ns), max_bytes))


def _details(draft: Draft, settings: ZonesSettings, read: Read) -> dict[str, Any]:
    first = draft.records[0]
    where = draft.messages, CHECKPOINT_TOPIC, draft.time_ns
    checkpoint = excerpt.before(*where) or excerpt.after(*where)
    parameters = {
        'depth_zones': values_of(settings),
        'safety_gate': json.loads(read(checkpoint).data)['parameters'] if checkpoint else {},
    }
    return {
        'format_version': store.FORMAT_VERSION,
        'release': __version__,
        'id': draft.id,
        'timestamp_ms': first['timestamp_ms'],
        'bag_time_ns': draft.time_ns,
        'event': first['event'],
        'cause': store.CAUSE_OF_EVENT.get(first['event'], first['cause']),
        'reason': first['reason'],
        'records': draft.records,
        'parameters': {
            node: {name: value for name, value in values.items() if name not in _RESOLVED}
            for node, values in parameters.items()
        },
    }


def _surroundings(draft: Draft, read: Read) -> dict[str, Any]:
    """Take the first view from above that knows of the stop, or else the last before it."""
    where = draft.messages, topics.in_bag(topics.SURROUNDINGS), draft.time_ns
    view = excerpt.after(*where) or excerpt.before(*where)
    return json.loads(read(view).data) if view else {}


def _write_bag(
    place: Path, draft: Draft, details: dict[str, Any], pause: Callable[[], object]
) -> None:
    messages = draft.messages
    time_ns = max(messages[0].time_ns - 1, 0) if messages else draft.time_ns
    with contextlib.closing(BagWriter(place)) as bag:
        bag.write(store.DETAILS_TOPIC, topics.STRING, time_ns, _string_message(json.dumps(details)))
        while messages:
            message = messages.popleft()
            if message.is_packed:
                pause()
            # No two share a time, so that every reader gives them in this order.
            draft.unwritten_ns = time_ns = max(message.time_ns, time_ns + 1)
            bag.write(message.topic, message.kind, time_ns, message.data)


def _string_message(text: str) -> bytes:
    """Serialise a std_msgs/String as little-endian CDR."""
    data = text.encode() + b'\0'
    return b'\0\1\0\0' + struct.pack('<I', len(data)) + data
