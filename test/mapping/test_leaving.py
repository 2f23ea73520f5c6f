import numpy as np
import pytest
from support.closed_loop import robot_with, room, started

from rcan_depth.geometry import Pose
from rcan_depth.mapping import traits as rows
from rcan_depth.mapping.leaving import Gone, unseen_parts
from rcan_depth.mapping.placed_image import PlacedImage


@pytest.fixture(scope='module')
def image():
    loop, seen = started(robot_with(), *room()), []
    loop.on_step = lambda _, item, __: seen.append(getattr(item, 'range_image', None))
    loop.drive(loop.decision.sent, 0.3)
    return PlacedImage(next(filter(None, seen)), 0.0, 0.3, Pose())


@pytest.mark.parametrize(('beams', 'is_taken'), [(1, False), (2, False), (3, True), (8, True)])
def test_what_lies_above_goes_too_once_three_beams_have_seen_a_thing_go(image, beams, is_taken):
    places = image.places_at(image.count // 2 + np.arange(beams), np.full(beams, 0.5))
    above = np.zeros((rows.ROWS, 1))
    above[[rows.SENSOR_ID, rows.LOW, rows.TOP, rows.FOUND_FROM], 0] = rows.NOBODY, 0.6, 0.7, 1
    is_part = unseen_parts(image, places[:1], above, Gone(places.repeat(3), 0.1, 0.5), 0.3)
    assert is_part.tolist() == [is_taken]
