"""The stored form of the cells."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.readings import THIN, WIDE, Scene

from rcan_depth.audit.state_files import Stored
from rcan_depth.mapping.cells import CONFIRMED, Kind
from rcan_depth.mapping.store import cells_as_json, cells_from_json, unpack_places

FORMATS = Path(__file__).parents[1] / 'formats'


def test_cells_come_back_to_a_millimetre():
    scene = Scene('depth').see((WIDE, 1.0, slice(1, 2))).see((THIN, 2.0)).see().see((THIN, 2.0))
    cells = scene.see((WIDE, 0.5), is_moving=True).cells
    again = cells_from_json(json.loads(json.dumps(cells_as_json(cells))), 0.0)
    for name in vars(cells).keys() - {'_table', 'hits_s', 'expires_s', 'misses'}:
        assert getattr(again, name) == pytest.approx(getattr(cells, name), abs=1e-3), name
    assert np.array_equal(again.expires_s < np.inf, cells.expires_s < np.inf)


@pytest.mark.parametrize('folder', ['kept-v1', 'kept-v1-packed', 'kept-v1-columns'])
def test_every_cell_of_a_released_format_still_brakes_the_robot(folder):
    stored = Stored.decode((FORMATS / folder / 'audit.jsonl.kept').read_bytes()).kept.map.cells
    cells = cells_from_json(stored, 0.0)
    assert np.array_equal(cells.places, unpack_places(stored['points_mm']))
    assert cells.is_braking.all()
    assert (cells.log_odds[cells.kinds == Kind.DROP] > CONFIRMED).sum() > 20


@pytest.mark.parametrize(
    ('patience', 'misses', 'log_odds', 'flicker'), [(1, 0, 1, 0), (2, 0, 2.5, 0), (12, 2, 4, 4)]
)
def test_the_patience_of_an_earlier_release_becomes_log_odds(patience, misses, log_odds, flicker):
    cell = [1, 2, 0, 0.05, 0, 0.1, 1.5, 0.6, 0.04, patience, misses, 0, 1, 0]
    cells = cells_from_json({'points_mm': [[1000 * value] for value in cell]}, 0.0)
    assert (cells.log_odds[0], cells.flicker[0]) == (log_odds, flicker)
    assert (cells.places[0], cells.tops_m[0], cells.drifts_m[0]) == (1 + 2j, 0.6, 0.05)
