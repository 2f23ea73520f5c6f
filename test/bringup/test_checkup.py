import math

import pytest

from rcan_depth.bringup.checkup import Checkup, Health, Link, OdometrySample, Survey
from rcan_depth.geometry import Mount
from rcan_depth.settings.fields import Field
from rcan_depth.settings.gate import Braking, GateSettings
from rcan_depth.settings.shared import Sensor

CAMERA = {'sensor': '', 'topic': '/d', 'mount': 'here', 'rate_hz': '30.0', 'lag_s': '0.03'}


def driving(pose_mps=0.5, twist_mps=0.5, *, rate_hz=20, stamp_rate=1):
    times_s = [n / rate_hz for n in range(3 * rate_hz)]
    return [
        OdometrySample(t, t * stamp_rate, 1j * pose_mps * t, math.pi / 2, twist_mps, 0, 0.5)
        for t in times_s
    ]


def checkup(camera=CAMERA, sensors=(), **changes):
    sound = {
        'gate': '/safety_gate',
        'settings': GateSettings(braking=Braking(enabled=True), sensors=sensors),
        'status': {'state': 'running', 'free': '{"forward": 1.2}'},
        'health': {'depth_zones: status': Health('', camera)},
        'commands': Link('/in', 'Twist', ['/teleop']),
        'base': Link('/out', 'Twist', ['/base']),
        'odometry': Link('/odom', 'Odometry', ['/base']),
        'samples': driving(),
    }
    return Checkup(Survey(**sound | changes))


def faults(**changes):
    return checkup(**changes).faults


def test_each_field_is_listed_with_its_state():
    near = Field('near', 'limit', radius_m=1.0, speed_mps=0.25, moving_only=True)
    dock = Field('dock', 'ignore', '[[0, 0], [1, 0], [1, 1]]', enabled=False)
    settings = GateSettings(braking=Braking(enabled=True), fields=(dock, near))
    lines = dict(checkup(settings=settings, status={'state': 'limited', 'fields': 'near'}).lines)
    assert lines['Field near'] == 'limit, radius 1 m, 0.25 m/s, moving things only: occupied'
    assert lines['Field dock'] == 'ignore, [[0, 0], [1, 0], [1, 1]]: disabled'


def test_a_sound_robot_has_no_fault_even_while_nobody_drives():
    assert faults() == faults(commands=Link('/in', 'Twist')) == []


def test_a_base_that_is_slow_to_start_is_no_fault():
    assert faults(samples=[s._replace(sent_mps=0.5 * (s.stamp_s > 2)) for s in driving(0, 0)]) == []


@pytest.mark.parametrize(
    ('changes', 'advice'),
    [
        ({'gate': ''}, 'same ROS_DOMAIN_ID'),
        ({'status': {}}, 'restart it'),
        ({'sensors': (Sensor('rear', 'depth', 'image'),)}, '-p sensor:=rear'),
        ({'camera': CAMERA | {'lag_s': '-2.0'}}, '2.0 s ahead; synchronise'),
        ({'camera': CAMERA | {'rate_hz': '2.0'}}, 'depth_timeout_s: 1.2'),
        ({'commands': Link('/in', 'Twist', (), ['/cmd_vel'])}, 'cmd_vel_in:=/cmd_vel'),
        ({'health': {}}, 'camera:=none'),
        ({'settings': GateSettings(depth_enabled=False)}, 'there is no sensor'),
        (
            {'commands': Link('/in', 'Twist', listeners=['/base', '/plot'])},
            '/base listens on /in too',
        ),
        ({'samples': driving(0, 0)}, 'shows 0.00 m/s while 0.50 is sent'),
        ({'samples': driving(-0.5, -0.5)}, 'signs of its encoders'),
        ({'samples': driving(0, 0.5)}, '0.00 m/s by its pose and 0.50 by its twist'),
        ({'samples': driving(math.nan)}, 'NaN'),
        ({'samples': driving(stamp_rate=0)}, 'stamps that do not advance'),
        ({'samples': driving(rate_hz=2)}, 'only 2.0 Hz'),
    ],
)
def test_each_fault_comes_with_what_mends_it(changes, advice):
    [fault] = faults(**changes)
    assert advice in fault


def test_it_works_out_the_speed_that_a_cliff_sensor_allows():
    tail = Sensor('tail', 'cliff', 'tail', mount=Mount(0.03, 90, x_m=-0.18))
    heard = Health('', CAMERA | {'sensor': 'tail', 'rate_hz': '20.0', 'lag_s': '0.0'})
    found = checkup(sensors=(tail,), health={'a': Health('', CAMERA), 'b': heard})
    # After 0.3 s at 0.21 m/s, braking at 1 m/s² ends within 0.09 m.
    assert found.faults == []
    assert dict(found.lines)['Cliff tail'] == (
        'floor; allows 0.21 m/s back, if it leads each wheel and caster by 0.09 m'
    )


def test_a_disabled_sensor_is_no_fault_though_its_node_misses_it():
    rear = Sensor('rear', 'depth', 'image', enabled=False)
    silent = Health('nobody publishes image', CAMERA | {'sensor': 'rear'})
    found = checkup(sensors=(rear,), health={'a': Health('', CAMERA), 'b': silent})
    assert (found.faults, found.sensors[-1][:3]) == ([], ('rear', 'depth', 'disabled'))
