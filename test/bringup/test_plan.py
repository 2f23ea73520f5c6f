import json
import re
from pathlib import Path

import pytest
import yaml

from rcan_depth.bringup.environment import (
    PROFILE_VARIABLES,
    isolate,
    large_frame_variables,
    node_variables,
)
from rcan_depth.bringup.plan import make_plan
from rcan_depth.demo.room import DEMO_PARAMETERS
from rcan_depth.errors import InputError
from rcan_depth.settings.resources import config_dir
from rcan_depth.settings.sources import NODE_SETTINGS, check_params_file
from rcan_depth.settings.zones import ZonesSettings


def test_arguments_left_unset_pass_nothing():
    plan = make_plan({'min_obstacle_m': '', 'port': '', 'log_level': 'debug'})
    assert plan.parameters == {'depth_zones': {}, 'safety_gate': {}, 'rcan_bridge': {}}
    assert (plan.remappings, plan.use_sim_time) == ({}, None)


def test_an_argument_outranks_the_file_which_outranks_the_camera(tmp_path):
    file = tmp_path / 'robot.yaml'
    file.write_text('/**: {ros__parameters: {agent.min_obstacle_m: 0.4, camera_min_range_m: 0.7}}')
    plan = make_plan(
        {'camera': 'oak', 'params_file': str(file), 'min_obstacle_m': '1', 'bridge': 'False'}
    )
    assert plan.parameters == {
        'depth_zones': {'camera_min_range_m': 0.7},
        'safety_gate': {'camera_min_range_m': 0.7, 'agent.min_obstacle_m': 1.0},
    }


def test_an_oak_claims_no_nearer_range_than_its_oldest_driver_gives():
    assert make_plan({'camera': 'oak'}).parameters['safety_gate'] == {'camera_min_range_m': 0.35}


def test_each_further_camera_and_the_recorder_get_a_node(tmp_path):
    file = tmp_path / 'robot.yaml'
    sensors = '{rear: {kind: depth, topic: rear/image}, lidar: {kind: scan, topic: scan}}'
    file.write_text(f'/**: {{ros__parameters: {{preset: indoor, sensors: {sensors}}}}}')
    nodes = make_plan({'params_file': str(file), 'bridge': 'false'}).parameters
    assert list(nodes) == ['depth_zones', 'safety_gate', 'depth_zones_rear', 'incident_recorder']
    assert nodes['depth_zones_rear'] == nodes['depth_zones'] | {'sensor': 'rear'}
    assert nodes['incident_recorder'] == nodes['depth_zones'] | {'braking.enabled': True}


@pytest.mark.parametrize(
    'switch', [{'camera': 'None'}, {'camera': 'oak', 'depth_enabled': 'false'}]
)
def test_a_robot_without_a_camera_gets_no_driver_and_no_depth_zones(tmp_path, switch):
    file = tmp_path / 'robot.yaml'
    file.write_text(
        '/**: {ros__parameters: {depth_enabled: true, sensors.a: {kind: scan, topic: a}}}'
    )
    plan = make_plan({'params_file': str(file), 'preset': 'indoor', **switch})
    assert list(plan.parameters) == ['safety_gate', 'rcan_bridge', 'incident_recorder']
    assert [values['depth_enabled'] for values in plan.parameters.values()] == [False] * 3
    assert (plan.driver, plan.notes) == ('', [])
    assert 'no obstacle stops the robot' in make_plan(switch).notes[0]
    with pytest.raises(InputError, match='camera:=none contradicts'):
        make_plan({'camera': 'none', 'depth_enabled': 'true'})


def test_a_second_camera_calls_for_the_main_ones_serial(tmp_path):
    file = tmp_path / 'robot.yaml'
    file.write_text('/**: {ros__parameters: {sensors.rear: {kind: depth, topic: rear/image}}}')
    two = {'camera': 'realsense', 'params_file': str(file)}
    assert 'sensors.rear is of the same make' in make_plan(two).notes[0]
    for serial in ('0189', '_0189', "'0189'"):
        plan = make_plan(two | {'camera_serial': serial})
        assert (plan.camera_serial, plan.notes) == ('0189', [])
    assert make_plan({'camera': 'realsense'}).notes == []
    assert 'camera_serial has no effect' in make_plan({'camera_serial': '0189'}).notes[0]


