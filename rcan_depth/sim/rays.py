"""Frames in space, and rays cast from them at convex solids."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Mount
from rcan_depth.sim.scene import Array, Convex, Finish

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
    """A place in space, with axes forward, left and up as columns."""

    origin: Array = np.zeros(3)
    axes: Array = np.eye(3)

    def carrying(self, mount: Mount) -> Frame:
        """Return the frame of a sensor on this body."""
        turned = rotation(*map(math.radians, (mount.yaw_deg, mount.pitch_deg, mount.roll_deg)))
        offset = self.axes @ (mount.x_m, mount.y_m, mount.height_m)
        return Frame(self.origin + offset, self.axes @ turned)


class Hits(NamedTuple):
    """What each ray met."""

    depth_m: Array  # in lengths of the ray; +Inf where it met nothing
    facing: Array  # cosine of the angle of incidence
    solid: Array  # index into the finishes
    finishes: list[Finish]
    frame: Frame

    @property
    def dropout(self) -> Array:
        """The share of rays that the surface swallows; one number if it is the same for all."""
        shares = np.array([finish.dropout for finish in self.finishes], np.float32)
        return shares.take(self.solid) if shares.any() else shares[:1]


class Rays:
    """Directions in a sensor's own frame, indexed [axis, row, column]."""

    def __init__(self, forward: Array | float, left: Array, up: Array | float) -> None:
        self.directions = np.array(np.broadcast_arrays(forward, left, up), np.float32)
        self._lengths = np.linalg.norm(self.directions, axis=0)

    def cast(
        self, solids: Sequence[Convex], frame: Frame, windows: Sequence[Window | None] = ()
    ) -> Hits:
        """Find each ray's first hit. A solid is tried only within its window, if it has one.

        A ray meets a plane at a nearness, 1 / depth, that is linear in its direction. It is inside
        a solid once past all planes that face the sensor, and until it passes any other.
        """
        counts = [len(solid.planes) for solid in solids]
        planes = np.concatenate([solid.planes for solid in solids])
        offsets_m = planes[:, 3] - planes[:, :3] @ frame.origin
        offsets_m[abs(offsets_m) < 1e-9] = -1e-9
        gains = (planes[:, :3] @ frame.axes / offsets_m[:, None]).astype(np.float32)
        faces_us = (offsets_m < 0).tolist()

        nearness = np.zeros(self._lengths.shape, np.float32)
        plane = np.zeros(self._lengths.shape, np.intp)
        end = 0
        for count, window in zip(counts, windows or [EVERY_RAY] * len(solids), strict=True):
            start, end = end, end + count
            if window and (front := [n for n in range(start, end) if faces_us[n]]):
                back = [n for n in range(start, end) if not faces_us[n]]
                best = nearness[window]
                rays = self.directions[:, window[0], window[1]].reshape(3, -1)
                met = (gains[front + back] @ rays).reshape(count, *best.shape)
                enter = met[: len(front)].min(axis=0)
                is_hit = enter > np.maximum(best, met[len(front) :].max(axis=0, initial=0))
                if is_hit.any():
                    np.copyto(best, enter, where=is_hit)
                    for number, there in zip(front, met, strict=False):
                        np.copyto(plane[window], number, where=is_hit & (there == enter))

        facing = abs(offsets_m).astype(np.float32).take(plane) * nearness / self._lengths
        owner = np.repeat(np.arange(len(solids)), counts).take(plane)
        with np.errstate(divide='ignore'):
            return Hits(1 / nearness, facing, owner, [solid.finish for solid in solids], frame)


def is_hidden(solids: Sequence[Convex], eyes: Array, spot: Array) -> Array:
    """Return, for each eye, whether a solid lies between it and the spot."""
    hidden = np.zeros(len(eyes), bool)
    for solid in solids:
        normals, offsets_m = solid.planes[:, :3], solid.planes[:, 3]
        at_eye, at_spot = eyes @ normals.T - offsets_m, normals @ spot - offsets_m
        with np.errstate(divide='ignore', invalid='ignore'):
            crossing = at_eye / (at_eye - at_spot)
        enter = np.where(at_eye > 0, np.where(at_spot > 0, np.inf, crossing), 0).max(axis=1)
        hidden |= enter < np.where(at_spot > 0, crossing, 1).min(axis=1).clip(max=1)
    return hidden
