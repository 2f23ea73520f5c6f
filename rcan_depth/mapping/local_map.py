"""One story of how the robot has moved, and all that its sensors have shown along it."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.base.motion import Estimate
from rcan_depth.geometry import Footprint, Mount, Mover, Numbers, Points, Pose, Velocity, gaps_m
from rcan_depth.mapping.evidence import PASSING_S
from rcan_depth.mapping.free_space import FreeSpace
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.ignoring import Ignored
from rcan_depth.mapping.leaving import Gone
from rcan_depth.mapping.obstacles import REACH_M, Obstacles
from rcan_depth.mapping.packing import packed, unpacked
from rcan_depth.mapping.pivot import Pivots
from rcan_depth.mapping.placed_image import Flags, PlacedImage
from rcan_depth.mapping.poses import Poses
from rcan_depth.mapping.traits import DRIFT, KIND, NOBODY, PATIENCE, PROOF, SENSOR_ID, Kind
from rcan_depth.observation import RangeImage
from rcan_depth.tracking.intrusion import PastImages
from rcan_depth.tracking.tracker import Tracker

_WITH_MOVER_M = 0.25
_AT_REST_MPS = 0.05
_READ = (KIND, DRIFT, SENSOR_ID, PATIENCE, PROOF)


class Reading(NamedTuple):
    """A view, which sensor it is from, and when that took its first beam or its last."""

    sensor_id: int
    range_image: RangeImage
    mount: Mount
    start_s: float


class Cells(NamedTuple):
    """The cells that brake the robot, in the map's frame."""

    places: Points
    kinds: Numbers
    drifts_m: Numbers
    in_view: Flags
    patience: Numbers
    proofs: Numbers


