import json
from pathlib import Path

import pytest

from rcan_depth.errors import InputError
from rcan_depth.settings.gate import THRESHOLD, GateSettings
from rcan_depth.settings.rcan_config import read_rcan_config
from rcan_depth.settings.resources import config_dir
from rcan_depth.settings.sources import (
    NODE_SETTINGS,
    SPECS,
    parse_assignments,
    read_params_file,
    read_preset,
    resolve,
)


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / 'robot.yaml'
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def test_every_parameter_is_described_and_every_number_bounded():
    for name, spec in SPECS.items():
        assert spec.description
        assert spec.bounds or isinstance(spec.default, bool | str), name
        assert spec.check(name, spec.default) == spec.default


def test_the_preset_lists_only_differences():
    assert all(SPECS[name].default != value for name, value in read_preset('mobile_base').items())


@pytest.mark.parametrize('value', [-1, 0, 30, float('nan'), '0,3', '30 cm', 'nan', True, [0.3]])
def test_a_bad_value_names_the_parameter_and_its_range(value):
    with pytest.raises(InputError, match=r'agent\.min_obstacle_m must be a number from 0\.05 to 5'):
        resolve(GateSettings, {THRESHOLD: value})


def test_quotes_and_case_that_leave_no_doubt_are_read(file):
    typed = {'preset': 'INDOOR', THRESHOLD: '0.35', 'incidents.max_mb': ' 50', 'robot_name': '007'}
    typed |= {'allow_creep': 'True', 'sensors.a.kind': 'Scan', 'sensors.a.topic': 'Scan'}
    clean = typed | {'preset': 'indoor', THRESHOLD: 0.35, 'incidents.max_mb': 50}
    clean |= {'allow_creep': True, 'sensors.a.kind': 'scan'}
    path = file(json.dumps({'/**': {'ros__parameters': typed}}))
    assert read_params_file(path, 'safety_gate') == clean
    assert parse_assignments(f'{name}:="{text}"' for name, text in typed.items()) == clean
    assert resolve(GateSettings, typed) == resolve(GateSettings, clean)  # as ROS hands them over


def test_precedence_is_preset_then_rcan_config_then_the_user(file):
    config = str(file('safety: {estop_distance_mm: 400, max_linear_speed_mps: 0.5}'))
    given = {'preset': 'mobile_base', 'rcan_config': config, THRESHOLD: 1, 'allow_retreat': False}
    settings, _ = resolve(GateSettings, given)
    assert settings.braking.enabled
    assert not settings.allow_retreat
    assert (settings.max_linear_speed_mps, settings.agent.min_obstacle_m) == (0.5, 1.0)


def test_a_misspelt_name_is_pointed_out():
    _, [note] = resolve(GateSettings, {'min_obstacle_m': 0.5, 'wheel_radius': 1})
    assert 'did you mean agent.min_obstacle_m?' in note
    with pytest.raises(InputError, match='did you mean allow_retreat'):
        parse_assignments(['allow_retreet:=true'])


@pytest.mark.parametrize(
    'content',
    [
        'agent:\n  min_obstacle_m: 0.45\n',
        'agent.min_obstacle_m: 45e-2',
        '\ufeffreactive:\r\n  min_obstacle_m: "0.45"\r\n',
        '---\nsafety:\n  emergency_stop_distance: .45  # m\n---\n',
        'safety:\n  obstacle_stop_cm: 045\n',
        "safety:\n  estop_distance_mm: ' 450 '\n".encode('utf-16'),
        '# Gr\xf6\xdfe\nsafety: {estop_distance_mm: 450}'.encode('cp1252'),
        'safety: {min_obstacle_m: 0.45}',
        'base: &base {obstacle_stop_cm: 45}\nsafety:\n  <<: *base\n',
    ],
)
def test_the_threshold_is_read_as_people_save_it(file, content):
    assert read_rcan_config(file(content)) == ({THRESHOLD: 0.45}, [])


def test_differing_thresholds_give_the_largest_and_a_note(file):
    values, [note] = read_rcan_config(
        file('agent: {min_obstacle_m: 0.3}\nsafety: {obstacle_stop_cm: 50}')
    )
    assert values[THRESHOLD] == 0.5
    assert 'taking the largest, 0.5 m' in note


