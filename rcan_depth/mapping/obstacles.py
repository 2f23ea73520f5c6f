"""The obstacles around the robot: sparse cells, each with the evidence for it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rcan_depth.geometry import Footprint, Numbers, Points, Pose, gaps_m
from rcan_depth.mapping import evidence
from rcan_depth.mapping.cells import REACH_M as REACH_M
from rcan_depth.mapping.evidence import CELL_M, CONFIRMED, LAYER_M, MAX_DRIFT_M, PASSING_S, STEADY
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.leaving import Gone, unseen_parts
from rcan_depth.mapping.placed_image import Flags, PlacedImage
from rcan_depth.mapping.traits import (
    COVERED,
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
    PROOF,
    ROWS,
    SENSOR_ID,
    SLACK,
    TOP,
    Kind,
)

MAX_CELLS = 3000
UNDER_BODY_M = 0.03
_AWAITED = 4  # views for which a cell that is gone may still come back as the same thing
_TIDY_AFTER = 150
_UPRIGHT_M = 0.2  # by how much a body overhangs its legs


class Obstacles:
    """Each cell keeps the exact place of its last hit, so that doors stay passable."""

    def __init__(self) -> None:
        self.places: Points = np.empty(0, complex)
        self.traits: Numbers = np.empty((ROWS, 0))
        self._tidy_at = _TIDY_AFTER

    @property
    def in_view(self) -> Flags:
        """Which cells a sensor has in view."""
        return np.asarray(self.traits[SENSOR_ID] != NOBODY)

    @property
    def counts(self) -> Flags:
        """Which cells brake the robot: those in view, and those that are confirmed and not gone."""
        patience = self.traits[PATIENCE]
        is_there = (patience >= CONFIRMED) & (self.traits[MISSES] < patience)
        return np.asarray(self.in_view | is_there)

    def update(
        self, sensor_id: int, image: PlacedImage, hits: Hits, is_moving: Flags
    ) -> Gone | None:
        """Take in one view, and return the obstacles that it shows to have gone."""
        traits, now_s = self.traits, image.time_s
        was_own = traits[SENSOR_ID] == sensor_id
        traits[SENSOR_ID, was_own] = NOBODY
        # What another sensor has in view is for that one to judge.
        is_theirs = self.in_view
        is_kept = (traits[EXPIRES_S] > now_s) | is_theirs
        at = image.locate(self.places)
        at = at.only((is_kept > is_theirs)[at.which])
        patience = np.where(hits.is_speck, float(evidence.SPECK), CONFIRMED)
        proofs = np.where(hits.is_speck, float(evidence.SPECK_PROOF), evidence.WIDE_PROOF)
        departed = None
        if len(which := at.which):
            old = traits.take(which, axis=1)
            shows, is_hit, partners, is_replaced, is_missed, is_too_near, is_in_place = (
                evidence.weigh(sensor_id, image, hits, is_moving, at, self.places[which], old)
            )
            again, known = partners[is_hit], old.compress(is_hit, axis=1)
            earned = evidence.rewarded(known, hits.is_thin[again], hits.is_post[again])
            np.maximum.at(patience, again, earned)
            proofs[again] = np.maximum(proofs[again], known[PROOF] + 1)
            traits[DRIFT, which[is_in_place]] = 0
            # Inside the minimum range no hit can end a run of misses, so holes do.
            misses = np.where(is_hit, 0, old[MISSES] + is_missed)
            misses[is_too_near & evidence.may_flicker(old)] = 1
            traits[MISSES, which] = misses
            is_kept[which[is_replaced | (misses > old[PATIENCE] + _AWAITED)]] = False
            # A thing that flickers stays in view between its hits, and so beyond the minimum range.
            is_watched = (misses < old[PATIENCE]) & (old[PATIENCE] >= CONFIRMED) & was_own[which]
            is_watched &= shows & (is_missed | (old[HIT_S] > now_s - PASSING_S / 2))
            traits[SENSOR_ID, which[is_watched]] = sensor_id
            if len(gone := which[is_missed & (misses == old[PATIENCE])]):
                self._expire(gone, now_s + PASSING_S)
                departed = self._describe(which[misses >= old[PATIENCE]])
        if (
            image.range_image.is_smeared
        ):  # the thing is somewhere on the arc, which any sensor may clear
            patience = np.minimum(patience, STEADY - 1)
        expires_s = np.where(is_moving | (patience < CONFIRMED), now_s + PASSING_S, math.inf)
        expires_s[hits.ranges_m > REACH_M] = now_s
        self._keep(is_kept)
        self._add(sensor_id, now_s, Kind.OBSTACLE, hits, patience, expires_s)
        self.traits[PROOF, : len(proofs)] = proofs
        return departed

    def add_floor(
        self, sensor_id: int, now_s: float, kind: Kind, hits: Hits, is_hidden: Flags
    ) -> None:
        """Add the edges of a view's floor. A speck lasts once two earlier ones lie beside it."""
        kinds = self.traits[KIND]
        earlier, feet = (
            (np.abs(hits.places[:, None] - self.places[which]) < 2 * MAX_DRIFT_M).sum(axis=1)
            for which in (kinds == kind, self.in_view & (kinds == Kind.OBSTACLE))
        )
        # The veil round an obstacle's foot can read as an edge, where no later view can look.
        is_speck = (hits.is_speck | (feet > 0)) & (earlier <= 1)
        expires_s = np.where(is_speck | is_hidden, now_s + PASSING_S, math.inf)
        patience = np.where(is_speck, evidence.SPECK, CONFIRMED)
        self._add(sensor_id, now_s, kind, hits, patience, expires_s)

    def let_go(
        self, image: PlacedImage, gone: Gone, lane_m: float, after_s: float, spared: Any
    ) -> None:
        """Give the unseen parts of what has gone a moment to get clear, and then drop them."""
        is_part = unseen_parts(image, self.places, self.traits, gone, lane_m)
        self._expire(is_part > spared, image.time_s + after_s)

    def hand_over(
        self, sensor_id: int, image: PlacedImage, centre: complex, reach_m: float
    ) -> None:
        """Let a lidar's hits stand, in fields, for the rest of a thing as that leaves other views.

        Else someone who has left would fill a field until a camera looked that way again.
        """
        traits = self.traits
        is_near = (traits[PROOF] > 0) & (np.abs(self.places - centre) < reach_m + _UPRIGHT_M)
        has_left = is_near & (traits[SENSOR_ID] == NOBODY) & (traits[FINDER] != sensor_id)
        has_left &= traits[HIT_S] > image.time_s - PASSING_S
        has_left &= (traits[CUT] > 0) | (traits[TOP] >= image.height_m)
        if len(others := has_left.nonzero()[0]):
            own = self.places[is_near & (traits[SENSOR_ID] == sensor_id)]
            traits[PROOF, others[gaps_m(self.places[others], own) < _UPRIGHT_M]] = 0

    def end_view(self, sensor_id: int) -> None:
        """Note that a sensor no longer has anything in view."""
        self.traits[SENSOR_ID, self.traits[SENSOR_ID] == sensor_id] = NOBODY

    def unsee(self, which: Flags) -> None:
        """Drop those of some obstacles that are in view, so that a view would bring them back."""
        self._keep(~(which & self.in_view & (self.traits[KIND] == Kind.OBSTACLE)))

    def retract(self, sensor_id: int) -> None:
        """Drop all that one sensor has found."""
        self._keep(self.traits[FINDER] != sensor_id)

    def forget(self) -> Points:
        """Drop what is out of view, but for drops, and return its places."""
        is_kept = self.in_view | (self.traits[KIND] == Kind.DROP)
        places: Points = self.places[~is_kept]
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
        """Describe the cells in the robot's frame: x, y, the stored traits, and which expire."""
        local, is_passing = robot.to_local(self.places), self.traits[EXPIRES_S] < math.inf
        rows = np.vstack([local.real, local.imag, self.traits[:FINDER], is_passing])
        return rows[:, self.counts]

    @classmethod
    def from_rows(cls, rows: Numbers, now_s: float) -> Obstacles:
        """Make a map with the robot at its origin. The first format ends at FOUND_FROM."""
        obstacles = cls()
        traits = obstacles.traits = np.zeros((ROWS, rows.shape[1]))
        obstacles.places, traits[: len(rows) - 2] = rows[0] + 1j * rows[1], rows[2:]
        if len(rows) - 2 <= TOP:
            traits[TOP], traits[SLACK], traits[PATIENCE] = traits[LOW], CELL_M, CONFIRMED
        traits[EXPIRES_S] = np.where(traits[FINDER], now_s + PASSING_S, math.inf)
        traits[FINDER], traits[HIT_S] = traits[SENSOR_ID], now_s - PASSING_S
        is_proven = (traits[KIND] == Kind.OBSTACLE) & (traits[PATIENCE] >= CONFIRMED)
        traits[PROOF] = evidence.PROVEN * is_proven
        return obstacles

    def _describe(self, gone: Any) -> Gone | None:
        """Pick those that were confirmed, and may have been part of something taller."""
        old = self.traits[:, gone]
        is_part = (old[PATIENCE] >= CONFIRMED) & (old[CUT] > 0) & (old[KIND] == Kind.OBSTACLE)
        if not is_part.any():
            return None
        return Gone(self.places[gone[is_part]], old[LOW, is_part].max(), old[TOP, is_part].max())

    def _expire(self, which: Any, at_s: float) -> None:
        self.traits[EXPIRES_S, which] = np.minimum(self.traits[EXPIRES_S, which], at_s)

    def _add(
        self,
        sensor_id: int,
        now_s: float,
        kind: Kind,
        hits: Hits,
        patience: Any,
        expires_s: Numbers,
    ) -> None:
        """Put new cells first, where tidying prefers them."""
        new = np.zeros((ROWS, len(hits.places)))
        new[KIND], new[SENSOR_ID], new[FINDER], new[HIT_S] = kind, sensor_id, sensor_id, now_s
        new[LOW], new[TOP], new[CUT] = hits.lows_m, hits.tops_m, hits.is_cut
        new[SLACK] = hits.slacks_m
        new[FOUND_FROM], new[PATIENCE], new[EXPIRES_S] = hits.ranges_m, patience, expires_s
        self.places = np.concatenate([hits.places, self.places])
        self.traits = np.concatenate([new, self.traits], axis=1)

    def _keep(self, which: Flags) -> None:
        self.places, self.traits = self.places[which], self.traits.compress(which, axis=1)

    def _tidy(self, ranges_m: Numbers) -> Points:
        """Keep one lasting cell in each place, and the nearest of those. Vague ones are wider."""
        traits = self.traits
        is_kept = self.in_view | (traits[EXPIRES_S] < math.inf)
        is_vague = traits[DRIFT] > 2 * CELL_M
        scaled = self.places / (CELL_M * (1 + 1.5 * is_vague))
        layers = 2 * (np.floor(traits[TOP] / LAYER_M) + 64 * traits[KIND]) + is_vague
        keys = (np.rint(scaled.real) % 4096 * 4096 + np.rint(scaled.imag) % 4096) + layers * 2**24
        candidates = ((ranges_m <= REACH_M) > is_kept).nonzero()[0]
        kept = candidates[np.unique(keys[candidates], return_index=True)[1]]
        if len(kept) > MAX_CELLS:
            kept = kept[np.argpartition(ranges_m[kept], MAX_CELLS)[:MAX_CELLS]]
        behind: Points = self.places[(ranges_m > REACH_M) > is_kept]
        is_kept[kept] = True
        self._keep(is_kept)
        self._tidy_at = len(self.places) + _TIDY_AFTER
        return behind
