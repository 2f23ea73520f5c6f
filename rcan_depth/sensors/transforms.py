"""Finds a sensor's mount in TF. It reads TransformStamped, from rclpy or from a bag alike."""

from __future__ import annotations

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount, Numbers
from rcan_depth.settings.schema import build, values_of
from rcan_depth.settings.shared import GeometrySettings, check_pitch
from rcan_depth.zones import stamp_ns_of

OPTICAL_TO_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_HISTORY = 200  # of a moving link: a second of it, even at 200 Hz
_MAX_FRAMES = 10_000


class _Link(NamedTuple):
    parent: str
    stamp_ns: int
    transform: Any


def body_to_level(mount: Mount) -> Numbers:
    """Return the rotation from a sensor's x-forward frame to the level one, before its yaw."""
    pitch, roll = math.radians(mount.pitch_deg), math.radians(mount.roll_deg)
    cp, sp, cr, sr = math.cos(pitch), math.sin(pitch), math.cos(roll), math.sin(roll)
    return np.array([[cp, sp * sr, sp * cr], [0, cr, -sr], [-sp, cp * sr, cp * cr]])


def is_optical(frame_id: str) -> bool:
    """Whether a frame has z forward, which REP 103 puts in its name."""
    return 'optical' in frame_id


def needs_tf(settings: GeometrySettings, given: Mount) -> bool:
    """Whether a mount comes from TF. One that is given in parameters wins."""
    return bool(settings.base_frame) and given == Mount()


class Tree:
    """Each frame's link to its parent."""

    def __init__(self) -> None:
        self._static: dict[str, _Link] = {}
        self._moving: dict[str, deque[_Link]] = {}
        self._fixed_mounts: dict[tuple[object, ...], Mount] = {}
        self.wants_moving = False  # a lookup was not answered by static links; the owner resets it

    def add(self, transform: Any, *, static: bool) -> None:
        """Take in one TransformStamped."""
        child = transform.child_frame_id.lstrip('/')
        parent = transform.header.frame_id.lstrip('/')
        if not child or not parent or len(self._static) + len(self._moving) > _MAX_FRAMES:
            return
        link = _Link(parent, stamp_ns_of(transform), transform.transform)
        if static:
            self._static[child] = link
            self._fixed_mounts = {}
        else:
            self._moving.setdefault(child, deque(maxlen=_HISTORY)).append(link)

    def mount_of(
        self,
        settings: GeometrySettings,
        given: Mount,
        frame_id: str,
        *,
        optical: bool,
        stamp_ns: int | None = None,
        any_pitch: bool = False,
    ) -> Mount:
        """Return the mount in force for a message. Without its stamp, the newest links count."""
        if not needs_tf(settings, given):
            return given
        base, frame = settings.base_frame.lstrip('/'), frame_id.lstrip('/')
        if (key := (base, settings.base_height_m, frame, optical, any_pitch)) in self._fixed_mounts:
            return self._fixed_mounts[key]
        try:
            pose, moves = self._pose(base, frame, stamp_ns, settings.depth_timeout_s)
            mount = _mount(pose, settings.base_height_m, optical=optical)
            if not any_pitch:
                check_pitch(mount)
        except InputError as error:
            raise InputError(f'no usable TF from {base!r} to {frame!r:.100}: {error}') from error
        if not moves:
            self._fixed_mounts[key] = mount
        return mount

    def _pose(
        self, base: str, frame: str, stamp_ns: int | None, timeout_s: float
    ) -> tuple[Numbers, bool]:
        """Return the frame's pose in the base, and whether any link between them moves."""
        above_base, above_frame = self._ancestry(base, stamp_ns), self._ancestry(frame, stamp_ns)
        meeting = next((name for name in above_frame if name in above_base), None)
        if meeting is None:
            self.wants_moving = True
            roots = f'{[*above_base][-1]!r} and {[*above_frame][-1]!r:.100}'
            raise InputError(f'nothing links {roots}' if frame else 'the message has no frame_id')
        poses, moves = [], False
        for ancestry in (above_base, above_frame):
            pose = np.eye(4)
            for child, link in ancestry.items():
                if child == meeting or link is None:
                    break
                if child not in self._static:
                    moves = self.wants_moving = True
                    if stamp_ns and (off_s := abs(stamp_ns - link.stamp_ns) / 1e9) > timeout_s:
                        raise InputError(f'the link to {child!r} is {off_s:.1f} s out of date')
                pose = _matrix(child, link.transform) @ pose
            poses.append(pose)
        return np.linalg.inv(poses[0]) @ poses[1], moves

    def _ancestry(self, frame: str, stamp_ns: int | None) -> dict[str, _Link | None]:
        """List the frames from this one up to the root, each with its link upwards."""
        links: dict[str, _Link | None] = {}
        while frame not in links:
            link = links[frame] = self._static.get(frame) or self._moving_link(frame, stamp_ns)
            if link is None:
                return links
            frame = link.parent
        raise InputError(f'{frame!r} is its own ancestor')

    def _moving_link(self, child: str, stamp_ns: int | None) -> _Link | None:
        if not (history := self._moving.get(child)):
            return None
        if not stamp_ns:
            return history[-1]
        offsets_ns = [abs(link.stamp_ns - stamp_ns) for link in history]
        return history[offsets_ns.index(min(offsets_ns))]


def _matrix(child: str, transform: Any) -> Numbers:
    shift, turn = transform.translation, transform.rotation
    norm = math.hypot(turn.x, turn.y, turn.z, turn.w)
    if not (abs(norm - 1) < 0.1 and math.hypot(shift.x, shift.y, shift.z) < 1e9):
        raise InputError(f'the link to {child!r} is not a finite shift and a unit quaternion')
    x, y, z, w = (value / norm for value in (turn.x, turn.y, turn.z, turn.w))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix


def _mount(pose: Numbers, base_height_m: float, *, optical: bool) -> Mount:
    turn = pose[:3, :3] @ OPTICAL_TO_BODY.T if optical else pose[:3, :3]
    # Rounded, so that a joint's jitter is not a new mount in every frame.
    x_m, y_m, z_m = (round(float(value), 3) + 0.0 for value in pose[:3, 3])
    roll_deg, pitch_deg, yaw_deg = (
        round(math.degrees(math.atan2(*pair)), 1) + 0.0
        for pair in (
            (turn[2, 1], turn[2, 2]),
            (-turn[2, 0], math.hypot(turn[0, 0], turn[1, 0])),
            (turn[1, 0], turn[0, 0]),
        )
    )
    if (height_m := round(z_m + base_height_m, 3)) < 0:
        raise InputError(f'it lies {-height_m:g} m under the floor; set base_height_m')
    if optical and pitch_deg < -80:
        raise InputError("it looks straight up; an image's frame needs z forward and y down")
    return build(Mount, values_of(Mount(height_m, pitch_deg, roll_deg, x_m, y_m, yaw_deg)))
