"""Takes parameters from a robot's `.rcan.yaml`."""

from __future__ import annotations

import difflib
import re
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.settings.bridge import BridgeSettings
from rcan_depth.settings.gate import THRESHOLD, GateSettings
from rcan_depth.settings.schema import describe, flatten
from rcan_depth.settings.yaml_file import number_or_text, read_mapping

_THRESHOLD_UNITS_PER_M = {
    THRESHOLD: 1,
    'reactive.min_obstacle_m': 1,
    'safety.min_obstacle_m': 1,
    'safety.emergency_stop_distance': 1,
    'safety.obstacle_stop_cm': 100,
    'safety.estop_distance_mm': 1000,
}
_PARAMETER_OF_KEY = {
    'ruri': 'ruri',
    'metadata.ruri': 'ruri',
    'metadata.robot_name': 'robot_name',
    'camera.depth_enabled': 'depth_enabled',
    'rcan_protocol.port': 'port',
    'rcan_protocol.enable_jwt': 'require_jwt',
    'safety.max_linear_speed_mps': 'max_linear_speed_mps',
    'safety.max_angular_speed_radps': 'max_angular_speed_radps',
}
_SAFETY_KEYS = [*_THRESHOLD_UNITS_PER_M, *(k for k in _PARAMETER_OF_KEY if k.startswith('safety'))]
_SYNONYMS = {
    'safety.max_linear_velocity_ms': 'max_linear_speed_mps',
    'safety.max_angular_velocity_rads': 'max_angular_speed_radps',
    'envelope.motion.max_speed_mps': 'max_linear_speed_mps',
    'envelope.motion.max_turn_radps': 'max_angular_speed_radps',
}
_LIMIT = re.compile(
    r'^(safety|reactive|envelope)\..*(speed|vel|turn|celerat|accel|obstacle|dist|clearance|_[cm]?m$)'
    r'|(^|\.)max_\w*(speed|vel|turn|accel)\w*$|(speed|velocity)_limit',
    re.IGNORECASE,
)
_SPECS = describe(GateSettings) | describe(BridgeSettings)


def read_rcan_config(path: Path) -> tuple[dict[str, Any], list[str]]:
    """Return the file's parameters, and what the user should be told about them."""
    notes: list[str] = []
    try:
        keys = flatten(read_mapping(path))
        _refuse_near_misses(keys)
        values = _threshold(keys, notes) | _other_values(keys, notes)
        _apply_synonyms(keys, values, notes)
        _name_unapplied_limits(keys, notes)
    except InputError as error:
        raise InputError(f'rcan_config {path}: {error}') from error
    return values, [f'rcan_config {path}: {note}' for note in notes]


def _refuse_near_misses(keys: dict[str, Any]) -> None:
    """Refuse a misspelt or misplaced limit, which would otherwise leave the default in force."""
    known_of_leaf = {key.rpartition('.')[2]: key for key in reversed(_SAFETY_KEYS)}
    for key, value in keys.items():
        if key in _SAFETY_KEYS:
            continue
        if (parent := key.rpartition('.')[0]) in _SAFETY_KEYS:
            raise InputError(f'{parent} must be a plain number, with no keys beneath it')
        if key in {'agent', 'reactive', 'safety'} and value:
            raise InputError(f'{key} must hold keys and values, not {value!r:.60}')
        leaf = key.rpartition('.')[2].lower().replace('-', '_')
        for match in difflib.get_close_matches(leaf, known_of_leaf, n=1, cutoff=0.9):
            if not _is_given(known_of_leaf[match], keys):
                raise InputError(f'{key} is not read; did you mean {known_of_leaf[match]}?')


def _is_given(key: str, keys: dict[str, Any]) -> bool:
    synonyms = _THRESHOLD_UNITS_PER_M if key in _THRESHOLD_UNITS_PER_M else [key]
    return any(synonym in keys for synonym in synonyms)


def _threshold(keys: dict[str, Any], notes: list[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for key, units_per_m in _THRESHOLD_UNITS_PER_M.items():
        if key in keys:
            value = _as_type_of(keys[key], 0.0)
            if type(value) not in (int, float):
                raise InputError(f'{key} must be a plain number such as 0.3, not {value!r:.60}')
            found[key] = _SPECS[THRESHOLD].check(f'{key}, in metres,', value / units_per_m)
    if not found:
        notes.append(f'it sets no stop distance, so {THRESHOLD} does not come from it')
        return {}
    largest = max(found.values())
    if len(set(found.values())) > 1:
        listing = ', '.join(f'{key} is {metres:g} m' for key, metres in found.items())
        notes.append(f'{listing}; taking the largest, {largest:g} m')
    return {THRESHOLD: largest}


def _other_values(keys: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, name in _PARAMETER_OF_KEY.items():
        if key not in keys or (name == 'robot_name' and keys[key] is None):
            continue
        if name == 'ruri' and '{' in str(keys[key]):
            notes.append(f'{key} has an unfilled placeholder and is not used')
            continue
        value = _SPECS[name].check(key, _as_type_of(keys[key], _SPECS[name].default))
        if key in _SAFETY_KEYS and value == 0:
            raise InputError(f'{key} is 0, which could mean no motion or no cap; set or remove it')
        if '\N{REPLACEMENT CHARACTER}' in str(value):
            notes.append(f'{key} has letters that could not be read; save the file as UTF-8')
        if values.setdefault(name, value) != value:
            raise InputError(f'{key} contradicts {name}')
    return values


def _apply_synonyms(keys: dict[str, Any], values: dict[str, Any], notes: list[str]) -> None:
    """Read speed caps under the names that RCAN's `envelope` and OpenCastor use.

    If a cap is given twice, the lower value applies.
    """
    for key, name in _SYNONYMS.items():
        if key in keys and (cap := _SPECS[name].check(key, _as_type_of(keys[key], 0.0))):
            values[name] = min(cap, values.get(name, cap))
            notes.append(f'{key} is read as {name}, which is {values[name]:g}')


def _name_unapplied_limits(keys: dict[str, Any], notes: list[str]) -> None:
    applied = {*_SAFETY_KEYS, *(key for key in _SYNONYMS if keys.get(key))}
    if limits := [
        key
        for key, value in keys.items()
        if key not in applied and _LIMIT.search(key) and not isinstance(value, bool)
    ]:
        notes.append(f'the gate does not apply {", ".join(limits)}')


def _as_type_of(value: Any, like: Any) -> Any:
    if isinstance(like, str):
        return str(value) if type(value) in (int, float) else value
    if not isinstance(value, str):
        return value
    if isinstance(like, bool):
        return {'true': True, 'false': False}.get(value.strip().lower(), value)
    return number_or_text(value)
