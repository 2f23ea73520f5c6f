"""Turns floor fits from many frames into one parameter file."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels, quarter_turns
from rcan_depth.sensors.depth.front_end import Perception
from rcan_depth.sensors.ground.floor_fit import FloorFit, fit_floor, middle_mount
from rcan_depth.settings.zones import ZonesSettings

FRAMES = 30
Frames = Iterable[tuple[Pixels, Intrinsics | None]]
# To a camera on its side, a wall looks like a floor. So an orientation other than the configured
# one is chosen only if its score is higher by this factor.
_EXPECTED_ORIENTATION_BONUS = 2.0
_ORIENTATIONS = ('upright', 'on its right side', 'upside down', 'on its left side')


def calibrate(frames: Frames, settings: ZonesSettings) -> str:
    """Return the parameter file, with the quality of the fit in its comments."""
    as_sent = replace(settings, mount=Mount(), floor=replace(settings.floor, track=False))
    perception, count, is_view_assumed = Perception(as_sent), 0, False
    by_turns: list[list[FloorFit]] = [[], [], [], []]
    for codes, camera in frames:
        seen = perception.measure(codes, camera)
        count, is_view_assumed = count + 1, camera is None
        for turns, fits in enumerate(by_turns):
            if fit := fit_floor(seen.frame, seen.camera, turns):
                fits.append(fit)

    expected = quarter_turns(settings.mount.roll_deg)
    scores = [_floor_score(fits) if 2 * len(fits) >= count else 0.0 for fits in by_turns]
    scores[expected] *= _EXPECTED_ORIENTATION_BONUS
    if not any(scores):
        raise InputError(
            f'no floor was found in {count - max(map(len, by_turns))} of {count} frames; '
            'stand the robot facing 2 m of open floor'
        )
    fits = by_turns[np.argmax(scores)]
    mount = middle_mount([fit.mount for fit in fits])
    share, rms_m = np.median([(fit.share, fit.rms_m) for fit in fits], axis=0)
    height_error_m, pitch_deg, roll_deg = np.percentile(
        [_deviation(fit.mount, mount) for fit in fits], 90, axis=0
    )

    verdict = 'good.'
    if height_error_m >= settings.floor.tolerance_m or pitch_deg >= settings.floor.tolerance_deg:
        verdict = 'poor. Stiffen the mount, or raise floor.tolerance_*.'
    elif is_view_assumed:
        verdict = 'unsure, since the field of view is assumed. Check the height with a tape.'
    if (turns := quarter_turns(mount.roll_deg)) != expected:
        verdict += f' The camera seems to be {_ORIENTATIONS[turns]}; if it is not, face open floor.'
    lines = [
        f'# Floor found in {len(fits)} of {count} frames. It fills {share:.0%} of the view '
        f'and is flat to {rms_m * 1000:.0f} mm (RMS).',
        f'# Nine frames in ten agree within {height_error_m * 100:.1f} cm, {pitch_deg:.1f} deg of '
        f'pitch and {roll_deg:.1f} deg of roll.',
        f'# Fit: {verdict}',
    ]
    if is_view_assumed:
        lines.append(
            f'# No camera_info: this holds only if the view is {settings.camera_fov_deg:g} deg.'
        )
    return '\n'.join([*lines, *_parameters(mount, settings)])


def _floor_score(fits: list[FloorFit]) -> float:
    """Score planes by size and nearness: a floor is nearer to a robot's camera than a ceiling."""
    return sum(fit.share / math.sqrt(fit.mount.height_m) for fit in fits)


def _deviation(mount: Mount, middle: Mount) -> tuple[float, ...]:
    roll_deg = math.remainder(mount.roll_deg - middle.roll_deg, 360)
    return (
        abs(mount.height_m - middle.height_m),
        abs(mount.pitch_deg - middle.pitch_deg),
        abs(roll_deg),
    )


def _parameters(mount: Mount, settings: ZonesSettings) -> list[str]:
    """Return the YAML for the mount, and for the settings that the fit depended on."""
    lines = ['/**:', '  ros__parameters:']
    for name in ('preset', 'camera_fov_deg'):
        if (value := getattr(settings, name)) != getattr(ZonesSettings, name):
            lines.append(f'    {name}: {value}')
    lines += [
        '    mount:',
        f'      height_m: {mount.height_m:.3f}',
        f'      pitch_deg: {mount.pitch_deg:.2f}',
        f'      roll_deg: {mount.roll_deg:.2f}',
    ]
    placed = {name: getattr(settings.mount, name) for name in ('x_m', 'y_m', 'yaw_deg')}
    return lines + [f'      {name}: {value:.3f}' for name, value in placed.items() if value]
