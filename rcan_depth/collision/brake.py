"""Limits a command so that the robot can always come to rest short of all that it has seen."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcan_depth.base.deadband import least_factor
from rcan_depth.clock import Now
from rcan_depth.collision import path
from rcan_depth.collision.car_paths import car_paths, held_s
from rcan_depth.collision.fields import Fields
from rcan_depth.collision.limit import Limit
from rcan_depth.collision.movers import met_mover, threats
from rcan_depth.collision.path import Obstacles
from rcan_depth.collision.slowdown import LOST_MAP, Slowdown, edge_under_the_view
from rcan_depth.collision.standoff import Standoff
from rcan_depth.collision.stopping import (
    Paths,
    committed,
    first_touched,
    horizon_s,
    reach_box,
    stop_time_s,
    stopping_paths,
    without_committed,
)
from rcan_depth.collision.sweep import contact_times_s
from rcan_depth.geometry import ZERO, Footprint, Mover, Odometry, Pose, Velocity
from rcan_depth.mapping.cells import CERTAIN, MAX_DRIFT_M, MAX_LOG_ODDS, Cells, Kind
from rcan_depth.mapping.local_map import LocalMap
from rcan_depth.mapping.world import World
from rcan_depth.observation import Observation
from rcan_depth.sensors.health.monitors import Sensor, Sensors
from rcan_depth.settings.gate import Braking, GateSettings

# Limits are cached this long. With the wait for the next tick, that is within REVISION_S.
_REUSED_S = 0.04
_AT_REST_S = 0.2  # the cache time while nothing moves; a new observation clears the cache
# The cause is 'memory' if the robot is held under the first speed, but could exceed the second
# without remembered points. The two differ because noise leaves remembered points a little nearer
# than the same obstacle in view.
_HELD_MPS, _FREE_MPS = 0.05, 0.2
_CRAWL_MPS = 0.1
_LAG_MPS = 0.3  # by how much a braking base is faster than its latest command
TOO_LATE = 'too_late'  # no cause of its own: the gate answers it with a protective stop
_REASONS = {
    'braking': 'braking for an obstacle in the path',
    'memory': 'a remembered obstacle is in the path: turn, back away, or forget it if it has gone',
    'drop': 'braking for a drop, or for floor that does not show',
    'moving': 'braking for something that moves toward the path',
    TOO_LATE: 'something appeared nearer than the robot can stop',
}
_OF_OBSTACLES = {'braking', 'memory', 'moving'}
_MASK_HINT = "; a near strip lies along the image's border, so set mask if that is nothing real"


class Brake:
    """Owns the obstacle maps, and computes the limits that they put on a command."""

    def __init__(self, settings: GateSettings, sensors: Sensors) -> None:
        self.is_enabled = settings.braking.enabled and any(True for _ in sensors)
        self.world = World(settings)
        self.motion = self.world.motion
        self.fields = Fields(settings)
        self._sensors = sensors
        self._last_approach = Velocity(x=0.5)
        self.configure(settings)

    def configure(self, settings: GateSettings) -> None:
        """Take in values that were set while running."""
        self.settings, self._braking = settings, settings.braking
        self.body = settings.robot.shape()
        # the margin on the path without skidding
        self._no_skid_margin_m = settings.braking.side_margin_m / 2
        self.world.configure(settings)
        self.fields.configure(settings)
        self._slowdown = Slowdown(settings, self.body)
        self._standoff = Standoff(settings, self.body, self._sensors)
        self._cached: tuple[float, Velocity, list[Limit]] | None = None

    @property
    def eye_m(self) -> float:
        """The height of the highest sensor."""
        return max((sensor.mount.height_m for sensor in self._sensors), default=0.0)

    @property
    def watches_a_flank(self) -> bool:
        """Whether any sensor looks to the side of the robot."""
        return any(sensor.watches_a_flank for sensor in self._sensors)

    def advance(self, now_s: float) -> None:
        """Bring the robot's pose up to now."""
        self.motion.advance(now_s)
        if self.is_enabled:
            self.world.follow(now_s)

    def locate(self, now: Now, odometry: Odometry) -> None:
        """Take in odometry."""
        self.motion.advance(now.s)
        self.motion.receive(now, odometry)
        if self.is_enabled:
            self.world.follow(now.s)

    def observe(self, now_s: float, sensor: Sensor, seen: Observation) -> None:
        """Add a valid observation to the maps."""
        if not self.is_enabled:
            return
        self._standoff.note_view(sensor)
        sees_lane = sensor.name not in self._standoff.narrow_cameras
        if self.world.observe(now_s, sensor, seen, may_guess_aside=sees_lane):
            for other in self._sensors.further:
                if other.why_stale(now_s):
                    self.world.lose(other.name)
            self._cached = None

    def remember(self, cells: Cells) -> None:
        """Add cells that are given in the robot's frame."""
        for local in self.world.maps:
            local.remember(cells)
        self._cached = None

    def forget(self) -> None:
        """Drop the obstacles that are out of view."""
        self.world.forget()
        self._cached = None

    def lose_map(self) -> None:
        """Refuse motion toward unseen floor until `forget`, since a hazard's position is lost."""
        self.world.lose_map()
        self._cached = None

    def as_json(self) -> dict[str, Any]:
        """Describe the world for `restore`."""
        return self.world.maps[0].as_json()

    def restore(self, now_s: float, stored: dict[str, Any], moved: Pose = Pose()) -> None:
        """Go on from what `as_json` returned, with the robot this far from where it then was."""
        self.world.restore(now_s, stored, moved)
        self._cached = None

    def movers(self, now_s: float) -> list[Mover]:
        """List what is moving, in the robot's frame."""
        trusted = self.world.trusted
        if not (movers := trusted.movers(now_s)):
            return []
        robot = trusted.robot
        return [
            Mover(robot.to_local(points), velocity * cmath.rect(1, -robot.heading_rad), sway_mps)
            for points, velocity, sway_mps in movers
        ]

    def limits(self, now_s: float, command: Velocity) -> list[Limit]:
        """Return what limits this command, if anything does."""
        if not self.is_enabled:
            return []
        cached = self._cached
        if not (cached and cached[1] == command and now_s < cached[0]):
            limits = list(self._limits(now_s, command))
            is_sent = command != ZERO and all(limit.factor for limit in limits)
            is_still = self.motion.is_at_rest and not (is_sent or self.movers(now_s))
            until_s = now_s + (_AT_REST_S if is_still else _REUSED_S)
            cached = self._cached = (until_s, command, limits)
        return cached[2]

    def drop_limits(self, now_s: float, command: Velocity) -> list[Limit]:
        """Return the limits that keep the robot from falling. Creep suspends all the others."""
        if not (self.is_enabled and self.body.top_speed_mps(command)):
            return []
        limits: list[Limit] = []
        for local in self.world.maps:
            limits += self._with_momentum(now_s, local, command, only_edges=True)
            limits += self._slowdown.by_lost_map(local, command)
        for sensor in self._sensors.working(now_s):
            ground = sensor.range_image and sensor.range_image.ground
            is_ended = ground and not ground.sure_m and sensor.is_approached_by(command)
            if is_ended and not self._is_blinded_by_obstacle(sensor):
                limits.append(edge_under_the_view(sensor))
        return [limit for limit in limits if limit.factor < 1]

    def top_factor(self, now_s: float, command: Velocity) -> float:
        """Return the largest factor of a command that is allowed when starting from rest."""
        limits = [self._along_arc(local, command)[0] for local in self.world.maps]
        limits += self._slowdown.by_sensors(command, self._sensors.working(now_s))
        return min(1.0, *(limit.factor for limit in limits))

    def has_seen_way(self, command: Velocity) -> bool:
        """Whether a sensor has seen all the floor on which a command would come to rest."""
        return not any(self._slowdown.first_unseen(local, command) for local in self.world.maps)

    def _limits(self, now_s: float, command: Velocity) -> Iterator[Limit]:
        if not self.body.top_speed_mps(command):
            # For a zero command, still report a remembered obstacle in the last direction of
            # travel. The operator can only forget it while it is the reported cause.
            for local in filter(self._remembers_any, self.world.maps):
                limit = self._along_arc(local, self._last_approach)[0]
                if limit.cause == 'memory' or (limit.cause == 'drop' and not limit.factor):
                    yield limit
            if self.world.maps[0].is_lost:
                yield LOST_MAP
            return
        if self._sensors.camera.is_approached_by(command):
            self._last_approach = command
        maps, sensors = self.world.maps, self._sensors.working(now_s)
        limits = list(self._slowdown.by_sensors(command, sensors))
        for local in maps:
            limits += self._with_momentum(now_s, local, command)
        limits += self._slowdown.by_newcomers(now_s, self.world.trusted, command)
        most = min(1.0, *(limit.factor for limit in limits))
        for local in maps:
            limits += self._slowdown.by_places(local, command, most, sensors)
        for limit in limits:
            if limit.factor >= 1:
                continue
            may_be_border = limit.cause in _OF_OBSTACLES and self._sensors.camera.sees_border
            if may_be_border and not self.movers(now_s):
                yield limit._replace(reason=limit.reason + _MASK_HINT)
            else:
                yield limit

    def obstacles(
        self, local: LocalMap, reach_m: float, command: Velocity = ZERO, *, only_edges: bool = False
    ) -> tuple[Obstacles, Any]:
        """Return the points within reach that stop the robot, and which of them are solid.

        The others are edges of the floor. Only the near side of an object has been seen. Where a
        tight turn, a sidestep or reversing brings the body to a remembered object from behind, its
        far side counts too.
        """
        reach_m += self.body.reach_m + max(self._braking.side_margin_m, MAX_DRIFT_M)
        robot, cells = local.robot, local.cells
        is_near = np.abs(cells.places - robot.place) < reach_m
        if self.settings.floor.missing != 'stop':
            is_near &= cells.kinds != Kind.MISSING_FLOOR
        if only_edges:
            is_near &= ~local.is_obstacle
        which = is_near.nonzero()[0]
        places = robot.to_local(cells.places[which])
        margins_m = np.maximum(local.errors_m[which], self._braking.side_margin_m)
        is_manoeuvre = command.y or command.x < 2 * self.body.reach_m * abs(command.yaw)
        if len(which) and is_manoeuvre:
            far_sides = robot.to_local(cells.far_sides[which])
            body_velocities = command.linear + 1j * command.yaw * places
            is_from_behind = (body_velocities * (far_sides - places).conjugate()).real < 0
            if len(behind := (is_from_behind & ~cells.in_view[which]).nonzero()[0]):
                behind = behind[self.body.gaps_m(far_sides[behind]) > 0]
                places = np.concatenate([places, far_sides[behind]])
                which = np.concatenate([which, which[behind]])
                margins_m = np.append(margins_m, [self._braking.side_margin_m] * len(behind))
        return Obstacles(places, margins_m, cells.in_view[which]), local.is_obstacle[which]

    def _remembers_any(self, local: LocalMap) -> bool:
        """Whether an edge of the floor, or a cell that is out of view, could hold the robot."""
        cells, way = local.cells, self._last_approach.linear
        reach_m = self.body.reach_m + self._standoff.longest_m(way) + self._braking.side_margin_m
        is_near = np.abs(cells.places - local.robot.place) < reach_m + 2 * MAX_DRIFT_M
        return bool((is_near & ~(cells.in_view & cells.is_obstacle)).any())

    def _is_blinded_by_obstacle(self, sensor: Sensor) -> bool:
        """Whether a known obstacle, such as a dock, is so near that it hides the floor in holes."""
        found, is_solid = self.obstacles(self.world.trusted, sensor.min_range_m)
        places = sensor.mount.pose.to_local(found.places[is_solid])
        is_ahead = np.abs(places.imag) < np.maximum(places.real, MAX_DRIFT_M)
        return bool((is_ahead & (np.abs(places.real) < sensor.min_range_m + MAX_DRIFT_M)).any())

    def _along_arc(
        self,
        local: LocalMap,
        command: Velocity,
        coast_m: float = 0.0,
        spent_s: float = 0.0,
        *,
        only_edges: bool = False,
    ) -> tuple[Limit, Obstacles, Any]:
        """Sweep the footprint along the command's arc, and find the first obstacle.

        Return the limit, and what `obstacles` finds within reach, which is at least `coast_m`.
        `spent_s` is how much of the arc the earlier commands will use up.
        """
        body, braking = self.body, self._braking
        arc_m = abs(command.linear) * horizon_s(command, braking)
        reach_m = max(coast_m, arc_m + self._standoff.longest_m(command.linear))
        found, is_solid = self.obstacles(local, reach_m, command, only_edges=only_edges)
        if not len(is_solid):
            return _limit('braking', math.inf), found, is_solid
        pivot_m = local.pivots.of(command.linear, command.yaw).ahead_m
        skidding = command._replace(y=command.y - pivot_m * command.yaw)
        obstacles = path.shrink_margins_to_gap(body, found, skidding)
        times_s = path.touch_times_s(body, skidding, obstacles)
        if pivot_m:  # a base that skids at speed may grip as it sets off
            times_s[
                path.needs_skid(body, command, skidding, found.places, self._no_skid_margin_m)
            ] = 0
        self._standoff.shorten(command, found, times_s, is_solid)
        if times_s[first := int(times_s.argmin())] == math.inf:
            return _limit('braking', math.inf), obstacles, is_solid

        top_mps = body.top_speed_mps(command)
        held_mps = max(_HELD_MPS, least_factor(command, self.settings.robot) * top_mps)
        factor = path.factor_for(times_s[first], body, command, braking)
        cause = 'braking' if is_solid[first] else 'drop'
        if cause == 'braking' and factor * top_mps < held_mps and factor < 1:
            lasting_s = times_s[obstacles.in_view | ~is_solid].min(initial=math.inf)
            without_mps = path.factor_for(lasting_s, body, command, braking) * top_mps
            if without_mps > max(_FREE_MPS, held_mps):
                cause = 'memory'
        if spent_s:  # earlier commands use up this much of the arc before this one acts
            left_s = max(times_s[first] - spent_s, 0)
            factor = min(factor, path.factor_for(left_s, body, command, without_committed(braking)))
        return _limit(cause, factor, obstacles.places[first]), obstacles, is_solid

    def _with_momentum(
        self, now_s: float, local: LocalMap, command: Velocity, *, only_edges: bool = False
    ) -> Iterator[Limit]:
        """Limit the command on its own arc, and then on the paths that the base may really take."""
        body, under_way = self.body, self.motion.under_way()
        twists = [local.velocity, *(sent for _, sent in under_way)]
        coast_m = _coast_m([*twists, command], self._braking)
        if steering := self.motion.steering:
            fastest_mps = max(abs(command.x), abs(local.velocity.x))
            coast_m += fastest_mps * held_s(steering, command, self._braking)
        spent_s = committed(body, command, local.velocity, under_way, self._braking)[0]
        limit, obstacles, is_solid = self._along_arc(
            local, command, coast_m, spent_s, only_edges=only_edges
        )
        yield limit
        movers = []
        if not only_edges and (moving := self.movers(now_s)):
            stop_s = 2 * max(horizon_s(each, self._braking) for each in (local.velocity, command))
            movers = threats(body, moving, command, coast_m, stop_s)
        factor = min(limit.factor, 1)
        if not (movers or len(is_solid)):
            return
        pivot_m = local.pivots.of(command.linear, command.yaw).ahead_m
        widened = obstacles._replace(margins_m=obstacles.margins_m + abs(pivot_m))
        if steering:  # its wheels may point anywhere, whatever the twists were
            which = np.isfinite(obstacles.margins_m).nonzero()[0]
        else:
            which = _may_reach(body, [*twists, command.scaled(factor)], widened, self._braking)
        obstacles, is_solid, blame = obstacles.only(which), is_solid[which], [limit]

        def is_safe(factor: float) -> bool:
            gripping = self._stopping_paths(local.velocity, under_way, command.scaled(factor))
            paths = gripping.skidded(pivot_m)
            if (place := met_mover(body, paths, movers)) is not None:
                blame.append(_limit('moving', 0, place))
                return False
            index = first_touched(body, paths, *obstacles[:2])
            if index is None and pivot_m:
                least_m = np.minimum(obstacles.margins_m, self._no_skid_margin_m)
                index = first_touched(body, gripping, obstacles.places, least_m)
            if index is not None:
                cause = 'braking' if is_solid[index] else 'drop'
                blame.append(_limit(cause, 0, obstacles.places[index]))
            return index is None

        if factor and (movers or len(is_solid)) and not is_safe(factor):
            factor = path.greatest_factor(factor, is_safe)
            yield blame[-1]._replace(factor=factor)
        may_protect = self.settings.obstacle_stop == 'path' and not only_edges
        if not factor and may_protect and local is self.world.trusted:
            yield from self._too_late(local, under_way)

    def _stopping_paths(
        self, velocity: Velocity, under_way: list[tuple[float, Velocity]], command: Velocity
    ) -> Paths:
        if steering := self.motion.steering:
            return car_paths(steering, velocity, under_way, command, self._braking)
        return stopping_paths(self.body, velocity, under_way, command, self._braking)

    def _too_late(
        self, local: LocalMap, under_way: list[tuple[float, Velocity]]
    ) -> Iterator[Limit]:
        """Yield a protective stop if the robot can no longer stop before an obstacle.

        Either the obstacle has just appeared, or the base is overrunning a stop command.
        """
        velocity, cells = local.velocity, local.cells
        if self.body.top_speed_mps(velocity) > _CRAWL_MPS:
            counts = cells.in_view & (cells.misses == 0) & (cells.log_odds >= CERTAIN)
            if under_way[-1][1] != ZERO:
                counts &= cells.log_odds < MAX_LOG_ODDS  # it has only just appeared
            places = local.robot.to_local(cells.places[counts])
            times_s = contact_times_s(self.body, velocity, places, np.zeros(len(places)))
            spent_s, share = committed(self.body, velocity, velocity, under_way, self._braking)
            rest = without_committed(self._braking)
            needed_s = spent_s + share * (rest.delay_s + share * stop_time_s(velocity, rest) / 2)
            if times_s.min(initial=math.inf) < needed_s:
                yield _limit(TOO_LATE, 0, places[times_s.argmin()])


