"""The load's TF tree, for Nav2's monitor and for a camera on a joint."""

import math
import time

from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation

from cost.frames import MOBILE_BASE
from cost.rig import Rig
from rcan_depth.geometry import Mount
from rcan_depth.nodes import tf
from rcan_depth.sensors.transforms import OPTICAL_TO_BODY, body_to_level

_MOUNT = Mount(*(MOBILE_BASE[f'mount.{name}'] for name in ('height_m', 'pitch_deg', 'roll_deg')))
_NOD_DEG, _NOD_HZ = 1.0, 0.5


class Frames:
    """Publishes on `tf` and `tf_static` inside the rig's namespace."""

    def __init__(self, rig: Rig, *, is_nodding: bool) -> None:
        self._kind, self._is_nodding = tf.message_type(), is_nodding
        self._send = rig.sender('tf', self._kind)
        fixed = [_link('base_link', 'lidar', z_m=0.3)]
        if not is_nodding:
            fixed.append(_camera_link(_MOUNT.pitch_deg))
        rig.sender('tf_static', self._kind, latched=True)(self._kind(transforms=fixed))

    def publish(self, x_m: float) -> None:
        """Say where the robot is, and where its camera points."""
        links = [_link('odom', 'base_link', x_m=x_m)]
        if self._is_nodding:
            nod_deg = _NOD_DEG * math.sin(math.tau * _NOD_HZ * time.time())
            links.append(_camera_link(_MOUNT.pitch_deg + nod_deg))
        self._send(self._kind(transforms=links))


def _camera_link(pitch_deg: float) -> TransformStamped:
    link = _link('base_link', 'camera', z_m=_MOUNT.height_m)
    matrix = body_to_level(Mount(0.0, pitch_deg, _MOUNT.roll_deg)) @ OPTICAL_TO_BODY
    turn = link.transform.rotation
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(matrix).as_quat().tolist()
    return link


def _link(parent: str, child: str, x_m: float = 0.0, z_m: float = 0.0) -> TransformStamped:
    link = TransformStamped(child_frame_id=child)
    link.header.frame_id = parent
    link.header.stamp.sec, link.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
    link.transform.translation.x, link.transform.translation.z = x_m, z_m
    return link
