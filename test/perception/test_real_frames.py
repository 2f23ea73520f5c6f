import pytest
from support.frames import cm

from rcan_depth.offline.folder import open_folder
from rcan_depth.offline.recording import Depth, Lens


def zones_by_name(folder, **parameters):
    samples = list(open_folder(folder).samples(False))
    camera = next((sample.intrinsics for sample in samples if isinstance(sample, Lens)), None)
    return {s.name: cm(s.load(), camera, **parameters) for s in samples if isinstance(s, Depth)}


def mobile_base(folder, height_m=0, pitch_deg=0, roll_deg=0):
    mount = {
        'mount__height_m': height_m,
        'mount__pitch_deg': pitch_deg,
        'mount__roll_deg': roll_deg,
    }
    return zones_by_name(folder, preset='mobile_base', **mount)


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


def test_open_ground_shows_its_objects_and_no_ghosts(data):
    frames = mobile_base(data / 'd415-wheelchair', 0.52, 5.5).values()
    assert min(map(min, frames)) >= 90
    assert [center for _, center, _ in frames] == pytest.approx([202, 227, 245], abs=15)


def test_speckle_does_not_bring_a_card_nearer(data):
    assert all(
        50 <= zone <= 56 for frame in mobile_base(data / 'oak-bench').values() for zone in frame
    )


def test_a_ghost_in_an_open_room_is_no_stop(data):
    assert min(mobile_base(data / 'd435-720p')['172']) > 100


def test_a_low_camera_sees_past_the_floor(data):
    assert min(mobile_base(data / 'kinect-low', 0.429, -3.4)['017']) >= 250


def test_the_rucksack_still_trips_the_estop(data):
    frames = mobile_base(data / 'realsense-approach', 0.63, 20, 10)
    assert next(name for name, zones in frames.items() if min(zones) < 30) == '041'
