"""Parameters that more than one node reads."""

import re
from dataclasses import dataclass

from rcan_depth.errors import InputError
from rcan_depth.geometry import Footprint, Mount
from rcan_depth.settings.kinds import KINDS
from rcan_depth.settings.schema import named, setting
from rcan_depth.zones import MIN_VALID_SHARE

# Looser than RCAN's schema, whose own examples have device ids that it rejects.
_RURI = re.compile(r'rcan://[\w.:-]+(/[\w.:-]+){3,}', re.ASCII)
_TOKEN = r'[A-Za-z](_?[A-Za-z0-9])*'  # one part of a ROS name
TOPIC = re.compile(r'(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*|', re.ASCII)
_MAX_PITCH_DEG, _MIN_TIMEOUT_S = 60, 0.05


def check_pitch(mount: Mount, prefix: str = '') -> None:
    """Refuse a pitch so steep that a ranging sensor would see nothing ahead."""
    if abs(mount.pitch_deg) > _MAX_PITCH_DEG:
        raise InputError(
            f'{prefix}pitch_deg must be a number from -{_MAX_PITCH_DEG} to {_MAX_PITCH_DEG}, '
            f'not {mount.pitch_deg!r}'
        )


@dataclass(frozen=True)
class Incidents:
    """What the incident recorder saves for each stop."""

    enabled: bool = setting(False, 'Run `incident_recorder`')
    path: str = setting('', 'Folder for incidents; by default beside the audit log')
    before_s: float = setting(10.0, 'Time recorded before a stop', (1, 60))
    after_s: float = setting(2.0, 'Time recorded after a stop', (0, 30))
    max_mb: int = setting(
        1000, 'Size limit of the folder; the oldest incidents are deleted first', (1, 1_000_000)
    )
    color: bool = setting(True, 'False keeps no colour picture, for privacy')


@dataclass(frozen=True)
class NodeSettings:
    """What all nodes share."""

    preset: str = setting('', 'Name of a shipped preset, such as `indoor`')
    rcan_config: str = setting('', "Path of the robot's `.rcan.yaml`")
    ruri: str = setting(
        'rcan://local.rcan/ros2/robot/00000001',
        "The robot's RCAN address",
        form=('of the form rcan://registry/maker/model/device', _RURI.fullmatch),
    )
    depth_enabled: bool = setting(True, 'False says that the robot has no depth hardware')
    depth_timeout_s: float = setting(0.5, 'A reading older than this is stale', (0.05, 10))
    check_stamps: bool = setting(
        True, 'Judge the age of a message by its stamp as well as by its arrival time'
    )
    min_valid_share: float = setting(
        MIN_VALID_SHARE, 'A zone with a smaller share of measured pixels is blind', (0, 1)
    )
    incidents: Incidents = Incidents()


@dataclass(frozen=True)
class Body:
    """The robot's shape and kinematics.

    The shape is `footprint` if that is set, else a circle of `radius_m`, else a rectangle.
    """

    footprint: str = setting('', 'Polygon as in Nav2, `"[[x, y], ...]"`. Can be set live')
    radius_m: float = setting(0.0, 'Radius of a round robot; used if `footprint` is empty', (0, 5))
    width_m: float = setting(
        0.4, 'Width of the robot; used if neither `footprint` nor `radius_m` is set', (0.01, 5)
    )
    front_m: float = setting(0.2, 'From the turning centre to the front bumper', (0, 5))
    rear_m: float = setting(
        0.0, 'From the turning centre to the rear; 0 means the same as `front_m`', (0, 5)
    )
    height_m: float = setting(
        0.0,
        'Height of the robot. Obstacles above it are ignored; 0 is off. Can be set live',
        (0, 5),
    )
    wheelbase_m: float = setting(
        0.0, 'Wheelbase of a robot that steers like a car; 0 for any other robot', (0, 10)
    )
    max_steer_deg: float = setting(30.0, "A car's steering limit", (1, 80))
    steer_rate_degps: float = setting(30.0, "A car's worst-case steering rate", (1, 2000))
    min_speed_mps: float = setting(0.0, 'The base ignores slower commands', (0, 2))
    min_turn_radps: float = setting(0.0, 'The base ignores slower turns on the spot', (0, 5))

    def __post_init__(self) -> None:
        self.shape()

    def shape(self) -> Footprint:
        """Return the footprint that these parameters describe."""
        if self.footprint.replace(' ', '') not in {'', '[]'}:
            return Footprint.parse(self.footprint)
        if self.radius_m:
            return Footprint.circle(self.radius_m)
        # Both lengths may be 0, but a polygon needs some area.
        rear_m = self.rear_m or self.front_m or 0.01
        return Footprint.rectangle(-rear_m, self.front_m, self.width_m / 2)


