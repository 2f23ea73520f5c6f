"""The launch files under the real `launch`. Plain processes cover the same nodes in test/nodes."""

import contextlib
import importlib
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest

# Not `launch`, which would find this repository's folder of that name.
pytest.importorskip('launch_ros', reason='launch_ros is absent; it comes with a ROS installation')

import launch_pytest
import yaml
from launch.actions import (
    GroupAction,
    IncludeLaunchDescription,
    RegisterEventHandler,
    SetEnvironmentVariable,
)
from launch.event_handlers import OnProcessStart
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import PushRosNamespace
from rcl_interfaces.srv import GetParameters
from rclpy.serialization import serialize_message
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from support.frames import image_fields, thirds
from support.graph import Camera, Driver, free_port
from support.http import Client
from support.sensors import Lidar
from support.waiting import wait_for

from launch import LaunchDescription
from rcan_depth.incidents.bag_writer import BagWriter
from rcan_depth.settings.resources import config_dir

FILES = Path(__file__).parents[2] / 'launch'
ROS2 = [sys.executable, '-c', 'import sys, ros2cli.cli; sys.exit(ros2cli.cli.main())']
# Stands in for a driver or a player, to show how it is started.
ECHO = """#!/bin/sh
echo "started: $* in $ROS_DOMAIN_ID with $FASTDDS_DEFAULT_PROFILES_FILE"
exec sleep 60
"""
PARENT = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, LogInfo
from launch.substitutions import LaunchConfiguration
def generate_launch_description():
    return LaunchDescription([
        IncludeLaunchDescription(%r),
        DeclareLaunchArgument('params_file', default_value='theirs.yaml'),
        LogInfo(msg=['next: ', LaunchConfiguration('params_file')]),
    ])
"""
BRINGUP = """
from launch import LaunchDescription
from launch_ros.actions import Node
def generate_launch_description():
    base = Node(package='turtlebot3_node', executable='turtlebot3_ros', output='screen')
    return LaunchDescription([base])
