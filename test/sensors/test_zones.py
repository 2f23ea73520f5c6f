import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.frames import cm, measure, raw_image, thirds

from rcan_depth import Zones
from rcan_depth.errors import InputError
from rcan_depth.sensors.images.decode import decode_depth
from rcan_depth.zones import obstacles_json, unix_ms, whole_cm

SHAPES = st.tuples(st.integers(1, 9), st.integers(3, 70))
CODES = st.sampled_from([0, 1, 65534, 65535]) | st.integers(0, 65535)
FLOATS = st.sampled_from([0.0, -0.0, math.nan, math.inf, -math.inf, 65535.0]) | st.floats(width=32)


def reference(pixels, scale, max_code_is_clear):
    width = pixels.shape[1]
    for start, stop in ((0, width // 3), (width // 3, 2 * width // 3), (2 * width // 3, width)):
        zone, measured = pixels[:, start:stop].ravel().tolist(), []
        for value in zone:
            if value == 65535:
                measured += [math.inf] * max_code_is_clear
            elif value > 0 or value == -math.inf:
                measured.append(value * scale)
        yield min(*measured, 10.0) if measured else math.nan, len(measured) / len(zone)


@settings(max_examples=400)
@given(
    st.tuples(arrays(np.uint16, SHAPES, elements=CODES), st.sampled_from(['16UC1', 'mono16']))
    | st.tuples(arrays(np.float32, SHAPES, elements=FLOATS), st.just('32FC1')),
    st.integers(0, 7),
    st.booleans(),
    st.sampled_from([1.0, 0.001, 0.0001]),
    st.booleans(),
)
def test_the_kernel_equals_a_per_pixel_reference(frame, padding, big_endian, scale, is_clear):
    codes = decode_depth(raw_image(*frame, padding, big_endian=big_endian))
    zones = measure(codes, depth_scale=scale, max_code_is_clear=is_clear).zones
    ranges, shares = zip(*reference(frame[0], scale, is_clear), strict=True)
    np.testing.assert_array_equal(zones.ranges_m, ranges)
    assert zones.shares == shares


@given(
    st.integers(0, 999),
    st.sampled_from([(480, 848), (720, 1280), (3, 130_000)]),
    st.integers(1, 64),
)
def test_large_frames_keep_the_exact_minimum_and_shares_good_to_two_hundredths(seed, shape, period):
    random, (rows, columns) = np.random.default_rng(seed), np.indices(shape, sparse=True)
    codes = random.integers(5000, 9000, shape, np.uint16)
    holes = [rows, columns, rows + columns, random.integers(0, 64, shape), rows // 9][seed % 5]
    codes[np.broadcast_to(holes % period < random.random() * period, shape)] = [0, 65535][seed % 2]
    codes[tuple(random.integers(shape))] = 123
    zones = measure(codes).zones
    split = np.split(codes, [shape[1] // 3, 2 * shape[1] // 3], axis=1)
    valid = [zone[(zone > 0) & (zone < 65535)] for zone in split]
    exact = Zones(
        tuple(int(v.min()) * 0.001 if v.size else math.nan for v in valid),
        tuple(v.size / zone.size for v, zone in zip(valid, split, strict=True)),
    )
    np.testing.assert_array_equal(zones.ranges_m, exact.ranges_m)
    assert zones.shares == pytest.approx(exact.shares, abs=0.02)
    assert zones.blind() == exact.blind()


def test_one_scene_reads_the_same_in_every_encoding():
    scene = thirds(450, 829, 290)
    metres = (scene / 1000).astype(np.float32)
    for image in (
        raw_image(scene, '16UC1'),
        raw_image(scene, 'mono16'),
        raw_image(metres, '32FC1'),
    ):
        assert (
            cm(decode_depth(image)) == cm(decode_depth(image), preset='mobile_base') == (45, 82, 29)
        )


def test_the_frame_is_a_view_of_the_message():
    image = raw_image(thirds(1, 2, 3), '16UC1', padding=4)
    assert np.shares_memory(decode_depth(image), np.frombuffer(image.data, np.uint8))


def test_every_millimetre_rounds_down_to_its_centimetre():
    for mm in range(1, 20000):
        assert whole_cm(mm * 0.001) == whole_cm(float(np.float32(mm * 0.001))) == mm // 10
    assert whole_cm(float(np.nextafter(np.float32(0.29), np.float32(0)))) == 28


@pytest.mark.parametrize('preset', ['', 'mobile_base'])
def test_nan_is_skipped_and_infinities_are_measurements(preset):
    frame = thirds(1.0, -np.inf, np.inf, np.float32)
    frame[::2, :20] = np.nan
    assert cm(frame, preset=preset) == (100, 0, 1000)


def test_a_zone_of_zeros_and_65535_is_null_and_blind():
    frame = thirds(0, 820, 380)
    frame[::2, :20] = 65535
    assert obstacles_json(measure(frame).zones, 0.15, 7) == {
        'available': True,
        'left_cm': None,
        'center_cm': 82,
        'right_cm': 38,
        'nearest_cm': 38,
        'timestamp_ms': 7,
        'blind': ['left'],
    }
    assert cm(frame, max_code_is_clear=True) == (1000, 82, 38)


def test_false_far_values_inside_the_minimum_range_are_blind():
    frame = thirds(2000, 0, 2000, shape=(100, 20))
    frame[:3, 20:40] = 5000
    assert measure(frame).zones.blind() == ['center']


def test_a_share_at_the_limit_is_not_blind_after_float32():
    assert Zones((1, 1, 1), (float(np.float32(0.7)), 0.69, math.nan)).blind(0.7) == [
        'center',
        'right',
    ]


def test_millimetres_in_a_float_image_are_refused_by_naming_depth_scale():
    frame = thirds(543, 543, 543, np.float32)
    with pytest.raises(InputError, match=r'543 m.*depth_scale'):
        measure(frame)
    assert cm(frame, depth_scale=0.001) == (54, 54, 54)


def test_a_frame_too_narrow_for_three_zones_is_refused():
    with pytest.raises(InputError, match='width of 2'):
        measure(np.ones((4, 2), np.uint16))


def test_simulated_stamps_give_way_to_the_time_of_receipt():
    assert unix_ms(12 * 10**9, 555) == 555
    assert unix_ms(1_735_603_215_123_456_789, 555) == 1_735_603_215_123
