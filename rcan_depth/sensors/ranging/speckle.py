"""Finds the speckle in a raw stereo cloud: patches of a few cm² with nothing near them."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage, spatial

from rcan_depth.observation import Floats
from rcan_depth.sensors.ranging.returns import Flags

_PATCH_M, _ALONE_M = 0.03, 0.06  # speckle has no neighbour between these two distances
# Where points lie a degree apart, a real surface has no gap of `_ALONE_M` this near. Nearer than
# the first, a pole could fill the view and still be short.
_JUDGED_M = (0.1, 2.0)
_DENSE_SHARE = 0.6
_MOST_CUBES = 24  # of `_ALONE_M` a side, for a few patches that happen to be neighbours
_SAME_PLACE_M = 0.004


def find_speckle(ranges_m: Floats, bearings_rad: Floats, rises_m: Floats, judged: Flags) -> Flags:
    """Tell which of the judged points are speckle. In a sparse cloud, none is."""
    is_speckle, reach_m = np.zeros(len(ranges_m), bool), _JUDGED_M[1] + _ALONE_M
    near = np.flatnonzero(judged & (ranges_m < reach_m) & (abs(rises_m) < reach_m))
    if not len(near):
        return is_speckle
    flat_m, bearings = ranges_m[near], bearings_rad[near]
    points = np.array([flat_m * np.cos(bearings), flat_m * np.sin(bearings), rises_m[near]])
    is_small = _is_in_small_group(points)
    near, points = near[is_small], points[:, is_small].T
    if len(near) and _is_dense(bearings_rad, np.arctan2(rises_m, ranges_m)):
        places, place_of = np.unique(np.rint(points / _SAME_PLACE_M), axis=0, return_inverse=True)
        tree = spatial.cKDTree(places := places * _SAME_PLACE_M)
        close, around = (
            tree.query_ball_point(places, radius_m, return_length=True)
            for radius_m in (_PATCH_M, _ALONE_M)
        )
        distances_m = np.linalg.norm(places, axis=1)
        is_judged = (distances_m > _JUDGED_M[0]) & (distances_m < _JUDGED_M[1])
        is_speckle[near] = ((close == around) & is_judged)[place_of.ravel()]
    return is_speckle


def _is_in_small_group(points: Floats) -> Flags:
    """Rule out large things cheaply. Points of different groups are `_ALONE_M` apart or more."""
    cubes = ((points - points.min(axis=1, keepdims=True)) / np.float32(_ALONE_M)).astype(np.intp)
    is_filled = np.zeros(cubes.max(axis=1) + 1, bool)
    is_filled[tuple(cubes)] = True
    groups = ndimage.label(is_filled, np.ones((3, 3, 3)))[0]
    return np.asarray((np.bincount(groups[is_filled]) <= _MOST_CUBES)[groups[tuple(cubes)]])


def _is_dense(bearings_rad: Floats, elevations_rad: Floats) -> bool:
    """Whether points lie a degree apart or less both ways, unlike the rings of most lidars."""
    is_filled = np.zeros((182, 362), bool)
    rows, columns = np.degrees(elevations_rad + math.pi / 2), np.degrees(bearings_rad + math.pi)
    is_filled[rows.astype(np.intp), columns.astype(np.intp)] = True
    return bool(ndimage.binary_erosion(is_filled).sum() > _DENSE_SHARE * is_filled.sum())
