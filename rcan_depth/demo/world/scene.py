"""What the world is made of. Each solid is convex, so one ray caster serves them all."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Span = tuple[float, float]

_POST_SIDES = 12


class Flicker(NamedTuple):
    """Makes a solid visible in only some of a sensor's frames or scans."""

    every: int = 1  # visible in every n-th frame
    share: float = 1.0  # and only in this random fraction of those frames
    shows_behind: bool = False  # whether other frames see through it, or get no return


class Finish(NamedTuple):
    """How a surface looks, and the share of its rays that return no depth."""

    bgr: tuple[int, int, int] = (170, 170, 170)
    dropout: float = 0.0
    holes_within_m: float = 0.0  # no ray returns from nearer than this
    flicker: Flicker | None = None


MATTE = Finish()


class Convex(NamedTuple):
    """All points p with `normal · p <= offset` for each plane."""

    planes: Array  # a row is a unit normal, pointing outwards, and its offset
    bounds: Array  # the eight corners of a box around it: four below, then the four above them
    finish: Finish


def bounds_of(corners: Array, z: Span) -> Array:
    """Return the eight corners of a box, from its four floor corners and its height span."""
    return np.array([(c.real, c.imag, height) for height in z for c in corners.tolist()])


def rectangle(x: Span, y: Span) -> Array:
    """Return the corners as x + iy, anticlockwise."""
    return np.array([complex(x[i], y[j]) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))])


def _prism(outline: Array, around: Array, z: Span, finish: Finish) -> Convex:
    edges = np.roll(outline, -1) - outline
    normals = -1j * edges / abs(edges)
    offsets = (normals.conjugate() * outline).real
    sides = np.column_stack([normals.real, normals.imag, np.zeros(len(edges)), offsets])
    planes = np.vstack([sides, (0, 0, -1, -z[0]), (0, 0, 1, z[1])])
    return Convex(planes, bounds_of(around, z), finish)


@dataclass(frozen=True)
class Box:
    """A box, given by its span on each axis and then rotated about its own centre."""

    x: Span
    y: Span
    z: Span
    finish: Finish = MATTE
    turn_rad: float = 0.0

    @classmethod
    def at(
        cls, centre: complex, size: complex, z: Span, turn_rad: float = 0.0, finish: Finish = MATTE
    ) -> Box:
        """Make one from its centre and its length + i width."""
        low, high = centre - size / 2, centre + size / 2
        return cls((low.real, high.real), (low.imag, high.imag), z, finish, turn_rad)

    @property
    def width_m(self) -> float:
        """Its longer side on the floor."""
        return max(self.x[1] - self.x[0], self.y[1] - self.y[0])

    @cached_property
    def outline(self) -> Array:
        """Its corners on the floor, anticlockwise."""
        corners = rectangle(self.x, self.y)
        centre = corners.mean()
        return np.asarray(centre + (corners - centre) * cmath.rect(1, self.turn_rad))

    @cached_property
    def convex(self) -> Convex:
        """The solid as a set of planes, for ray casting."""
        return _prism(self.outline, self.outline, self.z, self.finish)


@dataclass(frozen=True)
class Post:
    """An upright post at x + iy. A 12-sided prism approximates the cylinder."""

    place: complex
    radius_m: float
    z: Span
    finish: Finish = MATTE

    @property
    def width_m(self) -> float:
        """Its diameter."""
        return 2 * self.radius_m

    @cached_property
    def outline(self) -> Array:
        """Its corners on the floor, anticlockwise."""
        turns = np.arange(_POST_SIDES) / _POST_SIDES
        return np.asarray(self.place + self.radius_m * np.exp(1j * math.tau * turns))

    @cached_property
    def convex(self) -> Convex:
        """The solid as a set of planes, for ray casting."""
        span = (-self.radius_m, self.radius_m)
        return _prism(self.outline, self.place + rectangle(span, span), self.z, self.finish)


Solid = Box | Post
