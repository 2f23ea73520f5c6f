import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.frames import LENS, cm, measure, render

from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.geometry import Mount
from rcan_depth.sensors.depth.grid import Grid
from rcan_depth.sensors.depth.rays import level_frame_quaternion, optical_to_level
from rcan_depth.sensors.ground.floor_fit import fit_floor, nearest_is_floor

CLEAR = 1000
LOW = Mount(height_m=0.3)


def filtered(codes, mount=None, **parameters):
    fields = ('height_m', 'pitch_deg', 'roll_deg') if mount else ()
    parameters |= {f'mount__{name}': getattr(mount, name) for name in fields}
    return measure(codes, LENS, preset='mobile_base', **parameters)


def zones(*arguments, **parameters):
    return tuple(filtered(*arguments, **parameters).zones.cm.values())[:3]


def wall(mm=2000):
    return np.full((LENS.height, LENS.width), mm, np.uint16)


def random_frame(seed, height, width):
    random = np.random.default_rng(seed)
    codes = random.integers(1, 12000, (height, width)).astype(np.uint16)
    codes[random.random(codes.shape) < random.choice([0.3, 0.999])] = random.choice([0, 65535])
    return codes


@given(st.integers(0, 999), st.integers(1, 60), st.integers(3, 900))
def test_the_grid_loses_no_pixel(seed, height, width):
    codes = random_frame(seed, height, width)
    assert cm(codes, min_obstacle_area_cm2=1e-12) == cm(codes)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(3, 700))
def test_pooling_equals_a_plain_loop_over_cells(seed, height, width):
    codes = random_frame(seed, height, width)
    limits = np.random.default_rng(seed).integers(0, 9000, codes.shape).astype(np.float32)
    grid = Grid(height, width, 1.0, 160)
    grid.limit(limits)
    cells = grid.pool(codes)
    edges = [*grid.first_columns, width]
    for column, row in np.ndindex(cells.depth_m.shape):
        patch = np.s_[row * grid.size : (row + 1) * grid.size, edges[column] : edges[column + 1]]
        kept = codes[patch][(codes[patch] > 0) & (codes[patch] <= limits[patch])]
        nearest = min(kept.tolist(), default=math.inf)
        assert cells.depth_m[column, row] == nearest
        assert cells.pixels[column, row] == (kept <= np.float32(nearest) * np.float32(1.04)).sum()


def test_lone_pixels_are_ghosts_only_when_filtered():
    codes = wall()
    codes[np.arange(20) * 11, np.arange(20) * 21] = 150
    assert cm(codes) == (15, 15, 15)
    assert zones(codes) == (200, 200, 200)


def test_size_is_judged_at_the_patchs_own_distance():
    for mm, expected in ((300, 200), (1000, 100)):
        codes = wall()
        codes[100:110, 200:210] = mm  # 1.8 cm² at 0.3 m, and 20 cm² at 1 m
        assert zones(codes)[1] == expected


@pytest.mark.parametrize('distance_m', [0.25, 1.0, 1.8, 3.0])
def test_a_pole_2_cm_wide_stays(distance_m):
    codes = wall(4000)
    codes[60:180, 211 : 211 + max(1, int(0.02 * LENS.fx / distance_m))] = distance_m * 1000
    assert zones(codes) == (400, round(distance_m * 100), 400)


def test_the_near_tip_of_a_large_object_stays():
    rows, columns = np.indices(wall().shape)
    cone = np.minimum(250 + 3 * np.hypot(rows - 120, columns - 212), 2000).astype(np.uint16)
    assert zones(cone)[1] == 25


def test_too_close_is_never_sized_away():
    metres = (wall() / 1000).astype(np.float32)
    metres[5, 5] = -np.inf
    seen = filtered(metres, LOW)
    assert seen.zones.ranges_m[0] == -math.inf
    assert np.nanmin(seen.scan.ranges_m) == pytest.approx(0.01)


def test_a_hand_over_the_lens_is_not_too_small():
    assert zones(wall(10)) == (1, 1, 1)


@pytest.mark.parametrize(
    'rows', [np.s_[:], np.s_[200:], np.s_[:30]], ids=['pole', 'box', 'overhang']
)
@pytest.mark.parametrize(
    ('first', 'last', 'expected'),
    [
        (0, 9, 'l'),
        (131, 140, 'l'),
        (136, 145, 'lc'),
        (141, 150, 'c'),
        (272, 281, 'c'),
        (282, 291, 'r'),
        (414, 423, 'r'),
    ],
)
def test_each_obstacle_is_in_its_own_zone(rows, first, last, expected):
    codes = wall()
    codes[rows, first : last + 1] = 600
    assert zones(codes) == cm(codes) == tuple(60 if zone in expected else 200 for zone in 'lcr')


