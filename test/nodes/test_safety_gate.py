import json
import math
import resource
import signal
import sys
import time
from pathlib import Path

import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool
from support.frames import thirds
from support.graph import Camera, Driver, free_port, values
from support.waiting import wait_for

from rcan_depth.audit.files import Report, read_verified

NO_DEPTH = {'depth_enabled': False}
FREE, NEAR = thirds(2000, 2000, 2000), thirds(2000, 290, 2000)


def moving_robot(graph, parameters=None):
    camera, driver = Camera(graph), Driver(graph)
    zones, gate = graph.start('depth_zones', parameters), graph.start('safety_gate', parameters)
    driver.wait_for_output(0.5)
    return camera, driver, zones, gate


def test_an_obstacle_latches_until_an_audited_clear(graph):
    camera, driver, _, gate = moving_robot(graph)
    camera.frame = NEAR
    since_ms = graph.wait_for_state('estop', 'obstacle at 29 cm')['since_ms']
    refusal = graph.call('safety/clear')
    assert (refusal.success, 'allow_retreat' in refusal.message) == (False, True)
    camera.frame = FREE
    assert driver.next_outputs() == {0}
    assert graph.wait_for_state('estop')['since_ms'] == since_ms
    assert wait_for(lambda: graph.listen(Bool, 'safety/estop', latched=True))[0].data

    wait_for(lambda: graph.call('safety/clear').success)
    assert graph.records('clear')[-1]['outcome'] == 'ok'
    driver.wait_for_output(0.5)
    assert graph.call('safety/stop').success
    driver.wait_for_output(0)
    assert gate.end() == 0

    records = list(read_verified(graph.audit_path, None, Report()))
    assert (records[0]['event'], records[-1]['event']) == ('start', 'shutdown')
    assert all(
        {'principal', 'ruri', 'timestamp_ms', 'message_id', 'outcome'} <= r.keys() for r in records
    )
    obstacle, request, *_ = graph.records('estop')
    assert (obstacle['reading']['center_cm'], obstacle['command']['x']) == (29, 0.5)
    assert (request['principal'], graph.records('clear')[0]['outcome']) == ('ros', 'blocked')
    assert graph.records('commands')[0]['counts'].keys() == {'passed', 'blocked'}


def test_killing_each_part_in_turn_stops_the_robot_and_it_recovers(graph):
    quick = {'depth_timeout_s': 1.0}
    bridge = graph.start('rcan_bridge', {'port': free_port()})
    camera_command = [sys.executable, Path(__file__).parents[1] / 'support' / 'camera_process.py']
    camera, driver = graph.run(camera_command), Driver(graph)
    zones, gate = graph.start('depth_zones'), graph.start('safety_gate', quick)
    driver.wait_for_output(0.5)

    def stops_then_recovers(recover):
        graph.wait_for_state('stopped', 'no depth reading')
        driver.wait_for_output(0)
        assert driver.next_outputs() == {0}
        recover()
        driver.wait_for_output(0.5)

    bridge.end(signal.SIGKILL)
    driver.wait_for_output(0.5)
    zones.send(signal.SIGSTOP)
    stops_then_recovers(lambda: zones.send(signal.SIGCONT))
    zones.end(signal.SIGKILL)
    stops_then_recovers(lambda: graph.start('depth_zones'))

    camera.end(signal.SIGKILL)
    stops_then_recovers(lambda: graph.run(camera_command))

    gate.end(signal.SIGKILL)
    graph.start('safety_gate')
    graph.wait_for_state('estop', 'without a shutdown record')
    assert driver.next_outputs() == {0}
    assert len(graph.records('stale_stop')) >= 3