class LocalMap:
    """Obstacles, free space and movers, in a frame that never jumps."""

    def __init__(
        self, estimate: Estimate, *, is_lost: bool = False, pivots: Pivots | None = None
    ) -> None:
        self._has_run_up = not is_lost
        self.is_lost = is_lost  # an earlier map had a hazard nearby, and could not be placed
        self._start = estimate.pose.place
        self.ignored: Ignored | None = None
        self.watched_m = 0.0  # the reach of the fields that count what stands still
        self.obstacles, self.free_space = Obstacles(), FreeSpace()
        self.velocity: Velocity = estimate.velocity
        self.pivots = pivots or Pivots()
        self._poses = Poses(estimate.pose, self.pivots)
        self._estimate = self._followed = estimate
        self._past: dict[int, PastImages] = {}
        self._trackers: dict[int, Tracker] = {}

    @property
    def robot(self) -> Pose:
        """Where the robot is."""
        return self._poses.now

    @cached_property
    def cells(self) -> Cells:
        """What the brake reads."""
        obstacles, counts = self.obstacles, self.obstacles.counts
        which = (counts > self._are_ignored() if self.ignored else counts).nonzero()[0]
        kinds, drifts_m, sensor_ids, *rest = (obstacles.traits[row][which] for row in _READ)
        return Cells(obstacles.places[which], kinds, drifts_m, sensor_ids != NOBODY, *rest)

    def movers(self, now_s: float) -> list[Mover]:
        """List what is moving."""
        return [mover for each in self._trackers.values() for mover in each.movers(now_s)]

    def newcomers(self, now_s: float) -> list[Points]:
        """List what may be moving slowly."""
        return [points for each in self._trackers.values() for points in each.newcomers(now_s)]

    def fork(self) -> LocalMap:
        """Return a map that goes its own way from here. The views so far are shared."""
        shared = {id(image): image for past in self._past.values() for image in past.images}
        return copy.deepcopy(self, shared)

    def follow(self, now_s: float, estimate: Estimate) -> None:
        """Take the step that the estimate has taken."""
        self._estimate, self.velocity = estimate, estimate.velocity
        self._poses.follow(now_s, estimate.pose)
        if self.is_lost and abs(self.robot.place - self._start) > REACH_M:
            self.is_lost = False  # by now the old map would have let the hazard go too

    def observe(self, reading: Reading, body: Footprint, lane_m: float, height_m: float) -> None:
        """Take in what a sensor saw, from where the robot was when it saw it."""
        self._allow_for_drift(body)
        sensor_id, range_image = reading[:2]
        image = self._place(reading)
        hits, past = Hits.of(image), self._past.setdefault(sensor_id, PastImages())
        before = past.views[-1][0] if past.views else image
        is_compared = past.is_due(image.time_s) and not range_image.is_smeared
        if is_compared and past.views and self._poses.align(past.images, image, hits.places):
            image = self._place(reading)
            hits = hits._replace(places=image.places_at(hits.cells % image.count, hits.ranges_m))
        if is_compared:
            self._compare(sensor_id, image, hits, lane_m)
        movers = self.movers(image.time_s)
        gone = self.obstacles.update(sensor_id, image, hits, _are_with(movers, hits.places))
        # What creeps away, as a slow door does, shows only to a camera at rest.
        if gone and image.rows > 1 and body.top_speed_mps(self.velocity) < _AT_REST_MPS:
            self.obstacles.let_go(image, gone, lane_m, PASSING_S / 2, self._are_ignored())
        if self.watched_m and image.rows == 1 and not range_image.is_smeared:
            self.obstacles.hand_over(sensor_id, image, self.robot.place, self.watched_m)
        if (ground := range_image.ground) and ground.has_edges:
            for kind, edges_m, hiding in (
                (Kind.DROP, ground.drops_m, []),
                (Kind.MISSING_FLOOR, ground.missing_m, movers),
            ):
                edges = Hits.on_floor(image, edges_m, before)
                is_hidden = _are_with(hiding, edges.places)
                self.obstacles.add_floor(sensor_id, image.time_s, kind, edges, is_hidden)
        self.free_space.observe(sensor_id, image, body, height_m, has_run_up=self._has_run_up)
        self.changed()

    def changed(self) -> None:
        """Note that the obstacles are no longer those of `cells`."""
        vars(self).pop('cells', None)

    def as_json(self) -> dict[str, Any]:
        """Describe the obstacles and the floor seen, in the robot's frame, for `from_json`."""
        seen = self.robot.to_local(self.free_space.near(self.robot.place))
        return {
            'velocity': list(self.velocity),
            'is_lost': self.is_lost,
            'pivots_m': self.pivots.as_json(),
            'points_mm': packed(self.obstacles.as_rows(self.robot)),
            'covered_mm': packed([seen.real, seen.imag]),
        }

    @classmethod
    def from_json(
        cls, stored: dict[str, Any], now_s: float, estimate: Estimate, moved: Pose
    ) -> LocalMap:
        """Make a map in which the robot stands at the origin."""
        pivots = Pivots(stored['pivots_m']) if 'pivots_m' in stored else None
        made = cls(estimate, is_lost=stored.get('is_lost', False), pivots=pivots)
        rows, seen = (unpacked(stored[key]) for key in ('points_mm', 'covered_mm'))
        made._has_run_up = False
        made.obstacles = Obstacles.from_rows(rows, now_s)
        made.obstacles.places = moved.to_local(made.obstacles.places)
        made.free_space.mark(moved.to_local(seen[0] + 1j * seen[1]))
        return made

    def _are_ignored(self) -> Any:
        """Say which cells a field ignores. They stay, for when it has moved on or is off."""
        if not self.ignored:
            return False
        places, robot = self.obstacles.places, self.robot
        is_ignored = np.abs(places - robot.place) < self.ignored.reach_m
        if len(near := is_ignored.nonzero()[0]):
            is_solid = self.obstacles.traits[KIND, near] == Kind.OBSTACLE
            is_ignored[near] = is_solid & self.ignored.covers(robot.to_local(places[near]))
        return is_ignored

    def _place(self, reading: Reading) -> PlacedImage:
        _, range_image, mount, start_s = reading
        ends_s = [start_s, start_s + abs(range_image.sweep_s)] if range_image.sweep_s else [start_s]
        poses = [self._poses.at(at_s).then(mount.pose) for at_s in ends_s]
        poses = poses[::-1] if range_image.sweep_s < 0 else poses
        return PlacedImage(
            range_image, start_s + abs(range_image.sweep_s) / 2, mount.height_m, *poses
        )

    def _compare(self, sensor_id: int, image: PlacedImage, hits: Hits, lane_m: float) -> None:
        """Hold a view against the sensor's last ones, for what has come and what has gone."""
        if sensor_id not in self._trackers:
            self._trackers[sensor_id] = Tracker()
        past, slack = self._past[sensor_id], self._estimate.slack
        self._trackers[sensor_id].observe(image, hits, past.intruders(image, hits, slack))
        # A lidar sees all of a thing's width, and knows nothing of its height.
        if image.rows > 1 and (departed := past.departed(image, hits, slack)):
            gone = Gone(departed.places, departed.lows_m.max(), departed.tops_m.max())
            self.obstacles.let_go(image, gone, lane_m, PASSING_S, self._are_ignored())
            self.free_space.observe_wake(image, departed.places)
        past.add(image, hits)

    def _allow_for_drift(self, body: Footprint) -> None:
        last, now = self._followed, self._estimate
        self._followed = now
        drift_m, drift_rad = max(now.drift_m - last.drift_m, 0), now.drift_rad - last.drift_rad
        way, turn_rad = now.pose.seen_from(last.pose)
        drift_m += abs(turn_rad) * self.pivots.of(way, turn_rad).drift_m_per_rad
        if len(behind := self.obstacles.follow(self.robot, body, drift_m, max(drift_rad, 0))):
            # The floor all around a thin thing was seen free, which must not outlast the thing.
            self.free_space.unmark(behind)


def _are_with(movers: list[Mover], places: Points) -> Flags:
    if not movers:
        return np.zeros(len(places), bool)
    points = np.concatenate([mover.points for mover in movers])
    return gaps_m(places, points) < _WITH_MOVER_M
