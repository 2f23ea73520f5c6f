"""Decides, with Shapely, what the body has touched, and whether the robot could have known."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely

from rcan_depth.demo.world.scene import Solid
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import Pose, Velocity
from sim.robot import Body, Robot
from sim.sightings import Glance, Sightings
from sim.world import World

# `late` first came into view when no gate could have stopped for it any more.
Kind = Literal['seen', 'late', 'unseen', 'walker', 'fall']

_CLEARANCE_M = 0.015  # the body passes over anything lower
_SKIRTING_M = 0.08  # a glimpse of a tall thing's very foot does not count as seeing it
_OFF_SURFACE_M = 0.003
_PARTED_M = 0.02
_SAME_SPOT_M = 0.05
_REACTION_S = 0.3  # a frame's wait and transit, and the base's delay
_LATEST_S = 1.0
_FAR_M = 1.0


class Contact(NamedTuple):
    """The body's meeting with something."""

    kind: Kind
    at_s: float
    place: complex
    speed_mps: float  # of the body, at that place
    story: str

    def __str__(self) -> str:
        return (
            f'{self.kind} contact at {self.at_s:.2f} s, at {self.place:.2f}, '
            f'{self.speed_mps:.2f} m/s: {self.story}'
        )


def core_of(body: Body, pose: Pose) -> Any:
    """Return the shape from which the body reaches out by its radius."""
    corners = body.corners_at(pose)
    return shapely.polygons(corners) if len(corners) > 1 else shapely.points(corners[0])


def shape_of(solid: Solid) -> Any:
    """Return a solid as seen from above."""
    return shapely.polygons(np.column_stack([solid.outline.real, solid.outline.imag]))