def test_requests_are_answered_and_both_stops_survive_a_restart(graph):
    driver, gate = Driver(graph), graph.start('safety_gate', NO_DEPTH)
    requests, replies = (
        graph.advertise(String, 'safety/request'),
        graph.listen(String, 'safety/reply'),
    )

    def ask(text):
        wait_for(
            lambda: (
                requests.get_subscription_count() and graph.node.count_publishers('safety/reply')
            )
        )
        text = text if isinstance(text, str) else json.dumps({'principal': 'ada', **text})
        replies.clear()
        requests.publish(String(data=text))
        return json.loads(wait_for(lambda: replies)[0].data)

    driver.wait_for_output(0.5)
    graph.wait_for_diagnosis('safety_gate', 'ok')
    assert ask('{nope') == {'id': None, 'ok': False, 'reason': 'a request must be JSON'}
    assert 'action must be' in ask({'id': 1, 'action': 'go'})['reason']
    assert ask({'id': 'a', 'action': 'stop', 'reason': 'lunch\n\ud800'})['id'] == 'a'
    assert ask({'action': 'estop', 'reason': 'x' * 20000})['ok']
    assert 'expired' in ask({'action': 'clear', 'expires_ms': 1})['reason']
    assert gate.end(signal.SIGTERM) == 0
    wait_for(lambda: not requests.get_subscription_count())

    graph.start('safety_gate', NO_DEPTH)
    graph.wait_for_diagnosis('safety_gate', 'e-stop by ada')
    assert ask({'action': 'clear'})['ok']
    graph.wait_for_state('stopped', r'STOP by ada: lunch\n\ud800')
    assert ask({'action': 'resume'})['ok']
    driver.wait_for_output(0.5)
    audit = graph.listen(String, 'safety/audit', latched=True)
    wait_for(lambda: graph.records('resume')[0] in [json.loads(m.data) for m in audit])


@pytest.mark.parametrize('reliable', [False, True])
def test_emergency_stop_latches_on_true_only(graph, reliable):
    driver, button = Driver(graph), Bool(data=False)
    publisher = graph.advertise(Bool, 'emergency_stop', reliable=reliable)
    graph.repeat(lambda: publisher.publish(button))
    graph.start('safety_gate', NO_DEPTH)
    driver.wait_for_output(0.5)
    button.data = True
    graph.wait_for_state('estop')
    wait_for(lambda: driver.outputs[-1].linear.x == 0)  # earlier outputs may still be queued
    assert 'emergency_stop was True' in graph.call('safety/clear').message
    button.data = False
    assert driver.next_outputs() == {0}
    wait_for(lambda: graph.call('safety/clear').success)


def test_nan_silence_and_shutdown_each_send_zero(graph):
    driver = Driver(graph)
    gate = graph.start('safety_gate', NO_DEPTH | {'cmd_timeout_s': 0.5})
    for interruption in (math.nan, None):
        driver.speed = 0.5
        driver.wait_for_output(0.5)
        driver.speed = interruption
        wait_for(lambda: driver.outputs[-1].linear.x == 0)
    driver.speed = 0.5
    driver.wait_for_output(0.5)
    assert gate.end() == 0
    wait_for(lambda: driver.outputs[-1].linear.x == 0)


def test_an_exception_sends_zero_and_leaves_the_latch_set(graph):
    driver = Driver(graph)
    # The node as it is, but for a signal that raises inside its loop.
    script = (
        'import signal, sys; from rcan_depth.bringup.executables import safety_gate;'
        'signal.signal(signal.SIGUSR1, lambda *_: 1 / 0); sys.exit(safety_gate())'
    )
    options = ['-p', 'depth_enabled:=false', '-p', f'audit.path:={graph.audit_path}']
    gate = graph.run([sys.executable, '-c', script, '--ros-args', *options])
    driver.wait_for_output(0.5)
    assert gate.end(signal.SIGUSR1) == 1
    wait_for(lambda: driver.outputs[-1].linear.x == 0)
    assert 'ZeroDivisionError' in graph.records()[-1]['held']['estop']


