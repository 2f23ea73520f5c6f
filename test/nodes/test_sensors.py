"""Further sensors, TF and `check`, on real nodes."""

import importlib.util
import json
import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import LaserScan, PointCloud2, PointField, Range
from std_msgs.msg import Bool, String
from support.frames import thirds
from support.graph import Camera, Driver, children_of, values
from support.sensors import OPTICAL, Lidar, link
from support.waiting import wait_for

from rcan_depth.nodes.process import node_command
from rcan_depth.nodes.runtime import qos

HAS_TF = importlib.util.find_spec('tf2_msgs') is not None
BEHIND = [3.0] * 170 + [0.25] * 21 + [3.0] * 169


def robot(**sensors):
    # Patient, so that a busy machine does not look like a dead sensor.
    sensors = {name: {'timeout_s': 5.0} | sensor for name, sensor in sensors.items()}
    return {'braking.enabled': True, 'sensors': sensors}


def cloud_of(points):
    fields = [PointField(name=name, offset=4 * n, datatype=7) for n, name in enumerate('xyz')]
    data = np.array(points, '<f4').tobytes()
    return PointCloud2(height=1, width=len(points), fields=fields, point_step=12, data=data)


def test_each_kind_of_sensor_guards_the_rear_and_is_named_when_it_fails(graph):
    rearwards = {'mount.x_m': -0.2, 'mount.yaw_deg': 180.0}
    parameters = robot(
        lidar={'kind': 'scan', 'topic': 'scan'},
        rear={'kind': 'depth', 'topic': 'back/image', **rearwards},
        sonar={'kind': 'range', 'topic': 'sonar', **rearwards},
        points={'kind': 'cloud', 'topic': 'points', **rearwards},
    )
    Camera(graph)
    rear, lidar, driver = Camera(graph, 'back/image'), Lidar(graph), Driver(graph, -0.5)
    far = [[3, 3 * y, 0] for y in np.linspace(-1, 1, 200)]
    # Any nearer, and the robot would run into it as it brakes, and rightly stay held.
    near = [*far, *([0.18, 0.05 * y, 0] for y in np.linspace(-1, 1, 100))]
    sonar, cloud = Range(field_of_view=0.5, max_range=4.0, range=3.0), [cloud_of(far)]
    sonars, clouds = graph.advertise(Range, 'sonar'), graph.advertise(PointCloud2, 'points')
    graph.repeat(lambda: (sonars.publish(sonar), clouds.publish(cloud[-1])), 0.1)
    graph.start('depth_zones', parameters)
    graph.start('depth_zones', parameters | {'sensor': 'rear'})
    gate = graph.start('safety_gate', parameters)
    driver.wait_for_output(-0.5)
    assert wait_for(graph.listen(LaserScan, 'rear/depth/zones').copy)[0].header.stamp in rear.stamps
    assert wait_for(lambda: graph.node.count_publishers('/depth/overlay')) == 1

    def held_until(mend, reason=''):
        driver.wait_for_output(0)
        wait_for(
            lambda: reason in values(graph.listen(DiagnosticStatus, 'safety/status')[-1])['reason']
        )
        mend()
        driver.wait_for_output(-0.5)

    graph.wait_for_state('running')
    lidar.ranges = BEHIND
    held_until(lambda: setattr(lidar, 'ranges', [3.0] * 360))
    sonar.range = 0.05
    held_until(lambda: setattr(sonar, 'range', 3.0))
    cloud.append(cloud_of(near))
    held_until(cloud.pop)
    cloud.append(PointCloud2(width=2000, height=1000))
    held_until(cloud.pop, 'points: a cloud may have 1,000,000 points')
    [reader] = children_of(gate.pid)
    os.kill(reader, signal.SIGKILL)
    [reader] = wait_for(lambda: set(children_of(gate.pid)) - {reader})
    cloud.append(cloud_of(near))
    held_until(cloud.pop, 'path')
    rear.frame = thirds(0, 0, 0)
    held_until(lambda: setattr(rear, 'frame', thirds(2000, 2000, 2000)), 'rear')
    lidar.ranges = [0.0] * 360
    graph.wait_for_diagnosis('safety_gate: lidar', 'blind')
    assert (gate.end(), 'Traceback' in gate.output) == (0, False)
    assert not Path(f'/proc/{reader}').exists()


def test_a_cloud_reader_that_freezes_is_named_and_replaced_and_delays_no_exit(graph):
    points = {'kind': 'cloud', 'topic': 'points', 'timeout_s': 2.0}
    clouds = graph.advertise(PointCloud2, 'points')
    cloud = cloud_of([[3, 3 * y, 0] for y in np.linspace(-1, 1, 200)])
    graph.repeat(lambda: clouds.publish(cloud), 0.1)
    gate = graph.start('safety_gate', robot(points=points) | {'depth_enabled': False})
    graph.wait_for_diagnosis('safety_gate: points', 'ok')
    [frozen] = children_of(gate.pid)
    os.kill(frozen, signal.SIGSTOP)
    graph.wait_for_diagnosis('safety_gate: points', 'the process that reads clouds froze')
    graph.wait_for_diagnosis('safety_gate: points', 'ok')
    [reader] = children_of(gate.pid)
    assert (reader != frozen, 'clouds froze, and is being replaced' in gate.output) == (True, True)
    os.kill(reader, signal.SIGSTOP)
    asked_s = time.monotonic()
    assert (gate.end(signal.SIGTERM), time.monotonic() - asked_s < 10) == (0, True)
    assert not Path(f'/proc/{reader}').exists()


