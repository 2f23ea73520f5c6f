"""`indoor` beside `mobile_base` of release 0d5833c, and the gate's cost as its memory fills."""

import math
import time
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from geometry_msgs.msg import Twist

from cost.frames import MOBILE_BASE, Scene
from cost.rig import Rig, rigs
from rcan_depth.clock import Now
from rcan_depth.demo.world.world import World
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import Command, Item
from rcan_depth.geometry import Pose
from rcan_depth.observation import Observation
from sim.drivers import Careless
from sim.rooms import furnished_room
from sim.scenarios.trial import Trial

NODES = ('depth_zones', 'safety_gate')
_TURNS = 5


def _drive(rig: Rig, frames: int) -> None:
    for index in rig.paced(30, frames):
        if index % 30 == 0:
            rig.describe_camera()
        rig.send('free')
        rig.idle(0.02)
        rig.command()


def _braked_ms(rig: Rig) -> float:
    """Get the robot moving, show it a board, and time the zero."""
    for _ in range(100):
        _drive(rig, 2)
        if rig.speed_mps > 0:
            delay_ms = rig.output_after(partial(rig.send, 'near'), 0, 0.4)
            _drive(rig, 2)
            return 400.0 if delay_ms is None else delay_ms
        rig.clear()
        rig.idle(0.02)
        rig.command(Twist())
    raise TimeoutError('the gate never passed a command')


def compare(scene: Scene, checkout: Path, frames: int) -> dict[str, float]:
    """Take turns, with a command for each frame at 30 Hz."""
    theirs = dict.fromkeys(NODES, MOBILE_BASE | {'release': checkout})
    ours = dict.fromkeys(NODES, MOBILE_BASE | {'preset': 'indoor'})
    costs_ms, delays_ms = [[], []], [[], []]
    with rigs(scene, theirs, ours) as pair:
        for rig in pair:
            _drive(rig, 240)
        for _ in range(_TURNS):
            for rig, costs in zip(pair, costs_ms, strict=True):
                _drive(rig, 15)
                before_s = np.array([rig.children[node].cpu_s for node in NODES])
                _drive(rig, frames // _TURNS)
                after_s = np.array([rig.children[node].cpu_s for node in NODES])
                costs.append((after_s - before_s) / (frames // _TURNS) * 1000)
        for _ in range(_TURNS):
            for rig, delays in zip(pair, delays_ms, strict=True):
                delays += [_braked_ms(rig) for _ in range(max(frames // 75, 1))]
    (old, new), (old_ms, new_ms) = np.median(costs_ms, axis=1), np.median(delays_ms, axis=1)
    return {
        **{f'CPU a frame, {node} of 0d5833c (ms)': ms for node, ms in zip(NODES, old, strict=True)},
        **{f'CPU a frame, {node} (ms)': ms for node, ms in zip(NODES, new, strict=True)},
        'CPU a frame: share of 0d5833c': new.sum() / old.sum(),
        'Frame to braked command, 0d5833c (ms)': old_ms,
        'Frame to braked command (ms)': new_ms,
        'Frame to braked command: share of 0d5833c': new_ms / old_ms,
    }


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