@pytest.mark.parametrize(
    ('input_stamped', 'output_stamped'), [(True, True), (False, True), (True, False)]
)
def test_stamped_commands(graph, input_stamped, output_stamped):
    stamped = TwistStamped()
    stamped.header.frame_id, stamped.header.stamp.sec, stamped.twist.linear.x = 'base', 77, 0.9
    command = stamped if input_stamped else stamped.twist
    publisher = graph.advertise(type(command), 'cmd_vel_in')
    graph.repeat(lambda: publisher.publish(command))
    outputs = graph.listen(TwistStamped if output_stamped else Twist, 'cmd_vel_out')
    types = {'input_stamped': input_stamped, 'output_stamped': output_stamped}
    graph.start('safety_gate', NO_DEPTH | types | {'max_linear_speed_mps': 0.45})
    output = wait_for(lambda: outputs)[0]
    assert getattr(output, 'twist', output).linear.x == 0.45
    if output_stamped:
        assert output.header == stamped.header if input_stamped else output.header.stamp.sec > 10**9


def test_wrong_wiring_is_diagnosed(graph):
    graph.advertise(TwistStamped, 'cmd_vel_in')
    graph.listen(TwistStamped, 'cmd_vel_out')
    graph.start('safety_gate', {'camera_min_range_m': 0.35, 'agent.min_obstacle_m': 0.3})
    graph.wait_for_diagnosis(
        'safety_gate',
        '/probe sends geometry_msgs/msg/TwistStamped on /cmd_vel_in; set input_stamped:=true',
    )
    graph.wait_for_diagnosis('safety_gate', 'set output_stamped:=true')
    graph.wait_for_diagnosis('safety_gate', 'inside camera_min_range_m')
    graph.advertise(TwistStamped, 'cmd_vel_out')
    graph.wait_for_diagnosis('safety_gate', '/probe also publishes on /cmd_vel_out')


@pytest.mark.parametrize(
    ('parameters', 'remap', 'cause'),
    [
        ({}, ['cmd_vel_out:=cmd_vel_in'], 'the gate would feed itself'),
        ({'agent.min_obstacle_m': 30}, [], 'agent.min_obstacle_m must be a number from 0.05 to 5'),
        ({'rcan_config': 'gone.yaml'}, [], 'rcan_config gone.yaml: No such file'),
    ],
)
def test_a_bad_start_is_one_line(graph, parameters, remap, cause):
    gate = graph.start('safety_gate', parameters, remap=remap)
    assert gate.wait() == 2
    [line] = gate.output.splitlines()
    assert cause in line


def test_a_second_gate_needs_its_own_namespace(graph):
    default_log = {'audit.path': '', **NO_DEPTH}
    home = {'ROS_HOME': str(graph.folder)}
    graph.start('safety_gate', default_log, env=home)
    graph.wait_for_state('running')
    rival = graph.start('safety_gate', default_log, env=home)
    assert (rival.wait(), 'another gate' in rival.output) == (2, True)
    graph.start('safety_gate', default_log, remap=['__ns:=/b'], env=home)
    assert graph.call('/b/safety/stop').success
    assert (graph.folder / 'rcan_depth' / 'audit.b.jsonl').exists()
    graph.wait_for_state('running')


