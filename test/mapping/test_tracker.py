"""What the tracker makes of a lidar's scans, drawn by hand."""

import cmath
import math

import numpy as np
import pytest
from support.readings import BEAMS, MIDDLE, THIN, WIDE, image

from rcan_depth.geometry import Pose
from rcan_depth.mapping.hits import Hits
from rcan_depth.tracking.clusters import find_clusters
from rcan_depth.tracking.intrusion import PastImages
from rcan_depth.tracking.tracker import Tracker

FAR_M = 6.0


def disc(place, radius_m=0.2):
    middle = MIDDLE + math.degrees(cmath.phase(place))
    half = math.degrees(radius_m / abs(place))
    return slice(max(round(middle - half), 0), max(round(middle + half) + 1, 0)), abs(place)


def watched(objects_at, seconds, pose_at=lambda _: Pose()):
    tracker, past = Tracker(), PastImages()
    for time_s in np.arange(-0.5, seconds + 0.01, 0.1):
        objects = objects_at(time_s) if time_s > -0.01 else ()
        seen = image('scan', *objects, time_s=time_s, behind_m=FAR_M, pose=pose_at(time_s))
        hits = Hits.of(seen)
        tracker.observe(seen, hits, past.intruders(seen, hits, 0.015))
        past.add(seen, hits)
    return tracker


@pytest.mark.parametrize('velocity', [-1.4, -0.6, 1j, -0.7 - 0.7j])
def test_it_finds_a_walkers_velocity_within_a_second(velocity):
    [mover] = watched(lambda s: [disc(3.5 + velocity * s)], 1.0).movers(1.0)
    assert mover.velocity == pytest.approx(velocity, abs=0.15)
    assert mover.points.mean() == pytest.approx(3.5 + velocity, abs=0.15)


def test_two_walkers_get_a_track_each():
    movers = watched(lambda s: [disc(4 + 1j - s), disc(4 - 1j - 0.6 * s)], 1.0).movers(1.0)
    assert sorted(each.velocity.real for each in movers) == pytest.approx([-1, -0.6], abs=0.15)


def test_what_is_put_down_is_a_newcomer_for_a_while_and_never_a_mover():
    for seconds, newcomers in ((0.6, 1), (2.5, 0)):
        tracker = watched(lambda _: [disc(2 + 0j)], seconds)
        assert (tracker.movers(seconds), len(tracker.newcomers(seconds))) == ([], newcomers)


def test_dust_is_neither():
    random = np.random.default_rng(0)

    def dust(_):
        at = random.integers(BEAMS)
        return [(slice(at, at + 2), random.uniform(0.3, 1))]

    tracker = watched(dust, 3.0)
    assert tracker.movers(3.0) + tracker.newcomers(3.0) == []


def test_a_walker_who_leaves_the_view_walks_on_and_one_who_vanishes_in_it_is_given_up():
    leaving = watched(lambda s: [disc(1.5 + (s - 1) * 1.2j)], 3.2)
    vanishing = watched(lambda s: [disc(3 - s + 0j)] * int(s < 1.5), 2.2)
    assert (len(leaving.movers(3.2)), vanishing.movers(2.2)) == (1, [])


def test_a_walker_is_found_soon_after_the_robot_has_turned_to_face_them():
    def pose_at(time_s):
        return Pose(0j, math.pi if time_s < -0.01 else 0.0)

    [mover] = watched(lambda s: [disc(3.5 - 1.4 * s + 0j)], 0.7, pose_at).movers(0.7)
    assert mover.velocity == pytest.approx(-1.4, abs=0.2)


def test_an_object_of_which_more_and_more_shows_has_not_moved():
    def unveiled(time_s):
        return [(slice(MIDDLE - 5, MIDDLE + round(25 * time_s)), 2.0)]

    assert watched(unveiled, 1.0).movers(1.0) == []


def test_clusters_that_jump_about_convince_later_than_one_that_walks():
    def has_movers(jump_m):
        def walker(time_s):
            return [disc(3.5 - 1.4 * time_s + 1j * jump_m * (-1) ** round(time_s * 10))]

        return bool(watched(walker, 0.2).movers(0.2))

    assert (has_movers(0.0), has_movers(0.15)) == (True, False)


def test_a_walker_who_is_cut_off_by_the_edge_of_the_view_does_not_seem_to_slow_down():
    [mover] = watched(lambda s: [disc(1.5 + (s - 0.5) * 1.2j)], 1.8).movers(1.8)
    assert mover.velocity == pytest.approx(1.2j, abs=0.12)


def test_the_sway_that_a_gait_could_feign_shrinks_while_a_walker_is_watched():
    early, late = (watched(lambda s: [disc(5 - s + 0j)], s).movers(s)[0] for s in (0.5, 2.0))
    assert early.sway_mps > 2 * late.sway_mps > 0


@pytest.mark.parametrize(
    ('beams', 'proven_m', 'has_left'),
    [(WIDE, math.inf, True), (THIN, math.inf, False), (WIDE, 0.5, False)],
    ids=['a door', 'a leg that may flicker', 'a door that has turned into holes'],
)
def test_an_object_has_left_only_if_returns_prove_it(beams, proven_m, has_left):
    past, before = PastImages(), image('depth', (beams, 1.0))
    past.add(before, Hits.of(before))
    now = image('depth', time_s=0.5, proven_m=np.full((8, BEAMS), proven_m, np.float32))
    assert (past.departed(now, Hits.of(now), 0.015) is not None) == has_left


def test_a_room_that_seems_to_move_as_a_whole_is_the_robots_own_error():
    def room(time_s):
        return [(slice(0, BEAMS), FAR_M - 0.5 - time_s)]

    assert watched(room, 1.0).movers(1.0) == []


@pytest.mark.parametrize(
    ('other_leg', 'count'), [(2.6 + 0.2j, 1), (2 + 0.3j, 1), (2 + 0.8j, 2)], ids=str
)
def test_two_legs_in_a_long_step_are_one_cluster(other_leg, count):
    seen = image('scan', disc(2 + 0j, 0.06), disc(other_leg, 0.06), behind_m=math.inf)
    hits = Hits.of(seen)
    assert len(find_clusters(seen, hits, np.ones(len(hits.places), bool))) == count
