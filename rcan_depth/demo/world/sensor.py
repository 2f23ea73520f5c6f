"""The noise model of a depth camera, which turns true depth into measured depth."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from rcan_depth.demo.world.rays import Hits
from rcan_depth.demo.world.scene import Array

Model = Literal['clean', 'active stereo', 'structured light']
MODELS: tuple[Model, ...] = ('clean', 'active stereo', 'structured light')

_LAST_CODE = 65534
_GRAZING_COSINE = 0.1
_GHOSTS_PER_FRAME = 1.0
_GHOST_CM2 = (0.2, 2.5)
_FALSE_FAR_SHARE = 0.03
_DISPARITY_STEP_PX = 0.125


@dataclass(frozen=True)
class SensorSpec:
    """A depth camera's physics."""

    model: Model = 'active stereo'
    min_range_m: float = 0.1
    max_range_m: float = 10.0
    baseline_m: float = 0.05
    disparity_noise_px: float = 0.08
    scale_m: float = 0.001
    # Scale the noise as for an imager this wide, so that a small image has realistic depth noise.
    imager_width: int = 0


class Sensor:
    """Turns true planar depth into 16-bit codes, with 0 for no return."""

    def __init__(
        self, spec: SensorSpec, focal_px: float, shape: tuple[int, int], seed: int
    ) -> None:
        self._spec = spec
        self._focal_px = focal_px
        self._shape = shape
        self._imager_px = shape[1] / (spec.imager_width or shape[1])
        self._random = np.random.default_rng(seed)
        # Drawing new random numbers would dominate the frame time, so frames reuse slices of these.
        size = 3 * shape[0] * shape[1]
        self._normal = self._random.standard_normal(size, np.float32)
        self._uniform = self._random.random(size, np.float32)

    def measure(self, hits: Hits) -> Array:
        """Measure what each pixel's ray met."""
        spec = self._spec
        if spec.model == 'clean':
            depth_m, returns = hits.depth_m, hits.depth_m >= spec.min_range_m
            if hits.dropout.size > 1:
                returns &= hits.dropout < 1
        else:
            depth_m, returns = self._triangulate(hits.depth_m, hits.facing, hits.dropout)
        limit_m = min(spec.max_range_m, _LAST_CODE * spec.scale_m)
        codes = np.rint(np.minimum(depth_m, limit_m) / np.float32(spec.scale_m)).astype(np.uint16)
        return np.where(returns & (depth_m <= limit_m), codes, np.uint16(0))

    def _triangulate(self, true_m: Array, facing: Array, dropout: Array) -> tuple[Array, Array]:
        spec, is_stereo = self._spec, self._spec.model == 'active stereo'
        gain = np.float32(self._focal_px * spec.baseline_m)
        disparity = gain / true_m
        dropout = np.maximum(dropout, 1 - facing / _GRAZING_COSINE) + (0.01 if is_stereo else 0.05)
        too_near = true_m < spec.min_range_m
        returns = ~too_near & ~_occluded(disparity)
        # An error in disparity is one in depth that grows with the square of the distance.
        noise_px = spec.disparity_noise_px * self._imager_px
        disparity += self._window(self._normal) * np.float32(noise_px)
        lost = self._window(self._uniform) < dropout
        if not is_stereo:
            step_px = _DISPARITY_STEP_PX * self._imager_px
            disparity = _blocky(np.rint(disparity / step_px) * step_px)
            lost = _blocky(lost)
        depth_m, returns = gain / disparity.clip(1e-6), returns & ~lost
        if is_stereo:
            if too_near.any():
                false_far = too_near & _blocky(self._window(self._uniform) < _FALSE_FAR_SHARE)
                depth_m[false_far] = 1 + 9 * _blocky(self._window(self._uniform).copy())[false_far]
                returns |= false_far
            self._add_ghosts(depth_m, returns)
        return depth_m, returns

    def _add_ghosts(self, depth_m: Array, returns: Array) -> None:
        for _ in range(self._random.poisson(_GHOSTS_PER_FRAME)):
            at_m = max(self._spec.min_range_m, 0.25) + self._random.uniform(0, 0.25)
            side_m = math.sqrt(self._random.uniform(*_GHOST_CM2)) / 100
            side = max(1, int(side_m * self._focal_px / at_m))
            row, column = self._random.integers(self._shape)
            patch = np.s_[row : row + side, column : column + side]
            depth_m[patch], returns[patch] = at_m, True

    def _window(self, pool: Array) -> Array:
        size = self._shape[0] * self._shape[1]
        start = self._random.integers(len(pool) - size)
        return pool[start : start + size].reshape(self._shape)


def _occluded(disparity: Array) -> Array:
    """Find what the right imager cannot see: beyond its left edge, or behind something nearer."""
    column_there = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    least_to_the_right = np.minimum.accumulate(cv2.flip(column_there, 1), axis=1)[:, ::-1]
    return np.asarray((column_there < 0) | (least_to_the_right < column_there - 0.5))


def _blocky(image: Array) -> Array:
    """Copy the first pixel of each 2x2 block to the whole block, in place."""
    image[::2, 1::2] = image[::2, :-1:2]
    image[1::2] = image[:-1:2]
    return image
