"""Gathers cells by bearing and slope into the range image that the gate reads."""

from __future__ import annotations

import math

import numpy as np

from rcan_depth.observation import RANGE_MIN_M, STEREO_NOISE_PER_M, RangeImage
from rcan_depth.sensors.depth.beams import Beams
from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.depth.rays import BASELINE_M, Rays
from rcan_depth.sensors.ground.segmentation import Segmented
from rcan_depth.sensors.ranging.returns import is_veil
from rcan_depth.settings.zones import ZonesSettings

_ROWS = 8
_IS_WORSE = ~np.tri(_ROWS, dtype=bool)[:, :, None]  # [row, other row], the best first
_INF, _NAN = np.float32('inf'), np.float32('nan')
# Cameras leave blank borders, and an obstacle needs some area in view to be believed.
_BORDER_RAD = math.radians(3)
_STEEPEST_SLOPE = 3.0
_MIN_RANGE_SLACK_M = 0.02
# Returns this dense come from beyond a free line of sight; a thing too near gives sparse ones.
_DENSE_SHARE = 0.9
# Of a row's cells that are about as near, one high in the row stands for it, clear of the floor.
_BEST_IN_ROW, _ABOUT_AS_NEAR = 0.7, 0.05
_INDEX_BITS = np.int32(1023)
_CLEAR_OF_FLOOR_M = 0.005
# A point at this slope stays long in view, and well clear of the floor.
_BEST_SLOPE = -0.15
# A row's hit stands for those this much nearer, plus stereo noise, or this much farther.
_NEARER_M, _FARTHER_M = 0.015, 0.1
_FOOT_M, _SAME_SURFACE_M = 0.1, 0.05
_BESIDE = np.array([[-4], [-2], [-1], [1], [2], [4]])


