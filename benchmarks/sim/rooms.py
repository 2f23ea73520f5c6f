"""Rooms of seeded random furniture."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random

import numpy as np
import shapely

from rcan_depth.demo.world.scene import Box, Post, Solid, rectangle

TALL = (0.0, 2.0)
_WALL_M = 0.1
_OPEN_M = 0.5  # to each side of a way


def walls_around(ring: Sequence[complex]) -> list[Solid]:
    """Return walls just outside an anticlockwise ring of corners."""
    walls: list[Solid] = []
    for start, end in pairwise([*ring, ring[0]]):
        heading_rad = cmath.phase(end - start)
        centre = (start + end) / 2 - 1j * cmath.rect(_WALL_M / 2, heading_rad)
        walls.append(Box.at(centre, complex(abs(end - start), _WALL_M), TALL, heading_rad))
    return walls


def _size(random: Random, length_m: tuple[float, float], width_m: tuple[float, float]) -> complex:
    return complex(random.uniform(*length_m), random.uniform(*width_m))


def _crate(at: complex, turn_rad: float, random: Random) -> list[Solid]:
    size = _size(random, (0.1, 0.6), (0.1, 0.6))
    return [Box.at(at, size, (0, random.choice([0.1, 0.15, 0.3, 0.6])), turn_rad)]


def _shelf(at: complex, turn_rad: float, random: Random) -> list[Solid]:
    size = _size(random, (0.6, 1.8), (0.05, 0.5))
    return [Box.at(at, size, (0, random.uniform(0.8, 2)), turn_rad)]


def _post(at: complex, _: float, random: Random) -> list[Solid]:
    return [Post(at, random.choice([0.015, 0.03, 0.06, 0.2]), (0, random.uniform(0.4, 2)))]


def _table(at: complex, turn_rad: float, random: Random) -> list[Solid]:
    """Make a stool, a bench or a table. The robot fits under the highest, between the legs."""
    size, top_m = _size(random, (0.4, 1.4), (0.4, 0.8)), random.uniform(0.35, 0.8)
    feet = Box.at(at, size - (0.12 + 0.12j), (0, 0), turn_rad).outline.tolist()
    legs = [Box.at(foot, 0.04 + 0.04j, (0, top_m), turn_rad) for foot in feet]
    return [Box.at(at, size, (top_m, top_m + 0.04), turn_rad), *legs]


def _furniture(
    random: Random, count: int, half: complex, fits: Callable[[complex, float], bool]
) -> list[Solid]:
    """Scatter pieces about the origin, wherever a disc around one fits."""
    solids: list[Solid] = []
    while count:
        at = complex(random.uniform(-1, 1) * half.real, random.uniform(-1, 1) * half.imag)
        make = random.choice([_crate, _crate, _shelf, _post, _post, _table])
        piece = make(at, random.uniform(0, math.pi), random)
        if fits(at, np.abs(piece[0].outline - at).max()):
            solids, count = solids + piece, count - 1
    return solids


def furnished_room(random: Random, clear_m: float) -> tuple[Solid, ...]:
    """Return a walled room about the origin, with nothing within `clear_m` of that."""
    half = _size(random, (2.5, 4.5), (2, 3.5))
    ring = rectangle((-half.real, half.real), (-half.imag, half.imag)).tolist()
    count = random.randint(5, 9)
    pieces = _furniture(random, count, half, lambda at, radius_m: abs(at) - radius_m > clear_m)
    return (*walls_around(ring), *pieces)


def furnished_hall(random: Random, ways: Sequence[tuple[complex, complex]]) -> tuple[Solid, ...]:
    """Return a long hall that leaves these straight ways open. Along it, they make a corridor."""
    ends = [(end.real, end.imag) for way in ways for end in way]
    lines, (_, across) = shapely.multilinestrings(np.reshape(ends, (-1, 2, 2))), np.transpose(ends)
    right_m, left_m = (random.uniform(_OPEN_M, 1.5) for _ in range(2))
    ring = rectangle((-8, 16), (across.min() - right_m, across.max() + left_m)).tolist()

    def fits(at: complex, radius_m: float) -> bool:
        off_m = lines.distance(shapely.Point(at.real, at.imag)) - radius_m
        return bool(_OPEN_M < off_m < 2 and at.real > 1)

    return (*walls_around(ring), *_furniture(random, random.randint(5, 9), 9 + 4j, fits))
