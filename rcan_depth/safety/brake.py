"""Limits a command so that the robot can always come to rest short of what it has seen."""

from __future__ import annotations

import cmath
import math

import numpy as np

from rcan_depth.geometry import Pose, Velocity
from rcan_depth.observation import RANGE_MIN_M, Scan
from rcan_depth.safety import kinematics
from rcan_depth.safety.kinematics import Points
from rcan_depth.safety.memory import Memory
from rcan_depth.safety.reckoning import Reckoning
from rcan_depth.settings.gate import GateSettings
from rcan_depth.zones import Zones

_BEAMS_FROM_ZONES = 61


class Brake:
    """Obstacles are kept in the reckoning's frame, so they draw nearer as a reading ages."""

    def __init__(self, settings: GateSettings) -> None:
        self._settings = settings
        self.reckoning = Reckoning(settings.braking)
        self.memory = Memory(kinematics.blind_range_m(settings))
        self.half_view_rad = math.radians(settings.camera_fov_deg) / 2
        self._scan_s = -math.inf

    def see_scan(self, now_s: float, scan: Scan, lag_s: float) -> None:
        """Take in a scan that was captured `lag_s` before now."""
        self._scan_s = now_s
        self.memory.observe(scan, self._camera(now_s, lag_s), self.half_view_rad)

    def see_zones(self, now_s: float, zones: Zones, lag_s: float) -> None:
        """Take in the zones, which stand in for the scan while there is none."""
        if self.has_scan(now_s):
            return
        # A zone's obstacle may be anywhere in its third, so it fills every beam of it.
        bearings = np.linspace(-self.half_view_rad, self.half_view_rad, _BEAMS_FROM_ZONES)
        zone = np.digitize(-np.tan(bearings) / math.tan(self.half_view_rad), [-1 / 3, 1 / 3])
        pitch_rad = math.radians(self._settings.mount.pitch_deg)
        ahead_m = np.maximum(zones.ranges_m, RANGE_MIN_M) * math.cos(pitch_rad)
        ranges_m = (ahead_m[zone] / np.cos(bearings)).astype(np.float32)
        scan = Scan(bearings[0], bearings[1] - bearings[0], ranges_m, np.zeros_like(ranges_m))
        self.memory.observe(scan, self._camera(now_s, lag_s), self.half_view_rad)

    def has_scan(self, now_s: float) -> bool:
        """Whether scans are arriving."""
        return now_s - self._scan_s <= self._settings.depth_timeout_s

    def speed_limits_mps(
        self, now_s: float, command: Velocity, threshold_m: float
    ) -> tuple[float, float]:
        """Return the top speed along this command's path for what is in view, and what is not."""
        if command.x <= 0:
            return math.inf, math.inf
        robot = self.reckoning.advance(now_s)
        lanes = kinematics.lanes(self._settings, threshold_m, self.half_view_rad)

        def limit_mps(points: Points) -> float:
            if not len(points):
                return math.inf
            local = (points - robot.place) * cmath.rect(1, -robot.heading_rad)
            distance_m = min(kinematics.free_distance_m(local, command, lane) for lane in lanes)
            return kinematics.speed_limit_mps(distance_m, self._settings)

        return limit_mps(self.memory.seen), limit_mps(self.memory.remembered)

    def _camera(self, now_s: float, lag_s: float) -> Pose:
        robot = self.reckoning.advance(now_s).driven(self.reckoning.velocity, -lag_s)
        return robot.then(Pose(complex(self._settings.mount.x_m, self._settings.mount.y_m)))
