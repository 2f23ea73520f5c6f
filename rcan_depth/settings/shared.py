"""Parameters that more than one node reads."""

import re
from dataclasses import dataclass

from rcan_depth.settings.schema import setting
from rcan_depth.zones import MIN_VALID_SHARE

# Looser than RCAN's schema, whose own examples have device ids that it rejects.
_RURI = re.compile(r'rcan://[\w.:-]+(/[\w.:-]+){3,}', re.ASCII)


@dataclass(frozen=True)
class NodeSettings:
    """What all three nodes share."""

    preset: str = setting('', 'Name of a shipped preset, such as `mobile_base`')
    rcan_config: str = setting('', "Path of the robot's `.rcan.yaml`")
    ruri: str = setting(
        'rcan://local.rcan/ros2/robot/00000001',
        "The robot's RCAN address",
        form=('of the form rcan://registry/maker/model/device', _RURI.fullmatch),
    )
    depth_enabled: bool = setting(True, 'False says that the robot has no depth hardware')
    depth_timeout_s: float = setting(0.5, 'A reading older than this is stale', (0.05, 10))
    check_stamps: bool = setting(True, 'Judge freshness by stamps as well as by receipt')
    min_valid_share: float = setting(
        MIN_VALID_SHARE, 'A zone with a smaller share of measured pixels is blind', (0, 1)
    )


@dataclass(frozen=True)
class Mount:
    """Where the camera sits on the robot."""

    height_m: float = setting(0.0, 'Camera height above the floor; 0 is unknown', (0, 5))
    pitch_deg: float = setting(0.0, 'Camera pitch; down is positive', (-60, 60))
    roll_deg: float = setting(0.0, 'Camera roll; right side down is positive', (-180, 180))
    x_m: float = setting(0.0, 'How far the camera is ahead of the turning centre', (-5, 5))
    y_m: float = setting(0.0, 'How far the camera is left of the turning centre', (-5, 5))


@dataclass(frozen=True)
class Body:
    """The robot's size."""

    width_m: float = setting(0.4, 'Width of the robot', (0.01, 5))
    front_m: float = setting(0.2, 'From the turning centre to the front bumper', (0, 5))
    height_m: float = setting(0.0, 'What is higher is ignored; 0 ignores nothing', (0, 5))


@dataclass(frozen=True)
class GeometrySettings(NodeSettings):
    """What `depth_zones` and `safety_gate` must agree on."""

    camera_min_range_m: float = setting(
        0.0, 'The nearest that the camera can measure; 0 is unknown', (0, 5)
    )
    camera_fov_deg: float = setting(
        87.0, 'Horizontal view assumed while there is no camera_info', (10, 160)
    )
    mount: Mount = Mount()
    robot: Body = Body()
