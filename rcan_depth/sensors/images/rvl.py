"""Decodes RVL, the run-length and variable-length codec of compressedDepth."""

from __future__ import annotations

import struct

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.sensors.depth.frame import Pixels, check_size

_MAX_NIBBLES = 9  # 27 bits count the largest image allowed
_MAX_BYTES_PER_PIXEL = 5


def decode_rvl(payload: memoryview) -> Pixels:
    """Return the 16-bit image, checking every count against what is left."""
    if len(payload) < 12 or len(payload) % 4:
        raise InputError('the RVL data is cut short')
    width, height = struct.unpack_from('<II', payload)
    check_size(width, height)
    size = width * height
    numbers = _numbers(payload[8 : 16 + size * _MAX_BYTES_PER_PIXEL // 4 * 4])

    heads = []
    at = filled = 0
    while filled < size and at + 2 <= len(numbers):
        heads.append(at)
        values = numbers.item(at + 1)
        filled += numbers.item(at) + values
        at += 2 + values
    if filled != size or at > len(numbers):
        raise InputError(f'the RVL data does not hold {width}x{height} pixels')

    counts = (np.array(heads)[:, None] + np.arange(2)).ravel()
    zigzag = np.delete(numbers[:at], counts)
    has_value = np.repeat(np.tile([False, True], len(heads)), numbers[counts])
    image = np.zeros(size, np.uint16)
    image[has_value] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1)).astype(np.uint16)
    return image.reshape(height, width)


def _numbers(words: memoryview) -> Pixels:
    octets = np.frombuffer(words, '<u4').astype('>u4').view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if lengths.max(initial=0) > _MAX_NIBBLES:
        raise InputError('the RVL data holds a number that is too long')
    numbers = nibbles[ends].astype(np.int32)
    longer = np.flatnonzero(lengths > 1)
    for back in range(1, _MAX_NIBBLES):
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
        longer = longer[lengths[longer] > back + 1]
    return numbers
