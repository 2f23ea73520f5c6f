"""Stops and releases while real processes freeze, die or start late."""

import itertools
import json
import signal
import time

import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TwistStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger
from support.graph import Camera, Driver
from support.waiting import wait_for

from rcan_depth.nodes.gate.button import _last_values
from rcan_depth.nodes.gate.clock import GateClock
from rcan_depth.nodes.runtime import qos

NO_DEPTH = {'depth_enabled': False}


def test_a_button_held_before_the_start_stands_until_every_holder_lets_go(graph):
    first, second = (
        graph.node.create_publisher(Bool, 'emergency_stop', qos(10, latched=True)) for _ in range(2)
    )
    for publisher, values in ((first, [False, True]), (second, [True, False, False])):
        for value in values:
            publisher.publish(Bool(data=value))
    graph.start('safety_gate', NO_DEPTH)
    graph.wait_for_state('estop', 'emergency_stop is True')
    wait_for(lambda: 'still held' in graph.call('safety/clear').message)
    assert 'ok' not in {clear['outcome'] for clear in graph.records('clear')}

    first.publish(Bool(data=False))
    wait_for(lambda: graph.call('safety/clear').success)
    graph.node.destroy_publisher(second)
    first.publish(Bool(data=True))
    wait_for(lambda: 'still held' in graph.call('safety/clear').message)
    graph.node.destroy_publisher(first)
    wait_for(lambda: graph.call('safety/clear').success)


@pytest.mark.parametrize(
    ('histories', 'is_held'),
    [(['T', 'FF'], True), (['FT', 'TFF'], True), (['F', 'FF'], False), (['FTF'], False)],
)
def test_a_held_true_is_not_lost_where_messages_are_not_counted_as_on_humble(histories, is_held):
    for order in itertools.permutations(histories):
        heard = [(0, value == 'T') for value in ''.join(order)]
        assert any(_last_values(heard, len(histories))) is is_held


def test_what_waits_out_a_freeze_neither_moves_nor_releases_the_robot(graph):
    driver, gate = Driver(graph), graph.start('safety_gate', NO_DEPTH | {'cmd_timeout_s': 0.5})
    driver.wait_for_output(0.5)
    gate.send(signal.SIGSTOP)
    driver.speed = 0.7
    time.sleep(0.3)  # the lengths of these freezes are the test's input
    driver.speed = None
    time.sleep(0.5)
    gate.send(signal.SIGCONT)
    driver.wait_for_output(0)
    assert 0.7 not in {twist.linear.x for twist in driver.outputs}

    assert graph.call('safety/stop').success
    client = graph.node.create_client(Trigger, 'safety/clear')
    assert client.wait_for_service(30)
    gate.send(signal.SIGSTOP)
    answer = client.call_async(Trigger.Request())
    time.sleep(2.5)
    gate.send(signal.SIGCONT)
    [clear] = wait_for(lambda: graph.records('clear'))
    assert (clear['outcome'], clear['state'], 'expired' in clear['reason']) == (
        'blocked',
        'estop',
        True,
    )
    assert wait_for(answer.result).message.endswith('look, and try again')
    wait_for(lambda: graph.call('safety/clear').success)
    assert 'no remembered obstacle' in graph.call('safety/forget').message


def test_a_refusal_blames_a_freeze_only_if_that_was_its_cause(graph):
    gate = graph.start('safety_gate')
    client = graph.node.create_client(Trigger, 'safety/clear')
    assert graph.call('safety/clear').message == 'no depth reading has arrived yet'
    gate.send(signal.SIGSTOP)
    answer = client.call_async(Trigger.Request())
    time.sleep(0.3)
    gate.send(signal.SIGCONT)
    assert wait_for(answer.result).message == 'no depth reading has arrived yet'


def test_a_release_that_is_sent_again_acts_once_and_is_answered_each_time(graph):
    graph.start('safety_gate', NO_DEPTH)
    requests = graph.advertise(String, 'safety/request')
    replies = graph.listen(String, 'safety/reply')
    assert graph.call('safety/stop').success
    clear = {'id': 'a long and unique name', 'action': 'clear', 'expires_ms': time.time() * 2000}
    graph.repeat(lambda: requests.publish(String(data=json.dumps(clear))))
    wait_for(lambda: replies)
    assert graph.call('safety/stop').success
    heard = len(replies)
    wait_for(lambda: len(replies) > heard + 5)
    assert {json.loads(reply.data)['ok'] for reply in replies} == {True}
    assert (len(graph.records('clear')), graph.records()[-1]['state']) == (1, 'estop')


def test_a_call_that_was_sent_in_a_freeze_has_waited_however_late_it_arrives(graph):
    clock = GateClock(graph.node)
    before = clock.now()
    time.sleep(0.5)  # the freeze
    sent_ms = time.time() * 1000 - 100
    wait_for(lambda: clock.now() and not clock.has_waited())
    assert (clock.has_waited(sent_ms), clock.has_waited(time.time() * 1000)) == (True, False)
    assert clock.earliest_arrival(sent_ms).s <= before.s < clock.now().s - 0.4


