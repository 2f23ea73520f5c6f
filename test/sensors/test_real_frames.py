import numpy as np
import pytest
from support.frames import perception_of

from rcan_depth.geometry import Mount
from rcan_depth.replay.recordings.folder import open_folder
from rcan_depth.replay.recordings.recording import CameraInfo, Depth


def measured(folder, **parameters):
    samples = list(open_folder(folder).samples(False))
    camera = next((sample.intrinsics for sample in samples if isinstance(sample, CameraInfo)), None)
    perception = perception_of(**parameters)
    return {s.name: perception.measure(s.load(), camera) for s in samples if isinstance(s, Depth)}


def zones_by_name(folder, **parameters):
    frames = measured(folder, **parameters)
    return {name: tuple(seen.zones.cm.values())[:3] for name, seen in frames.items()}


@pytest.fixture(params=['mobile_base', 'indoor'])
def filtered(request):
    return lambda folder, *mount: zones_by_name(folder, preset=request.param, mount=Mount(*mount))


@pytest.mark.parametrize(
    ('folder', 'expected'),
    [
        ('realsense-approach', {'005': (73, 65, 48), '040': (72, 65, 32), '041': (72, 61, 29)}),
        ('d415-wheelchair', {'example01': (111, 112, 43), 'example02': (83, 114, 90)}),
        ('oak-bench', {'2': (31, 35, 53)}),
        ('kinect-low', {'017': (100, 106, 108)}),
        ('d435-720p', {'172': (28, 179, 237), '005': (None, None, 298)}),
    ],
)
def test_the_defaults_are_literal(data, folder, expected):
    assert expected.items() <= zones_by_name(data / folder).items()


def test_open_ground_shows_its_objects_and_no_ghosts(data, filtered):
    frames = filtered(data / 'd415-wheelchair', 0.52, 5.5).values()
    assert min(map(min, frames)) >= 90
    assert [center for _, center, _ in frames] == pytest.approx([202, 227, 245], abs=15)


def test_speckle_does_not_bring_a_card_nearer(data, filtered):
    assert all(
        50 <= zone <= 56 for frame in filtered(data / 'oak-bench').values() for zone in frame
    )


def test_a_ghost_in_an_open_room_is_no_stop(data, filtered):
    assert min(filtered(data / 'd435-720p')['172']) > 100


def test_a_low_camera_sees_past_the_floor(data, filtered):
    assert min(filtered(data / 'kinect-low', 0.429, -3.4)['017']) >= 250


def test_the_rucksack_still_trips_the_estop(data, filtered):
    frames = filtered(data / 'realsense-approach', 0.63, 20, 10)
    assert next(name for name, zones in frames.items() if min(zones) < 30) == '041'


@pytest.mark.parametrize(
    ('folder', 'mount'),
    [
        ('d415-wheelchair', Mount(0.52, 5.5)),
        ('kinect-low', Mount(0.429, -3.4)),
        ('realsense-approach', Mount(0.63, 20, 10)),
        ('realsense-approach', Mount()),
    ],
)
def test_real_floors_have_no_drop_and_no_missing_part(data, folder, mount):
    for seen in measured(data / folder, preset='indoor', mount=mount).values():
        ground = seen.observation(0).range_image.ground
        assert np.isnan([ground.drops_m, ground.missing_m]).all()
        assert (seen.drop_m, ground.sure_m > 1) == (None, True)


def test_glints_on_wet_ground_are_no_drop_though_they_read_as_low_obstacles(data):
    mount = Mount(0.803, 18.88, -1.15)
    *_, seen = measured(data / 'wet-concrete', preset='indoor', mount=mount).values()
    assert seen.drop_m is None
    assert seen.zones.nearest_cm >= 95
