"""Zstandard through the system's library, since rosdep has no key for a Python binding."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

_library = ctypes.CDLL('libzstd.so.1')
_BUFFERS: list[Any] = [ctypes.c_void_p, ctypes.c_size_t] * 2
for _function, _arguments in (
    (_library.ZSTD_compressBound, [ctypes.c_size_t]),
    (_library.ZSTD_compress, [*_BUFFERS, ctypes.c_int]),
    (_library.ZSTD_decompress, _BUFFERS),
    (_library.ZSTD_getFrameContentSize, _BUFFERS[:2]),
):
    _function.argtypes, _function.restype = _arguments, ctypes.c_size_t


def compress(data: bytes, level: int) -> bytes:
    """Make one frame. Levels under 1 trade size for speed."""
    return _fill('ZSTD_compress', _library.ZSTD_compressBound(len(data)), data, level)


def decompress(frame: bytes) -> bytes:
    """Undo `compress`."""
    return _fill('ZSTD_decompress', _library.ZSTD_getFrameContentSize(frame, len(frame)), frame)


def _fill(function: str, room: int, source: bytes, *level: int) -> bytes:
    target = np.empty(room, np.uint8)
    size = getattr(_library, function)(target.ctypes.data, room, source, len(source), *level)
    if size > room:  # an error's code counts down from the largest size
        raise MemoryError(f'{function} failed')
    return target[:size].tobytes()
