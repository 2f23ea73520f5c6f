"""The settings of a field: an area around the robot, with an action for obstacles in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rcan_depth.errors import InputError
from rcan_depth.geometry import Footprint
from rcan_depth.settings.schema import setting

MAX_FIELDS = 32
_ACTIONS = ('limit', 'stop', 'ignore', 'report')
# An ignore field within this speed and this distance from the body counts as a docking field.
_DOCKING_MPS, _DOCKING_M = 0.25, 1.0


@dataclass(frozen=True)
class Field:
    """A polygon or a circle, under `fields.NAME`."""

    name: str = ''
    action: str = setting('', 'What the gate does about an obstacle in the field', choices=_ACTIONS)
    polygon: str = setting('', 'Corners of the field as in Nav2, `"[[x, y], ...]"`')
    radius_m: float = setting(
        0.0, 'Radius of a circular field around the turning centre, instead of a polygon', (0, 10)
    )
    speed_mps: float = setting(0.0, 'Top speed while the field applies; 0 is no limit', (0, 50))
    turn_radps: float = setting(
        0.0, 'Top turning speed while the field applies; 0 is no limit', (0, 50)
    )
    moving_only: bool = setting(False, 'React only to moving obstacles')
    enabled: bool = setting(True, 'False switches it off. Can be set live')

    def __post_init__(self) -> None:
        if not re.fullmatch(r'\w{1,64}', self.name, re.ASCII):
            raise InputError(
                f'the field {self.name!r:.80} needs a name of letters, digits and underscores'
            )
        has_cap = bool(self.speed_mps or self.turn_radps)
        faults = {
            f'.action is missing: {" or ".join(_ACTIONS)}': not self.action,
            ' needs a polygon or a radius_m': not (self.polygon or self.radius_m),
            ' has both a polygon and a radius_m': self.polygon and self.radius_m,
            ' limits nothing without speed_mps or turn_radps; to stop, use action: stop': (
                self.action == 'limit' and not has_cap
            ),
            ' only reports, so its speed has no effect; use action: limit': (
                self.action == 'report' and has_cap
            ),
            ' cannot ignore only what moves': self.action == 'ignore' and self.moving_only,
        }
        if fault := next((words for words, applies in faults.items() if applies), ''):
            raise InputError(f'fields.{self.name}{fault}')
        _ = self.shape

    @cached_property
    def shape(self) -> Footprint:
        """Its area, in the robot's frame."""
        if self.radius_m:
            return Footprint.circle(self.radius_m)
        return Footprint.parse(self.polygon, f'fields.{self.name}.polygon')

    def masks_a_part(self, body: Footprint, margin_m: float) -> bool:
        """Whether the field covers a part of the robot, rather than something like a dock."""
        return not self.speed_mps and self._beyond_m(body) <= margin_m + 1e-6

    def _beyond_m(self, body: Footprint) -> float:
        """Return how far the field extends outside the body."""
        return float(body.gaps_m(self.shape.rim[0]).max())

    def notes(self, body: Footprint, margin_m: float) -> Iterator[str]:
        """Yield warnings about likely mistakes. `margin_m` is the gate's stopping margin."""
        beyond_m = self._beyond_m(body)
        if self.action != 'ignore':
            if beyond_m <= 0:
                yield f'fields.{self.name} lies inside the body, where no obstacle can be'
            return
        is_around = (self.shape.gaps_m(body.rim[0]) < 0).all()
        is_for_docking = 0 < self.speed_mps <= _DOCKING_MPS and beyond_m <= _DOCKING_M
        if (beyond_m > margin_m + 1e-6 or is_around) and not is_for_docking:
            speed = f'{self.speed_mps:g} m/s' if self.speed_mps else 'any speed'
            yield (
                f'fields.{self.name} ignores all up to {beyond_m:.2f} m from the body, so the '
                f'robot will drive into things there at {speed}: make it smaller, put a part of '
                f'the robot into robot.footprint, or give a dock a speed_mps up to {_DOCKING_MPS:g}'
            )
