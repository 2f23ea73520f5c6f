import math
from types import SimpleNamespace

import numpy as np
import pytest

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.sensors.health.crop import Crop
from rcan_depth.sensors.ranging.front_end import observe, observe_in
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.shared import Body, GeometrySettings, Sensor

SETTINGS = GeometrySettings(robot=Body(radius_m=0.17, height_m=0.6))
LOW = Mount(height_m=0.2)
INF, NAN = math.inf, math.nan


def header(frame='laser'):
    return SimpleNamespace(stamp=SimpleNamespace(sec=7, nanosec=5), frame_id=frame)


def scan(ranges, first=0.0, span=math.tau, limits=(0.12, 12.0)):
    return SimpleNamespace(
        header=header(),
        angle_min=first,
        angle_increment=span / max(len(ranges), 1),
        time_increment=0.0,
        range_min=limits[0],
        range_max=limits[1],
        ranges=np.array(ranges, np.float32),
    )


def room(value=3.0, beams=slice(80, 100)):
    ranges = np.full(360, 3.0)
    ranges[beams] = value
    return ranges


def sonar(range_m, limits=(0.03, 3.0)):
    return SimpleNamespace(
        header=header(), field_of_view=0.5, min_range=limits[0], max_range=limits[1], range=range_m
    )


