"""Judges the drives, each of which is named by its world, its driver and its mode."""

import math
import statistics
from pathlib import Path

from gazebo.scene import MODES, POST_M, Scene

Drives = dict[tuple[int, str, str], dict]
_SPARE_M = 0.05
_LEAST_KEPT, _MOST_TIME, _LEAST_ASSISTED = 0.98, 1.1, 0.95
_COLORS = {'ungated': '#d1495b', 'gate': '#30638e', 'assist': '#2a9d5c', 'monitor': '#edae49'}
_MARKS = {'contact': 'X', 'held': 's', 'arrived': ''}


def summarise(drives: Drives) -> bool:
    """Print a row for each mode. Return whether the targets are met."""
    print(
        '| Mode | Drives | Arrived | Held | Contacts | Of those with 5 cm to spare | Their time |'
    )
    print('|---|---|---|---|---|---|---|')
    ungated = {key[:2]: row for key, row in drives.items() if key[2] == 'ungated'}
    roomy = {k: r for k, r in ungated.items() if r['end'] == 'arrived' and r['gap_m'] >= _SPARE_M}
    is_met = True
    for mode in MODES:
        if not (rows := {key[:2]: row for key, row in drives.items() if key[2] == mode}):
            continue
        arrived, held, contacts = (
            sum(row['end'] == end for row in rows.values())
            for end in ('arrived', 'held', 'contact')
        )
        pairs = [(rows[key], roomy[key]) for key in rows.keys() & roomy.keys()]
        if mode.startswith('car-'):  # its paths are not those of the ungated robot
            pairs = []
        times = [own['seconds'] / free['seconds'] for own, free in pairs if own['end'] == 'arrived']
        time = statistics.median(times or [math.nan])
        kept = f'{len(times)} of {len(pairs)}'
        print(f'| `{mode}` | {len(rows)} | {arrived} | {held} | {contacts} | {kept} | {time:.2f} |')
        is_met &= not (MODES[mode] and contacts)
        is_met &= mode != 'gate' or not (len(times) < _LEAST_KEPT * len(pairs) or time > _MOST_TIME)
        is_met &= mode != 'assist' or arrived >= _LEAST_ASSISTED * len(rows)
    return is_met


def draw(path: Path, scenes: dict[int, Scene], drives: Drives) -> None:
    """Draw each world and driver from above. A cross is a contact, and a square a hold."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Circle

    panels = sorted({key[:2] for key in drives})
    columns = min(len(panels), max(3, round(len(panels) ** 0.5 * 0.8)))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(3.6 * columns, 2.4 * rows), layout='constrained')
    for number, (world, driver) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number, aspect='equal')
        axes.set(xlim=(-0.2, 7.4), ylim=(-2.3, 2.3))
        axes.set_title(f'World {world}, {driver}', fontsize=9)
        axes.axis('off')
        for post in scenes[world].posts:
            axes.add_patch(Circle((post.real, post.imag), POST_M, color='#b8bcc2', linewidth=0))
        for mode in MODES:
            if (row := drives.get((world, driver, mode))) and row['places']:
                color, style = _COLORS[mode.rpartition('-')[2]], ':' if '-' in mode else '-'
                order = -list(MODES).index(mode) + 10
                xs, ys = zip(*row['places'], strict=True)
                axes.plot(xs, ys, style, color=color, label=mode, linewidth=1.4, zorder=order)
                axes.plot(xs[-1], ys[-1], marker=_MARKS[row['end']], color=color, zorder=order)
        if number == 1:
            axes.legend(loc='upper left', bbox_to_anchor=(0, 0.95), fontsize=8, frameon=False)
    figure.savefig(path, dpi=100)
