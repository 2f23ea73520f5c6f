import cv2
import numpy as np
import pytest
from support.frames import thirds

from rcan_depth import Zones
from rcan_depth.sensors.depth.frame import DepthFrame, Intrinsics
from rcan_depth.sensors.images.overlay import render_overlay
from rcan_depth.sensors.images.pacing import Pacer
from rcan_depth.settings.zones import Overlay

GREY = np.full((48, 60, 3), 100, np.uint8)


def overlay(codes, color=GREY, style=None, **options):
    scale_m = 1.0 if codes.dtype == np.float32 else 0.001
    return render_overlay(DepthFrame(codes, scale_m), color, style or Overlay(), **options)


def test_near_is_red_and_far_is_blue_at_45_percent():
    image = overlay(thirds(200, 0, 4000))
    assert image[0, 0].tolist() == [55, 55, 113]  # 0.55 * 100 + 0.45 * (0, 0, 128)
    assert image[0, 30].tolist() == [100, 100, 100]
    assert image[0, 59].tolist() == [113, 55, 55]


def test_every_code_matches_the_plain_float_colour_map():
    codes = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    color = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    shade = np.rint(255 * (1 - ((codes / 1000 - 0.2) / 3.8).clip(0, 1))).astype(np.uint8)
    plain = 0.45 * cv2.applyColorMap(shade, cv2.COLORMAP_JET) + 0.55 * color
    unmeasured = (codes == 0) | (codes == 65535)
    plain[unmeasured] = color[unmeasured]
    assert abs(overlay(codes, color) - plain).max() <= 2.5  # one shade, where rounding ties


def test_without_colour_the_map_stands_alone():
    image = overlay(thirds(-np.inf, np.nan, np.inf, np.float32), None)
    assert image[0, [0, 30, 59]].tolist() == [[0, 0, 128], [0, 0, 0], [128, 0, 0]]


def test_the_overlay_takes_the_size_of_the_colour():
    image = overlay(thirds(200, 0, 4000), np.full((90, 120, 3), 100, np.uint8))
    assert image.shape == (90, 120, 3)
    assert image[0, [39, 40, 79, 80], 0].tolist() == [55, 100, 100, 113]


def test_a_wider_depth_view_is_cropped_onto_the_colour():
    codes = thirds(4000, 200, 4000)
    cameras = (Intrinsics(60, 48, 30, 30, 29.5, 23.5), Intrinsics(60, 48, 60, 60, 29.5, 23.5))
    red_columns = np.flatnonzero(overlay(codes, cameras=cameras)[24, :, 2] == 113)
    assert (red_columns[0], red_columns[-1]) == (10, 49)


def test_nothing_is_drawn_unless_asked_for():
    codes, zones = thirds(0, 0, 0), Zones((1, 1, 1))
    np.testing.assert_array_equal(overlay(codes, zones=zones), GREY)
    assert overlay(codes, style=Overlay(annotate=True), zones=zones)[40, 20].tolist() == [255] * 3


@pytest.mark.parametrize(('cost_s', 'rate_hz'), [(0.001, 10), (0.1, 4), (5, 0.5)])
def test_the_pace_is_the_share_divided_by_the_cost_within_bounds(cost_s, rate_hz):
    pacer = Pacer(Overlay())
    pacer.record_cost(cost_s)
    assert pacer.rate_hz == pytest.approx(rate_hz)
    turns = sum(pacer.take_turn(100 + frame / 30) for frame in range(1800))
    assert turns == pytest.approx(60 * rate_hz, abs=1)


def test_one_slow_overlay_does_not_set_the_pace():
    pacer = Pacer(Overlay())
    for cost_s in (0.05, 0.3):
        pacer.record_cost(cost_s)
    assert pacer.rate_hz == pytest.approx(4)
