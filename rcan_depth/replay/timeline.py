"""Plots a replay: distances, state and speed against time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rcan_depth.errors import InputError, require
from rcan_depth.observation import MAIN
from rcan_depth.replay.run import Row
from rcan_depth.replay.stops import Stop
from rcan_depth.zones import ZONE_NAMES

_STATES = ('estop', 'stopped', 'limited', 'running')
_MAX_POINTS = 4000


class Timeline:
    """Collects the points of the plot.

    To limit memory, neighbouring points are merged in a long replay. A merged point keeps the
    smallest distance, the strictest state and the lowest speed.
    """

    def __init__(self, path: Path, primary_sensors: Sequence[str]) -> None:
        self._path = path
        self._has_zones = MAIN in primary_sensors
        self._lines = ZONE_NAMES if self._has_zones else primary_sensors
        self._figure = require('matplotlib.figure').Figure(figsize=(9, 5), layout='constrained')
        if path.suffix[1:].lower() not in self._figure.canvas.get_supported_filetypes():
            raise InputError(f'{path}: a plot needs a name such as .png, .svg or .pdf')
        self._points = np.full((_MAX_POINTS, len(self._lines) + 3), np.nan)
        self._latest_cm: dict[str, int | None] = {}
        self._rows = 0
        self._rows_per_point = 1

    def add(self, row: Row) -> None:
        """Add the row of one frame."""
        if self._rows == _MAX_POINTS * self._rows_per_point:
            merged = np.fmin(self._points[::2], self._points[1::2])
            self._points = np.concatenate([merged, np.full_like(merged, np.nan)])
            self._rows_per_point *= 2
        if self._has_zones:
            cm = [row.obstacles.get(f'{name}_cm') for name in self._lines]
        else:  # each sensor's line stays level until its next message
            self._latest_cm[row.name] = row.obstacles.get('nearest_cm')
            cm = [self._latest_cm.get(name) for name in self._lines]
        metres = [math.nan if value is None else max(value, 1) / 100 for value in cm]
        point = self._points[self._rows // self._rows_per_point]
        np.fmin(point, [row.time_s, *metres, _STATES.index(row.state), row.speed_mps], out=point)
        self._rows += 1

    def save(self, threshold_m: float, stops: Sequence[Stop]) -> None:
        """Draw and write the plot."""
        time_s, *lines_m, state, speed_mps = self._points[~np.isnan(self._points[:, 0])].T
        top, middle, bottom = self._figure.subplots(3, sharex=True, height_ratios=[3, 1.2, 1.2])
        for name, metres in zip(self._lines, lines_m, strict=True):
            top.plot(time_s, metres, label=name, linewidth=1.2)
        if self._has_zones:
            top.axhline(threshold_m, color='crimson', linestyle='--', label='threshold')
        if np.isnan(lines_m).all():  # a logarithmic axis cannot scale itself without data
            top.set_ylim(0.1, 10)
        top.set(ylabel='distance (m)', yscale='log')
        top.yaxis.set_major_locator(require('matplotlib.ticker').LogLocator(subs=(1, 2, 3, 5)))
        top.yaxis.set_major_formatter('{x:g}')
        top.minorticks_off()
        middle.step(time_s, state, where='post', color='black')
        middle.set(yticks=range(len(_STATES)), yticklabels=_STATES, ylim=(-0.4, 3.4))
        bottom.step(time_s, speed_mps, where='post', color='black')
        bottom.set(xlabel='time (s)', ylabel='output (m/s)')
        for axes in (top, middle, bottom):
            times = [stop.time_s for stop in stops]
            axes.vlines(times, 0, 1, 'crimson', alpha=0.35, transform=axes.get_xaxis_transform())
        self._figure.legend(loc='outside upper center', ncols=4, frameon=False)
        self._figure.savefig(self._path, dpi=110)
