import numpy as np
import pytest
from support.frames import LENS, perception_of

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.scene import Box, Post
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.terrain import FLAT, Terrain
from rcan_depth.geometry import Mount, Pose
from rcan_depth.sensors.depth.frame_selector import FrameSelector
from rcan_depth.sensors.depth.front_end import Frame
from sim.profiles import drop

MOUNT = Mount(0.3, 10)
CAMERA = Camera(LENS, MOUNT, SensorSpec('active stereo', 0.2))


def view(wall_m=2.0, solids=(), terrain=FLAT):
    return CAMERA.frame([Box((wall_m, wall_m + 0.1), (-4, 4), (0, 2)), *solids], Pose(), terrain)


def passed(views, **given):
    return [index for index, fate in enumerate(fates(views, **given)) if fate == 'passed']


def fates(views, rate_hz=30, threshold_m=0.3, mount=MOUNT, **parameters):
    perception = perception_of(mount, preset='indoor', camera_min_range_m=0.2, **parameters)
    selector = FrameSelector(perception.settings)
    selector.threshold_m = threshold_m
    for index, codes in enumerate(views):
        stamp_ns = 10**9 + round(index * 1e9 / rate_hz)
        if selector.skips_unmeasured(stamp_ns, codes, 'camera'):
            yield 'skipped'
        else:
            frame = Frame('', stamp_ns, perception.measure(codes, LENS))
            yield 'passed' if selector.is_needed(frame, 'camera') else 'measured'


@pytest.mark.parametrize(('rate_hz', 'every'), [(30, 3), (20, 2), (15, 1), (6, 1)])
def test_an_approach_is_passed_about_ten_times_a_second(rate_hz, every):
    views = [view(2 - index / rate_hz / 2) for index in range(9)]
    assert passed(views, rate_hz=rate_hz) == list(range(0, 9, every))


@pytest.mark.parametrize(
    'changed',
    [
        lambda: view(solids=[Post(1.0 + 0.3j, 0.03, (0, 1))]),
        lambda: view(solids=[Box((0.8, 1.0), (-0.1, 0.1), (0, 0.06))]),
        lambda: view(solids=[Box((0.8, 0.82), (-0.5, 0.5), (0.3, 0.315))]),
        lambda: view(terrain=Terrain(drop(0.7, 0.2))),
        lambda: view() * 0,
    ],
    ids=['a post', 'a low box', 'a thin bar', 'a drop', 'a covered lens'],
)
def test_news_in_a_single_frame_is_passed_at_once(changed):
    assert 1 in passed([view(), changed(), view()])


@pytest.mark.parametrize('as_metres', [False, True])
def test_the_frames_between_are_not_even_measured(as_metres):
    views = [view(2 - index / 60) for index in range(6)]
    views = [codes / np.float32(1000) if as_metres else codes for codes in views]
    assert list(fates(views, threshold_m=0.2)) == ['passed', 'skipped', 'skipped'] * 2


def test_a_rolled_cameras_own_bumper_does_not_make_it_measure_every_frame():
    codes = view()
    codes[-3:] = 100
    views = [np.rot90(codes, 2)] * 3
    given = {'mount': Mount(0.3, 10, 180), 'mask': '0,0,1,0.1', 'threshold_m': 0.2}
    assert list(fates(views, **given)) == ['passed', 'skipped', 'skipped']


def test_a_wire_under_the_threshold_is_passed_though_it_falls_between_the_samples():
    wide = [view().repeat(4, axis=0).repeat(4, axis=1) for _ in range(2)]
    wide[1][:, 201:203] = 180
    assert passed(wide, threshold_m=0.2, min_obstacle_area_cm2=0.0) == [0, 1]


def test_a_frame_of_another_size_is_measured():
    assert 'skipped' not in fates([view(), view()[::2, ::2]])


def test_a_board_is_passed_at_once_though_a_low_box_is_as_near_on_its_bearings():
    box, board = Box((0.6, 0.7), (-0.4, 0.4), (0, 0.1)), Box((0.6, 0.62), (-0.1, 0.1), (0.25, 0.5))
    assert passed([view(solids=[box]), view(solids=[box, board])]) == [0, 1]


def test_a_frame_that_crosses_the_threshold_by_a_hair_is_passed():
    views = [view(0.66), view(0.64), view(0.66), view(0.66), view(0.66)]
    perception = perception_of(MOUNT, preset='indoor', camera_min_range_m=0.2)
    threshold_m = perception.measure(views[0], LENS).zones.nearest_cm / 100
    # That the way is free again may wait for the next frame that is due.
    assert passed(views, threshold_m=threshold_m) == [0, 1, 4]


@pytest.mark.parametrize('given', [{'threshold_m': None}, {'depth_timeout_s': 0.1}])
def test_nothing_is_skipped_before_the_gate_has_spoken_or_under_a_short_timeout(given):
    assert passed([view()] * 4, **given) == [0, 1, 2, 3]
