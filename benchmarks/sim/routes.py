"""Random corridors with doors, corners and dead ends, built tight around an ungated drive."""

from __future__ import annotations

import cmath
import math
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

import shapely
from shapely import affinity

from rcan_depth.demo.world.base import STEP_S, Drive
from rcan_depth.demo.world.scene import Box, Solid
from sim.drivers import Follower
from sim.judge import core_of
from sim.rehearsal import STEPS_PER_COMMAND, rehearse
from sim.robot import Body
from sim.rooms import TALL, walls_around

ROOM_M = 0.1  # left on each side
_END_ROOM_M = 0.3  # left before the bumper at either end
_JAMB_M = 0.12


class Route(NamedTuple):
    """It starts at the origin, along x."""

    paths: list[list[complex]]
    speed_mps: float
    solids: tuple[Solid, ...]
    ungated_s: float


def random_route(random: Random, body: Body, drive: Drive, room_m: float = ROOM_M) -> Route:
    """Make two or three legs with a door. Half turn round at the end, unless it is a car."""
    corners, heading_deg = [0j], 0
    tightest_m = drive.car.tightest_m if drive.car else 0.0
    for _ in range(random.choice([2, 2, 3])):
        length_m = random.uniform(1.5, 2.5) + 2 * body.reach_m + 2 * tightest_m
        corners.append(corners[-1] + cmath.rect(length_m, math.radians(heading_deg)))
        turns_deg = [turn for turn in (-90, -90, -45, 45, 90, 90) if abs(heading_deg + turn) <= 90]
        heading_deg += random.choice(turns_deg)
    paths = [corners]
    if random.random() < 0.5 and not drive.car:
        paths.append([corners[-1], (corners[-1] + 2 * corners[-2]) / 3])
    speed_mps = random.uniform(max(0.3, drive.min_speed_mps), 0.8)

    follower, cores = Follower(paths, speed_mps, drive), []
    for pose in rehearse(drive, follower):
        cores.append(core_of(body, pose))
        if follower.has_arrived:
            break
    strides = [shapely.convex_hull(a | b) for a, b in pairwise([*cores[::3], cores[-1]])]
    swept = shapely.union_all(strides).simplify(0.001).buffer(body.radius_m + room_m)

    spare_m = random.choice([0, random.uniform(0, 0.3)])
    corridor, half_m = _corridor(corners, swept, body, room_m, spare_m)
    ring = [complex(*xy) for xy in shapely.geometry.polygon.orient(corridor).exterior.coords[:-1]]
    door = _door(*random.choice(list(pairwise(corners))), swept, half_m)
    ungated_s = len(cores) * STEP_S * STEPS_PER_COMMAND
    return Route(paths, speed_mps, (*walls_around(ring), *door), ungated_s)


def _corridor(
    corners: list[complex], swept: Any, body: Body, room_m: float, spare_m: float
) -> tuple[Any, float]:
    """Return the narrowest that holds the swept area, plus some spare, and half of its width."""
    beyond_m = max(body.front_m + _END_ROOM_M, body.reach_m + 2 * room_m)
    last = corners[-1] + cmath.rect(beyond_m, cmath.phase(corners[-1] - corners[-2]))
    line = shapely.linestrings([(c.real, c.imag) for c in (-beyond_m, *corners[1:-1], last)])

    def widened(half_m: float) -> Any:
        return line.buffer(half_m, cap_style='flat', join_style='mitre')

    half_m = next(cm / 100 for cm in range(20, 400) if widened(cm / 100).contains(swept)) + spare_m
    return widened(half_m), half_m


def _door(start: complex, end: complex, swept: Any, half_m: float) -> list[Solid]:
    """Return jambs halfway along a leg, which reach in as far as the swept area."""
    middle, heading_rad = (start + end) / 2, cmath.phase(end - start)
    local = affinity.translate(swept, -middle.real, -middle.imag)
    local = affinity.rotate(local, -heading_rad, (0, 0), use_radians=True)
    _, right_m, _, left_m = (local & shapely.box(-_JAMB_M / 2, -half_m, _JAMB_M / 2, half_m)).bounds
    return [
        Box.at(
            middle + 1j * cmath.rect((low_m + high_m) / 2, heading_rad),
            complex(_JAMB_M, high_m - low_m),
            TALL,
            heading_rad,
        )
        for low_m, high_m in ((-half_m - 0.05, right_m), (left_m, half_m + 0.05))
    ]