def test_check_describes_a_robot_and_says_what_mends_it(graph):
    parameters = robot(lidar={'kind': 'scan', 'topic': 'scan', 'mount.yaw_deg': 90.0})
    Camera(graph)
    Lidar(graph, 'laser/scan')
    graph.advertise(Odometry, 'base/odom')
    graph.start('depth_zones', parameters)
    graph.start('safety_gate', parameters)
    graph.wait_for_diagnosis('safety_gate: lidar', 'nobody')
    graph.wait_for_diagnosis('depth_zones', 'ok')
    check = graph.tool('check')
    assert check.wait() == 1
    for expected in (
        r'main camera +depth +/depth/image +[\d.]+ Hz +\d+ ms',
        r'lidar +scan +/scan +0.0 Hz +- +x 0 y 0 height 0 m, yaw 90',
        r'Top speed now +forward [\d.]+ m/s, back',
        'FAULT .*nobody publishes /scan; LaserScan topics seen: /laser/scan',
        'FAULT .*no base listens on /cmd_vel_out; launch with cmd_vel_out:=',
        'FAULT .*launch with odom_topic:=/base/odom',
    ):
        assert re.search(expected, check.output), check.output


def test_a_node_refuses_a_file_that_misses_it_and_warns_of_a_doubtful_one(graph):
    def start(text):
        file = graph.folder / f'{len(text)}.yaml'
        file.write_text(text)
        return graph.run(node_command('depth_zones', '--ros-args', '--params-file', file))

    keyed = start('rcan_depth: {ros__parameters: {mount.x_m: 0.1}}')
    twice = start('/**:\n  ros__parameters:\n    max_range_m: 4.0\n    max_range_m: 5.0\n')
    assert (keyed.wait(), 'write "/**:" in place of "rcan_depth:"' in keyed.output) == (2, True)
    wait_for(lambda: re.search('WARN.*max_range_m is given twice', twice.output))


@pytest.mark.skipif(HAS_TF, reason='tf2_msgs is installed')
def test_asking_for_tf_without_tf2_msgs_is_refused(graph):
    node = graph.start('depth_zones', {'base_frame': 'base_link'})
    assert (node.wait(), 'base_frame needs the ROS package tf2_msgs' in node.output) == (2, True)


@pytest.mark.skipif(not HAS_TF, reason='tf2_msgs is absent; it comes with a ROS installation')
def test_mounts_come_from_tf_and_a_missing_link_stops_the_robot(graph):
    from tf2_msgs.msg import TFMessage

    def broadcast(*links):
        publisher = graph.node.create_publisher(TFMessage, '/tf_static', qos(1, latched=True))
        publisher.publish(TFMessage(transforms=links))

    def mount_of(node, text):
        wait_for(lambda: text in values(graph.wait_for_diagnosis(node, ''))['mount'])

    parameters = robot(lidar={'kind': 'scan', 'topic': 'scan'}) | {'base_frame': 'base'}
    Camera(graph)
    lidar, driver = Lidar(graph), Driver(graph, 0.3)
    broadcast(link('camera', 'camera_optical', rpy_deg=OPTICAL))
    broadcast(link('base', 'laser', (0, 0, 0.2), (0, 0, 180)))
    graph.start('depth_zones', parameters)
    graph.start('safety_gate', parameters)
    graph.wait_for_state('stopped', "no usable TF from 'base' to 'camera_optical'")

    mast, heights = graph.advertise(TFMessage, '/tf'), [1.5]

    def move():
        moving = link('base', 'camera', (0.1, 0, heights[-1]))
        moving.header.stamp = graph.node.get_clock().now().to_msg()
        mast.publish(TFMessage(transforms=[moving]))

    graph.repeat(move)
    driver.wait_for_output(0.3)
    heights.append(1.8)
    mount_of('depth_zones', 'x 0.1 y 0 height 1.8 m (TF)')
    lidar.ranges = BEHIND  # it faces backwards, so this is ahead
    driver.wait_for_output(0)
    assert json.loads(graph.wait_for_state('limited')['limit'])['x_m'] == pytest.approx(
        0.25, abs=0.03
    )
    broadcast(link('base', 'camera', (0.1, 0, 1.6)))
    mount_of('depth_zones', 'height 1.6 m')
    wait_for(lambda: mast.get_subscription_count() == 0)


def test_a_bool_bumper_stops_the_robot_until_it_is_disabled_and_check_shows_it(graph):
    nose = {'kind': 'bumper', 'topic': 'bump', 'message': 'bool', 'timeout_s': 0}
    bumps, driver = graph.advertise(Bool, 'bump'), Driver(graph, 0.3)
    audit = graph.listen(String, 'safety/audit')
    graph.start('safety_gate', {'depth_enabled': False, 'sensors': {'nose': nose}})
    driver.wait_for_output(0.3)
    wait_for(lambda: bumps.get_subscription_count() >= 2)
    bumps.publish(Bool(data=True))
    driver.wait_for_output(0)
    check = graph.tool('check')
    check.wait()
    assert re.search(
        r'nose +bumper +/bump +on change.*Bumper nose +pressed', check.output, re.DOTALL
    )
    assert not re.search('FAULT.*(nose|bump)', check.output)

    parameters = [Parameter('sensors.nose.enabled', value=False).to_parameter_msg()]
    graph.call('safety_gate/set_parameters', SetParameters, parameters=parameters)
    driver.wait_for_output(0.3)
    wait_for(
        lambda: any(
            'sensors.nose.enabled' in each.data and 'from true to false' in each.data.lower()
            for each in audit
        )
    )
