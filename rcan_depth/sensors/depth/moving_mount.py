"""Rounds a moving camera's mount, so that its costly lookup tables can be reused."""

from __future__ import annotations

from dataclasses import astuple, replace

from rcan_depth.geometry import Mount

# Half a step is well inside the floor's tolerance. The place and the yaw matter to the tables only
# for the robot's lane, and the gate is told them exactly.
_STEPS = Mount(height_m=0.01, pitch_deg=0.5, roll_deg=0.5, x_m=0.05, y_m=0.05, yaw_deg=5.0)
KEPT_LAYOUTS = 12


def in_steps_from(first: Mount, mount: Mount) -> Mount:
    """Round a mount to whole steps from the first one, so that a fixed mount stays exact."""
    values = zip(astuple(first), astuple(mount), astuple(_STEPS), strict=True)
    steps = (start + round((now - start) / step) * step for start, now, step in values)
    rounded = Mount(*(round(value, 6) for value in steps))
    return replace(rounded, height_m=max(rounded.height_m, 0.0))