def test_the_threshold_the_footprint_and_the_caps_can_be_set_live(graph):
    _, driver, *_ = moving_robot(graph)

    def set_parameter(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return graph.call(
            'safety_gate/set_parameters', SetParameters, parameters=parameters
        ).results[0]

    ours, rclpys = 'from 0.05 to 5', 'Min: 0.05, Max: 5.0'  # rclpy checks floats first
    for bad, bounds in ((0, ours), ('near', ours), (0.0, rclpys), (math.nan, rclpys)):
        reason = set_parameter('agent.min_obstacle_m', bad).reason
        assert 'min_obstacle_m' in reason
        assert bounds in reason
    assert not set_parameter('depth_enabled', False).successful
    assert 'cross' in set_parameter('robot.footprint', '[[1,1],[-1,-1],[1,-1],[-1,1]]').reason
    assert set_parameter('robot.footprint', '[[0.1,0.3],[-0.5,0],[0.1,-0.3]]').successful
    assert set_parameter('max_linear_speed_mps', 0.25).successful
    driver.wait_for_output(0.25)
    assert set_parameter('agent.min_obstacle_m', 3).successful
    graph.wait_for_state('estop', 'under the 300 cm limit')
    assert set_parameter('agent.min_obstacle_m', 0.4).successful
    wait_for(lambda: graph.wait_for_state('estop')['threshold_m'] == '0.4')
    assert graph.records('config')[-1]['new'] == 0.4
    described = graph.call(
        'safety_gate/describe_parameters', DescribeParameters, names=['cmd_timeout_s']
    )
    assert described.descriptors[0].additional_constraints == 'a number from 0.05 to 10'
    assert described.descriptors[0].floating_point_range[0].to_value == 10


def test_with_a_full_disk_stops_work_and_records_follow_later(graph):
    camera, driver, _, gate = moving_robot(graph, {'audit.commands': 'each'})
    graph.call('safety/clear')
    unlimited = resource.prlimit(gate.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(
        gate.pid, resource.RLIMIT_FSIZE, (graph.audit_path.stat().st_size + 50, unlimited[1])
    )
    assert (
        graph.wait_for_diagnosis('safety_gate', 'cannot be written').level == DiagnosticStatus.ERROR
    )
    camera.frame = NEAR
    driver.wait_for_output(0)
    camera.frame = FREE
    assert 'cannot be written' in graph.call('safety/clear').message
    assert not graph.records('estop')

    resource.prlimit(gate.pid, resource.RLIMIT_FSIZE, unlimited)
    wait_for(lambda: graph.call('safety/clear').success)
    gate.end()
    assert 'estop' in [
        record['event'] for record in read_verified(graph.audit_path, None, Report())
    ]


def test_a_paused_sim_clock_does_not_pause_the_watchdog(graph):
    clock, publisher = Clock(clock=Time(sec=5)), graph.advertise(Clock, '/clock')
    camera, driver = Camera(graph), Driver(graph)

    def tick():
        clock.clock = Time(
            sec=5 + len(camera.stamps) // 20, nanosec=len(camera.stamps) % 20 * 50_000_000
        )
        publisher.publish(clock)
        return clock.clock

    camera.stamp = tick
    simulated = {'use_sim_time': True, 'depth_timeout_s': 1.0}
    graph.start('depth_zones', simulated)
    graph.start('safety_gate', simulated)
    driver.wait_for_output(0.5)
    camera.stamp = lambda: clock.clock
    graph.wait_for_state('stopped', 'clock fault')
    driver.speed = None
    assert driver.next_outputs() == {0}
    camera.stamps.clear()
    camera.stamp, driver.speed = tick, 0.5
    driver.wait_for_output(0.5)


def test_frames_stamped_hours_ago_work_and_the_skew_is_reported(graph):
    camera, *_ = moving_robot(graph)

    def three_hours_ago():
        sec, nanosec = divmod(time.time_ns(), 10**9)
        return Time(sec=sec - 3 * 3600, nanosec=nanosec)

    camera.stamp = three_hours_ago
    skew_s = values(graph.wait_for_diagnosis('safety_gate', 'clock skew'))['stamp_skew_s']
    assert float(skew_s) == pytest.approx(10800, abs=5)
    graph.wait_for_state('running')


def test_mobile_base_brakes_on_the_scan_and_creeps_on_request(graph):
    camera, driver, *_ = moving_robot(graph, {'preset': 'mobile_base', 'allow_creep': True})
    camera.frame = thirds(480, 480, 480)
    graph.wait_for_state('limited', 'braking')
    driver.wait_for_output(0)
    graph.wait_for_diagnosis('safety_gate', 'ok')
    assert graph.call('safety/creep', SetBool, data=True).success
    camera.frame = thirds(100, 100, 100)
    driver.wait_for_output(0.05)
    driver.next_outputs()
    graph.call('safety/creep', SetBool, data=False)
    graph.wait_for_state('estop', 'obstacle at 10 cm')
    assert graph.records('creep_start')


def test_the_gate_does_not_import_opencv(graph):
    script = 'import sys, rcan_depth.nodes.gate.node; sys.exit("cv2" in sys.modules)'
    assert graph.run([sys.executable, '-c', script]).wait() == 0
