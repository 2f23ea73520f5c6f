"""Cuts a view into things that could be people."""

from __future__ import annotations

import cmath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcan_depth.safety.visibility import Look

LEG_RADIUS_M = 0.1
_RANGE_M = 7.0
_MAX_WIDTH_M, _MAX_RADIUS_M = 1.3, 0.3
_MAX_THINGS = 24
_LEG_M, _HIP_M, _STRIDE_M = 0.25, 0.14, 0.8
_EDGE_RAD = 0.14
_SAME_PART_M = 0.12


class Thing(NamedTuple):
    """A disc. One that the view's edge cuts shows only a part of itself."""

    place: complex
    radius_m: float
    is_cut: bool
    fronts: tuple[complex, ...] = ()  # of its parts

    @property
    def is_person_sized(self) -> bool:
        """Whether the disc holds all of it."""
        return self.radius_m < _MAX_RADIUS_M


class _Part(NamedTuple):
    number: int
    front: complex
    width_m: float
    is_narrow: bool
    is_fixed: bool
    is_cut: bool


def find_things(look: Look, fixed: Sequence[complex] = ()) -> tuple[list[Thing], NDArray[np.intp]]:
    """Return the things among the nearest ranges, and the index of each beam's thing, or -1.

    `fixed` are the parts of the things that have stood still so far.
    """
    nearest_m = look.view.nearest_m
    thing_of_beam = np.full(len(nearest_m), -1)
    beams = (nearest_m < _RANGE_M).nonzero()[0]
    if not len(beams):
        return [], thing_of_beam
    ranges_m = nearest_m[beams]
    places = look.places_at(beams, ranges_m)
    is_start = np.ones(len(beams), bool)
    is_start[1:] = np.abs(places[1:] - places[:-1]) > 0.15 + 0.06 * ranges_m[1:]
    starts = is_start.nonzero()[0]
    sizes = np.concatenate([starts[1:], [len(beams)]]) - starts
    widths_m = np.abs(places[starts + sizes - 1] - places[starts])
    # The walls of a room or of an alcove end near where they begin, but go far in between.
    depths_m = np.abs(places[starts + sizes // 2] - places[starts])
    kept = ((np.maximum(widths_m, depths_m) < _MAX_WIDTH_M) & (sizes > 1)).nonzero()[0]
    if not len(kept):
        return [], thing_of_beam
    kept = kept[ranges_m[starts[kept]].argsort()[:_MAX_THINGS]]
    fronts = np.add.reduceat(places, starts)[kept] / sizes[kept]
    firsts, edge = beams[starts[kept]], _EDGE_RAD / look.view.increment_rad
    are_cut = (firsts < edge) | (firsts + sizes[kept] > len(nearest_m) - edge)
    # Noise in range makes a far leg seem deep, but not wide.
    are_narrow = (sizes[kept] - 1) * look.view.increment_rad * ranges_m[starts[kept]] < _LEG_M
    are_narrow &= widths_m[kept] < 2 * _LEG_M
    are_fixed = (np.abs(fronts[:, None] - np.array(fixed)) < _SAME_PART_M).any(axis=1)
    columns = (c.tolist() for c in (kept, fronts, widths_m[kept], are_narrow, are_fixed, are_cut))

    things: list[Thing] = []
    indices = np.full(len(starts), -1)
    for parts in _pair_legs([_Part(*part) for part in zip(*columns, strict=True)]):
        front = (parts[0].front + parts[-1].front) / 2
        indices[parts[0].number] = indices[parts[-1].number] = len(things)
        # A long stride lies along the way, and makes nobody wider.
        radius_m = min(abs(parts[0].front - front), _HIP_M) + max(
            parts[0].width_m / 2, LEG_RADIUS_M
        )
        # Only the near side shows; the middle of a person lies behind it.
        place = front + cmath.rect(0.1, cmath.phase(front - look.pose.place))
        is_cut = parts[0].is_cut or parts[-1].is_cut
        things.append(
            Thing(place, min(radius_m, _MAX_RADIUS_M), is_cut, tuple(part.front for part in parts))
        )
    thing_of_beam[beams] = indices[is_start.cumsum() - 1]
    return things, thing_of_beam


def _pair_legs(parts: list[_Part]) -> Iterator[list[_Part]]:
    """Join two narrow parts within a stride, since each leg alone keeps starting and stopping."""
    while parts:
        first = parts.pop(0)
        others = [
            other
            for other in (parts if first.is_narrow else ())
            if other.is_narrow
            and other.is_fixed == first.is_fixed  # a post is not the other leg of a passer-by
            and abs(other.front - first.front) < _STRIDE_M
        ]
        if others:
            parts.remove(others[0])
        yield [first, *others[:1]]
