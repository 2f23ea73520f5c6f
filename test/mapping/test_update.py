"""Which cells a reading replaces, and how cells leave the map."""

import cmath
import copy
import math

import numpy as np
import pytest
from support.readings import BEAMS, MIDDLE, THIN, WIDE, Scene, image

from rcan_depth.geometry import Footprint, Pose
from rcan_depth.mapping import contacts
from rcan_depth.mapping.cells import CERTAIN, MAX_DRIFT_M, MAX_LOG_ODDS, Cells, Kind, Removal
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.sensor_model import SENSOR_MODELS
from rcan_depth.mapping.update import View, add_floor_edges
from rcan_depth.mapping.upkeep import MAX_CELLS, follow_robot, thin_out

AWAY = Pose(0j, math.pi)


def cells_at(*places, kind=Kind.OBSTACLE):
    return Cells.at(np.array(places, complex), kind, MAX_LOG_ODDS)


def test_a_wall_that_is_hit_again_is_replaced_and_not_doubled():
    scene = Scene().see((WIDE, 1.0))
    count = len(scene.near(1.0, 0.3))
    assert len(scene.see((WIDE, 1.01), times=5).near(1.0, 0.3)) == count


def test_an_object_that_has_shifted_a_little_leaves_no_trail_and_keeps_its_log_odds():
    scene = Scene().see((WIDE, 1.0), times=5).see((WIDE, 1.08))
    assert (len(scene.near(1.0)), scene.log_odds(1.08)) == (0, MAX_LOG_ODDS)


def test_a_wall_does_not_wear_away_as_it_leaves_the_side_of_the_view():
    scene, all_beams = Scene(), slice(0, BEAMS)
    for step in range(40):
        scene.see((all_beams, 1.0), pose=Pose(0j, step * math.radians(0.4)))
    assert scene.brakes(cmath.rect(1, -math.radians(MIDDLE - 1)))


@pytest.mark.parametrize(('beams', 'stays'), [(THIN, True), (WIDE, False)], ids=['a leg', 'a wall'])
def test_a_wall_speaks_for_what_is_above_the_view_and_a_leg_does_not(beams, stays):
    scene, top = Scene('depth'), cells_at(0.5)
    top.lows_m[:] = top.tops_m[:] = 0.7
    top.noises_m[:] = 0.04
    scene.cells.add(top)
    assert (scene.see((beams, 0.5)).near(0.5).lows_m == 0.7).any() == stays


def test_someone_who_brushes_past_an_object_does_not_carry_it_away():
    scene = Scene().see((WIDE, 1.0), times=5).see((WIDE, 0.98), is_moving=True)
    assert scene.see(pose=AWAY, times=15).brakes()


@pytest.mark.parametrize(('is_moving', 'stays'), [(True, False), (False, True)])
def test_the_cells_of_a_mover_expire_a_second_after_it_has_left_the_view(is_moving, stays):
    scene = Scene().see((WIDE, 1.0), is_moving=is_moving)
    assert scene.see(pose=AWAY, times=8).brakes()
    assert scene.see(pose=AWAY, times=3).brakes() == stays


def test_a_low_box_before_a_wall_is_no_noise_on_that_wall():
    hits = Hits.of(image('depth', (WIDE, 1.0), (WIDE, 0.95, slice(0, 2))))
    assert hits.noises_m[np.isclose(hits.ranges_m, 0.95)].max() < 0.03


def test_a_flat_object_needs_more_room_once_it_is_out_of_view_and_a_wall_does_not():
    def error_m(*rows, **more):
        cells = Scene('depth').see((WIDE, 1.0, *rows)).see((WIDE, 1.0, *rows), **more).near(1.0)
        return cells.errors_m.max()

    assert (error_m(slice(6, 7)), error_m(pose=AWAY)) == (0, 0)
    flat = Scene('depth').see((WIDE, 1.0, slice(6, 7))).see(pose=AWAY).near(1.0)
    assert flat.errors_m == pytest.approx(0.04)