def test_a_file_without_a_threshold_says_so(file):
    text = (
        'metadata: {robot_name: 7}\ncamera: {depth_enabled: "false"}\nrcan_protocol: {port: "9000"}'
    )
    values, [note] = read_rcan_config(file(text))
    assert values == {'robot_name': '7', 'depth_enabled': False, 'port': 9000}
    assert 'sets no stop distance' in note


BOMB = 'a: &a [1, 1]\n' + ''.join(
    f'{"abcdefghijklmnopqrstu"[i + 1]}: &{"abcdefghijklmnopqrstu"[i + 1]} [*{c}, *{c}]\n'
    for i, c in enumerate('abcdefghijklmnopqrst')
)


@pytest.mark.parametrize(
    ('content', 'cause'),
    [
        ('agent:\n  min_obstacle_m: 0,3', "agent.min_obstacle_m must be a plain number.*'0,3'"),
        ('agent:\n  min_obstacle_m: 30 cm', 'agent.min_obstacle_m must be a plain number'),
        ('agent:\n  min_obstacle_m:', 'agent.min_obstacle_m must be a plain number'),
        ('agent:\n  min_obstacle_m: {value: 0.5}', 'agent.min_obstacle_m must be a plain number'),
        ('agent:\n  min_obstacle_m: 30', 'agent.min_obstacle_m, in metres, must be'),
        ('safety:\n  estop_distance_mm: 0.3', 'safety.estop_distance_mm, in metres, must be'),
        ('agent:\n  min_obstacle_m: 0.3\n  min_obstacle_m: 0.5', 'min_obstacle_m is given twice'),
        ('agent:\n  min_obstacle_m:0.5', 'agent must hold keys and values'),
        ('agent:\nmin_obstacle_m: 0.5', 'min_obstacle_m is not read; did you mean agent'),
        ('agent:\n  min_obstacle: 0.5', 'did you mean agent.min_obstacle_m'),
        ('safety: {max_linear_speed_mps: 0}', 'no motion or no cap'),
        ('camera: {depth_enabled: maybe}', 'camera.depth_enabled must be true or false'),
        ('ruri: rcan://a/b/c/1\nmetadata: {ruri: "rcan://a/b/c/2"}', 'metadata.ruri contradicts'),
        ('agent:\n\tmin_obstacle_m: 0.3', 'not valid YAML'),
        ('a: 1\n---\nb: 2', 'more than one YAML document'),
        ('', 'no keys and values'),
        ('a: &a {b: *a}', 'more than 100000 values'),
        pytest.param(BOMB, 'more than 100000 values', id='aliases'),
        pytest.param('#' * 2_000_000, 'larger than 1 MiB', id='huge'),
    ],
)
def test_what_is_ambiguous_or_unreadable_names_the_file_and_key(file, content, cause):
    with pytest.raises(InputError, match=rf'robot\.yaml: .*{cause}'):
        read_rcan_config(file(content))


def test_a_missing_rcan_config_is_no_silent_default():
    with pytest.raises(InputError, match=r'gone\.yaml: No such file'):
        read_rcan_config(Path('gone.yaml'))


def test_a_real_profile(data):
    values, notes = read_rcan_config(data.parent / 'rcan' / 'mobile-differential-drive.rcan.yaml')
    assert values == {THRESHOLD: 0.3, 'max_linear_speed_mps': 0.5, 'max_angular_speed_radps': 1.0}
    assert 'placeholder' in notes[0]
    assert 'does not apply safety.max_speed_override, safety.collision_monitor_stop_m' in notes[1]


def test_a_limit_is_applied_or_named(file):
    values, notes = read_rcan_config(
        file(
            'safety: {min_obstacle_m: 0.3, max_linear_velocity_ms: 0.5, max_linear_speed_mps: 0.8,'
            ' max_angular_velocity_rads: 1, max_accel_mps2: 2, payload_kg: 5, estop: true}\n'
            'physics: {max_speed_ms: 0.4}'
        )
    )
    assert values == {THRESHOLD: 0.3, 'max_linear_speed_mps': 0.5, 'max_angular_speed_radps': 1}
    assert notes[-1].endswith('does not apply safety.max_accel_mps2, physics.max_speed_ms')


