"""Drives a simulated base with nothing in its way, and reports its odometry with any flaw."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from rcan_depth.clock import Now
from rcan_depth.demo.world.base import Base, Drive
from rcan_depth.geometry import ZERO, Odometry, Pose, Velocity

EPOCH_NS = 1_700_000_000 * 10**9
STEP_S = 0.005
Legs = Sequence[tuple[float, Velocity]]  # how long each command is given
Message = tuple[Now, Velocity | Odometry]


@dataclass(frozen=True)
class Encoders:
    """How odometry is reported."""

    rate_hz: float = 50.0
    scale: float = 1.0
    speed_noise: float = 0.0  # a share of each step, which adds up
    jitter_m: float = 0.0  # of each pose, which does not; twice as much in radians
    stamp_jitter_s: float = 0.0
    late_s: float = 0.0  # from its stamp to its arrival, and up to half as much again
    clock_offset_s: float = 0.0
    stuck_s: tuple[float, float] = (0, 0)  # between these, it adds up its last speed
    frozen_s: tuple[float, float] = (0, 0)  # it repeats its last pose, and then catches up
    silent_s: tuple[float, float] = (0, 0)


def drawn(random: Random) -> Drive:
    """Draw a base of 0.3 to 3 m/s² and 0 to 0.5 s. One in three has a first-order lag too."""
    rate, turn_rate = (0.3 * 10 ** random.random() for _ in range(2))
    lag_s = random.uniform(0.03, 0.25)
    easing_s, lag_s = random.choice([(lag_s, 0), (0, lag_s), *[(0, 0)] * 4])
    return Drive(
        rate * random.uniform(0.7, 2),
        rate,
        2 * turn_rate * random.uniform(0.7, 2),
        2 * turn_rate,
        random.uniform(0, 0.5),
        easing_s=easing_s,
        lag_s=lag_s,
    )


def messages(
    drive: Drive,
    legs: Legs,
    encoders: Encoders = Encoders(),
    *,
    smoother_mps2: float = math.inf,
    meddle: Callable[[float, Base], object] = lambda *_: None,
    seed: int = 0,
) -> list[Message]:
    """Return commands at 20 Hz and odometry, as they arrive. `meddle` may push or load the base."""
    base, random, found = Base(drive), Random(seed), list[Message]()
    counted = shown = Pose()
    sent = speed = ZERO
    arrival_s, period = 0.0, round(1 / encoders.rate_hz / STEP_S)
    for step, asked in enumerate(_steps(legs)):
        at_s = step * STEP_S
        if step % 10 == 0:
            sent = _smoothed(sent, asked, smoother_mps2 * 10 * STEP_S)
            base.command(sent)
            found.append((Now.offline(at_s, EPOCH_NS), sent))
        if step % period == 0 and not _is_in(at_s, encoders.silent_s):
            if not _is_in(at_s, encoders.frozen_s):
                x, y, turn = (random.gauss(0, encoders.jitter_m) for _ in range(3))
                shown = counted.then(Pose(complex(x, y), 2 * turn))
            stamp_s = at_s + encoders.clock_offset_s + random.gauss(0, encoders.stamp_jitter_s)
            arrival_s = max(arrival_s, at_s + encoders.late_s * random.uniform(1, 1.5))
            wrapped = Pose(shown.place, math.remainder(shown.heading_rad, math.tau))
            odometry = Odometry(wrapped, speed, Now.offline(stamp_s, EPOCH_NS).ros_ns)
            found.append((Now.offline(arrival_s, EPOCH_NS), odometry))
        if step % period == 0:
            error = encoders.scale * random.gauss(1, encoders.speed_noise)
        base.step(STEP_S)
        meddle(at_s, base)
        if not _is_in(at_s, encoders.stuck_s):
            speed = Velocity(*(each * error for each in base.velocity))
        counted = counted.driven(speed, STEP_S)
    return sorted(found, key=lambda each: each[0].s)


def _steps(legs: Legs) -> Iterator[Velocity]:
    for duration_s, command in legs:
        yield from [command] * round(duration_s / STEP_S)


def _smoothed(sent: Velocity, asked: Velocity, most: float) -> Velocity:
    limits = zip(sent, asked, [most] * 5 + [2 * most], strict=True)
    return Velocity(*(min(max(new, old - step), old + step) for old, new, step in limits))


def _is_in(at_s: float, period_s: tuple[float, float]) -> bool:
    return period_s[0] <= at_s < period_s[1]
