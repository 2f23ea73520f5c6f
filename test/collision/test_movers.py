"""Which ways of a mover the brake allows for."""

import numpy as np
import pytest

from rcan_depth.collision.movers import threats
from rcan_depth.geometry import Footprint, Mover, Velocity

BODY, AHEAD = Footprint.circle(0.2), Velocity(x=1.0)


def velocities(place, velocity, sway_mps=0.0, command=AHEAD):
    mover = Mover(np.array([place], complex), velocity, sway_mps)
    return [each.velocity for each, _ in threats(BODY, [mover], command, 1.0, 2.0)]


def test_a_sideways_drift_that_a_gait_could_feign_is_taken_as_straight_and_brisk():
    assert velocities(3 + 1j, -1 - 0.2j, 0.3) == [pytest.approx(-1.1)]
    assert velocities(3 + 1j, -1 - 0.4j, 0.3) == [-1 - 0.4j]


def test_someone_in_the_lane_who_comes_at_a_slant_may_be_rounding_a_bend():
    assert velocities(3, -0.8 + 0.6j) == [-0.8 + 0.6j, pytest.approx(-1)]


def test_someone_whom_the_robot_backs_away_from_is_no_threat():
    assert velocities(1, -1 + 0j, command=Velocity(x=-0.3)) == []
