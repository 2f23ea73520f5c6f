"""Returns from where nothing is: dust, and the veil that trails from an edge."""

from __future__ import annotations

from typing import Any

import numpy as np

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.lidar import LidarSpec
from rcan_depth.demo.world.scene import Array
from sim.faults import Faults

_DUST_M = (0.25, 1.0)  # further off, a speck returns too little light
_BLOB_M = (0.01, 0.04)
_EDGE_M = 0.15
_NEIGHBOURS = ((0, 1), (1, 0))  # down and right
_VEIL_M = 1.5  # about the length of a lidar's pulse, beyond which two echoes do not mix


class Artefacts:
    """Adds them to one sensor's data, in place. When dust comes does not depend on the scene."""

    def __init__(self, faults: Faults, period_s: float, seed: np.random.SeedSequence) -> None:
        self._faults = faults
        self._period_s = period_s
        self._dust, self._veils = map(np.random.default_rng, seed.spawn(2))

    def add_to_depth(self, codes: Array, camera: Camera) -> bool:
        """Spoil a depth image, and return whether it has dust."""
        spec, random = camera.spec, self._dust
        if self._faults.veil_share:
            for pixels, veil in [self._veil_of(codes, spec.scale_m, *way) for way in _NEIGHBOURS]:
                codes.flat[pixels] = veil
        blobs = random.poisson(self._faults.blobs_hz * self._period_s)
        for _ in range(blobs):
            at_m = max(random.uniform(*_DUST_M), spec.min_range_m)
            side = max(1, round(random.uniform(*_BLOB_M) * camera.lens.fx / at_m))
            (row, column), code = random.integers(codes.shape), round(at_m / spec.scale_m)
            patch = codes[row : row + side, column : column + side]
            patch[(patch == 0) | (patch > code)] = code
        return bool(blobs)

    def add_to_scan(self, scan: Any, spec: LidarSpec) -> bool:
        """Spoil a LaserScan, and return whether it has dust."""
        ranges_m, random = scan.ranges, self._dust
        if self._faults.veil_share:
            echoes_m = np.where(ranges_m < spec.max_range_m, ranges_m, 0)
            beams, veil_m = self._veil_of(echoes_m[None], 1, 0, 1)
            ranges_m[beams] = veil_m
        specks = random.poisson(self._faults.false_beams_hz * self._period_s)
        for _ in range(specks):
            beam, at_m = int(random.random() * len(ranges_m)), random.uniform(*_DUST_M)
            if not 0 < ranges_m[beam] < at_m:
                ranges_m[beam] = at_m
        return bool(specks)

    def _veil_of(self, image: Array, unit_m: float, down: int, right: int) -> tuple[Array, Array]:
        """Pick some rays just beyond an edge, and return their indices and nearer readings."""
        flat, width, random = image.reshape(-1), image.shape[1], self._veils
        apart = down * width + right
        near, far = np.minimum(flat[:-apart], flat[apart:]), np.maximum(flat[:-apart], flat[apart:])
        # A slope or noise also parts neighbours, by more as the range grows.
        least = near // 8 + image.dtype.type(_EDGE_M / unit_m)
        edges = np.flatnonzero((far - near > least) & (near > 0))
        edges = edges[random.random(len(edges)) < self._faults.veil_share]
        edges = edges[edges % width + right < width]
        near, far = near[edges], far[edges]
        behind = random.random(len(edges)) * np.minimum(far - near, _VEIL_M / unit_m)
        return edges + apart * (flat[edges] == near), near + behind
