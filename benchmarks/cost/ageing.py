"""The gate's cost as its memory fills."""

import math
import time
from functools import partial
from random import Random

import numpy as np

from rcan_depth.clock import Now
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import Command, Item
from rcan_depth.geometry import Pose
from rcan_depth.observation import Observation
from sim.drivers import Careless
from sim.rooms import furnished_room
from sim.scenarios.trial import Trial
from sim.world import World


def ageing(seconds: int) -> dict[str, float]:
    """Drive carelessly in one room, and time the gate after a minute and in the last five.

    Each is set against fixed work done at the same moments, since the machine's speed drifts.
    """
    trial = Trial(0, Random(0), 'indoor')
    robot = trial.any_robot()
    room = World(furnished_room(trial.random, robot.body.reach_m + 0.3))
    loop, driver = trial.start(robot, room, Pose()), Careless(trial.random, is_omni=False)
    step, samples, fixed = partial(Gate.step, loop.gate), [], np.arange(500.0)

    def timed(now: Now, item: Item) -> object:
        started_s = time.thread_time()
        decision = step(now, item)
        if isinstance(item, Observation | Command):
            ended_s = time.thread_time()
            for _ in range(5):
                np.sin(fixed).sum()
            samples.append((now.s, ended_s - started_s, time.thread_time() - ended_s))
        return decision

    loop.gate.step = timed
    while loop.now_s < max(seconds, 420):
        loop.drive(driver, 10)
    at_s, gate_s, fixed_s = np.array(samples).T
    spans = {'after a minute': (60, 180), 'at the end': (at_s[-1] - 300, math.inf)}
    which = [(at_s > start_s) & (at_s < end_s) for start_s, end_s in spans.values()]
    early, late = (gate_s[each].mean() / np.median(fixed_s[each]) for each in which)
    return {
        **{
            f'Gate, an input {name} (ms)': gate_s[each].mean() * 1000
            for name, each in zip(spans, which, strict=True)
        },
        'Gate, at the end: times that after a minute': late / early,
    }
