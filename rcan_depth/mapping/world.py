"""Feeds observations to the maps: one for each estimate of the robot's pose."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rcan_depth.base.motion import Estimate, Motion
from rcan_depth.geometry import Pose, Velocity, is_valid
from rcan_depth.mapping.cells import REACH_M
from rcan_depth.mapping.departure import Lane
from rcan_depth.mapping.ignoring import Ignored, without
from rcan_depth.mapping.local_map import LocalMap, Reading
from rcan_depth.mapping.sensor_model import model_of
from rcan_depth.observation import MAIN, Observation, RangeImage
from rcan_depth.sensors.from_zones import range_image_from_zones
from rcan_depth.sensors.health.monitors import Sensor
from rcan_depth.settings.fields import Field
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.kinds import KINDS

_SAME_MOMENT_S = 0.045  # a view that follows so soon counts only if it shows something new
_LANE_M = 0.06  # beyond the body, to each side


class World:
    """While odometry and the commands disagree, each has a map of its own. The best is first."""

    def __init__(self, settings: GateSettings) -> None:
        self.motion = Motion(settings.braking, settings.robot)
        self.maps = [LocalMap(self.motion.best)]
        self._masks: set[Field] = set()
        self.configure(settings)
        self._was_doubted = False
        self._last: dict[int, tuple[float, RangeImage]] = {}
        self._floorless: set[str] = set()  # cameras that do not know their height yet
        names = [MAIN, *(sensor.name for sensor in settings.sensors)]
        self._sensor_ids = {name: number for number, name in enumerate(names)}
        self._kinds = {MAIN: 'depth'} | {
            each.name: KINDS[each.kind].model for each in settings.sensors
        }

    @property
    def trusted(self) -> LocalMap:
        """The map in which what stands still seems to, even while odometry is in doubt."""
        return self.maps[-1 if self.motion.doubts else 0]

    def configure(self, settings: GateSettings) -> None:
        """Take in a new outline, new figures for the base, or other fields."""
        self._robot, self._body = settings.robot, settings.robot.shape()
        self.motion.configure(settings.braking)
        self.ignored = Ignored(settings.fields, self._body)
        ignoring = {f for f in settings.fields if f.enabled and f.action == 'ignore'}
        masks = {f for f in ignoring if f.masks_a_part(self._body, settings.braking.margin_m)}
        # What was seen before it went behind a mask is no part of the robot.
        self._passable = Ignored(ignoring - masks, self._body)
        newly_masked, self._masks = Ignored(masks - self._masks, self._body), masks
        watching = (f for f in settings.fields if not (f.moving_only or f.action == 'ignore'))
        self._watched_m = max((field.shape.reach_m for field in watching), default=0.0)
        for each in self.maps:
            if newly_masked:
                is_masked = newly_masked.covers(each.robot.to_local(each.all_cells.places))
                each.withdraw(is_masked & each.all_cells.in_view)
            self._fit(each)

    def follow(self, now_s: float) -> None:
        """Bring the maps up to the estimates, and part or join them as those do."""
        estimates, maps = self.motion.estimates, self.maps
        if len(estimates) > len(maps):
            maps.append(maps[0].fork())
        elif len(estimates) < len(maps):
            # Odometry that works again does not say whether it or the wheels had stood still.
            other = maps.pop()
            if self._was_doubted:
                remembered = (~other.all_cells.in_view).nonzero()[0]
                maps[0].remember(other.all_cells.only(remembered), other.robot)
        self._was_doubted = bool(self.motion.doubts)
        for each, estimate in zip(maps, estimates, strict=True):
            each.follow(now_s, estimate)

    def observe(
        self, now_s: float, sensor: Sensor, seen: Observation, *, may_guess_aside: bool
    ) -> bool:
        """Take in what a sensor saw, and say whether that changed anything.

        With `may_guess_aside`, an object that leaves the view is taken to leave the lane beside it.
        """
        range_image, mount = sensor.range_image, seen.mount
        sensor_id = self._sensor_ids[sensor.name]
        if range_image is None:
            if seen.zones is None:
                return False
            range_image = range_image_from_zones(
                seen.zones, None, sensor.half_view_rad, mount, sensor.min_range_m
            )
        elif sensor.name and seen.zones is None:  # a lidar sees the robot's own posts
            body, reach_m = self._body, self._body.reach_m + abs(mount.pose.place)
            range_image = without(range_image, mount, reach_m, lambda at: body.gaps_m(at) <= 0)
        if self.ignored:
            reach_m = self.ignored.reach_from(complex(mount.x_m, mount.y_m))
            range_image = without(range_image, mount, reach_m, self.ignored.covers)
        last_s, last = self._last.get(sensor_id, (-math.inf, range_image))
        if now_s - last_s < _SAME_MOMENT_S and not _adds_to(range_image, last):
            return False
        self._last[sensor_id] = now_s, range_image
        if mount.height_m and sensor.name in self._floorless:
            for each in self.maps:  # what it took for obstacles was mostly floor
                each.withdraw(each.all_cells.sensors == sensor_id)
        self._floorless -= {sensor.name}
        if not mount.height_m and seen.zones:
            self._floorless.add(sensor.name)
        model = model_of(self._kinds[sensor.name], range_image)
        left = 1j * sensor.facing
        lane_m = max(self._body.extent_m(way) - sensor.ahead_m(way) for way in (left, -left))
        lane = Lane(lane_m + _LANE_M, may_guess_aside)
        reading = Reading(sensor_id, model, range_image, mount, now_s - sensor.age_s, lane)
        for each in self.maps:
            each.observe(reading, self._body, self._robot.height_m)
        return True

    def lose(self, sensor: str) -> None:
        """Note that a sensor no longer has anything in view."""
        for each in self.maps:
            each.end_view(self._sensor_ids[sensor])

    def lose_map(self) -> None:
        """Start afresh, and assume nothing about the floor around the robot."""
        self.maps = [
            LocalMap(self.motion.best, is_lost=True, is_first=False, pivots=self.maps[0].pivots)
        ]
        self._fit(self.maps[0])

    def forget(self) -> None:
        """Drop the obstacles that are out of view."""
        for each in self.maps:
            each.forget()

    def restore(self, now_s: float, stored: dict[str, Any], moved: Pose) -> None:
        """Go on from what the best map's `as_json` returned."""
        if not is_valid(velocity := Velocity(*map(float, stored['velocity']))):
            raise ValueError('its velocity is out of range')
        self.maps = [LocalMap.from_json(stored, now_s, Estimate(velocity=velocity), moved)]
        self.motion.restart(velocity)
        self._fit(self.maps[0])
        self.follow(now_s)

    def _fit(self, local: LocalMap) -> None:
        local.configure(self._body, self._passable, self._watched_m)


def _adds_to(range_image: RangeImage, last: RangeImage) -> bool:
    """Whether a view has an edge of the floor, or anything nearer than the last view had."""
    if range_image.ranges_m.shape != last.ranges_m.shape or (
        range_image.ground and range_image.ground.has_edges
    ):
        return True
    known_m = np.fmin(last.free_m, REACH_M)
    return bool((range_image.ranges_m + 2 * range_image.noise_m(known_m) < known_m).any())
