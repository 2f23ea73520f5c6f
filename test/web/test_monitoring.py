import re
import signal
from pathlib import Path

import pytest
import yaml
from geometry_msgs.msg import PoseWithCovarianceStamped
from prometheus_client.parser import text_string_to_metric_families
from sensor_msgs.msg import LaserScan
from support.graph import Driver
from support.waiting import wait_for

from rcan_depth.nodes.runtime import qos

VIEWER = 'v' * 32
ALERTS = Path(__file__).parents[2] / 'deploy' / 'prometheus' / 'alerts.yml'


def scrape(client):
    families = text_string_to_metric_families(client.get('/metrics').body.decode())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_ready_and_the_metrics_follow_the_gate_and_its_sensors(graph, bridge):
    client = bridge({'robot_name': 'a "b"\n'}, {'RCAN_BRIDGE_VIEWER_TOKEN': VIEWER}, VIEWER)
    assert (client.get('/ready', token=None).status, scrape(client)['rcan_gate_up',]) == (503, 0)
    assert client.get('/metrics', token=None).status == 401
    gate = graph.start('safety_gate', {'depth_timeout_s': 1.0})
    wait_for(lambda: client.get('/ready', token=None).json['error'] == 'a sensor is stale')
    assert scrape(client)['rcan_sensor_age_seconds', 'camera'] == float('inf')

    zones, is_on = LaserScan(ranges=[4.0] * 3, intensities=[1.0] * 3), [True]
    publisher, _ = graph.advertise(LaserScan, 'depth/zones'), Driver(graph)
    graph.repeat(lambda: is_on and publisher.publish(zones))
    wait_for(lambda: client.get('/ready', token=None).status == 200)
    wait_for(lambda: scrape(client)['rcan_distance_meters_total',] > 0.1)
    assert scrape(client)['rcan_stops_total', 'latch'] == 0
    client.post('/api/stop')
    wait_for(lambda: scrape(client)['rcan_cause_seconds_total', 'latch'] > 0.2)
    metrics = scrape(client)
    assert (metrics['rcan_stops_total', 'latch'], metrics['rcan_state', 'estop']) == (1, 1)
    assert metrics['rcan_sensor_age_seconds', 'camera'] < 1
    assert client.get('/ready').status == 200

    names = {name for name, *_ in metrics}
    rules = yaml.safe_load(ALERTS.read_text())['groups'][0]['rules']
    used = {word for rule in rules for word in re.findall(r'rcan_\w+(?!["\w])', rule['expr'])}
    assert used <= names

    is_on.clear()
    wait_for(lambda: client.get('/ready').status == 503)
    gate.end(signal.SIGKILL)
    wait_for(lambda: 'safety_gate' in client.get('/ready').json['error'])
    assert ('rcan_stops_total', 'latch') not in scrape(client)


@pytest.mark.parametrize('is_latched', [True, False])
def test_a_stop_is_recorded_with_its_place_on_the_map(graph, bridge, is_latched):
    pose = PoseWithCovarianceStamped()
    pose.header.frame_id, pose.pose.pose.position.x, pose.pose.pose.position.y = 'map', 12.5, -3.0
    kind = PoseWithCovarianceStamped
    publisher = graph.node.create_publisher(kind, 'amcl_pose', qos(1, latched=is_latched))
    if is_latched:
        publisher.publish(pose)  # once, before the gate starts, as AMCL does at rest
    else:
        graph.repeat(lambda: publisher.publish(pose))
    graph.start('safety_gate', {'depth_enabled': False, 'map_pose_topic': 'amcl_pose'})
    client = bridge({'streams.robot_pose.local': True})
    wait_for(lambda: client.post('/api/stop') and 'map_pose' in graph.records()[-1])
    place = graph.records('estop')[-1]['map_pose']
    assert place == {'frame': 'map', 'x_m': 12.5, 'y_m': -3, 'yaw_rad': 0}
    for route in ('/api/stops', '/api/audit'):
        assert b'12.5,' not in client.get(route).body