def plan_of_launch_line(robot, **changes):
    file = config_dir() / 'robots' / f'{robot}.yaml'
    line = re.search(r'rcan_depth\.launch\.py(.*?)params_file:=', file.read_text(), re.DOTALL)[1]
    return make_plan(dict(re.findall(r'(\w+):=(\S+)', line)) | {'params_file': str(file)} | changes)


@pytest.mark.parametrize('robot', ['turtlebot3_burger', 'turtlebot3_waffle'])
def test_a_turtlebot3_waits_for_no_camera_since_its_bringup_starts_none(robot):
    assert 'depth_zones' not in plan_of_launch_line(robot).parameters


def test_a_waffle_with_a_realsense_starts_its_driver():
    plan = plan_of_launch_line('turtlebot3_waffle', camera='realsense')
    assert (plan.driver, plan.geometry.mount.height_m, plan.notes) == ('realsense', 0.104, [])


def test_the_turtlebot4_file_says_how_to_get_small_frames_at_all_times():
    text = (config_dir() / 'robots' / 'turtlebot4.yaml').read_text()
    driver = yaml.safe_load('\n'.join(re.findall(r'^# {6}(\w+: \{.*)', text, re.MULTILINE)))
    shipped = yaml.safe_load((config_dir() / 'cameras' / 'oak_v2.yaml').read_text())
    shipped = shipped['/**']['ros__parameters']
    assert (driver['rgb'].pop('i_width'), driver['rgb'].pop('i_height')) == (640, 360)
    assert all(values.items() <= shipped[group].items() for group, values in driver.items())
    assert re.search(r'FASTRTPS_DEFAULT_PROFILES_FILE .*fastdds\.xml', text)
    assert 'power_saver to false' in text


@pytest.mark.parametrize(
    ('robot', 'wheel_m'),
    [('turtlebot3_burger', 0.089), ('turtlebot3_waffle', 0.153), ('turtlebot4', 0.164)],
)
def test_a_robots_own_launch_line_takes_cmd_vel_and_its_footprint_holds_its_wheels(robot, wheel_m):
    plan = plan_of_launch_line(robot)
    assert plan.remappings['cmd_vel_in'] == 'cmd_vel' != plan.remappings['cmd_vel_out']
    assert (plan.geometry.robot.shape().extent_m(1j) >= wheel_m, plan.notes) == (True, [])


def test_no_node_is_warned_of_what_the_plan_gives_it_in_a_namespace(tmp_path):
    file = tmp_path / 'robot.yaml'
    sensors = '{rear: {kind: depth, topic: rear/image}, lidar: {kind: scan, topic: scan}}'
    file.write_text(f'/**: {{ros__parameters: {{preset: indoor, sensors: {sensors}}}}}')

    def notes(node, values):
        file.write_text(yaml.safe_dump({f'/r1/{node}': {'ros__parameters': values}}))
        return check_params_file(file, node, NODE_SETTINGS.get(node, ZonesSettings), '/r1')

    for node, values in make_plan({'params_file': str(file), 'namespace': 'r1'}).parameters.items():
        assert notes(node, values) == []
    assert 'has no effect' in notes('incident_recorder', {'braking.margin_m': 0.2})[0]


def test_a_value_that_also_reaches_its_own_node_is_not_said_to_have_no_effect(tmp_path):
    """`demo --record` writes such a file: every value stands under every node."""
    file, values = tmp_path / 'params.yaml', {'ros__parameters': DEMO_PARAMETERS}
    file.write_text(json.dumps(dict.fromkeys(NODE_SETTINGS, values)))
    assert make_plan({'params_file': str(file)}).notes == []
    margins = {'depth_zones': 0.4, 'safety_gate': 0.2}
    file.write_text(
        json.dumps({n: {'ros__parameters': {'braking.margin_m': m}} for n, m in margins.items()})
    )
    [note] = make_plan({'params_file': str(file)}).notes
    assert 'braking.margin_m has no effect under depth_zones' in note


