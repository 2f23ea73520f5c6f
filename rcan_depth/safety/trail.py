"""Tells the hits of something that has moved from those of what stands around it."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rcan_depth.safety.hindsight import EARLIER_S, LATELY_S, PastLooks, have_gone, was_taken
from rcan_depth.safety.track import Track
from rcan_depth.safety.visibility import Hits, Look

_BLUR_PER_M = 0.02  # of a far thing's range, per square metre of that range


class Trail:
    """The points that a track has left in the surroundings are stale up to `left_s`."""

    def __init__(self, track: Track, past: PastLooks) -> None:
        self.left_s = -math.inf
        self._track, self._past = track, past
        # The track of a post can pass to someone who brushes it. The post stays.
        self._origin = list(past.aged(track.stood_s, 0).values()) if track.stood_on else []
        self._before: list[tuple[Look, complex]] = []  # views, and where it was in each
        self._halted_on: Hits | None = None  # the fullest sight of it since it halted

    def claim(self, time_s: float, look: Look, hits: Hits, slack: float) -> NDArray[np.intp]:
        """Return the hits within its reach whose places nothing else had before it came."""
        track = self._track
        if track.is_moving or (self._halted_on and have_gone(self._halted_on, look)):
            self.left_s, self._halted_on = time_s, None
        if track.is_moving:
            views = self._past.aged(time_s, LATELY_S, EARLIER_S)
            self._before = [(view, track.place_at(at_s)) for at_s, view in views.items()]

        reached = (np.abs(hits.places - track.place_at(time_s)) < track.reach_m).nonzero()[0]
        near = hits.only(reached)
        is_tall = look.is_under_tall(near)
        # Beside someone who has halted, a low thing may show that was too far off before.
        is_own = is_tall | track.is_moving
        for view in self._origin:
            is_own &= ~was_taken(view, look, near, slack)
        for view, place in self._before:
            blur_m = _BLUR_PER_M * abs(place - view.pose.place) ** 2
            was_itself = is_tall & (np.abs(near.places - place) < track.reach_m + blur_m)
            is_own &= was_itself | ~was_taken(view, look, near, slack)
        fullest = len(self._halted_on.places) if self._halted_on else 0
        if not track.is_moving and is_own.sum() > fullest:
            self._halted_on = near.only(is_own)
        return reached[is_own]
