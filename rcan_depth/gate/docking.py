"""Lets the robot approach an object in an `ignore` field, such as a dock.

The map already leaves such an object out. It could still stop the robot in two other ways: by
tripping the zone threshold, or by causing holes (pixels without depth) in the image.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from rcan_depth.collision.brake import Brake
from rcan_depth.geometry import Mount, Numbers, Points
from rcan_depth.mapping.cells import REACH_M, Flags
from rcan_depth.mapping.ignoring import Ignored, places_of
from rcan_depth.observation import Observation, RangeImage
from rcan_depth.zones import Zones

_SLACK_M = 0.05  # between a zone's nearest pixel and the same thing in the range image or the map


class Docking:
    """Removes the effects of ignored objects from a camera's observations.

    Inside the camera's minimum range, a dock appears as holes. These are excused only by an
    `ignore` field with a speed limit, which is called a capped field here.
    """

    def __init__(self, brake: Brake) -> None:
        self._brake = brake
        self._last_hits: dict[str, Points] = {}  # per camera, in capped fields; in the map's frame
        self._capped = (brake.settings, self._capped_fields())

    def excuse(self, seen: Observation) -> Observation:
        """Return a frame's zones and floor as they would be without what is ignored."""
        zones, image, settings = seen.zones, seen.range_image, self._brake.settings
        if not (zones and image and self._brake.world.ignored):
            return seen
        watched_m = settings.agent.min_obstacle_m + settings.protective.hysteresis_m + _SLACK_M
        if any(range_m < watched_m for range_m in zones.ranges_m):
            zones = _beyond(self._brake.world.ignored, zones, image, seen.mount)
        if self._capped[0] is not settings:
            self._capped = (settings, self._capped_fields())
        if capped := self._capped[1]:
            self._remember(capped, seen.sensor, image, seen.mount)
            holes_rad = _holes_under_the_view(image)
            has_holes = len(holes_rad) or zones.blind(settings.min_valid_share)
            if has_holes and _any_in_front(held := self._held(capped, seen.sensor, seen.mount)):
                zones = Zones(tuple(REACH_M if math.isnan(m) else m for m in zones.ranges_m))
                if len(holes_rad) and image.ground and _spans(held, holes_rad):
                    image = replace(image, ground=replace(image.ground, sure_m=math.inf))
        return seen if zones is seen.zones else replace(seen, zones=zones, range_image=image)

    def _capped_fields(self) -> Ignored:
        return Ignored((f for f in self._brake.settings.fields if f.speed_mps), self._brake.body)

    def _remember(self, capped: Ignored, camera: str, image: RangeImage, mount: Mount) -> None:
        """Keep ignored hits, since a dock that first shows inside the field is not in the map."""
        places = places_of(image, mount, np.isfinite(image.ranges_m).ravel().nonzero()[0])
        places = places[capped.covers(places)]
        robot = self._brake.world.trusted.robot
        if _any_in_front(mount.pose.to_local(places)):
            self._last_hits[camera] = robot.to_world(places)
        elif (last := self._last_hits.get(camera)) is not None:
            self._last_hits[camera] = last[
                ~_are_seen_through(image, robot.then(mount.pose).to_local(last))
            ]

    def _held(self, capped: Ignored, camera: str, mount: Mount) -> Points:
        """Return the obstacle points inside the capped fields, in this camera's frame."""
        local = self._brake.world.trusted
        cells = local.all_cells
        places = cells.places[cells.is_braking & cells.is_obstacle]
        places = local.robot.to_local(np.append(places, self._last_hits.get(camera, [])))
        return mount.pose.to_local(places[capped.covers(places)])


def _any_in_front(places: Points) -> bool:
    return bool((places.real + 2 * _SLACK_M > np.abs(places.imag)).any())


def _are_seen_through(image: RangeImage, places: Points) -> Flags:
    """Return a mask of the places where the view has neither a hit nor a hole."""
    beams = np.rint((np.angle(places) - image.angle_min_rad) / image.increment_rad).astype(int)
    is_shown = image.proven_free_m[0].take(beams, mode='clip') > 0
    return np.asarray(is_shown & (places.real > _SLACK_M))


def _spans(places: Points, bearings_rad: Numbers) -> bool:
    """Whether an object at these places is wide enough to cover all these bearings."""
    edges_rad = np.angle(np.append(places + 2j * _SLACK_M, places - 2j * _SLACK_M))
    return bool(edges_rad.min() <= bearings_rad.min() and bearings_rad.max() <= edges_rad.max())


def _beyond(ignored: Ignored, zones: Zones, image: RangeImage, mount: Mount) -> Zones:
    """Replace each zone range that is due to an ignored hit with that of the nearest other hit."""
    if not (image.ranges_m <= ignored.reach_from(mount.pose.place)).any():
        return zones
    cells = np.isfinite(image.ranges_m + image.rises_m).ravel().nonzero()[0]
    places = places_of(image, mount, cells)
    if not (is_ignored := ignored.covers(places)).any():
        return zones
    pitch_rad = math.radians(mount.pitch_deg)
    depths_m = mount.pose.to_local(places).real * math.cos(pitch_rad)
    # One hit stands for a whole upright surface, whose top is nearer to a pitched camera.
    rises_m = image.top[cells % len(image.top)] * image.ranges_m.take(cells)
    depths_m -= np.maximum(rises_m * math.sin(pitch_rad), 0)
    explained_m = depths_m[is_ignored].min() - _SLACK_M
    other_m = float(depths_m[~is_ignored].min(initial=REACH_M))
    ranges_m = (max(m, other_m) if m >= explained_m else m for m in zones.ranges_m)
    return Zones(tuple(ranges_m), zones.shares)


def _holes_under_the_view(image: RangeImage) -> Numbers:
    """Return the bearings at which the floor ends in holes. Beyond a step, there are returns."""
    if not image.ground or image.ground.sure_m or image.proven_m is None:
        return np.empty(0)
    side = len(image.top) // 8  # along which a stereo camera always has holes
    middle = slice(side, len(image.top) - side)
    return np.asarray(image.bearings_rad[middle][image.proven_m[0, middle] == 0])
