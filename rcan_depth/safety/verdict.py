"""What the gate reports: its state with the reason, and events for the audit trail."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

State = Literal['estop', 'stopped', 'limited', 'running']
Source = Literal['sensor', 'operator', 'watchdog']


class Verdict(NamedTuple):
    """The strictest cause present, and the share of the command that it lets through."""

    state: State
    cause: str
    reason: str
    factor: float = 0.0

    @property
    def is_stop(self) -> bool:
        """Whether nothing but zero may leave."""
        return self.state in {'estop', 'stopped'}


RUNNING = Verdict('running', '', 'commands pass unchanged', 1.0)


class Request(NamedTuple):
    """Who asked for something, and why."""

    principal: str
    reason: str = ''

    def __str__(self) -> str:
        return f'by {self.principal}' + (f': {self.reason}' if self.reason else '')


@dataclass(frozen=True)
class Event:
    """Something that the audit trail must show."""

    name: str
    source: Source
    reason: str = ''
    principal: str = 'safety_gate'
    outcome: Literal['ok', 'blocked', 'error'] = 'ok'
    details: dict[str, Any] = field(default_factory=dict)
