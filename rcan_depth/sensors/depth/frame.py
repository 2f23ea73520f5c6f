"""A depth frame, and the camera that took it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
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


def quarter_turns(roll_deg: float) -> int:
    """Return how many quarter turns clockwise bring a rolled camera's image nearest to upright."""
    return round(roll_deg / 90) % 4


def turned(image: Pixels, turns: int) -> Pixels:
    """Turn an image clockwise by quarters."""
    return np.ascontiguousarray(np.rot90(image, -turns))


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """Planar depth as uint16 or float32 codes, usually a view of the message."""

    codes: Pixels
    scale_m: float
    max_code_is_clear: bool = False
    turns: int = 0  # quarters by which it has been turned clockwise since it was sent

    def __post_init__(self) -> None:
        if self.codes.shape[1] < 3:
            raise InputError(f'a width of {self.codes.shape[1]} cannot be cut into three zones')

    @property
    def is_float(self) -> bool:
        """Whether the codes are floats, and may so hold NaN and ±Inf."""
        return bool(self.codes.dtype == np.float32)

    def turned(self, turns: int) -> DepthFrame:
        """Turn it clockwise by quarters."""
        if not turns % 4:
            return self
        return replace(self, codes=turned(self.codes, turns), turns=(self.turns + turns) % 4)

    def as_uint16(self) -> DepthFrame:
        """Return the frame in 16 bits. Too close becomes the least code, and clear the greatest."""
        if not self.is_float:
            return self
        with np.errstate(invalid='ignore', over='ignore'):
            millimetres = self.codes * np.float32(self.scale_m * 1000 * (1 + 2**-22))
            millimetres = np.clip(millimetres, 1, MAX_CODE - 1)
            measured = (self.codes > 0) | (self.codes == -np.inf)
            codes = np.where(measured, millimetres.astype(np.uint16), np.uint16(0))
        codes[self.codes == MAX_CODE] = MAX_CODE
        return replace(self, codes=codes, scale_m=0.001)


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
        """Read a ROS 1 or ROS 2 CameraInfo: K, or P without it, then the crop and the binning."""
        k, p = (info.k, info.p) if hasattr(info, 'k') else (info.K, info.P)
        lens = (k[0], k[4], k[2], k[5]) if k[0] else (p[0], p[5], p[2], p[6])
        camera = cls(int(info.width), int(info.height), *map(float, lens)).checked()
        left, top = int(info.roi.x_offset), int(info.roi.y_offset)
        width, height = int(info.roi.width), int(info.roi.height)
        # Some drivers give the size that is left, and have moved the centre already.
        if 0 < width <= camera.width - left and 0 < height <= camera.height - top:
            camera = cls(width, height, camera.fx, camera.fy, camera.cx - left, camera.cy - top)
        across, down = max(int(info.binning_x), 1), max(int(info.binning_y), 1)
        return camera.resized(max(camera.width // across, 1), max(camera.height // down, 1))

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

    def turned(self, turns: int) -> Intrinsics:
        """Describe the image after it is turned clockwise by quarters."""
        if not turns % 4:
            return self
        cx = self.height - 1 - self.cy
        return Intrinsics(self.height, self.width, self.fy, self.fx, cx, self.cx).turned(turns - 1)

    @property
    def fov_rad(self) -> float:
        """The horizontal view, taken as twice its wider half."""
        return 2 * math.atan(max(self.cx + 0.5, self.width - 0.5 - self.cx) / self.fx)
