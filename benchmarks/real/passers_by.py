"""Judges the gate on real people before a lidar that stands still, by the scans alone."""

from __future__ import annotations

from itertools import groupby
from typing import Any

import numpy as np
from scipy import ndimage

from real.real_drive import Drive

GHOST_S = 2.0
BESIDE_M, BEYOND_M = 0.05, 0.2
BEFORE_WALLS_M, WITHIN_M, STEP_M = 0.3, 4.0, 0.6
CLOSING_MPS = 0.5


class PassersBy:
    """Holds the first lidar's scans, and the gate's view from above after each."""

    def __init__(self, drive: Drive) -> None:
        name = next(iter(drive.lidars))
        scans = [each for each in drive.samples if drive.is_scan(each) and each.sensor == name]
        self._origin, self._directions, _ = drive.beams(scans[0])
        self._ranges_m = np.array([drive.beams(scan)[2] for scan in scans])
        self._times_s = np.array([drive.s(scan) for scan in scans])
        run, self.log, rows = drive.replay(drive.samples)
        self._views = [drive.surroundings(run, row.time_s) for row in rows if row.name == name]

    def approaches(self) -> list[tuple[float, float]]:
        """List when each approach began, and in what share of its scans a mover went with it.

        Someone approaches while the nearest thing that stands before the room's usual ranges is
        within 4 m, and has come 0.5 m nearer in the last second without a jump.
        """
        usual_m = ndimage.minimum_filter1d(np.sort(self._ranges_m, 0)[len(self._views) // 2], 5)
        wide_m = ndimage.grey_closing(self._ranges_m, (1, 3))
        people_m = np.where(wide_m < usual_m - BEFORE_WALLS_M, wide_m, 100)
        nearest_m = people_m.min(axis=1)
        places = self._origin + nearest_m * self._directions[people_m.argmin(axis=1)]

        def is_approach(now: int) -> bool:
            then = np.searchsorted(self._times_s, self._times_s[now] - 1)
            is_steady = (abs(np.diff(places[then : now + 1])) < STEP_M).all()
            return is_steady and nearest_m[now] < min(WITHIN_M, nearest_m[then] - CLOSING_MPS)

        spans = [list(span) for is_so, span in groupby(range(len(places)), is_approach) if is_so]
        return [
            (self._times_s[span[0]], np.mean([self._has_mover(i, places[i]) for i in span]))
            for span in spans
            if len(span) >= 3
        ]

    def ghosts(self) -> list[tuple[complex, float, float]]:
        """List the points that stayed though all scans of 2 s passed through them, and when."""
        found: dict[complex, tuple[complex, float, float]] = {}
        for now, (now_s, range_image) in enumerate(zip(self._times_s, self._views, strict=True)):
            then = np.searchsorted(self._times_s, now_s - GHOST_S) - 1
            points = np.array(
                [complex(*pair) for pair in range_image['seen'] + range_image['remembered']]
            )
            points = points[abs(points) < WITHIN_M]  # further off, a degree is wider than BESIDE_M
            if then < 0 or not len(points):
                continue
            for point in points[self._is_passed(points, self._ranges_m[then : now + 1])]:
                cell = complex(np.round(2 * point))
                found[cell] = (*found.get(cell, (point, now_s))[:2], now_s)
        return list(found.values())

    def _is_passed(self, points: Any, ranges_m: Any) -> Any:
        """Say of which points the beam to either side goes beyond, while none ends beside them."""
        local = (points[:, None] - self._origin) / self._directions
        angles = np.angle(local) / abs(np.angle(self._directions[1] / self._directions[0]))
        goes_on = ranges_m.min(axis=0) > local.real + BEYOND_M
        is_passed = ((abs(angles) < 1) & goes_on).sum(axis=1) >= 2
        for index in np.flatnonzero(is_passed):
            beams = abs(local[index].imag) < BESIDE_M
            is_passed[index] = (abs(ranges_m[:, beams] - local[index, beams].real) > BEYOND_M).all()
        return is_passed

    def _has_mover(self, index: int, place: complex) -> bool:
        return any(
            abs(complex(mover['x'], mover['y']) - place) < STEP_M + mover['radius']
            and (complex(mover['vx'], mover['vy']) / place).real < 0
            for mover in self._views[index]['moving']
        )
