"""2D geometry: poses, velocities, sensor mounts and footprints.

A position, called a place, is the complex number x + iy, with x forward and y left. The turning
centre is the origin of the robot's frame.
"""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcan_depth.errors import InputError
from rcan_depth.settings.schema import setting
from rcan_depth.settings.yaml_file import parse_yaml

Points = NDArray[np.complex128]
Numbers = NDArray[np.float64]

# No robot is this fast, and arithmetic on larger numbers can overflow.
_MAX_VALID_SPEED = 1e6
_NEGLIGIBLE_SPEED = 1e-9  # arithmetic on smaller numbers can underflow
MAX_CORNERS = 64
_MAX_FOOTPRINT_LENGTH = 10_000
_MAX_REACH_M = 10.0
_CIRCLE_CORNERS = 24
_RIM_SPACING_M = 0.08


class Velocity(NamedTuple):
    """The six axes of a Twist."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    @property
    def linear(self) -> complex:
        """The velocity of the turning centre."""
        return complex(self.x, self.y)

    def scaled(self, factor: float) -> Velocity:
        """Scale all axes alike, so that the path keeps its curve."""
        if factor >= 1:
            return self
        return Velocity(*[axis * factor for axis in self]) if factor > 0 else ZERO

    def flushed(self) -> Velocity:
        """Set negligibly small axes to zero, such as the tail of a smoothing filter."""
        for axis in self:
            if axis and not abs(axis) > _NEGLIGIBLE_SPEED:
                return Velocity(*(each if abs(each) > _NEGLIGIBLE_SPEED else 0.0 for each in self))
        return self

    def factor_within(self, speed_mps: float, turn_radps: float) -> float:
        """Return the largest scale factor, up to 1, that keeps this velocity within both limits."""
        speed, turn = math.hypot(*self[:3]), math.hypot(*self[3:])
        return min(
            speed_mps / speed if speed > speed_mps else 1.0,
            turn_radps / turn if turn > turn_radps else 1.0,
        )


ZERO = Velocity()


def is_valid(velocity: Velocity) -> bool:
    """Whether every axis is finite, and small enough to be a real speed."""
    return math.hypot(*velocity) < _MAX_VALID_SPEED


def gaps_m(places: Points, others: Points) -> Numbers:
    """Return the distance from each of `places` to the nearest of `others`."""
    return np.asarray(np.abs(places[:, None] - others).min(axis=1, initial=np.inf))


class Pose(NamedTuple):
    """A place and a heading."""

    place: complex = 0j
    heading_rad: float = 0.0

    def then(self, step: Pose) -> Pose:
        """Return the pose after a step given in this pose's frame."""
        place = self.place + step.place * cmath.rect(1, self.heading_rad)
        return Pose(place, self.heading_rad + step.heading_rad)

    def seen_from(self, origin: Pose) -> Pose:
        """Return this pose, expressed in the frame of `origin`."""
        place = (self.place - origin.place) * cmath.rect(1, -origin.heading_rad)
        return Pose(place, math.remainder(self.heading_rad - origin.heading_rad, math.tau))

    def driven(self, velocity: Velocity, duration_s: float) -> Pose:
        """Return the pose after driving along an arc."""
        (place, heading_rad), half_rad = self, velocity.yaw * duration_s / 2
        chord_s = duration_s * (math.sin(half_rad) / half_rad if half_rad else 1)
        chord = complex(velocity.x, velocity.y) * cmath.rect(chord_s, heading_rad + half_rad)
        return Pose(place + chord, heading_rad + 2 * half_rad)

    def to_world(self, points: Points) -> Points:
        """Transform points from this pose's frame to its parent frame."""
        return points * cmath.rect(1, self.heading_rad) + self.place

    def to_local(self, points: Points) -> Points:
        """Transform points from the parent frame to this pose's frame."""
        return (points - self.place) * cmath.rect(1, -self.heading_rad)


class Odometry(NamedTuple):
    """The pose and velocity that the base reports."""

    pose: Pose
    velocity: Velocity
    stamp_ns: int = 0


