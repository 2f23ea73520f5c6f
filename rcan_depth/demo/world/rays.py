"""3D coordinate frames, and ray casting against convex solids."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from rcan_depth.demo.world.scene import Array, Convex
from rcan_depth.geometry import Mount

Window = tuple[slice, slice]
EVERY_RAY = (slice(None), slice(None))


def rotation(yaw_rad: float, pitch_rad: float, roll_rad: float) -> Array:
    """Return the axes of a frame that is turned left, then nose down, then right side down."""
    cy, cp, cr = math.cos(yaw_rad), math.cos(pitch_rad), math.cos(roll_rad)
    sy, sp, sr = math.sin(yaw_rad), math.sin(pitch_rad), math.sin(roll_rad)
    return np.array(
        [
            (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
            (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
            (-sp, cp * sr, cp * cr),
        ]
    )


class Frame(NamedTuple):
    """A 3D frame. The columns of `axes` point forward, left and up."""

    origin: Array = np.zeros(3)
    axes: Array = np.eye(3)

    def carrying(self, mount: Mount) -> Frame:
        """Return the frame of a sensor on this body."""
        turned = rotation(*map(math.radians, (mount.yaw_deg, mount.pitch_deg, mount.roll_deg)))
        offset = self.axes @ (mount.x_m, mount.y_m, mount.height_m)
        return Frame(self.origin + offset, self.axes @ turned)


@dataclass(frozen=True, eq=False)
class Hits:
    """What each ray hit. Everything except the depth is computed on demand."""

    depth_m: Array  # in lengths of the ray; +Inf where it met nothing
    solids: Sequence[Convex]
    frame: Frame
    _plane: Array  # index into all of the solids' planes
    _offsets_m: Array  # of each plane, from the sensor
    _lengths: Array

    @cached_property
    def facing(self) -> Array:
        """The cosine of the angle of incidence."""
        return np.asarray(self._offsets_m.take(self._plane) / (self.depth_m * self._lengths))

    @cached_property
    def dropout(self) -> Array:
        """The probability that each ray gives no return. See `dropout_of`."""
        return dropout_of(self.solids, self.by_ray, self.depth_m)

    def by_ray(self, values: Array) -> Array:
        """Turn a value for each solid into one for each ray."""
        counts = [len(solid.planes) for solid in self.solids]
        return values.repeat(counts, axis=0).take(self._plane, axis=0)


def dropout_of(solids: Sequence[Convex], by_ray: Callable[[Array], Array], depth_m: Array) -> Array:
    """Return each ray's probability of no return, or a single 0 if no solid has dropout."""
    finishes = [solid.finish for solid in solids]
    if not any(finish.dropout or finish.holes_within_m for finish in finishes):
        return np.zeros(1, np.float32)
    shares = by_ray(np.array([finish.dropout for finish in finishes], np.float32))
    if any(holes_m := [finish.holes_within_m for finish in finishes]):
        shares[depth_m < by_ray(np.array(holes_m))] = 1
    return shares


class Rays:
    """Directions in a sensor's own frame, indexed [axis, row, column]."""

    def __init__(self, forward: Array | float, left: Array, up: Array | float) -> None:
        self.directions = np.array(np.broadcast_arrays(forward, left, up), np.float32)
        self._lengths = np.linalg.norm(self.directions, axis=0)

    def cast(
        self, solids: Sequence[Convex], frame: Frame, windows: Sequence[Window | None] = ()
    ) -> Hits:
        """Find each ray's first hit. A solid is tried only within its window, if it has one.

        This works in inverse depth, called nearness, which for a plane is linear in the ray's
        direction. A ray enters a solid when it has crossed all planes that face the sensor. It
        leaves when it crosses any other plane.
        """
        counts = [len(solid.planes) for solid in solids]
        planes = np.concatenate([solid.planes for solid in solids])
        offsets_m = planes[:, 3] - planes[:, :3] @ frame.origin
        offsets_m[abs(offsets_m) < 1e-9] = -1e-9
        # Within each solid, the planes that face the sensor come first.
        order = np.lexsort((offsets_m, np.repeat(np.arange(len(solids)), counts)))
        planes, offsets_m = planes[order], offsets_m[order]
        gains = (planes[:, :3] @ frame.axes / offsets_m[:, None]).astype(np.float32)
        starts = [0, *accumulate(counts[:-1])]
        fronts = np.add.reduceat(offsets_m < 0, starts, dtype=int).tolist()

        nearness = np.zeros(self._lengths.shape, np.float32)
        plane = np.zeros(self._lengths.shape, np.uint16)
        windows = windows or [EVERY_RAY] * len(solids)
        for start, count, front, window in zip(starts, counts, fronts, windows, strict=True):
            if not (window and front):
                continue
            best = nearness[window]
            rays = self.directions[:, window[0], window[1]].reshape(3, -1)
            met = np.dot(gains[start : start + count], rays).reshape(count, *best.shape)
            enter = np.minimum.reduce(met[:front]) if front > 1 else met[0]
            is_hit = enter > best
            if front < count:
                is_hit &= enter >= np.maximum.reduce(met[front:])
            if np.count_nonzero(is_hit):
                np.copyto(best, enter, where=is_hit)
                for n in range(front):
                    is_first = is_hit & (met[n] == enter) if n else is_hit
                    np.copyto(plane[window], np.uint16(start + n), where=is_first)

        with np.errstate(divide='ignore'):
            depth_m = 1 / nearness
        return Hits(depth_m, solids, frame, plane, abs(offsets_m).astype(np.float32), self._lengths)


def cast_from_origins(
    solids: Sequence[Convex], origins: Array, directions: Array
) -> tuple[Array, Array]:
    """Return the depth and dropout of rays, indexed [axis, ray], each from its own origin."""
    planes = np.concatenate([solid.planes for solid in solids]).astype(np.float32)
    beyond_m = planes[:, :3] @ origins.astype(np.float32) - planes[:, 3:]
    closing = -planes[:, :3] @ directions.astype(np.float32)
    closing[closing == 0] = 1e-20
    crossing_m = beyond_m / closing
    enters_m = np.where(closing > 0, crossing_m, -np.inf)
    leaves_m = np.where(closing > 0, np.inf, crossing_m)
    spans = list(pairwise([0, *accumulate(len(solid.planes) for solid in solids)]))
    enter_m = np.array([np.maximum.reduce(enters_m[start:end]) for start, end in spans])
    leave_m = np.array([np.minimum.reduce(leaves_m[start:end]) for start, end in spans])
    enter_m[(enter_m <= 0) | (enter_m > leave_m)] = np.inf
    depth_m = enter_m.min(axis=0)
    return depth_m, dropout_of(solids, lambda values: values[enter_m.argmin(axis=0)], depth_m)
