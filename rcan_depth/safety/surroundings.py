"""All that has been seen around the robot, by any sensor, kept until its place is seen free."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Footprint, Numbers, Points, Pose
from rcan_depth.mapping.free_space import Coverage
from rcan_depth.mapping.motion import Estimate
from rcan_depth.observation import Ground
from rcan_depth.safety.visibility import Hits, Look, Sighted

REACH_M = 4.0
MAX_POINTS = 3000
MAX_ERROR_M = 0.1
_ERROR_PER_M = 0.004  # of the range at which a point was seen
_NOISE_PER_M = 0.045  # by which a camera's nearest return falls short, per square metre of range
_SAME_PLACE_M = 0.02
_SAME_HEIGHT_M = 0.15
_UNDER_BODY_M = 0.03
_MOVER_KEPT_S = 1.0
_MOVER_LAG_S = 0.5  # the last glimpses of a mover come after its track has ended
_TIDY_AFTER = 150
_OUT_OF_VIEW = _GLIMPSED = -1


class Kind(IntEnum):
    """What a point stands for."""

    OBSTACLE = 0
    DROP = 1
    MISSING_FLOOR = 2


# The rows of `traits`. VIEWER numbers the sensor that has the point in view. THING numbers the
# track of a point that is to be forgotten if that track moves, and is otherwise 0. FINDER is
# the first VIEWER.
KIND, ERROR, VIEWER, HEIGHT, FOUND_FROM, SEEN_S, THING, FINDER = range(_ROWS := 8)


class Surroundings:
    """Points in the frame of one estimate of the robot's motion. No rule asks who saw a point."""

    def __init__(self) -> None:
        self.places: Points = np.empty(0, complex)
        self.traits: Numbers = np.empty((_ROWS, 0))
        self.coverage = Coverage()
        self._last = Estimate()
        self._tidy_at = _TIDY_AFTER

    def copy(self) -> Surroundings:
        """Return surroundings that go their own way from here."""
        return copy.deepcopy(self)

    def observe(self, now_s: float, viewer: int, look: Look, hits: Hits, things: Any) -> None:
        """Replace what this view can speak for, and keep the rest."""
        traits = self.traits
        sighted = look.beams_to(self.places)
        room_m = look.room_beyond_m(sighted, traits[HEIGHT], traits[FOUND_FROM])
        is_gone = room_m > -0.03 - 0.05 * traits[FOUND_FROM]
        is_noise = self._recognise(look, sighted)
        # What has drifted may stand just out of sight of where it is remembered.
        if len(vague := (is_gone & (traits[ERROR] > _SAME_PLACE_M) & ~self.in_view).nonzero()[0]):
            heights_m, errors_m = traits[HEIGHT, vague], traits[ERROR, vague]
            is_gone[vague] = look.shows_all_around(self.places[vague], heights_m, errors_m)
        is_gone[is_noise] = True
        if (is_floor := traits[KIND] > 0).any():
            is_gone[is_floor] = _shows_floor(look, self.places[is_floor])
        self.end_view(viewer, is_gone)

        self._add(now_s, viewer, Kind.OBSTACLE, hits, things)
        if ground := look.view.ground:
            for kind, edges_m in (
                (Kind.DROP, ground.drops_m),
                (Kind.MISSING_FLOOR, ground.missing_m),
            ):
                self._add(now_s, viewer, kind, Hits.on_floor(look, edges_m), 0)

    def blame_missing_floor(self, viewer: int, things_at: Callable[[Points], Numbers]) -> None:
        """Give the floor that this view misses to the things that may hide it."""
        traits = self.traits
        if (is_new := (traits[KIND] == Kind.MISSING_FLOOR) & (traits[VIEWER] == viewer)).any():
            traits[THING, is_new] = things_at(self.places[is_new])

    def end_view(self, viewer: int, is_gone: Any = False) -> None:
        """Turn what a sensor had in view into memory, unless it is not worth remembering."""
        traits = self.traits
        was_in_view = traits[VIEWER] == viewer
        traits[VIEWER, was_in_view] = _OUT_OF_VIEW
        is_passing = (traits[FOUND_FROM] > REACH_M) | (traits[THING] == _GLIMPSED)
        self._keep(~(is_gone | (was_in_view & is_passing)))

    def retract(self, viewer: int) -> None:
        """Drop all that one sensor has found."""
        self._keep(self.traits[FINDER] != viewer)

    def glimpse(self, now_s: float, viewer: int, hits: Hits) -> None:
        """Add hits that count only until this sensor's next view is observed."""
        self._add(now_s, viewer, Kind.OBSTACLE, hits, _GLIMPSED)

    def follow(self, robot: Estimate, body: Footprint) -> None:
        """Allow for the drift since the last call, and keep the size within bounds."""
        last, self._last = self._last, robot
        ranges_m = np.abs(self.places - robot.pose.place)
        errors_m = self.traits[ERROR]
        errors_m += ranges_m * max(robot.drift_rad - last.drift_rad, 0)
        np.minimum(errors_m + max(robot.drift_m - last.drift_m, 0), MAX_ERROR_M, out=errors_m)
        near = np.flatnonzero((ranges_m < body.reach_m) & ~self.in_view)
        # The robot stands there, so nothing else does.
        under = near[body.gaps_m(robot.pose.to_local(self.places[near])) < -_UNDER_BODY_M]
        ranges_m[under] = math.inf
        if len(under) or len(self.places) > self._tidy_at:
            self._tidy(ranges_m)

    @property
    def in_view(self) -> NDArray[np.bool_]:
        """Which points a sensor saw in its last view."""
        return np.asarray(self.traits[VIEWER] != _OUT_OF_VIEW)

    def forget_mover(self, now_s: float, thing: int, left_s: float) -> None:
        """Drop what was seen of a thing before it last left a place."""
        is_stale = self.traits[SEEN_S] < min(now_s - _MOVER_KEPT_S, left_s + _MOVER_LAG_S)
        if (is_gone := is_stale & (self.traits[THING] == thing) & ~self.in_view).any():
            self._keep(~is_gone)

    def forget(self) -> None:
        """Drop what is out of view, but for drops."""
        is_kept = self.in_view | (self.traits[KIND] == Kind.DROP)
        self.coverage.unmark(self.places[~is_kept])
        self._keep(is_kept)

    def adopt(self, other: Surroundings, theirs: Pose, ours: Pose) -> None:
        """Take over what other surroundings remember, given the robot's pose in each."""
        remembered = ~other.in_view
        places = ours.to_world(theirs.to_local(other.places[remembered]))
        self._extend(places, other.traits[:, remembered])

    def as_json(self, robot: Pose) -> dict[str, Any]:
        """Describe the points and the floor seen, in the robot's frame, for `from_json`."""
        local, covered = (
            robot.to_local(self.places),
            robot.to_local(self.coverage.near(robot.place)),
        )
        points = np.vstack([local.real, local.imag, self.traits[:SEEN_S]])
        return {
            'points_mm': np.rint(points * 1000).astype(int).tolist(),
            'covered_mm': np.rint([covered.real * 1000, covered.imag * 1000]).astype(int).tolist(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Surroundings:
        """Make surroundings in which the robot stands at the origin."""
        surroundings = cls()
        points, covered = (np.array(stored[key]) / 1000 for key in ('points_mm', 'covered_mm'))
        traits = np.vstack([points[2:], np.zeros((_ROWS - SEEN_S, points.shape[1]))])
        surroundings._extend(points[0] + 1j * points[1], traits)
        surroundings.coverage.mark(covered[0] + 1j * covered[1])
        return surroundings

    def _recognise(self, look: Look, sighted: Sighted) -> NDArray[np.intp]:
        """Match old points to the surface that this view finds there, though at another height.

        A match shows that a point has not drifted. Return those that were only noise on it.
        """
        inside, beams, ranges_m = sighted
        errors_m, found_m = self.traits[ERROR, inside], self.traits[FOUND_FROM, inside]
        off_m = np.abs(look.view.nearest_m[beams] - ranges_m)
        fresh_m = np.minimum(errors_m, 2 * _ERROR_PER_M * ranges_m)
        self.traits[ERROR, inside] = np.where(off_m < errors_m, fresh_m, errors_m)
        return np.asarray(inside[off_m < _NOISE_PER_M * (found_m**2 - 2 * ranges_m**2)])

    def _add(self, now_s: float, viewer: int, kind: Kind, hits: Hits, things: Any) -> None:
        if len(hits.places):
            traits = np.empty((_ROWS, len(hits.places)))
            traits[VIEWER] = traits[FINDER] = viewer
            traits[KIND], traits[SEEN_S], traits[THING] = kind, now_s, things
            traits[HEIGHT], traits[FOUND_FROM] = hits.heights_m, hits.ranges_m
            traits[ERROR] = hits.ranges_m * _ERROR_PER_M
            self._extend(hits.places, traits)

    def _extend(self, places: Points, traits: Numbers) -> None:
        """Put new points first, where tidying prefers them."""
        self.places = np.concatenate([places, self.places])
        self.traits = np.concatenate([traits, self.traits], axis=1)

    def _keep(self, which: Any) -> None:
        self.places, self.traits = self.places[which], self.traits.compress(which, axis=1)

    def _tidy(self, ranges_m: Numbers) -> None:
        """Keep one point in each place, and the nearest of those. Vague ones have wider places."""
        traits, in_view = self.traits, self.in_view
        is_vague = traits[ERROR] > 2 * _SAME_PLACE_M
        scaled = self.places / (_SAME_PLACE_M * (1 + 1.5 * is_vague))
        layers = np.floor(traits[HEIGHT] / _SAME_HEIGHT_M) * ~is_vague + 64 * traits[KIND]
        # A mover's point must not stand for one that stays.
        layers = 4 * layers + 2 * is_vague + (traits[THING] > 0)
        keys = (np.rint(scaled.real) % 4096 * 4096 + np.rint(scaled.imag) % 4096) + layers * 2**24
        candidates = np.flatnonzero((ranges_m <= REACH_M) & ~in_view)
        kept = candidates[np.unique(keys[candidates], return_index=True)[1]]
        if len(kept) > MAX_POINTS:
            kept = kept[np.argpartition(ranges_m[kept], MAX_POINTS)[:MAX_POINTS]]
        # The floor all around a thin thing was seen free, which must not outlast the thing.
        self.coverage.unmark(self.places[np.isfinite(ranges_m) & (ranges_m > REACH_M)])
        in_view[kept] = True
        self._keep(in_view)
        self._tidy_at = len(self.places) + _TIDY_AFTER


def _shows_floor(look: Look, places: Points) -> NDArray[np.bool_]:
    """Say where whole floor was seen, up to the edge that now stands for any beyond it."""
    shows, ground = np.zeros(len(places), bool), look.view.ground
    if isinstance(ground, Ground):
        inside, beams, ranges_m = look.beams_to(places)
        shows[inside] = (ranges_m >= ground.from_m[beams]) & (ranges_m <= ground.to_m[beams])
    return shows
