"""The obstacle map for one estimate of the robot's pose. `LocalMap.observe` lists its update."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.base.motion import Estimate
from rcan_depth.base.pivot import Pivots
from rcan_depth.geometry import Footprint, Mount, Mover, Numbers, Points, Pose, Velocity, gaps_m
from rcan_depth.mapping import store
from rcan_depth.mapping.cells import (
    BRAKES_ONLY,
    CERTAIN,
    GRACE_S,
    REACH_M,
    Cells,
    Flags,
    Kind,
    Removal,
)
from rcan_depth.mapping.departure import Departed, Lane, hidden_parts
from rcan_depth.mapping.free_space import FreeSpace
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.ignoring import Ignored
from rcan_depth.mapping.placed_image import PlacedImage
from rcan_depth.mapping.poses import Poses
from rcan_depth.mapping.sensor_model import SensorModel
from rcan_depth.mapping.update import View, add_floor_edges, update_obstacles
from rcan_depth.mapping.upkeep import follow_robot, thin_out
from rcan_depth.observation import RangeImage
from rcan_depth.tracking.intrusion import PastImages
from rcan_depth.tracking.tracker import Tracker

SAME_OBJECT_M = 0.2  # about as far as a body overhangs its legs
_AT_REST_MPS = 0.05
_THIN_OUT_AFTER = 150  # more cells


class Reading(NamedTuple):
    """A range image, the sensor that it is from, and when that took its first beam or its last."""

    sensor_id: int
    model: SensorModel
    range_image: RangeImage
    mount: Mount
    start_s: float
    lane: Lane


class LocalMap:
    """Obstacles, free space and movers, in a frame that never jumps."""

    def __init__(
        self,
        estimate: Estimate,
        *,
        is_lost: bool = False,
        is_first: bool = True,
        pivots: Pivots | None = None,
    ) -> None:
        self.is_lost = is_lost  # an earlier map had a hazard nearby, and could not be placed
        self.all_cells, self.free_space = Cells(), FreeSpace(has_run_up=is_first)
        self.ignored: Ignored | None = None
        self.watched_m = 0.0  # the reach of the fields that count what stands still
        self.velocity: Velocity = estimate.velocity
        self.pivots = pivots or Pivots()
        self._start = estimate.pose.place
        self._poses = Poses(estimate.pose, self.pivots)
        self._estimate = self._followed = estimate
        self._past: dict[int, PastImages] = {}
        self._trackers: dict[int, Tracker] = {}
        self._thin_out_at = _THIN_OUT_AFTER

    @property
    def robot(self) -> Pose:
        """Where the robot is."""
        return self._poses.now

    @cached_property
    def cells(self) -> Cells:
        """A copy of the cells that brake the robot, which is renewed when they change."""
        is_braking = self.all_cells.is_braking
        if self.ignored:
            is_braking &= ~self._is_ignored()
        return self.all_cells.only(is_braking.nonzero()[0])

    @cached_property
    def errors_m(self) -> Numbers:
        """The errors of `cells`, which every sweep needs."""
        return self.cells.errors_m

    @cached_property
    def is_obstacle(self) -> Flags:
        """Which of `cells` are obstacles, which every sweep needs too."""
        return self.cells.is_obstacle

    def movers(self, now_s: float) -> list[Mover]:
        """List what is moving."""
        return [mover for each in self._trackers.values() for mover in each.movers(now_s)]

    def newcomers(self, now_s: float) -> list[Points]:
        """List what may be moving slowly."""
        return [points for each in self._trackers.values() for points in each.newcomers(now_s)]

    def fork(self) -> LocalMap:
        """Return a map that goes its own way from here. The images so far are shared."""
        shared = {id(image): image for past in self._past.values() for image in past.images}
        return copy.deepcopy(self, shared)

    def follow(self, now_s: float, estimate: Estimate) -> None:
        """Take the step that the estimate has taken."""
        self._estimate, self.velocity = estimate, estimate.velocity
        self._poses.follow(now_s, estimate.pose)
        if self.is_lost and abs(self.robot.place - self._start) > REACH_M:
            self.is_lost = False  # by now the old map would have let the hazard go too

    def observe(self, reading: Reading, body: Footprint, height_m: float) -> None:
        """Take in what a sensor saw, from where the robot was when it saw it."""
        self._allow_for_drift(body)

        # Place the reading.
        image = self._place(reading)
        hits = Hits.of(image)
        past = self._past.setdefault(reading.sensor_id, PastImages())
        before = past.views[-1][0] if past.views else image
        departed = None

        # Compare it with the sensor's last ones, to correct the heading and to track what moves.
        if past.is_due(image.time_s) and not reading.range_image.is_smeared:
            if past.views and self._poses.align(past.images, image, hits.places):
                image = self._place(reading)
                places = image.places_at(hits.pixels % image.count, hits.ranges_m)
                hits = hits._replace(places=places)
            departed = self._track(reading.sensor_id, image, hits)
        is_moving = _is_on(self.movers(image.time_s), hits.places)

        # Weigh it against the cells.
        view = View(reading.sensor_id, reading.model, image)
        if departed:
            self._clear_hidden_parts(image, departed, reading.lane, GRACE_S)
            self.free_space.observe_wake(image, departed.places)
        emptied = update_obstacles(self.all_cells, view, hits, is_moving)
        self._add_floor_edges(view, before)

        # Clear what has left. A slow door shows only in the cells, and only to a camera at rest.
        if emptied and body.top_speed_mps(self.velocity) < _AT_REST_MPS:
            emptied = emptied.only((emptied.may_be_taller & emptied.is_obstacle).nonzero()[0])
            if emptied:
                self._clear_hidden_parts(image, emptied, reading.lane, GRACE_S / 2)
        if self.watched_m and image.rows == 1 and not reading.range_image.is_smeared:
            self._hand_over(view)

        self.free_space.observe(view, body, height_m, with_floor=self.is_lost)
        self._changed()

    def end_view(self, sensor_id: int) -> None:
        """Note that a sensor no longer has anything in view."""
        self.all_cells.in_view[self.all_cells.sensors == sensor_id] = False
        self._changed()

    def withdraw(self, which: Flags) -> None:
        """Remove some of `all_cells` on request. Edges of the floor stay."""
        self.all_cells.remove(which, Removal.WITHDRAWN)
        self._changed()

    def forget(self) -> None:
        """Remove the obstacles that are out of view. Their places count as unseen again."""
        self.free_space.unmark(self.all_cells.places[~self.all_cells.in_view])
        self.withdraw(~self.all_cells.in_view)
        self.is_lost = False

    def remember(self, cells: Cells, origin: Pose = Pose()) -> None:
        """Add cells from another frame, in which the robot stands at `origin`."""
        cells = cells.seen_from(origin.then(Pose().seen_from(self.robot)))
        cells.in_view[:] = False
        self.all_cells.add(cells)
        self._changed()

    def configure(self, body: Footprint, ignored: Ignored, watched_m: float) -> None:
        """Take in an outline and fields. A cell that the new outline covers is not driven over."""
        cells = self.all_cells
        cells.is_covered[:] = body.gaps_m(self.robot.to_local(cells.places)) < 0
        self.ignored, self.watched_m = ignored, watched_m
        self._changed()

    def as_json(self) -> dict[str, Any]:
        """Describe the map in the robot's frame, for `from_json`."""
        robot, cells = self.robot, self.all_cells
        clear = self.free_space.clear.near(robot.place)
        floor = self.free_space.floor.near(robot.place) if self.is_lost else clear[:0]
        return store.cells_as_json(cells.only(cells.is_braking.nonzero()[0]).seen_from(robot)) | {
            'velocity': list(self.velocity),
            'is_lost': self.is_lost,
            'pivots_m': self.pivots.as_json(),
            'covered_mm': store.pack_places(robot.to_local(clear)),
            'floor_mm': store.pack_places(robot.to_local(floor)),
        }

    @classmethod
    def from_json(
        cls, stored: dict[str, Any], now_s: float, estimate: Estimate, moved: Pose
    ) -> LocalMap:
        """Make a map in which the robot stands at the origin, having moved since it was stored."""
        pivots = Pivots(stored['pivots_m']) if 'pivots_m' in stored else None
        if not isinstance(is_lost := stored.get('is_lost', False), bool):
            raise TypeError('is_lost is neither true nor false')
        made = cls(estimate, is_lost=is_lost, is_first=False, pivots=pivots)
        made.all_cells = store.cells_from_json(stored, now_s).seen_from(moved)
        made.free_space.clear.mark(moved.to_local(store.unpack_places(stored['covered_mm'])))
        if 'floor_mm' in stored:
            made.free_space.floor.mark(moved.to_local(store.unpack_places(stored['floor_mm'])))
        return made

    def _changed(self) -> None:
        for cached in ('cells', 'errors_m', 'is_obstacle'):
            vars(self).pop(cached, None)

    def _allow_for_drift(self, body: Footprint) -> None:
        last, now = self._followed, self._estimate
        self._followed = now
        drift_m, drift_rad = max(now.drift_m - last.drift_m, 0), now.drift_rad - last.drift_rad
        way, turn_rad = now.pose.seen_from(last.pose)
        drift_m += abs(turn_rad) * self.pivots.of(way, turn_rad).drift_m_per_rad
        follow_robot(self.all_cells, self.robot, body, drift_m, max(drift_rad, 0))
        if len(self.all_cells) > self._thin_out_at:
            # The floor all around a thin object was seen free, which must not outlast the object.
            self.free_space.unmark(thin_out(self.all_cells, self.robot.place))
            self._thin_out_at = len(self.all_cells) + _THIN_OUT_AFTER

    def _place(self, reading: Reading) -> PlacedImage:
        range_image, mount, start_s = reading.range_image, reading.mount, reading.start_s
        sweep_s = abs(range_image.sweep_s)
        ends_s = [start_s, start_s + sweep_s] if sweep_s else [start_s]
        poses = [self._poses.at(at_s).then(mount.pose) for at_s in ends_s]
        if range_image.sweep_s < 0:
            poses.reverse()
        return PlacedImage(range_image, start_s + sweep_s / 2, mount.height_m, *poses)

    def _track(self, sensor_id: int, image: PlacedImage, hits: Hits) -> Hits | None:
        """Follow what has come into a sensor's view, and return the hits that have left it."""
        if sensor_id not in self._trackers:
            self._trackers[sensor_id] = Tracker()
        past, slack = self._past[sensor_id], self._estimate.slack
        self._trackers[sensor_id].observe(image, hits, past.intruders(image, hits, slack))
        # A lidar sees all of an object's width, and knows nothing of its height.
        departed = past.departed(image, hits, slack) if image.rows > 1 else None
        past.add(image, hits)
        return departed

    def _add_floor_edges(self, view: View, before: PlacedImage) -> None:
        if (ground := view.image.range_image.ground) and ground.has_edges:
            edges_m = {Kind.DROP: ground.drops_m, Kind.MISSING_FLOOR: ground.missing_m}
            for kind, ranges_m in edges_m.items():
                edges = Hits.on_floor(view.image, ranges_m, before)
                add_floor_edges(self.all_cells, view, kind, edges)

    def _clear_hidden_parts(
        self, image: PlacedImage, left: Hits | Cells, lane: Lane, after_s: float
    ) -> None:
        """Give the hidden parts of what has left a moment to get clear before they expire."""
        cells, departed = self.all_cells, Departed(left.places, left.lows_m, left.tops_m)
        is_part = hidden_parts(image, cells, departed, lane) & ~cells.is_touched
        if self.ignored:
            is_part &= ~self._is_ignored()
        cells.expires_s[is_part] = np.minimum(cells.expires_s[is_part], image.time_s + after_s)

    def _hand_over(self, lidar: View) -> None:
        """Let a lidar take over an object that has just left a camera's view.

        The camera's cells near the lidar's hits go on braking the robot, but no longer fill a
        field. Otherwise someone who has gone would fill it until the camera looked that way again.
        """
        cells, image = self.all_cells, lidar.image
        is_near = np.abs(cells.places - self.robot.place) < self.watched_m + SAME_OBJECT_M
        is_near &= (cells.log_odds >= CERTAIN) & cells.is_obstacle
        is_own = cells.sensors == lidar.sensor_id
        has_left = is_near & ~is_own & ~cells.in_view & (cells.hits_s > image.time_s - GRACE_S)
        has_left &= cells.may_be_taller | (cells.tops_m >= image.height_m)
        if len(others := has_left.nonzero()[0]):
            own = cells.places[is_near & is_own & cells.in_view]
            handed = others[gaps_m(cells.places[others], own) < SAME_OBJECT_M]
            cells.log_odds[handed] = BRAKES_ONLY

    def _is_ignored(self) -> Flags:
        """Say which cells a field ignores. They stay, for when it has moved on or is off."""
        cells, robot = self.all_cells, self.robot
        if not self.ignored:
            return np.zeros(len(cells), bool)
        is_ignored = cells.is_obstacle & (np.abs(cells.places - robot.place) < self.ignored.reach_m)
        if len(near := is_ignored.nonzero()[0]):
            is_ignored[near] = self.ignored.covers(robot.to_local(cells.places[near]))
        return np.asarray(is_ignored)


def _is_on(movers: list[Mover], places: Points) -> Flags:
    if not movers:
        return np.zeros(len(places), bool)
    return gaps_m(places, np.concatenate([mover.points for mover in movers])) < SAME_OBJECT_M
