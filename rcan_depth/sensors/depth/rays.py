"""From pixels to rays in the level frame: x forward, y left, z up, at the camera."""

from __future__ import annotations

import numpy as np

from rcan_depth.geometry import Mount
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.transforms import OPTICAL_TO_BODY, body_to_level

# The widest of the usual stereo cameras, which sets their blind strip and their shadows.
BASELINE_M = 0.075


def optical_to_level(mount: Mount) -> Pixels:
    """Return the rotation from the image's frame to the level one."""
    return np.asarray(body_to_level(mount) @ OPTICAL_TO_BODY)


def rays(camera: Intrinsics, mount: Mount, columns: Pixels, rows: Pixels) -> list[Pixels]:
    """Return x, y and z of these pixels' points, per metre of planar depth."""
    right = ((columns - camera.cx) / camera.fx).astype(np.float32)
    down = ((rows - camera.cy) / camera.fy).astype(np.float32)
    return [a * right + b * down + c for a, b, c in optical_to_level(mount).tolist()]


class Rays:
    """The viewing rays of a set of pixels, in the level frame."""

    def __init__(self, camera: Intrinsics, mount: Mount, columns: Pixels, rows: Pixels) -> None:
        self.x, self.y, self.z = rays(camera, mount, columns, rows)
        self.directions = np.reshape([self.x, self.y, self.z], (3, -1))
        self.range_per_depth = np.hypot(self.x, self.y).clip(1e-6)
        self.slope = self.z / self.range_per_depth
        self.bearing_rad = np.arctan2(self.y, self.x)
        # Each ray's distance from the nearer side of the view, per metre of depth.
        inside = np.minimum(columns + 0.5, camera.width - 0.5 - columns) / camera.fx
        self.side_gap = np.broadcast_to(inside.astype(np.float32), self.z.shape)


def level_frame_quaternion(mount: Mount) -> tuple[float, ...]:
    """Return x, y, z, w of the level frame as a child of the image's frame."""
    m = optical_to_level(mount).T
    # The leading eigenvector of this matrix is the quaternion, with no special angle to avoid.
    skew = np.array([m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1]])
    trace = np.trace(m)
    k = np.block([[m + m.T - trace * np.eye(3), skew[:, None]], [skew, trace]])
    return tuple(np.linalg.eigh(k)[1][:, -1].tolist())
