from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from support import bags

from rcan_depth.replay.behaviour import observe
from rcan_depth.replay.comparison import Tolerances, differences
from rcan_depth.replay.run import Options

ROBOT = {
    'preset': 'indoor',
    'depth_enabled': False,
    'sensors.lidar.kind': 'scan',
    'sensors.lidar.topic': '/scan',
    'sensors.lidar.mount.height_m': 0.2,
}


@pytest.fixture(scope='module')
def drive(tmp_path_factory):
    """A careful drive down a corridor, which leaves 15 cm to each side and is never limited."""

    def messages():
        for index in range(25):
            time_ns = bags.START_NS + index * 10**8
            scan = bags.scan(time_ns, 1.0)
            across = np.abs(np.sin(np.radians(np.arange(-180, 180))))
            scan.ranges[:] = np.minimum(0.35 / np.maximum(across, 1e-9), 8.0)
            yield '/scan', time_ns, scan
            yield '/cmd_vel_in', time_ns + 1, bags.twist(0.25)

    return bags.write_bag(tmp_path_factory.mktemp('compare') / 'drive', messages())


def kinds_of_difference(drive, change):
    old, new = (dict.fromkeys(('depth_zones', 'safety_gate'), ROBOT | c) for c in ({}, change))
    before, after = (
        observe(drive, each, old, {}, Options(), lambda _: None) for each in (old, new)
    )
    assert (before.error, after.error, before.stops) == ('', '', [])
    return {each.kind for each in differences(before, after, Tolerances(0.2, 0.05, 0.01))}


@pytest.mark.parametrize(
    ('change', 'kinds'),
    [
        ({}, set()),
        ({'cmd_timeout_s': 0.6}, set()),
        ({'max_linear_speed_mps': 0.1}, {'speed', 'room'}),
        ({'braking.side_margin_m': 0.0}, {'room'}),
        ({'braking.deceleration_mps2': 4.0, 'braking.turn_deceleration_radps2': 8.0}, {'room'}),
        ({'braking.deceleration_mps2': 4.0}, {'room'}),
        ({'fields.near.action': 'stop', 'fields.near.radius_m': 0.5}, {'stop', 'speed', 'room'}),
    ],
)
def test_what_a_change_of_parameters_shows_as(drive, change, kinds):
    assert kinds_of_difference(drive, change) == kinds


def test_the_exit_status_and_junit(drive, tmp_path, cli):
    def file(name, **change):
        (tmp_path / name).write_text(yaml.safe_dump({'/**': {'ros__parameters': ROBOT | change}}))
        return tmp_path / name

    old, capped = file('old.yaml'), file('new.yaml', max_linear_speed_mps=0.1)
    assert cli('compare', drive, '--params-file', old, '--against', old)[0] == 0
    flags = ('--params-file', capped, '--against', old, '--junit', tmp_path / 'out' / 'junit.xml')
    status, out, _ = cli('compare', drive, *flags)
    assert (status, out.splitlines()[0]) == (1, 'max_linear_speed_mps: 0.0 -> 0.1')
    assert 'allows 0.10 m/s (speed_cap), not 0.25 m/s' in out

    assert cli('compare', tmp_path / 'gone<\x01>', drive, *flags)[0] == 2
    cases = ElementTree.parse(flags[-1]).iter('testcase')
    assert [child.tag for case in cases for child in case] == ['error', 'failure']
    bad = file('bad.yaml', max_linear_speed_mps=-1.0)
    status, _, err = cli('compare', drive, '--params-file', bad, '--against', old)
    assert (status, 'bad.yaml' in err, 'max_linear_speed_mps' in err) == (2, True, True)
