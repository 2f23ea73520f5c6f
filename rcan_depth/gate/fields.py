"""Runs the fields for the gate: when to look, what to record, and what the zones may overlook."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rcan_depth.collision.brake import Brake
from rcan_depth.collision.limit import Limit
from rcan_depth.gate.decision import Event
from rcan_depth.geometry import Velocity
from rcan_depth.mapping.ignoring import Ignored, places_of
from rcan_depth.mapping.obstacles import REACH_M
from rcan_depth.mapping.traits import KIND, Kind
from rcan_depth.observation import Observation, RangeImage
from rcan_depth.zones import Zones

_LOOK_S = 0.12  # views come more often, so this is for when they cease
_WATCHED_M = 0.05  # a zone this far beyond the threshold still bears on a stop's end


class FieldWatch:
    """Exists only on a robot that has fields."""

    def __init__(self, brake: Brake, note: Callable[[Event], None]) -> None:
        self._brake, self._fields, self._note = brake, brake.fields, note
        self._looked_s, self._cells = -math.inf, brake.world.trusted.cells
        self._stopping: list[str] = []

    def limits(self, now_s: float, command: Velocity, *, is_creeping: bool) -> Iterator[Limit]:
        """Look if the map has changed, and say what the fields let through."""
        fields, local = self._fields, self._brake.world.trusted
        if fields.watched and (local.cells is not self._cells or now_s - self._looked_s > _LOOK_S):
            self._looked_s, self._cells = now_s, local.cells
            fields.follow(now_s, local)
        if (stopping := [] if is_creeping else fields.stopping) != self._stopping:
            self._record(stopping)
        yield from fields.caps(command)
        yield from () if is_creeping else fields.limits(command)

    def restore(self, now_s: float, stored: dict[str, Any]) -> None:
        """Go on from a checkpoint, whose stops have already been recorded."""
        self._fields.restore(now_s, stored)
        self._stopping = self._fields.stopping

    def excuse(self, seen: Observation) -> Observation:
        """Return a camera's zones as they would be without what is ignored."""
        zones, settings = seen.zones, self._brake.settings
        if not (zones and seen.range_image and self._brake.world.ignored):
            return seen
        watched_m = settings.agent.min_obstacle_m + max(
            settings.protective.hysteresis_m, _WATCHED_M
        )
        if any(range_m < watched_m for range_m in zones.ranges_m):
            zones = self._beyond_ignored(zones, seen, seen.range_image)
        if zones.blind(settings.min_valid_share) and self._is_at_a_dock(seen):
            zones = Zones(tuple(REACH_M if math.isnan(m) else m for m in zones.ranges_m))
        return seen if zones is seen.zones else replace(seen, zones=zones)

    def _record(self, stopping: list[str]) -> None:
        before, self._stopping = self._stopping, stopping
        for name in sorted({*before} ^ {*stopping}):
            if name in stopping:
                event, reason = 'protective_stop', self._fields.describe(name)
            else:
                event, reason = 'protective_end', f'the field {name} no longer stops the robot'
            self._note(Event(event, 'sensor', reason, details={'field': name}))

    def _beyond_ignored(self, zones: Zones, seen: Observation, range_image: RangeImage) -> Zones:
        """Move each zone that an ignored hit explains out to the nearest other hit."""
        cells = np.isfinite(range_image.ranges_m + range_image.rises_m).ravel().nonzero()[0]
        places = places_of(range_image, seen.mount, cells)
        if not (is_ignored := self._brake.world.ignored.covers(places)).any():
            return zones
        pitch_rad = math.radians(seen.mount.pitch_deg)
        depths_m = seen.mount.pose.to_local(places).real * math.cos(pitch_rad)
        depths_m -= range_image.rises_m.take(cells) * math.sin(pitch_rad)
        # A cell keeps its nearest pixel by range, and another of its pixels may be nearer in depth.
        explained_m = depths_m[is_ignored].min() - _WATCHED_M
        other_m = float(depths_m[~is_ignored].min(initial=REACH_M))
        ranges_m = (max(m, other_m) if m >= explained_m else m for m in zones.ranges_m)
        return Zones(tuple(ranges_m), zones.shares)

    def _is_at_a_dock(self, seen: Observation) -> bool:
        """Whether a field that caps the speed holds what would blind this camera."""
        local, brake = self._brake.world.trusted, self._brake
        docking = Ignored((each for each in brake.settings.fields if each.speed_mps), brake.body)
        is_solid = local.obstacles.counts & (local.obstacles.traits[KIND] == Kind.OBSTACLE)
        places = local.robot.to_local(local.obstacles.places[is_solid])
        ahead = seen.mount.pose.to_local(places[docking.covers(places)]) + _WATCHED_M
        return bool((ahead.real > np.abs(ahead.imag)).any())
