"""Stores a map's numbers in JSON. Written out one by one, they would cost more than its update."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from rcan_depth.geometry import Numbers

_STORED = '<i4'
_MOST = 1e9


def packed(rows: Any) -> list[str]:
    """Turn each row into base64 of whole thousandths."""
    thousandths = np.rint(np.clip(np.multiply(rows, 1000), -_MOST, _MOST)).astype(_STORED)
    return [base64.b64encode(row.tobytes()).decode() for row in thousandths]


def unpacked(rows: Sequence[str | list[int]]) -> Numbers:
    """Read what `packed` returned, or the plain lists of the first format."""
    read = [np.frombuffer(base64.b64decode(r), _STORED) if isinstance(r, str) else r for r in rows]
    return np.asarray(np.array(read, float) / 1000)
