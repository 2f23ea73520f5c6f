"""Detects two publishers on one sensor's topic, so that one cannot hide the other's failure."""

from __future__ import annotations

import math
from dataclasses import dataclass

_ESTABLISHED_S = 1.0
_MAX_SENDERS = 16


@dataclass
class _Sender:
    name: str
    first_s: float
    last_s: float
    had_rival: bool = False


class Senders:
    """Tracks the publishers of one topic, and which of them is trusted.

    A publisher that starts after another has ended is a restarted driver. One that overlaps with
    another may be a different camera.
    """

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._senders: dict[str, _Sender] = {}
        self._trusted: _Sender | None = None
        self._rivals, self._rivalry_s = '', -math.inf

    def hear(self, now_s: float, name: str) -> bool:
        """Note a message, and return whether it comes from the trusted sender."""
        if (sender := self._senders.get(name)) is None:
            if len(self._senders) >= _MAX_SENDERS:
                del self._senders[min(self._senders.values(), key=lambda each: each.last_s).name]
            sender = self._senders[name] = _Sender(name, now_s, now_s)
        for other in self._senders.values():
            # It has sent before and after the other's last message.
            if other is not sender and sender.first_s < other.last_s > now_s - self._timeout_s:
                self._note_rivalry(sender, other)
        sender.last_s = now_s
        own = self._trusted
        if not sender.had_rival and (own is None or now_s - own.last_s > self._timeout_s):
            self._trusted = sender
        return sender is self._trusted

    def why_in_doubt(self, now_s: float) -> str:
        """Return why no sender can be trusted, or ''."""
        if not self._rivals:
            return ''
        if now_s - self._rivalry_s <= self._timeout_s:
            return f'two senders share its topic, {self._rivals}; give each its own'
        if survivor := self.survivor(now_s):
            return f'of {self._rivals}, only {survivor} still sends; clear if it is the right one'
        return ''

    def survivor(self, now_s: float) -> str:
        """Return the only remaining sender of several, or '' if that is the trusted one."""
        alive = [each for each in self._senders.values() if now_s - each.last_s <= self._timeout_s]
        is_doubted = len(alive) == 1 and alive[0].had_rival and alive[0] is not self._trusted
        return (alive[0].name or 'one') if is_doubted else ''

    def accept_survivor(self, now_s: float) -> None:
        """Trust the remaining sender."""
        if self.survivor(now_s):
            self._trusted = max(self._senders.values(), key=lambda each: each.last_s)

    def _note_rivalry(self, sender: _Sender, other: _Sender) -> None:
        older, newer = sorted((sender, other), key=lambda each: each.first_s)
        if older.last_s < newer.first_s and sender is newer:
            return
        if (
            self._trusted is older
            and not older.had_rival
            and newer.first_s - older.first_s < _ESTABLISHED_S
        ):
            self._trusted = None  # they began together, so neither has the better claim
        older.had_rival = newer.had_rival = True
        self._rivals, self._rivalry_s = f'{older.name} and {newer.name}', other.last_s
