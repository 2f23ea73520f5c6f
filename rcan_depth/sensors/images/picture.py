"""Decodes PNG and JPEG files, reading their size first."""

from __future__ import annotations

import struct

import cv2
import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.sensors.depth.frame import Pixels, check_size

PNG_SIGNATURE = b'\x89PNG\r\n\x1a\n'
JPEG_SIGNATURE = b'\xff\xd8'
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_JPEG_SEGMENTS = 1000


def decode_depth_png(data: memoryview) -> Pixels:
    """Decode a 16-bit greyscale PNG."""
    if data[:2] == JPEG_SIGNATURE:
        raise InputError('JPEG cannot carry depth; use raw images or compressedDepth')
    image = _decode(data, cv2.IMREAD_UNCHANGED)
    if image.dtype != np.uint16 or image.ndim != 2:
        raise InputError('the PNG is not 16-bit greyscale, so it is not depth')
    return image


def decode_color_picture(data: memoryview) -> Pixels:
    """Decode a picture to BGR."""
    return _decode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)


def _decode(data: memoryview, flags: int) -> Pixels:
    try:
        check_size(*_size(data))
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except (struct.error, cv2.error):
        image = None
    if image is None:
        raise InputError('the compressed image is damaged or cut short')
    return image


def _size(data: memoryview) -> tuple[int, ...]:
    if data[:8] == PNG_SIGNATURE:
        return struct.unpack_from('>II', data, 16)
    if data[:2] == JPEG_SIGNATURE:
        at = 2
        for _ in range(_MAX_JPEG_SEGMENTS):
            marker, length = struct.unpack_from('>xBH', data, at)
            if marker in _JPEG_FRAME_MARKERS:
                return struct.unpack_from('>HH', data, at + 5)[::-1]
            at += 1 if marker == 0xFF else 2 + length
    raise InputError('the compressed image is ' + ('neither PNG nor JPEG' if data else 'empty'))
