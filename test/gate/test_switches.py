"""Bumpers and cliff sensors at the gate, without a preset."""

import math
import sys
from types import SimpleNamespace

import pytest
from support.bench import Bench, gate_settings

from rcan_depth.clock import Now
from rcan_depth.demo.world.lidar import header
from rcan_depth.errors import InputError
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import Change, Restore
from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.incidents.topics import steady_inputs
from rcan_depth.sensors.ranging.front_end import observe_in
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.kinds import KINDS, SensorKind
from rcan_depth.settings.shared import Sensor
from rcan_depth.settings.zones import ZonesSettings

INF = math.inf


def parameters(kind, **own):
    own = {'kind': kind, 'topic': 'switch', 'mount__x_m': 0.2} | own
    return {f'sensors__toe__{key}': value for key, value in own.items()}


def send(bench, value, limits=(0.0, 0.0)):
    message = SimpleNamespace(data=value)
    if not isinstance(value, bool):
        least_m, most_m = limits
        message = SimpleNamespace(
            header=header(0, 'toe'), min_range=least_m, max_range=most_m, range=value
        )
    return bench.feed(observe_in(Tree(), bench.settings.sensors[0], message, bench.settings))


def on_change(kind, **own):
    return Bench(**parameters(kind, message='bool', timeout_s=0, **own))


@pytest.mark.parametrize(('kind', 'cause'), [('bumper', 'bumper'), ('cliff', 'drop')])
@pytest.mark.parametrize('way', [1, -1])
def test_a_switch_stops_the_robot_at_once_names_itself_and_lets_it_back_away(kind, cause, way):
    bench = on_change(kind, mount__x_m=0.2 * way)
    bench.wait(2, 5.0)
    assert bench.drive(0.3 * way) == Velocity(x=0.3 * way)
    assert send(bench, True) == ZERO
    assert (bench.cause, 'toe' in bench.reason) == (cause, True)
    bench.wait(2, 5.0)
    assert [bench.drive(0.1 * way), bench.drive(yaw=0.5)] == [ZERO, ZERO]
    assert bench.drive(-0.1 * way) == Velocity(x=-0.1 * way)
    send(bench, False)
    assert bench.drive(0.3 * way) == Velocity(x=0.3 * way)


@pytest.mark.parametrize(
    ('kind', 'limits', 'range_m', 'cause'),
    [
        ('bumper', (0, 0), -INF, 'bumper'),
        ('bumper', (0, 0), INF, ''),
        ('bumper', (0, 0), math.nan, 'sensor'),
        ('cliff', (0.01, 1), INF, 'drop'),
        ('cliff', (0.01, 1), 0.14, 'drop'),
        ('cliff', (0.01, 1), 0.12, ''),
        ('cliff', (0.01, 0.1), 0.1, 'drop'),
        ('cliff', (0.06, 0.06), -INF, ''),
        ('cliff', (0.01, 1), math.nan, 'sensor'),
    ],
)
@pytest.mark.parametrize('pitch_deg', [60.0, 90.0])
def test_a_range_follows_rep_117_at_any_pitch(kind, limits, range_m, cause, pitch_deg):
    bench = Bench(**parameters(kind, mount__height_m=0.05, mount__pitch_deg=pitch_deg))
    send(bench, range_m, limits)
    assert (bench.drive(0.2).x, bench.cause) == (0 if cause else 0.2, cause)


def test_a_switch_that_falls_silent_refuses_motion_toward_it():
    bench = Bench(**parameters('bumper'))
    send(bench, INF)
    bench.wait(1, 5.0)
    assert (bench.drive(0.2), bench.cause, bench.drive(-0.2).x) == (ZERO, 'sensor', -0.2)


def test_a_cliff_sensor_on_the_side_lets_the_robot_go_back_the_way_it_came():
    bench = on_change('cliff', mount__x_m=0.0, mount__y_m=0.2)
    for _ in range(10):
        bench.drive(0.3)
        bench.see(5.0)
    send(bench, True)
    assert [bench.drive(0.2).x, bench.drive(-0.2).x] == [0, -0.2]


def test_a_disabled_switch_stops_nothing_but_is_not_taken_for_released():
    bench = on_change('bumper', enabled=False)
    send(bench, True)
    assert bench.drive(0.2).x == 0.2
    assert bench.feed(Change('sensors.toe.enabled', True)) == ZERO


def test_a_checkpoint_holds_a_pressed_bumper():
    pressed, replayed = on_change('bumper'), on_change('bumper')
    send(pressed, True)
    replayed.feed(Restore(pressed.gate.checkpoint(pressed.moment)))
    assert (replayed.drive(0.2), replayed.cause) == (ZERO, 'bumper')


def test_the_status_tells_of_cliff_sensors_and_what_is_triggered():
    bench = on_change('cliff')
    send(bench, True)
    assert (bench.report.values['watches_drops'], bench.report.errors) == ('true', [])
    assert '"triggered": true' in bench.report.values['sensors']
    assert bench.report.free_mps['forward'] == 0 < bench.report.free_mps['back']


@pytest.mark.parametrize(
    ('own', 'named'),
    [
        ({'timeout_s': 0}, 'timeout_s'),
        ({'message': 'bool'}, 'message'),
        ({'mount__pitch_deg': 90}, 'mount.pitch_deg'),
    ],
)
def test_what_only_a_switch_may_have_is_refused_for_a_sonar(own, named):
    with pytest.raises(InputError, match=f'sensors.toe.{named}'):
        gate_settings(**parameters('range', **own))


def is_tripped(_sensor, message, _mount, _settings):
    return message.data > 0


def test_a_new_kind_of_sensor_takes_one_reader_and_one_row(monkeypatch):
    monkeypatch.setitem(sys.modules, 'whisker', SimpleNamespace(is_tripped=is_tripped))
    whisker = SensorKind('std_msgs/msg/Int8', 'whisker:is_tripped', '', stops_for='bumper')
    monkeypatch.setitem(KINDS, 'whisker', whisker)
    sensors = (Sensor('cat', 'whisker', 'whisker', timeout_s=0),)
    settings, now = GateSettings(depth_enabled=False, sensors=sensors), Now.offline(1)
    gate = Gate(settings)
    seen = observe_in(Tree(), sensors[0], SimpleNamespace(data=1), settings)
    assert gate.step(now, seen).limit.cause == 'bumper'
    assert steady_inputs(ZonesSettings(sensors=sensors))['whisker'] == 'std_msgs/msg/Int8'


def test_creep_does_not_go_on_without_a_cliff_sensor_that_has_gone_silent():
    bench = Bench(allow_creep=True, **parameters('cliff', message='bool'))
    send(bench, False)
    bench.wait(2, 5.0)
    bench.do('creep_start')
    assert (bench.drive(0.05), bench.cause) == (ZERO, 'sensor')


def test_a_cliff_sensor_near_a_side_guards_its_end_of_the_robot_too():
    side = parameters('cliff', message='bool', mount__x_m=0.1, mount__y_m=0.18)
    bench = Bench(robot__front_m=0.3, **side)
    assert (bench.drive(0.5), bench.cause) == (ZERO, 'sensor')
    bench.wait(3, 5.0)
    send(bench, True)
    assert (bench.drive(0.2), bench.drive(-0.2)) == (ZERO, Velocity(x=-0.2))
