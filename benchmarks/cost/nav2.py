"""Runs Nav2's collision monitor on the same load as our nodes, where ROS has it installed."""

from pathlib import Path

from cost.rig import Rig
from nav2_monitor import MONITOR, executable, write_parameters

_CLOUD_MAKER = ('depth_image_proc', 'point_cloud_xyz_node')
_HALF_BODY = 0.2 + 0.1j
_SOURCES = {
    'scan': {'type': 'scan', 'topic': 'lidar'},
    'cloud': {'type': 'pointcloud', 'topic': 'points', 'min_height': 0.15, 'max_height': 2.0},
}


def is_installed() -> bool:
    """Whether the monitor is there, and the node that makes a cloud of a depth image."""
    return bool(executable(*MONITOR) and executable(*_CLOUD_MAKER))


def start(rig: Rig, *, has_camera: bool, shifts_base: bool) -> None:
    """Start the monitor in a rig's namespace, and for a camera the node that makes its cloud."""
    parameters = _SOURCES | {
        'base_shift_correction': shifts_base,
        'observation_sources': ['scan', 'cloud'] if has_camera else ['scan'],
    }
    file = Path(rig.folder) / 'monitor.yaml'
    write_parameters(file, _HALF_BODY, {}, parameters)

    def options(*rules: str) -> list[str]:
        remaps = [word for rule in (f'__ns:=/{rig.namespace}', *rules) for word in ('-r', rule)]
        return ['--ros-args', '--log-level', 'fatal', *remaps]

    own_tf = options('/tf:=tf', '/tf_static:=tf_static')
    rig.spawn(MONITOR[1], [executable(*MONITOR), *own_tf, '--params-file', str(file)])
    if has_camera:
        images = options('image_rect:=depth/image', 'camera_info:=depth/camera_info')
        rig.spawn(_CLOUD_MAKER[1], [executable(*_CLOUD_MAKER), *images])
