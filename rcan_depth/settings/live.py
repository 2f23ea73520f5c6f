"""Which parameters can be set while running, and which way each of them is stricter."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from rcan_depth.settings.schema import ANY, with_group

if TYPE_CHECKING:
    from rcan_depth.settings.gate import GateSettings

THRESHOLD, FOOTPRINT, HEIGHT = 'agent.min_obstacle_m', 'robot.footprint', 'robot.height_m'
_FIELD_SWITCH, _SENSOR_SWITCH = f'fields.{ANY}.enabled', f'sensors.{ANY}.enabled'


def _infinite_if_zero(value: float) -> float:
    return value or math.inf


def _lower_is_stricter(value: float) -> float:
    return -_infinite_if_zero(value)


# Each function maps a parameter's value to a score. A higher score is stricter.
STRICTNESS: dict[str, Callable[[float], float]] = {
    THRESHOLD: float,
    HEIGHT: _infinite_if_zero,
    'max_linear_speed_mps': _lower_is_stricter,
    'max_angular_speed_radps': _lower_is_stricter,
    'braking.deceleration_mps2': _lower_is_stricter,
    'braking.turn_deceleration_radps2': _lower_is_stricter,
    'braking.delay_s': float,
    'braking.margin_m': float,
    'braking.side_margin_m': float,
    'braking.slow_mps': _lower_is_stricter,
    'assist.max_deg': lambda degrees: -degrees,
}
LIVE = (*STRICTNESS, FOOTPRINT, _FIELD_SWITCH, _SENSOR_SWITCH)


def is_live(parameter: str) -> bool:
    """Whether the parameter can be set while the gate runs."""
    return parameter in LIVE or with_group(parameter, ANY) in LIVE


def is_stricter(parameter: str, old: GateSettings, new: GateSettings) -> bool:
    """Whether a change is at least as strict as before.

    Such a change may take effect before its audit record is on disk.
    """
    if parameter == FOOTPRINT:
        return bool((new.robot.shape().gaps_m(old.robot.shape().rim[0]) < 1e-6).all())
    if rate := STRICTNESS.get(parameter):
        return rate(new.live_values()[parameter]) >= rate(old.live_values()[parameter])
    if with_group(parameter, ANY) == _SENSOR_SWITCH:
        return bool(new.live_values()[parameter])
    # Enabling a field is stricter, except for an ignore field, where disabling is.
    changed = set(new.fields) - set(old.fields)
    return all(not each.enabled if each.action == 'ignore' else each.enabled for each in changed)
