"""Drops patches of depth that are physically too small to be real."""

from __future__ import annotations

import cv2
import numpy as np

from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.depth.grid import Cells

# A cell joins a neighbour that is deeper by less than this factor. A solid cell may be part of a
# steep surface; a sliver that far in front of its neighbour is speckle along an edge.
_SOLID_STEP = np.float32(1.08)
_SLIVER_STEP = np.float32(1.03)
# Whatever fills this much of the view is real, though it may be too near to show much area.
_SURELY_REAL_SHARE = 0.05
# On a blank surface, a stereo matcher invents islands this many times as large as speckle.
_ISLAND_FACTOR = 6
_ISLAND_LENGTH_M = 0.1
_ISLAND_RANGE_M = 2.0
_ISLAND_SHORE = 0.6  # the share of what surrounds one that is holes
_AROUND = np.array([(-2, 0), (2, 0), (0, -2), (0, 2)]).T[:, :, None]


def find_speckle(
    cells: Cells, camera: Intrinsics, min_area_cm2: float, holes: Pixels | None = None
) -> Pixels:
    """Return the flat indices of the cells whose whole connected surface is too small.

    Whole surfaces are judged, so a thin pole counts by its length, and a tip by its body.
    With `holes`, a short surface that lies among them must be larger.
    """
    is_occupied = cells.depth_m < np.inf
    occupied = np.flatnonzero(is_occupied)
    surface = _label_surfaces(cells, is_occupied).take(occupied).astype(np.intp)
    depth_m = cells.depth_m.take(occupied)
    pixel_cm2 = np.square(depth_m) * np.float32(1e4 / (camera.fx * camera.fy))
    least_pixel_cm2 = min_area_cm2 / (_SURELY_REAL_SHARE * camera.width * camera.height)
    weights = np.maximum(pixel_cm2, least_pixel_cm2) * cells.pixels.take(occupied)
    area_cm2 = np.bincount(surface, weights).take(surface)
    is_speckle = area_cm2 < min_area_cm2
    if holes is not None:
        is_small = (area_cm2 < _ISLAND_FACTOR * min_area_cm2) & (depth_m < _ISLAND_RANGE_M)
        small = np.flatnonzero(is_small & ~is_speckle)
        if len(small):
            cell_m = np.sqrt(pixel_cm2[small] * cells.full) / 100
            is_speckle[small] = _is_island(occupied[small], surface[small], cell_m, holes)
    return np.asarray(occupied[is_speckle])


def _label_surfaces(cells: Cells, occupied: Pixels) -> Pixels:
    depth_m = cells.depth_m
    is_solid = cells.pixels > cells.full // 2
    reach_m = depth_m * np.where(is_solid, _SOLID_STEP, _SLIVER_STEP)
    # OpenCV labels binary images only, so the links between cells get pixels of their own.
    graph = np.zeros((2 * depth_m.shape[0] - 1, 2 * depth_m.shape[1] - 1), bool)
    graph[::2, ::2] = occupied
    graph[1::2, ::2] = (depth_m[1:] < reach_m[:-1]) & (depth_m[:-1] < reach_m[1:])
    graph[::2, 1::2] = (depth_m[:, 1:] < reach_m[:, :-1]) & (depth_m[:, :-1] < reach_m[:, 1:])
    _, labels = cv2.connectedComponents(graph.view(np.uint8), connectivity=4)
    return labels[::2, ::2]


def _is_island(cells: Pixels, surface: Pixels, cell_m: Pixels, holes: Pixels) -> Pixels:
    """Say for each of these cells whether its surface is short, and mostly bounded by holes."""

    def total(values: Pixels) -> Pixels:
        return np.asarray(np.bincount(surface, values)[surface])

    places = np.array(np.unravel_index(cells, holes.shape))
    around = np.ravel_multi_index(tuple(places[:, None] + _AROUND), holes.shape, mode='clip')
    is_other = np.ones(holes.size, bool)
    is_other[cells] = False
    holes_around, others_around = holes.take(around).sum(axis=0), is_other[around].sum(axis=0)
    is_island = total(holes_around - _ISLAND_SHORE * others_around) > 0
    if is_island.any():
        sizes = np.bincount(surface)[surface]
        spread = sum(np.square(axis - total(axis) / sizes) for axis in places) * cell_m**2
        # What the image's border cuts off may be of any length.
        is_cut = ((places.T == 0) | (holes.shape == places.T + 1)).any(axis=1)
        is_island &= (12 * total(spread) / sizes < _ISLAND_LENGTH_M**2) & (total(is_cut) == 0)
    return np.asarray(is_island)
