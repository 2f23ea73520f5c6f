"""The state that a gate saves for its next run, and the checks on whether it is still valid."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from rcan_depth.base.braking_estimator import BrakingEstimate
from rcan_depth.base.motion import Estimate
from rcan_depth.errors import InputError
from rcan_depth.gate.restart.spots import Spots
from rcan_depth.geometry import Pose, Velocity
from rcan_depth.mapping.local_map import LocalMap
from rcan_depth.settings.gate import Braking, GateSettings

VALUES_LAST_S = 60.0
SLACK_M, SLACK_RAD = 0.1, 0.2
_BASE_TIMEOUT_S = 1.0  # a base goes on for at most this long without a command
_UNSAVED_S = 0.3
_OFF_THE_EARTH = 1e10
_AT_ZERO = 0.02  # in metres, and in radians

Triple = tuple[float, float, float]  # x, y and yaw


class Coast(NamedTuple):
    """The least and the most that the base can move along each axis, if the gate dies now."""

    least: Triple = (0.0, 0.0, 0.0)
    most: Triple = (0.0, 0.0, 0.0)

    @classmethod
    def of(cls, twists: Iterable[Velocity], braking: Braking) -> Coast:
        """Allow for a base that follows any of these until it times out, and then brakes."""
        time_s = _UNSAVED_S + _BASE_TIMEOUT_S + braking.delay_s
        rates = (*[braking.deceleration_mps2] * 2, braking.turn_deceleration_radps2)
        axes = zip((0.0, 0.0, 0.0), *((each.x, each.y, each.yaw) for each in twists), strict=True)
        x, y, yaw = (
            [speed * (time_s + abs(speed) / (2 * rate)) for speed in speeds]
            for speeds, rate in zip(axes, rates, strict=True)
        )
        return cls((min(x), min(y), min(yaw)), (max(x), max(y), max(yaw)))

    @property
    def reach_m(self) -> float:
        """How far the turning centre can get."""
        return math.hypot(*(max(-self.least[axis], self.most[axis]) for axis in (0, 1)))

    @property
    def turn_rad(self) -> float:
        """How far the robot can turn."""
        return max(-self.least[2], self.most[2])

    @property
    def is_still(self) -> bool:
        """Whether the base stays about where it is."""
        return max(self.reach_m, self.turn_rad) < SLACK_M

    def exceeds(self, other: Coast) -> bool:
        """Whether this goes beyond another by enough to matter."""
        ends = zip(self.least, self.most, other.least, other.most, strict=True)
        return any(max(a - low, high - b) > SLACK_M / 2 for low, high, a, b in ends)

    def explains(self, moved: Pose) -> bool:
        """Whether coasting alone can explain this change of pose."""
        place, turn_rad = moved
        if abs(place) > self.reach_m + SLACK_M:
            return False
        # The chord of an arc points halfway through its turn, and axes may brake unequally.
        slack_m = SLACK_M + abs(place) * min(self.turn_rad / 2, 1)
        for whole_rad in (turn_rad - math.tau, turn_rad, turn_rad + math.tau):
            way = place * cmath.rect(1, -whole_rad / 2)
            steps, slacks = (way.real, way.imag, whole_rad), (slack_m, slack_m, SLACK_RAD)
            axes = zip(self.least, steps, self.most, slacks, strict=True)
            if all(low - slack <= step <= high + slack for low, step, high, slack in axes):
                return True
        return False


class KeptMap(NamedTuple):
    """A saved map, with the data to align it to odometry. Fed to the gate, it is restored."""

    has_hazard: bool  # a drop or an obstacle was near
    fault: str = ''  # why it cannot be restored, whatever odometry says
    cells: dict[str, Any] | None = None  # from `Brake.as_json`
    odometry: Triple = (0.0, 0.0, 0.0)  # the robot's odometry pose when the map was saved
    coast: Coast = Coast()
    sensors: tuple[str, ...] = ()  # cells refer to sensors by their index in this
    # What to assume if the map cannot be restored: the obstacles that an unattended robot would
    # not find again, and the edges of the floor.
    spots: Spots = ()
    edge_spots: Spots = ()

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> KeptMap:
        """Read what `_asdict` returned, or raise ValueError, TypeError or LookupError."""
        made = cls(**stored)
        texts = [made.fault, *made.sensors]
        if type(made.has_hazard) is not bool or not all(isinstance(each, str) for each in texts):
            raise TypeError('has_hazard, fault or sensors has the wrong type')
        if made.cells is not None:
            LocalMap.from_json(made.cells, 0.0, Estimate(), Pose())  # to see that it can be read
        elif not made.fault:
            raise ValueError('a map has neither cells nor a fault')
        return made._replace(
            odometry=_triple(made.odometry),
            coast=Coast(*map(_triple, made.coast)),
            sensors=tuple(made.sensors),
            spots=_spots(made.spots),
            edge_spots=_spots(made.edge_spots),
        )

    @property
    def pose(self) -> Pose:
        """Where odometry had the robot."""
        return Pose(complex(*self.odometry[:2]), self.odometry[2])

    def with_fault(self, fault: str) -> KeptMap:
        """Return a copy with this reason why it cannot be restored, unless it has one already."""
        return self._replace(fault=self.fault or fault)

    def after_reboot(self) -> KeptMap:
        """Allow for odometry that starts at zero again, wherever the robot has been carried."""
        if is_close(self.pose, Pose(), SLACK_M, SLACK_RAD):
            return self.with_fault('odometry stood near zero, as it would after any reboot')
        return self

    def why_not_at(self, odometry: Pose) -> str:
        """Return why the map cannot be aligned to this odometry pose, or '' if it can."""
        has_stayed = self.coast.is_still and is_close(odometry, self.pose, _AT_ZERO, _AT_ZERO)
        if is_close(odometry, Pose(), _AT_ZERO, _AT_ZERO) and not has_stayed:
            return 'odometry has started again from zero'
        if not self.coast.explains(moved := odometry.seen_from(self.pose)):
            return (
                f'odometry has moved by {abs(moved.place):.2f} m and {moved.heading_rad:.2f} rad, '
                'which the base cannot have coasted'
            )
        return ''


class KeptValue(NamedTuple):
    """A parameter value that was set at runtime, and its value in the files at that time."""

    value: Any
    configured: Any


class Kept(NamedTuple):
    """Everything that a gate saves for its next run."""

    values: dict[str, KeptValue]
    map: KeptMap | None = None
    # This never expires, since it can only make the gate more careful.
    base: BrakingEstimate | None = None


def set_while_running(configured: GateSettings, in_force: GateSettings) -> dict[str, KeptValue]:
    """List the values that are not those of the files."""
    given = configured.live_values()
    return {
        name: KeptValue(value, given[name])
        for name, value in in_force.live_values().items()
        if value != given[name]
    }


def why_dropped(name: str, kept: KeptValue, away_s: float, configured: GateSettings) -> str:
    """Return why a saved value is not restored, or ''. After a reboot, `away_s` is infinite."""
    if name not in configured.live_values():
        return 'it cannot be set while running'
    if configured.live_values()[name] != kept.configured:
        return 'it has changed in the files'
    if away_s == math.inf:
        return 'the computer has been restarted'
    if not 0 <= away_s <= VALUES_LAST_S:
        return 'the gate was away for over a minute'
    try:
        configured.with_live_values({name: kept.value})
    except InputError as error:
        return str(error)
    return ''


def is_close(pose: Pose, other: Pose, within_m: float, within_rad: float) -> bool:
    """Whether two poses agree within these tolerances."""
    place, heading_rad = pose.seen_from(other)
    return abs(place) <= within_m and abs(heading_rad) <= within_rad


def _spots(stored: Spots) -> Spots:
    return tuple((int(_bounded(x)), int(_bounded(y))) for x, y in stored)


def _triple(stored: Iterable[float]) -> Triple:
    x, y, yaw = map(_bounded, stored)
    return x, y, yaw


def _bounded(stored: float) -> float:
    if not abs(stored) < _OFF_THE_EARTH:
        raise ValueError(f'{stored!r:.20} is out of range')
    return float(stored)
