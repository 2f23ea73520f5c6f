import array
import itertools
import math

import numpy as np
import pytest
from std_msgs.msg import Header
from support.bench import Bench
from support.frames import LENS, perception_of, render

from rcan_depth.demo.world.scene import Box
from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.nodes.observation_message import observation_from, observation_message

MOUNT = Mount(0.3, 10)
ODD_NUMBERS = [math.nan, math.inf, -math.inf, 0.0, -1.0, 1e30, -1e30]


@pytest.fixture(scope='module')
def seen():
    codes = render([Box((1.0, 1.2), (-0.2, 0.2), (0, 1))], MOUNT)
    return perception_of(MOUNT, preset='indoor').measure(codes, LENS).observation(0)


def spoiled(seen, name, where, value):
    message = observation_message(Header(), seen)
    [field] = (each for each in message.fields if each.name == name)
    data = bytearray(message.data)
    np.frombuffer(data, '<f4' if name == 'beams' else '<f8', field.count, field.offset)[where] = (
        value
    )
    message.data = array.array('B', data)
    return message


@pytest.mark.parametrize(
    ('name', 'where', 'value', 'named'),
    [
        ('frame', 4, 1e30, 'mount_x_m'),
        ('frame', 1, math.nan, 'mount_height_m'),
        ('view', 1, 0.0, 'increment_rad'),
        ('view', 2, math.nan, 'far_m'),
        ('beams', 0, math.nan, 'bottom and top'),
    ],
)
def test_bad_geometry_is_refused_by_name(seen, name, where, value, named):
    with pytest.raises(InputError, match=named):
        observation_from(spoiled(seen, name, where, value), '')


@pytest.mark.filterwarnings('ignore::RuntimeWarning')
@pytest.mark.parametrize('value', ODD_NUMBERS)
def test_no_odd_number_in_an_observation_crashes_the_gate(seen, value):
    beams, rows = len(seen.range_image.top), len(seen.range_image.ranges_m)
    ends = np.cumsum([0, 1, 1, rows, rows, rows, rows, 1, 1, 1, 1]) * beams
    places = [('frame', index) for index in range(13)] + [('view', index) for index in range(7)]
    places += [('beams', slice(*pair)) for pair in [*itertools.pairwise(ends), (0, None)]]
    outcomes = set()
    for name, where in places:
        try:
            odd = observation_from(spoiled(seen, name, where, value), '')
        except InputError:
            outcomes.add('refused')
            continue
        bench = Bench(warm=False, preset='indoor')
        for each in (seen, odd, odd, odd, seen):
            bench.now += 0.1
            bench.feed(each)
            assert math.isfinite(bench.drive(0.5, yaw=0.2).x), (name, where)
            bench.gate.surroundings(bench.moment)
            bench.gate.checkpoint(bench.moment)
        outcomes.add('taken')
    assert outcomes == {'refused', 'taken'}
