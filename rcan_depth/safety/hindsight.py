"""Holds what a sensor sees now against what it saw a moment ago."""

from __future__ import annotations

from bisect import bisect
from collections import deque

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Numbers
from rcan_depth.safety.visibility import Hits, Look

JUST_S, LATELY_S, EARLIER_S = 0.25, 0.9, 2.2  # the ages of the views that a hit is held against
_SHIFTS = np.array([[0], [-1], [-0.5], [0.5], [1]])
_WELL_PAST_M = 0.2
_LOW_PER_M = 0.08  # of range
_OVERLOOKED_M = 0.5  # a low thing that is this much nearer says nothing of a place


class PastLooks:
    """One sensor's views of the last seconds."""

    def __init__(self) -> None:
        self._looks: deque[tuple[float, Look]] = deque()

    def add(self, time_s: float, look: Look) -> None:
        """Keep a view, unless the last one is about as new."""
        looks = self._looks
        if not looks or time_s - looks[-1][0] > JUST_S / 3:
            looks.append((time_s, look))
        while len(looks) > 1 and time_s - looks[1][0] >= EARLIER_S:
            looks.popleft()

    def aged(self, now_s: float, *ages_s: float) -> dict[float, Look]:
        """Return the views of these ages by their times. The oldest stands for any before it."""
        times_s = [at_s for at_s, _ in self._looks]
        indices = (max(bisect(times_s, now_s - age_s) - 1, 0) for age_s in ages_s if times_s)
        return dict(self._looks[index] for index in indices)


def was_free(past: Look, look: Look, hits: Hits, slack: float) -> NDArray[np.bool_]:
    """Say which hits stand where the past view was clear, from top to bottom and to either side.

    `slack` is the share of the robot's own motion by which its estimate may be off.
    """
    off_m, noise_m = _errors_m(past, look, hits, slack)
    across = 1j * (hits.places - past.pose.place)
    places = hits.places + across * (off_m / (np.abs(across) + 1e-6)) * _SHIFTS
    sighted = inside, beams, ranges_m = past.beams_to(places.ravel())
    heights_m, found_from_m = np.tile([hits.heights_m, hits.ranges_m], len(_SHIFTS))
    room_m = past.room_beyond_m(sighted, heights_m, found_from_m)
    # The foot of a wall comes and goes with the floor's tolerance, but not the wall above it.
    past_m = past.view.free_m[:, beams] - ranges_m
    past_m[~past.view.is_high[:, beams] & (past_m < -_OVERLOOKED_M)] = np.inf
    room_m[inside] = np.minimum(room_m[inside], np.fmin.reduce(past_m))
    room_m = room_m.reshape(places.shape)
    is_free = (np.fmin.reduce(room_m) > noise_m) & ~np.isnan(room_m[0])
    # A low crate rises out of that tolerance as the robot comes near.
    if (is_low := is_free & (hits.heights_m < _LOW_PER_M * np.abs(across))).any():
        is_free[is_low] = look.is_under_tall(hits.only(is_low))
    return np.asarray(is_free)


def was_taken(past: Look, look: Look, hits: Hits, slack: float) -> NDArray[np.bool_]:
    """Say which hits stand where the past view had something too, at any height."""
    is_taken = np.zeros(len(hits.places), bool)
    inside, beams, ranges_m = past.beams_to(hits.places)
    noise_m = _errors_m(past, look, hits, slack)[1][inside]
    is_taken[inside] = (np.abs(past.view.free_m[:, beams] - ranges_m) < noise_m).any(axis=0)
    return is_taken


def have_gone(past: Hits, look: Look) -> bool:
    """Say whether the view passes through most of these hits."""
    room_m = look.room_beyond_m(look.beams_to(past.places), past.heights_m)
    return bool((room_m > _WELL_PAST_M).sum() > len(room_m) / 2)


def _errors_m(past: Look, look: Look, hits: Hits, slack: float) -> tuple[Numbers, Numbers]:
    """Return how far a fixed thing may seem to have shifted: sideways, and in range."""
    step = look.pose.seen_from(past.pose)
    off_m = 0.03 + slack * (abs(step.place) + hits.ranges_m * abs(step.heading_rad))
    return off_m, off_m + 0.04 + 0.012 * hits.ranges_m**2
