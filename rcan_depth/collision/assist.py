"""The steering assist: proposes a twist that leads around an obstacle.

It picks the free straight lane that is closest to the commanded direction. The gate then checks the
proposal like any other command.
"""

from __future__ import annotations

import cmath
import math

import numpy as np

from rcan_depth.base.deadband import is_in_deadband
from rcan_depth.collision import path
from rcan_depth.collision.brake import Brake
from rcan_depth.collision.stopping import horizon_s
from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.mapping.local_map import LocalMap

_TOP_MPS, _TOP_RADPS = 0.5, 1.0  # kept low, since a standing person looks like a post
_SWING = 1.5  # as it turns, a corner of the body may be this many times as fast as was asked
_PEOPLE_M = 2.0
_EARLY_M = 0.4  # it looks this much further than it needs to come to rest
_PAST_M = 0.3  # a lane must lead this far beyond what blocks, as measured the commanded way
_STEP_RAD = math.radians(2.5)
_ROOM_M, _ROOM_RAD = 0.04, 0.15  # it accepts this much more turn for this much more clearance
_STEADINESS = 0.7  # the cost of changing lane, relative to leaving the commanded direction
_GAIN_HZ = 2.5
_ASIDE_M = 0.03  # how far it may leave the lane while it turns into it
_CRAWL_MPS = 0.04
_AGAIN_S = 0.09