@pytest.mark.parametrize(
    ('pushed', 'own', 'added'),
    [('/site/r1', '', ''), ('/site', 'r1', 'r1'), ('/site/r1', 'r1', '')],
)
def test_a_parents_namespace_counts_once(tmp_path, pushed, own, added):
    file = tmp_path / 'robots.yaml'
    file.write_text('/site/r1/**: {ros__parameters: {allow_creep: true}}')
    plan = make_plan({'ros_namespace': pushed, 'namespace': own, 'params_file': str(file)})
    assert (plan.namespace, plan.parameters['safety_gate']) == (added, {'allow_creep': True})


def test_an_argument_that_looks_meant_for_us_is_named():
    given = {'parms_file': 'a.yaml', 'obstacle_stop': 'path', 'map': 'b.yaml', 'autostart': 'true'}
    assert make_plan(given).notes == [
        'parms_file is not an argument of rcan_depth; did you mean params_file?',
        'obstacle_stop is not an argument of rcan_depth; set it in params_file',
    ]


def test_camera_info_is_taken_from_beside_each_image():
    plan = make_plan({'camera': 'realsense', 'depth_topic': '/front/depth/image/compressedDepth'})
    assert plan.remappings == {
        'depth/image': '/front/depth/image',
        'depth/camera_info': '/front/depth/camera_info',
        'color/image': 'camera/camera/color/image_raw',
        'color/camera_info': 'camera/camera/color/camera_info',
    }
    assert plan.parameters['depth_zones'] == {
        'camera_min_range_m': 0.2,
        'depth_transport': 'compressedDepth',
    }


@pytest.mark.parametrize(
    ('name', 'value', 'cause'),
    [
        ('camera', 'kinect', 'external or realsense or oak'),
        ('min_obstacle_m', '30cm', 'from 0.05 to 5'),
        ('preset', 'fast', 'preset must be indoor or mobile_base'),
        ('params_file', 'gone.yaml', 'No such file'),
        ('bridge', 'maybe', 'true or false'),
        ('cmd_vel_out', 'cmd_vel_in', 'feed itself'),
    ],
)
def test_a_bad_argument_is_refused_before_anything_starts(name, value, cause):
    with pytest.raises(InputError, match=cause):
        make_plan({name: value})


def test_the_dds_profile_yields_to_the_users():
    assert {Path(path).name for path in large_frame_variables({}).values()} == {'fastdds.xml'}
    assert all(
        large_frame_variables({variable: 'mine.xml'}) == {} for variable in PROFILE_VARIABLES
    )


def test_a_node_swaps_the_shipped_profile_for_a_smaller_one_but_not_the_users():
    for environ in ({}, {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST'}):
        smaller = node_variables(environ)
        assert all(Path(path).is_file() and '_nodes' in path for path in smaller.values())
        assert smaller == node_variables(large_frame_variables(environ)) == node_variables(smaller)
        assert all(('localhost' in path) == bool(environ) for path in smaller.values())
    assert node_variables({PROFILE_VARIABLES[0]: '/mine/fastdds.xml'}) == {}


def test_isolation_drops_every_way_to_another_machine():
    robot = {
        'ROS_DOMAIN_ID': '7',
        'ROS_STATIC_PEERS': 'base',
        'ROS_DISTRO': 'humble',
        PROFILE_VARIABLES[0]: 'x',
    }
    isolated = isolate(robot)
    assert int(isolated['ROS_DOMAIN_ID']) > 200
    assert (isolated['ROS_AUTOMATIC_DISCOVERY_RANGE'], isolated['ROS_LOCALHOST_ONLY']) == (
        'LOCALHOST',
        '1',
    )
    assert 'ROS_STATIC_PEERS' not in isolated
    assert 'x' not in isolated.values()
    assert isolated[PROFILE_VARIABLES[1]].endswith('fastdds_localhost.xml')
