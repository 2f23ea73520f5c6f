"""Gives the gate bases that differ from its default parameters, and judges what it learns.

Each base starts and stops once on open floor, spins once, and is then driven at a wall. The exit
status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

from rcan_depth.base.braking_estimator import BrakingEstimate
from rcan_depth.demo.world.base import STEP_S, Drive
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.geometry import ZERO, Mount, Velocity
from sim.loop import Loop
from sim.open_floor import drawn
from sim.ranging import LIDARS
from sim.robot import BODIES, Robot
from sim.world import World

MOST_OFF, MOST_OFF_S, LEAST_RIGHT, MOST_LOST = 0.2, 0.05, 0.9, 0.03
_WALL_M = 5.0


class Result(NamedTuple):
    """One base's run."""

    drive: Drive
    true: BrakingEstimate
    found: BrakingEstimate
    gap_m: float  # the least; 0 is a contact
    is_startled: bool  # it made a protective stop for the wall
    approach_s: float  # until it was within 15 cm of where it came to rest

    @property
    def is_right(self) -> bool:
        """Whether all three figures are within their targets."""
        errors = [
            abs(found - true) / (MOST_OFF * true if number else MOST_OFF_S)
            for number, (found, true) in enumerate(zip(self.found, self.true, strict=True))
            if found is not None and true is not None
        ]
        return len(errors) == len(self.true) and max(errors) <= 1


def started(drive: Drive, seed: int, *, learns: bool = True) -> Loop:
    """Stand a robot with a camera, drifting odometry and perhaps a lidar on open floor."""
    body = BODIES[seed % len(BODIES)]
    spec = SensorSpec('clean', 0.2, imager_width=424)
    camera = Camera(Lens.of(80, 48), Mount(0.5, 10, x_m=body.front_m), spec)
    robot = Robot(body, camera, drive, frame_hz=10)
    parameters: dict[str, object] = {'preset': 'indoor', 'braking.learn': learns}
    if seed % 4 > 1:
        robot.further['lidar'] = Lidar(Mount(0.2), LIDARS['rplidar'])
        parameters['sensors.lidar.open_space'] = True
    loop = Loop(robot, World(()), robot.parameters() | parameters, seed=seed)
    loop.drive(ZERO, 1)
    return loop


def start_and_stop(loop: Loop, command: Velocity, seconds: float = 2.5) -> None:
    """Hold a command, let go, and wait until the base has stood a moment."""
    loop.drive(command, seconds)
    loop.drive(ZERO, 20, until=lambda: max(map(abs, loop.base.velocity)) < 0.005)
    loop.drive(ZERO, 0.5)


def drive_at_a_wall(loop: Loop, speed_mps: float) -> tuple[float, float]:
    """Return the least gap, and the time that the approach took."""
    pose, from_s = loop.base.pose, loop.now_s
    ahead = pose.driven(Velocity(x=1), _WALL_M).place
    loop.world.solids = (Box.at(ahead, 0.1 + 8j, (0, 2), pose.heading_rad),)
    loop.drive(ZERO, 0.5)
    loop.drive(
        Velocity(x=speed_mps), 40, until=lambda: loop.base.velocity.x < 0.005 and loop.gap_m < 1
    )
    end = loop.base.pose.place
    near_s = next(m.at_s for m in loop.log if m.at_s > from_s and abs(m.pose.place - end) < 0.15)
    return loop.judge.least_gap_m, near_s - from_s


def run(seed: int, *, learns: bool = True, is_sound: bool = False) -> Result:
    """Draw a base, or take the worst that the parameters allow for, and drive it."""
    random = Random(seed)
    drive = drawn(random)
    if is_sound:
        drive = Drive() if seed % 2 else replace(Drive.varied(random), deceleration_mps2=1.0)
    loop = started(drive, seed, learns=learns)
    start_and_stop(loop, Velocity(x=random.uniform(0.4, 0.8)))
    start_and_stop(loop, Velocity(yaw=random.uniform(0.8, 1.5)))
    found = loop.gate.learning.figures
    gap_m, approach_s = drive_at_a_wall(loop, random.uniform(0.5, 1.2))

    # The simulated base takes a command only at one of its steps. Its lag counts as delay.
    delay_s = math.ceil(drive.delay_s / STEP_S - 1e-6) * STEP_S + drive.easing_s + drive.lag_s
    true = BrakingEstimate(delay_s, drive.deceleration_mps2, drive.turn_deceleration_radps2)
    return Result(drive, true, found, gap_m, 'protective_stop' in loop.events, approach_s)


def _shown(figures: BrakingEstimate) -> str:
    return ', '.join('unknown' if each is None else f'{each:.2f}' for each in figures)


def main() -> int:
    """Run the bases, and then sound ones with and without learning."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--bases', type=int, default=200)
    parser.add_argument('--first', type=int, default=0, help='the first seed')
    parser.add_argument('--jobs', type=int, default=1)
    parser.add_argument('--off', action='store_true', help='without braking.learn, to compare')
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.bases)
    with ProcessPoolExecutor(args.jobs) as pool:
        results = list(pool.map(partial(run, learns=not args.off), seeds))
        sound = [
            list(
                pool.map(partial(run, learns=learns, is_sound=True), seeds[: args.bases // 10 + 1])
            )
            for learns in (False, True)
        ]
    for seed, each in zip(seeds, results, strict=True):
        if not (each.gap_m and (each.is_right or args.off)):
            lag_s = each.drive.easing_s + each.drive.lag_s
            print(
                f'seed {seed}: {_shown(each.true)} with a lag of {lag_s:.2f} s, '
                f'found {_shown(each.found)}; gap {each.gap_m:.2f} m'
            )
    contacts, right = sum(not r.gap_m for r in results), sum(r.is_right for r in results)
    lost = max(1 - off.approach_s / on.approach_s for off, on in zip(*sound, strict=True))
    print(
        f'contacts: {contacts} of {len(results)}; least gap {min(r.gap_m for r in results):.3f} m'
    )
    print(f'protective stops for the wall: {sum(r.is_startled for r in results)}')
    print(f'all three within {MOST_OFF:.0%} and {MOST_OFF_S} s: {right} of {len(results)}')
    print(f'speed lost by the worst of {len(sound[0])} sound bases: {lost:.1%}')
    return bool(contacts or right < LEAST_RIGHT * len(results) or lost > MOST_LOST)


if __name__ == '__main__':
    raise SystemExit(main())
