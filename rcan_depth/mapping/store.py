"""The stored form of the map, in the robot's frame, and the migration of earlier forms.

It is JSON, in which each column of numbers is base64 of little-endian 32-bit thousandths. Written
out one by one, the numbers would cost more than the map's update.

| Key | Content |
|---|---|
| `points_mm` | The cells' x and y. Earlier releases appended the other columns, in `_OLD_ORDER` |
| `far_sides_mm`, `columns` | The x and y of their far sides, and their other columns by name |
| `covered_mm`, `floor_mm` | The x and y of places near the robot, in each layer of free space |
"""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from rcan_depth.geometry import Numbers, Points
from rcan_depth.mapping.cells import (
    CELL_M,
    CERTAIN,
    CONFIRMED,
    GRACE_S,
    MAX_DRIFT_M,
    MAX_LOG_ODDS,
    NO_SENSOR,
    Cells,
    Kind,
)
from rcan_depth.mapping.sensor_model import SensorModel

_STORED = np.dtype('<i4')
_PER_UNIT = 1000
_COLUMNS = (
    *('kinds', 'log_odds', 'lows_m', 'tops_m', 'may_be_taller', 'flicker', 'noises_m'),
    *('edge_errors_m', 'drifts_m', 'sensors', 'found_from_m', 'stood_s', 'in_view', 'is_covered'),
    'is_narrow',
)
# The first format ends after `found_from_m`. `patience` misses in a row cleared a cell.
_OLD_ORDER = (
    *('kinds', 'drifts_m', 'sensors', 'lows_m', 'found_from_m', 'tops_m', 'noises_m'),
    *('patience', 'misses', 'is_covered', 'may_be_taller', 'expires'),
)


def cells_as_json(cells: Cells) -> dict[str, Any]:
    """Describe cells for `cells_from_json`."""
    columns = [*(getattr(cells, name) for name in _COLUMNS), cells.expires_s < np.inf]
    return {
        'points_mm': pack_places(cells.places),
        'far_sides_mm': pack_places(cells.far_sides),
        'columns': dict(zip((*_COLUMNS, 'expires'), _pack(columns), strict=True)),
    }


def cells_from_json(stored: dict[str, Any], now_s: float) -> Cells:
    """Read any released form, or raise ValueError, TypeError or LookupError."""
    if 'columns' in stored:
        packed = dict(stored['columns'])
        columns = dict(zip(packed, _unpack(list(packed.values())), strict=True))
        columns.setdefault('is_narrow', np.zeros(1))  # not in the first files of this form
    else:
        columns = _migrated(dict(zip(_OLD_ORDER, _unpack(stored['points_mm'][2:]), strict=False)))
    places = unpack_places(stored['points_mm'])
    if len(columns['kinds']) != len(places) or not np.isin(columns['kinds'], list(Kind)).all():
        raise ValueError('its cells have no known kind')
    cells = Cells.at(places, Kind.OBSTACLE, 0)
    if 'columns' in stored:
        cells.far_sides[:] = unpack_places(stored['far_sides_mm'])
    for name in _COLUMNS:
        getattr(cells, name)[:] = columns[name]
    cells.drifts_m[:] = cells.drifts_m.clip(0, MAX_DRIFT_M)
    cells.hits_s[:] = now_s - GRACE_S
    cells.expires_s[columns['expires'] > 0] = now_s + GRACE_S
    return cells


def pack_places(places: Points) -> list[str]:
    """Describe places for `unpack_places`."""
    return _pack([places.real, places.imag])


def unpack_places(stored: Sequence[Any]) -> Points:
    """Read places from the first two columns."""
    x_m, y_m = _unpack(stored[:2])
    return np.asarray(x_m + 1j * y_m)


def _migrated(old: dict[str, Numbers]) -> dict[str, Numbers]:
    """Give each cell the log-odds that as many misses will clear as would have before."""
    zeros = np.zeros(len(old['kinds']))
    old.setdefault('tops_m', old['lows_m'])
    old.setdefault('noises_m', zeros + CELL_M)
    patience = old.get('patience', zeros + 2) - old.get('misses', zeros)
    log_odds = CONFIRMED + SensorModel.miss * patience
    is_speck = old.get('patience', zeros) == 1
    return (
        dict.fromkeys((*_COLUMNS, 'expires'), zeros)
        | old
        | {
            'log_odds': np.where(is_speck, CONFIRMED, log_odds.clip(CERTAIN, MAX_LOG_ODDS)),
            'flicker': np.where(log_odds > MAX_LOG_ODDS, SensorModel.most_flicker, 0),
            'in_view': np.where(old['sensors'] == NO_SENSOR, 0.0, 1.0),
        }
    )


def _pack(columns: Sequence[Any]) -> list[str]:
    limits = np.iinfo(_STORED)
    thousandths = np.rint(np.multiply(columns, _PER_UNIT)).clip(limits.min, limits.max)
    return [base64.b64encode(row.tobytes()).decode() for row in thousandths.astype(_STORED)]


def _unpack(columns: Sequence[str | list[int]]) -> Numbers:
    """Read packed columns, or the plain lists of the first format."""
    read = [
        np.frombuffer(base64.b64decode(c), _STORED) if isinstance(c, str) else c for c in columns
    ]
    numbers = np.array(read, float)
    if numbers.ndim != 2 or not (np.abs(numbers) <= -float(np.iinfo(_STORED).min)).all():
        raise ValueError('its columns are not lists of finite numbers')
    return np.asarray(numbers / _PER_UNIT)
