import sys
from pathlib import Path

from geometry_msgs.msg import Twist
from support.frames import thirds
from support.graph import Camera, free_port
from support.http import Client
from support.waiting import wait_for

EXAMPLES = Path(__file__).parents[2] / 'examples'


def test_the_zone_listener(graph):
    Camera(graph).frame = thirds(0, 800, 1200)
    graph.start('depth_zones')
    listener = graph.run([sys.executable, EXAMPLES / 'zone_listener.py'])
    assert wait_for(lambda: 'most room: right' in listener.output)


def test_the_http_agent_drives_through_the_gate(graph):
    camera, outputs, client = Camera(graph), graph.listen(Twist, 'cmd_vel_out'), Client(free_port())
    token = {'RCAN_BRIDGE_VIEWER_TOKEN': 'v' * 32}
    for node in ('depth_zones', 'safety_gate', 'rcan_bridge'):
        graph.start(node, {'port': client.port}, env=token)
    client.wait_until_up()
    graph.run(
        [sys.executable, EXAMPLES / 'http_agent.py', f'http://127.0.0.1:{client.port}'], token
    )
    wait_for(lambda: outputs and outputs[-1].linear.x == 0.3)
    camera.frame = thirds(2000, 600, 500)
    assert wait_for(lambda: outputs[-1].angular.z == 0.6)
