"""A robot without a depth camera, on the real nodes that the launch file would start."""

import json

import cv2
import pytest
from support.graph import Driver, free_port
from support.http import Client
from support.sensors import Lidar
from support.waiting import wait_for

from rcan_depth.bringup.plan import make_plan
from rcan_depth.incidents.store import list_incidents

ROBOT = {
    'preset': 'indoor',
    'fields.near': {'action': 'stop', 'radius_m': 0.5},
    'incidents': {'before_s': 2.0, 'after_s': 0.0},
    'sensors.lidar': {'kind': 'scan', 'topic': 'scan', 'timeout_s': 2.0, 'mount.height_m': 0.2},
}


@pytest.fixture
def client():
    return Client(free_port())


def start(graph, client, **arguments):
    (file := graph.folder / 'robot.yaml').write_text(
        json.dumps({'/**': {'ros__parameters': ROBOT}})
    )
    plan = make_plan({'params_file': str(file), 'port': str(client.port), **arguments})
    for node, values in plan.parameters.items():
        graph.start(node, values)


def check(graph):
    tool = graph.tool('check')
    return tool.wait(), tool.output


def test_it_drives_passes_the_check_and_keeps_an_incident_that_replays(graph, client, cli):
    lidar, driver = Lidar(graph), Driver(graph)
    start(graph, client, camera='none')
    driver.wait_for_output(0.5)
    client.wait_until_up().wait_for_json('/api/status', state='running', depth_enabled=False)
    assert client.get('/api/depth/obstacles').json == {'available': False}
    status, output = check(graph)
    assert 'Field near' in output
    assert (status, 'No faults.' in output, 'main camera' in output) == (0, True, False), output

    lidar.ranges = [0.45] * 20 + [3.0] * 320 + [0.45] * 20
    driver.wait_for_output(0)
    client.wait_for_json('/api/status', fields=['near'])
    folder = graph.folder / 'audit.incidents'
    incident = folder / wait_for(lambda: list_incidents(folder))[0]['id']
    assert cv2.imread(str(incident / 'picture.jpg')).mean() > 128  # the view from above
    status, out, err = cli('replay', incident)
    assert (status, 'reproduced at' in out) == (0, True), out + err


def test_someone_who_forgets_the_switch_is_told_it(graph, client):
    Lidar(graph), Driver(graph)
    start(graph, client)
    graph.wait_for_state('stopped', 'camera:=none')
    graph.wait_for_diagnosis('depth_zones', 'camera:=none')
    status, output = check(graph)
    [fault] = [line for line in output.splitlines() if line.startswith('FAULT')]
    assert (status, 'camera:=none and have /scan under sensors' in fault) == (1, True)
