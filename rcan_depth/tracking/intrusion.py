"""Motion is an entry into space that a sensor had seen to be free, or a departure from it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from rcan_depth.geometry import Points, gaps_m
from rcan_depth.mapping.cells import Flags
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.placed_image import STAMP_S, PlacedImage

# A brisk walker has left their own width behind after the first, and a slow one after the second.
_SOON_S, _LATER_S = 0.3, 1.3
_KEPT_EVERY_S = 0.09
_CLEAR_M = 0.1  # all around, beyond the noise
_ROOM_RAD = math.pi / 3
NEAR_M = 2.5  # departures matter where the robot is about to be


class PastImages:
    """One sensor's views of the last moments.

    `slack` is the share of the robot's own motion by which its estimate may be off.
    """

    def __init__(self) -> None:
        self.views: deque[tuple[PlacedImage, Hits]] = deque()

    @property
    def images(self) -> list[PlacedImage]:
        """All that are kept, the oldest first."""
        return [image for image, _ in self.views]

    def is_due(self, time_s: float) -> bool:
        """Whether a view of this time differs enough from the last to be worth a look."""
        return not self.views or time_s - self.views[-1][0].time_s >= _KEPT_EVERY_S

    def add(self, image: PlacedImage, hits: Hits) -> None:
        """Keep a view."""
        views = self.views
        views.append((image, hits))
        while len(views) > 1 and image.time_s - views[1][0].time_s >= _LATER_S:
            views.popleft()

    def intruders(self, image: PlacedImage, hits: Hits, slack: float) -> Flags:
        """Say which hits stand where an earlier view was clear, and nothing had echoed before."""
        intrudes, views = np.zeros(len(hits.places), bool), self.views
        for number in {0, self._aged(image, _SOON_S)} if views and len(intrudes) else ():

            def echoes(number: int = number) -> Points:
                return np.concatenate([views[older][1].places for older in range(number, -1, -2)])

            intrudes |= _are_absent(hits, image, views[number][0], echoes, slack)
        return intrudes

    def departed(self, image: PlacedImage, hits: Hits, slack: float) -> Hits | None:
        """Return the near hits of an earlier view that have gone, but for specks and posts."""
        if not self.views:
            return None
        is_still = abs(image.pose.place - self.views[0][0].pose.place) < _CLEAR_M
        past, before = self.views[0 if is_still else self._aged(image, 1.5 * _SOON_S)]
        if not (is_near := (before.ranges_m < NEAR_M) & ~before.is_speck & ~before.is_narrow).any():
            return None
        before = before.only(is_near)
        is_gone = _are_absent(before, past, image, lambda: hits.places, slack)
        return before.only(is_gone) if is_gone.any() else None

    def _aged(self, image: PlacedImage, age_s: float) -> int:
        """Return the number of the newest view that is this old, or of the oldest."""
        return max(sum(image.time_s - past.time_s >= age_s for past, _ in self.views) - 1, 0)


def _are_absent(
    hits: Hits, own: PlacedImage, other: PlacedImage, echoes: Callable[[], Points], slack: float
) -> Flags:
    """Say which hits of one view lie where another is clear, and far from all its echoes."""
    step, at = own.pose.seen_from(other.pose), other.locate(hits.places)
    doubt = slack + STAMP_S / max(abs(own.time_s - other.time_s), _SOON_S)
    off_m = at.ranges_m * (slack * abs(step.heading_rad)) + (_CLEAR_M + doubt * abs(step.place))
    beyond_m = other.range_image.level_m[at.beams] - at.ranges_m
    most_m = np.hypot(off_m, 2 * other.range_image.noise_m(at.ranges_m))
    is_absent = np.zeros(len(hits.places), bool)
    if not len(passed := (beyond_m > most_m).nonzero()[0]):
        return is_absent
    # If most of a room seems to have moved, it is the robot's pose that is wrong.
    if len(passed) > _ROOM_RAD / own.step_rad / 4:
        misfits_m = np.abs(beyond_m) - most_m
        misfits, fits = np.count_nonzero(misfits_m > 0), np.count_nonzero(misfits_m <= 0)
        if misfits > max(fits, own.rows * _ROOM_RAD / own.step_rad):
            return is_absent
    passed = passed[gaps_m(hits.places[at.which[passed]], echoes()) > most_m[passed]]
    if len(passed):
        at = at.only(passed)
        cells, shows = other.probe(at, hits.lows_m[at.which], hits.tops_m[at.which])
        is_clear = shows & (other.range_image.free_m.take(cells) > at.ranges_m + most_m[passed])
        if other.time_s > own.time_s:  # a thing that turns into holes has not gone
            is_clear &= other.range_image.proven_free_m.take(cells) > at.ranges_m + most_m[passed]
        is_absent[at.which] = is_clear[0] | is_clear[-1]
    return is_absent
