"""How far short of an obstacle the robot rests, beyond the margin that it keeps on every side."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from rcan_depth.collision.path import Obstacles
from rcan_depth.collision.sweep import contact_times_s
from rcan_depth.geometry import Footprint, Numbers, Velocity
from rcan_depth.sensors.health.monitors import Sensor, Sensors
from rcan_depth.settings.gate import GateSettings

_KEPT_IN_VIEW_M = 0.03
_SHOWN_M = 0.12  # how much of an object's width must be in view, with a stereo blind strip
# Close up, a camera misses a strip on each side of the robot's lane. If the strip is wider than
# `_HIDDEN_STRIP_M` at a gap of `_USUAL_GAP_M`, the robot stops further back, where it sees the
# whole lane.
_HIDDEN_STRIP_M, _USUAL_GAP_M = 0.125, 0.2
_TIGHT_CURVE_M, _WIDE_CURVE_M = 0.5, 4.0
_rectangle = lru_cache(maxsize=4)(Footprint.rectangle)


class Standoff:
    """Keeps what lies ahead outside a camera's minimum range, and outside the threshold."""

    def __init__(self, settings: GateSettings, body: Footprint, sensors: Sensors) -> None:
        self._settings, self._body, self._sensors = settings, body, sensors
        self._lead_m = max(settings.braking.margin_m - settings.braking.side_margin_m, 0)
        self.narrow_cameras: set[str] = set()
        self._views: dict[str, tuple[complex, ...]] = {}

    def note_view(self, sensor: Sensor) -> None:
        """Judge whether a camera sees enough of the robot's lane, unless its view is as before."""
        view = (sensor.half_view_rad, sensor.mount.x_m, sensor.mount.y_m, sensor.facing)
        if sensor.zones and sensor.range_image and self._views.get(sensor.name) != view:
            self._views[sensor.name] = view
            self.narrow_cameras.discard(sensor.name)
            if self._is_too_wide_for_view(sensor.facing):
                self.narrow_cameras.add(sensor.name)

    def longest_m(self, way: complex) -> float:
        """Return an upper bound on the standoff in this direction, beyond the bounding circle."""
        longest_m = max([self._lead_m, self._body.reach_m + _SHOWN_M, *self._view_leads_m(way)])
        if self._settings.obstacle_stop != 'path':
            guarded_m = abs(self._sensors.camera.mount.pose.place) + self._guard().reach_m
            longest_m = max(longest_m, guarded_m + self._lead_m - self._body.reach_m)
        return longest_m

    def shorten(self, command: Velocity, found: Obstacles, times_s: Numbers, is_solid: Any) -> None:
        """Shorten `times_s` in place, so that the robot stops at each point's standoff."""
        if times_s.min() < math.inf:
            # The lead is the extra distance ahead of the margin. It applies fully when driving
            # straight, and not at all when turning on the spot.
            per_m = abs(command.linear) / self._body.top_speed_mps(command) ** 2
            times_s -= np.where(
                found.in_view, self._seen_lead_m(command) * per_m, self._lead_m * per_m
            )
            self._keep_in_view(command, found, times_s)
        self._keep_threshold(command, found, times_s, is_solid)

    def _seen_lead_m(self, command: Velocity) -> float:
        """Return the lead that keeps an obstacle in view, so that the camera can see it leave.

        A tight curve turns away from the obstacle anyway, so it needs less.
        """
        lead_m = self._lead_m
        for wanted_m in self._view_leads_m(command.linear):
            straightness = 1 - _TIGHT_CURVE_M * abs(command.yaw) / abs(command.linear)
            lead_m = max(lead_m, max(wanted_m, 0) * straightness)
        return lead_m

    def _keep_in_view(self, command: Velocity, found: Obstacles, times_s: Numbers) -> None:
        """Stop while the first obstacle is still partly in view, even at the path's side."""
        camera, way = self._sensors.camera, command.linear
        if abs(command.yaw) * _WIDE_CURVE_M >= abs(way) or not camera.min_range_m:
            return
        along = found.places * (way.conjugate() / abs(way))
        aside_m = along.imag
        is_ahead = found.in_view & (along.real > 0)  # a wide curve comes round to what is behind
        is_ahead &= aside_m < self._body.extent_m(1j * way) + found.margins_m
        is_ahead &= -aside_m < self._body.extent_m(-1j * way) + found.margins_m
        first_s = times_s.min(initial=math.inf, where=is_ahead)
        if first_s < math.inf and camera.faces(way):
            is_first = is_ahead & (times_s < first_s + 2 * _SHOWN_M / abs(way))
            places = camera.mount.pose.to_local(found.places[is_first])
            needed_m = (np.abs(places.imag) + _SHOWN_M) / math.tan(camera.half_view_rad)
            room_m = max(float((places.real - needed_m).max()), 0)
            times_s[is_first] = np.minimum(times_s[is_first], room_m / abs(way))

    def _keep_threshold(
        self, command: Velocity, found: Obstacles, times_s: Numbers, which: Any
    ) -> None:
        """Shorten these points' times, so that driving up to them does not trip the threshold."""
        camera, settings = self._sensors.camera, self._settings
        if settings.obstacle_stop == 'path' or not camera.is_fitted:
            return
        if camera.is_approached_by(command):
            pose = camera.mount.pose
            places = pose.to_local(found.places)
            which = which & (places.real > 0)
            at_camera = (command.linear + 1j * command.yaw * pose.place) / camera.facing
            twist = Velocity(at_camera.real, at_camera.imag, yaw=command.yaw)
            guard = self._guard()
            margins_m = np.full(which.sum(), settings.braking.side_margin_m)
            guarded_s = contact_times_s(guard, twist, places[which], margins_m)
            lead_s = self._lead_m / max(abs(command.linear), guard.top_speed_mps(twist) / 2)
            times_s[which] = np.minimum(times_s[which], guarded_s - lead_s)

    def _view_leads_m(self, way: complex) -> Iterator[float]:
        """Yield the lead that each sensor needs, for its minimum range or its narrow view."""
        for sensor in self._sensors:
            if sensor.min_range_m and sensor.faces(way):
                blind_m = sensor.ahead_m(way) + sensor.min_range_m - self._body.extent_m(way)
                yield blind_m + _KEPT_IN_VIEW_M - self._settings.braking.side_margin_m
            if sensor.name in self.narrow_cameras and sensor.faces(way):
                lane_m = self._half_width_m(way) + _SHOWN_M
                depth_m = lane_m / math.tan(sensor.half_view_rad)
                yield sensor.ahead_m(way) + depth_m - self._body.extent_m(way)

    def _is_too_wide_for_view(self, way: complex) -> bool:
        """Whether no sensor sees most of the robot's lane from the usual standoff."""
        half_width_m = self._half_width_m(way)
        for sensor in self._sensors:
            if sensor.faces(1j * way) and sensor.faces(-1j * way) and sensor.faces(way):
                return False
            if sensor.range_image and sensor.zones and sensor.faces(way):
                depth_m = _USUAL_GAP_M + self._body.extent_m(way) - sensor.ahead_m(way)
                if half_width_m - depth_m * math.tan(sensor.half_view_rad) < _HIDDEN_STRIP_M:
                    return False
        return True

    def _half_width_m(self, way: complex) -> float:
        return max(self._body.extent_m(1j * way), self._body.extent_m(-1j * way))

    def _guard(self) -> Footprint:
        """Return the area in front of the camera in which a thing would trip the threshold."""
        camera = self._sensors.camera
        blind_m = camera.min_range_m / math.cos(math.radians(camera.mount.pitch_deg))
        # Turning at rest brings a wall nearer in planar depth, down to its distance times a cosine.
        length_m = max(camera.threshold_m / math.cos(camera.half_view_rad), blind_m)
        half_width_m = camera.threshold_m * math.tan(camera.half_view_rad)
        return _rectangle(0, length_m, max(half_width_m, self._body.extent_m(1j)))
