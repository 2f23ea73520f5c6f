"""Holds the footprint and the sweep to Shapely, which shares no code with them."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from rcan_depth.collision.stopping import factor_to_rest, stopping_paths
from rcan_depth.collision.sweep import contact_times_s
from rcan_depth.errors import InputError
from rcan_depth.geometry import ZERO, Footprint, Velocity
from rcan_depth.settings.gate import Braking

AXES = st.sampled_from([0.0, 0.0, 1e-5, 0.05, 0.7, 1.5, -0.3, -2.0])
HORIZON_S = 3.0


def random_body(random):
    """Return a circle, or a polygon that is seldom convex, and the same for Shapely."""
    if random.random() < 0.2:
        return Footprint.circle(0.3), shapely.Point(0, 0), 0.3
    count = random.integers(3, 10)
    turns = (np.arange(count) + random.uniform(0, 0.4, count)) / count * random.choice([-1, 1])
    corners = random.uniform(0.1, 0.6, count) * np.exp(2j * np.pi * turns) + random.uniform(
        -0.2, 0.2
    )
    pairs = np.column_stack([corners.real, corners.imag]).round(4)
    return Footprint.parse(str(pairs.tolist())), shapely.Polygon(pairs), 0.0


def gaps_at(shape, radius_m, twist, points, times_s):
    """Integrate the twist in closed form, and ask Shapely for the distances."""
    if twist.yaw:
        turned = np.exp(1j * twist.yaw * times_s)
        local = (points - twist.linear * (turned - 1) / (1j * twist.yaw)) / turned
    else:
        local = points - twist.linear * times_s
    return shapely.distance(shape, shapely.points(local.real, local.imag)) - radius_m


@given(st.integers(0, 10**6), AXES, AXES, AXES)
def test_the_sweep_finds_the_first_contact_for_any_body_and_twist(seed, x, y, yaw):
    random, twist = np.random.default_rng(seed), Velocity(x, y, yaw=yaw)
    body, shape, radius_m = random_body(random)
    points = random.uniform(-1.2, 1.2, 40) + 1j * random.uniform(-1.2, 1.2, 40)
    margins_m = random.choice([0.0, 0.03, 0.1], 40)
    times_s = contact_times_s(body, twist, points, margins_m)

    hit = times_s < HORIZON_S
    at_contact_m = gaps_at(shape, radius_m, twist, points[hit], times_s[hit]) - margins_m[hit]
    assert (at_contact_m < 2e-4).all()
    before_s = np.minimum(times_s, HORIZON_S) * np.linspace(0, 1, 100, endpoint=False)[:, None]
    before_m = gaps_at(shape, radius_m, twist, points, before_s)[:, times_s > 0]
    assert (before_m > np.maximum(margins_m[times_s > 0] - 2e-4, 0)).all()


@given(st.integers(0, 10**6))
def test_gaps_are_signed_distances(seed):
    random = np.random.default_rng(seed)
    body, shape, radius_m = random_body(random)
    points = random.uniform(-0.8, 0.8, 100) + 1j * random.uniform(-0.8, 0.8, 100)
    places = shapely.points(points.real, points.imag)
    rim = shape if radius_m else shape.exterior
    signs = np.where(shapely.contains(shape, places), -1, 1)
    np.testing.assert_allclose(
        body.gaps_m(points), signs * shapely.distance(rim, places) - radius_m, atol=1e-9
    )


@pytest.mark.parametrize(
    ('text', 'fault'),
    [
        ('[[0, 0], [1, 0]]', 'needs 3 to 64 corners'),
        ('0.3', 'needs 3 to 64 corners'),
        pytest.param(str([[0.1, 0.2]] * 100), 'needs 3 to 64 corners', id='100 corners'),
        pytest.param(str([[0.1, 0.2]] * 1000), 'needs 3 to 64 corners', id='1000 corners'),
        ('[[0, 0], [1, 0], [1, 1]', 'not valid YAML'),
        ('[[0, 0], [1, 0], [1, 1, 0]]', 'corner 3 is not a pair'),
        ('[[0, 0], [1, .nan], [1, 1]]', 'corner 2 is not a pair'),
        ('[[200, 200], [-200, 200], [0, -200]]', 'the unit is metres'),
        ('[[1, 1], [-1, -1], [1, -1], [-1, 1]]', 'edges 1 and 3 cross'),
        ('[[0, 0], [1, 1], [2, 2]]', 'no area'),
        ('[[1, 1], [1, 1], [1, 1]]', 'no area'),
    ],
)
def test_a_bad_polygon_is_refused_by_its_fault(text, fault):
    with pytest.raises(InputError, match=f'robot.footprint .*{fault}'):
        Footprint.parse(text)


def test_a_polygon_may_be_closed_by_its_first_corner():
    assert len(Footprint.parse('[[1, 0], [0, 1], [0, -1], [1, 0]]').corners) == 3


@given(st.floats(0.01, 20), st.floats(0.1, 5), st.floats(0, 1))
def test_the_speed_limit_comes_to_rest_within_the_distance(distance, deceleration, delay):
    braking = Braking(deceleration_mps2=deceleration, delay_s=delay)
    speed = 2 * factor_to_rest(distance / 2, Velocity(x=2), braking)
    assert speed * (delay + 0.1) + speed**2 / (2 * deceleration) == pytest.approx(distance)


def test_a_base_that_is_told_to_stop_a_swerve_fans_out():
    swerve, braking = Velocity(x=1, yaw=2), Braking()
    paths = stopping_paths(Footprint.circle(0.2), swerve, [(0.1, swerve)], ZERO, braking)
    headings = np.angle(paths.facings[:, -1])
    assert headings.max() == pytest.approx(0.2 + 2**2 / 2 / 2, abs=0.03)
    assert headings.min() < 0.4
    lengths_m = abs(np.diff(paths.places, prepend=0)).sum(axis=1)
    assert lengths_m.max() == pytest.approx(0.1 + 0.5, abs=0.02)
