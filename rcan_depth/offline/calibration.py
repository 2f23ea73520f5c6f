"""Turns floor fits from many frames into one parameter file."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.perception.floor_fit import fit_floor
from rcan_depth.perception.frame import Intrinsics, Pixels
from rcan_depth.perception.pipeline import Perception
from rcan_depth.settings.zones import ZonesSettings

FRAMES = 30
Frames = Iterable[tuple[Pixels, Intrinsics | None]]


def calibrate(frames: Frames, settings: ZonesSettings) -> str:
    """Return the parameter file, with the quality of the fit in its comments."""
    perception, fits, count, is_view_assumed = Perception(settings), [], 0, False
    for codes, camera in frames:
        seen = perception.measure(codes, camera)
        count, is_view_assumed = count + 1, camera is None
        if fit := fit_floor(seen.frame, seen.camera):
            mount = fit.mount
            fits.append([mount.height_m, mount.pitch_deg, mount.roll_deg, fit.share, fit.rms_m])
    if 2 * len(fits) < max(count, 1):
        raise InputError(
            f'no floor was found in {count - len(fits)} of {count} frames; stand the robot, '
            'with its camera upright, facing 2 m of open floor'
        )

    height_m, pitch_deg, roll_deg, share, rms_m = middle = np.median(fits, axis=0)
    spread = np.percentile(abs(np.array(fits) - middle), 90, axis=0)
    is_steady = spread[0] < settings.floor.tolerance_m and spread[1] < settings.floor.tolerance_deg
    lines = [
        f'# Floor found in {len(fits)} of {count} frames. It fills {share:.0%} of the view '
        f'and is flat to {rms_m * 1000:.0f} mm (RMS).',
        f'# Nine frames in ten agree within {spread[0] * 100:.1f} cm, {spread[1]:.1f} deg of '
        f'pitch and {spread[2]:.1f} deg of roll.',
        '# Fit: good.'
        if is_steady
        else '# Fit: poor. Stiffen the mount, or raise floor.tolerance_*.',
    ]
    if is_view_assumed:
        lines.append(
            f'# No camera_info: this holds only if the view is {settings.camera_fov_deg:g} deg.'
        )
    lines += [
        '/**:',
        '  ros__parameters:',
        '    mount:',
        f'      height_m: {height_m:.3f}',
        f'      pitch_deg: {pitch_deg:.2f}',
        f'      roll_deg: {roll_deg:.2f}',
    ]
    return '\n'.join(lines)
