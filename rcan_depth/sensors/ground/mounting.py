"""Finds a mount that was not given, and checks one that was, against the floor seen."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace

from rcan_depth.geometry import Mount
from rcan_depth.sensors.depth.frame import DepthFrame, Intrinsics, quarter_turns
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.sensors.ground.floor_fit import (
    LOWEST_TABLE_M,
    FloorFit,
    fit_floor,
    middle_mount,
    nearest_is_floor,
)

_FLOOR_HINT = 'the nearest reading looks like the floor; run rcan_depth calibrate to set mount.*'
_OFF_DEG, _OFF_M = 2.5, 0.03
_SAME_HEIGHT_SHARE = 0.2
_FRAMES_APART = 6
_FITS = 9


def figures(mount: Mount) -> str:
    """Format the three values that a floor fit gives: height, pitch and roll."""
    return (
        f'height {mount.height_m:.2f} m, pitch {mount.pitch_deg:.1f} deg, '
        f'roll {mount.roll_deg:.1f} deg'
    )


def _upside_down(
    frame: DepthFrame, camera: Intrinsics, mount: Mount, turns: int
) -> FloorFit | None:
    """Fit the floor of a camera that is the other way up. At another height, that is a ceiling."""
    fit = fit_floor(frame, camera, turns + 2)
    return (
        fit if fit and abs(fit.mount.height_m / mount.height_m - 1) < _SAME_HEIGHT_SHARE else None
    )


class MountSearch:
    """Estimates the mount from the first floor fit, and then from the median of several."""

    def __init__(self) -> None:
        self._frames = -1
        self._found: list[Mount] = []

    def update(self, frame: DepthFrame, camera: Intrinsics, given: Mount) -> Mount | None:
        """Return a better mount, if this frame brings one."""
        self._frames += 1
        if len(self._found) == _FITS or self._frames % _FRAMES_APART:
            return None
        # To a camera on its side a wall looks like a floor, so trust the configured roll.
        if not (fit := fit_floor(frame, camera, quarter_turns(given.roll_deg))):
            return None
        self._found.append(fit.mount)
        if len(self._found) not in {1, _FITS}:
            return None
        found = middle_mount(self._found)
        return replace(
            given, height_m=found.height_m, pitch_deg=found.pitch_deg, roll_deg=found.roll_deg
        )


class MountCheck:
    """Warns while the floor seen disagrees with the mount."""

    def __init__(self) -> None:
        self.warning = ''
        self._found: deque[Mount] = deque(maxlen=3)  # so that one ramp or jolt is outvoted

    def update(self, seen: Measurement) -> None:
        """Update the warning from one more frame."""
        mount, turns = seen.mount, seen.frame.turns
        frame, camera = seen.frame.turned(-turns), seen.camera.turned(-turns)
        if not mount.height_m:
            is_nearest = nearest_is_floor(seen.frame, seen.camera, seen.zones)
            self.warning = _FLOOR_HINT if is_nearest else ''
        elif fit := fit_floor(frame, camera, turns) or _upside_down(frame, camera, mount, turns):
            self._found.append(fit.mount)
            found = middle_mount(list(self._found))
            roll_deg = math.remainder(found.roll_deg - mount.roll_deg, 360)
            is_off = max(abs(found.pitch_deg - mount.pitch_deg), abs(roll_deg)) > _OFF_DEG
            self.warning = ''
            if is_off or abs(found.height_m - mount.height_m) > _OFF_M:
                self.warning = (
                    f'the floor seen gives {figures(found)}, but the mount has {figures(mount)}; '
                    'run rcan_depth calibrate'
                )
                if found.height_m < mount.height_m - LOWEST_TABLE_M:
                    self.warning += ' before open floor, unless that is only a table'
