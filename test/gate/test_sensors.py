import itertools

import numpy as np
import pytest
from support.bench import Bench, scan

from rcan_depth.geometry import ZERO, Mount
from rcan_depth.observation import Observation, RangeImage
from rcan_depth.zones import Zones

REAR = {
    'sensors.rear.kind': 'depth',
    'sensors.rear.topic': 'rear',
    'sensors.rear.mount.yaw_deg': 180,
}
LIDAR = {'sensors.lidar.kind': 'scan', 'sensors.lidar.topic': 'scan'}


def send(bench, sources, seconds):
    states = []
    for _ in range(round(seconds / 0.05 / len(sources))):
        for source in sources:
            bench.see(2.0, source=source)
            states.append(bench.state)
    return states


def shared_topic():
    bench = Bench(warm=False)
    send(bench, ['front'], 2)
    assert set(send(bench, ['rear', 'front'], 2)[1:]) == {'stopped'}
    assert 'front and rear' in bench.reason
    return bench


def test_a_second_sender_never_keeps_the_first_fresh_until_a_clear_accepts_it():
    bench = shared_topic()
    assert set(send(bench, ['rear'], 5)) == {'stopped'}
    assert 'only rear still sends' in bench.reason
    bench.do('clear')
    assert send(bench, ['rear'], 1)[-1] == 'running'


def test_the_robot_goes_on_when_the_second_sender_leaves():
    assert send(shared_topic(), ['front'], 1)[-1] == 'running'


@pytest.mark.parametrize('survivor', ['front', 'rear'])
def test_of_two_senders_that_began_together_neither_is_believed(survivor):
    bench = Bench(warm=False)
    send(bench, ['front', 'rear'], 2)
    assert set(send(bench, [survivor], 3)) == {'stopped'}


def test_a_restarted_sender_needs_no_clear():
    bench = Bench(warm=False)
    for life in range(30):
        assert send(bench, [f'life {life}'], 1)[-1] == 'running'


@pytest.mark.parametrize('period', [2, 3])
def test_an_alternating_emitter_gives_a_steady_output_and_is_named(period):
    bench, speeds = Bench(), []
    for frame in range(60):
        bench.see(2.0, (0.08,) * 3 if frame % period == 0 else (1, 1, 1))
        speeds.append(bench.drive(0.5).x)
    assert set(speeds[period:]) == {0}
    assert 'emitter' in bench.reason
    assert 'emitter' in bench.report.warnings[0]
    bench.wait(0.5, 2.0)
    assert bench.drive(0.5).x == 0.5


@pytest.mark.parametrize(('x_m', 'is_warned'), [(-0.15, True), (0.0, False)])
def test_a_threshold_inside_the_body_is_warned_of(x_m, is_warned):
    warnings = Bench(mount__x_m=x_m).report.warnings
    assert any('inside the body' in warning for warning in warnings) is is_warned


def test_the_rules_follow_a_main_camera_that_faces_backward():
    bench = Bench(mount__yaw_deg=180, allow_retreat=True)
    bench.see(2.0, (1, 0, 1))
    assert [bench.drive(-0.5), bench.drive(0.5).x] == [ZERO, pytest.approx(0.1)]
    bench.see(0.2)
    bench.do('clear')
    assert [bench.drive(-0.5), bench.drive(0.5).x] == [ZERO, pytest.approx(0.1)]


@pytest.mark.parametrize(
    ('spoilt', 'why'),
    [
        (None, 'no rear reading'),
        ({'zones': Zones((5.0,) * 3, (0, 0, 0))}, 'sensor rear: too few depth pixels'),
        ({'fault': 'no link from base to lens'}, 'sensor rear: no link from base to lens'),
    ],
    ids=['dead', 'blind', 'without TF'],
)
def test_a_lost_rear_camera_refuses_only_what_it_faced_and_is_named(spoilt, why):
    bench = Bench(braking__enabled=True, **REAR)
    for fields in [{'zones': Zones((5.0,) * 3)}] * 5 + [spoilt] * 12:
        bench.see(5.0)
        if fields:
            bench.feed(Observation('rear', bench.moment.ros_ns, Mount(yaw_deg=180), **fields))
    assert (bench.drive(-0.5), bench.cause, why in bench.reason) == (ZERO, 'sensor', True)
    assert [bench.drive(0.5).x, bench.drive(yaw=1).yaw] == [0.5, 1]
    assert [e.details['sensor'] for e in bench.events if e.name == 'sensor_lost'] == ['rear']


def lidar_view(ranges_m):
    ranges_m = np.array([ranges_m], np.float32)
    zeros = np.zeros_like(ranges_m)
    rises_m = np.where(np.isfinite(ranges_m), zeros, np.nan)
    return RangeImage(-np.pi, np.pi / 180, zeros[0], zeros[0], ranges_m, rises_m, zeros)


def test_a_lidar_lets_the_robot_reverse_at_speed_and_its_own_posts_do_not_hold_it():
    bench, ranges_m = (
        Bench(braking__enabled=True, braking__slow_mps=0.3, **LIDAR),
        np.full(360, 5.0),
    )
    ranges_m[45::90] = 0.12
    speeds = []
    for ranges in itertools.chain([ranges_m] * 4, [ranges_m * np.nan]):
        bench.see(5.0)
        bench.feed(Observation('lidar', bench.moment.ros_ns, Mount(0.2), lidar_view(ranges)))
        speeds.append(bench.drive(-1.0).x)
    assert speeds == [0, 0, -1, -1, 0]
    assert 'lidar: no valid reading' in bench.reason


def test_a_camera_that_finds_its_height_late_takes_back_only_its_own_points():
    bench = Bench(preset='indoor', camera_min_range_m=0.5, mount__height_m=0.3, **REAR)

    def speed_after(front, rear_height_m):
        bench.now += 0.05
        bench.see_pair(Zones((5.0,) * 3), front)
        mount = Mount(rear_height_m, yaw_deg=180)
        bench.feed(Observation('rear', bench.moment.ros_ns, mount, zones=Zones((5.0,) * 3)))
        return bench.drive(0.5).x

    for front in [scan(0.4, hidden_m=0.6)] * 4 + [scan()] * 4:
        speed_after(front, 0)
    assert 0 < speed_after(scan(), 0.4) < 0.3
