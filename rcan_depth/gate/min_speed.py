"""Keeps the gate from scaling a command into the deadband of its base."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rcan_depth.base.deadband import least_factor
from rcan_depth.collision.limit import Limit
from rcan_depth.geometry import Velocity
from rcan_depth.settings.shared import Body

# These causes only ask for a low speed. They do not brake for an obstacle.
_ONLY_SLOWING = {'unseen', 'sight', 'near', 'blind', 'sensor', 'retreat'}
_ROUNDING = 1 + 1e-9  # so that a raised command is not a hair under the minimum


def outside_deadband(limits: Iterable[Limit], command: Velocity, robot: Body) -> Iterator[Limit]:
    """Adjust each limit that would scale the command below the base's minimum speed.

    A limit that only slows the robot is raised to the minimum speed. Any other becomes zero.
    """
    least = min(least_factor(command, robot) * _ROUNDING, 1.0)
    for limit in limits:
        if not 0 < limit.factor < least:
            yield limit
        elif limit.only_slows or limit.cause in _ONLY_SLOWING:
            yield limit._replace(factor=least)
        else:
            reason = f'{limit.reason}; the base cannot go as slowly as that needs'
            yield limit._replace(reason=reason, factor=0.0)
