import pytest

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.schema import build, values_of
from rcan_depth.settings.sensors import for_sensor
from rcan_depth.settings.sources import meant_for, parse_assignments, resolve
from rcan_depth.settings.zones import ZonesSettings

LIDAR = {'sensors.lidar.kind': 'scan', 'sensors.lidar.topic': 'scan'}
REAR = {'sensors.rear.kind': 'depth', 'sensors.rear.topic': '/rear/image/compressedDepth'}


def test_sensors_come_from_their_names_and_survive_a_round_trip():
    given = REAR | LIDAR | parse_assignments(['sensors.lidar.mount.yaw_deg:=90'])
    settings, notes = resolve(GateSettings, meant_for('safety_gate', given))
    assert [(s.name, s.mount.yaw_deg) for s in settings.sensors] == [('lidar', 90), ('rear', 0)]
    assert (build(GateSettings, values_of(settings)), notes) == (settings, [])
    assert meant_for('rcan_bridge', given) == {}


@pytest.mark.parametrize(
    ('given', 'cause'),
    [
        ({'sensors.lidar.topic': 'scan'}, r'sensors\.lidar\.kind is missing'),
        ({'sensors.lidar.kind': 'scan'}, r'sensors\.lidar\.topic is missing'),
        (LIDAR | {'sensors.lidar.kind': 'laser'}, 'depth or scan or cloud or range'),
        (LIDAR | {'sensors.lidar.topic': 'my scan'}, 'must be a topic name'),
        ({'sensors.2d-lidar.kind': 'scan'}, "'2d-lidar' needs a name of letters"),
    ],
)
def test_a_sensor_that_could_not_work_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        resolve(GateSettings, given)


@pytest.mark.parametrize(
    ('name', 'hint'),
    [
        ('sensors.lidar.timeout', '; did you mean sensors.lidar.timeout_s?'),
        ('sensors.lidar.yaw_deg', '; did you mean sensors.lidar.mount.yaw_deg?'),
        ('sensor.lidar.topic', '; did you mean sensors.lidar.topic?'),
        ('sensors.imu.calibration_matrix', ''),
    ],
)
def test_a_near_miss_is_pointed_out_and_makes_no_sensor(name, hint):
    settings, notes = resolve(GateSettings, LIDAR | {name: 1.0})
    assert notes == [f'{name} is not a parameter and has no effect{hint}']
    assert len(settings.sensors) == 1


def test_a_further_camera_inherits_the_robot_but_nothing_of_the_main_camera():
    main = {'mask': '0,0.8,1,1', 'mount.height_m': 0.5, 'camera_min_range_m': 0.7}
    own = {'sensors.rear.mount.yaw_deg': 180, 'sensors.rear.timeout_s': 1}
    settings = build(ZonesSettings, REAR | LIDAR | main | own | {'robot.radius_m': 0.3})
    rear = for_sensor(settings, 'rear')
    assert (rear.mask, rear.mount, rear.camera_min_range_m) == ('', Mount(yaw_deg=180), 0)
    assert (rear.depth_transport, rear.depth_timeout_s) == ('compressedDepth', 1)
    assert (rear.robot.radius_m, rear.output_frame) == (0.3, 'depth_zones_rear')
    with pytest.raises(InputError, match="kind depth: rear, not 'lidar'"):
        for_sensor(settings, 'lidar')
    with pytest.raises(InputError, match=r'sensors\.rear: mask must be rectangles'):
        for_sensor(build(ZonesSettings, REAR | {'sensors.rear.mask': 'top'}), 'rear')
