"""What is kept for a power cut, since a near view would miss it."""

import numpy as np
import pytest

from rcan_depth.base.motion import Estimate
from rcan_depth.geometry import Footprint
from rcan_depth.mapping.cells import MAX_LOG_ODDS, Cells, Kind
from rcan_depth.mapping.hazards import easily_missed, guessed
from rcan_depth.mapping.local_map import LocalMap

EYE_M = 0.43


@pytest.mark.parametrize(
    ('low_m', 'top_m', 'is_kept'),
    [(0.05, 0.15, True), (0.26, 0.38, True), (0.26, 0.428, False), (0.6, 0.7, True)],
)
def test_only_what_stays_under_or_over_the_sensors_height_is_kept(low_m, top_m, is_kept):
    local, cells = LocalMap(Estimate()), Cells.at(np.array([1 + 0j]), Kind.OBSTACLE, MAX_LOG_ODDS)
    cells.lows_m[:], cells.tops_m[:] = low_m, top_m
    local.remember(cells)
    assert list(easily_missed(local, EYE_M, 2)) == pytest.approx([1.0] * is_kept)


def test_a_drop_that_rounding_has_put_under_the_body_comes_back_just_outside_it():
    body, edge = Footprint.rectangle(-0.2, 0.24, 0.2), 0.2 + np.array([-0.1j, 0, 0.1j])
    places = guessed(Kind.DROP, edge, body).places
    assert body.gaps_m(places) == pytest.approx([0.03] * 3, abs=0.011)
    assert (places.real > 0.24).all()
