"""Drives a base without the gate, to find the path that a driver intends."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from rcan_depth.demo.world.base import STEP_S, Base, Drive
from rcan_depth.geometry import Pose, Velocity

STEPS_PER_COMMAND = 3
Driver = Callable[[float, Pose], Velocity]  # from the time and the true pose


def rehearse(drive: Drive, driver: Driver, start: Pose = Pose()) -> Iterator[Pose]:
    """Yield the pose at each command, with no gate and nothing in the way."""
    base, now_s = Base(drive, start), 0.0
    while True:
        base.command(driver(now_s, base.pose))
        for _ in range(STEPS_PER_COMMAND):
            base.step()
        now_s += STEP_S * STEPS_PER_COMMAND
        yield base.pose
