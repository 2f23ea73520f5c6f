"""Which polygons of `footprint_topic` are news."""

import json

import numpy as np
import pytest

from rcan_depth.errors import InputError
from rcan_depth.gate.outline import Outlines
from rcan_depth.geometry import Footprint, Odometry, Pose, Velocity

BODY = Footprint.rectangle(-0.2, 0.2, 0.2)
TOWING = Footprint.rectangle(-1.0, 0.2, 0.25)


def after_a_second_of(velocity):
    """Return it with the pose at each twentieth of a second."""
    outlines, poses = Outlines(), [Pose(30 + 5j, 1).driven(velocity, n / 20) for n in range(21)]
    for step, pose in enumerate(poses):
        outlines.locate(Odometry(pose, velocity, step * 50_000_000))
    return outlines, poses


@pytest.mark.parametrize('order', [[0, 1, 2, 3], [3, 2, 1, 0], [2, 3, 0, 1], [0, 1, 2, 3, 0]])
def test_a_repeat_is_no_news_however_it_is_listed_or_late_its_pose(order):
    outlines, poses = after_a_second_of(Velocity(x=1, yaw=1))
    assert outlines.of_robot(BODY.corners[order], BODY) == ''
    assert outlines.of_odometry(poses[16].to_world(TOWING.corners[order]), 10**9, TOWING) == ''


def test_a_new_outline_is_placed_by_the_pose_at_its_stamp():
    outlines, poses = after_a_second_of(Velocity(x=1, yaw=1))
    text = outlines.of_odometry(poses[10].to_world(TOWING.corners), 5 * 10**8, BODY)
    assert np.array(json.loads(text)) @ [1, 1j] == pytest.approx(TOWING.corners)


def test_what_was_misplaced_under_way_is_put_right_at_rest_and_a_later_drift_is_named():
    outlines, poses = after_a_second_of(Velocity(x=1))
    corners = poses[-1].to_world(TOWING.corners)
    misplaced = Footprint.parse(outlines.of_odometry(corners - 0.1, 10**9, BODY))
    outlines.locate(Odometry(poses[-1], Velocity(), 3 * 10**9))
    placed = Footprint.parse(outlines.of_odometry(corners, 3 * 10**9, misplaced))
    assert placed.corners == pytest.approx(TOWING.corners)
    with pytest.raises(InputError, match=r'0\.20 m off'):
        outlines.of_odometry(corners + 0.2, 3 * 10**9, placed)


@pytest.mark.parametrize('ahead_m', [3, 0.3])
def test_an_outline_that_lies_elsewhere_is_refused(ahead_m):
    with pytest.raises(InputError, match='check its frame_id'):
        Outlines().of_robot(BODY.corners + ahead_m, BODY)


def test_an_outline_from_before_the_known_odometry_is_refused():
    outlines = Outlines()
    outlines.locate(Odometry(Pose(0.15), Velocity(), 60 * 10**9))
    with pytest.raises(InputError, match=r'stamp is 50\.0 s from'):
        outlines.of_odometry(TOWING.corners, 10 * 10**9, BODY)


def test_odometry_that_is_infinite_places_nothing():
    outlines, poses = after_a_second_of(Velocity())
    outlines.locate(Odometry(poses[-1], Velocity(yaw=np.inf), 11 * 10**8))
    outlines.locate(Odometry(Pose(np.inf), Velocity(), 12 * 10**8))
    assert outlines.of_odometry(poses[-1].to_world(BODY.corners), 12 * 10**8 + 1, BODY) == ''
