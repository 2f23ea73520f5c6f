"""Braking on the zones alone, for a gate that has no map (`braking.enabled` is false)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from rcan_depth.collision.limit import Limit
from rcan_depth.collision.stopping import factor_to_rest
from rcan_depth.geometry import Footprint, Mount, Velocity
from rcan_depth.sensors.health.monitors import Camera
from rcan_depth.settings.gate import Braking, GateSettings
from rcan_depth.settings.shared import Body

_REASON = 'braking for the nearest zone'
_SPARE_M = 0.03  # left after an e-stop, since depth is noisy and counts in whole centimetres
_UNKNOWN_BODY = Body()


def zone_limits(
    now_s: float, command: Velocity, camera: Camera, body: Footprint, settings: GateSettings
) -> Iterator[Limit]:
    """Limit the speed toward the camera's view, so that the base can stop before the nearest zone.

    A speed from which the e-stop at the threshold stops the base in time is never limited.
    """
    speed_mps = (command.linear / camera.facing).real
    if speed_mps <= 0 or camera.nearest_cm == math.inf:
        return
    braking, overhang_m = settings.braking, 0.0
    # Told nothing of the robot, the gate takes the camera to be at its front, as RCAN does.
    if camera.mount != Mount() or settings.robot != _UNKNOWN_BODY:
        overhang_m = max(body.extent_m(camera.facing) - camera.ahead_m(camera.facing), 0)

    def factor_to_stop_within(room_m: float, figures: Braking) -> float:
        return factor_to_rest(max(room_m, 0) / speed_mps, Velocity(x=speed_mps), figures)

    freshness = camera.freshness
    room_m = camera.nearest_cm / 100 - overhang_m - braking.margin_m
    for_zone = factor_to_stop_within(room_m - speed_mps * freshness.age_s(now_s), braking)
    # The e-stop trips only when the first frame from inside the threshold has arrived.
    trips_after_s = max(braking.revision_s, freshness.period_s + freshness.lag_s)
    for_estop = factor_to_stop_within(
        camera.threshold_m - overhang_m - _SPARE_M, replace(braking, revision_s=trips_after_s)
    )
    factor = max(for_zone, for_estop)
    if factor < 1:
        place = camera.mount.pose.place + camera.facing * camera.nearest_cm / 100
        yield Limit('braking', _REASON, factor, place)