class Judge:
    """Follows one run."""

    def __init__(self, robot: Robot, world: World) -> None:
        self.contacts: list[Contact] = []
        self.least_gap_m = math.inf  # to what stands still
        self.sightings = Sightings()
        self._robot = robot
        self._world = world
        self._built_from: tuple[object, object] = (None, None)
        self._solids: list[Solid] = []
        self._shapes: list[Any] = []
        self._slack_m = 0.0
        self._touching: complex | None = None

    def refit(self, robot: Robot) -> None:
        """Go on with another body."""
        self._robot, self._built_from = robot, (None, None)

    def gap_m(self, pose: Pose) -> float:
        """Return the distance to the nearest solid or edge that the body could meet."""
        self._build()
        return float(min(self._gaps_m(pose, self._shapes), default=math.inf))

    def allows(self, now_s: float, before: Pose, after: Pose, velocity: Velocity) -> bool:
        """Return whether a step touches nothing, and note the contact if it does."""
        if self._world.walkers and self._meets_walker(now_s, after, velocity):
            return False
        self._build()
        turn_rad = abs(after.heading_rad - before.heading_rad)
        self._slack_m -= abs(after.place - before.place) + turn_rad * self._robot.body.reach_m
        if self._slack_m >= 0 or not self._shapes:
            return True
        gaps_m = self._gaps_m(after, self._shapes)
        nearest, gap_m = int(gaps_m.argmin()), max(float(gaps_m.min()), 0)
        self.least_gap_m = min(self.least_gap_m, gap_m)
        # Until the body has moved this far, it can neither touch nor come nearer than it has been.
        self._slack_m = gap_m - min(self.least_gap_m, _FAR_M) if gap_m else -1
        if gap_m > _PARTED_M:
            self._touching = None
        if not gap_m:
            self._note(now_s, before, velocity, nearest)
        return gap_m > 0

    def glances_of(self, walker: Walker) -> list[Glance]:
        """Return the frames and scans in which someone showed."""
        return self.sightings.of_mover(walker.place, [solid.convex for solid in self._world.solids])

    def _build(self) -> None:
        world = self._world
        if self._built_from[0] is not world.solids or self._built_from[1] is not world.terrain:
            self._built_from, self._slack_m = (world.solids, world.terrain), -1
            self._solids = list(filter(self._is_in_the_way, world.solids))
            edges = [[(end.real, end.imag) for end in edge] for edge in world.terrain.edges]
            self._shapes = [*map(shape_of, self._solids), *map(shapely.linestrings, edges)]

    def _is_in_the_way(self, solid: Solid) -> bool:
        ground_m = self._world.terrain.height_m(solid.outline.mean())
        low_m, high_m = solid.z[0] - ground_m, solid.z[1] - ground_m
        return low_m < self._robot.body.height_m and high_m > _CLEARANCE_M

    def _gaps_m(self, pose: Pose, shapes: Sequence[Any]) -> Any:
        body = self._robot.body
        return shapely.distance(core_of(body, pose), shapes) - body.radius_m

    def _meeting(
        self, pose: Pose, velocity: Velocity, shape: Any
    ) -> tuple[complex, complex, float]:
        """Return the shape's nearest place, the way from there to the body, and its speed."""
        line = shapely.shortest_line(shape, core_of(self._robot.body, pose))
        place, on_body = (complex(*end) for end in line.coords)
        arm = (place - pose.place) * cmath.rect(1, -pose.heading_rad)
        speed_mps = abs(complex(velocity.x, velocity.y) + 1j * velocity.yaw * arm)
        return place, cmath.rect(1, cmath.phase(on_body - place)), speed_mps

    def _meets_walker(self, now_s: float, pose: Pose, velocity: Velocity) -> bool:
        for walker in self._world.walkers:
            if abs(walker.place(now_s) - pose.place) < self._robot.body.reach_m + _FAR_M:
                for shape in map(shape_of, filter(self._is_in_the_way, walker.solids(now_s))):
                    if self._gaps_m(pose, [shape])[0] <= 0:
                        place, _, speed_mps = self._meeting(pose, velocity, shape)
                        story = f'{walker}, {_told(self.glances_of(walker))}'
                        self.contacts.append(Contact('walker', now_s, place, speed_mps, story))
                        return True
        return False

    def _note(self, now_s: float, pose: Pose, velocity: Velocity, index: int) -> None:
        place, outward, speed_mps = self._meeting(pose, velocity, self._shapes[index])
        if self._touching is not None and abs(place - self._touching) < _SAME_SPOT_M:
            return
        self._touching = place
        if index >= len(self._solids):
            self.contacts.append(Contact('fall', now_s, place, speed_mps, 'over an edge'))
            return
        solid = self._solids[index]
        glances = self._glances_at(solid, place, outward)
        kind: Kind = 'unseen'
        if glances:
            kind = 'seen' if now_s - glances[0].known_s > self._needed_s(glances[0]) else 'late'
        local = (place - pose.place) * cmath.rect(1, -pose.heading_rad)
        story = (
            f'{type(solid).__name__} {solid.z[0]:.2f} to {solid.z[1]:.2f} m high, '
            f'at {local:.2f} on the body, {_told(glances)}'
        )
        self.contacts.append(Contact(kind, now_s, place, speed_mps, story))

    def _needed_s(self, glance: Glance) -> float:
        drive, (x, y, *_, yaw) = self._robot.drive, glance.velocity
        linear_s = max(abs(x), abs(y)) / drive.deceleration_mps2
        braking_s = max(linear_s, abs(yaw) / drive.turn_deceleration_radps2)
        return min(_REACTION_S + braking_s, _LATEST_S)

    def _glances_at(self, solid: Solid, place: complex, outward: complex) -> list[Glance]:
        """Try the solid's side at each height that the body could meet, and its top."""
        world, robot = self._world, self._robot
        ground_m = world.terrain.height_m(place)
        high_m = min(solid.z[1], ground_m + robot.body.height_m)
        low_m = min(max(solid.z[0], ground_m + _SKIRTING_M), high_m)
        levels_m = [ground_m + device.mount.height_m for device in robot.further.values()]
        heights_m = [*np.linspace(low_m, high_m, 6), *(z for z in levels_m if low_m < z < high_m)]
        off = place + outward * _OFF_SURFACE_M
        spots = [(off.real, off.imag, z, outward.real, outward.imag, 0) for z in heights_m]
        if high_m == solid.z[1]:
            spots.append((place.real, place.imag, high_m + _OFF_SURFACE_M, 0, 0, 1))
        everything = [*world.terrain.pieces, *(other.convex for other in world.solids)]
        places, normals = np.hsplit(np.array(spots), 2)
        return self.sightings.of_surface(solid, places, normals, everything)


def _told(glances: list[Glance]) -> str:
    if not glances:
        return 'never in view'
    return f'in view {len(glances)} times from {glances[0].at_s:.2f} to {glances[-1].at_s:.2f} s'
