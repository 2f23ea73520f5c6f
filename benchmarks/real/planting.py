"""Plants a post, or someone who walks head on, into real scans, and judges the gate's output.

Both are on the path that the robot really drove. A place is used only if any gate could succeed:

- every scan shows the thing, from 1 s before a base would have to brake until the meeting;
- from 0.3 s before it would have to brake, the arc that is commanded leads the body into the
  meeting place, and the robot goes forward at 0.15 m/s or more;
- the thing does not come within the body's reach earlier, as where the path doubles back.

The recorded robot goes on whatever the gate says. So a thing counts as braked for if at every
moment a base that has the output's speed, and the configured delay and deceleration, can be at
rest before they meet. That base gains speed no faster than it loses it.
"""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcan_depth.replay.recordings.recording import Ranges, Sample
from real.real_drive import Drive

REPLAYED_S = 6.0
NOTICE_S, AIMED_S, LEAST_MPS = 1.0, 0.3, 0.15
POST_RADIUS_M, LEG_RADIUS_M, HALF_STANCE_M = 0.03, 0.06, 0.1
WALKING_MPS = (0.8, 1.4)
STRIDE_RADPS = math.tau * 0.9
NOISE_M = 0.01
AT_REST_MPS = 0.02
TRIES = 40  # for each place that is wanted


