"""Finds which fields contain an obstacle, and limits the command for each.

A field is a configured area around the robot. All positions are in the robot's frame.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.collision.limit import Limit
from rcan_depth.geometry import Footprint, Numbers, Points, Pose, Velocity
from rcan_depth.mapping.cells import CERTAIN, Flags
from rcan_depth.mapping.local_map import LocalMap
from rcan_depth.settings.fields import Field
from rcan_depth.settings.gate import GateSettings

_STEPS = 12  # along a way out
_NEARER_M, _DEEPER_M = 0.005, 0.05


class _Occupant(NamedTuple):
    """What was last in a field, and when."""

    seen_s: float
    places: Points
    nearest: complex
    is_remembered: bool = False  # no sensor has any of it in view


class _ObstaclePoints(NamedTuple):
    places: Points
    ranges_m: Numbers
    in_view: Flags

    def within(self, now_s: float, shape: Footprint, edge_m: float) -> _Occupant | None:
        """Return those in a shape or this near to it."""
        inside = (self.ranges_m <= shape.reach_m + edge_m).nonzero()[0]
        if len(inside) and not shape.radius_m:
            inside = inside[shape.gaps_m(self.places[inside]) <= edge_m]
        if not len(inside):
            return None
        places = self.places[inside]
        nearest = complex(places[self.ranges_m[inside].argmin()])
        return _Occupant(now_s, places, nearest, not self.in_view[inside].any())


class Fields:
    """Tracks which fields are occupied.

    A field is occupied as soon as an obstacle is inside. It is free again once nothing has been
    inside or near its edge for `protective.hold_s`. `occupied` names the occupied fields, and
    `stopping` the stop fields among them.
    """

    def __init__(self, settings: GateSettings) -> None:
        self._occupants: dict[str, _Occupant] = {}
        self._local: LocalMap | None = None
        self._now_s = -math.inf
        self.configure(settings)

    def configure(self, settings: GateSettings) -> None:
        """Take in which fields are enabled."""
        self._settings, self._rule = settings, settings.protective
        self._body = settings.robot.shape()
        enabled = [field for field in settings.fields if field.enabled]
        self.capped = [f for f in enabled if f.action == 'ignore' and (f.speed_mps or f.turn_radps)]
        self.watched = {field.name: field for field in enabled if field.action != 'ignore'}
        self._reach_m = self._rule.hysteresis_m + max(
            (f.shape.reach_m for f in self.watched.values() if not f.moving_only), default=-math.inf
        )
        self._set_occupants({n: each for n, each in self._occupants.items() if n in self.watched})

    @property
    def stops_for_memory(self) -> bool:
        """Whether forgetting would empty a stop field."""
        return any(self._occupants[name].is_remembered for name in self.stopping)

    def follow(self, now_s: float, local: LocalMap) -> None:
        """Check the fields against the map."""
        self._local, self._now_s, occupants = local, now_s, {}
        standing = _standing(local, self._reach_m)
        has_moving = any(field.moving_only for field in self.watched.values())
        moving = _moving(local, now_s) if has_moving else None
        for name, field in self.watched.items():
            things, last = moving if field.moving_only else standing, self._occupants.get(name)
            edge_m = self._rule.hysteresis_m if last else 0.0
            if things and (found := things.within(now_s, field.shape, edge_m)):
                occupants[name] = found
            elif last and now_s - last.seen_s < self._rule.hold_s:
                occupants[name] = last
        self._set_occupants(occupants)

    def caps(self, command: Velocity) -> Iterator[Limit]:
        """Keep to the speed of each `ignore` field, whatever it holds."""
        for field in self.capped:
            factor = _factor(command, field)
            # In a turn a corner can hit the field's contents too, so limit the fastest point.
            if not field.turn_radps and (top_mps := self._body.top_speed_mps(command)):
                factor = min(factor, field.speed_mps / top_mps)
            if factor < 1:
                yield Limit('field', f'slowed while the field {field.name} is enabled', factor)

    def limits(self, command: Velocity) -> Iterator[Limit]:
        """Yield the limits of the occupied fields."""
        for name, occupant in self._occupants.items():
            field = self.watched[name]
            if field.action == 'limit' and (factor := _factor(command, field)) < 1:
                yield Limit(
                    'field', f'slowed, since {self.describe(name)}', factor, occupant.nearest
                )
            elif field.action == 'stop' and self._is_way_out(name, command):
                slow = self._settings.retreat.speed_mps, self._settings.blind.turn_radps
                reason = f'moving slowly, until the field {name} is free'
                yield Limit('field', reason, _factor(command, field, *slow), occupant.nearest)
            elif field.action == 'stop':
                cure = ', or forget it if it has gone' if occupant.is_remembered else ''
                reason = f'{self.describe(name)}: wait, or move away from it{cure}'
                yield Limit('protective', reason, 0, occupant.nearest)

    def describe(self, name: str) -> str:
        """Say what is in an occupied field."""
        what = 'a remembered obstacle' if self._occupants[name].is_remembered else 'an obstacle'
        what = 'something that moves' if self.watched[name].moving_only else what
        return f'{what} is in the field {name}'

    def as_json(self, now_s: float) -> dict[str, Any]:
        """Describe the occupied fields for `restore`."""
        return {
            name: [now_s - each.seen_s, each.nearest.real, each.nearest.imag]
            for name, each in self._occupants.items()
        }

    def restore(self, now_s: float, stored: dict[str, Any]) -> None:
        """Go on from what `as_json` returned."""
        places = {name: complex(*stored[name][1:]) for name in self.watched if name in stored}
        self._set_occupants(
            {n: _Occupant(now_s - stored[n][0], np.array([at]), at) for n, at in places.items()}
        )

    def _set_occupants(self, occupants: dict[str, _Occupant]) -> None:
        self._occupants, self.occupied = occupants, tuple(occupants)
        self.stopping = [name for name in occupants if self.watched[name].action == 'stop']
        self._ways_out: dict[tuple[str, Velocity], bool] = {}

    def _is_way_out(self, name: str, command: Velocity) -> bool:
        if (name, command) not in self._ways_out:
            shape, inside = self.watched[name].shape, self._occupants[name].places
            others = None
            if self._local and self.watched[name].moving_only:
                others = _moving(self._local, self._now_s)
            elif self._local:
                others = _standing(self._local, 3 * shape.reach_m)
            places = np.append(inside, others.places if others else [])
            edge_m = self._rule.hysteresis_m
            self._ways_out[name, command] = _empties(shape, edge_m, command, inside, places)
        return self._ways_out[name, command]


def _empties(
    shape: Footprint, edge_m: float, command: Velocity, inside: Points, places: Points
) -> bool:
    """Whether a command's arc empties a field, and takes nothing nearer or deeper meanwhile."""
    if not (speed_mps := shape.top_speed_mps(command)):
        return False
    across_m = 2 * (shape.reach_m + edge_m)
    least_m = np.abs(inside).min() - _NEARER_M
    deepest_m = np.minimum(shape.gaps_m(places), 0) - _DEEPER_M
    # The first steps are short, since the nearest approach may be only a little way on.
    for share in np.linspace(1 / _STEPS, 1, _STEPS) ** 2:
        pose = Pose().driven(command, share * across_m / speed_mps)
        gaps_m = shape.gaps_m(pose.to_local(places))
        if np.abs(inside - pose.place).min() < least_m or (gaps_m < deepest_m).any():
            return False
        if gaps_m.min() > edge_m and abs(pose.place) + abs(pose.heading_rad) > edge_m:
            return True
    return False


def _factor(
    command: Velocity, field: Field, speed_mps: float = math.inf, turn_radps: float = math.inf
) -> float:
    return command.factor_within(field.speed_mps or speed_mps, field.turn_radps or turn_radps)


def _standing(local: LocalMap, within_m: float) -> _ObstaclePoints | None:
    cells, robot = local.cells, local.robot
    ranges_m = np.abs(cells.places - robot.place)
    if not len(which := (ranges_m <= within_m).nonzero()[0]):
        return None
    which = which[(cells.log_odds[which] >= CERTAIN) & cells.is_obstacle[which]]
    places = robot.to_local(cells.places[which])
    return _ObstaclePoints(places, ranges_m[which], cells.in_view[which])


def _moving(local: LocalMap, now_s: float) -> _ObstaclePoints | None:
    if not (movers := local.movers(now_s)):
        return None
    places = local.robot.to_local(np.concatenate([mover.points for mover in movers]))
    return _ObstaclePoints(places, np.abs(places), np.ones(len(places), bool))