@pytest.mark.parametrize('model', ['clean', 'active stereo', 'structured light'])
@pytest.mark.parametrize('mount', [Mount(0.15), Mount(0.15, 15), Mount(0.6, 20, 10)])
def test_floor_is_clear_even_with_a_degree_of_wobble_and_a_low_box_is_found(mount, model):
    wobbled = Mount(mount.height_m, mount.pitch_deg + 1, mount.roll_deg)
    assert zones(render([], wobbled, model), mount) == (CLEAR,) * 3
    box = Box((1.0, 1.1), (-0.05, 0.05), (0, 0.1))
    assert np.nanmin(filtered(render([box], mount, model), mount).scan.ranges_m) == pytest.approx(
        1, abs=0.06
    )


def test_what_is_above_the_robot_is_ignored():
    codes = render([Box((1.0, 2.0), (-2, 2), (0.7, 0.75))], LOW)
    assert zones(codes, LOW, robot__height_m=0.5) == (CLEAR,) * 3
    assert zones(codes, LOW, robot__height_m=0.8) == (100,) * 3


def test_the_mask_hides_the_robot_but_not_from_the_shares():
    codes = wall()
    codes[220:, 100:300] = 120
    seen = filtered(codes, mask='0.2,0.9,0.75,1')
    assert seen.zones.nearest_cm == 200
    assert seen.zones.shares == (1, 1, 1)


@pytest.mark.parametrize('mount', [LOW, Mount(0.5, 25, -8), Mount(0.3, 0, 180)])
def test_the_scan_is_horizontal_range_by_bearing_in_a_level_frame(mount):
    scan = filtered(render([Post(1.5 + 0.6j, 0.05, (0, 1))], mount), mount).scan
    nearest = np.nanargmin(scan.ranges_m)
    assert scan.ranges_m[nearest] == pytest.approx(abs(1.5 + 0.6j) - 0.05, abs=0.01)
    assert scan.bearings_rad[nearest] == pytest.approx(math.atan2(0.6, 1.5), abs=0.02)
    assert np.isposinf(scan.ranges_m[abs(scan.bearings_rad) < 0.2]).all()


def test_the_scan_tells_unknown_from_clear():
    codes = render([], LOW)
    codes[:, :100] = 0
    scan = filtered(codes, LOW, floor__track=False).scan
    assert np.isnan(scan.ranges_m[scan.bearings_rad > 0.5]).all()
    assert np.isposinf(scan.ranges_m[scan.bearings_rad < 0.4]).all()


def test_the_scan_says_where_a_low_box_will_leave_the_view():
    scan = filtered(render([Box((1.0, 1.1), (-0.05, 0.05), (0, 0.1))], LOW), LOW).scan
    leaves_at_m = 0.2 / (LENS.height / 2 / LENS.fy)
    assert leaves_at_m < scan.hidden_within_m[np.nanargmin(scan.ranges_m)] < 1.3 * leaves_at_m


@given(st.floats(-60, 60), st.floats(-180, 180))
def test_the_quaternion_is_the_mounts_rotation(pitch, roll):
    mount = Mount(0.3, pitch, roll)
    *axis, w = level_frame_quaternion(mount)
    rotated = [v + 2 * np.cross(axis, np.cross(axis, v) + w * v) for v in np.eye(3)]
    np.testing.assert_allclose(rotated, optical_to_level(mount), atol=1e-9)


@pytest.mark.parametrize('mount', [Mount(0.15, 0, 0), Mount(0.45, 18, -6), Mount(0.3, -5, 2)])
def test_the_floor_fit_finds_the_mount_in_a_furnished_room(mount):
    room = [Box((3, 3.1), (-9, 9), (0, 3)), Box((1, 1.5), (0.2, 1), (0, 0.12))]
    seen = measure(render(room, mount, 'active stereo'), LENS)
    fit = fit_floor(seen.frame, LENS).mount
    assert fit.height_m == pytest.approx(mount.height_m, abs=0.01)
    assert (fit.pitch_deg, fit.roll_deg) == pytest.approx(
        (mount.pitch_deg, mount.roll_deg), abs=0.4
    )


def test_the_nearest_reading_is_floor_only_without_anything_nearer():
    for solids, expected in (([], True), ([Post(0.35 + 0j, 0.05, (0, 1))], False)):
        seen = measure(render(solids, LOW), LENS)
        assert nearest_is_floor(seen.frame, LENS, seen.zones) is expected