@dataclasses.dataclass
class Plant:
    """A thing that comes along the path at a speed, which for a post is 0, and when it is met."""

    drive: Drive
    meeting_s: float
    speed_mps: float
    phase_rad: float

    def __post_init__(self) -> None:
        self._outline = self.drive.settings.robot.shape().outline
        self._radius_m = LEG_RADIUS_M if self.speed_mps else POST_RADIUS_M
        self._swing_m = self.speed_mps / STRIDE_RADPS  # the standing leg is still for a moment
        self._ahead_m = self._outline.real.max() + self._radius_m + self._swing_m

    def discs(self, time_s: float) -> Any:
        """Return the middle of the post, or of each leg, in the robot's frame."""
        way_m = self._way_m(self.meeting_s) + self._ahead_m
        way_m += self.speed_mps * (self.meeting_s - time_s)
        places = np.array([self._on_path(way_m)])
        if self.speed_mps:
            along = np.exp(1j * np.angle(self._on_path(way_m + 0.3) - self._on_path(way_m - 0.3)))
            swing_m = self._swing_m * math.sin(STRIDE_RADPS * time_s + self.phase_rad)
            places = places + np.array([1, -1]) * along * complex(swing_m, HALF_STANCE_M)
        robot, facing = self.drive.pose(time_s)
        return (places - robot) / facing

    def is_fair(self) -> bool:
        """Apply the rule above."""
        drive, from_s = self.drive, self.meeting_s - REPLAYED_S
        walked_m = self._way_m(self.meeting_s) + self._ahead_m + self.speed_mps * REPLAYED_S
        commands = [(s, v) for s, v in drive.commands if from_s <= s <= self.meeting_s]
        if from_s < 0 or walked_m > drive.way_m[-1] or not commands:
            return False
        late_s = (s for s, velocity in commands if self._room_m(s, abs(velocity.linear)) < 0)
        brake_s = next(late_s, self.meeting_s)
        reach_m = abs(self._outline).max() + self._radius_m
        return (
            all(self._is_aimed(s, v.x, v.yaw) for s, v in commands if s >= brake_s - AIMED_S)
            and all(
                abs(self.discs(s)).min() > reach_m for s, _ in commands if s < brake_s - AIMED_S
            )
            and self._is_in_sight(brake_s - NOTICE_S)
        )

    def is_braked_for(self, random: np.random.Generator) -> bool:
        """Replay the seconds before the meeting."""
        part = self.drive.between(self.meeting_s - REPLAYED_S, self.meeting_s)
        _, log, rows = self.drive.replay([self._planted(each, random) for each in part])
        deque(rows, 0)
        speed_mps, gain_mps2 = 0.0, self.drive.settings.braking.deceleration_mps2
        for (from_s, _, sent_mps), (to_s, *_) in zip(log.speeds, log.speeds[1:], strict=False):
            speed_mps = min(sent_mps, speed_mps + gain_mps2 * (to_s - from_s))
            if speed_mps > AT_REST_MPS and self._room_m(to_s, speed_mps) < 0:
                return False
        return True

    def _room_m(self, time_s: float, speed_mps: float) -> float:
        """Return the gap that is left when a base that is told to stop now has come to rest."""
        braking = self.drive.settings.braking
        slowing_s = speed_mps / braking.deceleration_mps2
        robot_m = self._way_m(time_s) + speed_mps * (braking.delay_s + slowing_s / 2)
        spare_s = self.meeting_s - (time_s + braking.delay_s + slowing_s)
        return self._way_m(self.meeting_s) - robot_m + self.speed_mps * spare_s

    def _is_aimed(self, time_s: float, speed_mps: float, turn_radps: float) -> bool:
        if speed_mps < LEAST_MPS:
            return False
        robot, facing = self.drive.pose(time_s)
        place = (self._on_path(self._way_m(self.meeting_s) + self._ahead_m) - robot) / facing
        bend = turn_radps / speed_mps
        beside_m = (2 * place.imag - bend * abs(place) ** 2) / (1 + abs(1j - bend * place))
        return bool(place.real > 0 and abs(beside_m) < self._outline.imag.max())

    def _is_in_sight(self, from_s: float) -> bool:
        scans = filter(self.drive.is_scan, self.drive.between(from_s, self.meeting_s))
        shown: dict[str, list[bool]] = {}
        for scan in scans:
            shown.setdefault(scan.sensor, []).append(np.isfinite(self._echoes_m(scan)).any())
        return any(map(all, shown.values()))

    def _echoes_m(self, scan: Ranges) -> Any:
        """Return each beam's range to the thing, or infinity where it misses or is hidden."""
        origin, directions, real_m = self.drive.beams(scan)
        local = (self.discs(self.drive.s(scan))[:, None] - origin) / directions
        is_hit = (abs(local.imag) < self._radius_m) & (local.real > self._radius_m)
        half_chords_m = np.sqrt(np.maximum(self._radius_m**2 - local.imag**2, 0))
        ranges_m = np.where(is_hit, local.real - half_chords_m, np.inf).min(axis=0)
        return np.where(ranges_m < np.minimum(real_m, scan.message.range_max), ranges_m, np.inf)

    def _planted(self, sample: Sample, random: np.random.Generator) -> Sample:
        if not self.drive.is_scan(sample):
            return sample
        echoes_m = self._echoes_m(sample)
        echoes_m += random.normal(0, NOISE_M, len(echoes_m))
        ranges = np.where(np.isfinite(echoes_m), echoes_m, sample.message.ranges).astype('f4')
        return sample._replace(message=dataclasses.replace(sample.message, ranges=ranges))

    def _way_m(self, time_s: float) -> float:
        return float(np.interp(time_s, self.drive.times_s, self.drive.way_m))

    def _on_path(self, way_m: float) -> complex:
        return complex(np.interp(way_m, self.drive.way_m, self.drive.places))


def trials(drive: Drive, count: int, seed: int, *, walking: bool) -> Iterator[tuple[Plant, bool]]:
    """Plant at fair places, spread by distance, and say of each whether it was braked for."""
    random = np.random.default_rng([seed, walking])
    draws = random.uniform(size=(count * TRIES, 3))
    for way, speed, phase in draws:
        meeting_s = float(np.interp(way * drive.way_m[-1], drive.way_m, drive.times_s))
        speed_mps = float(np.interp(speed, (0, 1), WALKING_MPS)) * walking
        if count and (plant := Plant(drive, meeting_s, speed_mps, phase * math.tau)).is_fair():
            count -= 1
            yield plant, plant.is_braked_for(random)
