"""A simulated 2D lidar, which returns the fields of a LaserScan message."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.demo.world.base import STEP_S
from rcan_depth.demo.world.rays import Frame, Hits, Rays, cast_from_origins
from rcan_depth.demo.world.scene import Array, Solid
from rcan_depth.demo.world.terrain import FLAT, Terrain
from rcan_depth.geometry import Mount, Pose


def header(stamp_ns: int, frame_id: str) -> SimpleNamespace:
    """Return the fields of a std_msgs/Header."""
    sec, nanosec = divmod(stamp_ns, 10**9)
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame_id)


@dataclass(frozen=True)
class LidarSpec:
    """The properties of a 2D lidar, and the conventions of its driver."""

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
    stamps_on_publishing: bool = False  # else at the first beam


class Sweep(NamedTuple):
    """The robot's motion during a lidar scan that has just ended."""

    poses: Sequence[Pose]  # at each step
    turn_s: float
    duration_s: float  # less than a turn for a lidar that does not see all round

    @property
    def middle(self) -> Pose:
        """Where the robot was about halfway through."""
        return self.poses[max(len(self.poses) - 1 - round(self.duration_s / 2 / STEP_S), 0)]

    def rays(self, frame: Frame, directions: Array) -> tuple[Array, Array]:
        """Return each beam's origin and direction in the world, given the frame at `middle`."""
        count, middle = directions.shape[1], self.middle
        steps = np.arange(1 - len(self.poses), 1)
        at = (np.arange(count) / count - 1) * self.duration_s / STEP_S
        places = np.interp(at, steps, [pose.place for pose in self.poses])
        headings_rad = np.interp(at, steps, [pose.heading_rad for pose in self.poses])
        turns = np.exp(1j * (headings_rad - middle.heading_rad))
        eyes = places + (complex(*frame.origin[:2]) - middle.place) * turns
        x, y, z = frame.axes @ directions
        ways = (x + 1j * y) * turns
        origins = np.array([eyes.real, eyes.imag, np.full(count, frame.origin[2])])
        return origins, np.array([ways.real, ways.imag, z])


class Lidar:
    """A 2D lidar. `own` lists parts of the robot that it can see, in the robot's frame."""

    def __init__(
        self, mount: Mount, spec: LidarSpec, seed: int = 0, own: Sequence[Solid] = ()
    ) -> None:
        self.mount = mount
        self.spec = spec
        self._own = [solid.convex for solid in own]
        self._random = np.random.default_rng(seed)
        self._fans: dict[int, tuple[Rays, Array | float]] = {}

    def message(
        self,
        solids: Sequence[Solid],
        robot: Pose,
        terrain: Terrain = FLAT,
        body_pitch_rad: float = 0.0,
        sweep: Sweep | None = None,
    ) -> SimpleNamespace:
        """Return a LaserScan. With a `sweep`, each beam is cast from the pose at its own time."""
        spec, random = self.spec, self._random
        count = spec.beams + int(random.integers(-spec.beam_jitter, spec.beam_jitter + 1))
        step_rad, (rays, own_m) = spec.span_rad / count, self._fan(count)
        frame = terrain.stance(robot, body_pitch_rad).carrying(self.mount)
        if sweep:
            everything = [*terrain.pieces, *(solid.convex for solid in solids)]
            depth_m, dropout = cast_from_origins(
                everything, *sweep.rays(frame, rays.directions[:, 0])
            )
        else:
            hits = cast_rays(rays, solids, terrain, frame)
            depth_m, dropout = hits.depth_m, hits.dropout
        is_lost = random.random((1, count)) < dropout + spec.dropout
        ranges_m = np.minimum(np.where(is_lost, np.inf, depth_m), own_m)
        ranges_m = ranges_m[0] + random.normal(0, spec.noise_m, count)
        returns = (ranges_m >= spec.min_range_m) & (ranges_m <= spec.max_range_m)
        return SimpleNamespace(
            header=header(0, 'lidar'),
            angle_min=float(spec.first_rad),
            angle_max=float(spec.first_rad + step_rad * (count - 1)),
            angle_increment=step_rad,
            time_increment=sweep.duration_s / count if sweep else 0.0,
            scan_time=sweep.turn_s if sweep else 0.1,
            range_min=spec.min_range_m if spec.states_min_range else 0.0,
            range_max=spec.max_range_m,
            ranges=np.where(returns, ranges_m, spec.no_return).astype(np.float32),
            intensities=np.zeros(0, np.float32),
        )

    def covers(self, points: Array) -> Array:
        """Return which points, in its own frame, lie in its plane, range and span."""
        spec, places = self.spec, points[:, 0] + 1j * points[:, 1]
        in_range = (abs(places) >= spec.min_range_m) & (abs(places) <= spec.max_range_m)
        in_span = self.share_of_span(places) <= 1
        return np.asarray(in_range & in_span & (abs(points[:, 2]) < 0.005))

    def share_of_span(self, places: Array | complex) -> Any:
        """Return the fraction of a scan after which the beam reaches each sensor-frame point."""
        spec = self.spec
        swept_rad = (np.angle(places) - spec.first_rad) * np.sign(spec.span_rad) % math.tau
        return swept_rad / abs(spec.span_rad)

    def _fan(self, count: int) -> tuple[Rays, Array | float]:
        """Return `count` beams, and the range at which each hits the robot itself."""
        if count not in self._fans:
            bearings = self.spec.first_rad + self.spec.span_rad / count * np.arange(count)[None]
            rays, frame = Rays(np.cos(bearings), np.sin(bearings), 0), Frame().carrying(self.mount)
            self._fans[count] = rays, rays.cast(self._own, frame).depth_m if self._own else math.inf
        return self._fans[count]


def cast_rays(rays: Rays, solids: Sequence[Solid], terrain: Terrain, frame: Frame) -> Hits:
    """Cast rays at both the ground and the solids."""
    return rays.cast([*terrain.pieces, *(solid.convex for solid in solids)], frame)
