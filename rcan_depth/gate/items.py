"""The gate's input types, called items. The node, replay and the simulator all use them."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

from rcan_depth.base.braking_estimator import BrakingEstimate
from rcan_depth.gate.restart.saved_state import KeptMap
from rcan_depth.geometry import Odometry, Velocity
from rcan_depth.observation import Observation

TICK_S = 0.05
_SEEN_FOR_MS = 3000
Action = Literal['estop', 'stop', 'clear', 'forget', 'resume', 'creep_start', 'creep_end']
RELEASES = ('clear', 'forget', 'resume', 'creep_start')


class Tick(NamedTuple):
    """Time has passed. Send one every `TICK_S`."""


class Command(NamedTuple):
    """A velocity that is asked for, and how long it may have waited to be read."""

    velocity: Velocity
    age_s: float = 0.0
    stamp_ns: int = 0  # 0 if it has no stamp
    sender: str = ''  # whose clock made the stamp


class Request(NamedTuple):
    """A stop or a release, and who asks for it."""

    action: Action
    principal: str = 'ros'
    reason: str = ''
    id: str = ''  # a stop that is sent again under one id is one stop
    seen_ms: float = math.inf  # a release ends no stop that came after this
    expires_ms: float = math.inf  # and does not take effect after this
    is_trial: bool = False  # a dry run: only report whether it would be refused
    meant_for: str | None = None  # the cause that a clear is to end; None is the present one
    only_obstacle: bool = False  # a clear ends nothing but the e-stop that an obstacle latched
    sent_ms: float = math.inf  # when a stop was sent, in case the gate was frozen then

    @property
    def last_ms(self) -> float:
        """The Unix time after which a release has expired."""
        return self.expires_ms if self.expires_ms < math.inf else self.seen_ms + _SEEN_FOR_MS


class Button(NamedTuple):
    """An event on `emergency_stop`.

    'pressed' is a single True. 'held' and 'released' say whether a transient-local publisher is
    holding a True.
    """

    event: Literal['pressed', 'held', 'released']


class Change(NamedTuple):
    """A new, checked value of a parameter that can be set while running."""

    parameter: str
    value: Any


class Delay(NamedTuple):
    """The gate's worst recent latency, in revising a command or in reacting to a frame."""

    delay_s: float


class Restore(NamedTuple):
    """Go on from what `Gate.checkpoint` returned, as when an incident is replayed."""

    checkpoint: dict[str, Any]


class Followed(NamedTuple):
    """In a replay, the command that the recorded base really received.

    The recorded odometry follows this command, and not the output of the replayed gate.
    """

    velocity: Velocity


Item = (
    Observation
    | Tick
    | Command
    | Odometry
    | Request
    | Button
    | Change
    | Delay
    | Restore
    | Followed
    | KeptMap
    | BrakingEstimate  # how the base braked, as measured in the previous run
)


def is_a_stop(item: Item) -> bool:
    """Whether someone is asking the robot to stop."""
    if isinstance(item, Button):
        return item.event != 'released'
    return isinstance(item, Request) and item.action in {'estop', 'stop'}
