"""Slows the robot where the sensors know too little about what lies in its path."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from rcan_depth.collision.limit import Limit
from rcan_depth.collision.stopping import factor_to_rest, horizon_s
from rcan_depth.collision.sweep import contact_times_s
from rcan_depth.geometry import Footprint, Numbers, Points, Velocity
from rcan_depth.mapping import free_space
from rcan_depth.mapping.cells import Kind
from rcan_depth.mapping.local_map import LocalMap
from rcan_depth.sensors.health.monitors import Camera, Sensor
from rcan_depth.settings.gate import GateSettings

_SLOW_MPS = 0.3  # over doubtful floor, where braking.slow_mps is off
# A curve tighter than this radius leaves a camera's view. Above this speed, the robot could not
# stop within the part that it sees.
_TIGHT_CURVE_M, _TIGHT_CURVE_MPS = 2.0, 0.5
# A controller's slight corrections move a flank outward at under this share of the speed. That
# sweeps a sliver of floor, far thinner than a cell.
_GRAZING = 0.05
_STROLL_MPS = 0.5  # the tracker soon detects anyone faster as moving
LOST_MAP = Limit(
    'memory',
    'a hazard was nearby before the restart, and odometry cannot place it: look, then forget it',
)


class Slowdown:
    """Limits the robot to a low speed, or brakes so that it is down to that speed in time."""

    def __init__(self, settings: GateSettings, body: Footprint) -> None:
        self._settings, self._braking, self._body = settings, settings.braking, body
        self._slow_mps = settings.braking.slow_mps or _SLOW_MPS
        self._has_camera = settings.depth_enabled or any(
            sensor.kind == 'depth' for sensor in settings.sensors
        )
        is_round = len(body.corners) == 1  # then half of its many points are enough
        self._outline: list[complex] = (body.outline[::2] if is_round else body.outline).tolist()

    def by_sensors(self, command: Velocity, working: list[Sensor]) -> Iterator[Limit]:
        """Limit a command by which way the working sensors face, and how far they can judge."""
        for sensor in working:
            if sensor.range_image and (ground := sensor.range_image.ground):
                yield from self._within_judged_floor(command, sensor, ground.sure_m)
        slow_mps, top_mps = self._braking.slow_mps, self._body.top_speed_mps(command)
        if not 0 < slow_mps < top_mps:
            return
        is_near = any(isinstance(sensor, Camera) and sensor.is_near() for sensor in working)
        if is_near and self._settings.obstacle_stop == 'path':
            yield Limit('near', 'slowed while a zone is under the threshold', slow_mps / top_mps)
        linear, turning = command.linear, 1j * command.yaw
        if facing := [sensor for sensor in working if sensor.range_image and sensor.sees(linear)]:
            yield from self._within_range(command, facing)
        for way in sorted({linear + turning * at for at in self._outline}, key=abs, reverse=True):
            if abs(way) > slow_mps and not any(sensor.sees(way) for sensor in working):
                yield Limit('unseen', 'slowed, since no sensor faces this way', slow_mps / abs(way))
                return

    def by_places(
        self,
        local: LocalMap,
        command: Velocity,
        most: float,
        working: list[Sensor],
    ) -> Iterator[Limit]:
        """Slow down before reaching floor that is missing or has not been seen.

        `most` is the factor that the other limits allow. If it is slow already, nothing is added.
        """
        body, braking, robot = self._body, self._braking, local.robot
        top_mps = body.top_speed_mps(command)
        yield from self.by_lost_map(local, command)
        if (slow := self._slow_mps / top_mps) >= most:
            return
        if self._settings.floor.missing == 'slow':
            missing = local.cells.places[local.cells.kinds == Kind.MISSING_FLOOR]
            places = robot.to_local(missing)
            times_s = contact_times_s(body, command, places, np.full(len(places), braking.margin_m))
            if (free_s := times_s.min(initial=math.inf)) < math.inf:
                factor = factor_to_rest(free_s, command, braking, slow)
                reason, place = 'slowed for floor that does not show', places[times_s.argmin()]
                yield Limit('drop', reason, factor, place, only_slows=True)
        if not braking.slow_mps:
            is_tight = abs(command.yaw) * _TIGHT_CURVE_M > abs(command.linear) > 0
            is_faced = is_tight and any(sensor.faces(command.linear) for sensor in working)
            slow = _TIGHT_CURVE_MPS / abs(command.linear) if is_faced else math.inf
        is_slight = abs(command.yaw) * self._body.reach_m < _GRAZING * abs(command.linear)
        grazing = _GRAZING if is_slight else 0.0
        if slow < most and (unseen := self.first_unseen(local, command, grazing)):
            reason = 'slowed, since no sensor has seen this part of the path'
            yield Limit(
                'unseen', reason, factor_to_rest(unseen[0], command, braking, slow), unseen[1]
            )

    def by_lost_map(self, local: LocalMap, command: Velocity) -> Iterator[Limit]:
        """Refuse unseen floor while a hazard of the last run may lie anywhere."""
        if local.is_lost and (unseen := self.first_unseen(local, command)):
            yield LOST_MAP._replace(place=unseen[1])

    def by_newcomers(self, now_s: float, local: LocalMap, command: Velocity) -> Iterator[Limit]:
        """Slow down for an object that has just appeared in the path, in case it is approaching."""
        if (speed_mps := abs(command.linear)) > _STROLL_MPS and (found := local.newcomers(now_s)):
            places = local.robot.to_local(np.concatenate(found))
            margins_m = np.full(len(places), self._braking.margin_m)
            times_s = contact_times_s(self._body, command, places, margins_m)
            if (free_s := times_s.min()) < math.inf:
                strolled_m = _STROLL_MPS * 2 * horizon_s(command, self._braking)
                factor = factor_to_rest(
                    max(free_s - strolled_m / speed_mps, 0), command, self._braking
                )
                reason = 'slowed for something that has appeared in the path, and may be coming'
                yield Limit(
                    'moving', reason, max(factor, _STROLL_MPS / speed_mps), places[times_s.argmin()]
                )

    def first_unseen(
        self, local: LocalMap, command: Velocity, grazing: float = 0.0
    ) -> tuple[float, complex] | None:
        """Return when and where the body would enter floor that has not been seen."""
        times_s, places = _swept_rim(
            self._body, command, horizon_s(command, self._braking), grazing
        )
        # The hazard of a lost map may be a drop, against which a level lidar proves nothing.
        needs_floor = local.is_lost and self._has_camera
        layer = local.free_space.floor if needs_floor else local.free_space.clear
        if (is_seen := layer.has_seen(local.robot.to_world(places))).all():
            return None
        step, point = divmod(int(is_seen.argmin()), places.shape[1])
        early_s = 2 * free_space.SQUARE_M / self._body.top_speed_mps(command)
        return max(times_s[step] - early_s, 0), places[step, point]

    def _within_range(self, command: Velocity, facing: list[Sensor]) -> Iterator[Limit]:
        """Limit the speed so that the robot can stop within the longest sensor range this way."""
        way = command.linear
        far_m = max(
            sensor.range_image.far_m + sensor.ahead_m(way)
            for sensor in facing
            if sensor.range_image
        )
        if far_m < math.inf:
            room_m = max(far_m - self._body.extent_m(way) - self._braking.margin_m, 0)
            slow = self._slow_mps / abs(way)
            factor = factor_to_rest(room_m / abs(way), command, self._braking)
            yield Limit('unseen', 'slowed, since no sensor sees far this way', max(factor, slow))

    def _within_judged_floor(
        self, command: Velocity, sensor: Sensor, sure_m: float
    ) -> Iterator[Limit]:
        """Limit the speed so that the robot can stop for a drop or a low box, seen only nearby."""
        if not sure_m and sensor.is_approached_by(command):
            yield edge_under_the_view(sensor)
        elif sensor.faces(way := command.linear):
            room_m = (
                sure_m + sensor.ahead_m(way) - self._body.extent_m(way) - self._braking.margin_m
            )
            factor = factor_to_rest(min(max(room_m, 0), 1e3) / abs(way), command, self._braking)
            reason = 'slowed to stop within the floor that the camera can judge'
            yield Limit('sight', reason, max(factor, self._slow_mps / abs(way)))


def edge_under_the_view(sensor: Sensor) -> Limit:
    """Refuse to approach an edge that is nearer than the first floor that a camera could see."""
    under_view = sensor.mount.pose.place + sensor.facing * sensor.mount.height_m
    return Limit('drop', 'the floor ends somewhere under the view', 0, under_view)


def _swept_rim(
    body: Footprint, command: Velocity, time_s: float, grazing: float
) -> tuple[Numbers, Points]:
    """Sample the floor that the body newly covers along a command: [step, point]."""
    step_s = free_space.SQUARE_M / body.top_speed_mps(command)
    most = int((free_space.RANGE_M - 0.3) / free_space.SQUARE_M)
    times_s = np.arange(1, min(int(time_s / step_s) + 3, most) + 1, dtype=np.float64) * step_s
    rim, outward = body.rim
    ways = command.linear + 1j * command.yaw * rim
    leading = rim[(ways * outward.conjugate()).real > grazing * np.abs(ways) + 1e-6]
    if abs(command.yaw) * time_s < 1e-3:
        return times_s, leading + command.linear * times_s[:, None]
    centre = 1j * command.linear / command.yaw
    return times_s, centre + (leading - centre) * np.exp(1j * command.yaw * times_s[:, None])
