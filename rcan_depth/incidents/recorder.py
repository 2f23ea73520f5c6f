"""Decides when there is an incident, and which messages belong to it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from rcan_depth.audit.chain import Record
from rcan_depth.incidents import store
from rcan_depth.incidents.excerpt import LEAD_IN_NS
from rcan_depth.incidents.ring_buffer import STAMP_END, Message, RingBuffer
from rcan_depth.settings.shared import Incidents

MAX_BYTES = 150_000_000
_CHECKPOINT_NS = 1_300_000_000 + LEAD_IN_NS  # one comes each second; a bag starts at one
_HOLD_NS = 3_100_000_000  # a replay needs this long to reproduce a `held` event
_SETTLE_NS = 600_000_000  # for the view from above and the colour picture to arrive
_WRITER_LAG_NS = 1_500_000_000
_FORGET_EVERY_NS = 200_000_000
_MAX_WAITING = 16
_MAX_RECORDS = 100
_REMEMBERED_IDS = 256


@dataclass
class Draft:
    """An incident that is not yet on disk."""

    id: str
    start_ns: int
    time_ns: int
    end_ns: int
    records: list[Record]
    messages: deque[Message] = field(default_factory=deque)
    unwritten_ns: float = math.inf  # the time up to which its messages are written


class Recorder:
    """Buffers every input and audit record, and returns each incident once it is complete."""

    def __init__(
        self,
        settings: Incidents,
        max_bytes: int = MAX_BYTES,
        on_drop: Callable[[str, str], object] = lambda *_: None,
    ) -> None:
        self._on_drop = on_drop  # is told the id and the reason
        self._before_ns = round(settings.before_s * 1e9)
        self._after_ns = max(round(settings.after_s * 1e9), _SETTLE_NS)
        self._span_ns = max(self._before_ns, _HOLD_NS) + _CHECKPOINT_NS
        self._buffer = RingBuffer(max_bytes)
        self._waiting: dict[str, Draft] = {}
        self._begun: deque[str] = deque(maxlen=_REMEMBERED_IDS)
        self._latest_ns = 0
        self._taken: Draft | None = None
        self._taken_and_since = 0  # in bytes

    def hear(self, topic: str, kind: str, now_ns: int, data: bytes, age_ns: int = 0) -> None:
        """Keep a serialised message, which has waited for `age_ns`."""
        history = self._buffer
        if now_ns < self._latest_ns - _CHECKPOINT_NS and not self._waiting:
            history.forget_before(math.inf)  # the clock was set back
            self._latest_ns = now_ns
        self._latest_ns = max(self._latest_ns, now_ns)
        if topic.endswith('depth/observation'):
            data = data[:STAMP_END]  # only the stamp and the time of arrival are needed
        message = Message.packed(topic, kind, now_ns - age_ns, data)
        # A slow writer holds on to old frames, and there may be no room for new ones as well.
        is_slow = self._taken and self._taken.unwritten_ns < history.oldest_ns - _WRITER_LAG_NS
        if not (is_slow and message.is_packed and self._taken_and_since > history.max_bytes):
            history.add(message)
            self._taken_and_since += message.size
        if history.oldest_ns < now_ns - self._span_ns - _FORGET_EVERY_NS:
            needed_ns = min([now_ns, *(draft.time_ns for draft in self._waiting.values())])
            history.forget_before(needed_ns - self._span_ns)

    def note(self, record: Record, time_ns: int) -> bool:
        """Begin or prolong the incident that an audit record names. Say if one began."""
        incident_id = record.get('incident', '')
        if not store.is_id(incident_id):
            return False
        if draft := self._waiting.get(incident_id):
            draft.records = [*draft.records, record][:_MAX_RECORDS]
            draft.end_ns = min(time_ns, draft.time_ns + self._before_ns) + self._after_ns
            return False
        if incident_id in self._begun:
            return False
        self._begun.append(incident_id)
        if len(self._waiting) >= _MAX_WAITING:
            self._on_drop(incident_id, f'{_MAX_WAITING} others are waiting to be written')
            return False
        before_ns = max(self._before_ns, _HOLD_NS if record.get('event') == 'held' else 0)
        times_ns = time_ns - before_ns, time_ns, time_ns + self._after_ns
        self._waiting[incident_id] = Draft(incident_id, *times_ns, [record])
        return True

    def take(self, now_ns: float = math.inf) -> Draft | None:
        """Return the oldest incident once it is over, or early if its start would be dropped."""
        if not (draft := next(iter(self._waiting.values()), None)):
            return None
        history = self._buffer
        is_full = history.size > 0.95 * history.max_bytes
        is_pressed = is_full and history.oldest_ns > draft.time_ns - _HOLD_NS - _CHECKPOINT_NS
        over_ns = draft.time_ns + _SETTLE_NS if is_pressed else draft.end_ns
        was_set_back = now_ns < draft.time_ns - _CHECKPOINT_NS
        if now_ns < over_ns and not was_set_back:
            return None
        draft.messages.extend(history.messages())
        draft.unwritten_ns, self._taken = history.oldest_ns, draft
        self._taken_and_since = history.size
        return self._waiting.pop(draft.id)
