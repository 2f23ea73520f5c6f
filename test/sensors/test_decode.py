import contextlib
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.frames import image_fields, png, raw_image, rvl, thirds

from rcan_depth.errors import InputError
from rcan_depth.sensors.images.decode import decode_color, decode_depth

JUNK = bytes(range(243, 255))
SCENE = thirds(500, 0, 65535)
JPEG = cv2.imencode('.jpg', np.full((8, 8, 3), (200, 100, 50), np.uint8))[1].tobytes()
IMAGES = arrays(
    np.uint16,
    st.tuples(st.integers(1, 8), st.integers(1, 20)),
    elements=st.just(0) | st.integers(0, 65535),
)


def compressed(format_text, data):
    return SimpleNamespace(format=format_text, data=data)


def altered(**changes):
    return SimpleNamespace(**image_fields(SCENE, '16UC1') | changes)


@pytest.mark.parametrize(
    'format_text', ['16UC1; compressedDepth', 'mono16; compressedDepth png', 'compressedDepth', '']
)
def test_png_depth_is_exact_whatever_its_header_holds(format_text):
    np.testing.assert_array_equal(decode_depth(compressed(format_text, JUNK + png(SCENE))), SCENE)


@given(IMAGES)
def test_rvl_round_trips(pixels):
    message = compressed('16UC1; compressedDepth rvl', JUNK + rvl(pixels))
    np.testing.assert_array_equal(decode_depth(message), pixels)


@pytest.mark.parametrize(
    ('size', 'stream', 'pixels'),
    [
        ((6, 1), '23f38a2300000010', [0, 0, 1000, 1001, 999, 0]),
        ((640, 480), '10b98888', [0] * 307200),
    ],
    ids=['mixed', 'empty'],
)
def test_rvl_known_streams(size, stream, pixels):
    data = JUNK + struct.pack('<II', *size) + bytes.fromhex(stream)
    assert decode_depth(compressed('16UC1; compressedDepth rvl', data)).ravel().tolist() == pixels


@pytest.mark.parametrize(('codec', 'encode'), [('png', png), ('rvl', rvl)])
def test_float_depth_is_dequantised(codec, encode):
    payload = encode(np.array([[39391, 19191, 9091, 4041, 0]], np.uint16))
    data = struct.pack('<iff', 0, 10100, -1009) + payload
    metres = decode_depth(compressed(f'32FC1; compressedDepth {codec}', data))
    np.testing.assert_array_equal(metres, [[0.25, 0.5, 1, 2, np.nan]])


@settings(max_examples=400)
@given(
    IMAGES,
    st.sampled_from([png, rvl]),
    st.integers(0, 200),
    st.binary(max_size=6),
    st.integers(0, 9),
)
def test_mangled_payloads_decode_or_are_refused_but_never_crash(pixels, encode, at, noise, cut):
    data = bytearray(JUNK + encode(pixels))
    data[at : at + len(noise)] = noise
    message = compressed(
        f'16UC1; compressedDepth {encode.__name__}', bytes(data[: len(data) - cut])
    )
    with contextlib.suppress(InputError):
        assert decode_depth(message).dtype == np.uint16


HUGE_PNG = png(SCENE)[:16] + struct.pack('>II', 8000, 8000) + png(SCENE)[24:]


@pytest.mark.parametrize(
    ('message', 'cause'),
    [
        (altered(encoding='rgb8'), "'rgb8' is not depth"),
        (altered(data=b''), 'short: 0 bytes'),
        (altered(data=bytes(100)), 'short: 100 bytes'),
        (altered(step=10), 'step 10 is too small'),
        (altered(width=0), 'empty'),
        (altered(width=8000, height=8000), '32 megapixels'),
        (compressed('jpeg', JPEG), 'JPEG cannot carry depth'),
        (compressed('rgb8; jpeg compressed bgr8', b''), 'is not depth'),
        (compressed('16UC1; compressedDepth zstd', JUNK), 'not compressedDepth png or rvl'),
        (compressed('16UC1; compressedDepth', b''), 'empty'),
        (compressed('16UC1; compressedDepth', JUNK + png(SCENE)[:60]), 'cut short'),
        (compressed('16UC1; compressedDepth', JUNK + HUGE_PNG), '32 megapixels'),
        (compressed('16UC1; compressedDepth', JUNK + png(np.ones((3, 3), np.uint8))), '16-bit'),
        (compressed('16UC1; compressedDepth rvl', JUNK + rvl(SCENE)[:-8]), 'does not hold'),
        (compressed('16UC1; compressedDepth rvl', JUNK + b'\xff' * 12), '32 megapixels'),
        (compressed('32FC1; compressedDepth', bytes(12) + png(SCENE)), 'header is not usable'),
    ],
)
def test_unusable_depth_is_refused_by_its_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        decode_depth(message)


@pytest.mark.parametrize(
    ('encoding', 'pixel_pair', 'bgr'),
    [
        ('bgr8', [[1, 2, 3]] * 2, (1, 2, 3)),
        ('rgb8', [[10, 20, 30]] * 2, (30, 20, 10)),
        ('bgra8', [[10, 20, 30, 9]] * 2, (10, 20, 30)),
        ('rgba8', [[10, 20, 30, 9]] * 2, (30, 20, 10)),
        ('mono8', [[7]] * 2, (7, 7, 7)),
        ('yuv422', [[90, 81], [240, 81]], (0, 0, 254)),
        ('yuv422_yuy2', [[81, 90], [81, 240]], (0, 0, 254)),
    ],
)
def test_colour_becomes_bgr_with_odd_padding_and_a_stray_endian_flag(encoding, pixel_pair, bgr):
    image = raw_image(np.array([pixel_pair] * 3, np.uint8), encoding, padding=1, big_endian=True)
    np.testing.assert_allclose(decode_color(image), np.full((3, 2, 3), bgr), atol=1)


def test_compressed_colour_is_not_swapped_for_the_word_rgb8():
    image = decode_color(compressed('rgb8; jpeg compressed bgr8', JPEG))
    np.testing.assert_allclose(image[0, 0], (200, 100, 50), atol=2)


def test_a_huge_jpeg_is_refused_before_decoding():
    at = JPEG.index(b'\xff\xc0') + 5
    with pytest.raises(InputError, match='9000x8000 is above'):
        decode_color(
            compressed('jpeg', JPEG[:at] + struct.pack('>HH', 8000, 9000) + JPEG[at + 4 :])
        )


def test_an_unknown_colour_encoding_names_cv_bridge():
    with pytest.raises(InputError, match="'odd9' needs cv_bridge"):
        decode_color(altered(encoding='odd9'))
