import sys
from pathlib import Path

from geometry_msgs.msg import Twist
from sensor_msgs.msg import LaserScan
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


def test_the_http_agent_recovers_from_an_obstacle_and_waits_for_a_person(graph):
    zones = LaserScan(ranges=[4.0] * 3, intensities=[1.0] * 3)
    publisher, outputs = (
        graph.advertise(LaserScan, 'depth/zones'),
        graph.listen(Twist, 'cmd_vel_out'),
    )
    graph.repeat(lambda: publisher.publish(zones))
    client, token = Client(free_port(), 'a' * 32), {'RCAN_BRIDGE_AGENT_TOKEN': 'a' * 32}
    for node in ('safety_gate', 'rcan_bridge'):
        graph.start(node, {'port': client.port, 'allow_retreat': True}, env=token)
    client.wait_until_up()
    graph.run(
        [sys.executable, EXAMPLES / 'http_agent.py', f'http://127.0.0.1:{client.port}'], token
    )
    wait_for(lambda: outputs and outputs[-1].linear.x == 0.3)
    zones.ranges[1] = 0.2
    wait_for(lambda: outputs[-1].linear.x == -0.1)
    zones.ranges[1] = 4.0
    wait_for(lambda: outputs[-1].linear.x == 0.3)
    assert graph.records('clear')[0]['principal'] == 'agent-token'

    graph.call('safety/stop')
    count = len(outputs)
    wait_for(lambda: len(outputs) > count + 30)
    assert graph.wait_for_state('estop')['reason'].startswith('e-stop by ros')


def test_the_agents_policy_wanders_the_demo_without_odometry():
    from agent import wander

    outcome = wander(seed=100, seconds=30)
    assert (outcome.contacts, outcome.distance_m > 2) == ([], True)
