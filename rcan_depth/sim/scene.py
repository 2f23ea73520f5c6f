"""Solids on a flat floor, and rays cast at them."""

from __future__ import annotations

import cmath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rcan_depth.perception.frame import Pixels

Origin = tuple[float, float, float]


class Finish(NamedTuple):
    """How a surface looks, and the share of its pixels that return no depth."""

    bgr: tuple[int, int, int] = (170, 170, 170)
    dropout: float = 0.0


MATTE = Finish()
DARK = Finish((25, 25, 25), 0.97)
GLOSSY = Finish((200, 190, 180), 0.4)
GLASS = Finish((235, 225, 200), 1.0)


def _slab(low: float, high: float, origin: float, direction: Pixels) -> tuple[Pixels, Pixels]:
    first, second = (low - origin) / direction, (high - origin) / direction
    return np.minimum(first, second), np.maximum(first, second)


@dataclass(frozen=True)
class Box:
    """A box along the axes, from low to high on each."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, float]
    finish: Finish = MATTE

    def footprint_span(self, origin: Origin, dx: Pixels, dy: Pixels) -> tuple[Pixels, ...]:
        """Return where rays enter and leave the footprint, and their part along the normal."""
        enter_x, leave_x = _slab(*self.x, origin[0], dx)
        enter_y, leave_y = _slab(*self.y, origin[1], dy)
        along_normal = abs(np.where(enter_x > enter_y, dx, dy))
        return np.maximum(enter_x, enter_y), np.minimum(leave_x, leave_y), along_normal

    def distance_to(self, points: Pixels) -> Pixels:
        """Return how far points on the floor, as x + iy, are from the footprint."""
        nearest = points.real.clip(*self.x) + 1j * points.imag.clip(*self.y)
        return np.asarray(abs(points - nearest))


@dataclass(frozen=True)
class Post:
    """An upright cylinder at x + iy."""

    place: complex
    radius_m: float
    z: tuple[float, float]
    finish: Finish = MATTE

    def footprint_span(self, origin: Origin, dx: Pixels, dy: Pixels) -> tuple[Pixels, ...]:
        """Return where rays enter and leave the footprint, and their part along the normal."""
        offset = self.place - complex(*origin[:2])
        squared = dx * dx + dy * dy
        middle = (dx * offset.real + dy * offset.imag) / squared
        miss_squared = (dx * offset.imag - dy * offset.real) ** 2 / squared
        half = np.sqrt((self.radius_m**2 - miss_squared) / squared)  # NaN for a miss
        return middle - half, middle + half, half * squared / self.radius_m

    def distance_to(self, points: Pixels) -> Pixels:
        """Return how far points on the floor, as x + iy, are from the footprint."""
        return np.asarray(np.maximum(abs(points - self.place) - self.radius_m, 0))


Solid = Box | Post


class View(NamedTuple):
    """What each ray met."""

    depth_m: Pixels  # +Inf where it met nothing
    facing: Pixels  # cosine of the angle of incidence
    solid: Pixels  # index into the solids, plus one; 0 is the floor


def cast(solids: Sequence[Solid], origin: Origin, rays: Sequence[Pixels], heading: float) -> View:
    """Cast rays given per metre of depth. A level camera's x and y need only be one row."""
    turn = cmath.rect(1, heading)
    dx, dy = rays[0] * turn.real - rays[1] * turn.imag, rays[0] * turn.imag + rays[1] * turn.real
    dz = rays[2]
    shape = np.broadcast_shapes(dx.shape, dz.shape)
    with np.errstate(divide='ignore', invalid='ignore'):
        floor_m = np.where(dz < 0, -origin[2] / dz, np.float32('inf'))
        depth_m, facing = (np.broadcast_to(part, shape).copy() for part in (floor_m, abs(dz)))
        index = np.zeros(shape, np.uint8)
        for number, solid in enumerate(solids, 1):
            enter, leave, along_normal = solid.footprint_span(origin, dx, dy)
            columns = np.flatnonzero(((enter <= leave) & (leave > 0)).any(axis=0))
            if not len(columns):
                continue
            window = np.s_[:, columns[0] : columns[-1] + 1]
            rise = dz if dz.shape[1] == 1 else dz[window]
            enter_z, leave_z = _slab(*solid.z, origin[2], rise)
            at_m = np.maximum(enter[window], enter_z)
            hit = (
                (at_m <= np.minimum(leave[window], leave_z)) & (at_m > 0) & (at_m < depth_m[window])
            )
            np.copyto(depth_m[window], at_m, where=hit)
            np.copyto(index[window], np.uint8(number), where=hit)
            side = np.where(enter_z > enter[window], abs(rise), along_normal[window])
            np.copyto(facing[window], side, where=hit)
    return View(depth_m, facing / np.sqrt(dx * dx + dy * dy + dz * dz), index)