def _limit(cause: str, factor: float, place: complex | None = None) -> Limit:
    return Limit(cause, _REASONS[cause], float(factor), None if place is None else complex(place))


def _may_reach(
    body: Footprint, twists: list[Velocity], obstacles: Obstacles, braking: Braking
) -> Any:
    """Select the points that a stopping path could reach, beyond the last twist's own sweep."""
    if not any(twist.yaw for twist in twists):
        first, *_, last = ways = [twist.linear for twist in twists]
        is_in_line = not any((way * last.conjugate()).imag for way in ways)
        is_as_planned = max(map(abs, ways)) <= abs(last) + _LAG_MPS
        if is_in_line and is_as_planned and (first * last.conjugate()).real >= 0:
            return slice(0)
    (low, high), (places, margins_m, _) = reach_box(body, twists, braking), obstacles
    offsets, half = places - (low + high) / 2, (high - low) / 2
    outside_m = np.maximum(np.abs(offsets.real) - half.real, np.abs(offsets.imag) - half.imag)
    outside_m = np.maximum(outside_m, np.abs(places) - (_coast_m(twists, braking) + body.reach_m))
    return ((outside_m < margins_m) & (margins_m < math.inf)).nonzero()[0]


def _coast_m(twists: list[Velocity], braking: Braking) -> float:
    """Return how far the base goes before it is at rest, at the fastest of these."""
    fastest = Velocity(x=max(abs(twist.linear) for twist in twists))
    return fastest.x * horizon_s(fastest, braking)