def test_the_envelope_sets_the_speed_caps_and_its_other_limits_are_named(file):
    motion = 'max_speed_mps: 0.6, max_turn_radps: 1.5, max_turn_accel_radps2: 2'
    values, notes = read_rcan_config(file(f'envelope: {{motion: {{{motion}}}}}'))
    assert values == {'max_linear_speed_mps': 0.6, 'max_angular_speed_radps': 1.5}
    assert notes[-1].endswith('does not apply envelope.motion.max_turn_accel_radps2')


def test_a_name_is_kept_in_unicode_and_reported_in_a_code_page(file):
    text = 'metadata: {robot_name: Zo\xeb}\nagent: {min_obstacle_m: 0.3}'
    for encoding in ('utf-8', 'utf-16', 'utf-16-be', 'utf-32'):
        assert read_rcan_config(file(text.encode(encoding)))[0]['robot_name'] == 'Zo\xeb'
    assert 'save the file as UTF-8' in read_rcan_config(file(text.encode('cp1252')))[1][0]


def test_an_unknown_name_in_one_of_our_groups_is_pointed_out():
    _, notes = resolve(GateSettings, {'robot.length_m': 1, 'braking.abs': 1, 'wheel.radius': 1})
    assert [note.partition(' is no')[0] for note in notes] == ['robot.length_m', 'braking.abs']


LIMITS = '{ros__parameters: {max_linear_speed_mps: 0.2}}'


@pytest.mark.parametrize(
    ('content', 'namespace'),
    [
        (f'rcan_depth: {LIMITS}', None),
        (f'/r1/rcan-depth: {LIMITS}\n/**: {LIMITS}', 'r1'),
        (f'saftey_gate: {LIMITS}', ''),
        (f'my_robot: {LIMITS}\n/**: {{ros__parameters: {{use_sim_time: true}}}}', None),
        (f'safety_gate: {LIMITS}', 'r1'),
        (f'/r2/**: {LIMITS}', 'r1'),
    ],
)
def test_a_file_whose_limits_would_reach_no_node_is_refused(file, content, namespace):
    with pytest.raises(InputError, match=r'max_linear_speed_mps .* write "/\*\*:" in place of'):
        read_params_file(file(content), 'depth_zones', namespace)


def test_a_robot_wide_file_with_nothing_for_us_works(file):
    others = 'slam: {ros__parameters: {base_frame: a}}\nweb: {ros__parameters: {port: 1, host: b}}'
    assert read_params_file(file(others), 'safety_gate', '') == {}


def test_a_limit_under_the_wrong_node_is_pointed_out(file):
    read_params_file(file(f'depth_zones: {LIMITS}'), 'safety_gate', '', notes := [])
    assert ['max_linear_speed_mps has no effect under depth_zones' in note for note in notes] == [
        True
    ]


@pytest.mark.parametrize('robot', ['turtlebot4', 'turtlebot3_burger', 'turtlebot3_waffle'])
def test_a_robots_file_is_whole_and_is_no_preset(robot):
    path = config_dir() / 'robots' / f'{robot}.yaml'
    for node, cls in NODE_SETTINGS.items():
        settings, notes = resolve(cls, read_params_file(path, node))
        assert (settings.incidents.enabled, notes) == (True, [])
    with pytest.raises(InputError, match='preset must be indoor or mobile_base'):
        read_preset(robot)


def test_a_parameter_file_is_matched_by_node_and_namespace(file):
    path = file(
        '/a/safety_gate: {ros__parameters: {port: 1}}\n'
        'b: {safety_gate: {ros__parameters: {port: 2}}}\n'
        '/**: {ros__parameters: {port: 3, mount: {x_m: 0.1}}}\n'
    )
    assert [read_params_file(path, 'safety_gate', ns)['port'] for ns in ('a', 'b', '')] == [1, 2, 3]
    assert read_params_file(path, 'depth_zones') == {'port': 3, 'mount.x_m': 0.1}
    with pytest.raises(InputError, match='ros__parameters'):
        read_params_file(file('mount: {x_m: 0.1}'), 'depth_zones')
