"""Which hidden cells go with an object that a camera has seen leave, 0.25 m ahead."""

import numpy as np
import pytest
from support.readings import MIDDLE, image

from rcan_depth.mapping.cells import MAX_LOG_ODDS, Cells, Kind
from rcan_depth.mapping.departure import Departed, Lane, hidden_parts

IMAGE = image('depth')


def goes(*places, height_m=0.3, kind=Kind.OBSTACLE, beams=80, may_guess_aside=True, in_view=False):
    seen = MIDDLE + np.arange(beams) - beams // 2
    left = IMAGE.places_at(seen, 0.25 / np.cos(np.radians(seen - MIDDLE)))
    departed = Departed(left, np.full(beams, 0.2), np.full(beams, 0.4))
    cells = Cells.at(np.array(places, complex), kind, MAX_LOG_ODDS)
    cells.lows_m[:] = cells.tops_m[:] = height_m
    cells.in_view[:] = in_view
    return hidden_parts(IMAGE, cells, departed, Lane(0.45, may_guess_aside)).tolist()


@pytest.mark.parametrize(('beams', 'expected'), [(1, False), (2, False), (3, True)])
def test_what_lies_above_goes_once_three_beams_have_seen_the_object_go(beams, expected):
    assert goes(0.25, height_m=0.7, beams=beams) == [expected]


def test_what_is_joined_to_it_goes_as_far_as_the_lane_reaches():
    assert goes(0.25 + 0.3j, 0.25 + 0.42j, 0.25 + 0.5j, 0.25 - 0.42j) == [True, True, False, False]


def test_nothing_beside_the_view_goes_if_much_of_the_lane_is_hidden():
    assert goes(0.25, 0.25 + 0.3j, may_guess_aside=False) == [True, False]


def test_a_box_that_stood_out_below_it_and_a_table_top_beside_it_stay():
    assert goes(0.15, height_m=0.15) + goes(0.35, height_m=0.7) == [False, False]


def test_a_drop_and_what_a_sensor_has_in_view_stay():
    assert goes(0.25, kind=Kind.MISSING_FLOOR) + goes(0.25, in_view=True) == [False, False]


def test_stray_cells_that_go_in_different_places_take_nothing_along():
    strays = Departed(np.array([0.25, 0.25 + 0.02j, 2 + 0.5j]), np.full(3, 0.2), np.full(3, 0.7))
    cells = Cells.at(np.array([0.3 + 0j]), Kind.OBSTACLE, MAX_LOG_ODDS)
    cells.lows_m[:] = cells.tops_m[:] = 0.68
    assert not hidden_parts(IMAGE, cells, strays, Lane(0.45, True)).any()
