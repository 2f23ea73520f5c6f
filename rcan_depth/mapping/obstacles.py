"""The obstacles around the robot: sparse cells, each with the evidence for it.

One rule serves every sensor. A cell's patience is the number of views that may pass through it
before it is gone. Hits raise that, and a hole is neither a hit nor a miss.
"""

from __future__ import annotations

import copy
import math
from enum import IntEnum
from typing import Any

import numpy as np

from rcan_depth.geometry import Footprint, Numbers, Points, Pose, gaps_m
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.range_image import Flags, Indices, Located, RangeImage

REACH_M = 4.0
MAX_CELLS = 3000
MAX_DRIFT_M = 0.1
UNDER_BODY_M = 0.03
NOBODY = -1  # the viewer of what is only remembered

# A speck's patience; that of a second hit, or of a first on something larger; and the most that
# steady hits earn. What came back after some misses may miss twice as often, up to the last.
_SPECK, CONFIRMED, STEADY, _FLICKERING = 1, 2, 4, 12
_AWAITED = 4  # views for which a cell that is gone may still come back as the same thing
_PASSING_S = 1.0  # how long a cell is kept that is unconfirmed, or known to be on its way
_FLICKER_S = 0.5  # a cell that a sensor still faces counts as in view for this long after a hit
_CELL_M, _LAYER_M = 0.02, 0.15
_JOINED_M = 0.15  # as wide as the gap between two legs
_TIDY_AFTER, _MOST_PAIRS = 150, 10_000


class Kind(IntEnum):
    """What a cell stands for."""

    OBSTACLE = 0
    DROP = 1
    MISSING_FLOOR = 2


# The rows of `traits`. Checkpoints hold those before FINDER, in this order. FINDER numbers the
# sensor of the last hit, and VIEWER does too while that has the cell in view. A COVERED cell came
# under the body when the outline grew. A CUT one was at the view's edge, and may be taller.
(
    KIND, DRIFT, VIEWER, LOW, FOUND_FROM, TOP, SLACK, PATIENCE, MISSES, COVERED, CUT,
    FINDER, HIT_S, EXPIRES_S,
) = range(_ROWS := 14)  # fmt: skip


