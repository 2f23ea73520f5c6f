"""The example agent wanders the demo's rooms without odometry, in simulated time.

    python benchmarks/agent.py --seeds 20 --minutes 10

It reads `free` as old as the gate's node publishes it, and may clear only what an obstacle latched.
A run fails on a contact or a fall, or if the robot goes nowhere for a minute and so needs a person.
"""

from __future__ import annotations

import argparse
import random
import runpy
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from rcan_depth.demo import room
from rcan_depth.demo.world.base import STEP_S
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.gate.items import Request
from rcan_depth.gate.stops import as_json
from rcan_depth.geometry import Pose, Velocity
from sim.loop import Loop
from sim.robot import SQUARE, Robot
from sim.world import World

AGENT = runpy.run_path(str(Path(__file__).parents[1] / 'examples' / 'http_agent.py'))
_FREE_EVERY_STEPS = 4
_STRANDED_S, _SOMEWHERE_M = 60.0, 0.3


class Outcome(NamedTuple):
    """What came of one run."""

    distance_m: float
    contacts: list[str]
    longest_stay_s: float
    clears: int
    causes: Counter[str]

    @property
    def is_good(self) -> bool:
        """Whether it touched nothing, and needed nobody."""
        return not self.contacts and self.longest_stay_s < _STRANDED_S


def wander(seed: int, seconds: float, preset: str = 'indoor') -> Outcome:
    """Let the agent drive, from the demo's start and at any heading."""
    demo_camera = room.CAMERA
    camera = Camera(Lens.of(212, 120), demo_camera.mount, demo_camera.spec, seed)
    further = {'lidar': Lidar(room.LIDAR.mount, room.LIDAR.spec, seed)}
    robot = Robot(SQUARE, camera, further=further, odometry='absent', frame_hz=10)
    world, person = World(room.FURNITURE, room.TERRAIN), room.PacingPerson()
    start = Pose(0j, random.Random(seed).uniform(-3.14, 3.14))
    loop = Loop(robot, world, room.DEMO_PARAMETERS | {'preset': preset}, start=start, seed=seed)
    policy, step_s = AGENT['Policy'](seed), AGENT['STEP_S']
    distance_m, longest_stay_s, clears, causes = 0.0, 0.0, 0, Counter()
    stay_place, stay_since_s, free, free_cause = start.place, 0.0, {}, ''
    for step in range(round(seconds / step_s)):
        decision, before = loop.decision, loop.base.pose.place
        if step % _FREE_EVERY_STEPS == 0 or decision.limit.cause != free_cause:
            free, free_cause = loop.gate.free_ways(loop.now), decision.limit.cause
        action = policy.decide({'free': free, 'stops': as_json(decision.stops)})
        if action.clear:
            loop.decision = loop.gate.step(loop.now, Request('clear', only_obstacle=True))
            clears += not loop.decision.refusal
        for _ in range(round(step_s / STEP_S)):
            person.step(STEP_S, before)
        world.solids = (*room.FURNITURE, *person.solids())
        loop.drive(Velocity(x=action.forward_mps, yaw=action.turn_radps), step_s)
        if loop.judge.contacts:
            break
        place = loop.base.pose.place
        distance_m += abs(place - before)
        causes[decision.limit.cause or 'none'] += 1
        if abs(place - stay_place) > _SOMEWHERE_M:
            stay_place, stay_since_s = place, loop.now_s
        longest_stay_s = max(longest_stay_s, loop.now_s - stay_since_s)
    contacts = [str(contact) for contact in loop.judge.contacts]
    return Outcome(distance_m, contacts, longest_stay_s, clears, causes)


def main() -> int:
    """Print a line for each seed, and exit 1 if any run fails."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('--seeds', type=int, default=20)
    parser.add_argument('--first-seed', type=int, default=0)
    parser.add_argument('--minutes', type=float, default=10)
    parser.add_argument('--preset', default='indoor')
    args, good = parser.parse_args(), 0
    for seed in range(args.first_seed, args.first_seed + args.seeds):
        outcome = wander(seed, args.minutes * 60, args.preset)
        good += outcome.is_good
        print(
            f'seed {seed}: {outcome.distance_m:.0f} m, {outcome.clears} clears, longest stay '
            f'{outcome.longest_stay_s:.0f} s, {"; ".join(outcome.contacts) or "no contact"}; '
            f'steps by cause {dict(outcome.causes.most_common(4))}',
            flush=True,
        )
    print(f'{good} of {args.seeds} runs had no contact and needed no person')
    return int(good < args.seeds)


if __name__ == '__main__':
    sys.exit(main())