"""
FITTED_ARGUMENTS = {
    'use_sim_time': 'true',
    'bridge': 'false',
    'cmd_vel_in': '/cmd_vel_in',
    'cmd_vel_out': '/cmd_vel_out',
}
FITTED_ROBOT = """
/site/r1/**:
  ros__parameters:
    audit.path: %s
    braking.enabled: true
    depth_timeout_s: 2.0
    sensors:
      lidar: {kind: scan, topic: scan, timeout_s: 2.0}
      rear: {kind: depth, topic: back/image, timeout_s: 1.0, mount: {x_m: -0.2, yaw_deg: 180.0}}
"""


@pytest.fixture
def client():
    return Client(free_port())


@pytest.fixture
def bags():
    """Imported late, so that only the tests that write bags need the pip extras."""
    return importlib.import_module('support.bags')


@pytest.fixture
def started():
    return {}


@launch_pytest.fixture
def robot(graph, client, started):
    file = graph.folder / 'robot.yaml'
    values = f'audit.path: {graph.audit_path}, agent.min_obstacle_m: 0.4, depth_timeout_s: 5'
    values += ', robot_name: "007"'
    file.write_text(f'/**: {{ros__parameters: {{{values}}}}}')
    arguments = {
        'namespace': 'r1',
        'preset': 'mobile_base',
        'params_file': str(file),
        'min_obstacle_m': '0.5',
        'depth_topic': '/front/depth',
        'cmd_vel_in': '/cmd_vel_in',
        'cmd_vel_out': '/cmd_vel_out',
        'port': str(client.port),
    }
    source = PythonLaunchDescriptionSource(str(FILES / 'rcan_depth.launch.py'))

    def note(event, _):
        started[event.process_name.partition('-')[0]] = event.pid

    return LaunchDescription(
        [
            SetEnvironmentVariable('ROS_DOMAIN_ID', graph.env['ROS_DOMAIN_ID']),
            RegisterEventHandler(OnProcessStart(on_start=note)),
            IncludeLaunchDescription(source, launch_arguments=arguments.items()),
            launch_pytest.actions.ReadyToTest(),
        ]
    )


@pytest.mark.launch(fixture=robot)
def test_the_arguments_reach_the_nodes_and_a_dead_node_respawns(graph, client, started):
    camera, driver = Camera(graph, '/front/depth'), Driver(graph)
    driver.wait_for_output(0.5)
    client.wait_until_up().wait_for_json(
        '/api/status', robot_name='007', threshold_m=0.5, filters=['ghosts']
    )
    assert wait_for(lambda: graph.node.count_publishers('/r1/depth/zones')) == 1
    os.kill(first := started['depth_zones'], signal.SIGKILL)
    wait_for(lambda: started['depth_zones'] != first)
    camera.frame = thirds(2000, 450, 2000)
    client.wait_for_json('/api/status', state='estop')
    driver.wait_for_output(0)


@launch_pytest.fixture
def fitted_robot(graph):
    file = graph.folder / 'robot.yaml'
    file.write_text(FITTED_ROBOT % graph.audit_path)
    arguments = {'params_file': str(file), **FITTED_ARGUMENTS}
    source = PythonLaunchDescriptionSource(str(FILES / 'rcan_depth.launch.py'))
    ours = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    return LaunchDescription(
        [
            SetEnvironmentVariable('ROS_DOMAIN_ID', graph.env['ROS_DOMAIN_ID']),
            GroupAction([PushRosNamespace('site/r1'), ours]),
            launch_pytest.actions.ReadyToTest(),
        ]
    )


def drive_fitted_robot(graph):
    """Reverse under a clock that runs at half speed, until the rear camera or the lidar objects."""
    started_s, clock = time.monotonic(), graph.advertise(Clock, '/clock')

    def now():
        return Time(seconds=100 + (time.monotonic() - started_s) / 2).to_msg()

    graph.repeat(lambda: clock.publish(Clock(clock=now())), 0.02)
    front, rear = (Camera(graph, f'/site/r1/{name}/image') for name in ('depth', 'back'))
    lidar, driver = Lidar(graph, '/site/r1/scan'), Driver(graph, -0.5)
    front.stamp = rear.stamp = lidar.stamp = now
    driver.wait_for_output(-0.5)
    rear.frame = None
    driver.wait_for_output(0)
    rear.frame = front.frame
    driver.wait_for_output(-0.5)
    lidar.ranges = [3.0] * 170 + [0.25] * 21 + [3.0] * 169
    driver.wait_for_output(0)
    driver.speed = 0.5
    driver.wait_for_output(0.5)


@pytest.mark.launch(fixture=fitted_robot)
def test_two_cameras_and_a_lidar_in_a_parents_namespace_on_simulated_time(graph):
    drive_fitted_robot(graph)


def test_the_same_under_the_ros2_command(graph):
    (graph.folder / 'robot.yaml').write_text(FITTED_ROBOT % graph.audit_path)
    (parent := graph.folder / 'parent.launch.xml').write_text(
        f"""<launch><group><push_ros_namespace namespace="site/r1"/>
        <include file="{FILES / 'rcan_depth.launch.py'}"/></group></launch>"""
    )
    arguments = [f'{name}:={value}' for name, value in FITTED_ARGUMENTS.items()]
    launch = ros2_launch(graph, parent, 'params_file:=robot.yaml', *arguments)
    drive_fitted_robot(graph)
    assert (launch.end(), launch.output.count('process has finished cleanly')) == (0, 3)


def test_ros2_bag_play_latches_the_e_stop_and_a_clear_releases_it_once_the_way_is_free(graph):
    pytest.importorskip('ros2bag')

    def play(name, millimetres, start_s):
        image = Image(**image_fields(thirds(2000, millimetres, 2000), '16UC1'))
        with contextlib.closing(BagWriter(graph.folder / name)) as bag:
            for index in range(600):
                time_ns = start_s * 10**9 + index * 10**8
                image.header.stamp = Time(nanoseconds=time_ns).to_msg()
                serialised = serialize_message(image)
                bag.write('/depth/image', 'sensor_msgs/msg/Image', time_ns, serialised)
        return graph.run([*ROS2, 'bag', 'play', name, '--clock', '50'])

    ros2_launch(graph, 'rcan_depth.launch.py', 'use_sim_time:=true', 'bridge:=false')
    player = play('blocked', 210, start_s=1000)
    graph.wait_for_state('estop', 'obstacle at 21 cm')
    assert not graph.call('safety/clear').success
    player.end()
    play('free', 2000, start_s=2000)
    wait_for(lambda: graph.call('safety/clear').success)
    graph.wait_for_state('running')


def ros2_launch(graph, file, *arguments, **env):
    """Run `ros2 launch` with the test's folder as a prefix, and without a DDS profile."""
    env = {
        'AMENT_PREFIX_PATH': f'{graph.folder}:{os.environ.get("AMENT_PREFIX_PATH", sys.prefix)}',
        'PATH': f'{graph.folder}:{os.environ["PATH"]}',
        'FASTDDS_DEFAULT_PROFILES_FILE': '',
        'FASTRTPS_DEFAULT_PROFILES_FILE': '',
        'ROS_HOME': str(graph.folder),
        **env,
    }
    return graph.run([*ROS2, 'launch', '-n', FILES / file, *arguments], env)


def install(graph, package, path, content):
    for file in (
        graph.folder / 'share/ament_index/resource_index/packages' / package,
        graph.folder / path,
    ):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
        file.chmod(0o755)
    (graph.folder / 'share' / package).mkdir(exist_ok=True)


def start_line(process):
    return wait_for(lambda: re.search('started: (.*)\n', process.output))[1]


def last_parameters(line):
    [node] = yaml.safe_load(Path(re.findall(r'--params-file (\S+)', line)[-1]).read_text()).values()
    return node['ros__parameters']


def test_a_burger_drives_by_its_lidar_alone_and_rviz_follows_its_namespace(graph):
    install(graph, 'rviz2', 'lib/rviz2/rviz2', ECHO)
    file = config_dir() / 'robots' / 'turtlebot3_burger.yaml'
    arguments = ['camera:=none', f'params_file:={file}', 'rviz:=true', 'bridge:=false']
    arguments += [
        'namespace:=r1',
        'namespace_tf:=true',
        'input_stamped:=false',
        'output_stamped:=false',
    ]
    arguments += ['cmd_vel_in:=/cmd_vel_in', 'cmd_vel_out:=/cmd_vel_out']
    launch = ros2_launch(graph, 'rcan_depth.launch.py', *arguments)
    lidar, driver = Lidar(graph, '/r1/scan'), Driver(graph, 0.2)
    driver.wait_for_output(0.2)
    lidar.ranges = [0.11] * 10 + [3.0] * 340 + [0.11] * 10
    driver.wait_for_output(0)
    rviz = re.search(r'-d (\S+) .* /tf:=/r1/tf .*/tf_static:=/r1/tf_static', start_line(launch))
    assert 'depth/overlay' not in Path(rviz[1]).read_text()
    assert 'depth_zones' not in launch.output


