"""A simulated robot: its body, base and sensors, and the parameters that its owner would write."""

from __future__ import annotations

import cmath
import json
import math
from dataclasses import asdict, dataclass, field

from rcan_depth.demo.world.base import Drive
from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.geometry import Pose
from sim.faults import NO_FAULTS, Faults
from sim.odometry import OdometryKind
from sim.ranging import Cloud, Lidar3d, Sonar
from sim.switches import Bumper, Cliff

Device = Camera | Lidar | Sonar | Cloud | Lidar3d | Bumper | Cliff
_KINDS = {
    Camera: 'depth',
    Lidar: 'scan',
    Sonar: 'range',
    Cloud: 'cloud',
    Lidar3d: 'cloud',
    Bumper: 'bumper',
    Cliff: 'cliff',
}


@dataclass(frozen=True)
class Body:
    """All within `radius_m` of a polygon, or of one point."""

    name: str
    corners: tuple[complex, ...]
    radius_m: float = 0.0
    height_m: float = 0.7

    @classmethod
    def box(cls, name: str, length_m: float, width_m: float) -> Body:
        """Make a box about the turning centre."""
        corner = complex(length_m, width_m) / 2
        return cls(name, (corner, -corner.conjugate(), -corner, corner.conjugate()))

    @property
    def front_m(self) -> float:
        """From the turning centre to the bumper."""
        return max(corner.real for corner in self.corners) + self.radius_m

    @property
    def half_width_m(self) -> float:
        """From the turning centre to the side."""
        return max(corner.imag for corner in self.corners) + self.radius_m

    @property
    def reach_m(self) -> float:
        """From the turning centre to the furthest point."""
        return max(map(abs, self.corners)) + self.radius_m

    def corners_at(self, pose: Pose) -> list[tuple[float, float]]:
        """Return the corners' x and y in the world."""
        turn = cmath.rect(1, pose.heading_rad)
        places = [pose.place + corner * turn for corner in self.corners]
        return [(place.real, place.imag) for place in places]


ROUND = Body('round', (0j,), 0.2)
SQUARE = Body.box('square', 0.4, 0.4)
LONG = Body.box('long', 0.9, 0.6)
BODIES = (ROUND, SQUARE, LONG)


@dataclass(frozen=True)
class Robot:
    """Its sensors draw their noise as they go, so a robot serves for one run."""

    body: Body
    camera: Camera
    drive: Drive = field(default_factory=Drive)
    odometry: OdometryKind = 'drifting'
    further: dict[str, Device] = field(default_factory=dict)
    frame_hz: int = 15  # of the cameras; other sensors run at 10 Hz, or a lidar once a turn
    faults: Faults = NO_FAULTS

    def parameters(self) -> dict[str, object]:
        """Return what its owner would measure, by dotted name."""
        body = self.body
        given = _describe(self.camera) | {'robot.height_m': body.height_m}
        if body.radius_m:
            given['robot.radius_m'] = body.radius_m
        else:
            given['robot.footprint'] = json.dumps(body.corners_at(Pose()))
        if self.drive.min_speed_mps:
            given['robot.min_speed_mps'] = self.drive.min_speed_mps
        if car := self.drive.car:
            given['robot.wheelbase_m'] = car.wheelbase_m
            given['robot.max_steer_deg'] = math.degrees(car.max_steer_rad)
            given['robot.steer_rate_degps'] = math.degrees(car.steer_radps)
        for name, device in self.further.items():
            topic = f'{name}/depth/image' if isinstance(device, Camera) else name
            entry = _describe(device) | {'kind': _KINDS[type(device)], 'topic': topic}
            given |= {f'sensors.{name}.{key}': value for key, value in entry.items()}
        return given

    def __str__(self) -> str:
        mount, spec = self.camera.mount, self.camera.spec
        return (
            f'{self.body.name}, {self.drive}, {self.odometry} odometry, {spec.model} camera '
            f'{mount.height_m:g} m high at x {mount.x_m:g}, pitch {mount.pitch_deg:g}°, '
            f'from {spec.min_range_m:.2f} m at {self.frame_hz} Hz'
            f'{"".join(f", {name}" for name in self.further)}; {self.faults}'
        )


def _describe(device: Device) -> dict[str, object]:
    given: dict[str, object] = {f'mount.{k}': float(v) for k, v in asdict(device.mount).items()}
    if isinstance(device, Camera):
        given['camera_min_range_m'] = device.spec.min_range_m
    return given
