"""A lidar, a sonar and a point cloud. Each returns the fields of the message that it would send."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from rcan_depth.geometry import Mount, Pose
from rcan_depth.sim.camera import Camera
from rcan_depth.sim.rays import Frame, Hits, Rays
from rcan_depth.sim.scene import Array, Solid
from rcan_depth.sim.terrain import FLAT, Terrain

_ECHO_COSINE = 0.5  # sound glances off what it meets at a flatter angle
_FLOAT32 = 7  # in sensor_msgs/PointField


def header(stamp_ns: int, frame_id: str) -> SimpleNamespace:
    """Return the fields of a std_msgs/Header."""
    sec, nanosec = divmod(stamp_ns, 10**9)
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame_id)


@dataclass(frozen=True)
class LidarSpec:
    """A 2D lidar, and the habits of its driver."""

    beams: int = 360
    first_rad: float = -math.pi
    span_rad: float = math.tau  # negative for one that counts clockwise
    min_range_m: float = 0.12
    max_range_m: float = 12.0
    noise_m: float = 0.01
    dropout: float = 0.01
    no_return: float = math.inf
    states_min_range: bool = True  # else `range_min` is 0
    beam_jitter: int = 0  # the count changes by up to this from scan to scan


LIDARS = {
    'rplidar': LidarSpec(),
    'lds-01': LidarSpec(first_rad=0, max_range_m=3.5, no_return=0),
    'lds-02': LidarSpec(240, 0, no_return=math.nan, states_min_range=False, beam_jitter=8),
    'sick': LidarSpec(540, 0.75 * math.pi, -1.5 * math.pi, no_return=0, states_min_range=False),
}


class Lidar:
    """Takes each scan in an instant. `own` are parts of the robot, in the robot's frame."""

    def __init__(
        self, mount: Mount, spec: LidarSpec, seed: int = 0, own: Sequence[Solid] = ()
    ) -> None:
        self.mount = mount
        self.spec = spec
        self._own = [solid.convex for solid in own]
        self._random = np.random.default_rng(seed)

    def message(
        self, solids: Sequence[Solid], robot: Pose, terrain: Terrain = FLAT, nod_rad: float = 0.0
    ) -> SimpleNamespace:
        """Return a LaserScan."""
        spec, random = self.spec, self._random
        count = spec.beams + int(random.integers(-spec.beam_jitter, spec.beam_jitter + 1))
        step_rad = spec.span_rad / count
        bearings = spec.first_rad + step_rad * np.arange(count)[None]
        rays = Rays(np.cos(bearings), np.sin(bearings), 0)
        hits = _cast(rays, solids, terrain, terrain.stance(robot, nod_rad).carrying(self.mount))
        is_lost = random.random(bearings.shape) < hits.dropout + spec.dropout
        ranges_m = np.where(is_lost, np.inf, hits.depth_m)
        if self._own:
            own_m = rays.cast(self._own, Frame().carrying(self.mount)).depth_m
            ranges_m = np.minimum(ranges_m, own_m)
        ranges_m = ranges_m[0] + random.normal(0, spec.noise_m, count)
        returns = (ranges_m >= spec.min_range_m) & (ranges_m <= spec.max_range_m)
        return SimpleNamespace(
            header=header(0, 'lidar'),
            angle_min=float(spec.first_rad),
            angle_max=float(bearings[0, -1]),
            angle_increment=step_rad,
            time_increment=0.0,
            scan_time=0.1,
            range_min=spec.min_range_m * spec.states_min_range,
            range_max=spec.max_range_m,
            ranges=np.where(returns, ranges_m, spec.no_return).astype(np.float32),
            intensities=np.zeros(0, np.float32),
        )

    def covers(self, points: Array) -> Array:
        """Return which points, in its own frame, lie in its plane, range and span."""
        spec, places = self.spec, points[:, 0] + 1j * points[:, 1]
        swept = (np.angle(places) - spec.first_rad) * np.sign(spec.span_rad) % math.tau
        in_range = (abs(places) >= spec.min_range_m) & (abs(places) <= spec.max_range_m)
        return np.asarray(in_range & (swept <= abs(spec.span_rad)) & (abs(points[:, 2]) < 0.005))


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
        self, solids: Sequence[Solid], robot: Pose, terrain: Terrain = FLAT, nod_rad: float = 0.0
    ) -> SimpleNamespace:
        """Return a Range, with -Inf for too near and +Inf for no echo."""
        frame = terrain.stance(robot, nod_rad).carrying(self.mount)
        hits, (least_m, most_m) = _cast(self._rays, solids, terrain, frame), self._range_m
        echo_m = float(np.where(hits.facing > _ECHO_COSINE, hits.depth_m, np.inf).min())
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
        self._camera = camera

    def message(
        self, solids: Sequence[Solid], robot: Pose, terrain: Terrain = FLAT, nod_rad: float = 0.0
    ) -> SimpleNamespace:
        """Return a PointCloud2, padded to 16 bytes a point as PCL does."""
        codes = self._camera.frame(solids, robot, terrain, nod_rad)
        depth_m = np.where(codes > 0, codes * self._camera.spec.scale_m, np.nan)
        points = np.zeros((*codes.shape, 4), '<f4')
        points[..., :3] = np.moveaxis(self._camera.rays.directions * depth_m, 0, -1)
        return SimpleNamespace(
            header=header(0, 'cloud'),
            height=codes.shape[0],
            width=codes.shape[1],
            fields=[
                SimpleNamespace(name=name, offset=4 * n, datatype=_FLOAT32, count=1)
                for n, name in enumerate('xyz')
            ],
            is_bigendian=False,
            point_step=16,
            row_step=16 * codes.shape[1],
            data=points.view(np.uint8).ravel(),
            is_dense=False,
        )


def _cast(rays: Rays, solids: Sequence[Solid], terrain: Terrain, frame: Frame) -> Hits:
    return rays.cast([*terrain.pieces, *(solid.convex for solid in solids)], frame)
