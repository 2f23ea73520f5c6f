"""What stands still is neither new nor part of someone who passes."""

import itertools

import numpy as np

from rcan_depth.geometry import Pose
from rcan_depth.observation import View
from rcan_depth.safety.hindsight import was_free
from rcan_depth.safety.movers import Tracker
from rcan_depth.safety.visibility import Hits, Look


def look_at(*patches):
    """See from 0.5 m up in a low row and a high one. A patch is rows, beams and a range."""
    ranges_m, slopes = np.full((2, 90), np.inf, np.float32), np.full(90, 0.5, np.float32)
    for rows, beams, range_m in patches:
        ranges_m[rows, beams] = range_m
    rises_m = np.where(np.isfinite(ranges_m), ranges_m, np.nan) * np.float32([[-0.15], [0.15]])
    view = View(-0.78, 0.0175, -slopes, slopes, ranges_m, rises_m, np.zeros_like(ranges_m))
    return Look(view, Pose(), 0.5)


LOW, HIGH, BOTH = 0, 1, slice(None)


def test_the_foot_of_a_wall_that_was_there_is_not_new():
    look = look_at((LOW, slice(40, 50), 1.5))
    assert was_free(look_at(), look, Hits.of(look), 0).all()
    assert not was_free(look_at((HIGH, slice(30, 60), 1.5)), look, Hits.of(look), 0).any()


def passing(fixed):
    """Return the track of each hit on a fixed thing, while a leg comes up and goes on."""
    tracker, numbers = Tracker(itertools.count(1)), []
    for frame in range(60):
        first = 5 + max(frame - 15, 0)
        look = look_at(fixed, *[(BOTH, slice(first, first + 5), 1.8)] * (frame >= 15))
        hits = Hits.of(look)
        numbers += tracker.observe(frame / 15, look, hits, 0)[hits.ranges_m < 1.6].tolist()
    return set(numbers) & set(tracker.departures()), tracker


def test_a_post_is_not_taken_for_the_other_leg():
    taken, tracker = passing((BOTH, slice(43, 47), 1.5))
    assert (taken, len(tracker.departures())) == (set(), 1)
