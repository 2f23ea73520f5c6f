"""Motion is an entry into space that a sensor had seen to be free."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from rcan_depth.geometry import Numbers, Points, gaps_m
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.range_image import STAMP_S, Flags, RangeImage

# A brisk walker has left their own width behind after the first, and a slow one after the second.
_AGES_S = (0.3, 1.3)
_KEPT_EVERY_S = 0.09
_CLEAR_M = 0.1  # all around, beyond the noise


class PastViews:
    """One sensor's views of the last moments, each with the places of its hits."""

    def __init__(self) -> None:
        self._views: deque[tuple[RangeImage, Points]] = deque()

    @property
    def images(self) -> list[RangeImage]:
        """All that are kept."""
        return [image for image, _ in self._views]

    @property
    def last(self) -> RangeImage | None:
        """The newest that is kept."""
        return self._views[-1][0] if self._views else None

    def is_due(self, time_s: float) -> bool:
        """Whether a view of this time differs enough from the last to be worth a look."""
        return not self._views or time_s - self._views[-1][0].time_s >= _KEPT_EVERY_S

    def add(self, image: RangeImage, hits: Hits) -> None:
        """Keep a view."""
        views = self._views
        views.append((image, hits.places))
        while len(views) > 1 and image.time_s - views[1][0].time_s >= _AGES_S[-1]:
            views.popleft()

    def intruders(self, image: RangeImage, hits: Hits, slack: float) -> Flags:
        """Say which hits stand where an earlier view was clear, with no obstacle nearby.

        `slack` is the share of the robot's own motion by which its estimate may be off.
        """
        intrudes, views = np.zeros(len(hits.places), bool), self._views
        if not (views and len(intrudes)):
            return intrudes
        recent = sum(image.time_s - past.time_s >= _AGES_S[0] for past, _ in views) - 1
        for number in {0, max(recent, 0)}:
            past = views[number][0]
            step, at = image.pose.seen_from(past.pose), past.locate(hits.places)
            doubt = slack + STAMP_S / max(image.time_s - past.time_s, _AGES_S[0])
            off_m = (
                at.ranges_m * (slack * abs(step.heading_rad)) + _CLEAR_M + doubt * abs(step.place)
            )
            cells, shows = past.probe(at, hits.lows_m[at.which], hits.tops_m[at.which])
            clear_m = np.fmax.reduce(np.where(shows, past.view.free_m.take(cells), np.nan))
            clear_m = clear_m - at.ranges_m
            most_m = off_m + past.view.noise_m(at.ranges_m)
            is_clear = (clear_m > most_m) > intrudes[at.which]
            if is_clear.any() and not _is_misplaced(image, np.abs(clear_m), most_m):
                # What flickers has echoed before.
                echoes = np.concatenate([views[older][1] for older in range(number, -1, -2)])
                which = at.which[is_clear]
                intrudes[which] = gaps_m(hits.places[which], echoes) > off_m[is_clear]
        return intrudes


def _is_misplaced(image: RangeImage, offs_m: Numbers, most_m: Numbers) -> bool:
    """Whether most of a room seems to have moved, and so it is the robot's pose that is wrong."""
    misfits, fits = np.count_nonzero(offs_m > most_m), np.count_nonzero(offs_m <= most_m)
    return bool(misfits > fits and misfits * image.view.increment_rad > image.rows * math.pi / 3)
