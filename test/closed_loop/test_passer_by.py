"""Something stands behind the robot and leaves, with nothing else in range in that direction."""

from dataclasses import replace

import pytest
from support.bench import Bench

from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.geometry import Mount, Pose
from rcan_depth.sensors.ranging.front_end import observe
from sim.ranging import LIDARS, Cloud, Sonar

REAR = Mount(height_m=0.3, x_m=-0.2, yaw_deg=180)
WALLS = [Box((2, 2.1), (-3, 3), (0, 2)), Box((-1, 3), (1, 1.1), (0, 2))]
PERSON = Post(-0.75, 0.15, (0, 1.7))
DEVICES = {name: ('scan', Lidar(REAR, spec)) for name, spec in LIDARS.items()} | {
    'sonar': ('range', Sonar(REAR)),
    'cloud': ('cloud', Cloud(Camera(Lens.of(160, 94), REAR, SensorSpec('clean', min_range_m=0.2)))),
}


@pytest.mark.parametrize('name', DEVICES)
def test_a_passer_by_is_forgotten(name):
    kind, device = DEVICES[name]
    own = {'kind': kind, 'topic': 't', 'camera_min_range_m': 0.2 * (kind == 'cloud')}
    bench = Bench(braking__enabled=True, **{f'sensors.s.{key}': v for key, v in own.items()})

    def speed_among(solids):
        for _ in range(10):
            bench.see(5.0)
            seen = observe(
                *bench.settings.sensors, device.message(solids, Pose()), REAR, bench.settings
            )
            bench.feed(replace(seen, stamp_ns=bench.moment.ros_ns))
        speed = -bench.drive(-1.2).x
        bench.drive(0)
        return speed

    assert speed_among([*WALLS, PERSON]) < 0.7
    assert speed_among(WALLS) == 1.2, bench.reason
