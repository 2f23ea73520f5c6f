import numpy as np
import pytest
from support.frames import LENS, measure, render

from rcan_depth.demo.world.scene import Box
from rcan_depth.geometry import Mount

LOW = Mount(height_m=0.3)
WALL = Box((2.0, 2.1), (-9, 9), (0, 3))


def view_of(codes, mount=LOW, **parameters):
    return (
        measure(codes, LENS, mount=mount, preset='mobile_base', **parameters)
        .observation(0)
        .range_image
    )


def ahead(range_image):
    return np.argmin(abs(range_image.bearings_rad))


def hits_ahead(range_image):
    ranges_m, rises_m = (
        range_image.ranges_m[:, ahead(range_image)],
        range_image.rises_m[:, ahead(range_image)],
    )
    return sorted(zip(ranges_m[~np.isnan(rises_m)], rises_m[~np.isnan(rises_m)], strict=True))


@pytest.mark.parametrize('mount', [LOW, Mount(0.6, 20, 10), Mount(0.3, 5, 180)])
def test_an_upright_surface_is_one_hit_a_beam_well_above_the_floor(mount):
    range_image = view_of(render([Box((1.0, 1.1), (-9, 9), (0, 3))], mount, 'active stereo'), mount)
    in_view = abs(range_image.bearings_rad) < 0.5
    assert ((~np.isnan(range_image.rises_m)).sum(axis=0)[in_view] == 1).all()
    [(range_m, rise_m)] = hits_ahead(range_image)
    assert range_m == pytest.approx(1, abs=0.03)
    assert rise_m == pytest.approx(-0.15, abs=0.08)


def test_an_overhang_and_a_low_box_are_hits_beside_the_wall_behind_them():
    shelf, box = Box((1.2, 2), (-1, 1), (0.6, 0.65)), Box((0.9, 0.95), (-1, 1), (0, 0.1))
    hits = hits_ahead(view_of(render([WALL, shelf, box], LOW)))
    expected = [(0.9, -0.22), (1.2, 0.32)]
    np.testing.assert_allclose(hits[:2], expected, atol=0.03)
    assert hits[-1][0] == pytest.approx(2, abs=0.01)


def test_only_dense_returns_prove_the_minimum_range_free():
    codes = render([WALL], LOW)
    assert not view_of(codes, camera_min_range_m=0.2).near_m.any()
    codes[np.random.default_rng(0).random(codes.shape) < 0.7] = 0
    range_image = view_of(codes, camera_min_range_m=0.2, min_obstacle_area_cm2=0)
    assert range_image.near_m[:, ahead(range_image)] == pytest.approx(0.22, abs=0.01)
    assert (range_image.near_m[:, 2] > 1).all()


def test_a_cell_whose_ghost_was_dropped_proves_nothing():
    codes = render([WALL], LOW)
    codes[100:102, 210:212] = 400
    range_image = view_of(codes)
    assert np.nanmin(range_image.ranges_m) > 1.9
    assert np.isinf(range_image.near_m).sum() in {1, 2}


def test_the_view_ends_at_the_mask_and_unmeasured_beams_are_unknown():
    codes = render([], LOW)
    codes[:, :100] = 0
    range_image = view_of(codes, mask='0,0.75,1,1')
    assert -60 / LENS.fy < range_image.bottom[ahead(range_image)] < -45 / LENS.fy
    assert np.isnan(range_image.ranges_m[:, range_image.bearings_rad > 0.5]).all()
    assert np.isposinf(range_image.ranges_m[:, range_image.bearings_rad < 0.4]).all()


@pytest.mark.parametrize('side', [-1, 1])
def test_a_wall_that_the_views_edge_cuts_is_not_taken_for_a_low_thing(side):
    mount, wall = Mount(0.31, 15), Box((0, 1), sorted((side * 0.36, side * 0.5)), (0, 2))
    codes = render([wall], mount, 'structured light')
    range_image = measure(codes, LENS, mount=mount, preset='indoor').observation(0).range_image
    assert np.nanmin(range_image.rises_m) + mount.height_m > 0.06


def test_what_is_too_close_lies_at_the_minimum_range_on_its_own_bearing():
    metres = (render([WALL], LOW) / 1000).astype(np.float32)
    metres[:, :20] = -np.inf
    range_image = view_of(metres, camera_min_range_m=0.2)
    nearest = np.nanargmin(range_image.nearest_m)
    place = range_image.nearest_m[nearest] * np.exp(1j * range_image.bearings_rad[nearest])
    assert place == pytest.approx(0.2 + 0.17j, abs=0.02)