class Projection:
    """Which cells make up each row of each beam, for one camera and mount."""

    def __init__(self, rays: Rays, beams: Beams, unmasked: Pixels, settings: ZonesSettings) -> None:
        self._beams, self._settings = beams, settings
        cells = np.flatnonzero(unmasked)
        beam, slope = beams.of_cell.ravel()[cells], rays.slope.ravel()[cells]
        self._bottom, self._top = _usable_slopes(beam, slope, beams.count)
        row_height = np.maximum(self._top - self._bottom, 1e-6) / _ROWS
        rows = (slope - self._bottom[beam]) / row_height[beam]
        row = rows.clip(0, _ROWS - 1).astype(np.intp)
        self._place_of_cell = np.zeros(unmasked.size, np.intp)
        self._place_of_cell[cells] = place = row * beams.count + beam

        order = np.argsort(place, kind='stable')
        self._cells, self._slopes = cells[order], slope[order]
        self._places, self._starts, self._sizes = np.unique(
            place[order], return_index=True, return_counts=True
        )
        self._range_per_depth = rays.range_per_depth.take(self._cells)
        self._handicap = (1 + _ABOUT_AS_NEAR * abs(rows - row - _BEST_IN_ROW).clip(max=1))[order]
        self._handicap = self._handicap.astype(np.float32)
        index = np.arange(len(cells)) - np.repeat(self._starts, self._sizes)
        self._index = np.minimum(index, _INDEX_BITS).astype(np.int32)
        self._dense = self._laid_out(_DENSE_SHARE * self._sizes, np.inf)
        self._row_height = row_height.astype(np.float32)
        beam_sizes = np.bincount(beam, minlength=beams.count)
        self._least_seen = np.maximum(settings.min_valid_share * beam_sizes, 1)

        # Along its sides a stereo camera is blind in a strip as wide as its baseline.
        near_m = np.maximum(settings.min_range_m + _MIN_RANGE_SLACK_M, BASELINE_M / rays.side_gap)
        near_m = (near_m * rays.range_per_depth).take(self._cells)
        self._near_m = self._laid_out(np.maximum.reduceat(near_m, self._starts), np.inf)
        self._headings = np.exp(-1j * beams.bearings_rad).astype(np.complex64)
        self._spoke_of_beam: Pixels | None = None

        middles = self._bottom + row_height * (np.arange(_ROWS)[:, None] + 0.5)
        best_rows = np.argsort(abs(middles - _BEST_SLOPE), axis=0)
        self._best_first = best_rows * beams.count + np.arange(beams.count)

    def range_image(
        self, depth_m: Pixels, measured: Pixels, doubted: Pixels, floor: Segmented | None
    ) -> RangeImage:
        """Reduce the cells' obstacle depths. `doubted` lists those whose obstacle was dropped."""
        cell_m = depth_m.take(self._cells) * self._range_per_depth
        np.maximum(cell_m, np.float32(RANGE_MIN_M), out=cell_m)
        # Positive floats sort as their bits do, so the lowest bits can tell which cell won.
        bits = cell_m.view(np.int32)
        ranges_m = self._laid_out(np.minimum.reduceat(bits, self._starts).view(np.float32), np.nan)
        bits = (cell_m * self._handicap).view(np.int32) & ~_INDEX_BITS | self._index
        chosen = self._starts + (np.minimum.reduceat(bits, self._starts) & _INDEX_BITS)
        slopes = self._laid_out(self._slopes.take(chosen), np.nan)

        seen = np.add.reduceat(measured.take(self._cells), self._starts, dtype=np.int32)
        seen = self._laid_out(seen, 0)
        ranges_m[np.isinf(ranges_m) & (seen.sum(axis=0) < self._least_seen)] = _NAN
        near_m = np.where(seen >= self._dense, np.float32(0), self._near_m)
        near_m.put(self._place_of_cell[doubted], _INF)

        settings, ground = self._settings, None
        body_tilt: Pixels = np.zeros(1, np.float32)
        floor_m, floor_slope = -math.inf, 0.0
        if floor:
            if self._spoke_of_beam is None:
                self._spoke_of_beam = floor.spokes.spoke_of(self._beams.bearings_rad)
            body_tilt = (self._headings * floor.body_tilt).real
            ground = floor.ground(self._spoke_of_beam)
            floor_m, floor_slope = floor.tolerance_m, floor.tolerance_slope
        elif settings.mount.height_m:
            floor_m = settings.floor.tolerance_m
            floor_slope = math.tan(math.radians(settings.floor.tolerance_deg))
        # A hit is above the floor under it, which on a ramp may be below the robot's own.
        noise_m = STEREO_NOISE_PER_M * ranges_m**2
        hits_m = self._distinct(np.where(is_veil(ranges_m, noise_m), _NAN, ranges_m))
        least_m = hits_m * floor_slope + (floor_m + _CLEAR_OF_FLOOR_M - settings.mount.height_m)
        rises_m = np.maximum(hits_m * (slopes - body_tilt), least_m)
        self._lift_feet(ranges_m, rises_m)
        return RangeImage(
            self._beams.angle_min_rad,
            self._beams.increment_rad,
            self._bottom - body_tilt,
            self._top - body_tilt,
            ranges_m,
            rises_m,
            near_m,
            settings.max_range_m,
            floor_m,
            floor_slope,
            ground,
            self._proven_m(seen / self._dense, ranges_m, self._bottom - body_tilt),
        )

    def _proven_m(self, fills: Pixels, ranges_m: Pixels, bottom: Pixels) -> Pixels:
        """Return how far each row of each beam is proven free. `fills` is 1 in a dense cell.

        Pixels without depth may be open space, or an object that returns nothing. They count as
        free only out to the last floor that is visible beneath them.
        """
        is_measured = fills > 0.5
        has_begun = np.logical_or.accumulate(is_measured)
        has_ended = np.logical_or.accumulate(has_begun & ~is_measured)
        # The rows up to the first hole count as full, but for the last of them.
        is_last = has_ended.copy()
        is_last[:-1] |= has_ended[1:]
        shares = np.where(is_last, np.minimum(fills, 1), 1)
        shares[has_ended & is_measured] = 0
        sinks = -bottom - shares.sum(axis=0) * self._row_height
        floor_m = (self._settings.mount.height_m or np.inf) / np.maximum(sinks, 1e-6)
        floor_m = np.fmin(floor_m, np.fmin.reduce(ranges_m))
        is_proven = (fills >= 1) | (is_measured & (np.isfinite(ranges_m) | ~has_ended[-1]))
        return np.where(is_proven, _INF, np.where(has_begun, floor_m, 0)).astype(np.float32)

    def _lift_feet(self, ranges_m: Pixels, rises_m: Pixels) -> None:
        """Give a low hit the height of any higher one close beside it.

        The edge of a pitched view cuts a wall down to its foot, which only a near view could free.
        """
        rows, beams = (rises_m < _FOOT_M - self._settings.mount.height_m).nonzero()
        if len(beams):
            beside, own_m = (beams + _BESIDE).clip(0, self._beams.count - 1), ranges_m[rows, beams]
            aside_m = own_m * (_BESIDE * self._beams.increment_rad)
            is_close = np.hypot(ranges_m[:, beside] - own_m, aside_m) < _SAME_SURFACE_M
            highest_m = np.fmax.reduce(np.where(is_close, rises_m[:, beside], _NAN), axis=(0, 1))
            rises_m[rows, beams] = np.fmax(highest_m, rises_m[rows, beams])

    def _laid_out(self, values: Pixels, empty: float) -> Pixels:
        """Arrange a value for each place that has cells as [row, beam]."""
        table = np.full(_ROWS * self._beams.count, empty, np.float32)
        table[self._places] = values
        return table.reshape(_ROWS, -1)

    def _distinct(self, ranges_m: Pixels) -> Pixels:
        """Drop hits that a better row duplicates, so an upright surface gives one hit per beam."""
        hits_m = ranges_m.take(self._best_first)
        hits_m[np.isinf(hits_m)] = _NAN
        from_m, to_m = hits_m - _NEARER_M - STEREO_NOISE_PER_M * hits_m**2, hits_m + _FARTHER_M
        stands_for = (hits_m >= from_m[:, None]) & (hits_m <= to_m[:, None])
        is_spare = np.zeros(hits_m.shape, bool)
        stands_for &= _IS_WORSE
        for row in range(_ROWS - 1):
            is_spare |= stands_for[row] & ~is_spare[row]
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
