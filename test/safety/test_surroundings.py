import math

import numpy as np
import pytest
from rcan_depth.safety.surroundings import Surroundings
from rcan_depth.safety.things import find_things
from rcan_depth.safety.visibility import Hits, Look

from rcan_depth.geometry import Footprint, Pose
from rcan_depth.mapping.motion import Estimate
from rcan_depth.observation import View
from rcan_depth.settings.shared import Body


def all_round(ranges_m):
    ranges_m, level = np.float32([ranges_m]), np.zeros(360, np.float32)
    view = View(0, math.tau / 360, level, level, ranges_m, level[None], level[None])
    return Look(view, Pose(), 0.2)


def things_in(look):
    return find_things(look, Hits.of(look))[0]


def test_the_walls_of_a_room_are_no_thing_that_could_move():
    ranges_m = np.full(360, 2.0)
    assert things_in(all_round(ranges_m)) == []
    ranges_m[88:93] = 1
    [thing] = things_in(all_round(ranges_m))
    assert thing.place == pytest.approx(1.1j, abs=0.01)


def drive_out_of_reach(surroundings):
    surroundings.follow(Estimate(Pose(-3.5)), Footprint.circle(0.2))


@pytest.mark.parametrize('forget', [Surroundings.forget, drive_out_of_reach])
def test_the_floor_around_a_thin_post_is_unseen_again_once_the_post_is_forgotten(forget):
    surroundings, look = Surroundings(), all_round([1.02] + [3.0] * 359)
    surroundings.observe(0, 0, look, Hits.of(look), 0)
    surroundings.coverage.observe(0, 0, look, Body())
    surroundings.end_view(0)
    places = np.array([1.02 + 0j, 1j])
    assert surroundings.coverage.has_seen(places).tolist() == [True, True]
    forget(surroundings)
    assert surroundings.coverage.has_seen(places).tolist() == [False, True]
