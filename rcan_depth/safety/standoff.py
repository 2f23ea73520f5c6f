"""How far short of an obstacle the robot rests, beyond the margin that it keeps on every side."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Footprint, Numbers, Velocity
from rcan_depth.safety.path import Obstacles
from rcan_depth.safety.sensors import Sensors
from rcan_depth.safety.sweep import contact_times_s
from rcan_depth.settings.gate import GateSettings

_KEPT_IN_SIGHT_M = 0.03
_TIGHT_CURVE_M = 0.5


class Standoff:
    """Keeps what lies ahead outside a camera's minimum range, and outside the threshold."""

    def __init__(self, settings: GateSettings, body: Footprint, sensors: Sensors) -> None:
        self._settings, self._body, self._sensors = settings, body, sensors
        self._lead_m = max(settings.braking.margin_m - settings.braking.side_margin_m, 0)

    @property
    def longest_m(self) -> float:
        """No standoff is longer than this."""
        braking, camera = self._settings.braking, self._sensors.camera
        ranges_m = [sensor.min_range_m for sensor in self._sensors]
        if self._settings.obstacle_stop != 'path':
            ranges_m.append(self._threshold_reach_m() + abs(camera.mount.pose.place))
        return max(ranges_m) + braking.margin_m + braking.side_margin_m

    def leads_m(self, command: Velocity, in_view: NDArray[np.bool_]) -> Numbers:
        """Return the room to leave along the path before each point.

        A thing that is kept in sight can be seen to go. A tight curve turns away from it anyway.
        """
        lead_m, way = self._lead_m, command.linear
        for sensor in self._sensors:
            if sensor.min_range_m and sensor.faces(way):
                blind_m = sensor.ahead_m(way) + sensor.min_range_m - self._body.extent_m(way)
                wanted_m = blind_m + _KEPT_IN_SIGHT_M - self._settings.braking.side_margin_m
                straightness = 1 - _TIGHT_CURVE_M * abs(command.yaw) / abs(way)
                lead_m = max(lead_m, wanted_m * straightness)
        return np.where(in_view, lead_m, self._lead_m)

    def keep_threshold(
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
            half_width_m = camera.threshold_m * math.tan(camera.half_view_rad)
            guard = _guard(self._threshold_reach_m(), max(half_width_m, self._body.extent_m(1j)))
            margins_m = np.full(which.sum(), settings.braking.side_margin_m)
            guarded_s = contact_times_s(guard, twist, places[which], margins_m)
            lead_s = self._lead_m / max(abs(command.linear), guard.top_speed_mps(twist) / 2)
            times_s[which] = np.minimum(times_s[which], guarded_s - lead_s)

    def _threshold_reach_m(self) -> float:
        # Turning at rest brings a wall nearer in planar depth, down to its distance times a cosine.
        camera = self._sensors.camera
        blind_m = camera.min_range_m / math.cos(math.radians(camera.mount.pitch_deg))
        return max(camera.threshold_m / math.cos(camera.half_view_rad), blind_m)


@lru_cache(maxsize=4)
def _guard(length_m: float, half_width_m: float) -> Footprint:
    return Footprint.rectangle(0, length_m, half_width_m)
