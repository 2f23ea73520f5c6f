"""Braking on the zones alone, for a gate that has no map (`braking.enabled` is false)."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rcan_depth.collision.limit import Limit
from rcan_depth.collision.stopping import factor_to_rest
from rcan_depth.geometry import Footprint, Mount, Velocity
from rcan_depth.sensors.health.monitors import Camera
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.shared import Body

_REASON = 'braking for the nearest zone'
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

    def factor_to_stop_within(room_m: float) -> float:
        return factor_to_rest(max(room_m, 0) / speed_mps, Velocity(x=speed_mps), braking)

    driven_since_frame_m = speed_mps * camera.freshness.age_s(now_s)
    room_m = camera.nearest_cm / 100 - overhang_m - braking.margin_m - driven_since_frame_m
    factor = max(
        factor_to_stop_within(room_m), factor_to_stop_within(camera.threshold_m - overhang_m)
    )
    if factor < 1:
        place = camera.mount.pose.place + camera.facing * camera.nearest_cm / 100
        yield Limit('braking', _REASON, factor, place)
