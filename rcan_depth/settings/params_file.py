"""Reads ROS parameter files as ROS does, and notices when one would have no effect."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.settings.schema import Spec, flatten, spec_of
from rcan_depth.settings.yaml_file import read_mapping

_PACKAGE = 'rcan_depth'
# Other packages use these parameter names too, so they do not show that a file is meant for us.
_COMMON = {
    *('base_frame', 'cmd_timeout_s', 'depth_enabled', 'depth_scale', 'host', 'mask', 'max_range_m'),
    *('output_frame', 'port', 'preset', 'publish_tf', 'robot_name', 'sensor'),
}


class ParamsFile:
    """The values in a parameter file, grouped by the node name pattern of their section."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sections: dict[tuple[str, ...], dict[str, Any]] = {}
        try:
            keys = flatten(read_mapping(path))
            if stray := [key for key in keys if '.ros__parameters' not in key]:
                raise InputError(f'{stray[0]} is not under "/**:" and "ros__parameters:"')
        except InputError as error:
            raise InputError(f'{path}: {error}') from error
        for key, value in keys.items():
            owner, _, name = key.partition('.ros__parameters.')
            if name and (pattern := tuple(part for part in re.split('[./]', owner) if part)):
                self._sections.setdefault(pattern, {})[name] = value

    def values_for(self, node: str, namespace: str | None) -> dict[str, Any]:
        """Return the values for a node. If `namespace` is None, any namespace matches."""
        values: dict[str, Any] = {}
        for pattern in sorted(self._sections, key=lambda pattern: pattern[-1] == node):
            if _names_node(pattern, node, namespace):
                values |= self._sections[pattern]
        return values

    def check(self, nodes: Mapping[str, Mapping[str, Spec]], namespace: str | None) -> list[str]:
        """Check that our parameters in the file reach our nodes.

        Raise InputError if the file is meant for these nodes but does not match their names. Return
        a warning for each parameter that is under the wrong node.
        """
        specs = {name: spec for own in nodes.values() for name, spec in own.items()}
        missed, notes, reaches = [], [], False
        for pattern, values in self._sections.items():
            ours = [name for name in values if spec_of(specs, name)]
            reached = [node for node in nodes if _names_node(pattern, node, namespace)]
            notes += [
                f'{self._path}: {name} has no effect under {"/".join(pattern)}; put it under "/**:"'
                for name in ours
                if reached
                and not any(spec_of(nodes[node], name) for node in reached)
                and not self._reaches_its_nodes(name, values[name], nodes, namespace)
            ]
            is_ours = 2 * len(ours) > len(values) and not _COMMON.issuperset(ours)
            if reached:
                reaches |= not _COMMON.issuperset(ours)
            elif ours and _is_misspelt_node(pattern[-1], nodes):
                raise self._refusal(pattern, ours, namespace)
            elif is_ours or (ours and pattern[-1] in nodes):
                missed.append(self._refusal(pattern, ours, namespace))
        if missed and not reaches:
            raise missed[0]
        return notes

    def _reaches_its_nodes(
        self, name: str, value: Any, nodes: Mapping[str, Mapping[str, Spec]], namespace: str | None
    ) -> bool:
        """Whether the file also gives this value to every node that reads it."""
        return all(
            self.values_for(node, namespace).get(name) == value
            for node, specs in nodes.items()
            if spec_of(specs, name)
        )

    def _refusal(self, pattern: tuple[str, ...], ours: list[str], space: str | None) -> InputError:
        where = f' in the namespace /{space.strip("/")}' if space and space.strip('/') else ''
        key = '/'.join(pattern)
        return InputError(
            f'{self._path}: "{key}:" names none of the nodes{where}, so {ours[0]} and the rest '
            f'beneath it would have no effect; write "/**:" in place of "{key}:"'
        )


def _is_misspelt_node(name: str, nodes: Collection[str]) -> bool:
    """Whether this looks like the package's name, or like a misspelt node name."""
    if name.startswith(tuple(nodes)):
        return False
    return bool(difflib.get_close_matches(name.lower(), [_PACKAGE, *nodes], cutoff=0.8))


def _names_node(pattern: tuple[str, ...], node: str, namespace: str | None) -> bool:
    if namespace is None:
        return pattern[-1] in {'*', '**', node}
    wildcards = {'*': '/[^/]+', '**': '(/[^/]+)*'}
    expression = ''.join(wildcards.get(part, f'/{re.escape(part)}') for part in pattern)
    return bool(re.fullmatch(expression, f'/{namespace.strip("/")}/{node}'.replace('//', '/')))
