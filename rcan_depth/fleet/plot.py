"""Plots where a fleet's robots stood still."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from rcan_depth.errors import InputError, printable, require
from rcan_depth.fleet.robots import Robot
from rcan_depth.fleet.standstills import Place

_MIN_CELL_M, _CELLS_ACROSS = 0.25, 25  # the standstills in one grid cell are drawn as one dot
_PANEL_INCHES = 4.5
_DOT_AREAS = (12, 220)  # in points squared


class _Dot(NamedTuple):
    x_m: float
    y_m: float
    standstills: int
    commonest_cause: str


class PlacePlot:
    """One panel for each map, and one for each robot that has only its odometry."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._figure = require('matplotlib.figure').Figure(layout='constrained')
        if path.suffix[1:].lower() not in self._figure.canvas.get_supported_filetypes():
            raise InputError(f'{path}: a plot needs a name such as .png, .svg or .pdf')

    def save(self, robots: list[Robot]) -> None:
        """Draw and write the plot. A dot's area grows with its number of standstills."""
        panels, figure = _panels(robots), self._figure
        all_dots = [dot for dots in panels.values() for dot in dots]
        causes = sorted({dot.commonest_cause for dot in all_dots})
        colors = require('matplotlib').colormaps['tab10' if len(causes) <= 10 else 'tab20']
        most = max((dot.standstills for dot in all_dots), default=1)
        columns = math.ceil(math.sqrt(len(panels))) or 1
        rows = math.ceil(len(panels) / columns) or 1
        figure.set_size_inches(_PANEL_INCHES * columns + 2, _PANEL_INCHES * rows)
        smallest, largest = _DOT_AREAS
        handles = {}
        for number, (title, dots) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, columns, number, xlabel='x (m)', ylabel='y (m)')
            axes.set_title(_escape_math(title), fontsize='medium')
            axes.set_aspect('equal', adjustable='datalim')
            axes.grid(alpha=0.3)
            for index, cause in enumerate(causes):
                own = [dot for dot in dots if dot.commonest_cause == cause]
                areas = [max(largest * dot.standstills / max(most, 3), smallest) for dot in own]
                xs, ys = [dot.x_m for dot in own], [dot.y_m for dot in own]
                handles[cause] = axes.scatter(xs, ys, areas, color=colors(index), alpha=0.75)
        if panels:
            legend = figure.legend(
                handles.values(),
                map(_escape_math, handles),
                loc='outside right upper',
                title='commonest cause',
            )
            for handle in legend.legend_handles:
                handle.set_sizes([4 * smallest])
            figure.suptitle(f'Standstills. The largest dot stands for {most}.')
        else:
            figure.text(
                0.5, 0.5, 'No standstill has a recorded position.', horizontalalignment='center'
            )
        figure.savefig(self._path, dpi=110)


def _panels(robots: list[Robot]) -> dict[str, list[_Dot]]:
    by_title: dict[str, list[tuple[Place, str]]] = defaultdict(list)
    for robot in robots:
        for each in robot.standstills.values():
            if place := each.place:
                is_odometry = place.frame == 'odom'
                title = (
                    f'{robot.name}, by odometry' if is_odometry else f'In the frame {place.frame}'
                )
                by_title[title].append((place, each.cause))
    return {title: _dots(standstills) for title, standstills in by_title.items()}


def _dots(standstills: list[tuple[Place, str]]) -> list[_Dot]:
    xs, ys = [place.x_m for place, _ in standstills], [place.y_m for place, _ in standstills]
    cell_m = max(max(max(xs) - min(xs), max(ys) - min(ys)) / _CELLS_ACROSS, _MIN_CELL_M)
    cells: dict[tuple[float, float], list[tuple[Place, str]]] = defaultdict(list)
    for place, cause in standstills:
        cells[place.x_m // cell_m, place.y_m // cell_m].append((place, cause))
    return [
        _Dot(
            fmean(place.x_m for place, _ in cell),
            fmean(place.y_m for place, _ in cell),
            len(cell),
            Counter(cause for _, cause in cell).most_common(1)[0][0],
        )
        for cell in cells.values()
    ]


def _escape_math(text: str) -> str:
    """Keep matplotlib from reading dollar signs as mathematics."""
    return printable(text, 80).replace('$', r'\$')
