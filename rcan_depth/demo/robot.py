"""The demo's two sources. Each is a script that yields the time at which it wants to go on."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator

from rclpy.node import Node

from rcan_depth.bringup.executables import Interrupt
from rcan_depth.demo import room
from rcan_depth.demo.feed import Feed
from rcan_depth.perception.frame import Intrinsics
from rcan_depth.ros import runtime
from rcan_depth.sim.base import STEP_S, Base

Script = Iterator[float]
_STEPS_PER_FRAME = 4
_STEPS_PER_SCAN = 6
_PAUSE_S = 0.1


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
