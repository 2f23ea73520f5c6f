"""Where the robot is, for the audit trail: by its odometry, and on a map if it is localised."""

from __future__ import annotations

import math
from typing import Any

from rcan_depth.base.motion import Motion
from rcan_depth.geometry import Pose


class Whereabouts:
    """Tracks the pose. A localiser such as AMCL publishes seldom, so later motion is added."""

    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        self._frame = ''
        self._on_map: Pose | None = None
        self._own_pose_then = Pose()

    def localise(self, frame: str, pose: Pose) -> None:
        """Take in the robot's pose on a map."""
        if math.isfinite(abs(pose.place) + pose.heading_rad):
            self._frame, self._on_map, self._own_pose_then = frame, pose, self._motion.best.pose

    def as_json(self) -> dict[str, Any]:
        """Return a record's `pose` and, once the robot is localised, its `map_pose`."""
        motion = self._motion
        odometry = motion.odometry if motion.has_odometry else None
        fields = {'pose': _pose_json(odometry.pose) if odometry else None}
        if self._on_map:
            pose = self._on_map.then(motion.best.pose.seen_from(self._own_pose_then))
            fields['map_pose'] = {'frame': self._frame, **_pose_json(pose)}
        return fields


def _pose_json(pose: Pose) -> dict[str, Any]:
    values = (pose.place.real, pose.place.imag, math.remainder(pose.heading_rad, math.tau))
    return dict(zip(('x_m', 'y_m', 'yaw_rad'), (round(each, 3) for each in values), strict=True))
