"""A depth frame, and the camera that took it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcan_depth.errors import InputError

MAX_CODE = 65535
MAX_PIXELS = 32_000_000
Pixels = NDArray[Any]


def check_size(width: int, height: int) -> None:
    """Refuse an image that is empty or too large, before any memory is spent on it."""
    if width < 1 or height < 1:
        raise InputError(f'the image is empty ({width}x{height})')
    if width * height > MAX_PIXELS:
        raise InputError(f'{width}x{height} is above the limit of 32 megapixels')


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """Planar depth as uint16 or float32 codes, usually a view of the message."""

    codes: Pixels
    scale_m: float
    max_code_is_clear: bool = False

    def __post_init__(self) -> None:
        if self.codes.shape[1] < 3:
            raise InputError(f'a width of {self.codes.shape[1]} cannot be cut into three zones')

    @property
    def is_float(self) -> bool:
        """Whether the codes are floats, and may so hold NaN and ±Inf."""
        return bool(self.codes.dtype == np.float32)

    def as_uint16(self) -> DepthFrame:
        """Return the frame in 16 bits. Too close becomes the least code, and clear the greatest."""
        if not self.is_float:
            return self
        with np.errstate(invalid='ignore', over='ignore'):
            millimetres = self.codes * np.float32(self.scale_m * 1000 * (1 + 2**-22))
            millimetres = np.clip(millimetres, 1, MAX_CODE - 1)
            measured = (self.codes > 0) | (self.codes == -np.inf)
            codes = millimetres.astype(np.uint16) * measured
        codes[self.codes == MAX_CODE] = MAX_CODE
        return DepthFrame(codes, 0.001, self.max_code_is_clear)


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_fov(cls, width: int, height: int, fov_deg: float) -> Intrinsics:
        """Assume square pixels and a centred lens."""
        focal = width / 2 / math.tan(math.radians(fov_deg) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def from_message(cls, info: Any) -> Intrinsics:
        """Read a ROS 1 or ROS 2 CameraInfo."""
        k = [float(value) for value in (info.k if hasattr(info, 'k') else info.K)]
        return cls(int(info.width), int(info.height), k[0], k[4], k[2], k[5]).checked()

    def checked(self) -> Intrinsics:
        """Refuse what no depth camera has, such as the zeros of an uncalibrated one."""
        size = max(self.width, self.height)
        if not (
            0 < self.cx < self.width
            and 0 < self.cy < self.height
            and all(size / 12 < focal < size * 50 for focal in (self.fx, self.fy))
        ):
            raise InputError(f'camera_info is not a usable calibration: {self}')
        return self

    def resized(self, width: int, height: int) -> Intrinsics:
        """Describe the same view at another resolution, as after decimation."""
        if (width, height) == (self.width, self.height):
            return self
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Intrinsics(width, height, self.fx * across, self.fy * down, cx, cy)

    @property
    def fov_rad(self) -> float:
        """The horizontal view, taken as twice its wider half."""
        return 2 * math.atan(max(self.cx + 0.5, self.width - 0.5 - self.cx) / self.fx)