class Mover(NamedTuple):
    """A moving object: its visible points and its estimated velocity."""

    points: Points
    velocity: complex
    sway_mps: float = 0.0  # sideways speed up to this may be only the sway of a walking person


@dataclass(frozen=True)
class Mount:
    """Where a sensor sits on the robot."""

    height_m: float = setting(0.0, 'Height of the sensor above the floor; 0 means unknown', (0, 5))
    pitch_deg: float = setting(
        0.0, 'Pitch; down is positive. Only a bumper or cliff sensor may exceed 60', (-90, 90)
    )
    roll_deg: float = setting(0.0, 'Roll; right side down is positive', (-180, 180))
    x_m: float = setting(0.0, 'How far it is ahead of the turning centre', (-5, 5))
    y_m: float = setting(0.0, 'How far it is left of the turning centre', (-5, 5))
    yaw_deg: float = setting(0.0, 'Which way it faces; left is positive', (-360, 360))

    @property
    def pose(self) -> Pose:
        """Its place and heading in the robot's frame."""
        return Pose(complex(self.x_m, self.y_m), math.radians(self.yaw_deg))


@dataclass(frozen=True, eq=False)
class Footprint:
    """A polygon, inflated by `radius_m`. A circle is a single corner with a radius."""

    corners: Points  # anticlockwise
    radius_m: float = 0.0

    @classmethod
    def circle(cls, radius_m: float) -> Footprint:
        """Make a circle about the turning centre."""
        return cls(np.zeros(1, complex), radius_m)

    @classmethod
    def rectangle(cls, rear_x_m: float, front_x_m: float, half_width_m: float) -> Footprint:
        """Make a rectangle along the x axis."""
        right = [complex(x, -half_width_m) for x in (rear_x_m, front_x_m)]
        return cls(np.array([*right, right[1].conjugate(), right[0].conjugate()]))

    @classmethod
    @lru_cache(maxsize=8)  # settings are rebuilt several times for each change
    def parse(cls, text: str, name: str = 'robot.footprint') -> Footprint:
        """Parse Nav2's `[[x, y], ...]`, clockwise or anticlockwise. Raise InputError if invalid."""
        try:
            return cls.from_pairs(_pairs(text))
        except InputError as error:
            raise InputError(f'{name} {text!r:.80}: {error}') from error

    @classmethod
    def from_pairs(cls, pairs: object) -> Footprint:
        """Make a polygon from a list of [x, y]. Raise InputError if it is invalid."""
        return cls(_simple_polygon(_corners(pairs)))

    @cached_property
    def reach_m(self) -> float:
        """How far the body reaches from the turning centre."""
        return float(abs(self.corners).max()) + self.radius_m

    @cached_property
    def outline(self) -> Points:
        """The corners, or points around a circle."""
        if len(self.corners) > 1:
            return self.corners
        turns = np.arange(_CIRCLE_CORNERS) / _CIRCLE_CORNERS
        return np.asarray(self.corners + self.radius_m * np.exp(1j * math.tau * turns))

    @cached_property
    def bounds(self) -> tuple[complex, complex]:
        """The rear right and the front left corner of the box around the body."""
        x, y, grown = self.corners.real, self.corners.imag, self.radius_m * (1 + 1j)
        return complex(x.min(), y.min()) - grown, complex(x.max(), y.max()) + grown

    @cached_property
    def edges(self) -> tuple[Points, Numbers]:
        """The direction and the length of the edge that leaves each corner, as columns."""
        edges = (np.roll(self.corners, -1) - self.corners)[:, None]
        return np.exp(1j * np.angle(edges)), np.abs(edges)

    @cached_property
    def rim(self) -> tuple[Points, Points]:
        """Points along the outline, and a vector that points outward at each of them."""
        if len(self.corners) == 1:
            return self.outline, np.asarray(self.outline - self.corners)
        directions, lengths_m = (column.ravel() for column in self.edges)
        counts = (lengths_m / _RIM_SPACING_M).astype(int) + 2
        along_m = np.concatenate(
            [np.linspace(0, *each) for each in zip(lengths_m, counts, strict=True)]
        )
        ways = directions.repeat(counts)
        return self.corners.repeat(counts) + ways * along_m, np.asarray(-1j * ways)

    @cached_property
    def corner_list(self) -> list[complex]:
        """The corners as a list. For so few points, plain Python is faster than NumPy."""
        return list(self.corners.tolist())

    @cached_property
    def _is_box(self) -> bool:
        low, high = self.bounds
        box = {low, high, complex(low.real, high.imag), complex(high.real, low.imag)}
        return len(self.corners) == 4 and set(self.corner_list) == box

    def extent_m(self, way: complex) -> float:
        """Return how far the body reaches in a direction."""
        back = way.conjugate() / abs(way)
        return max([(corner * back).real for corner in self.corner_list]) + self.radius_m

    def top_speed_mps(self, velocity: Velocity) -> float:
        """Return the speed of the body's fastest point."""
        linear, turning = complex(velocity.x, velocity.y), 1j * velocity.yaw
        if not turning:
            return abs(linear)
        at_corners = [abs(linear + turning * corner) for corner in self.corner_list]
        return max(at_corners) + abs(velocity.yaw) * self.radius_m

    def gaps_m(self, points: Points) -> Numbers:
        """Return each point's distance from the body, which is negative inside it."""
        if len(self.corners) == 1:
            return np.asarray(abs(points - self.corners) - self.radius_m)
        if self._is_box:
            middle = (self.bounds[1] + self.bounds[0]) / 2
            half = (self.bounds[1] - self.bounds[0]) / 2
            x = np.abs(points.real - middle.real) - half.real
            y = np.abs(points.imag - middle.imag) - half.imag
            return np.asarray(np.where((x > 0) & (y > 0), np.hypot(x, y), np.maximum(x, y)))
        directions, lengths = self.edges
        offsets = points - self.corners[:, None]
        along = offsets * directions.conjugate()
        distances = abs(along - np.minimum(np.maximum(along.real, 0), lengths)).min(axis=0)
        # A point is inside if a ray from it along x crosses an odd number of edges.
        is_above = offsets.imag > 0
        spans = is_above != (offsets.imag > directions.imag * lengths)
        is_inside = np.logical_xor.reduce(spans & (is_above == (along.imag > 0)), axis=0)
        return np.asarray(np.where(is_inside, -distances, distances) - self.radius_m)