class Assist:
    """Steers a command with a `y` component by sliding sideways, and any other by turning.

    Headings are in the map's frame.
    """

    def __init__(self, brake: Brake) -> None:
        self._brake = brake
        self._steered_s = self._looked_s = -math.inf
        self._lane_rad: float | None = None
        self._original_heading_rad: float | None = (
            None  # the heading to return to after the obstacle
        )

    def steer(self, now_s: float, asked: Velocity) -> Velocity | None:
        """Return what to try in place of a command, or None to leave it as it is."""
        brake, local = self._brake, self._brake.world.trusted
        step_s, self._steered_s = now_s - self._steered_s, now_s
        has_people = any(np.abs(each.points).min() < _PEOPLE_M for each in brake.movers(now_s))
        if step_s > brake.settings.cmd_timeout_s or not asked.linear:
            self._lane_rad = self._original_heading_rad = None
        if has_people or not asked.linear:
            self._lane_rad = None
            return None
        back_rad = self._update_turn_back(local.robot.heading_rad, abs(asked.yaw) * step_s)
        if now_s - self._looked_s >= _AGAIN_S:
            self._looked_s, self._lane_rad = now_s, self._choose_lane(local, asked, back_rad)
        if self._lane_rad is None:
            return None
        if abs(local.velocity.linear) > 1.2 * _TOP_MPS:
            return asked.scaled(_TOP_MPS / abs(asked.linear))
        way_rad = local.robot.heading_rad + cmath.phase(asked.linear)
        most_mps = _SWING * brake.body.top_speed_mps(asked)
        twists = _twists(asked, math.remainder(self._lane_rad - way_rad, math.tau))
        if steering := brake.motion.steering:
            twists = [steering.drivable(each) for each in twists if each.x]
        for wanted in twists:
            gentle = wanted.scaled(most_mps / brake.body.top_speed_mps(wanted))
            twist = gentle.scaled(brake.top_factor(now_s, gentle))
            is_followed = not is_in_deadband(twist, brake.settings.robot)
            if (
                is_followed
                and brake.body.top_speed_mps(twist) > _CRAWL_MPS
                and brake.has_seen_way(twist)
            ):
                if self._original_heading_rad is None and not asked.y:
                    self._original_heading_rad = local.robot.heading_rad
                return twist
        return None

    def _update_turn_back(self, heading_rad: float, turned_rad: float) -> float:
        """Return the turn back to the original heading, less what the driver has steered since."""
        if self._original_heading_rad is None:
            return 0.0
        back_rad = math.remainder(self._original_heading_rad - heading_rad, math.tau)
        back_rad = math.copysign(max(abs(back_rad) - turned_rad, 0), back_rad)
        is_back = self._lane_rad is None and abs(back_rad) < _STEP_RAD / 2
        self._original_heading_rad = None if is_back else heading_rad + back_rad
        return back_rad

    def _choose_lane(self, local: LocalMap, asked: Velocity, back_rad: float) -> float | None:
        """Return the heading of the best free lane, or None if none is needed or none is free."""
        brake, body, speed_mps = self._brake, self._brake.body, abs(asked.linear)
        pace = Velocity(max(min(speed_mps, _TOP_MPS), abs(local.velocity.linear)))
        look_m = _EARLY_M + pace.x * horizon_s(pace, brake.settings.braking)
        near = brake.obstacles(local, 2 * look_m + _PAST_M)[0]
        found = path.shrink_margins_to_gap(body, near, asked)
        free_m = path.touch_times_s(body, asked, found).min(initial=math.inf) * speed_mps
        if free_m > look_m and not brake.watches_a_flank:
            # Without a side sensor, an obstacle alongside is only remembered, and the rear can skid
            # by more than the margin. So check with a wider margin.
            wider = path.shrink_margins_to_gap(
                body, near._replace(margins_m=near.margins_m + _ROOM_M), asked
            )
            free_m = path.touch_times_s(body, asked, wider).min(initial=math.inf) * speed_mps
        if free_m > look_m and abs(back_rad) < _STEP_RAD / 2:
            return None
        way = asked.linear / speed_mps
        bend_rad = asked.yaw / speed_mps * (min(free_m, look_m) + body.extent_m(way)) / 2
        most_rad = math.radians(brake.settings.assist.max_deg)
        offs_rad = np.linspace(-most_rad, most_rad, 2 * math.ceil(most_rad / _STEP_RAD) + 1)
        turns_rad = offs_rad + back_rad + min(max(bend_rad, -1), 1)
        ways = way * np.exp(1j * turns_rad)
        facings = ways if asked.y else [way]
        front_m, left_m, right_m = (
            np.array([[body.extent_m(each * side)] for each in facings]) for side in (1, 1j, -1j)
        )
        along = found.places * ways.conjugate()[:, None]
        rooms_m = np.maximum(along.imag - left_m, -along.imag - right_m)
        rooms_m -= found.margins_m.clip(0, 1)
        if back_rad:  # obstacles on the original heading count too
            middle = len(ways) // 2
            ahead_m = along.real[middle, (rooms_m[middle] < 0) & (along.real[middle] > 0)]
            free_m = min(free_m, ahead_m.min(initial=math.inf) - body.extent_m(way))
        onward_m = free_m + _PAST_M if free_m <= look_m else look_m
        needed_m = onward_m / np.cos(offs_rad)[:, None]
        is_beside = (along.real > 0) & (along.real < front_m + needed_m)
        room_m = rooms_m.min(axis=1, where=is_beside, initial=_ROOM_M)
        floor = ways[:, None] * (front_m + needed_m * [0.3, 0.6, 0.9])
        is_open = (room_m > 0) & local.free_space.clear.has_seen(local.robot.to_world(floor)).all(
            axis=1
        )
        if not is_open.any():
            return None
        lanes_rad = local.robot.heading_rad + cmath.phase(way) + turns_rad
        costs = np.abs(offs_rad) + _ROOM_RAD * (1 - room_m / _ROOM_M)
        if self._lane_rad is not None:
            costs += _STEADINESS * np.abs(lanes_rad - self._lane_rad)
        return float(lanes_rad[is_open][costs[is_open].argmin()])


def _twists(asked: Velocity, turn_rad: float) -> list[Velocity]:
    """List twists that enter a lane at this angle from the command, best first."""
    speed_mps = min(abs(asked.linear), _TOP_MPS)
    if asked.y:
        linear = cmath.rect(speed_mps, cmath.phase(asked.linear) + turn_rad)
        return [Velocity(linear.real, linear.imag, yaw=asked.yaw * speed_mps / abs(asked.linear))]
    yaw = min(max(_GAIN_HZ * turn_rad, -_TOP_RADPS), _TOP_RADPS)
    if turn_rad:
        speed_mps = min(speed_mps, 2 * _ASIDE_M * abs(yaw) / turn_rad**2)
    x = math.copysign(speed_mps, asked.x)
    return [each for each in (Velocity(x, yaw=yaw), Velocity(yaw=yaw), Velocity(x)) if each != ZERO]
