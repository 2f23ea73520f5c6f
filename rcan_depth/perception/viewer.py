"""Gathers cells by bearing and slope into the View that the gate reads."""

from __future__ import annotations

import math

import numpy as np

from rcan_depth.observation import RANGE_MIN_M, View
from rcan_depth.perception.beams import Beams
from rcan_depth.perception.frame import Pixels
from rcan_depth.perception.geometry import BASELINE_M, Rays
from rcan_depth.settings.zones import ZonesSettings

_ROWS = 8
_INF, _NAN = np.float32('inf'), np.float32('nan')
# Cameras leave blank borders, and an obstacle needs some area in view to be believed.
_BORDER_RAD = math.radians(3)
_STEEPEST_SLOPE = 3.0
_ASSUMED_MIN_RANGE_M = 0.3
_MIN_RANGE_SLACK_M = 0.02
# Returns this dense come from beyond a free line of sight; a thing too near gives sparse ones.
_DENSE_SHARE = 0.9
_THICKNESS_M = 0.05
# A point at this slope stays long in view, and well clear of the floor.
_BEST_SLOPE = -0.15
# A row's hit stands for those this much nearer, plus stereo noise, or this much farther.
_NEARER_M, _NOISE_PER_M, _FARTHER_M = 0.015, 0.015, 0.1


class Viewer:
    """Which cells make up each row of each beam, for one camera and mount."""

    def __init__(self, rays: Rays, beams: Beams, unmasked: Pixels, settings: ZonesSettings) -> None:
        self._beams, self._settings = beams, settings
        cells = np.flatnonzero(unmasked)
        beam, slope = beams.of_cell.ravel()[cells], rays.slope.ravel()[cells]
        self._bottom, self._top = _usable_slopes(beam, slope, beams.count)
        row_height = np.maximum(self._top - self._bottom, 1e-6) / _ROWS
        row = ((slope - self._bottom[beam]) / row_height[beam]).clip(0, _ROWS - 1).astype(np.intp)
        self._place_of_cell = np.zeros(unmasked.size, np.intp)
        self._place_of_cell[cells] = place = row * beams.count + beam

        self._members, self._is_member = _members(cells, place, (_ROWS, beams.count))
        self._sizes = self._is_member.sum(axis=0)
        self._range_per_depth = rays.range_per_depth.take(self._members)
        self._slopes = rays.slope.take(self._members) * self._is_member

        min_range_m = (settings.camera_min_range_m or _ASSUMED_MIN_RANGE_M) + _MIN_RANGE_SLACK_M
        # Along its sides a stereo camera is blind in a strip as wide as its baseline.
        near_depth_m = np.maximum(min_range_m, BASELINE_M / rays.side_gap)
        self._near_m = (near_depth_m * rays.range_per_depth).take(self._members).max(axis=0)

        middles = self._bottom + row_height * (np.arange(_ROWS)[:, None] + 0.5)
        best_rows = np.argsort(abs(middles - _BEST_SLOPE), axis=0)
        self._best_first = best_rows * beams.count + np.arange(beams.count)

    def view(self, depth_m: Pixels, measured: Pixels, doubted: Pixels) -> View:
        """Reduce the cells' obstacle depths. `doubted` marks those whose obstacle was dropped."""
        settings = self._settings
        member_m = depth_m.take(self._members, mode='clip') * self._range_per_depth
        nearest_m = member_m.min(axis=0)
        in_front = (member_m <= nearest_m + np.float32(_THICKNESS_M)) & self._is_member
        in_front = in_front.astype(np.float32)
        slopes = (self._slopes * in_front).sum(axis=0) / np.maximum(in_front.sum(axis=0), 1)

        seen = measured.take(self._members, mode='clip') & self._is_member
        seen = seen.view(np.uint8).sum(axis=0, dtype=np.uint16)
        least = np.maximum(settings.min_valid_share * self._sizes.sum(axis=0), 1)
        unknown = np.isposinf(nearest_m) & (seen.sum(axis=0) < least) | (self._sizes == 0)
        ranges_m = np.where(unknown, _NAN, np.maximum(nearest_m, np.float32(RANGE_MIN_M)))

        near_m = np.where(seen >= _DENSE_SHARE * self._sizes, np.float32(0), self._near_m)
        near_m.put(self._place_of_cell[np.flatnonzero(doubted)], _INF)
        has_floor = bool(settings.mount.height_m)
        return View(
            self._beams.angle_min_rad,
            self._beams.increment_rad,
            self._bottom,
            self._top,
            ranges_m,
            self._distinct(ranges_m) * slopes,
            near_m,
            far_m=settings.max_range_m,
            floor_m=settings.floor.tolerance_m if has_floor else -math.inf,
            floor_slope=math.tan(math.radians(settings.floor.tolerance_deg)) * has_floor,
        )

    def _distinct(self, ranges_m: Pixels) -> Pixels:
        """Keep the hits that no better row stands for, so an upright surface gives one a beam."""
        hits_m = ranges_m.take(self._best_first)
        hits_m[np.isinf(hits_m)] = _NAN
        from_m, to_m = hits_m - _NEARER_M - _NOISE_PER_M * hits_m**2, hits_m + _FARTHER_M
        stands_for = (hits_m >= from_m[:, None]) & (hits_m <= to_m[:, None])
        is_spare = np.zeros(hits_m.shape, bool)
        for row in range(_ROWS - 1):
            is_spare[row + 1 :] |= stands_for[row, row + 1 :] > is_spare[row]
        hits_m[is_spare] = _NAN
        distinct_m = np.empty_like(hits_m)
        distinct_m.put(self._best_first, hits_m)
        return distinct_m


def _usable_slopes(beam: Pixels, slope: Pixels, count: int) -> tuple[Pixels, Pixels]:
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    elevation = np.arctan(slope.clip(-_STEEPEST_SLOPE, _STEEPEST_SLOPE))
    np.minimum.at(low, beam, elevation)
    np.maximum.at(high, beam, elevation)
    low, high = np.nan_to_num([low, high], posinf=0, neginf=0)
    border = np.minimum(_BORDER_RAD, (high - low) / 4)
    return np.tan(low + border).astype(np.float32), np.tan(high - border).astype(np.float32)


def _members(cells: Pixels, place: Pixels, shape: tuple[int, int]) -> tuple[Pixels, Pixels]:
    """Stack the cells of each place along a first axis, padded by repeating the last of them."""
    sizes = np.bincount(place, minlength=math.prod(shape)).reshape(shape)
    starts = sizes.cumsum().reshape(shape) - sizes
    layers = np.arange(sizes.max())[:, None, None]
    in_order = cells[np.argsort(place, kind='stable')]
    return in_order.take(starts + np.minimum(layers, sizes - 1), mode='clip'), layers < sizes
