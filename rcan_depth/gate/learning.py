"""Makes the brake use the base's measured braking, where that is worse than configured."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rcan_depth.base.braking_estimator import BrakingEstimate, BrakingEstimator
from rcan_depth.clock import Now
from rcan_depth.collision.brake import Brake
from rcan_depth.geometry import Odometry, Velocity
from rcan_depth.settings.gate import Braking, GateSettings

_WORDS = ('delay {} s', 'deceleration {} m/s²', 'turning deceleration {} rad/s²')


class Learning:
    """Passes settings to the brake, corrected by measurements if `braking.learn` is on."""

    def __init__(self, settings: GateSettings, brake: Brake) -> None:
        self._settings, self._brake = settings, brake
        is_on = settings.braking.learn and brake.is_enabled
        self._estimator = BrakingEstimator(settings.braking) if is_on else None
        self.figures = BrakingEstimate()

    def configure(self, settings: GateSettings) -> None:
        """Take in new parameters."""
        self._settings = settings
        if self._estimator:
            self._estimator.given = settings.braking
        self._brake.configure(replace(settings, braking=self.figures.worse_of(settings.braking)))

    def note_sent(self, now_s: float, command: Velocity) -> None:
        """Note a command that the base has been given."""
        if self._estimator:
            self._estimator.note_sent(now_s, self._measurable(command))

    def receive(self, now: Now, odometry: Odometry) -> None:
        """Take in odometry."""
        if self._estimator and self._estimator.receive(now, odometry):
            self._apply_estimate()

    def recall(self, figures: BrakingEstimate) -> None:
        """Start from what the last run measured."""
        if self._estimator:
            self._estimator.recall(figures)
            self._apply_estimate()

    def as_json(self, now_s: float) -> dict[str, Any]:
        """Return the estimator's state as JSON, for `restore`."""
        return self._estimator.as_json(now_s) if self._estimator else {}

    def restore(self, now_s: float, stored: dict[str, Any] | None) -> None:
        """Go on from what `as_json` returned. None is from a release that could not learn."""
        if stored is None:
            self._estimator = None
        elif stored and self._estimator:
            self._estimator.restore(now_s, stored)
        self._apply_estimate()

    def status(self) -> dict[str, Any] | None:
        """Return the measured values, the values in use, and a YAML line that would set them."""
        if not self._estimator:
            return None
        in_force = self._brake.settings.braking
        return self.figures._asdict() | {
            'in_force': {name: getattr(in_force, name) for name in BrakingEstimate._fields},
            'summary': _summary(self._estimator),
            'paste': _yaml_line(self.figures, self._settings.braking),
        }

    def warnings(self) -> Iterator[str]:
        """Warn of a base that is clearly worse than its parameters."""
        if self._estimator and (line := _yaml_line(self.figures, self._settings.braking)):
            yield (
                'the base brakes worse than its parameters say, so the gate goes by what it has '
                f'measured; to have that from the first stop on, set {line}'
            )

    def _measurable(self, velocity: Velocity) -> Velocity:
        """Leave out a car's turning, which tells of its steering and not of its brakes."""
        return velocity._replace(yaw=0.0) if self._settings.robot.wheelbase_m else velocity

    def _apply_estimate(self) -> None:
        self.figures = self._estimator.figures if self._estimator else BrakingEstimate()
        if self.figures.worse_of(self._settings.braking) != self._brake.settings.braking:
            self.configure(self._settings)


def on_the_safe_side(name: str, value: float) -> float:
    """Round a figure for a parameter file: a delay up, and a deceleration down."""
    hundredths = round(value * 100, 6)
    return (math.ceil(hundredths) if name == 'delay_s' else math.floor(hundredths)) / 100


def _yaml_line(figures: BrakingEstimate, given: Braking) -> str:
    worse = figures.worse_of(given)
    before, after = (BrakingEstimate.of(each) for each in (given, worse))
    if not after.differs_from(before):
        return ''
    pairs = [
        f'{name}: {on_the_safe_side(name, value):g}'
        for name, value in after._asdict().items()
        if value != getattr(given, name)
    ]
    return f'braking: {{{", ".join(pairs)}}}'


def _summary(estimator: BrakingEstimator) -> str:
    found = [
        words.format(f'at least {bound:.2f}' if value is None else f'{value:.2f}')
        for words, value, bound in zip(_WORDS, estimator.figures, estimator.at_least, strict=True)
        if value is not None or bound
    ]
    parts = [f'measured {", ".join(found)}' if found else 'no stop has been measured yet']
    if None in estimator.figures:
        parts.append('the parameters stand for the rest' if found else 'the parameters stand')
    if estimator.doubt:
        parts.append(f'the last stop told nothing, since {estimator.doubt}')
    return '; '.join(parts)
