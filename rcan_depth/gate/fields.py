"""Connects the fields to the gate: checks them against the map, and records their events."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from rcan_depth.collision.brake import Brake
from rcan_depth.collision.limit import Limit
from rcan_depth.gate.decision import Event
from rcan_depth.gate.docking import Docking
from rcan_depth.geometry import Velocity

_LOOK_S = 0.12  # the longest time between checks, for when no sensor updates the map


class FieldWatch:
    """Watches the fields. The gate creates it only if fields are configured."""

    def __init__(self, brake: Brake, note: Callable[[Event], None]) -> None:
        self._brake, self._fields, self._note = brake, brake.fields, note
        self._looked_s, self._cells = -math.inf, brake.world.trusted.cells
        self._stopping: list[str] = []
        self.excuse = Docking(brake).excuse

    def limits(self, now_s: float, command: Velocity, *, is_creeping: bool) -> list[Limit]:
        """Check the fields again if that is due, and return their limits."""
        fields, local = self._fields, self._brake.world.trusted
        if fields.watched and (local.cells is not self._cells or now_s - self._looked_s > _LOOK_S):
            self._looked_s, self._cells = now_s, local.cells
            fields.follow(now_s, local)
        if (stopping := [] if is_creeping else fields.stopping) != self._stopping:
            self._record(stopping)
        limits = [*fields.caps(command)] if fields.capped else []
        return [*limits, *fields.limits(command)] if fields.occupied and not is_creeping else limits

    def restore(self, now_s: float, stored: dict[str, Any]) -> None:
        """Go on from a checkpoint, whose stops have already been recorded."""
        self._fields.restore(now_s, stored)
        self._stopping = self._fields.stopping

    def _record(self, stopping: list[str]) -> None:
        before, self._stopping = self._stopping, stopping
        for name in sorted({*before} ^ {*stopping}):
            if name in stopping:
                event, reason = 'protective_stop', self._fields.describe(name)
            else:
                event, reason = 'protective_end', f'the field {name} no longer stops the robot'
            self._note(Event(event, 'sensor', reason, details={'field': name}))
