"""Estimates the `braking.*` parameters from the stops in a drive, and plots the drive."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rcan_depth.base.braking_estimator import BrakingEstimate, BrakingEstimator, Finding
from rcan_depth.clock import Now
from rcan_depth.errors import InputError, require
from rcan_depth.gate.learning import on_the_safe_side
from rcan_depth.geometry import Odometry, Velocity, is_valid
from rcan_depth.settings.gate import Braking

_DRIVING_INSTRUCTIONS = (
    'drive at 0.3 m/s or more for 2 s and stop abruptly, then spin and stop abruptly'
)
_PLOT_INTERVAL_S = 0.08  # the shortest time between two plotted odometry samples
_AXES = (('speed', 'm/s'), ('turning', 'rad/s'))


class BaseCalibration:
    """Collects the commands sent to the base, and its odometry, in order of arrival."""

    def __init__(self, given: Braking) -> None:
        self._estimator = BrakingEstimator(given)
        self._findings: list[Finding] = []
        self._sent, self._poses = array('d'), array('d')  # rows of time, x, y and yaw

    def add(self, now: Now, message: Velocity | Odometry) -> list[Finding]:
        """Process a message, and return the measurements of any stops that it completes."""
        if isinstance(message, Odometry):
            place, heading_rad = message.pose
            at_s = self._estimator.time_of(now, message.stamp_ns)
            if not self._poses or at_s - self._poses[-4] >= _PLOT_INTERVAL_S:
                self._poses.extend([at_s, place.real, place.imag, heading_rad])
            found = self._estimator.receive(now, message)
            self._findings += found
            return found
        if is_valid(message):
            self._sent.extend([now.s, message.x, message.y, message.yaw])
            self._estimator.note_sent(now.s, message)
        return []

    def parameters(self) -> str:
        """Return the text of a parameter file. Its comments say how many stops were measured."""
        if not (self._sent and self._poses):
            raise InputError(f'no {"odometry" if self._sent else "command"} was received')
        lines = list(self._parameter_lines())
        if all(line.startswith('#') for line in lines):
            doubts = Counter(each.doubt for each in self._findings if each.doubt).most_common(1)
            why = f', mostly since {doubts[0][0]}' if doubts else ''
            raise InputError(f'no stop could be measured{why}; {_DRIVING_INSTRUCTIONS}')
        clear = sum(not each.doubt for each in self._findings)
        head = [
            f'# Stops measured: {clear} of {len(self._findings)}. Each value is the worst '
            'measurement,',
            '# after discarding the worst tenth as outliers.',
            '# The values apply to this load and floor, and for wheels that do not skid.',
            *('/**:', '  ros__parameters:', '    braking:'),
        ]
        return '\n'.join([*head, *(f'      {line}' for line in lines)])

    def plot(self, path: Path) -> None:
        """Draw the commanded and the real speed, and mark each stop."""
        figure = require('matplotlib.figure').Figure(figsize=(9, 5), layout='constrained')
        sent, poses = (np.reshape(rows, (-1, 4)) for rows in (self._sent, self._poses))
        times_s, x_m, y_m, headings_rad = poses[np.isfinite(poses).all(axis=1)].T
        turns_rad = np.diff(np.unwrap(headings_rad))
        displacements_m = np.diff(x_m + 1j * y_m) * np.exp(
            -1j * (headings_rad[:-1] + turns_rad / 2)
        )
        middles_s = (times_s[1:] + times_s[:-1]) / 2
        curves = ((sent[:, 1], displacements_m.real), (sent[:, 3], turns_rad))
        for axis, axes in enumerate(figure.subplots(2, sharex=True)):
            asked, steps = curves[axis]
            axes.step(sent[:, 0], asked, 'k', where='post', linewidth=1, label='commanded')
            axes.plot(middles_s, steps / np.diff(times_s), label='by odometry')
            for label, color, is_clear in (('measured', 'green', True), ('unclear', 'red', False)):
                on_axis = (each for each in self._findings if each.axis == axis)
                at_s = [each.at_s for each in on_axis if is_clear != bool(each.doubt)]
                along = axes.get_xaxis_transform()
                axes.vlines(at_s, 0, 1, color, ':', transform=along, label=f'{label} stop')
            axes.set(ylabel='{} ({})'.format(*_AXES[axis]))
        axes.set(xlabel='time (s)')
        labels = axes.get_legend_handles_labels()
        figure.legend(*labels, loc='outside upper center', ncols=4, frameon=False)
        figure.savefig(path, dpi=110)

    def _parameter_lines(self) -> Iterator[str]:
        delays_s = [each.delay_s for each in self._findings if each.delay_s is not None]
        yield _parameter_line('delay_s', sorted(delays_s, reverse=True), 'stop abruptly')
        for axis, name in enumerate(BrakingEstimate._fields[1:]):
            rates = [
                (each.deceleration, each.is_bound)
                for each in self._findings
                if each.axis == axis and each.deceleration
            ]
            hint = f'{("drive", "spin")[axis]} fast and stop abruptly'
            if bounds := [rate for rate, is_bound in rates if is_bound]:
                hint = f'it kept up with {np.median(bounds):.2f}, so {hint}'
            yield _parameter_line(
                name, sorted(rate for rate, is_bound in rates if not is_bound), hint
            )


def check_plot(path: Path) -> None:
    """Check that the plot can be written, so that the user finds out before driving."""
    kinds = require('matplotlib.figure').Figure().canvas.get_supported_filetypes()
    if path.suffix[1:].lower() not in kinds:
        raise InputError(f'{path}: a plot needs a name such as .png, .svg or .pdf')
    if not path.parent.is_dir():
        raise InputError(f'{path.parent}: no such folder')


def describe_finding(finding: Finding) -> str:
    """Describe one measured stop in a line of text."""
    what, unit = _AXES[finding.axis]
    if finding.doubt:
        return f'{finding.at_s:.1f} s, {what}: unclear, since {finding.doubt}'
    delay = '' if finding.delay_s is None else f', after {finding.delay_s:.2f} s'
    prefix = 'at least ' if finding.is_bound else ''
    rate = f'{prefix}{finding.deceleration:.2f} {unit}²'
    return f'{finding.at_s:.1f} s, {what}: {rate}{delay}'


def _parameter_line(name: str, worst_first: list[float], hint: str) -> str:
    if not worst_first:
        return f'# {name} is not measured: {hint}'
    value = on_the_safe_side(name, worst_first[len(worst_first) // 10])
    spread = ''
    if (count := len(worst_first)) > 1:
        spread = f'  # of {count} stops, from {worst_first[0]:.2f} to {worst_first[-1]:.2f}'
    return f'{name}: {value:.2f}{spread}'
