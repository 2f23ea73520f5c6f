"""The demo's two sources. Each is a script that yields the time at which it wants to go on."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial

from rclpy.node import Node

from rcan_depth.bringup.executables import Interrupt
from rcan_depth.demo import room
from rcan_depth.demo.feed import Feed
from rcan_depth.errors import InputError
from rcan_depth.geometry import Velocity
from rcan_depth.offline.recording import Color, Command, Depth, Lens, Recording, Sample
from rcan_depth.offline.replay import Options
from rcan_depth.perception.frame import Intrinsics
from rcan_depth.ros import runtime
from rcan_depth.sim.base import STEP_S, Base

Script = Iterator[float]
_STEPS_PER_FRAME = 4
_STEPS_PER_SCAN = 6
_PAUSE_S = 0.1
_CATCH_UP_S = 0.02
_WARM_UP_S = 5.0


def simulate(feed: Feed) -> Script:
    """Drive the simulated robot around its room, through the gate."""
    camera, lens = room.ROBOT.camera, Intrinsics(*room.ROBOT.camera.lens)
    base, driver, visitor = Base(room.ROBOT.drive), room.Driver(), room.Visitor(time.monotonic())
    due_s = time.monotonic()
    for step in itertools.count():
        due_s = max(due_s + STEP_S, time.monotonic() - STEP_S * _STEPS_PER_FRAME)
        yield due_s
        base.command(feed.output)
        base.step()
        solids = [*room.FURNITURE, *visitor.step(due_s, STEP_S, base.pose)]
        if step % _STEPS_PER_SCAN == 1:
            feed.scan(room.LIDAR.message(solids, base.pose))
        if step % _STEPS_PER_FRAME == 0:
            feed.odometry(base.pose, base.velocity)
            feed.command(driver.steer(due_s, feed.status['cause'], feed.output))
            hits = camera.look(solids, base.pose)
            if feed.wants_color:
                feed.image('color', camera.color(hits), lens)
            feed.image('depth', camera.depth(hits), lens)


def play(feed: Feed, recording: Recording, complain: Callable[[str], None]) -> Script:
    """Loop a recording, stamped afresh."""
    lenses: dict[bool, Intrinsics] = {}

    def publish(sample: Sample) -> None:
        if isinstance(sample, Lens):
            lenses[sample.is_color] = sample.intrinsics
        elif isinstance(sample, Color):
            feed.image('color', sample.load(), lenses.get(True))
        elif isinstance(sample, Depth):
            feed.image('depth', sample.load(), lenses.get(False))
            if not recording.has_commands:
                feed.command(Velocity(x=Options().speed_mps))
        elif isinstance(sample, Command):
            feed.command(sample.velocity)
        else:
            feed.odometry(sample.pose, sample.velocity)

    is_warm = False
    while True:
        origin_s = time.monotonic() - recording.start_ns / 1e9
        for sample in recording.samples(True):
            if isinstance(sample, Color) and not feed.wants_color:
                continue
            yield (due_s := origin_s + sample.time_ns / 1e9)
            # After a hold-up the recording goes on from there: a burst would lose frames.
            origin_s += max(0.0, time.monotonic() - due_s - _CATCH_UP_S)
            try:
                publish(sample)
                if isinstance(sample, Depth) and not is_warm:
                    yield from _hold(feed, partial(publish, sample))
                    is_warm, origin_s = True, time.monotonic() - sample.time_ns / 1e9
            except InputError as error:
                complain(f'unusable frame: {error}')
        yield time.monotonic() + _PAUSE_S


def _hold(feed: Feed, repeat: Callable[[], None]) -> Script:
    """Repeat the first frame until the gate has seen it, so that it misses none of the rest."""
    deadline_s = time.monotonic() + _WARM_UP_S
    while feed.status['cause'] == 'stale' and time.monotonic() < deadline_s:
        if feed.status['state'] == 'starting':
            deadline_s = time.monotonic() + _WARM_UP_S
        yield time.monotonic() + _PAUSE_S
        repeat()


def perform(node: Node, script: Script, keep_going: Callable[[], bool]) -> None:
    """Run a script, serving the node's subscriptions while it waits."""
    with runtime.executor_for(node, fast=True) as executor:
        for due_s in script:
            while True:
                executor.spin_once(timeout_sec=min(max(due_s - time.monotonic(), 1e-4), _PAUSE_S))
                if not keep_going():
                    return
                if time.monotonic() >= due_s:
                    break


def main(interrupt: Interrupt) -> None:
    """Run the simulated robot as a node of its own, for `demo.launch.py`."""
    with runtime.ros_node('demo_robot') as node:
        perform(node, simulate(Feed(node)), lambda: not interrupt.requested)
