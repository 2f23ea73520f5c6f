"""The simulated robot, and the loop that runs it or the bag player.

Both are scripts: generators that yield the monotonic time at which they want to be resumed.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator

from rclpy.node import Node

from rcan_depth.demo import room
from rcan_depth.demo.driver import Driver
from rcan_depth.demo.feed import Feed
from rcan_depth.demo.world.base import STEP_S, Base, Drive
from rcan_depth.nodes import runtime
from rcan_depth.nodes.process import Interrupt
from rcan_depth.sensors.depth.frame import Intrinsics

Script = Iterator[float]
_FRAME_S = 1 / 15
_SCAN_S = 1 / 10
_MAX_CATCH_UP_STEPS = 5
_SUBSCRIPTIONS = 5
_PAUSE_S = 0.1


def simulate(feed: Feed) -> Script:
    """Drive the simulated robot around its rooms, through the gate."""
    camera, lens = room.CAMERA, Intrinsics(*room.CAMERA.lens)
    base, driver, person = Base(Drive()), Driver(), room.PacingPerson()
    feed.on_output = base.command
    feed.let_viewer_drive(driver)
    feed.place_camera(camera.mount)
    now_s = frame_s = scan_s = time.monotonic()
    while True:
        yield min(frame_s, scan_s)
        feed.take_stamp()
        steps = round((time.monotonic() - now_s) / STEP_S)
        # If this process stalls, the base receives no commands. Limit the catch-up, so that it does
        # not drive on with an old one.
        for _ in range(min(steps, _MAX_CATCH_UP_STEPS)):
            base.step()
            person.step(STEP_S, base.pose.place)
        now_s += steps * STEP_S
        solids = [*room.FURNITURE, *person.solids()]
        feed.odometry(base.pose, base.velocity)
        driver.sees_floor = feed.status.get('watches_drops') == 'true'
        feed.command(driver.steer(now_s, base.pose, feed.status['cause'], feed.output))
        if scan_s <= frame_s:
            scan_s = max(scan_s + _SCAN_S, now_s)
            feed.scan(room.LIDAR.message(solids, base.pose, room.TERRAIN))
        else:
            frame_s = max(frame_s + _FRAME_S, now_s)
            hits = camera.cast(solids, base.pose, room.TERRAIN)
            if feed.wants_color:
                feed.image('color', camera.color(hits), lens)
            feed.image('depth', camera.depth(hits), lens)


def run_script(node: Node, script: Script, keep_going: Callable[[], bool]) -> None:
    """Run a script, serving the node's subscriptions while it waits."""
    with runtime.executor_for(node) as executor:
        for due_s in script:
            # Spin once for each subscription even when late, to get the gate's newest output.
            for spins in itertools.count(1):
                executor.spin_once(timeout_sec=min(max(due_s - time.monotonic(), 1e-4), _PAUSE_S))
                if not keep_going():
                    return
                if time.monotonic() >= due_s and spins >= _SUBSCRIPTIONS:
                    break


def main(interrupt: Interrupt) -> None:
    """Run the simulated robot as a node of its own, for `demo.launch.py`."""
    with runtime.ros_node('demo_robot') as node:
        run_script(node, simulate(Feed(node)), lambda: not interrupt.requested)