@dataclass(frozen=True)
class Floor:
    """What counts as floor, and what to do where there is none."""

    tolerance_m: float = setting(
        0.025, 'Points up to this height count as floor, at zero range', (0, 0.5)
    )
    tolerance_deg: float = setting(
        1.3, 'How fast that height grows with range, for wobble and noise', (0, 10)
    )
    track: bool = setting(False, 'Fit the floor in each frame, and find drops and missing floor')
    max_slope_deg: float = setting(7.0, 'The steepest ramp that counts as floor', (0, 20))
    drop_m: float = setting(0.08, 'A step down by this much is a drop', (0.02, 1))
    missing: str = setting(
        'stop',
        'What to do where floor should be visible but returns no depth',
        choices=('stop', 'slow', 'ignore'),
    )


@dataclass(frozen=True)
class Sensor:
    """A further sensor, under `sensors.NAME`."""

    name: str = ''
    kind: str = setting('', 'The kind of sensor', choices=tuple(KINDS))
    topic: str = setting(
        '', 'The topic that the sensor publishes on', form=('a topic name', TOPIC.fullmatch)
    )
    enabled: bool = setting(True, 'False switches it off. Can be set live')
    message: str = setting(
        'range', 'Message type of a bumper or cliff sensor', choices=('range', 'bool')
    )
    timeout_s: float = setting(
        0.5, 'A message older than this is stale; 0 for a switch that sends only changes', (0, 10)
    )
    camera_min_range_m: float = setting(0.0, 'Minimum range of the sensor; 0 means unknown', (0, 5))
    camera_fov_deg: float = setting(
        87.0,
        'Horizontal field of view of a depth camera without camera_info, '
        'or of a cloud without ground',
        (10, 360),
    )
    depth_scale: float = setting(0.0, "A depth camera's own `depth_scale`", (0, 10))
    mask: str = setting('', "A depth camera's own `mask`")
    open_space: bool = setting(False, 'A scan with no echo at all is clear, not blind')
    min_intensity: float = setting(0.0, 'Weaker lidar returns count as no return', (0, 1e9))
    ground_removed: bool = setting(False, 'The cloud has no floor points')
    mount: Mount = Mount()

    def __post_init__(self) -> None:
        if not self.name:  # the gate represents the main camera as a sensor without a name
            return
        if not re.fullmatch(_TOKEN, self.name):
            raise InputError(
                f'the sensor {self.name!r:.80} needs a name of letters, digits and single '
                'underscores that begins with a letter, since topics are named after it'
            )
        if not self.kind:
            raise InputError(f'sensors.{self.name}.kind is missing: {" or ".join(KINDS)}')
        if not self.topic:
            raise InputError(f'sensors.{self.name}.topic is missing')
        prefix = f'sensors.{self.name}.'
        if self.timeout_s < _MIN_TIMEOUT_S and (self.timeout_s or not self.is_switch):
            raise InputError(
                f'{prefix}timeout_s must be a number from {_MIN_TIMEOUT_S} to 10, not '
                f'{self.timeout_s!r}; only a bumper or a cliff sensor may have 0'
            )
        if not self.is_switch:
            check_pitch(self.mount, f'{prefix}mount.')
            if self.message == 'bool':
                raise InputError(f'{prefix}message: bool is only for a bumper or a cliff sensor')

    @property
    def is_switch(self) -> bool:
        """Whether it is only triggered or not, as a bumper or a cliff sensor is."""
        return bool(KINDS[self.kind].stops_for)

    @property
    def message_type(self) -> str:
        """The ROS type on its topic, such as `sensor_msgs/msg/Range`."""
        return 'std_msgs/msg/Bool' if self.message == 'bool' else KINDS[self.kind].message


@dataclass(frozen=True)
class GeometrySettings(NodeSettings):
    """What `depth_zones` and `safety_gate` must agree on."""

    camera_min_range_m: float = setting(0.0, 'Minimum range of the camera; 0 means unknown', (0, 5))
    camera_fov_deg: float = setting(
        87.0, 'Horizontal field of view assumed while there is no camera_info', (10, 160)
    )
    base_frame: str = setting(
        '', 'Look up sensor mounts in TF, relative to this frame; empty is off'
    )
    base_height_m: float = setting(0.0, 'How far `base_frame` is above the floor', (0, 5))
    mount: Mount = Mount()
    robot: Body = Body()
    floor: Floor = Floor()
    sensors: tuple[Sensor, ...] = named(Sensor)

    def __post_init__(self) -> None:
        check_pitch(self.mount, 'mount.')
