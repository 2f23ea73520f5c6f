"""Reads hand-written YAML. Numbers are always decimal, and repeated keys are errors."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import yaml

from rcan_depth.errors import InputError, one_line

MAX_BYTES = 1 << 20
_MAX_VALUES = 100_000
_NUMBER = re.compile(r'[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?', re.IGNORECASE | re.ASCII)


def number_or_text(text: str) -> int | float | str:
    """Read a decimal number. YAML 1.1 would take 030 for 24, and 3e-1 for text."""
    bare = text.strip()
    if len(bare) > 64 or not _NUMBER.fullmatch(bare):
        return text
    return int(bare) if bare.lstrip('+-').isdigit() else float(bare)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise InputError(f'{key.value} is given twice (line {key.start_mark.line + 1})')
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_decimal(self, node: yaml.ScalarNode) -> int | float | str:
        return node.value if node.style else number_or_text(node.value)


for _tag in ('int', 'float', 'str', 'timestamp'):
    _Loader.add_constructor(f'tag:yaml.org,2002:{_tag}', _Loader.construct_decimal)


def _refuse_alias_bomb(root: yaml.Node) -> None:
    waiting: list[Any] = [root]
    for _ in range(_MAX_VALUES):
        if not waiting:
            return
        node = waiting.pop()
        if isinstance(node, yaml.MappingNode):
            waiting.extend(value for _, value in node.value)
        elif isinstance(node, yaml.SequenceNode):
            waiting.extend(node.value)
    raise InputError(f'it holds more than {_MAX_VALUES} values')


def parse_yaml(source: str | bytes) -> Any:
    """Parse one YAML document, refusing repeated keys."""
    try:
        documents = []
        for root in yaml.compose_all(source, _Loader):
            _refuse_alias_bomb(root)
            if (document := _Loader('').construct_document(root)) is not None:
                documents.append(document)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f'not valid YAML: {one_line(error)}') from error
    if len(documents) > 1:
        raise InputError('it holds more than one YAML document')
    return documents[0] if documents else None


def read_mapping(path: Path) -> dict[Any, Any]:
    """Read a YAML file of keys and values. The caller names the file in any error."""
    try:
        with path.expanduser().open('rb') as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(error.strerror) from error
    if len(data) > MAX_BYTES:
        raise InputError('it is larger than 1 MiB')
    # `json.detect_encoding` recognises UTF-8, -16 and -32. Invalid bytes are replaced, because they
    # usually come from comments that a Windows editor saved.
    tree = parse_yaml(data.decode(json.detect_encoding(data), errors='replace'))
    if not isinstance(tree, dict):
        raise InputError('it holds no keys and values')
    return tree
