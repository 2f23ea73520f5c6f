"""Finds which pixels can be obstacles over a fixed floor: not floor, overhead or robot."""

from __future__ import annotations

import math

import numpy as np

from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.depth.rays import rays
from rcan_depth.settings.zones import ZonesSettings, mask_rectangles

# Beyond this the tolerance grows twice as fast: noise is large there, and a low box can wait.
FAR_M = 2.5


def obstacle_limits_m(camera: Intrinsics, settings: ZonesSettings) -> Pixels:
    """Return, for each pixel, the depth up to which it shows an obstacle."""
    limits = np.full((camera.height, camera.width), settings.max_range_m, np.float32)
    mount, floor = settings.mount, settings.floor
    if mount.height_m:
        x, y, z = rays(camera, mount, np.arange(camera.width), np.arange(camera.height)[:, None])
        # Wobble tilts the floor, and stereo noise lifts it, both in proportion to range.
        slope, range_per_depth = math.tan(math.radians(floor.tolerance_deg)), np.hypot(x, y)
        clearance_m = mount.height_m - floor.tolerance_m
        near = clearance_m / (slope * range_per_depth - z).clip(1e-6)
        far = (clearance_m + slope * FAR_M) / (2 * slope * range_per_depth - z).clip(1e-6)
        limits = np.minimum(limits, np.minimum(near, far))
        if settings.robot.height_m:
            headroom_m = settings.robot.height_m - mount.height_m + floor.tolerance_m
            limits = np.minimum(limits, headroom_m / z.clip(1e-6))
    return limits


def masked_pixels(camera: Intrinsics, mask: str) -> Pixels:
    """Say which pixels show the robot itself."""
    masked = np.zeros((camera.height, camera.width), bool)
    for left, top, right, bottom in mask_rectangles(mask):
        rows = slice(int(top * camera.height), math.ceil(bottom * camera.height))
        masked[rows, int(left * camera.width) : math.ceil(right * camera.width)] = True
    return masked
