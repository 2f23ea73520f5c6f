"""A base that obeys late and cannot stop at once."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Sequence

import numpy as np
import shapely

from rcan_depth.geometry import ZERO, Pose, Velocity
from rcan_depth.settings.shared import Body
from rcan_depth.sim.scene import Solid

_ACCELERATION_MPS2 = 2.0
_COMMAND_TIMEOUT_S = 1.0


class Robot:
    """A box as long behind its turning centre as in front."""

    def __init__(self, body: Body, *, deceleration_mps2: float = 1.0, delay_s: float = 0.1) -> None:
        self.pose = Pose()
        self.velocity = ZERO
        self._body = body
        self._deceleration_mps2 = deceleration_mps2
        self._delay_s = delay_s
        self._in_flight: deque[tuple[float, Velocity]] = deque()
        self._target = (-math.inf, ZERO)
        corners = complex(body.front_m, body.width_m / 2), complex(body.front_m, -body.width_m / 2)
        ring = [*corners, *(-corner for corner in corners)]
        self._outline = np.array(ring)

    def command(self, now_s: float, velocity: Velocity) -> None:
        """Take a command, which acts after the delay."""
        self._in_flight.append((now_s + self._delay_s, velocity))

    def step(self, now_s: float, step_s: float) -> None:
        """Move on by one step."""
        while self._in_flight and self._in_flight[0][0] <= now_s:
            self._target = self._in_flight.popleft()
        since_s, target = self._target
        if now_s - since_s > _COMMAND_TIMEOUT_S:
            target = ZERO
        is_speeding_up = abs(target.x) > abs(self.velocity.x) and target.x * self.velocity.x >= 0
        rate_mps2 = _ACCELERATION_MPS2 if is_speeding_up else self._deceleration_mps2
        self.pose = self.pose.driven(self.velocity, step_s)
        way_mps = abs(target.linear - self.velocity.linear)
        share = min(1, rate_mps2 * step_s / way_mps) if way_mps else 1
        axes = zip(self.velocity, target, strict=True)
        self.velocity = Velocity(*(now + (then - now) * share for now, then in axes))

    def gap_m(self, solids: Sequence[Solid]) -> float:
        """Return the least distance to anything low enough to hit. 0 is a collision."""
        outline = self.pose.place + self._outline * cmath.rect(1, self.pose.heading_rad)
        body = shapely.Polygon(np.column_stack([outline.real, outline.imag]))
        low = [solid.outline for solid in solids if solid.z[0] < self._body.height_m]
        shapes = [shapely.Polygon(np.column_stack([o.real, o.imag])) for o in low]
        return float(min(shapely.distance(body, shapes), default=math.inf))
