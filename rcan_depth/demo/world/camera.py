"""A ray-cast RGB-D camera on the robot."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcan_depth.demo.world.rays import Frame, Hits, Rays, Window
from rcan_depth.demo.world.scene import Array, Convex, Solid
from rcan_depth.demo.world.sensor import Sensor, SensorSpec
from rcan_depth.demo.world.terrain import FLAT, Terrain
from rcan_depth.geometry import Mount, Pose

_TILE_M = 0.5
_CLIP_M = 0.001
# The corner indices at both ends of the twelve edges of a bounding box.
_FROM, _TO = [0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3], [1, 2, 3, 0, 5, 6, 7, 4, 4, 5, 6, 7]


class Lens(NamedTuple):
    """Pinhole camera intrinsics, in pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def of(cls, width: int, height: int, fov_deg: float = 87.0) -> Lens:
        """Make centred intrinsics with square pixels, from the horizontal field of view."""
        focal = width / (2 * math.tan(math.radians(fov_deg / 2)))
        return cls(width, height, focal, focal, width / 2 - 0.5, height / 2 - 0.5)


class Camera:
    """Renders depth and colour images of solids, from a robot's pose."""

    def __init__(self, lens: Lens, mount: Mount, spec: SensorSpec, seed: int = 0) -> None:
        self.lens = lens
        self.mount = mount
        self.spec = spec
        self._last: tuple[object, Hits] | None = None
        self._sensor = Sensor(spec, lens.fx, (lens.height, lens.width), seed)
        left = (lens.cx - np.arange(lens.width)) / lens.fx
        self.rays = Rays(1, left, (lens.cy - np.arange(lens.height)[:, None]) / lens.fy)

    def frame(
        self,
        solids: Sequence[Solid],
        robot: Pose,
        terrain: Terrain = FLAT,
        body_pitch_rad: float = 0.0,
    ) -> Array:
        """Return the depth image that the camera sends."""
        return self.depth(self.cast(solids, robot, terrain, body_pitch_rad))

    def cast(
        self,
        solids: Sequence[Solid],
        robot: Pose,
        terrain: Terrain = FLAT,
        body_pitch_rad: float = 0.0,
    ) -> Hits:
        """Cast every pixel's ray, unless nothing has moved since the last time."""
        scene = (robot, body_pitch_rad, terrain, *solids)
        if not self._last or self._last[0] != scene:
            frame = terrain.stance(robot, body_pitch_rad).carrying(self.mount)
            everything = [*terrain.pieces, *(solid.convex for solid in solids)]
            self._last = scene, self.rays.cast(everything, frame, self._windows(everything, frame))
        return self._last[1]

    def depth(self, hits: Hits) -> Array:
        """Return the view as the sensor measures it."""
        return self._sensor.measure(hits)

    def color(self, hits: Hits) -> Array:
        """Return the view in BGR, with a tiled floor so that motion shows."""
        palette = np.array([solid.finish.bgr for solid in hits.solids], np.float32)
        origin, axes = (part[:2].astype(np.float32) for part in hits.frame)
        across = np.tensordot(axes, self.rays.directions, 1) * np.minimum(hits.depth_m, 100)
        tiles = np.floor((origin[:, None, None] + across) / _TILE_M).astype(np.int32)
        is_dark_tile = (tiles[0] + tiles[1]) & 1
        is_floor = hits.by_ray(np.arange(len(palette)) == 0)
        light = np.where(is_floor, np.where(is_dark_tile, 0.75, 1), 0.55 + 0.45 * hits.facing)
        shaded = hits.by_ray(palette) * light.astype(np.float32)[..., None]
        return np.asarray(shaded, np.uint8)

    def covers(self, points: Array) -> Array:
        """Return which points, in the camera's frame, both imagers see beyond the minimum range."""
        lens, depth_m = self.lens, points[:, 0].clip(_CLIP_M)
        column, row = self._pixel(points / depth_m[:, None])
        shift = 0 if self.spec.model == 'clean' else lens.fx * self.spec.baseline_m / depth_m
        in_image = (column >= shift) & (column <= lens.width - 1)
        in_image &= (row >= 0) & (row <= lens.height - 1)
        return np.asarray(in_image & (depth_m >= self.spec.min_range_m))

    def _pixel(self, rays: Array) -> tuple[Array, Array]:
        lens = self.lens
        return lens.cx - lens.fx * rays[..., 1], lens.cy - lens.fy * rays[..., 2]

    def _windows(self, solids: Sequence[Convex], frame: Frame) -> list[Window | None]:
        """Find the part of the image that each solid's bounds can cover."""
        corners = (np.array([solid.bounds for solid in solids]) - frame.origin) @ frame.axes
        start, way = corners[:, _FROM], corners[:, _TO] - corners[:, _FROM]
        with np.errstate(divide='ignore', invalid='ignore'):
            # What is behind the camera is cut off, which leaves new corners on the edges.
            cut = (_CLIP_M - start[..., :1]) / way[..., :1]
            points = np.hstack([corners, start + cut * way])
            counts = np.hstack([corners[..., 0] >= _CLIP_M, abs(cut[..., 0] - 0.5) <= 0.5])
            pixels = np.array(self._pixel(points / points[..., :1]))
        size = [[self.lens.width], [self.lens.height]]
        low = np.ceil(np.where(counts, pixels, np.inf).min(axis=2)).clip(0, size)
        high = np.ceil(np.where(counts, pixels, -np.inf).max(axis=2)).clip(0, size)
        return [
            (slice(top, bottom), slice(left, right)) if top < bottom and left < right else None
            for left, top, right, bottom in np.vstack([low, high]).astype(int).T.tolist()
        ]
