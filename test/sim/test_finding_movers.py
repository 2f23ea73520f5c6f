"""What moves is found among furniture, and furniture does not move."""

import pytest

from rcan_depth.geometry import ZERO, Mount, Velocity
from rcan_depth.sim.camera import Camera
from rcan_depth.sim.loop import Loop
from rcan_depth.sim.ranging import Sonar
from rcan_depth.sim.robot import SQUARE, Robot
from rcan_depth.sim.scenarios.trial import AT_REST_MPS, LENS
from rcan_depth.sim.scene import Box, Post
from rcan_depth.sim.sensor import SensorSpec
from rcan_depth.sim.world import Walker, World


def start(world, **further):
    camera = Camera(LENS, Mount(height_m=0.5, x_m=SQUARE.front_m), SensorSpec('clean', 0.2))
    robot = Robot(SQUARE, camera, further=further)
    return Loop(robot, world, robot.parameters() | {'preset': 'indoor'})


def moving_contacts(loop):
    return [contact for contact in loop.judge.contacts if contact.speed_mps > AT_REST_MPS]


def test_a_bench_does_not_hide_someone_who_crosses_behind_it():
    bench = Box((1, 3.2), (0.33, 0.6), (0, 0.2))
    loop = start(World((bench,), walkers=(Walker(3.7 + 3.5j, -1j),)))
    loop.drive(Velocity(x=1.2), 4.5)
    assert moving_contacts(loop) == []
    assert 'moving' in {moment.limit.cause for moment in loop.log}


def test_it_is_at_rest_for_three_abreast():
    loop = start(World(walkers=tuple(Walker(6 + 1j * y, -1.3 + 0j) for y in (-0.55, 0, 0.55))))
    loop.drive(Velocity(x=1.0), 4)
    assert (len(loop.judge.contacts), moving_contacts(loop)) == (1, [])


@pytest.mark.parametrize('yaw', [0.2, 0.3, 0.4])
def test_a_post_that_a_sonar_pans_over_has_not_moved(yaw):
    sonar = Sonar(Mount(height_m=0.2, x_m=-0.2, yaw_deg=180))
    loop = start(World((Post(0.9j, 0.05, (0, 1)),)), sonar=sonar)
    assert loop.drive(Velocity(yaw=-0.6), 6, lambda: loop.base.pose.heading_rad < -1.9)
    loop.drive(ZERO, 2.5)
    loop.drive(Velocity(x=-0.3, yaw=yaw), 4)
    assert (loop.judge.contacts, loop.decision.sent) == ([], ZERO)