@pytest.mark.parametrize(
    ('objects', 'frames', 'is_remembered'),
    [((), 1, True), (((WIDE, 1.1),), 1, False), (((WIDE, 1.1),), 2, True)],
    ids=['in the open', 'once at a foot', 'twice at a foot'],
)
def test_an_edge_of_the_floor_is_remembered_at_once_unless_it_may_be_a_blur(
    objects, frames, is_remembered
):
    scene, edges_m = Scene('depth'), np.full(BEAMS, np.nan, np.float32)
    edges_m[MIDDLE - 3 : MIDDLE + 3] = 1.0
    for _ in range(frames):
        seen = image('depth', *objects, time_s=scene.see(*objects).time_s)
        edges = Hits.on_floor(seen, edges_m, seen)
        view = View(2, SENSOR_MODELS['depth'], seen)
        add_floor_edges(scene.cells, view, Kind.DROP, edges)
    assert scene.see(pose=AWAY, times=15).brakes() == is_remembered


@pytest.mark.parametrize('kind', list(Kind))
def test_only_an_obstacle_can_be_withdrawn(kind):
    cells = cells_at(1, kind=kind)
    cells.remove(np.ones(1, bool), Removal.WITHDRAWN)
    assert len(cells) == (kind != Kind.OBSTACLE)


def test_what_is_driven_over_goes_unless_the_outline_grew_over_it():
    cells = cells_at(0.1, -0.1, 0.19, 3)
    cells.is_covered[1] = True
    follow_robot(cells, Pose(), Footprint.circle(0.2), 0.01, 0.05)
    assert cells.places.tolist() == [-0.1, 0.19, 3]
    assert cells.drifts_m == pytest.approx([0.015, 0.0195, MAX_DRIFT_M])


def test_thinning_keeps_the_newest_of_each_spot_and_kind_and_nothing_out_of_reach():
    cells = cells_at(1.001, 1.0, 1.03, 4.5)
    cells.add(cells_at(1.0, kind=Kind.DROP))
    assert thin_out(cells, 0j).tolist() == [4.5]
    assert cells.places.tolist() == [1.0, 1.001, 1.03]


def test_thinning_keeps_a_bumpers_cell_beside_a_newer_one_that_a_view_could_clear():
    cells = contacts.touched(np.array([1 + 0j]), 0.05)
    cells.add(cells_at(1.0))
    thin_out(cells, 0j)
    assert cells.is_touched.tolist() == [False, True]


def test_of_too_many_cells_the_furthest_are_left_behind():
    across = np.arange(-1.5, 1.5, 0.04)
    cells = cells_at(*(across + 1j * across[:, None]).ravel())
    left_behind = thin_out(cells, 0j)
    assert len(cells) == pytest.approx(MAX_CELLS, abs=8)
    assert len(cells) + len(left_behind) == len(across) ** 2
    assert abs(left_behind).min() > abs(cells.places).max()


def test_a_post_that_goes_silent_nearby_is_not_taken_to_have_shifted_into_a_wall():
    post, wall = (THIN, 0.6), (slice(MIDDLE + 7, MIDDLE + 30), 0.65)
    scene, nearer = Scene().see(post, wall, times=20), Pose(0.03 + 0j)
    scene.see((wall[0], 0.62), times=5, pose=nearer, behind_m=math.inf)
    assert scene.near(0.6, 0.01).is_braking.any()


def test_a_copy_of_the_cells_keeps_its_columns_joined_to_its_table():
    cells = copy.deepcopy(original := cells_at(1))
    cells.log_odds[:] = CERTAIN
    assert (cells.only(np.arange(1)).log_odds[0], original.log_odds[0]) == (CERTAIN, MAX_LOG_ODDS)


def test_an_object_that_keeps_shifting_has_not_stood_still():
    scene = Scene()
    for step in range(15):
        scene.see((WIDE, 1.0 + 0.07 * step))
    assert scene.near(1.98).stood_s.max() == 0
    assert Scene().see((WIDE, 1.0), times=15).near(1.0).stood_s.max() > 1
