import math

import pytest

from rcan_depth.base.odometry_faults import Standstill, TwistFrame
from rcan_depth.geometry import Pose, Velocity


def turned_rad(rate_radps, seconds, *, is_told_to_stand=True):
    standstill, pose = Standstill(), Pose()
    standstill.without_drift(0.0, pose, is_told_to_stand=False)
    for now_s in range(1, seconds + 1):
        pose = pose.then(Pose(0j, rate_radps))
        pose = standstill.without_drift(now_s, pose, is_told_to_stand=is_told_to_stand)
    return pose.heading_rad


def test_a_degree_a_minute_for_75_minutes_does_not_turn_a_parked_robot():
    assert abs(turned_rad(math.radians(1) / 60, 75 * 60)) < 0.001


def test_a_push_and_a_slow_commanded_turn_count_in_full():
    assert turned_rad(0.1, 10) == pytest.approx(1)
    assert turned_rad(0.01, 100, is_told_to_stand=False) == pytest.approx(1)


@pytest.mark.parametrize('twist', [Velocity(x=0.5), Velocity(y=0.5), Velocity(x=-0.3, yaw=1.0)])
def test_a_twist_in_the_body_frame_is_left_alone(twist):
    frame, pose = TwistFrame(), Pose(0j, 1.5)
    for step in range(200):
        pose = pose.driven(twist, 0.05)
        assert frame.in_body_frame(step * 0.05, pose, twist) == twist
    assert frame.warnings() == []
