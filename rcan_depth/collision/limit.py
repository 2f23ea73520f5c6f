"""The result type of every rule of the gate."""

from __future__ import annotations

from typing import NamedTuple


class Limit(NamedTuple):
    """A reason to slow or stop. The command is scaled by `factor`, so 0 is a stop."""

    cause: str
    reason: str
    factor: float = 0.0
    place: complex | None = None  # in the robot's frame
    only_slows: bool = False  # this limit only slows, although its cause can also stop the robot
