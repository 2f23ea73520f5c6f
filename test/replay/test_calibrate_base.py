"""`rcan_depth calibrate --base`."""

import math
import signal
import time

import pytest
import yaml
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry as OdometryMessage
from support.bags import header, write_bag
from support.waiting import wait_for

from rcan_depth.demo.world.base import Base, Drive
from rcan_depth.geometry import ZERO, Odometry, Velocity
from sim.open_floor import Encoders, messages
from sim.tap import make_message

WEAK = Drive(1.0, 0.5, 2.0, 1.2, delay_s=0.25)
DRIVE = [(1, ZERO), (2, Velocity(x=0.5)), (2, ZERO)]
SPIN = [(2, Velocity(yaw=1)), (2, ZERO)]


def bag_of(path, heard, commands=('/cmd_vel',)):
    def written():
        for now, each in heard:
            if isinstance(each, Odometry):
                (place, heading_rad), kind = each.pose, 'nav_msgs/msg/Odometry'
                turn = {'z': math.sin(heading_rad / 2), 'w': math.cos(heading_rad / 2)}
                pose = {'position': {'x': place.real, 'y': place.imag}, 'orientation': turn}
                fields = {'header': header(each.stamp_ns), 'pose': {'pose': pose}}
                yield '/odom', now.ros_ns, make_message(kind, fields)
            else:
                twist = {'linear': {'x': each.x}, 'angular': {'z': each.yaw}}
                for topic in commands:
                    yield topic, now.ros_ns, make_message('geometry_msgs/msg/Twist', twist)

    return write_bag(path / 'drive', written())


def braking_in(text):
    return yaml.safe_load(text)['/**']['ros__parameters']['braking']


def test_a_bag_gives_a_parameter_file_and_a_plot(cli, tmp_path):
    bag = bag_of(tmp_path, messages(WEAK, DRIVE + SPIN), ['/cmd_vel_in', '/cmd_vel'])
    status, out, err = cli('calibrate', '--base', bag, '--plot', tmp_path / 'base.svg')
    assert (status, 'cmd: /cmd_vel\n' in err, '3.0 s, speed: 0.' in err) == (0, True, True)
    assert braking_in(out) == pytest.approx(
        {'delay_s': 0.25, 'deceleration_mps2': 0.5, 'turn_deceleration_radps2': 1.2}, abs=0.04
    )
    assert 'by odometry' in (tmp_path / 'base.svg').read_text()


def test_what_gentle_stops_cannot_show_is_left_out_and_named(cli, tmp_path):
    out = cli('calibrate', '--base', bag_of(tmp_path, messages(WEAK, DRIVE, smoother_mps2=0.4)))[1]
    assert list(braking_in(out)) == ['delay_s']
    assert '# deceleration_mps2 is not measured: it kept up with 0.' in out


@pytest.mark.parametrize(
    ('encoders', 'commands', 'arguments', 'error'),
    [
        (Encoders(scale=0), ['/cmd_vel'], [], 'hardly any of the speed'),
        (Encoders(silent_s=(0, 9)), ['/cmd_vel'], [], 'no Odometry topic'),
        (Encoders(), ['/a/cmd_vel', '/b/cmd_vel'], [], '--cmd-topic among /a/cmd_vel, /b/cmd_vel'),
        (Encoders(), ['/cmd_vel'], ['--odom-topic', 'wheels'], 'no odom topic wheels'),
        (Encoders(), ['/cmd_vel'], ['--plot', 'base.txt'], 'a plot needs a name'),
        (Encoders(), ['/cmd_vel'], ['--duration', '2'], 'no stop'),
    ],
)
def test_it_says_why_it_cannot(cli, tmp_path, encoders, commands, arguments, error):
    bag = bag_of(tmp_path, messages(WEAK, DRIVE, encoders), commands)
    status, out, err = cli('calibrate', '--base', bag, *arguments)
    assert (status, out, error in err) == (2, '', True), err


def test_the_flags_of_the_floor_and_of_the_base_are_kept_apart(cli, tmp_path):
    assert 'or --base' in cli('calibrate')[2]
    assert 'go with --base' in cli('calibrate', tmp_path, '--plot', 'a.png')[2]
    assert '--cmd-topic' in cli('calibrate', '--base', '--topic', 'depth')[2]
    assert 'not a bag' in cli('calibrate', '--base', tmp_path)[2]


def test_it_listens_to_a_live_robot_and_sends_nothing(graph):
    commands = graph.advertise(TwistStamped, 'cmd_vel')
    poses = graph.advertise(OdometryMessage, 'odom')
    base, clock = Base(WEAK), [time.time()]

    def live():
        now_s, command, pose = time.time(), TwistStamped(), OdometryMessage()
        for _ in range(10):
            base.step((now_s - clock[0]) / 10)
        clock[0], command.twist.linear.x = now_s, 0.4 * (now_s % 3.5 < 1.8)
        base.command(Velocity(x=command.twist.linear.x))
        commands.publish(command)
        pose.header.stamp.sec, pose.header.stamp.nanosec = divmod(round(now_s * 1e9), 10**9)
        pose.pose.pose.position.x = base.pose.place.real
        poses.publish(pose)

    graph.repeat(live, 0.02)
    tool = graph.tool('calibrate', '--base')
    wait_for(lambda: 'm/s², after' in tool.output)
    [node] = wait_for(lambda: [name for name in graph.node.get_node_names() if 'calibrate' in name])
    assert graph.node.get_publisher_names_and_types_by_node(node, '/') == []
    assert tool.end(signal.SIGINT) == 0
    found = braking_in(tool.output[tool.output.index('/**') :])
    assert found == pytest.approx({'delay_s': 0.25, 'deceleration_mps2': 0.5}, abs=0.12)
