"""Which pixels can be obstacles: not the floor, not overhead, and not the robot itself."""

from __future__ import annotations

import math

import numpy as np

from rcan_depth.perception.frame import Intrinsics, Pixels
from rcan_depth.perception.geometry import rays
from rcan_depth.settings.zones import ZonesSettings, mask_rectangles


def obstacle_limits_m(camera: Intrinsics, settings: ZonesSettings) -> Pixels:
    """Return, for each pixel, the depth up to which it shows an obstacle. Masked is 0."""
    limits = np.full((camera.height, camera.width), settings.max_range_m, np.float32)
    mount, floor = settings.mount, settings.floor
    if mount.height_m:
        x, y, z = rays(camera, mount, np.arange(camera.width), np.arange(camera.height)[:, None])
        # Wobble tilts the floor, and stereo noise lifts it, both in proportion to range.
        descent = math.tan(math.radians(floor.tolerance_deg)) * np.hypot(x, y) - z
        limits = np.minimum(limits, (mount.height_m - floor.tolerance_m) / descent.clip(1e-6))
        if settings.robot.height_m:
            headroom_m = settings.robot.height_m - mount.height_m + floor.tolerance_m
            limits = np.minimum(limits, headroom_m / z.clip(1e-6))
    for left, top, right, bottom in mask_rectangles(settings.mask):
        rows = slice(int(top * camera.height), math.ceil(bottom * camera.height))
        limits[rows, int(left * camera.width) : math.ceil(right * camera.width)] = 0
    return limits