def _pairs(text: str) -> object:
    if len(text := text.strip()) > _MAX_FOOTPRINT_LENGTH:
        raise InputError(
            f'it needs 3 to {MAX_CORNERS} corners, in at most {_MAX_FOOTPRINT_LENGTH} characters'
        )
    return parse_yaml(text)


def _corners(pairs: object) -> list[complex]:
    if not isinstance(pairs, list) or not 3 <= len(pairs) <= MAX_CORNERS:
        raise InputError(f'it needs 3 to {MAX_CORNERS} corners, as in "[[x, y], ...]"')
    for number, pair in enumerate(pairs, 1):
        is_pair = isinstance(pair, list) and len(pair) == 2
        if not is_pair or not all(type(value) in (int, float) for value in pair):
            raise InputError(f'corner {number} is not a pair of numbers')
        if not all(abs(value) <= _MAX_REACH_M for value in pair):
            raise InputError(f'corner {number} is over {_MAX_REACH_M:g} m away; the unit is metres')
    corners = [complex(*pair) for pair in pairs]
    return [c for c, after in zip(corners, corners[1:] + corners[:1], strict=True) if c != after]


def _simple_polygon(corners: list[complex]) -> Points:
    def turn(a: complex, b: complex, c: complex) -> float:
        return ((b - a).conjugate() * (c - a)).imag

    edges = list(zip(corners, corners[1:] + corners[:1], strict=True))
    for (i, (a, b)), (j, (c, d)) in combinations(enumerate(edges, 1), 2):
        if turn(a, b, c) * turn(a, b, d) < 0 and turn(c, d, a) * turn(c, d, b) < 0:
            raise InputError(f'edges {i} and {j} cross; list the corners in order around it')
    area = sum(turn(0, a, b) for a, b in edges) / 2
    if abs(area) < 1e-4:
        raise InputError('its corners enclose no area')
    return np.array(corners if area > 0 else corners[::-1])
