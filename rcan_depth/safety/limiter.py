"""The causes that let part of a command through, if any. Each gives a factor; the least wins."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.safety.brake import Brake
from rcan_depth.safety.sight import Sight
from rcan_depth.safety.throttle import Throttle
from rcan_depth.safety.verdict import Verdict
from rcan_depth.settings.gate import GateSettings

# Apart, since noise leaves remembered points a little nearer than the same obstacle in view.
_HELD_MPS = 0.05
_FREE_MPS = 0.2


def _limited(cause: str, reason: str, factor: float) -> Verdict:
    return Verdict('limited', cause, reason, factor)


AWAITING_IDLE = _limited('awaiting_idle', 'waiting for a zero command or a pause in commands', 0)
HELD_BY_MEMORY = _limited(
    'memory', 'a remembered obstacle is out of view ahead: turn, back away, or clear to drop it', 0
)


def retreat(command: Velocity, settings: GateSettings) -> Verdict:
    """Pass slow reversing only."""
    factor = command.factor_within(settings.retreat.speed_mps, math.inf) if command.x < 0 else 0
    return _limited('retreat', 'only slow reversing passes until the way is free', factor)


def creep(command: Velocity, settings: GateSettings) -> Verdict:
    """Pass a crawl in any direction."""
    factor = command.factor_within(settings.creep.speed_mps, settings.creep.turn_radps)
    return _limited('creep', 'creeping, with the obstacle checks suspended', factor)


def blind(command: Velocity, sight: Sight, settings: GateSettings) -> Verdict:
    """Pass nothing that moves forward, and the rest slowly."""
    slow = command.factor_within(settings.blind.speed_mps, settings.blind.turn_radps)
    reason = f'{sight.describe_blindness()}: forward motion is refused'
    return _limited('blind', reason, 0 if command.x > 0 else slow)


def speed_cap(command: Velocity, settings: GateSettings) -> Iterator[Verdict]:
    """Hold the command to the configured caps."""
    factor = command.factor_within(
        settings.max_linear_speed_mps or math.inf, settings.max_angular_speed_radps or math.inf
    )
    if factor < 1:
        yield _limited('speed_cap', 'the command is above the speed cap', factor)


def braking(brake: Brake, now_s: float, throttle: Throttle, sight: Sight) -> Iterator[Verdict]:
    """Slow down for obstacles, and say when only memory holds the robot."""
    # With the stick let go, memory that is in the way must still show, so that it can be cleared.
    is_idle = throttle.live == ZERO
    command = throttle.last_forward if is_idle else throttle.live
    in_view_mps, remembered_mps = brake.speed_limits_mps(now_s, command, sight.threshold_m)
    factor = command.factor_within(min(in_view_mps, remembered_mps), math.inf)
    if factor < 1 and remembered_mps < _HELD_MPS and in_view_mps > _FREE_MPS:
        yield HELD_BY_MEMORY._replace(factor=factor)
    elif factor < 1 and not is_idle:
        yield _limited('braking', 'braking for an obstacle in the path', factor)
