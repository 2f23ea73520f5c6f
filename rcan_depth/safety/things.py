"""Cuts a view into things that could be people."""

from __future__ import annotations

import cmath
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcan_depth.safety.visibility import Hits, Look

LEG_RADIUS_M = 0.1
DEPTH_M = 0.3  # of a thing, behind its nearest range
_RANGE_M = 7.0
_MAX_WIDTH_M = 2.0  # three people abreast
_MAX_THINGS = 24
_LEG_M, _HIP_M, _STRIDE_M, _PERSON_RADIUS_M = 0.25, 0.14, 0.8, 0.3
_EDGE_RAD = 0.14
_SAME_PART_M = 0.12


class Thing(NamedTuple):
    """A disc. One that the view's edge cuts shows only a part of itself."""

    place: complex
    radius_m: float
    is_cut: bool
    fronts: tuple[complex, ...]  # of its parts

    @property
    def is_person_sized(self) -> bool:
        """Whether it could be one person."""
        return self.radius_m < _PERSON_RADIUS_M


class _Part(NamedTuple):
    """Neighbouring beams that end on one surface."""

    beams: NDArray[np.intp]
    front: complex
    length_m: float  # from end to end
    width_m: float  # across the line of sight, which noise in range does not stretch
    is_cut: bool
    is_fixed: bool

    @property
    def is_narrow(self) -> bool:
        return self.width_m < _LEG_M and self.length_m < 2 * _LEG_M


def find_things(
    look: Look, hits: Hits, fixed: Sequence[complex] = ()
) -> tuple[list[Thing], NDArray[np.intp]]:
    """Return the things in a view, and the index of each hit's thing, or -1.

    Tall things and low ones are found apart, so that a bench neither hides a walker nor joins
    one. `fixed` are the parts of the things that have stood still so far.
    """
    tall_m, nearest_m = look.view.tall_m, look.view.nearest_m
    low_m = np.where(nearest_m >= tall_m - DEPTH_M, np.inf, nearest_m)
    things: list[Thing] = []
    owners = np.full(len(hits.beams), -1)
    for ranges_m in (tall_m, low_m):
        thing_of_beam = np.full(len(ranges_m), -1)
        for parts in _pair_legs(_cut(look, ranges_m, fixed)):
            thing_of_beam[parts[0].beams] = thing_of_beam[parts[-1].beams] = len(things)
            things.append(_join(parts, look.pose.place))
        is_on = np.abs(hits.ranges_m - ranges_m[hits.beams]) < DEPTH_M
        owners[is_on] = thing_of_beam[hits.beams[is_on]]
    return things, owners


def _cut(look: Look, nearest_m: NDArray[np.floating], fixed: Sequence[complex]) -> list[_Part]:
    """Cut where the range jumps, and return the parts that are no wall, the nearest first."""
    beams = (nearest_m < _RANGE_M).nonzero()[0]
    if not len(beams):
        return []
    ranges_m, step_rad = nearest_m[beams], look.view.increment_rad
    places = look.places_at(beams, ranges_m)
    is_start = np.ones(len(beams), bool)
    is_start[1:] = np.abs(places[1:] - places[:-1]) > 0.15 + 0.06 * ranges_m[1:]
    starts = is_start.nonzero()[0]
    sizes = np.concatenate([starts[1:], [len(beams)]]) - starts
    lengths_m = np.abs(places[starts + sizes - 1] - places[starts])
    # The walls of a room or of an alcove end near where they begin, but go far in between.
    depths_m = np.abs(places[starts + sizes // 2] - places[starts])
    kept = ((np.maximum(lengths_m, depths_m) < _MAX_WIDTH_M) & (sizes > 1)).nonzero()[0]
    if not len(kept):
        return []
    kept = kept[ranges_m[starts[kept]].argsort()[:_MAX_THINGS]]
    fronts = np.add.reduceat(places, starts)[kept] / sizes[kept]
    starts, sizes, edge = starts[kept], sizes[kept], _EDGE_RAD / step_rad
    are_cut = (beams[starts] < edge) | (beams[starts] + sizes > len(nearest_m) - edge)
    widths_m = (sizes - 1) * step_rad * np.abs(fronts - look.pose.place)
    are_fixed = (np.abs(fronts[:, None] - np.array(fixed)) < _SAME_PART_M).any(axis=1)
    columns = (starts, sizes, fronts, lengths_m[kept], widths_m, are_cut, are_fixed)
    return [
        _Part(beams[start : start + size], *rest)
        for start, size, *rest in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _pair_legs(parts: list[_Part]) -> Iterator[list[_Part]]:
    """Join narrow parts within a stride, the closest first: a leg alone keeps stopping."""
    alone = dict(enumerate(parts))
    pairs = [
        (apart_m, one, other)
        for one, other in combinations([n for n, part in alone.items() if part.is_narrow], 2)
        if (apart_m := abs(parts[one].front - parts[other].front)) < _STRIDE_M
        and parts[one].is_fixed == parts[other].is_fixed  # a post is not a leg of a passer-by
    ]
    for _, one, other in sorted(pairs):
        if one in alone and other in alone:
            yield [alone.pop(one), alone.pop(other)]
    yield from ([part] for part in alone.values())


def _join(parts: list[_Part], sensor: complex) -> Thing:
    first, last = parts[0], parts[-1]
    front = (first.front + last.front) / 2
    # A long stride lies along the way, and makes nobody wider.
    radius_m = min(abs(first.front - front), _HIP_M) + max(first.length_m / 2, LEG_RADIUS_M)
    radius_m = max(min(radius_m, _PERSON_RADIUS_M), first.width_m / 2)
    # Only the near side shows; the middle of a person lies behind it.
    place = front + cmath.rect(0.1, cmath.phase(front - sensor))
    return Thing(place, radius_m, first.is_cut or last.is_cut, tuple(p.front for p in parts))
