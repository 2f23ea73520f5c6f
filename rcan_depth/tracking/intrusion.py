"""Finds what has moved, by holding a sensor's image against its earlier ones.

A hit *intrudes* if an earlier image was clear there. An earlier hit has *departed* if the present
image is clear there.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from rcan_depth.geometry import Points, gaps_m
from rcan_depth.mapping.cells import MAX_DRIFT_M, REACH_M, Flags
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.placed_image import PlacedImage

# A brisk walker has left their own width behind after the first, and a slow one after the second.
_SOON_S, _LATER_S = 0.3, 1.3
_KEPT_EVERY_S = 0.09
_ROOM_RAD = math.pi / 3  # no person fills as much of the view
_STAMP_S = 0.1  # by how much a view's stamp and odometry's may disagree


class PastImages:
    """One sensor's images of the last moments, with their hits.

    `slack` is the share of the robot's own motion by which its estimate may be off.
    """

    def __init__(self) -> None:
        self.views: deque[tuple[PlacedImage, Hits]] = deque()

    @property
    def images(self) -> list[PlacedImage]:
        """All that are kept, the oldest first."""
        return [image for image, _ in self.views]

    def is_due(self, time_s: float) -> bool:
        """Whether an image of this time differs enough from the last to be worth a look."""
        return not self.views or time_s - self.views[-1][0].time_s >= _KEPT_EVERY_S

    def add(self, image: PlacedImage, hits: Hits) -> None:
        """Keep an image."""
        views = self.views
        views.append((image, hits))
        while len(views) > 1 and image.time_s - views[1][0].time_s >= _LATER_S:
            views.popleft()

    def intruders(self, image: PlacedImage, hits: Hits, slack: float) -> Flags:
        """Say which hits stand where an earlier image was clear, and nothing had echoed before."""
        intrudes, views = np.zeros(len(hits.places), bool), self.views
        if not (views and len(intrudes)):
            return intrudes
        for number in {0, self._aged(image, _SOON_S)}:

            def echoes(number: int = number) -> Points:
                return np.concatenate([views[older][1].places for older in range(number, -1, -2)])

            intrudes |= _are_absent(hits, image, views[number][0], echoes, slack)
        return intrudes

    def departed(self, image: PlacedImage, hits: Hits, slack: float) -> Hits | None:
        """Return the hits of the oldest image that have gone. Narrow ones may only flicker."""
        if not self.views:
            return None
        past, before = self.views[0]
        if not (is_near := (before.ranges_m < REACH_M) & ~before.is_narrow).any():
            return None
        before = before.only(is_near)
        is_gone = _are_absent(before, past, image, lambda: hits.places, slack)
        return before.only(is_gone) if is_gone.any() else None

    def _aged(self, image: PlacedImage, age_s: float) -> int:
        """Return the number of the newest image that is this old, or of the oldest."""
        return max(sum(image.time_s - past.time_s >= age_s for past, _ in self.views) - 1, 0)


def _are_absent(
    hits: Hits, own: PlacedImage, other: PlacedImage, echoes: Callable[[], Points], slack: float
) -> Flags:
    """Say which hits of one image lie where another is clear, and far from all its echoes."""
    # How far one object may seem to have moved, by the error of the pose and then by noise too.
    step, at = own.pose.seen_from(other.pose), other.locate(hits.places)
    doubt = slack + _STAMP_S / max(abs(own.time_s - other.time_s), _SOON_S)
    aside_m = at.ranges_m * (slack * abs(step.heading_rad)) + (
        MAX_DRIFT_M + doubt * abs(step.place)
    )
    # Far away, real stereo depth of clutter jumps about by twice the noise of a plain surface.
    is_far = at.ranges_m > REACH_M
    along_m = np.hypot(aside_m, other.range_image.noise_m(at.ranges_m) * np.where(is_far, 2, 1))

    beyond_m = other.range_image.level_m[at.beams] - at.ranges_m
    is_absent = np.zeros(len(hits.places), bool)
    if not len(passed := (beyond_m > along_m).nonzero()[0]):
        return is_absent
    # If most of a room seems to have moved, it is the robot's pose that is wrong.
    misfits_m = np.abs(beyond_m) - along_m
    misfits, fits = np.count_nonzero(misfits_m > 0), np.count_nonzero(misfits_m <= 0)
    if misfits > max(fits, own.rows * _ROOM_RAD / own.step_rad):
        return is_absent

    least_gaps_m = np.where(is_far, along_m, aside_m)[passed]
    passed = passed[gaps_m(hits.places[at.which[passed]], echoes()) > least_gaps_m]
    if len(passed):
        at, range_image = at.only(passed), other.range_image
        pixels, shows = other.probe(at, hits.lows_m[at.which], hits.tops_m[at.which])
        ends_m = at.ranges_m + along_m[passed]
        is_clear = shows & (range_image.free_m.take(pixels) > ends_m)
        if other.time_s > own.time_s:  # an object that turns into holes has not gone
            is_clear &= range_image.proven_free_m.take(pixels) > ends_m
        is_absent[at.which] = is_clear[0] | is_clear[-1]
    return is_absent