def cloud(points, frame='lidar', dtype='<f4', **changes):
    points = np.array(points, dtype).reshape(-1, 3)
    size = points.itemsize
    fields = [
        SimpleNamespace(name=name, offset=size * n, datatype=6 + size // 4)
        for n, name in enumerate('xyz')
    ]
    layout = {'width': len(points), 'height': 1, 'point_step': 3 * size, 'row_step': 0}
    content = {'fields': fields, 'is_bigendian': dtype[0] == '>', 'data': points.tobytes()}
    return SimpleNamespace(header=header(frame), **layout | content | changes)


def block(x, y, z):
    return np.stack(np.meshgrid(x, y, z), -1).reshape(-1, 3)


def view_of(kind, message, mount=LOW, **options):
    return observe(Sensor('s', kind, 'topic', **options), message, mount, SETTINGS).range_image


def nearest(range_image):
    row, beam = np.unravel_index(np.nanargmin(range_image.ranges_m), range_image.ranges_m.shape)
    bearing_deg = math.degrees(math.remainder(range_image.bearings_rad[beam], math.tau))
    return range_image.ranges_m[row, beam], bearing_deg, range_image.rises_m[row, beam]


@pytest.mark.parametrize('roll_deg', [0, 180])
@pytest.mark.parametrize(
    ('count', 'first', 'span'),
    [
        (360, 0, math.tau),
        (361, -math.pi, math.tau * 361 / 360),
        (3240, -math.pi, math.tau),
        (233, 0.013, math.tau),
        (811, 0.75 * math.pi, -1.5 * math.pi),
    ],
)
def test_a_thin_post_keeps_its_bearing_however_the_beams_are_laid_out(count, first, span, roll_deg):
    ranges = np.full(count, 3.0)
    ranges[round((math.radians(60) - first) / span * count)] = 1.0
    range_image = view_of('scan', scan(ranges, first, span), Mount(0.2, roll_deg=roll_deg))
    assert nearest(range_image) == pytest.approx((1, -60 if roll_deg else 60, 0), abs=0.8)
    assert range_image.ranges_m.shape == (1, min(count, 360))
    assert range_image.increment_rad > 0
    assert not (range_image.top.any())
    assert not (np.isnan(range_image.ranges_m).any())


@pytest.mark.parametrize('silence', [0, NAN, INF, 12.0, np.finfo('f4').max])
def test_open_space_is_clear_in_each_drivers_words_but_not_beyond_trust(silence):
    range_image = view_of('scan', scan(room(silence), limits=(0, 12.0)))
    assert np.isinf(range_image.ranges_m[0, 80:100]).all()
    assert (range_image.near_m.min(), range_image.far_m) == pytest.approx((0.12, 6))


def test_silence_is_unknown_where_it_is_no_sign_of_open_space():
    beside_a_hand, beside_inf = room(0), room(NAN)
    beside_a_hand[79], beside_inf[200] = 0.2, INF
    for ranges in (room(0, 90), beside_a_hand, beside_inf, room(0, slice(20, None))):
        assert np.isnan(view_of('scan', scan(ranges)).ranges_m[0, 90])


@pytest.mark.parametrize('silence', [0, NAN, 13.0, 0.004])
def test_a_silent_sector_is_unknown_until_it_has_had_an_echo(silence):
    crop, silent = Crop(), view_of('scan', scan(room(silence)))
    assert np.isnan(crop.apply(silent).ranges_m[0, 90])
    crop.apply(view_of('scan', scan(room())))
    assert np.isinf(crop.apply(silent).ranges_m[0, 90])


@pytest.mark.parametrize('silence', [0, NAN, INF])
def test_a_scan_that_echoes_only_from_the_robot_is_blind(silence):
    ranges = np.full(360, float(silence))
    ranges[::90] = 0.13
    assert np.isnan(view_of('scan', scan(ranges)).ranges_m).all()
    assert np.isinf(view_of('scan', scan([silence] * 360), open_space=True).ranges_m).all()


def test_too_near_is_a_hit():
    assert nearest(view_of('scan', scan(room(-INF, 90), limits=(0.3, 12))))[0] == pytest.approx(0.3)


def test_a_pitched_lidar_has_true_slopes_and_passes_over_the_floor():
    pitch, angles = math.radians(10), np.radians(np.arange(-45, 46))
    ranges = 0.2 / (math.sin(pitch) * np.cos(angles))
    ranges[45] = 0.5
    range_image = view_of('scan', scan(ranges, angles[0], math.radians(91)), Mount(0.2, 10))
    expected = (0.5 * math.cos(pitch), 0, -0.5 * math.sin(pitch))
    assert nearest(range_image) == pytest.approx(expected, abs=1e-3)
    assert np.isinf(range_image.ranges_m).sum() == 90
    assert range_image.top == pytest.approx(
        -math.tan(pitch) * np.cos(range_image.bearings_rad), abs=1e-5
    )


@pytest.mark.parametrize(
    ('reading', 'expected'),
    [
        (1.0, 1.0),
        (-INF, 0.03),
        (0.02, 0.03),
        (INF, INF),
        (3.0, INF),
        (0, NAN),
        (NAN, NAN),
        (4, INF),
    ],
)
def test_a_range_fills_its_cone(reading, expected):
    range_image = view_of('range', sonar(reading))
    assert range_image.ranges_m[0] == pytest.approx([expected] * 15, nan_ok=True)
    assert range_image.bearings_rad[-1] + range_image.increment_rad / 2 == pytest.approx(0.25)


def test_a_proximity_switch_can_free_what_it_reported():
    hit_m = nearest(view_of('range', sonar(-INF, (0.3, 0.3))))[0]
    range_image = view_of('range', sonar(INF, (0.3, 0.3)))
    assert range_image.near_m.max() < hit_m < range_image.far_m


FLOOR = block(np.arange(0.4, 3, 0.01), np.arange(-0.3, 0.3, 0.005), [-0.2])
BOX = block([1.5], np.arange(0.2, 0.25, 0.005), [-0.1])


@pytest.mark.parametrize('dtype', ['<f4', '>f4', '<f8'])
def test_a_cloud_loses_its_floor_its_ceiling_and_the_robot(dtype):
    rest = [[1, 0, 0.5], [0.1, 0, 0], [0, 0, 0], [NAN] * 3, [INF, 0, -INF]]
    range_image = view_of('cloud', cloud([*FLOOR, *BOX, *rest], dtype=dtype))
    assert nearest(range_image) == pytest.approx((1.513, 8, -0.1), abs=1e-3)
    assert abs(np.degrees(range_image.bearings_rad)).max() == pytest.approx(37)


def test_a_cloud_of_bare_floor_is_clear_as_high_as_it_looks_low():
    range_image = view_of('cloud', cloud(FLOOR))
    assert np.isinf(range_image.ranges_m).all()
    assert range_image.top == pytest.approx(-range_image.bottom)


def test_an_optical_cloud_has_z_forward():
    range_image = view_of('cloud', cloud([[-1, 0, 1]], 'camera_depth_optical_frame'))
    assert nearest(range_image) == pytest.approx((math.sqrt(2), 45, 0))


def test_without_a_height_nothing_is_taken_for_floor():
    assert nearest(view_of('cloud', cloud(BOX), Mount()))[0] == pytest.approx(1.513, abs=1e-3)


@pytest.mark.parametrize('points', [[], [[NAN] * 3]])
def test_an_empty_cloud_is_blind(points):
    assert np.isnan(view_of('cloud', cloud(points)).ranges_m).all()


@pytest.mark.parametrize(
    ('kind', 'message', 'cause'),
    [
        ('scan', scan([]), '1 to 20000 beams, not 0'),
        ('scan', scan([1] * 20_001), 'not 20001'),
        ('scan', scan(room(), span=360), 'the unit is radians'),
        ('scan', scan(room(), span=0), 'angle_increment 0'),
        ('scan', scan(room(), first=NAN), 'angle_min nan'),
        ('scan', scan(room(), limits=(0, 0)), 'not under range_max 0'),
        ('range', sonar(1, (3, 1)), 'min_range 3 and max_range 1'),
        ('cloud', cloud(BOX, width=1_000_001), 'may have 1,000,000 points, not 1,000,001'),
        ('cloud', cloud(BOX, height=2), 'needs 240 bytes, not 120'),
        ('cloud', cloud(BOX, fields=[]), 'needs a field x'),
        ('cloud', cloud(BOX, point_step=8), 'field z lies beyond'),
    ],
)
def test_bad_input_is_refused_by_its_fault_which_reaches_the_gate(kind, message, cause):
    with pytest.raises(InputError, match=cause):
        view_of(kind, message)
    seen = observe_in(Tree(), Sensor('s', kind, 'topic'), message, SETTINGS)
    assert (seen.sensor, seen.stamp_ns, seen.range_image) == ('s', 7_000_000_005, None)
    assert cause in seen.fault


def test_weak_points_of_a_cloud_are_dropped():
    points = cloud([[0.5, 0, 0], [2, 0, 0]])
    # Its x doubles as its intensity.
    points.fields.append(SimpleNamespace(name='intensity', offset=0, datatype=7))
    sensor = Sensor('lidar', 'cloud', 'points', min_intensity=1.0)
    assert np.nanmin(observe(sensor, points, LOW, SETTINGS).range_image.ranges_m) == 2
