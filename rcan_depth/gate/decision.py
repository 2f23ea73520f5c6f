"""What the gate answers: the output, its state and why, and events for the audit trail."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rcan_depth.collision.limit import Limit
from rcan_depth.geometry import Velocity

State = Literal['estop', 'stopped', 'limited', 'running']
Source = Literal['sensor', 'operator', 'watchdog']


RUNNING = Limit('', 'commands pass unchanged', 1.0)


class Stop(NamedTuple):
    """An e-stop or a STOP. It stays active until it is released."""

    kind: Literal['estop', 'stop']
    principal: str
    reason: str
    since_ms: int
    id: str = ''  # of its newest request
    count: int = 1  # type: ignore[assignment]  # how often its sender has asked, in these words
    last_ms: int = 0
    obstacle: bool = False  # an obstacle latched it, so an agent may clear it

    @property
    def words(self) -> tuple[str, str, str]:
        """The fields that identify a repeat of this stop."""
        return self.kind, self.principal, self.reason


@dataclass(frozen=True)
class Event:
    """Something that the audit trail must show."""

    name: str
    source: Source
    reason: str = ''
    principal: str = 'safety_gate'
    outcome: Literal['ok', 'blocked', 'error'] = 'ok'
    details: dict[str, Any] = field(default_factory=dict)


class Decision(NamedTuple):
    """The result of one step of the gate."""

    output: Velocity | None  # to send at once; None sends nothing
    state: State
    limit: Limit  # the strictest cause; its `cause` is '' while running
    causes: tuple[str, ...]  # all active causes
    asked: Velocity
    sent: Velocity  # the last output, which the base is following
    stops: tuple[Stop, ...]
    events: tuple[Event, ...]
    refusal: str = ''  # why a request was not carried out
    stop_count: int = 0  # lets a pending release notice a new stop
    fields: tuple[str, ...] = ()  # the names of the occupied fields


class Limited(NamedTuple):
    """A command that the gate reduced or refused."""

    at_ms: int
    limit: Limit
    asked: Velocity
    allowed: Velocity


class Report(NamedTuple):
    """What `Gate.report` adds to a decision, for people."""

    errors: list[str]
    warnings: list[str]
    values: dict[str, Any]  # the live parameters, under the names that the status gives them
    free_mps: dict[str, float]  # the top speed each way; turns are in rad/s