def test_a_turtlebot3s_base_is_moved_off_cmd_vel(graph):
    install(graph, 'turtlebot3_node', 'lib/turtlebot3_node/turtlebot3_ros', ECHO)
    install(graph, 'turtlebot3_bringup', 'share/turtlebot3_bringup/launch/robot.launch.py', BRINGUP)
    assert '-r cmd_vel:=base/cmd_vel' in start_line(ros2_launch(graph, 'turtlebot3_base.launch.py'))


def test_the_demo_runs_apart_and_ends_cleanly(graph, client):
    demo = ros2_launch(graph, 'demo.launch.py', f'port:={client.port}')
    client.wait_until_up().wait_for_json(
        '/api/status', state='running', robot_name='Simulated robot'
    )
    assert graph.node.count_publishers('/cmd_vel_out') == 0
    assert (demo.end(), demo.output.count('process has finished cleanly')) == (0, 5)
    assert not (graph.folder / 'rcan_depth').exists()


def test_the_realsense_driver_gets_its_settings_and_the_profile(graph):
    install(graph, 'realsense2_camera', 'lib/realsense2_camera/realsense2_camera_node', ECHO)
    arguments = ['camera:=realsense', 'camera_serial:=0189', 'namespace:=r1', 'bridge:=false']
    line = start_line(ros2_launch(graph, 'rcan_depth.launch.py', *arguments))
    assert last_parameters(line) == {'serial_no': '_0189'}
    assert re.search(
        r'__node:=camera .*__ns:=/r1/camera .*realsense\.yaml .*fastdds_localhost\.xml', line
    )
    wait_for(lambda: graph.node.count_subscribers('/r1/camera/camera/depth/image_rect_raw'))


