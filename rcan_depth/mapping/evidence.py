"""The one rule by which a view of any sensor bears on the map's cells.

A view hits a cell again, or misses it with a return from beyond, or says nothing of it, as a hole
does. Hits earn patience, and a cell is gone once it has been missed as often as that in a row.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Numbers, Points
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.placed_image import Flags, Indices, Located, PlacedImage
from rcan_depth.mapping.traits import (
    CUT,
    DRIFT,
    EXPIRES_S,
    FINDER,
    FOUND_FROM,
    HIT_S,
    KIND,
    LOW,
    MISSES,
    NOBODY,
    PATIENCE,
    SLACK,
    TOP,
    Kind,
)

# The patience of a speck; of a second hit, or a first on something larger; the most that steady
# hits earn; and the most for what flickers, which may miss twice as often as it just has.
SPECK, CONFIRMED, STEADY, _FLICKERING = 1, 2, 4, 12
# A field takes more than the brake does, since dust has all of its area to fall twice on one spot.
# Each hit adds one to a cell's proof, and the cells in a field must have PROVEN between them.
SPECK_PROOF, WIDE_PROOF, PROVEN = -1, 1, 3
PASSING_S = 1.0  # how long a cell is kept that is unconfirmed, or known to be on its way
CELL_M, LAYER_M = 0.02, 0.15
MAX_DRIFT_M = 0.1
_MOST_PAIRS = 10_000
_SIDES = np.array([0, -1, 1])


class Verdict(NamedTuple):
    """What a view says of each of some cells."""

    shows: Flags
    is_hit: Flags
    partners: Indices  # the hit for each of those
    is_replaced: Flags  # by its partner
    is_missed: Flags
    is_too_near: Flags  # the view has the holes that it would leave
    is_in_place: Flags  # a hit on the same upright, at any height, shows that it has not drifted


def weigh(
    sensor_id: int,
    image: PlacedImage,
    hits: Hits,
    is_moving: Flags,
    at: Located,
    places: Points,
    old: Numbers,
) -> Verdict:
    """Judge the cells that lie within a view's width, given their places and traits."""
    shows, is_passed, is_too_near = _search(image, at, old)
    is_hit = is_replaced = is_in_place = np.zeros(len(places), bool)
    partners = np.zeros(len(places), np.intp)
    if len(hits.cells):
        is_hit, partners = _match(image, hits, at, old)
        is_in_place = is_hit & ((old[CUT] > 0) | (old[TOP] >= hits.lows_m[partners]))
        _match_shifted(places, hits, (is_passed > is_hit) & (old[KIND] == 0), is_hit, partners)
        # Only an upright surface speaks for what lies above and below its hit. A leg does not.
        is_upright = (hits.tops_m > hits.lows_m + CELL_M) > hits.is_thin
        is_replaced = is_hit & (shows | is_upright[partners])
        is_hit &= is_replaced | (np.abs(hits.lows_m[partners] - old[LOW]) < LAYER_M / 2)
        # At the view's edge the old cell stays, or a wall would wear away as it left the view.
        is_inner = image.range_image.is_inner
        is_inner = is_inner[at.beams] & is_inner[hits.cells[partners] % image.count]
        is_replaced &= is_inner | (2 * at.ranges_m < old[FOUND_FROM])
        # Nor does what passes by take a lasting cell with it.
        is_replaced &= is_passed | (is_moving[partners] <= (old[EXPIRES_S] < np.inf))
    # One sensor may not see what another does, as with a dark leg or a mesh. So it leaves alone
    # what the other has just hit, and a mere plane leaves what the other has hit steadily.
    is_open = old[HIT_S] < image.time_s - PASSING_S
    if image.rows == 1:
        is_open &= old[PATIENCE] < STEADY
    is_missed = (is_passed > is_hit) & (
        is_open | (old[FINDER] == sensor_id) | (old[FINDER] == NOBODY)
    )
    return Verdict(shows, is_hit, partners, is_replaced, is_missed, is_too_near, is_in_place)


def rewarded(old: Numbers, is_thin: Flags, is_post: Flags) -> Numbers:
    """Return the patience of cells that are hit again.

    A frame may look through a post. It need not flicker first to earn patience, since inside the
    minimum range it would get no second chance, and it keeps that while it shows thin.
    """
    steady = np.maximum(np.minimum(old[PATIENCE] + 1, STEADY), old[PATIENCE] - ~is_thin)
    expected = np.maximum(old[MISSES], is_post * (2 * old[PATIENCE] - 2))
    return np.asarray(np.maximum(steady, np.minimum(2 * expected + 2, _FLICKERING)))


def may_flicker(old: Numbers) -> Flags:
    """Say which cells are expected to come back from a longer run of misses than they have had."""
    return np.asarray(old[PATIENCE] > np.maximum(old[MISSES], STEADY))


def _search(image: PlacedImage, at: Located, old: Numbers) -> tuple[Flags, Flags, Flags]:
    """Say which cells the view would show, which its returns pass, and which are too near."""
    cells, is_covered = image.cover(at, old[LOW], old[TOP], old[FOUND_FROM] + CELL_M)
    shows = is_covered & (image.range_image.near_m.take(cells) <= at.ranges_m)
    passes = shows & (image.range_image.proven_free_m.take(cells) > at.ranges_m + old[SLACK])
    is_passed = passes[0] | passes[-1]
    # What has drifted may stand just out of sight of where it is remembered.
    if len(vague := (is_passed & (old[DRIFT] > CELL_M)).nonzero()[0]):
        is_passed[vague] = image.shows_around(at.only(vague), old[DRIFT, vague])
    if len(edges := old[KIND].nonzero()[0]):
        is_passed[edges] = image.shows_floor(at.only(edges))
    shows = shows[0] | shows[-1]
    return shows, is_passed, is_covered > (shows | is_passed)


def _match(image: PlacedImage, hits: Hits, at: Located, old: Numbers) -> tuple[Flags, Indices]:
    """Find the cells that the view hits again, at any height, and the hit for each."""
    numbers = np.full((image.rows, image.count), -1)
    numbers.put(hits.cells, np.arange(len(hits.cells)))
    aside = (CELL_M / image.step_rad / (at.ranges_m + CELL_M)).astype(np.intp) + 1
    beams = at.beams[:, None] + aside[:, None] * _SIDES
    numbers = numbers.T.take(beams, axis=0, mode='wrap').reshape(len(aside), -1)
    offs_m = np.concatenate([hits.ranges_m, [np.inf]]).take(numbers) - at.ranges_m[:, None]
    best = np.abs(offs_m).argmin(axis=1) + np.arange(0, numbers.size, numbers.shape[1])
    off_m, partners = offs_m.take(best), numbers.take(best)
    most_m = np.where(off_m > 0, old[SLACK], hits.slacks_m[partners]) + old[DRIFT]
    return (np.abs(off_m) <= most_m) & (old[KIND] == Kind.OBSTACLE), partners


def _match_shifted(
    places: Points, hits: Hits, is_passed: Flags, is_hit: Flags, partners: Indices
) -> None:
    """Match what the view passes through to a hit close by: the thing or the pose has shifted."""
    if len(which := is_passed.nonzero()[0]) and len(others := (~hits.is_speck).nonzero()[0]):
        others = others[:: 1 + len(others) * len(which) // _MOST_PAIRS]
        apart_m = np.abs(places[which, None] - hits.places[others])
        is_hit[which] = apart_m.min(axis=1) < MAX_DRIFT_M
        partners[which] = others[apart_m.argmin(axis=1)]
