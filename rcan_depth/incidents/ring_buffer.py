"""The last seconds of every input, still serialised, in bounded memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.incidents import zstd

STAMP_END = 12
_PACK_FROM_BYTES = 4096
_FAST_LEVEL = -5
_OVERHEAD_BYTES = 200
_MAX_STANDING = 256
_LONG_AGO_NS = -(2**62)


class Message(NamedTuple):
    """One serialised (CDR) message. Large ones are compressed: depth to about a third."""

    topic: str
    kind: str  # such as sensor_msgs/msg/Image
    time_ns: int
    stored: bytes
    stamp: bytes = b''  # where a message with a header has it
    is_packed: bool = False

    @classmethod
    def packed(cls, topic: str, kind: str, time_ns: int, data: bytes) -> Message:
        """Make a message to store, compressing it if it is large."""
        is_packed = len(data) >= _PACK_FROM_BYTES
        stored = _pack(data) if is_packed else data
        return cls(topic, kind, time_ns, stored, data[4:STAMP_END], is_packed)

    @property
    def data(self) -> bytes:
        """The bytes as they came."""
        return _unpack(self.stored) if self.is_packed else self.stored

    @property
    def size(self) -> int:
        """The memory that it takes."""
        return len(self.stored) + _OVERHEAD_BYTES


Read = Callable[[Message], Any]  # deserialises


class RingBuffer:
    """Messages in order of arrival. Static TF and camera info are kept after others expire."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.size = 0
        self._messages: deque[Message] = deque()
        self._standing: dict[tuple[str, bytes], Message] = {}

    @property
    def oldest_ns(self) -> int:
        """When the oldest message came."""
        return self._messages[0].time_ns if self._messages else 0

    def add(self, message: Message) -> None:
        """Keep a message, in place of the oldest if memory is short."""
        self._messages.append(message)
        self.size += message.size
        while self.size > self.max_bytes:
            self._drop_oldest()

    def forget_before(self, time_ns: float) -> None:
        """Let go of older messages."""
        while self._messages and self._messages[0].time_ns < time_ns:
            self._drop_oldest()

    def messages(self) -> list[Message]:
        """List all that is kept."""
        return [*self._standing.values(), *self._messages]

    def _drop_oldest(self) -> None:
        message = self._messages.popleft()
        self.size -= message.size
        if key := standing_key(message):
            self._standing.pop(key, None)
            self._standing[key] = message._replace(time_ns=_LONG_AGO_NS)
            if len(self._standing) > _MAX_STANDING:
                del self._standing[next(iter(self._standing))]


def standing_key(message: Message) -> tuple[str, bytes] | None:
    """Return a key for a message that stays valid until it is replaced, or else None."""
    if message.topic == '/tf_static':
        return message.topic, message.stored  # each publisher has a message of its own
    return (message.topic, b'') if message.kind.endswith('/CameraInfo') else None


def _pack(data: bytes) -> bytes:
    # Separate the high bytes of depth values from the noisy low ones. They compress far better.
    # A cast and a shift are several times as fast as taking every second byte.
    pairs = np.frombuffer(data, '<u2', len(data) // 2)
    low = pairs.astype(np.uint8)
    high = (pairs >> 8).astype(np.uint8)
    odd_byte = data[pairs.nbytes :]
    return zstd.compress(b''.join([low.data, odd_byte, high.data]), _FAST_LEVEL)


def _unpack(stored: bytes) -> bytes:
    parted = np.frombuffer(zstd.decompress(stored), np.uint8)
    values = np.empty_like(parted)
    values[::2], values[1::2] = np.split(parted, [(len(parted) + 1) // 2])
    return values.tobytes()
