"""Selects an incident's messages from the buffer, timed as the gate received them."""

from __future__ import annotations

import math
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping

from rcan_depth.incidents.ring_buffer import Message, standing_key
from rcan_depth.incidents.store import CHECKPOINT_TOPIC, UNHEARD

LEAD_IN_NS = 800_000_000  # a checkpoint has no readings, and a sensor needs three to be fresh
_RUN = re.compile(rb'"started_ms": \d+')
_LEEWAY_NS = 20_000_000  # the gate and the recorder hear a message a moment apart


def as_heard(messages: Iterable[Message], observations: Mapping[str, str]) -> list[Message]:
    """Move each frame to when its observation arrived, and those without one to `/unheard`.

    A replay thus lags, skips frames and loses `depth_zones` as the robot did. `observations` maps
    each camera's observation topic to its image topic.
    """
    kept, arrivals = [], defaultdict[tuple[str, bytes], deque[int]](deque)
    for message in messages:
        if image_topic := observations.get(message.topic):
            arrivals[image_topic, message.stamp].append(message.time_ns)
        else:
            kept.append(message)
    stamped = {topic for topic, stamp in arrivals if any(stamp)}
    for index, message in enumerate(kept):
        if message.topic in stamped:
            times = arrivals[message.topic, message.stamp]
            if times:
                kept[index] = message._replace(time_ns=times.popleft())
            else:
                kept[index] = message._replace(topic=UNHEARD + message.topic)
    return sorted(kept, key=lambda message: message.time_ns)


def cut(
    messages: list[Message], stop_ns: int, wanted: tuple[int, int], max_bytes: int
) -> list[Message]:
    """Return the wanted span, from a checkpoint's lead-in on, or less if that is too large."""
    messages = [message for message in messages if message.time_ns <= wanted[1]]
    checkpoint_ns: float = math.inf
    runs: set[bytes] = set()
    for message in reversed(messages):
        if message.topic == CHECKPOINT_TOPIC and message.time_ns < stop_ns - _LEEWAY_NS:
            runs.update(_RUN.findall(message.data))
            if len(runs) > 1:  # the gate's last run had another map, and other stops
                break
            size = sum(len(m.stored) for m in messages if m.time_ns >= message.time_ns - LEAD_IN_NS)
            if checkpoint_ns <= wanted[0] or (size > max_bytes and checkpoint_ns < math.inf):
                break
            checkpoint_ns = message.time_ns
    # There is none if the recorder or the gate had only just started.
    start_ns = wanted[0] if checkpoint_ns == math.inf else checkpoint_ns - LEAD_IN_NS
    kept = [
        message
        for message in messages
        if message.time_ns >= (checkpoint_ns if message.topic == CHECKPOINT_TOPIC else start_ns)
    ]
    standing = {key: m for m in messages if m.time_ns < start_ns and (key := standing_key(m))}
    first_ns = kept[0].time_ns if kept else stop_ns
    return [*(message._replace(time_ns=first_ns) for message in standing.values()), *kept]


def before(messages: Iterable[Message], topic: str, stop_ns: int) -> Message | None:
    """Return a topic's last message up to the stop."""
    earlier = [m for m in messages if m.topic == topic and m.time_ns <= stop_ns + _LEEWAY_NS]
    return earlier[-1] if earlier else None


def after(messages: Iterable[Message], topic: str, stop_ns: int) -> Message | None:
    """Return a topic's first message from the stop on."""
    return next((m for m in messages if m.topic == topic and m.time_ns >= stop_ns), None)
