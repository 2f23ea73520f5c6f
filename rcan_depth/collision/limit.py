"""What every rule of the gate answers with."""

from __future__ import annotations

from typing import NamedTuple


class Limit(NamedTuple):
    """One cause, the share of the command that it lets through, and any place that it is about."""

    cause: str
    reason: str
    factor: float = 0.0
    place: complex | None = None  # in the robot's frame
    only_slows: bool = False  # set where the cause alone does not say that no stop is meant
