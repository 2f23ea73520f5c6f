import math

import pytest
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from support.incidents import SURROUNDINGS
from visualization_msgs.msg import Marker

from rcan_depth import Zones
from rcan_depth.geometry import Pose
from rcan_depth.nodes.gate.markers import surroundings_markers
from rcan_depth.nodes.zones.markers import zone_markers

EMPTY = SURROUNDINGS | {'sensors': [], 'seen': [], 'path': [], 'limit': None}


def drawn(state='running', reason='', **changes):
    array = surroundings_markers(EMPTY | changes, Header(frame_id='base_link'), state, reason)
    assert serialize_message(array)
    return {marker.ns: marker for marker in array.markers}


def places(marker):
    return [(round(point.x, 6), round(point.y, 6)) for point in marker.points]


def test_what_is_absent_is_taken_off_the_screen():
    markers = drawn(limit={'cause': 'stale', 'x': None, 'y': None})
    shown = {name for name, marker in markers.items() if marker.action == Marker.ADD}
    assert shown == {'footprint', 'state'}


def test_the_caption_says_what_holds_the_robot_and_stands_behind_it():
    limit = {'cause': 'latch', 'x': None, 'y': None}
    markers = drawn('estop', 'café\x1b ' + 'and so on ' * 50, limit=limit)
    caption = markers['state']
    headline, first, *rest, asked, sent = caption.text.splitlines()
    assert (headline, caption.color.r) == ('EMERGENCY STOP (latch)', 1)
    assert (first[:12], len(rest)) == (r'caf?\x1b and', 4)
    assert (asked, sent) == ('asked 0.50 m/s, 0.0 rad/s', 'sent 0.25 m/s, 0.0 rad/s')
    assert caption.pose.position.x + 8 * caption.scale.z / 2 < -0.25


def zones_drawn(metres, camera=Pose(), fov_deg=87):
    array = zone_markers(
        Header(),
        Zones((metres,) * 3, (1.0,) * 3),
        camera=camera,
        blind=[],
        fov_rad=math.radians(fov_deg),
        threshold_m=0.3,
        lifetime_s=1,
    )
    return {(marker.ns, marker.id): marker for marker in array.markers}


@pytest.mark.parametrize('fov_deg', [58, 87, 120])
@pytest.mark.parametrize('metres', [0.05, 0.2, 0.43, 3.0])
def test_zone_labels_never_overlap(metres, fov_deg):
    markers = zones_drawn(metres, fov_deg=fov_deg)
    left, center = markers['labels', 0], markers['labels', 1]
    width_m = len('center') * 0.6 * center.scale.z  # rviz's letters are about 0.6 as wide as high
    assert left.pose.position.y - center.pose.position.y > width_m


def test_zones_start_at_their_camera():
    wedge = zones_drawn(1.5, Pose(-0.2 + 0.1j, math.pi), fov_deg=90)['zones', 0]
    assert places(wedge) == [(-0.2, 0.1), (-1.7, -0.4), (-1.7, -1.4)]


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
