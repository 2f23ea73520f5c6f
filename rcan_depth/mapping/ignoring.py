"""What the `ignore` fields keep from being an obstacle."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rcan_depth.geometry import Footprint, Mount, Points
from rcan_depth.mapping.cells import Flags
from rcan_depth.observation import RANGE_NOISE_M, RangeImage
from rcan_depth.settings.fields import Field

# A dock that touches the body reads a little to either side of a field's edge that lies there.
_SEAM_M = 2 * RANGE_NOISE_M


class Ignored:
    """The area of the enabled ones, in the robot's frame. It is false if there are none."""

    def __init__(self, fields: Iterable[Field], body: Footprint) -> None:
        self._shapes = [each.shape for each in fields if each.enabled and each.action == 'ignore']
        self._body = body
        self.reach_m = self.reach_from(0j)

    def __bool__(self) -> bool:
        return bool(self._shapes)

    def reach_from(self, place: complex) -> float:
        """Return how far the area reaches from a place, such as a sensor's."""
        ends_m = (
            abs(c - place) + shape.radius_m for shape in self._shapes for c in shape.corner_list
        )
        return max(ends_m, default=0.0) + _SEAM_M

    def covers(self, places: Points) -> Flags:
        """Say which places lie in a field, or in the seam between one and the body."""
        is_ignored = np.abs(places) < self.reach_m
        if len(near := places[is_ignored]):
            gaps_m = np.minimum.reduce([shape.gaps_m(near) for shape in self._shapes])
            is_ignored[is_ignored] = (gaps_m <= 0) | (gaps_m + self._body.gaps_m(near) <= _SEAM_M)
        return is_ignored


def without(
    range_image: RangeImage, mount: Mount, reach_m: float, covers: Callable[[Points], Any]
) -> RangeImage:
    """Make unknown the beams that echo from an area, which reaches so far from the sensor."""
    near = (range_image.ranges_m.ravel() <= reach_m).nonzero()[0]
    if not len(near) or not len(hidden := near[covers(places_of(range_image, mount, near))]):
        return range_image
    ranges_m = range_image.ranges_m.copy()
    ranges_m.put(hidden, np.nan)
    return replace(range_image, ranges_m=ranges_m)


def places_of(range_image: RangeImage, mount: Mount, cells: Any) -> Points:
    """Return where some of a view's hits lie in the robot's frame."""
    ways: Any = np.exp(1j * range_image.bearings_rad[cells % len(range_image.top)])
    return mount.pose.to_world(ways * range_image.ranges_m.take(cells))
