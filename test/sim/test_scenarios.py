import numpy as np
import pytest
from support.frames import LENS, render

from rcan_depth.geometry import ZERO, Mount, Pose, Velocity
from rcan_depth.sim.camera import Camera
from rcan_depth.sim.loop import BODY
from rcan_depth.sim.robot import Robot
from rcan_depth.sim.scenarios import WITHIN_ENVELOPE, run_scenario
from rcan_depth.sim.scene import DARK, MATTE, Box, Post
from rcan_depth.sim.sensor import SensorSpec

HIGH = Mount(height_m=5)


def wall(distance_m, finish=MATTE):
    return [Box((distance_m, distance_m + 1), (-20, 20), (0, 20), finish)]


@pytest.mark.parametrize('scenario', WITHIN_ENVELOPE, ids=lambda scenario: scenario.title)
def test_a_quick_subset_with_each_camera_model(scenario):
    for seed in range(3) if scenario.runs > 12 else [1]:
        assert run_scenario(scenario, seed).met_goal, f'seed {seed}'


def test_the_defaults_hit_what_mobile_base_avoids():
    box = next(scenario for scenario in WITHIN_ENVELOPE if '10 cm box' in scenario.title)
    assert run_scenario(box, 0, use_defaults=True).collided


def test_runs_are_seeded():
    assert run_scenario(WITHIN_ENVELOPE[1], 1) == run_scenario(WITHIN_ENVELOPE[1], 1)


def test_clean_depth_is_planar_within_its_range_and_scale():
    assert set(render(wall(2), HIGH).flat) == {2000}
    assert not render(wall(0.05), HIGH).any()
    camera = Camera(LENS, HIGH, SensorSpec('clean', scale_m=0.0001))
    assert set(camera.depth(wall(2), camera.look(wall(2), Pose())).flat) == {20000}


@pytest.mark.parametrize('distance_m', [1, 3])
def test_stereo_noise_grows_with_the_square_of_distance(distance_m):
    codes = render(wall(distance_m), HIGH, 'active stereo')
    noise_m = codes[codes > 600].std() / 1000
    assert noise_m == pytest.approx(distance_m**2 * 0.08 / (LENS.fx * 0.05), rel=0.05)


def test_stereo_casts_shadows_to_the_left():
    codes = render([*wall(4), Post(0.55 + 0j, 0.05, (0, 20))], HIGH, 'active stereo')
    measured = (codes > 0).mean(axis=0)
    assert measured[175:188].max() < 0.1 < 0.9 < measured[236:249].min()


def test_dark_surfaces_drop_out_and_too_near_reads_falsely_far():
    assert (render(wall(1, DARK), HIGH, 'active stereo') > 0).mean() < 0.05
    too_near = render(wall(0.08), HIGH, 'active stereo')
    assert 0.01 < (too_near >= 1000).mean() < 0.05


def test_structured_light_is_blocky_coarse_and_loses_more():
    stereo, light = (
        render(wall(2), HIGH, model) for model in ('active stereo', 'structured light')
    )
    np.testing.assert_array_equal(light[::2, 20::2], light[1::2, 21::2])
    assert len(np.unique(light)) < 10 < len(np.unique(stereo))
    assert (light == 0).mean() > (stereo == 0).mean()


def test_the_robot_obeys_late_and_needs_room_to_stop():
    robot = Robot(BODY)
    robot.velocity = Velocity(x=1)
    robot.command(-0.1, robot.velocity)
    robot.command(0, ZERO)
    for step in range(2000):
        robot.step(step / 1000, 0.001)
    assert robot.pose.place.real == pytest.approx(0.1 + 0.5, abs=0.005)