class Obstacles:
    """Each cell keeps the exact place of its last hit, so that doors stay passable."""

    def __init__(self) -> None:
        self.places: Points = np.empty(0, complex)
        self.traits: Numbers = np.empty((_ROWS, 0))
        self._tidy_at = _TIDY_AFTER

    @property
    def in_view(self) -> Flags:
        """Which cells a sensor has in view."""
        return np.asarray(self.traits[VIEWER] != NOBODY)

    @property
    def counts(self) -> Flags:
        """Which cells brake the robot: those in view, and those that are confirmed and not gone."""
        patience = self.traits[PATIENCE]
        return self.in_view | ((patience >= CONFIRMED) & (self.traits[MISSES] < patience))

    def copy(self) -> Obstacles:
        """Return a map that goes its own way from here."""
        return copy.deepcopy(self)

    def update(self, viewer: int, image: RangeImage, hits: Hits, is_moving: Flags) -> None:
        """Weigh one view."""
        traits, now_s = self.traits, image.time_s
        is_kept, was_own = traits[EXPIRES_S] > now_s, traits[VIEWER] == viewer
        traits[VIEWER, was_own] = NOBODY
        patience = np.where(hits.is_speck, float(_SPECK), CONFIRMED)
        is_cut, is_spare = ~image.view.is_inner[hits.cells % image.count], hits.ranges_m > REACH_M
        # What another sensor has in view is for that one to judge.
        at = image.locate(self.places)
        at = at.only((is_kept & (traits[VIEWER] == NOBODY))[at.which])
        if len(at.which):
            old = traits.take(at.which, axis=1)
            is_hit, partners = _match(image, hits, at, old)
            shows, clear_m = _look_for(image, at, old)
            _match_shifted(self.places[at.which], hits, clear_m > old[SLACK], is_hit, partners, old)
            if is_hit.any():
                # Only an upright surface that stands still speaks for what lies above and below.
                is_wall = (hits.tops_m > hits.lows_m + _CELL_M) > is_moving
                is_joined = is_hit & (shows | is_wall[partners])
                is_hit &= is_joined | (np.abs(hits.lows_m[partners] - old[LOW]) < _LAYER_M / 2)
                np.maximum.at(patience, partners[is_hit], _rewarded(old)[is_hit])
                # At the view's edge the old cell stays, or a wall would wear away as it left.
                is_edge = is_cut[partners] | ~image.view.is_inner[at.beams]
                is_edge &= 2 * at.ranges_m > old[FOUND_FROM]
                is_kept[at.which[is_joined > is_edge]] = False
                is_held = is_hit & is_edge & (old[EXPIRES_S] == math.inf)
                is_spare[partners[is_held & is_cut[partners]]] = True
            is_missed = (clear_m > old[SLACK]) > is_hit
            traits[MISSES, at.which] = misses = np.where(is_hit, 0, old[MISSES] + is_missed)
            is_there = (misses < old[PATIENCE]) & (old[PATIENCE] >= CONFIRMED)
            is_watched = is_there & was_own[at.which] & (old[HIT_S] > now_s - _FLICKER_S)
            traits[VIEWER, at.which[is_watched & shows]] = viewer
            if is_missed.any():
                is_kept[at.which[misses > old[PATIENCE] + _AWAITED]] = False
                is_gone = is_missed & (misses == old[PATIENCE])
                self._expire(at.which[is_gone], now_s + _PASSING_S)
        is_passing = is_moving | (patience < CONFIRMED)
        expires_s = np.where(is_passing, now_s + _PASSING_S, math.inf)
        expires_s[is_spare] = now_s
        self._add(is_kept, viewer, now_s, Kind.OBSTACLE, hits, patience, expires_s)
        self.traits[CUT, : len(is_cut)] = is_cut

    def add_floor(self, viewer: int, now_s: float, kind: Kind, hits: Hits, is_moving: Any) -> None:
        """Add the edges of a view's floor, after `update`. Someone who passes may have hidden it."""
        expires_s = np.where(is_moving, now_s + _PASSING_S, math.inf)
        self._add(None, viewer, now_s, kind, hits, CONFIRMED, expires_s)

    def end_view(self, viewer: int) -> None:
        """Note that a sensor no longer has anything in view."""
        self.traits[VIEWER, self.traits[VIEWER] == viewer] = NOBODY

    def retract(self, viewer: int) -> None:
        """Drop all that one sensor has found."""
        self._keep(self.traits[FINDER] != viewer)

    def forget(self) -> Points:
        """Drop what is out of view, but for drops, and return its places."""
        is_kept = self.in_view | (self.traits[KIND] == Kind.DROP)
        places = self.places[~is_kept]
        self._keep(is_kept)
        return places

    def cover(self, robot: Pose, body: Footprint) -> None:
        """Note a new outline. That the robot now stands on a cell is no evidence against it."""
        self.traits[COVERED] = body.gaps_m(robot.to_local(self.places)) < 0

    def follow(self, robot: Pose, body: Footprint, drift_m: float, drift_rad: float) -> Points:
        """Allow for some more drift, and keep the size within bounds. Return what fell behind."""
        ranges_m, drifts_m = np.abs(self.places - robot.place), self.traits[DRIFT]
        np.minimum(drifts_m + ranges_m * drift_rad + drift_m, MAX_DRIFT_M, out=drifts_m)
        near = (ranges_m < body.reach_m - UNDER_BODY_M).nonzero()[0]
        if len(near):
            # The robot has driven there, so nothing else stands there.
            is_under = body.gaps_m(robot.to_local(self.places[near])) < -UNDER_BODY_M
            self._expire(near[is_under & (self.traits[COVERED, near] == 0)], -math.inf)
        return self._tidy(ranges_m) if len(ranges_m) > self._tidy_at else self.places[:0]

    def adopt(self, other: Obstacles, theirs: Pose, ours: Pose) -> None:
        """Take over what another map remembers, given the robot's pose in each."""
        remembered = ~other.in_view
        places = ours.to_world(theirs.to_local(other.places[remembered]))
        self.places = np.concatenate([self.places, places])
        self.traits = np.concatenate([self.traits, other.traits[:, remembered]], axis=1)

    def as_rows(self, robot: Pose) -> Numbers:
        """Describe the cells in the robot's frame: x, y, the first traits, and whether they pass."""
        local, is_passing = robot.to_local(self.places), self.traits[EXPIRES_S] < math.inf
        rows = np.vstack([local.real, local.imag, self.traits[:FINDER], is_passing])
        return rows[:, self.counts]

    @classmethod
    def from_rows(cls, rows: Numbers, now_s: float) -> Obstacles:
        """Make a map with the robot at its origin. The first format ends at FOUND_FROM."""
        obstacles = cls()
        traits = obstacles.traits = np.zeros((_ROWS, rows.shape[1]))
        obstacles.places, traits[: len(rows) - 2] = rows[0] + 1j * rows[1], rows[2:]
        if len(rows) - 2 <= TOP:
            traits[TOP], traits[SLACK], traits[PATIENCE] = traits[LOW], _CELL_M, CONFIRMED
        traits[EXPIRES_S] = np.where(traits[FINDER], now_s + _PASSING_S, math.inf)
        traits[FINDER], traits[HIT_S] = traits[VIEWER], now_s
        return obstacles

    def let_go(self, image: RangeImage, departed: Hits, lane_m: float) -> None:
        """Let what was one thing leave as one, where the view was too near to show all of it.

        That is what was joined to the departed hits, is as tall, and lies within `lane_m` to each
        side of the sensor. It has a moment to get clear.
        """
        local, traits = image.pose.to_local(self.places), self.traits
        is_tall = traits[TOP] > min(departed.tops_m.max(), image.height_m) - _LAYER_M / 2
        is_part = np.where(
            traits[KIND], traits[KIND] == Kind.MISSING_FLOOR, is_tall | (traits[CUT] > 0)
        )
        is_part &= (np.abs(local.imag) < lane_m) & (np.abs(local) < 2 * lane_m + _JOINED_M)
        front, rest = departed.places, (is_part > self.in_view).nonzero()[0]
        while len(front) and len(rest):
            is_joined = gaps_m(self.places[rest], front) < _JOINED_M
            self._expire(rest[is_joined], image.time_s + _PASSING_S)
            front, rest = self.places[rest[is_joined]], rest[~is_joined]

    def _expire(self, which: Indices, at_s: float) -> None:
        self.traits[EXPIRES_S, which] = np.minimum(self.traits[EXPIRES_S, which], at_s)

    def _add(
        self,
        is_kept: Flags | None,
        viewer: int,
        now_s: float,
        kind: Kind,
        hits: Hits,
        patience: Any,
        expires_s: Numbers,
    ) -> None:
        """Put new cells first, where tidying prefers them."""
        if is_kept is not None:
            self._keep(is_kept)
        new = np.zeros((_ROWS, len(hits.places)))
        new[KIND], new[VIEWER], new[FINDER], new[HIT_S] = kind, viewer, viewer, now_s
        new[LOW], new[TOP], new[SLACK] = hits.lows_m, hits.tops_m, hits.slacks_m
        new[FOUND_FROM], new[PATIENCE], new[EXPIRES_S] = hits.ranges_m, patience, expires_s
        self.places = np.concatenate([hits.places, self.places])
        self.traits = np.concatenate([new, self.traits], axis=1)

    def _keep(self, which: Flags) -> None:
        self.places, self.traits = self.places[which], self.traits.compress(which, axis=1)

    def _tidy(self, ranges_m: Numbers) -> Points:
        """Keep one lasting cell in each place, and the nearest of those. Vague ones are wider."""
        traits = self.traits
        is_kept = self.in_view | (traits[EXPIRES_S] < math.inf)
        is_vague = traits[DRIFT] > 2 * _CELL_M
        scaled = self.places / (_CELL_M * (1 + 1.5 * is_vague))
        layers = 2 * (np.floor(traits[TOP] / _LAYER_M) + 64 * traits[KIND]) + is_vague
        keys = (np.rint(scaled.real) % 4096 * 4096 + np.rint(scaled.imag) % 4096) + layers * 2**24
        candidates = ((ranges_m <= REACH_M) > is_kept).nonzero()[0]
        kept = candidates[np.unique(keys[candidates], return_index=True)[1]]
        if len(kept) > MAX_CELLS:
            kept = kept[np.argpartition(ranges_m[kept], MAX_CELLS)[:MAX_CELLS]]
        behind = self.places[(ranges_m > REACH_M) > is_kept]
        is_kept[kept] = True
        self._keep(is_kept)
        self._tidy_at = len(self.places) + _TIDY_AFTER
        return behind


