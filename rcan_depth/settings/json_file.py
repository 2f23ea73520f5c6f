"""Reads JSON in which a repeated key is refused, since it is unclear which value counts."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError, one_line

_MAX_BYTES = 16 << 20


def parse_object(text: bytes | str) -> dict[str, Any]:
    """Parse one JSON object."""
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f'not valid JSON: {one_line(error)}') from error
    if not isinstance(value, dict):
        raise InputError('it must hold a JSON object')
    return value


def read_json_object(path: Path) -> dict[str, Any]:
    """Read a file that holds one JSON object."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError('it is larger than 16 MiB')
        return parse_object(path.read_bytes())
    except (InputError, OSError) as error:
        raise InputError(f'{path}: {getattr(error, "strerror", error)}') from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f'{key} is given twice')
        mapping[key] = value
    return mapping