def test_a_stop_that_waited_beside_a_clear_has_the_last_word(graph):
    gate = graph.start('safety_gate', NO_DEPTH)
    assert graph.call('safety/stop').success
    clients = [graph.node.create_client(Trigger, f'safety/{name}') for name in ('clear', 'stop')]
    assert all(client.wait_for_service(30) for client in clients)
    gate.send(signal.SIGSTOP)
    answers = [client.call_async(Trigger.Request()) for client in clients]
    time.sleep(0.5)
    gate.send(signal.SIGCONT)
    wait_for(lambda: all(answer.done() for answer in answers) and graph.records('clear'))
    assert json.loads(graph.audit_path.read_text().splitlines()[-1])['state'] == 'estop'


def test_every_standing_stop_is_in_the_status_and_keeps_its_count_over_a_restart(graph):
    gate = graph.start('safety_gate', NO_DEPTH)
    button = graph.advertise(Bool, 'emergency_stop')
    assert [graph.call('safety/stop').success for _ in range(2)] == [True] * 2
    wait_for(lambda: button.publish(Bool(data=True)) or 'True' in graph.records()[-1]['reason'])
    before = graph.wait_for_state('estop', 'emergency_stop is True')
    asked, pressed = json.loads(before['stops'])
    assert (asked['reason'], pressed['reason']) == ('', 'emergency_stop is True')
    assert (asked['count'] >= 2, asked['last_ms'] > asked['since_ms']) == (True, True)
    gate.end()
    graph.start('safety_gate', NO_DEPTH)
    after = wait_for(
        lambda: (
            (s := graph.wait_for_state('estop'))['at_ms']
            > str(graph.records('shutdown')[0]['timestamp_ms'] + 200)
            and s
        )
    )
    assert (after['stops'], after['since_ms']) == (before['stops'], before['since_ms'])


def test_a_second_camera_on_the_topic_is_named_and_does_not_hide_the_death_of_the_first(graph):
    front, driver = Camera(graph), Driver(graph)
    graph.start('depth_zones')
    graph.start('safety_gate', {'depth_timeout_s': 1.5})
    driver.wait_for_output(0.5)
    Camera(graph)
    assert 'camera_optical #' in graph.wait_for_state('stopped', 'two senders')['reason']
    front.frame = None
    graph.wait_for_state('stopped', 'still sends; clear if')
    assert driver.next_outputs() == {0}
    assert graph.call('safety/clear').success
    driver.wait_for_output(0.5)


def test_two_depth_zones_on_one_topic_are_named(graph):
    Camera(graph)
    first, second = graph.start('depth_zones'), graph.start('depth_zones')
    graph.start('safety_gate')
    reason = graph.wait_for_state('stopped', 'two senders')['reason']
    assert all(f'process {node.pid}' in reason for node in (first, second))


def test_a_node_that_publishes_only_zones_and_a_scan_drives_the_gate(graph):
    zones = LaserScan(ranges=[2.0] * 3, intensities=[1.0] * 3)
    scan = LaserScan(angle_min=-0.7, angle_increment=0.1, ranges=[float('inf')] * 15)
    for topic, message in (('depth/zones', zones), ('depth/scan', scan)):
        publisher = graph.advertise(LaserScan, topic)
        graph.repeat(lambda publisher=publisher, message=message: publisher.publish(message))
    driver = Driver(graph)
    graph.start('safety_gate', {'preset': 'mobile_base'})
    driver.wait_for_output(0.5)
    scan.ranges[7] = 0.45
    driver.wait_for_output(0)
    status = graph.wait_for_state('limited')
    assert json.loads(status['limit']) == pytest.approx({'x_m': 0.45, 'y_m': 0}, abs=0.1)
    wait_for(lambda: json.loads(graph.wait_for_state('limited')['free']).get('forward') == 0)
    zones.ranges[0] = 0.2
    graph.wait_for_state('estop', 'obstacle at 20 cm')


def test_ages_go_by_a_slow_simulated_clock(graph):
    publisher, started_s = graph.advertise(Clock, '/clock'), time.monotonic()

    def simulated():
        sec, nanosec = divmod(round((time.monotonic() - started_s + 100) * 0.1e9), 10**9)
        return Time(sec=sec, nanosec=nanosec)

    graph.repeat(lambda: publisher.publish(Clock(clock=simulated())), 0.02)
    camera = Camera(graph, period_s=0.8)  # 12.5 Hz on the simulated clock
    camera.stamp, driver = simulated, Driver(graph)
    for node in ('depth_zones', 'safety_gate'):
        graph.start(node, {'use_sim_time': True, 'depth_timeout_s': 0.5})
    driver.wait_for_output(0.5)
    assert driver.next_outputs(40) == {0.5}


def test_commands_stamped_by_a_late_clock_are_warned_of(graph):
    publisher = graph.advertise(TwistStamped, 'cmd_vel_in')

    def send():
        command = TwistStamped()
        command.header.stamp.sec, command.header.stamp.nanosec = divmod(
            time.time_ns() - 5 * 10**8, 10**9
        )
        publisher.publish(command)

    graph.repeat(send)
    graph.start('safety_gate', NO_DEPTH | {'input_stamped': True, 'output_stamped': True})
    assert graph.wait_for_diagnosis('safety_gate', 'diff_drive_controller drops old ones')
