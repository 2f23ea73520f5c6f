"""Models of 2D lidars, a sonar and point clouds. Each sensor returns the fields of its message."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.lidar import LidarSpec, cast_rays, header
from rcan_depth.demo.world.rays import Rays
from rcan_depth.demo.world.scene import Array, Solid
from rcan_depth.demo.world.terrain import FLAT, Terrain
from rcan_depth.geometry import Mount, Pose

_ECHO_COSINE = 0.5  # sound glances off what it meets at a flatter angle
_FLOAT32 = 7  # in sensor_msgs/PointField
LIDARS = {
    'rplidar': LidarSpec(),
    'lds-01': LidarSpec(first_rad=0, max_range_m=3.5, no_return=0, stamps_on_publishing=True),
    'lds-02': LidarSpec(
        240, 0, no_return=math.nan, states_min_range=False, beam_jitter=8, stamps_on_publishing=True
    ),
    'sick': LidarSpec(540, 0.75 * math.pi, -1.5 * math.pi, no_return=0, states_min_range=False),
}


class Sonar:
    """Hears the nearest echo from within a cone."""

    def __init__(
        self, mount: Mount, cone_rad: float = 0.5, range_m: tuple[float, float] = (0.03, 3.0)
    ) -> None:
        self.mount = mount
        self._cone_rad = cone_rad
        self._range_m = range_m
        off_axis = np.linspace(0, cone_rad / 2, 12)[:, None]
        around = np.linspace(0, math.tau, 32, endpoint=False)
        across = np.sin(off_axis) * np.exp(1j * around)
        self._rays = Rays(np.cos(off_axis), across.real, across.imag)

    def message(
        self,
        solids: Sequence[Solid],
        robot: Pose,
        terrain: Terrain = FLAT,
        body_pitch_rad: float = 0.0,
    ) -> SimpleNamespace:
        """Return a Range, with -Inf for too near and +Inf for no echo."""
        frame = terrain.stance(robot, body_pitch_rad).carrying(self.mount)
        hits, (least_m, most_m) = cast_rays(self._rays, solids, terrain, frame), self._range_m
        echoes = (hits.facing > _ECHO_COSINE) & (hits.dropout < 1)
        echo_m = float(np.where(echoes, hits.depth_m, np.inf).min())
        return SimpleNamespace(
            header=header(0, 'sonar'),
            radiation_type=0,
            field_of_view=self._cone_rad,
            min_range=least_m,
            max_range=most_m,
            range=-math.inf if echo_m < least_m else math.inf if echo_m > most_m else echo_m,
        )

    def covers(self, points: Array) -> Array:
        """Return which points, in its own frame, lie in its cone."""
        range_m = np.linalg.norm(points, axis=1)
        in_cone = points[:, 0] >= range_m * math.cos(self._cone_rad / 2)
        return np.asarray(in_cone & (range_m <= self._range_m[1]))


class Cloud:
    """A depth camera whose driver sends points: x forward, y left and z up, and NaN for holes."""

    def __init__(self, camera: Camera) -> None:
        self.mount = camera.mount
        self.covers = camera.covers
        self.camera = camera

    def message(
        self,
        solids: Sequence[Solid],
        robot: Pose,
        terrain: Terrain = FLAT,
        body_pitch_rad: float = 0.0,
    ) -> SimpleNamespace:
        """Return a PointCloud2."""
        return self.points(self.camera.frame(solids, robot, terrain, body_pitch_rad))

    def points(self, codes: Array) -> SimpleNamespace:
        """Turn a depth image into a PointCloud2."""
        depth_m = np.where(codes > 0, codes * self.camera.spec.scale_m, np.nan)
        return _cloud(self.camera.rays.directions * depth_m)


class Lidar3d:
    """Has 16 rings within 15° of its plane, or a non-repeating pattern from -7° to 52°."""

    def __init__(self, mount: Mount, seed: int = 0, *, has_rings: bool = True) -> None:
        self.mount = mount
        self._span_deg = (-15, 15) if has_rings else (-7, 52)
        self._random = np.random.default_rng(seed)
        self._rings = None
        if has_rings:
            self._rings = _rays(np.linspace(-15, 15, 16)[:, None], np.arange(0, 360, 0.4))

    def message(
        self,
        solids: Sequence[Solid],
        robot: Pose,
        terrain: Terrain = FLAT,
        body_pitch_rad: float = 0.0,
    ) -> SimpleNamespace:
        """Return a PointCloud2 that is taken in an instant, with 2 cm of noise in range."""
        random, shape = self._random, (1, 20_000)
        rays = self._rings or _rays(
            random.uniform(*self._span_deg, shape), random.uniform(0, 360, shape)
        )
        hits = cast_rays(
            rays, solids, terrain, terrain.stance(robot, body_pitch_rad).carrying(self.mount)
        )
        returns = (hits.depth_m < 40) & (random.random(hits.depth_m.shape) >= hits.dropout)
        ranges_m = np.where(returns, hits.depth_m + random.normal(0, 0.02, returns.shape), np.nan)
        return _cloud(rays.directions * ranges_m)

    def covers(self, points: Array) -> Array:
        """Return which points, in its own frame, lie within its elevations."""
        elevations_deg = np.degrees(np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1])))
        return np.asarray(
            (elevations_deg >= self._span_deg[0]) & (elevations_deg <= self._span_deg[1])
        )


def _rays(elevations_deg: Array, bearings_deg: Array) -> Rays:
    up, around = np.radians(elevations_deg), np.radians(bearings_deg)
    return Rays(np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up))


def _cloud(coordinates: Array) -> SimpleNamespace:
    """Pack points, indexed [axis, row, column], into 16 bytes each as PCL does."""
    points = np.zeros((*coordinates.shape[1:], 4), '<f4')
    points[..., :3] = np.moveaxis(coordinates, 0, -1)
    return SimpleNamespace(
        header=header(0, 'cloud'),
        height=points.shape[0],
        width=points.shape[1],
        fields=[
            SimpleNamespace(name=name, offset=4 * n, datatype=_FLOAT32, count=1)
            for n, name in enumerate('xyz')
        ],
        is_bigendian=False,
        point_step=16,
        row_step=16 * points.shape[1],
        data=points.view(np.uint8).ravel(),
        is_dense=False,
    )
