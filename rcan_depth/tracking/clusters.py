"""Groups the hits that intrude into things, whatever their size or shape."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Points
from rcan_depth.mapping.cells import Flags
from rcan_depth.mapping.hits import SPECK_M, Hits
from rcan_depth.mapping.placed_image import PlacedImage

STRIDE_M = 0.45  # hits this close are one thing, as two legs are in a long step
# In depth they may lie further apart, since only near sides show, and with more noise.
_IN_DEPTH = 1 - (STRIDE_M / 0.8) ** 2
SWAY_M = 0.1  # of a cluster's middle, as its parts swing and hide each other
_EDGE_M = 0.35  # half of a person, and a stereo camera's blind strip
_MOST = 24
_SPACING_M = 0.12


class Cluster(NamedTuple):
    """A few points that stand for it, its middle, the noise of that, and how much it shows."""

    points: Points
    place: complex
    noise_m: float
    is_cut: bool  # by the view's edge, perhaps
    weight: float  # 1, but for a speck


def find_clusters(image: PlacedImage, hits: Hits, intrudes: Flags) -> list[Cluster]:
    """Return them, the nearest first. One hit is none."""
    which = intrudes.nonzero()[0]
    if len(which) < 2:
        return []
    which = which[hits.ranges_m[which].argsort()]
    places, ranges_m = hits.places[which], hits.ranges_m[which]
    squares = (
        np.abs(places[:, None] - places) ** 2 - _IN_DEPTH * (ranges_m[:, None] - ranges_m) ** 2
    )
    is_linked = squares < STRIDE_M**2
    labels = is_linked.argmax(axis=1)
    while (spread := np.where(is_linked, labels, len(labels)).min(axis=1)).sum() < labels.sum():
        labels = spread[spread]
    kept = (np.bincount(labels) > 1).nonzero()[0][:_MOST]
    return [_describe(image, places[labels == label]) for label in kept]


def _describe(image: PlacedImage, places: Points) -> Cluster:
    sight = complex(places[0]) - image.pose.place
    range_m = abs(sight)
    way = sight / range_m
    local = (places * way.conjugate()).tolist()
    along, across = [each.real for each in local], [each.imag for each in local]
    middle = complex(min(along) + max(along), min(across) + max(across)) / 2 * way
    spaced = {(round(p.real / _SPACING_M), round(p.imag / _SPACING_M)): p for p in local[::-1]}
    beam = float(image.polar(np.array([middle]))[0][0])
    edge = _EDGE_M / range_m / image.step_rad
    return Cluster(
        np.array([*spaced.values()]) * way,
        middle,
        math.hypot(SWAY_M, image.range_image.noise_m(range_m) / 2),
        not image.range_image.is_all_round and min(beam, image.count - beam) < edge,
        min(len(local) * image.step_rad * range_m / (1.5 * SPECK_M), 1),
    )
