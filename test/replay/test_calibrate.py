import json
import math

import numpy as np
import pytest
import yaml
from support.frames import LENS, render, write_folder

from rcan_depth.demo.world.scene import Box
from rcan_depth.geometry import Mount


def mount_in(text):
    return yaml.safe_load(text)['/**']['ros__parameters']['mount']


def test_its_output_is_a_parameter_file_that_removes_the_floor(cli, tmp_path):
    frames = [render([], Mount(0.25, 20, 3), 'active stereo', seed) for seed in range(4)]
    folder = write_folder(tmp_path / 'floor', frames)
    status, out, err = cli('calibrate', folder)
    assert (status, 'Fit: unsure' in err, 'No camera_info' in out) == (0, True, True)
    assert mount_in(out) == pytest.approx(
        {'height_m': 0.25, 'pitch_deg': 20, 'roll_deg': 3}, rel=0.03
    )
    (tmp_path / 'mount.yaml').write_text(out)
    assert 'stops    1' in cli('replay', folder)[1]
    calibrated = cli(
        'replay', folder, '--preset', 'mobile_base', '--params-file', tmp_path / 'mount.yaml'
    )
    assert 'nearest  1000 cm' in calibrated[1]


@pytest.mark.parametrize('roll_deg', [0, 88, 180, -95])
def test_it_finds_which_way_up_the_camera_is(cli, tmp_path, roll_deg):
    room = [Box((3, 3.1), (-9, 9), (0, 3)), Box((0, 3), (1.2, 1.3), (0, 3))]
    frames = [render(room, Mount(0.3, 12, roll_deg), 'active stereo', seed) for seed in range(2)]
    lens = json.dumps({name: getattr(LENS, name) for name in ('fx', 'fy', 'cx', 'cy')})
    _, out, err = cli('calibrate', write_folder(tmp_path / 'floor', frames, lens))
    height_m, pitch_deg, found_deg = mount_in(out).values()
    assert (height_m, pitch_deg) == pytest.approx((0.3, 12), rel=0.03)
    assert abs(math.remainder(found_deg - roll_deg, 360)) < 0.5
    assert ('Fit: good' in err, 'seems to be' in err) == (True, bool(roll_deg))


def test_a_shaky_mount_is_a_poor_fit(cli, tmp_path):
    folder = write_folder(
        tmp_path / 'floor', [render([], Mount(0.3, pitch)) for pitch in (5, 10, 15)]
    )
    assert 'Fit: poor' in cli('calibrate', folder)[1]


@pytest.mark.parametrize(
    'frame',
    [
        render([Box((0.4, 1), (-9, 9), (0, 9))], Mount(0.5, 15), 'active stereo'),
        np.zeros((240, 424), np.uint16),
        np.random.default_rng(0).integers(300, 4000, (240, 424), np.uint16),
    ],
    ids=['wall', 'blank', 'noise'],
)
def test_it_refuses_when_it_sees_no_floor(cli, tmp_path, frame):
    status, out, err = cli('calibrate', write_folder(tmp_path / 'scene', [frame]))
    assert (status, out, 'no floor was found' in err) == (2, '', True)


def test_real_mounts(cli, data):
    kinect = mount_in(cli('calibrate', data / 'kinect-low')[1])
    assert kinect['height_m'] == pytest.approx(0.429, abs=0.03)
    assert kinect['pitch_deg'] == pytest.approx(-3.4, abs=1)
    assert mount_in(cli('calibrate', data / 'realsense-approach')[1])['roll_deg'] == pytest.approx(
        10, abs=1
    )
    assert cli('calibrate', data / 'oak-bench')[0] == 2
