"""Finds the floor in depth frames, and from it the camera's mount."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from rcan_depth.geometry import Mount
from rcan_depth.sensors.depth.frame import MAX_CODE, DepthFrame, Intrinsics, Pixels
from rcan_depth.zones import Zones

_SAMPLES_ACROSS = 64
_TRIALS = 200
_MAX_DEPTH_M = 4.0
_MAX_PITCH_DEG, _MAX_ROLL_DEG = 55.0, 50.0
_MIN_HEIGHT_M = 0.04
_MIN_FLOOR_SHARE = 0.08
_MAX_SHARE_BENEATH = 0.1
_MIN_EXTENT_M = 0.25
LOWEST_TABLE_M, _MIN_SHARE_BEYOND = 0.3, 0.01


@dataclass(frozen=True)
class FloorFit:
    """A mount, and how well its floor explains the frame."""

    mount: Mount
    share: float
    rms_m: float
    nearest_m: float


def fit_floor(frame: DepthFrame, camera: Intrinsics, turns: int = 0) -> FloorFit | None:
    """Fit the floor: the largest roughly level plane with nothing beneath it.

    The image is first rotated by `turns` quarter turns.
    """
    points, samples = _sample_points(frame.turned(turns), camera.turned(turns))
    if len(points) < max(30, _MIN_FLOOR_SHARE * samples):
        return None
    tolerance_m = 0.008 + 0.006 * points[:, 2]
    corners = points[np.random.default_rng(0).integers(len(points), size=(_TRIALS, 3))]
    ups = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    ups /= np.linalg.norm(ups, axis=1, keepdims=True).clip(1e-9)
    heights_m = -(ups * corners[:, 0]).sum(axis=1)
    ups, heights_m = ups * np.sign(heights_m)[:, None], abs(heights_m)
    plausible = _is_plausible(ups.T, heights_m)
    if not plausible.any():
        return None

    above_m = ups[plausible] @ points.T + heights_m[plausible, None]
    on_plane = abs(above_m) < tolerance_m
    # A table top is level too, but the room can be seen beneath it.
    score = on_plane.sum(axis=1) - 2 * (above_m < -4 * tolerance_m).sum(axis=1)
    floor = on_plane[score.argmax()]
    for _ in range(4):
        if floor.sum() < max(30, _MIN_FLOOR_SHARE * samples):
            return None
        up, height_m, extent_m = _refine(points[floor])
        residual_m = points @ up + height_m
        floor = abs(residual_m) < tolerance_m

    beneath = (residual_m < -4 * tolerance_m).mean()
    if not _is_plausible(up, height_m) or beneath > _MAX_SHARE_BENEATH:
        return None
    if _is_a_table(frame.turned(turns), camera.turned(turns), up, height_m):
        return None
    if extent_m < _MIN_EXTENT_M or not floor.any():
        return None
    pitch, roll = math.asin(-up[2]), math.atan2(-up[0], -up[1])
    return FloorFit(
        Mount(height_m, math.degrees(pitch), math.remainder(math.degrees(roll) + 90 * turns, 360)),
        share=float(floor.sum() / samples),
        rms_m=float(np.sqrt(np.square(residual_m[floor]).mean())),
        nearest_m=float(points[floor, 2].min()),
    )


def nearest_is_floor(frame: DepthFrame, camera: Intrinsics, zones: Zones) -> bool:
    """Whether there is a floor in view, and nothing is clearly nearer than it."""
    fit = fit_floor(frame, camera)
    return fit is not None and (zones.nearest_cm or 0) / 100 > 0.85 * fit.nearest_m


def middle_mount(mounts: list[Mount]) -> Mount:
    """Return the median height, pitch and roll, allowing for a roll that wraps at 180°."""
    about_deg = mounts[0].roll_deg
    rows = [(m.height_m, m.pitch_deg, math.remainder(m.roll_deg - about_deg, 360)) for m in mounts]
    height_m, pitch_deg, roll_deg = np.median(rows, axis=0).tolist()
    return Mount(height_m, pitch_deg, math.remainder(about_deg + roll_deg, 360))


def _is_plausible(up: Pixels, height_m: Pixels | float) -> Pixels:
    is_level = abs(up[2]) < math.sin(math.radians(_MAX_PITCH_DEG))
    is_upright = abs(np.arctan2(up[0], -up[1])) < math.radians(_MAX_ROLL_DEG)
    return np.asarray(is_level & is_upright & (height_m > _MIN_HEIGHT_M))


def _is_a_table(frame: DepthFrame, camera: Intrinsics, up: Pixels, height_m: float) -> bool:
    """Whether what lies beyond a plane, too far off to be fitted, is mostly well beneath it."""
    points, samples = _sample_points(frame, camera, 2 * _MAX_DEPTH_M)
    above_m = points @ up + height_m
    is_far = points[:, 2] > _MAX_DEPTH_M
    beneath = np.count_nonzero(is_far & (above_m < -LOWEST_TABLE_M))
    level = np.count_nonzero(is_far & (abs(above_m) < LOWEST_TABLE_M / 2))
    return bool(beneath > level and beneath > _MIN_SHARE_BEYOND * samples)


def _sample_points(
    frame: DepthFrame, camera: Intrinsics, most_m: float = _MAX_DEPTH_M
) -> tuple[Pixels, int]:
    step = max(1, max(camera.width, camera.height) // _SAMPLES_ACROSS)
    codes = frame.codes[::step, ::step]
    depth_m = codes.astype(float) * frame.scale_m
    rows, columns = np.nonzero((depth_m > 0) & (depth_m < most_m) & (codes != MAX_CODE))
    right, down = (columns * step - camera.cx) / camera.fx, (rows * step - camera.cy) / camera.fy
    unit = np.column_stack([right, down, np.ones(len(rows))])
    return unit * depth_m[rows, columns, None], codes.size


def _refine(points: Pixels) -> tuple[Pixels, float, float]:
    """Return the least-squares plane's upward normal, its distance, and its lesser extent."""
    centre = points.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(points, rowvar=False))
    up = axes[:, 0] * -np.sign(axes[:, 0] @ centre)
    return up, float(-up @ centre), math.sqrt(12 * max(variances[1], 0))