def _match(image: RangeImage, hits: Hits, at: Located, old: Numbers) -> tuple[Flags, Indices]:
    """Find the cells that the view hits again, at any height, and the hit for each."""
    if not len(hits.cells):
        return np.zeros(len(at.which), bool), 0 * at.which
    numbers = np.full(image.rows * image.count, -1)
    numbers[hits.cells] = np.arange(len(hits.cells))
    aside = (_CELL_M / image.step_rad / (at.ranges_m + _CELL_M)).astype(np.intp) + 1
    beams = at.beams + aside * np.array([[0], [-1], [1]])
    numbers = (
        numbers.reshape(image.rows, -1).take(beams, axis=1, mode='wrap').reshape(-1, len(aside))
    )
    offs_m = np.append(hits.ranges_m, np.inf).take(numbers) - at.ranges_m
    best = np.abs(offs_m).argmin(axis=0), np.arange(len(aside))
    off_m, partners = offs_m[best], numbers[best]
    most_m = np.where(off_m > 0, old[SLACK], hits.slacks_m[partners]) + old[DRIFT]
    return (np.abs(off_m) <= most_m) & (old[KIND] == Kind.OBSTACLE), partners


def _match_shifted(
    places: Points, hits: Hits, is_passed: Flags, is_hit: Flags, partners: Indices, old: Numbers
) -> None:
    """Match what the view passes through to a hit close by: the thing or the pose has shifted."""
    which = ((is_passed > is_hit) & (old[KIND] == Kind.OBSTACLE)).nonzero()[0]
    others = ((hits.ranges_m < REACH_M) > hits.is_speck).nonzero()[0] if len(which) else which
    if len(others):
        others = others[:: 1 + len(others) * len(which) // _MOST_PAIRS]
        apart_m = np.abs(places[which, None] - hits.places[others])
        is_hit[which] = apart_m.min(axis=1) < MAX_DRIFT_M
        partners[which] = others[apart_m.argmin(axis=1)]


def _look_for(image: RangeImage, at: Located, old: Numbers) -> tuple[Flags, Numbers]:
    """Say which cells the view would show, and how far its returns lie beyond each."""
    cells, shows = image.probe(at, old[LOW], old[TOP], old[FOUND_FROM] + _CELL_M)
    proven_m = np.fmax.reduce(np.where(shows, image.view.proven_free_m.take(cells), np.nan))
    proven_m = proven_m - at.ranges_m
    # What has drifted may stand just out of sight of where it is remembered.
    if len(vague := ((proven_m > 0) & (old[DRIFT] > _CELL_M)).nonzero()[0]):
        proven_m[vague[~image.shows_around(at.only(vague), old[DRIFT, vague])]] = np.nan
    if old[KIND].any():
        shows_floor = False
        if ground := image.view.ground:
            shows_floor = (ground.from_m[at.beams] <= at.ranges_m) & (
                at.ranges_m <= ground.to_m[at.beams]
            )
        proven_m = np.where(old[KIND], np.where(shows_floor, np.inf, np.nan), proven_m)
    return shows[0] | shows[-1], proven_m


def _rewarded(old: Numbers) -> Numbers:
    """Return the patience of cells that are hit again."""
    steady = np.maximum(np.minimum(old[PATIENCE] + 1, STEADY), old[PATIENCE] - 1)
    return np.asarray(np.maximum(steady, np.minimum(2 * old[MISSES] + 2, _FLICKERING)))
