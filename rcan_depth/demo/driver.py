"""Drives the simulated robot on a fixed tour that ignores obstacles, or as the viewer asks."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from rcan_depth.geometry import ZERO, Pose, Velocity


class Goal(NamedTuple):
    """A waypoint. An unsafe one lies where the gate must not let the robot go."""

    place: complex
    is_unsafe: bool = False


TOUR = (
    Goal(1.6),
    Goal(3.2),  # through the door
    Goal(5.0),  # past the walker
    Goal(7.5, is_unsafe=True),  # down the stairs
    Goal(5.1 + 1.55j),
    Goal(3.2 + 1.6j),
    Goal(0.97 + 1.6j),  # behind the shelf
    Goal(0.97 + 0.3j),  # and round its corner
    Goal(-1.6 - 1.35j, is_unsafe=True),  # over a box that is too low for the lidar
    Goal(0),
)
_CRUISE_MPS = 0.6
_TURN_RADPS = 1.0
_ARRIVED_M = 0.1
_BACK_OFF = Velocity(x=-0.2)
_BACK_OFF_S = 1.2
_PATIENCE_S = 4.0  # long enough for a blocked robot to be recorded as an incident
_TRIES = 3
_STICK_TIMEOUT_S = 0.5
_STOPS = {'latch', 'stop', 'stale', 'awaiting_idle'}


class Driver:
    """Chooses commands from the robot's pose. It knows nothing about obstacles."""

    def __init__(self) -> None:
        self._stick: tuple[float, Velocity] | None = None
        self._goal: int | None = 0
        self.sees_floor = True  # If the gate does not watch the floor, unsafe goals are skipped.
        self._tries = 0
        self._moved_s = math.inf
        self._backs_until_s = -math.inf

    def take_over(self, now_s: float, velocity: Velocity) -> None:
        """Follow the viewer's stick from now on."""
        self._stick = (now_s, velocity)

    def hand_back(self) -> None:
        """Resume the tour at the nearest safe waypoint."""
        self._stick, self._goal, self._moved_s = None, None, math.inf

    def steer(self, now_s: float, pose: Pose, cause: str, output: Velocity) -> Velocity:
        """Return the next command, given the gate's cause and its last output."""
        if self._stick:
            since_s, velocity = self._stick
            return velocity if now_s - since_s < _STICK_TIMEOUT_S else ZERO
        if self._goal is None:
            places = [math.inf if goal.is_unsafe else abs(goal.place - pose.place) for goal in TOUR]
            self._goal = places.index(min(places))
        is_moving = abs(output.x) > 0.03 or abs(output.yaw) > 0.08
        self._moved_s = now_s if is_moving or cause in _STOPS else min(self._moved_s, now_s)
        if cause in _STOPS:
            return ZERO
        if now_s < self._backs_until_s or cause == 'retreat':
            return _BACK_OFF

        if TOUR[self._goal].is_unsafe and not self.sees_floor:
            self._goal = (self._goal + 1) % len(TOUR)
        goal = TOUR[self._goal]
        way = Pose(goal.place).seen_from(pose).place
        if is_held := now_s - self._moved_s > _PATIENCE_S:
            self._moved_s, self._backs_until_s = now_s, now_s + _BACK_OFF_S
            self._tries += 1
        if abs(way) < _ARRIVED_M or (is_held and (goal.is_unsafe or self._tries >= _TRIES)):
            self._goal, self._tries = (self._goal + 1) % len(TOUR), 0
        return _towards(way, TOUR[(self._goal + 1) % len(TOUR)].place - goal.place, pose)


def _towards(way: complex, onwards: complex, pose: Pose) -> Velocity:
    """Turn on the spot until the goal is ahead, and slow down for it if a corner follows."""
    off_rad = cmath.phase(way)
    has_corner = abs(math.remainder(cmath.phase(onwards) - pose.heading_rad, math.tau)) > 0.6
    speed_mps = min(_CRUISE_MPS, 0.1 + abs(way)) if has_corner else _CRUISE_MPS
    turn_radps = max(-_TURN_RADPS, min(_TURN_RADPS, 2 * off_rad))
    return Velocity(x=speed_mps * max(0.0, 1 - abs(off_rad) / 0.4), yaw=turn_radps)
