"""A real gate on a slow base, and on a laggy link."""

import json
import math
import signal
import time

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from support.graph import Camera, Driver
from support.waiting import wait_for

from rcan_depth.audit.clock import now_ms
from rcan_depth.demo.world.base import Base, Drive
from rcan_depth.geometry import Velocity
from rcan_depth.nodes.publishers import Publishers


def test_a_burst_of_commands_is_one_senders_and_a_restart_is_another():
    senders = Publishers(top_rate_hz=math.inf)
    names = [senders.name('', {'publication_sequence_number': n}) for n in (7, 60, 61, 1)]
    assert [name == names[0] for name in names] == [True, True, True, False]


def test_late_commands_become_zero_until_timely_ones_come(graph):
    commands, lag_s = graph.advertise(TwistStamped, 'cmd_vel_in'), [0]
    outputs = graph.listen(Twist, 'cmd_vel_out')

    def send():
        command = TwistStamped()
        command.header.stamp, command.twist.linear.x = graph.node.get_clock().now().to_msg(), 0.5
        command.header.stamp.sec -= lag_s[0]
        commands.publish(command)

    graph.repeat(send)
    graph.start('safety_gate', {'depth_enabled': False, 'input_stamped': True})
    wait_for(lambda: outputs and outputs[-1].linear.x == 0.5)
    lag_s[0] = 8
    assert graph.wait_for_state('limited')['cause'] == 'late'
    wait_for(lambda: outputs[-1].linear.x == 0)
    lag_s[0] = 0
    wait_for(lambda: outputs[-1].linear.x == 0.5)


def test_what_it_measures_is_shown_and_outlives_a_power_cut(graph):
    given = {'braking.enabled': True, 'braking.learn': True}
    driver, poses = Driver(graph, 0.0), graph.advertise(Odometry, 'odom')
    base, clock = Base(Drive(2, 0.4, delay_s=0.3)), [time.time()]

    def live():
        now_s, pose = time.time(), Odometry()
        for _ in range(10):
            base.step((now_s - clock[0]) / 10)
        clock[0], driver.speed = now_s, 0.3 * (now_s % 3.2 < 1.6)
        base.command(Velocity(x=driver.outputs[-1].linear.x if driver.outputs else 0))
        pose.header.stamp.sec, pose.header.stamp.nanosec = divmod(round(now_s * 1e9), 10**9)
        pose.pose.pose.position.x = base.pose.place.real
        poses.publish(pose)

    camera = Camera(graph)
    camera.frame = camera.frame * 4
    graph.start('depth_zones', given)
    graph.repeat(live, 0.02)
    runtime = {'XDG_RUNTIME_DIR': str(graph.folder / 'runtime')}
    (graph.folder / 'runtime').mkdir()
    gate = graph.start('safety_gate', given, env=runtime)
    graph.wait_for_diagnosis('safety_gate', 'deceleration_mps2: 0.')
    disk = graph.folder / 'audit.jsonl.kept'
    wait_for(lambda: disk.exists() and '"base":{' in disk.read_text())
    gate.end(signal.SIGKILL)
    for file in (graph.folder / 'runtime').rglob('*.kept'):
        file.unlink()

    since_ms = now_ms()
    graph.start('safety_gate', given, env=runtime)
    wait_for(lambda: int(graph.wait_for_state('estop')['at_ms']) > since_ms)
    found = json.loads(graph.wait_for_state('estop')['base'])['in_force']
    assert list(found.values()) == pytest.approx([0.3, 0.4, 2], abs=0.12)
