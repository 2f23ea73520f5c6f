import itertools
import json
import re
import signal
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from sensor_msgs.msg import LaserScan
from support import bags
from support.frames import thirds
from support.graph import Graph, children_of, free_port
from support.http import Client
from support.waiting import wait_for

from rcan_depth import Zones

PATIENT = ['-p', 'depth_timeout_s:=5', '-p', 'cmd_timeout_s:=5']


@pytest.fixture
def demo(graph):
    joined = []

    def start(*arguments):
        client = Client(free_port())
        process = graph.tool('demo', '--port', client.port, *PATIENT, *arguments)
        domain = wait_for(lambda: re.search(r'ROS_DOMAIN_ID=(\d+)', process.output))[1]
        assert domain != graph.env['ROS_DOMAIN_ID']
        joined.append(Graph(graph.folder, domain))
        return process, client, joined[-1]

    yield start
    for inside in joined:
        inside.close()


def is_running(pid):
    try:
        return ') Z' not in Path(f'/proc/{pid}/stat').read_text()
    except OSError:
        return False


def test_real_frames_latch_the_estop_at_041_and_not_before(demo, data):
    process, client, inside = demo('--source', data / 'realsense-approach')
    outputs = inside.listen(Twist, 'cmd_vel_out')
    client.wait_until_up().wait_for_json(
        '/api/depth/obstacles', left_cm=73, center_cm=65, right_cm=48
    )
    client.wait_for_json(
        '/api/depth/obstacles', left_cm=72, center_cm=61, right_cm=29, nearest_cm=29
    )
    client.wait_for_json('/api/depth/obstacles', left_cm=72, center_cm=56, right_cm=23)
    inside.wait_for_state('estop')
    inside.audit_path = Path(re.search(r'Audit log +(\S+)', process.output)[1])
    [stop] = wait_for(lambda: inside.records('estop'))
    assert stop['reading'] == {'left_cm': 72, 'center_cm': 61, 'right_cm': 29, 'nearest_cm': 29}
    assert stop['command']['x'] == 0.3
    phases = itertools.groupby(twist.linear.x for twist in outputs)
    assert [speed for speed, _ in phases] in ([0, 0.3, 0], [0.3, 0])
    assert 'estop: obstacle at 29 cm' in process.output


def test_live_nodes_and_replay_agree_on_a_bag(demo, cli, tmp_path):
    # Each step lasts a few frames, since a busy machine may drop one.
    frames = [
        thirds(1500, mm, 900) for mm in (2000, 1200, 600, 310, 280, 200, 1000) for _ in range(6)
    ]
    bag = bags.write_bag(tmp_path / 'bag', bags.depth_messages(frames))
    _, out, _ = cli('replay', bag, '--jsonl', '--preset', 'mobile_base')
    rows = [json.loads(line) for line in out.splitlines()]
    offline = [cm for cm, _ in itertools.groupby(row['center_cm'] for row in rows)]
    first_stop = next(row for row in rows if row['state'] == 'estop')

    _, client, inside = demo('--source', bag, '--preset', 'mobile_base')
    heard = inside.listen(LaserScan, 'depth/zones')

    def live():
        return [
            cm for cm, _ in itertools.groupby(Zones.from_message(m).cm['center_cm'] for m in heard)
        ]

    wait_for(lambda: any(live()[i : i + len(offline)] == offline for i in range(len(live()))))
    [stop] = wait_for(
        lambda: [r for r in client.get('/api/audit').json['entries'] if r['event'] == 'estop']
    )
    assert stop['reading'].items() <= first_stop.items()


def test_the_simulated_robot_is_stopped_goes_on_and_can_be_replayed(demo, cli, tmp_path):
    process, _, inside = demo('--record', tmp_path / 'run')
    statuses, outputs = (
        inside.listen(DiagnosticStatus, 'safety/status'),
        inside.listen(Twist, 'cmd_vel_out'),
    )
    inside.wait_for_state('stopped', 'waiting for a free way')
    outputs.clear()
    wait_for(lambda: any(twist.linear.x > 0.3 for twist in outputs), 90)
    assert 'estop' not in {status.message for status in statuses}
    nodes = children_of(process.pid)
    assert (len(nodes), process.end()) == (3, 0)
    assert not any(map(is_running, nodes))

    status, out, err = cli(
        'replay', tmp_path / 'run', '--params-file', tmp_path / 'run' / 'params.yaml'
    )
    assert (status, 'protective: obstacle' in out) == (0, True)
    assert {'cmd: /cmd_vel_in', 'odom: /odom', 'color_info: /color/camera_info'} <= set(
        err.splitlines()
    )


@pytest.mark.parametrize('number', [signal.SIGTERM, signal.SIGKILL])
def test_no_process_is_left_behind(demo, number):
    process, client, _ = demo()
    client.wait_until_up()
    nodes = children_of(process.pid)
    assert (process.end(number) == 0) is (number == signal.SIGTERM)
    wait_for(lambda: not any(map(is_running, nodes)))


def test_a_port_in_use_ends_the_demo_with_its_cause(demo):
    _, client, _ = demo()
    client.wait_until_up()
    second, *_ = demo('--port', client.port)
    assert second.wait() == 2
    assert second.output.splitlines()[-1].endswith(f'port {client.port}: Address already in use')
