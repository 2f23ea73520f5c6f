"""Drops patches of depth that are physically too small to be real."""

from __future__ import annotations

import cv2
import numpy as np

from rcan_depth.perception.frame import Intrinsics, Pixels
from rcan_depth.perception.grid import Cells

# A cell joins a neighbour that is deeper by less than this factor. A solid cell may be part of a
# steep surface; a sliver that far in front of its neighbour is speckle along an edge.
_SOLID_STEP = np.float32(1.08)
_SLIVER_STEP = np.float32(1.03)
# Whatever fills this much of the view is real, though it may be too near to show much area.
_SURELY_REAL_SHARE = 0.05


def drop_ghosts(cells: Cells, camera: Intrinsics, min_area_cm2: float) -> Pixels:
    """Return the cells' depths, with +Inf where a whole connected surface is too small.

    Whole surfaces are judged, so a thin pole counts by its length, and a tip by its body.
    """
    depth_m = cells.depth_m
    occupied = cells.pixels > 0
    surface = _label_surfaces(cells, occupied)[occupied]
    pixel_cm2 = np.square(depth_m[occupied]) * np.float32(1e4 / (camera.fx * camera.fy))
    least_pixel_cm2 = min_area_cm2 / (_SURELY_REAL_SHARE * camera.width * camera.height)
    weights = np.maximum(pixel_cm2, least_pixel_cm2) * cells.pixels[occupied]
    is_ghost = np.zeros_like(occupied)
    is_ghost[occupied] = (np.bincount(surface, weights) < min_area_cm2)[surface]
    return np.where(is_ghost, np.float32('inf'), depth_m)


def _label_surfaces(cells: Cells, occupied: Pixels) -> Pixels:
    depth_m = cells.depth_m
    reach_m = depth_m * np.where(cells.pixels * 2 > cells.full, _SOLID_STEP, _SLIVER_STEP)
    # OpenCV labels binary images only, so the links between cells get pixels of their own.
    graph = np.zeros((2 * depth_m.shape[0] - 1, 2 * depth_m.shape[1] - 1), bool)
    graph[::2, ::2] = occupied
    graph[1::2, ::2] = (depth_m[1:] < reach_m[:-1]) & (depth_m[:-1] < reach_m[1:])
    graph[::2, 1::2] = (depth_m[:, 1:] < reach_m[:, :-1]) & (depth_m[:, :-1] < reach_m[:, 1:])
    _, labels = cv2.connectedComponents(graph.view(np.uint8), connectivity=4)
    return labels[::2, ::2]
