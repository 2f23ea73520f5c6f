import math

import pytest
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from support.incidents import SURROUNDINGS
from visualization_msgs.msg import Marker

from rcan_depth.nodes.gate.markers import surroundings_markers

EMPTY = SURROUNDINGS | {'sensors': [], 'seen': [], 'path': [], 'limit': None}


def drawn(**changes):
    array = surroundings_markers(EMPTY | changes, Header(frame_id='base_link'))
    assert serialize_message(array)
    return {marker.ns: marker for marker in array.markers}


def places(marker):
    return [(round(point.x, 6), round(point.y, 6)) for point in marker.points]


def test_what_is_absent_is_taken_off_the_screen():
    markers = drawn(limit={'cause': 'stale', 'x': None, 'y': None})
    shown = {name for name, marker in markers.items() if marker.action == Marker.ADD}
    assert shown == {'footprint', 'speed'}
    assert markers['speed'].text == '0.25/0.50m/s\nstale'


def test_the_path_ends_in_the_body_and_the_limit_is_marked():
    markers = drawn(
        path=[[0, 0, 0], [1, 1, math.pi / 2]],
        limit={'cause': 'moving', 'x': 1, 'y': 1.5},
        moving=[{'x': 1, 'y': 1.5, 'vx': 0, 'vy': -1, 'radius': 0.2}],
        sensors=[{'name': 'rear', 'fresh': False, 'view': [[0, 0], [-1, 1], [-1, -1]]}],
    )
    assert places(markers['path'])[:4] == [(0, 0), (1, 1), (0.85, 1.2), (0.85, 0.8)]
    assert places(markers['limit']) == [(1, 1.5)]
    assert places(markers['moving'])[-2:] == [(1, 1.5), (1, 0.5)]
    assert markers['view/rear'].color.r == pytest.approx(1)


def test_a_crowd_of_points_is_thinned_but_keeps_the_nearest_and_the_farthest():
    seen = places(drawn(seen=[[5 - step / 1000, 0] for step in range(4000)])['seen'])
    assert (len(seen), seen[0], seen[1], seen[-1]) == (120, (1.001, 0), (1.002, 0), (5, 0))
