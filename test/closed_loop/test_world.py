import math
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

import sim
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.scene import MATTE, Box, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.terrain import FLAT, Terrain, stairs
from rcan_depth.geometry import Mount, Pose
from sim.finishes import DARK
from sim.profiles import drop, ramp, sill
from sim.ranging import LIDARS, Cloud, Sonar
from sim.rooms import furnished_room
from sim.sightings import is_hidden

HIGH = Mount(height_m=5)
LENS = Lens.of(424, 240)
TINY = Lens.of(41, 31)
# The closed loop, and what runs the incident recorder from it. All else is the world.
AROUND_THE_GATE = {'__init__', 'loop', 'live_loop', 'tap', 'mishaps', 'unattended'}
CLEAN = SensorSpec('clean')


def wall(distance_m, finish=MATTE):
    return [Box((distance_m, distance_m + 1), (-20, 20), (0, 20), finish)]


def render(solids, mount, model='clean'):
    return Camera(LENS, mount, SensorSpec(model)).frame(solids, Pose())


def centre_mm(mount, solids=(), pose=Pose(), terrain=FLAT, body_pitch_rad=0):
    return Camera(TINY, mount, CLEAN).frame(solids, pose, terrain, body_pitch_rad)[15, 20]


def test_the_world_knows_nothing_of_what_it_judges():
    folder = Path(sim.__file__).parent
    names = {path.stem for path in folder.glob('*.py')}
    imports = ', '.join(f'sim.{name}' for name in names - AROUND_THE_GATE)
    command = [sys.executable, '-c', f'import sys, {imports}; print(*sys.modules)']
    loaded = subprocess.check_output(command, cwd=folder.parent, text=True, timeout=120).split()
    assert 'sim.judge' in loaded
    assert not {'rcan_depth.gate', 'rcan_depth.sensors', 'rclpy'} & set(loaded)


def test_clean_depth_is_planar_within_its_range_and_scale():
    assert set(render(wall(2), HIGH).flat) == {2000}
    assert not render(wall(0.05), HIGH).any()
    camera = Camera(LENS, HIGH, SensorSpec('clean', scale_m=0.0001))
    assert set(camera.frame(wall(2), Pose()).flat) == {20000}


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


def test_a_small_image_can_be_as_precise_as_a_large_one():
    codes = Camera(Lens.of(106, 60), HIGH, SensorSpec(imager_width=424)).frame(wall(2), Pose())
    assert codes[codes > 600].std() / 1000 == pytest.approx(4 * 0.08 / (LENS.fx * 0.05), rel=0.05)


def test_mounts_and_solids_turn_the_way_their_signs_say():
    assert centre_mm(Mount(0.5, pitch_deg=30)) == 1000
    diamond = [Box.at(2j, 1 + 1j, (0, 1), math.pi / 4)]
    assert centre_mm(Mount(0.5, y_m=0.1, yaw_deg=90), diamond) == 1900 - 707
    assert centre_mm(Mount(0.5, x_m=0.1), diamond, Pose(0j, math.pi / 2)) == 1900 - 707
    right_side_down = Camera(TINY, Mount(0.5, roll_deg=20), CLEAN).frame([], Pose())
    assert right_side_down[15, 0] == 0 < right_side_down[15, -1]


def test_culling_loses_no_pixel():
    random = Random(0)
    for _ in range(10):
        solids, terrain = furnished_room(random, 0.1), Terrain(stairs(1), random.uniform(0, 7))
        mount = Mount(0.4, random.uniform(-30, 60), random.uniform(-180, 180))
        camera = Camera(TINY, mount, CLEAN)
        hits = camera.cast(solids, Pose(0j, random.uniform(0, 7)), terrain)
        everything = [*terrain.pieces, *(solid.convex for solid in solids)]
        expected = camera.rays.cast(everything, hits.frame).depth_m
        np.testing.assert_allclose(hits.depth_m, expected, rtol=1e-4)


def test_the_ground_rises_and_falls_and_the_body_with_it():
    down = Mount(0.5, pitch_deg=30)
    assert centre_mm(down, terrain=Terrain(drop(0.5, 0.1))) == 1200
    assert centre_mm(down, terrain=Terrain(drop(0.5, 0.1), math.pi)) == 1000
    assert centre_mm(down, terrain=Terrain(sill(0.8))) == 980
    for slope_deg in (-5, 5):
        slope = Terrain(ramp(0, slope_deg, 9))
        assert centre_mm(down, pose=Pose(4 + 0j, 1), terrain=slope) == pytest.approx(1000, abs=1)
    assert centre_mm(Mount(0.5, pitch_deg=27), body_pitch_rad=math.radians(3)) == 999


def test_a_solid_hides_what_is_behind_it():
    eyes = np.array([(0, 0, 0.5), (0, 0, 3), (2.5, 0, 0.5), (4, 0, 0.5)])
    hidden = is_hidden([Box((1, 2), (-1, 1), (0, 1)).convex], eyes, np.array([3, 0, 0.5]))
    assert hidden.tolist() == [True, False, False, False]


@pytest.mark.parametrize('driver', LIDARS)
@pytest.mark.parametrize(('roll_deg', 'bearing_rad'), [(0, math.pi / 2), (180, -math.pi / 2)])
def test_each_lidar_finds_a_post_on_its_left(driver, roll_deg, bearing_rad):
    spec = replace(LIDARS[driver], noise_m=0, dropout=0)
    scan = Lidar(Mount(0.2, roll_deg=roll_deg), spec).message([Post(2j, 0.1, (0, 1))], Pose())
    beams = np.flatnonzero((scan.ranges > 0) & np.isfinite(scan.ranges))
    places = scan.ranges[beams] * np.exp(1j * (scan.angle_min + beams * scan.angle_increment))
    assert abs(places - 2 * np.exp(1j * bearing_rad)).max() == pytest.approx(0.1, abs=0.004)
    np.testing.assert_equal(np.delete(scan.ranges, beams), spec.no_return)


def test_a_sonar_hears_a_wall_but_not_the_floor():
    sonar = Sonar(Mount(0.1))
    assert sonar.message(wall(2), Pose()).range == pytest.approx(2)
    assert sonar.message([], Pose()).range == math.inf


def test_a_cloud_holds_the_points_of_its_camera():
    cloud = Cloud(Camera(TINY, HIGH, CLEAN)).message(wall(2), Pose())
    points = np.frombuffer(cloud.data, '<f4').reshape(cloud.height, cloud.width, -1)
    np.testing.assert_allclose(points[0, 0, :3], (2, 40 / TINY.fx, 30 / TINY.fy), rtol=1e-5)
