"""Merges parameter values. In rising priority: defaults, preset, `rcan_config`, the user's."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from rcan_depth.errors import InputError
from rcan_depth.settings.bridge import BridgeSettings
from rcan_depth.settings.gate import THRESHOLD, GateSettings, default_threshold_m
from rcan_depth.settings.params_file import ParamsFile
from rcan_depth.settings.rcan_config import read_rcan_config
from rcan_depth.settings.resources import config_dir
from rcan_depth.settings.schema import ANY, build, describe, spec_of, with_group
from rcan_depth.settings.shared import NodeSettings
from rcan_depth.settings.yaml_file import number_or_text, parse_yaml
from rcan_depth.settings.zones import ZonesSettings

S = TypeVar('S', bound=NodeSettings)
NODE_SETTINGS: dict[str, type[NodeSettings]] = {
    'depth_zones': ZonesSettings,
    'safety_gate': GateSettings,
    'rcan_bridge': BridgeSettings,
}
NODE_SPECS = {node: describe(cls) for node, cls in NODE_SETTINGS.items()}
SPECS = {name: spec for specs in NODE_SPECS.values() for name, spec in specs.items()}
# Parameters of another node that a node reads without declaring them.
_BORROWED = {'incident_recorder': ('braking.enabled',)}
_GROUPS = {name.partition('.')[0] for name in SPECS if '.' in name}


def is_parameter(name: str) -> bool:
    """Whether any of the nodes has this parameter."""
    return spec_of(SPECS, name) is not None


def resolve(
    cls: type[S], given: Mapping[str, Any], beneath: Mapping[str, Any] | None = None
) -> tuple[S, list[str]]:
    """Return a node's settings, and warnings. Values in `beneath` override only the defaults."""
    given = _all_normalized(given)
    # A misspelt field key is an error: `enable: false` would leave a docking field always on.
    for name in given if cls is GateSettings else ():
        if name.startswith('fields.') and not is_parameter(name):
            raise InputError(f'{name} is not a key of a field{_suggestion(name)}')
    common = build(NodeSettings, given)
    values = dict(beneath or {}) | (read_preset(common.preset) if common.preset else {})
    notes = [
        f'{name} is not a parameter and has no effect{hint}'
        for name in given
        if not is_parameter(name)
        and ((hint := _suggestion(name)) or name.partition('.')[0] in _GROUPS)
    ]
    if common.rcan_config:
        from_file, file_notes = read_rcan_config(Path(common.rcan_config))
        values |= from_file
        notes += file_notes
    values |= given
    if THRESHOLD not in values:
        values[THRESHOLD] = default_threshold_m(values.get('camera_min_range_m', 0.0))
    return build(cls, values), notes


def meant_for(node: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out other nodes' parameters. Unknown names stay, so that a typo gets its warning."""
    own = NODE_SPECS[node]
    return {
        name: value
        for name, value in values.items()
        if spec_of(own, name) or not is_parameter(name)
    }


def read_preset(name: str) -> dict[str, Any]:
    """Read a shipped preset."""
    if name not in (presets := _presets()):
        raise InputError(f'preset must be {" or ".join(sorted(presets))}, not {name!r}')
    return read_params_file(presets[name], '')


def read_params_file(
    path: Path, node: str, namespace: str | None = None, notes: list[str] | None = None
) -> dict[str, Any]:
    """Read a node's values from a ROS parameter file. If `namespace` is None, any matches."""
    file = ParamsFile(path)
    found = file.check(NODE_SPECS, namespace)
    if notes is not None:
        notes += found
    return _all_normalized(file.values_for(node, namespace))


def check_params_file(path: Path, node: str, cls: type[S], namespace: str) -> list[str]:
    """Return warnings about parameters that have no effect, in a file that ROS has accepted."""
    try:
        file = ParamsFile(path)
    except InputError as error:
        return [str(error)]
    read = describe(cls) | {name: SPECS[name] for name in _BORROWED.get(node, ())}
    return file.check(NODE_SPECS | {node: read}, namespace)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse and check `name:=value` arguments."""
    values = {}
    for assignment in assignments:
        name, separator, text = assignment.partition(':=')
        if not separator:
            raise InputError(f'expected name:=value, not {assignment!r}')
        values[name] = parse_value(name, text)
    return values


def parse_value(name: str, text: str) -> Any:
    """Read a parameter's value from the command line."""
    if not (spec := spec_of(SPECS, name)):
        raise InputError(f'{name} is not a parameter{_suggestion(name)}')
    try:
        value = text.strip('\'"') if isinstance(spec.default, str) else parse_yaml(text)
    except InputError:
        value = text
    return spec.check(name, _normalized(name, value))


def _all_normalized(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _normalized(name, value) for name, value in values.items()}


def _normalized(name: str, value: Any) -> Any:
    """Convert a quoted number or boolean to its type, and correct the letter case of a choice."""
    if not (spec := spec_of(SPECS, name)) or not isinstance(value, str):
        return value
    word = value.strip().lower()
    if isinstance(spec.default, bool):
        return {'true': True, 'false': False}.get(word, value)
    if not isinstance(spec.default, str):
        return number_or_text(value)
    choices = _presets() if name == 'preset' else spec.choices
    return next((choice for choice in choices if choice.lower() == word), value)


def _presets() -> dict[str, Path]:
    return {path.stem: path for path in config_dir().glob('*.yaml')}


def _suggestion(name: str) -> str:
    group = name.split('.')[1] if name.count('.') > 1 else None
    known = [
        with_group(n, group) if group and ANY in n else n for n in SPECS if group or ANY not in n
    ]
    head, _, leaf = name.rpartition('.')
    matches = [n for n in known if n.startswith(head) and n.endswith(f'.{leaf}')]
    matches += difflib.get_close_matches(name, known, n=1, cutoff=0.8)
    return f'; did you mean {matches[0]}?' if matches else ''
