import math

import numpy as np
import pytest
from support.frames import LENS, perception_of

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.terrain import FLAT, Terrain, stairs
from rcan_depth.geometry import Mount, Pose
from sim.finishes import DARK
from sim.profiles import drop, ramp, sill

MOUNT = Mount(0.3, 10)
CLEAR = 1000


def frame(solids=(), terrain=FLAT, mount=MOUNT, rocking_deg=0):
    camera = Camera(LENS, mount, SensorSpec('active stereo', 0.2))
    return camera.frame(solids, Pose(), terrain, math.radians(rocking_deg))


def tracked(codes, mount=MOUNT, **parameters):
    perception = perception_of(mount, preset='indoor', camera_min_range_m=0.2, **parameters)
    return perception.measure(codes, LENS)


def ground_of(seen):
    return seen.observation(0).range_image.ground


@pytest.mark.parametrize('mount', [MOUNT, Mount(0.15, 0), Mount(0.5, 25, 10), Mount(0.3, 15, 180)])
@pytest.mark.parametrize('profile', [stairs(0.6), drop(0.6, 0.1), drop(0.6, 1.2)])
def test_a_drop_is_a_hit_at_its_near_edge_and_no_part_of_the_zones(profile, mount):
    seen = tracked(frame(terrain=Terrain(profile), mount=mount), mount)
    assert 0.52 < seen.drop_m < 0.62
    assert np.nanmin(seen.scan.ranges_m) == pytest.approx(seen.drop_m, abs=0.03)
    assert seen.zones.nearest_cm == CLEAR
    assert not (ground_of(seen).to_m > ground_of(seen).drops_m).any()


@pytest.mark.parametrize(
    ('terrain', 'rocking_deg'),
    [
        (FLAT, 3),
        (FLAT, -3),
        (Terrain(ramp(0.7, 5)), 0),
        (Terrain(ramp(0.7, -5), 0.4), 0),
        (Terrain(ramp(-0.5, 5, 1.3)), 0),
        (Terrain(ramp(-0.5, -5, 1.3)), 0),
        (Terrain(sill(0.6)), 0),
        (Terrain(drop(0.6, 0.04)), 0),
    ],
)
def test_nods_ramps_sills_and_small_steps_down_are_floor(terrain, rocking_deg):
    seen = tracked(frame(terrain=terrain, rocking_deg=rocking_deg))
    assert (seen.drop_m, seen.zones.nearest_cm) == (None, CLEAR)


@pytest.mark.parametrize('rocking_deg', [0, 3, -3])
def test_a_4_cm_box_is_found_within_the_range_that_is_called_sure(rocking_deg):
    sure_m = ground_of(tracked(frame())).sure_m
    seen = tracked(
        frame([Box((sure_m, sure_m + 0.2), (-0.1, 0.1), (0, 0.04))], rocking_deg=rocking_deg)
    )
    assert sure_m > 1
    assert np.nanmin(seen.scan.ranges_m) == pytest.approx(sure_m, abs=0.06)


@pytest.mark.parametrize('height_m', [0.07, 0.17])
def test_a_platform_that_fills_the_view_is_not_taken_for_floor(height_m):
    assert tracked(frame([Box((0.1, 9), (-9, 9), (0, height_m))])).zones.nearest_cm < 40


@pytest.mark.parametrize(('missing', 'expected'), [('stop', 0.8), ('slow', 0.8), ('ignore', None)])
def test_a_black_box_is_missing_floor(missing, expected):
    seen = tracked(frame([Box((0.8, 1), (-0.1, 0.1), (0, 0.2), DARK)]), floor__missing=missing)
    assert seen.drop_m == pytest.approx(expected, abs=0.06)
    assert np.isnan(ground_of(seen).drops_m).all()


def test_borders_shadows_and_glints_are_not_missing_floor():
    codes = frame([Box((0.3, 0.35), (-0.1, -0.03), (0.2, 1)), Post(0.6 + 0.2j, 0.05, (0, 1))])
    codes[-15:] = codes[:, :40] = codes[:, -30:] = codes[170:178, 200:208] = 0
    seen = tracked(codes)
    assert np.isnan(ground_of(seen).missing_m).all()
    assert (seen.drop_m, ground_of(seen).sure_m > 1) == (None, True)


def test_an_edge_that_is_already_under_the_view_leaves_nothing_sure():
    assert ground_of(tracked(frame(terrain=Terrain(drop(0.25, 0.1))))).sure_m == 0
    void = frame([Box((3, 4), (-9, 9), (0, 3))])
    void[105:] = 0
    sure_m = [ground_of(tracked(void, floor__missing=m)).sure_m for m in ('stop', 'slow', 'ignore')]
    assert 0 == sure_m[0] < sure_m[1] < sure_m[2]


def test_an_island_in_a_hole_is_dropped_and_a_pole_stays():
    codes = frame()
    codes[:90] = 0
    codes[30:42, 380:392] = 680  # 13 cm²
    assert tracked(codes).zones.nearest_cm == CLEAR
    codes[20:85, 200:206] = 680
    assert tuple(tracked(codes).zones.cm.values())[:3] == (CLEAR, 68, CLEAR)


@pytest.mark.parametrize('shape', [(1, 3), (8, 8), (30, 40), (700, 9)])
def test_any_size_of_image_is_measured(shape):
    for mm in (0, 500):
        seen = tracked(np.full(shape, mm, np.uint16))
        assert np.isnan(seen.observation(0).range_image.ranges_m).all() == (not mm)