@pytest.mark.parametrize(
    ('package', 'file', 'executable', 'settings'),
    [
        ('depthai_ros_driver', 'camera.launch.py', 'camera_node', 'oak_v2.yaml'),
        ('depthai_ros_driver', 'driver.launch.py', 'driver_node', 'oak_v3.yaml'),
        ('depthai_ros_driver_v3', 'driver.launch.py', 'driver_node', 'oak_v3.yaml'),
    ],
)
def test_each_oak_driver_is_set_up_attached_and_respawned(
    graph, package, file, executable, settings
):
    install(graph, package, f'share/{package}/launch/{file}', '')
    install(graph, package, f'lib/{package}/{executable}', ECHO.replace('sleep 60', 'false'))
    install(graph, 'tf2_ros', 'lib/tf2_ros/static_transform_publisher', ECHO)
    arguments = ['namespace:=r1', 'namespace_tf:=true', 'camera_frame:=mast', 'bridge:=false']
    launch = ros2_launch(
        graph, 'rcan_depth.launch.py', 'camera:=oak', 'camera_serial:=1844', *arguments
    )
    driver = rf'__node:=oak .*__ns:=/r1 .*{settings} .*:=/r1/tf_static .*fastdds_localhost\.xml'
    wait_for(lambda: len(re.findall(f'started: .*{driver}', launch.output)) > 1)
    serial = 'camera.i_mx_id' if settings == 'oak_v2.yaml' else 'driver.i_device_id'
    assert last_parameters(re.search(driver, launch.output)[0]) == {serial: '1844'}
    assert '--frame-id mast --child-frame-id oak ' in launch.output
    names = ['camera_min_range_m', 'agent.min_obstacle_m']
    gate = graph.call('/r1/safety_gate/get_parameters', GetParameters, names=names)
    assert [value.double_value for value in gate.values] == pytest.approx(
        [0.35, 0.45] if settings == 'oak_v2.yaml' else [0.2, 0.3]
    )
    wait_for(lambda: graph.node.count_subscribers('/r1/oak/stereo/image_raw'))


def test_a_file_included_after_ours_keeps_its_defaults_and_a_near_miss_is_named(graph):
    parent = graph.folder / 'parent.launch.py'
    parent.write_text(PARENT % str(FILES / 'rcan_depth.launch.py'))
    launch = ros2_launch(graph, parent, 'parms_file:=mine.yaml', 'bridge:=false')
    assert wait_for(lambda: re.search('next: (.*)\n', launch.output))[1] == 'theirs.yaml'
    assert 'parms_file is not an argument of rcan_depth; did you mean params_file?' in launch.output


def test_a_missing_driver_is_named(graph):
    launch = ros2_launch(
        graph, 'rcan_depth.launch.py', 'camera:=oak', AMENT_PREFIX_PATH=str(graph.folder)
    )
    assert (launch.wait(), 'needs the ROS package depthai_ros_driver' in launch.output) == (1, True)


def test_replay_plays_a_bag_into_the_nodes_and_starts_rviz_in_their_own_domain(graph, bags):
    install(graph, 'rviz2', 'lib/rviz2/rviz2', ECHO)
    frames = bags.depth_messages([thirds(900, 900, 900)] * 3 + [thirds(900, 210, 900)] * 9)
    bag = bags.write_bag(graph.folder / 'bag', frames)
    launch = ros2_launch(graph, 'replay.launch.py', f'bag:={bag}', 'bridge:=false', 'rviz:=true')
    note = r'ROS_DOMAIN_ID=(\d+).* audit log (\S+)'
    domain, log = wait_for(lambda: re.search(note, launch.output)).groups()
    assert domain != graph.env['ROS_DOMAIN_ID']
    wait_for(lambda: re.search(rf'started: -d \S+rcan_depth\.rviz .* in {domain} ', launch.output))
    wait_for(lambda: 'the recording has ended' in launch.output)
    wait_for(lambda: 'obstacle at 21 cm' in Path(log).read_text())


@pytest.mark.parametrize('switch', ['depth_enabled:=false', 'camera:=none'])
def test_replay_plays_a_bag_without_depth_if_told_to(graph, bags, switch):
    messages = []
    for index in range(40):
        time_ns = bags.START_NS + index * 10**8
        messages.append(('/scan', time_ns, bags.scan(time_ns, 3.0 if index < 20 else 0.25)))
    (file := graph.folder / 'robot.yaml').write_text(
        '/**: {ros__parameters: {sensors.lidar: {kind: scan, topic: scan, timeout_s: 2.0}}}'
    )
    bag = bags.write_bag(graph.folder / 'bag', messages)
    arguments = [f'bag:={bag}', f'params_file:={file}', 'preset:=mobile_base', 'bridge:=false']
    refused = ros2_launch(graph, 'replay.launch.py', *arguments)
    assert (refused.wait(), 'depth_enabled:=false' in refused.output) == (1, True)
    launch = ros2_launch(graph, 'replay.launch.py', *arguments, switch)
    log = Path(wait_for(lambda: re.search(r'audit log (\S+)', launch.output))[1])
    wait_for(lambda: 'the recording has ended' in launch.output)
    wait_for(lambda: 'braking for an obstacle' in log.read_text())


def test_replay_refuses_what_it_cannot_play(graph, bags):
    (bag := graph.folder / 'run.bag').write_text('not a bag at all')
    launch = ros2_launch(graph, 'replay.launch.py', f'bag:={bag}')
    assert (launch.wait(), 'damaged, cut short or not a bag' in launch.output) == (1, True)
