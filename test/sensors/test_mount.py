import struct
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support.frames import LENS, cm, measure, perception_of, png, render

from rcan_depth.demo.world.scene import Post
from rcan_depth.geometry import Mount
from rcan_depth.sensors.depth.frame import Intrinsics
from rcan_depth.sensors.images.decode import wrap_warning
from rcan_depth.sensors.images.overlay import render_overlay
from rcan_depth.settings.zones import Overlay

MOUNT = Mount(0.3, 10)


@pytest.mark.parametrize('preset', ['mobile_base', 'indoor'])
@pytest.mark.parametrize(
    ('true', 'words'),
    [
        (Mount(0.3, 0.1), 'pitch 0.1 deg'),
        (Mount(0.3, 14), 'pitch 14.0 deg'),
        (Mount(0.38, 10), 'height 0.38 m'),
        (Mount(0.3, 10, 175), 'roll 175.0 deg'),
    ],
)
def test_a_mount_that_disagrees_with_the_floor_is_named_until_it_agrees(preset, true, words):
    perception = perception_of(MOUNT, preset=preset)
    perception.check_mount(perception.measure(render([], true), LENS))
    [warning] = perception.warnings
    assert words in warning.partition('but')[0]
    for _ in range(2):
        perception.check_mount(perception.measure(render([], MOUNT), LENS))
    assert perception.warnings == []


def test_without_a_mount_it_is_found_from_the_floor_and_said():
    perception = perception_of(Mount(x_m=0.1), preset='indoor')
    perception.measure(np.full((240, 424), 500, np.uint16), LENS)
    assert 'found no floor yet' in perception.warnings[0]
    codes = render([], MOUNT, 'active stereo')
    seen = [perception.measure(codes, LENS) for _ in range(7)][-1]
    mount = seen.observation(0).mount
    assert (mount.height_m, mount.pitch_deg, mount.x_m) == pytest.approx((0.3, 10, 0.1), rel=0.02)
    assert seen.zones.nearest_cm == 1000
    assert 'found from the floor: height 0.30 m' in perception.warnings[0]


def test_a_camera_that_sees_no_near_floor_says_that_it_finds_no_drops():
    perception = perception_of(Mount(0.3, -25), preset='indoor')
    assert perception.measure(render([], Mount(0.3, -25)), LENS).drop_m is None
    assert 'finds no drops' in perception.warnings[0]


@pytest.mark.parametrize('roll_deg', [0, 90, 180, -90, -170])
def test_left_is_the_robots_left_however_the_camera_is_turned(roll_deg):
    codes = render([Post(1 + 0.35j, 0.02, (0.25, 0.35))], Mount(0.3, 0, roll_deg))
    seen = perception_of(Mount(0.3, 0, roll_deg)).measure(codes, LENS)
    assert [metres < 1.1 for metres in seen.zones.ranges_m] == [True, False, False]


def test_an_upside_down_overlay_keeps_its_way_up_and_labels_each_zone_where_it_lies():
    codes = np.full((240, 420), 2000, np.uint16)
    codes[100:, :140] = 500
    upright, turned = measure(codes), measure(codes, mount__roll_deg=180.0)
    assert turned.zones.ranges_m == upright.zones.ranges_m[::-1]
    style = Overlay(annotate=True)
    images = [
        render_overlay(seen.frame, None, style, zones=seen.zones) for seen in (upright, turned)
    ]
    np.testing.assert_array_equal(*images)


@pytest.mark.parametrize('dtype', [np.uint16, np.float32])
def test_masked_pixels_are_no_measurement(dtype):
    codes = np.zeros((240, 424), dtype)
    codes[192:] = 12
    seen = measure(codes, mask='0,0.8,1,1')
    assert seen.zones.blind() == ['left', 'center', 'right']
    assert np.isnan(seen.observation(0).range_image.ranges_m).all()
    assert cm(np.ones((240, 424), dtype), mask='0,0,0.34,1')[0] is None


def info(k=(0,) * 9, p=(0,) * 12, roi=(0, 0, 0, 0), binning=0):
    window = SimpleNamespace(
        **dict(zip(('x_offset', 'y_offset', 'width', 'height'), roi, strict=True))
    )
    sizes = {'width': 640, 'height': 480, 'binning_x': binning, 'binning_y': binning}
    return SimpleNamespace(k=k, p=p, roi=window, **sizes)


def test_all_that_camera_info_says_is_used():
    k, p = (500, 0, 320, 0, 510, 240, 0, 0, 1), (500, 0, 320, 0, 0, 510, 240, 0, 0, 0, 1, 0)
    whole = Intrinsics(640, 480, 500, 510, 320, 240)
    assert Intrinsics.from_message(info(k)) == Intrinsics.from_message(info(p=p)) == whole
    cropped = Intrinsics.from_message(info(k, roi=(100, 40, 400, 200)))
    assert cropped == replace(whole, width=400, height=200, cx=220, cy=200)
    binned = Intrinsics.from_message(info(k, roi=(100, 40, 400, 200), binning=2))
    assert binned == Intrinsics(200, 100, 250, 255, 109.75, 99.75)


def test_float_compressed_depth_warns_of_codes_that_wrap():
    data = struct.pack('<iff', 0, 10100, -1009) + png(np.ones((4, 4), np.uint16))
    floats = SimpleNamespace(format='32FC1; compressedDepth png', data=data)
    assert 'under 0.15 m' in wrap_warning(floats, 0)
    assert wrap_warning(floats, 0.2) == ''
    assert wrap_warning(SimpleNamespace(format='16UC1; compressedDepth', data=data), 0) == ''


def test_a_camera_on_a_joint_reuses_its_tables_and_tells_its_exact_place():
    perception, layouts = perception_of(preset='indoor'), set()
    for step in range(40):
        mount = Mount(0.3, 10 + 0.1 * (step % 10), yaw_deg=0.1 * (step % 7))
        perception.set_mount(mount)
        seen = perception.measure(render([], mount), LENS)
        layouts.add(seen._layout)
        assert (seen.zones.nearest_cm, seen.mount.yaw_deg) == (1000, mount.yaw_deg)
    assert len(layouts) == 3
