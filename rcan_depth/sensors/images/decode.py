"""Reads Image and CompressedImage messages, from rclpy or from a bag, into arrays."""

from __future__ import annotations

import math
import struct
from typing import Any

import cv2
import numpy as np

from rcan_depth.errors import InputError, one_line
from rcan_depth.sensors.depth.frame import MAX_CODE, Pixels, check_size
from rcan_depth.sensors.images import picture
from rcan_depth.sensors.images.rvl import decode_rvl

DEPTH_TYPES = {'16UC1': 'u2', 'mono16': 'u2', '32FC1': 'f4'}
_CHANNELS_AND_CONVERSION = {
    'bgr8': (3, None),
    'rgb8': (3, cv2.COLOR_RGB2BGR),
    'rgba8': (4, cv2.COLOR_RGBA2BGR),
    'bgra8': (4, cv2.COLOR_BGRA2BGR),
    'mono8': (1, cv2.COLOR_GRAY2BGR),
    'yuv422': (2, cv2.COLOR_YUV2BGR_UYVY),
    'uyvy': (2, cv2.COLOR_YUV2BGR_UYVY),
    'yuv422_yuy2': (2, cv2.COLOR_YUV2BGR_YUY2),
    'yuyv': (2, cv2.COLOR_YUV2BGR_YUY2),
}
_COMPRESSED_DEPTH_HEADER = struct.Struct('<iff')


def decode_depth(message: Any) -> Pixels:
    """Return uint16 or float32 codes, without a copy wherever the layout allows."""
    if hasattr(message, 'format'):
        return _decode_compressed_depth(message.format, memoryview(message.data))
    if message.encoding not in DEPTH_TYPES:
        raise InputError(
            f'encoding {message.encoding!r:.40} is not depth; expected 16UC1, mono16 or 32FC1'
        )
    dtype = np.dtype(('>' if message.is_bigendian else '<') + DEPTH_TYPES[message.encoding])
    codes = _view(message, dtype, 1)[:, :, 0]
    return np.require(codes, dtype.newbyteorder('='), 'A')


def wrap_warning(message: Any, min_range_m: float) -> str:
    """Say so if this decoded message's format cannot hold the nearest that the camera measures."""
    encoding, _, method = getattr(message, 'format', '').partition(';')
    if encoding.strip() != '32FC1' or 'compressedDepth' not in method:
        return ''
    _, gain, offset = _COMPRESSED_DEPTH_HEADER.unpack_from(memoryview(message.data))
    least_m = gain / max(MAX_CODE - offset, 1)
    if min_range_m >= least_m:
        return ''
    return (
        f'float compressedDepth cannot hold depths under {least_m:.2f} m: their codes wrap, so '
        'they read as far or as nothing; send 16UC1 or raw depth'
    )


def decode_color(message: Any) -> Pixels:
    """Return a BGR image."""
    if hasattr(message, 'format'):
        return picture.decode_color_picture(memoryview(message.data))
    if message.encoding not in _CHANNELS_AND_CONVERSION:
        return _through_cv_bridge(message)
    channels, conversion = _CHANNELS_AND_CONVERSION[message.encoding]
    pixels = _view(message, np.dtype(np.uint8), channels)
    if channels == 2 and message.width % 2:
        raise InputError(f'{message.encoding} needs an even width, not {message.width}')
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _view(message: Any, dtype: np.dtype[Any], channels: int) -> Pixels:
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_size(width, height)
    pixel_bytes = dtype.itemsize * channels
    if step < width * pixel_bytes:
        raise InputError(f'step {step} is too small for {width} pixels of {message.encoding}')
    if len(message.data) < height * step:
        raise InputError(
            f'the data is short: {len(message.data)} bytes for {height} rows of {step}'
        )
    strides = (step, pixel_bytes, dtype.itemsize)
    return np.ndarray((height, width, channels), dtype, message.data, strides=strides)


def _decode_compressed_depth(format_text: str, data: memoryview) -> Pixels:
    encoding, separator, method = (part.strip() for part in format_text.partition(';'))
    is_plain_file = data[:8] == picture.PNG_SIGNATURE or data[:2] == picture.JPEG_SIGNATURE
    if is_plain_file and 'compressedDepth' not in format_text:
        return picture.decode_depth_png(data)
    if separator and encoding not in DEPTH_TYPES:
        raise InputError(f'format {format_text!r:.60} is not depth')
    codec = method.removeprefix('compressedDepth').strip() or 'png'
    if codec not in {'png', 'rvl'}:
        raise InputError(f'format {format_text!r:.60} is not compressedDepth png or rvl')
    payload = data[_COMPRESSED_DEPTH_HEADER.size :]
    codes = decode_rvl(payload) if codec == 'rvl' else picture.decode_depth_png(payload)
    if encoding != '32FC1':
        return codes  # for 16-bit images the header is uninitialised memory
    _, gain, offset = _COMPRESSED_DEPTH_HEADER.unpack_from(data)
    if not (0 < gain < math.inf and math.isfinite(offset)):
        raise InputError(f'the compressedDepth header is not usable: A={gain}, B={offset}')
    with np.errstate(divide='ignore', over='ignore'):
        metres = np.float32(gain) / (codes.astype(np.float32) - np.float32(offset))
    return np.where(codes == 0, np.float32('nan'), metres)


def _through_cv_bridge(message: Any) -> Pixels:
    check_size(message.width, message.height)
    try:
        from cv_bridge import CvBridge

        return np.asarray(CvBridge().imgmsg_to_cv2(message, 'bgr8'))
    # Beside its own error it raises TypeError, and AttributeError under the wrong NumPy.
    except Exception as error:
        raise InputError(
            f'colour encoding {message.encoding!r:.40} needs cv_bridge: {one_line(error)}'
        ) from error
