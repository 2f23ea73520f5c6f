"""Puts observations into the surroundings, once for each story of how the robot has moved."""

from __future__ import annotations

import importlib
import itertools
import math
from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rcan_depth.geometry import Footprint, Pose, Velocity
from rcan_depth.mapping.motion import Estimate, Motion
from rcan_depth.observation import Observation
from rcan_depth.safety.coarse_view import coarse_view
from rcan_depth.safety.sensors import Sensor
from rcan_depth.safety.surroundings import Surroundings
from rcan_depth.safety.visibility import Hits, Look
from rcan_depth.settings.gate import GateSettings

if TYPE_CHECKING:
    from rcan_depth.safety.movers import Tracker

# Frames that come faster than this still brake the robot, but add nothing worth remembering.
_OBSERVED_EVERY_S = 0.045
_SLACK, _SLACK_BY_COMMANDS = 0.08, 0.4
_FAR_APART_M, _FAR_APART_RAD = 0.3, 0.5


class World:
    """While odometry and the commands disagree, each has surroundings of its own."""

    def __init__(self, settings: GateSettings, *, is_mapping: bool) -> None:
        self.motion = Motion(settings.braking)
        self._robot = settings.robot
        self._surroundings = [Surroundings()]
        self._apart = (Pose(), Pose(), False)
        self._observed_s: dict[str, float] = {}
        self._floorless: set[str] = set()  # cameras that do not know their height yet
        self._viewers = {
            name: n for n, name in enumerate(['', *(s.name for s in settings.sensors)])
        }
        self._tracking = 0  # the version in which moving things are followed
        numbers = itertools.count(1)
        # SciPy takes a while to import, which a gate that does not brake is spared.
        movers: Any = importlib.import_module('rcan_depth.safety.movers') if is_mapping else None
        self._trackers: dict[str, Tracker] = defaultdict(lambda: movers.Tracker(numbers))

    def versions(self) -> list[tuple[Estimate, Surroundings]]:
        """Pair each estimate of the robot's motion with its surroundings, the best first."""
        estimates, versions = self.motion.estimates, self._surroundings
        if len(estimates) > len(versions):
            versions.append(versions[0].copy())
        elif len(estimates) < len(versions):
            # Odometry that works again does not say whether it or the wheels had stood still.
            other, (ours, theirs, was_doubted) = versions.pop(), self._apart
            apart = theirs.seen_from(ours)
            is_far = abs(apart.place) > _FAR_APART_M or abs(apart.heading_rad) > _FAR_APART_RAD
            if was_doubted and is_far:
                versions[0].adopt(other, theirs, ours)
        if self._tracking != (tracking := int(bool(self.motion.doubts))):
            self._tracking = tracking
            self._trackers.clear()
        if len(estimates) > 1:
            self._apart = (estimates[0].pose, estimates[1].pose, bool(self.motion.doubts))
        return list(zip(estimates, versions, strict=True))

    def observe(self, now_s: float, sensor: Sensor, seen: Observation, body: Footprint) -> None:
        """Take in what a sensor saw, from where the robot was when it saw it."""
        if (view := seen.view) is None:
            if seen.zones is None:
                return
            view = coarse_view(
                seen.zones, None, sensor.half_view_rad, seen.mount, sensor.min_range_m
            )
        if seen.mount.height_m and sensor.name in self._floorless:
            for surroundings in self._surroundings:  # what it took for obstacles was mostly floor
                surroundings.retract(self._viewers[sensor.name])
        self._floorless -= {sensor.name}
        if not seen.mount.height_m and seen.zones:
            self._floorless.add(sensor.name)
        viewer, lag_s = self._viewers[sensor.name], sensor.freshness.lag_s
        is_glimpse = now_s - self._observed_s.get(sensor.name, -math.inf) < _OBSERVED_EVERY_S
        is_glimpse &= seen.view is not None and len(view.ranges_m) > 1
        if not is_glimpse:
            self._observed_s[sensor.name] = now_s
        for number, (robot, surroundings) in enumerate(self.versions()):
            then = robot.pose.driven(robot.velocity, -lag_s)
            look = Look(view, then.then(seen.mount.pose), seen.mount.height_m)
            hits = Hits.of(look)
            if sensor.name and seen.zones is None:  # a lidar sees the robot's own posts
                hits = _outside(body, then, hits)
            if is_glimpse:
                surroundings.glimpse(now_s, viewer, hits)
                continue
            surroundings.follow(robot, body)
            if number == self._tracking and sensor.tells_motion:
                self._track(now_s, sensor, look, hits)
            else:
                surroundings.observe(now_s, viewer, look, hits, 0)
            surroundings.coverage.observe(now_s, viewer, look, self._robot)
            self._forget_movers(now_s, surroundings)

    def _track(self, now_s: float, sensor: Sensor, look: Look, hits: Hits) -> None:
        """Observe a view, and mark the points that are to go with the things that move in it."""
        tracker, viewer = self._trackers[sensor.name], self._viewers[sensor.name]
        surroundings, seen_s = self._surroundings[self._tracking], now_s - sensor.freshness.lag_s
        slack = _SLACK if self.motion.has_odometry and not self._tracking else _SLACK_BY_COMMANDS
        surroundings.observe(now_s, viewer, look, hits, tracker.observe(seen_s, look, hits, slack))
        surroundings.blame_missing_floor(viewer, partial(tracker.beside, seen_s))

    def _forget_movers(self, now_s: float, surroundings: Surroundings) -> None:
        for tracker in self._trackers.values():
            for thing, left_s in tracker.departures().items():
                surroundings.forget_mover(now_s, thing, left_s)

    def lose(self, sensor: str) -> None:
        """Note that a sensor no longer has anything in view."""
        for surroundings in self._surroundings:
            surroundings.end_view(self._viewers[sensor])

    def movers(self, now_s: float) -> list[tuple[complex, complex, float]]:
        """List the place, velocity and radius of each moving thing, in the robot's frame."""
        versions = self.versions()
        robot = versions[self._tracking][0].pose
        turned = Pose(0j, robot.heading_rad)
        return [
            (Pose(place).seen_from(robot).place, Pose(velocity).seen_from(turned).place, radius_m)
            for tracker in self._trackers.values()
            for place, velocity, radius_m in tracker.movers(now_s)
        ]

    def forget(self) -> None:
        """Drop the obstacles that are out of view."""
        for surroundings in self._surroundings:
            surroundings.forget()

    def as_json(self) -> dict[str, Any]:
        """Describe the best version for `restore`."""
        robot, surroundings = self.versions()[0]
        return {'velocity': list(robot.velocity), **surroundings.as_json(robot.pose)}

    def restore(self, stored: dict[str, Any]) -> None:
        """Go on from what `as_json` returned."""
        self.motion.restart(Velocity(*stored['velocity']))
        self._surroundings = [Surroundings.from_json(stored)]
        self._trackers.clear()


def _outside(body: Footprint, robot: Pose, hits: Hits) -> Hits:
    near = np.flatnonzero(np.abs(hits.places - robot.place) <= body.reach_m)
    is_outside = np.ones(len(hits.places), bool)
    is_outside[near] = body.gaps_m(robot.to_local(hits.places[near])) > 0
    return hits.only(is_outside)
