"""Fields, a cart and a crash with nobody there, on real nodes."""

import cmath
import json
import signal

import pytest
from geometry_msgs.msg import Point32, PolygonStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from support.frames import thirds
from support.graph import Camera, Driver
from support.sensors import Lidar
from support.waiting import wait_for

from rcan_depth.audit.clock import now_ms
from rcan_depth.nodes.runtime import qos

LIDAR_ALONE = {
    'depth_enabled': False,
    'braking.enabled': True,
    'sensors': {'lidar': {'kind': 'scan', 'topic': 'scan', 'timeout_s': 5.0}},
}
TOWING = [0.2 + 0.25j, -1 + 0.25j, -1 - 0.25j, 0.2 - 0.25j]


def set_live(graph, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return graph.call('safety_gate/set_parameters', SetParameters, parameters=parameters).results[0]


def polygon(corners, frame):
    message = PolygonStamped()
    message.header.frame_id = frame
    message.polygon.points = [Point32(x=at.real, y=at.imag) for at in corners]
    return message


def test_a_field_is_switched_while_running_and_comes_back_from_a_crash_unlatched(graph):
    fields = {
        'near': {'action': 'limit', 'radius_m': 1.0, 'speed_mps': 0.25},
        'wide': {'action': 'ignore', 'radius_m': 2.0, 'enabled': False},
    }
    given = LIDAR_ALONE | {'fields': fields, 'latch_after_crash': False}
    env = {'XDG_RUNTIME_DIR': str(graph.folder)}
    lidar, driver = Lidar(graph), Driver(graph)
    lidar.ranges = [3.0] * 80 + [0.8] * 20 + [3.0] * 260
    gate = graph.start('safety_gate', given, env=env)
    driver.speed = 0.3
    status = graph.wait_for_state('limited', 'field near')
    assert (status['cause'], status['fields'], status['departures']) == ('field', 'near', '')
    assert 'fields.wide ignores all up to 1.80 m' in gate.output
    driver.speed = 0.0

    assert not set_live(graph, 'fields.near.radius_m', 2.0).successful
    assert 'true or false' in set_live(graph, 'fields.near.enabled', 'no').reason
    assert set_live(graph, 'fields.wide.enabled', True).successful
    wait_for(lambda: graph.wait_for_state('running')['departures'] == 'ignore field wide')
    assert [(r['parameter'], r['new']) for r in graph.records('config')] == [
        ('fields.wide.enabled', True)
    ]
    wait_for(lambda: sum('fields.wide' in f.read_text() for f in graph.folder.rglob('*.kept')) == 2)

    def crash(state):
        gate.end(signal.SIGKILL)
        since_ms, again = now_ms(), graph.start('safety_gate', given, env=env)
        wait_for(lambda: int(graph.wait_for_state(state)['at_ms']) > since_ms)
        return again, graph.wait_for_state(state)

    gate, status = crash('running')
    assert json.loads(status['kept'])['values'] == {'fields.wide.enabled': True}
    assert graph.call('safety/stop').success
    _, status = crash('estop')
    assert [stop['principal'] for stop in json.loads(status['stops'])] == ['ros']


def test_the_outline_follows_nav2s_topic_and_only_a_change_is_audited(graph):
    odometry, turn = Odometry(child_frame_id='chassis'), cmath.rect(1, 2.0)
    odometry.header.frame_id, pose = 'odom', odometry.pose.pose
    pose.position.x, pose.position.y = 40.0, -7.0
    pose.orientation.w, pose.orientation.z = cmath.rect(1, 1).real, cmath.rect(1, 1).imag
    sent = [polygon([at * turn + 40 - 7j for at in TOWING], 'odom')]
    poses, outlines = graph.advertise(Odometry, 'odom'), graph.advertise(PolygonStamped, 'outline')
    graph.repeat(lambda: (poses.publish(odometry), outlines.publish(sent[-1])))
    graph.start('safety_gate', {'depth_enabled': False, 'footprint_topic': 'outline'})
    shown = graph.listen(String, 'safety/surroundings')

    def wait_for_outline(corners):
        wanted = {(at.real, at.imag) for at in corners}
        wait_for(lambda: shown and {*map(tuple, json.loads(shown[-1].data)['footprint'])} == wanted)

    wait_for_outline(TOWING)
    sent.append(polygon(TOWING, 'map'))
    graph.wait_for_diagnosis('safety_gate', 'its frame map is neither')
    sent.append(polygon(smaller := [at / 2 for at in TOWING], 'chassis'))
    wait_for_outline(smaller)
    assert [record['parameter'] for record in graph.records('config')] == ['robot.footprint'] * 2


@pytest.mark.parametrize('is_latched', [False, True])
def test_any_publisher_of_the_outline_is_heard_and_finds_its_qos_compatible(graph, is_latched):
    profile = qos(1, latched=is_latched)
    outlines = graph.node.create_publisher(PolygonStamped, 'outline', profile)
    outlines.publish(message := polygon(TOWING, 'base_link'))
    if not is_latched:
        graph.repeat(lambda: outlines.publish(message))
    graph.start('safety_gate', {'depth_enabled': False, 'footprint_topic': 'outline'})
    wait_for(lambda: graph.records('config'))
    readers = graph.node.get_subscriptions_info_by_topic('/outline')
    assert is_latched or [each.qos_profile.durability for each in readers] == [profile.durability]


def test_a_height_that_is_set_on_the_gate_reaches_the_camera(graph):
    given = {'mount.height_m': 0.3, 'robot.height_m': 0.35}
    camera, zones = Camera(graph), graph.listen(LaserScan, 'depth/zones')
    camera.frame = thirds(9000, 9000, 9000)
    camera.frame[: len(camera.frame) // 4] = 700  # a shelf
    camera.frame[len(camera.frame) // 2 :] = 0
    graph.start('depth_zones', given)
    graph.start('safety_gate', given)
    assert wait_for(lambda: zones)[-1].ranges[1] > 2
    assert set_live(graph, 'robot.height_m', 1.2).successful
    wait_for(lambda: zones[-1].ranges[1] < 0.8)
    assert set_live(graph, 'robot.height_m', 0.35).successful
    wait_for(lambda: zones[-1].ranges[1] > 2)
