"""Which fields hold an obstacle, and what each then lets through. All is in the robot's frame."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.collision.limit import Limit
from rcan_depth.geometry import Footprint, Mover, Numbers, Points, Pose, Velocity
from rcan_depth.mapping.evidence import PROVEN
from rcan_depth.mapping.local_map import LocalMap
from rcan_depth.mapping.placed_image import Flags
from rcan_depth.settings.fields import Field
from rcan_depth.settings.gate import GateSettings

_STEPS = 12  # along a way out
_NEARER_M = 0.005


class _Things(NamedTuple):
    places: Points
    proofs: Numbers
    in_view: Flags


class _Occupant(NamedTuple):
    """What was last in a field, and when."""

    seen_s: float
    places: Points
    is_remembered: bool = False  # no sensor has any of it in view

    @property
    def nearest(self) -> complex:
        return complex(self.places[np.abs(self.places).argmin()])


class Fields:
    """A field fills at once, and is free when nothing has been near its edge for a while."""

    def __init__(self, settings: GateSettings) -> None:
        self._occupants: dict[str, _Occupant] = {}
        self.configure(settings)

    def configure(self, settings: GateSettings) -> None:
        """Take in which fields are enabled."""
        self._settings, self._rule = settings, settings.protective
        enabled = [field for field in settings.fields if field.enabled]
        self._ignoring = [field for field in enabled if field.action == 'ignore']
        self.watched = {field.name: field for field in enabled if field.action != 'ignore'}
        self._occupants = {n: each for n, each in self._occupants.items() if n in self.watched}
        self._things: dict[bool, _Things] = {}  # by `moving_only`
        self._ways_out: dict[tuple[str, Velocity], bool] = {}

    @property
    def occupied(self) -> tuple[str, ...]:
        """The names of those that hold an obstacle."""
        return tuple(sorted(self._occupants))

    @property
    def stopping(self) -> list[str]:
        """The names of the stop fields among them."""
        return [name for name in self._occupants if self.watched[name].action == 'stop']

    @property
    def stops_for_memory(self) -> bool:
        """Whether forgetting would empty a stop field."""
        return any(self._occupants[name].is_remembered for name in self.stopping)

    def follow(self, now_s: float, local: LocalMap) -> None:
        """Hold the fields against the map."""
        kinds = {field.moving_only for field in self.watched.values()}
        self._things = {k: _moving(local, now_s) if k else _proven(local) for k in kinds}
        self._ways_out = {}
        ranges_m = {kind: np.abs(things.places) for kind, things in self._things.items()}
        for name, field in self.watched.items():
            things, last = self._things[field.moving_only], self._occupants.get(name)
            edge_m = self._rule.hysteresis_m if last else 0.0
            inside = (ranges_m[field.moving_only] <= field.shape.reach_m + edge_m).nonzero()[0]
            if len(inside) and not field.radius_m:
                inside = inside[field.shape.gaps_m(things.places[inside]) <= edge_m]
            if len(inside) and things.proofs[inside].sum() >= PROVEN:
                is_remembered = not things.in_view[inside].any()
                self._occupants[name] = _Occupant(now_s, things.places[inside], is_remembered)
            elif last and now_s - last.seen_s >= self._rule.hold_s:
                del self._occupants[name]

    def caps(self, command: Velocity) -> Iterator[Limit]:
        """Keep to the speed of each `ignore` field, whatever it holds."""
        for field in self._ignoring:
            if (factor := _factor(command, field)) < 1:
                yield Limit('field', f'slowed while the field {field.name} is enabled', factor)

    def limits(self, command: Velocity) -> Iterator[Limit]:
        """Say what the occupied fields let through."""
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
                cure = ', or forget it if it has gone' * occupant.is_remembered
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
        self._occupants = {
            name: _Occupant(now_s - age_s, np.array([complex(x_m, y_m)]))
            for name, (age_s, x_m, y_m) in stored.items()
            if name in self.watched
        }

    def _is_way_out(self, name: str, command: Velocity) -> bool:
        if (name, command) not in self._ways_out:
            field = self.watched[name]
            things = self._things.get(field.moving_only)
            others = things.places if things else np.empty(0, complex)
            self._ways_out[name, command] = _empties(
                field.shape, self._rule.hysteresis_m, command, self._occupants[name].places, others
            )
        return self._ways_out[name, command]


def _empties(
    shape: Footprint, edge_m: float, command: Velocity, inside: Points, others: Points
) -> bool:
    """Whether a command's arc empties a field, and comes no nearer to what is in it meanwhile."""
    if not (speed_mps := shape.top_speed_mps(command)):
        return False
    across_m = 2 * (shape.reach_m + edge_m)
    places = np.concatenate([inside, others[np.abs(others) < 1.5 * across_m]])
    least_m = np.abs(inside).min() - _NEARER_M
    # The first steps are short, since the nearest approach may be only a little way on.
    for share in np.linspace(1 / _STEPS, 1, _STEPS) ** 2:
        pose = Pose().driven(command, share * across_m / speed_mps)
        if np.abs(inside - pose.place).min() < least_m:
            return False
        is_coming = shape.gaps_m(pose.to_local(places)) <= edge_m
        if not is_coming.any() and abs(pose.place) + abs(pose.heading_rad) > edge_m:
            return True
    return False


def _factor(
    command: Velocity, field: Field, speed_mps: float = math.inf, turn_radps: float = math.inf
) -> float:
    return command.factor_within(field.speed_mps or speed_mps, field.turn_radps or turn_radps)


def _proven(local: LocalMap) -> _Things:
    cells = local.cells
    which = (cells.proofs > 0).nonzero()[0]
    places = local.robot.to_local(cells.places[which])
    return _Things(places, cells.proofs[which], cells.in_view[which])


def _moving(local: LocalMap, now_s: float) -> _Things:
    movers: Sequence[Mover] = local.movers(now_s)
    places = np.concatenate([np.empty(0, complex), *(mover.points for mover in movers)])
    count = len(places)
    return _Things(
        local.robot.to_local(places), np.full(count, float(PROVEN)), np.ones(count, bool)
    )
