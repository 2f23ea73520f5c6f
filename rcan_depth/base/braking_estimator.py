"""Measures how the base brakes, from the commands sent and the poses that odometry reports.

Each message is only added to a history. Once the base has stopped, many simulated bases are given
the same commands. Those that move like the real one give its delay and deceleration. Speeds are
computed from poses, since drivers smooth the twist. Axis 0 is driving, and axis 1 is turning.
"""

from __future__ import annotations

import cmath
import math
from collections import deque
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.base.motion import axis_of
from rcan_depth.clock import Now
from rcan_depth.geometry import Numbers, Odometry, Pose, Velocity
from rcan_depth.settings.gate import Braking

_RIM_M = 0.5  # turns become distances at this radius, so both axes share all thresholds
_AT_REST_MPS, _LEAST_MPS, _UNDER_WAY_M = 0.02, 0.15, 0.01
_SAMPLE_S, _RESTED_S, _CRUISE_S = 0.04, 0.2, 0.4
_SMOOTHED_S = (0.05, 0.1, 0.2, 0.3)
_LONGEST_GAP_S, _LONGEST_LAG_S, _LONGEST_STOP_S = 0.35, 1.0, 15.0
_LEAST_RATE = 0.05  # the lowest deceleration that the parameters allow
_STOPS_KEPT = 2  # the worse one counts, so a load shows at once and a lucky stop does not
# Fractions of the speed before the stop.
_MODEL_ERROR, _MOST_MISFIT, _GENTLE, _SCALE_ERROR = 0.015, 0.08, 0.15, 0.3
_DELAY_ERROR_S = 0.06  # a delay with a larger uncertainty is not used
# A model eases into its target speed, or smooths its whole ramp, with one of these lags.
_LAGS_S = (0.04, 0.08, 0.12, 0.16, 0.2, 0.24, 0.29, 0.36, 0.45)
_EASING_S = np.array([0, *_LAGS_S, *[0] * len(_LAGS_S)])[:, None]
_SMOOTHING_S = np.array([0, *[0] * len(_LAGS_S), *_LAGS_S])[:, None]
_RAMPS = np.linspace(1e-6, 1.1, 80)  # the time to lose all speed, as a share of the stop's
_STEPS = 64
_DISTURBED = 'odometry was noisy, late or stuck, or the base was pushed or stalled'


class BrakingEstimate(NamedTuple):
    """The measured braking, with fields named after the parameters. None means not yet measured."""

    delay_s: float | None = None
    deceleration_mps2: float | None = None
    turn_deceleration_radps2: float | None = None

    @classmethod
    def of(cls, braking: Braking) -> BrakingEstimate:
        """Return the configured values as an estimate."""
        return cls(*(getattr(braking, name) for name in cls._fields))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> BrakingEstimate:
        """Read what `_asdict` returned, or raise ValueError or TypeError."""
        delay_s, *rates = made = cls(**stored)
        is_rate = (rate is None or _LEAST_RATE <= rate < math.inf for rate in rates)
        if not (0 <= (delay_s or 0) <= 2 * _LONGEST_LAG_S and all(is_rate)):
            raise ValueError(f'no base has {made}')
        return made

    def differs_from(self, other: BrakingEstimate) -> bool:
        """Whether any value differs by more than the usual scatter between stops."""
        slacks = (0.03, *(0.1 * (rate or 0) for rate in other[1:]))
        return any(
            a != b if a is None or b is None else abs(a - b) > slack
            for a, b, slack in zip(self, other, slacks, strict=True)
        )

    def worse_of(self, given: Braking) -> Braking:
        """Return the parameters, with each value replaced if the measured one is worse."""
        delay_s, rate, turn_rate = self
        return replace(
            given,
            delay_s=max(given.delay_s, delay_s or 0),
            deceleration_mps2=min(given.deceleration_mps2, rate or math.inf),
            turn_deceleration_radps2=min(given.turn_deceleration_radps2, turn_rate or math.inf),
        )


class Finding(NamedTuple):
    """The measurements from one stop, or the reason why it gave none."""

    axis: int
    at_s: float  # when the command reached zero
    delay_s: float | None = None
    deceleration: float | None = None
    is_bound: bool = False  # the base kept up with the command, so it may brake much harder
    doubt: str = ''


class _UnclearError(Exception):
    """Raised with the reason why a stop cannot be measured."""


@dataclass
class _Axis:
    delays_s: list[float] = field(default_factory=list)
    # None: better than the earlier estimate
    rates: list[float | None] = field(default_factory=list)
    at_least: float | None = None
    longest_wait_s: float = _LONGEST_LAG_S  # the longest reaction time that the last start suggests
    last_fit: list[float] = field(default_factory=lambda: [0.0, 0.0])  # its dead time and rate
    is_driven: bool = False
    bearing_rad: float = 0.0  # of the command that is being stopped; backwards is pi
    started_s: float | None = None  # set until the base has got under way
    stopped_s: float | None = None  # set until the stop is judged
    resumed_s: float | None = None
    judged_s: float | None = None

    @property
    def rate(self) -> float | None:
        return min(filter(None, self.rates), default=None)

    def along(self, value: Any) -> Any:
        return (value * cmath.rect(1, -self.bearing_rad)).real


class BrakingEstimator:
    """Estimates the delay and the decelerations from each stop.

    `given` holds the configured values. If a stop is consistent with them, they are assumed right.
    """

    def __init__(self, given: Braking) -> None:
        self.given = given
        self.doubt = ''  # why the last stop could not be measured
        self._axes = [_Axis(), _Axis()]
        # Each row is a time and a value per axis: the speeds sent, and the distances covered.
        self._sent: deque[tuple[Any, ...]] = deque(maxlen=2000)
        self._track: deque[tuple[Any, ...]] = deque(maxlen=500)
        self._pose = Pose()
        self._clock_offset_s = 0.0

    @property
    def figures(self) -> BrakingEstimate:
        """The worst values among the latest stops."""
        delays_s = (each for axis in self._axes for each in axis.delays_s)
        return BrakingEstimate(max(delays_s, default=None), *(axis.rate for axis in self._axes))

    @property
    def at_least(self) -> BrakingEstimate:
        """The decelerations that the base has kept up with."""
        return BrakingEstimate(None, *(axis.at_least for axis in self._axes))

    def recall(self, figures: BrakingEstimate) -> None:
        """Start from what an earlier run measured."""
        for axis, rate in zip(self._axes, figures[1:], strict=True):
            axis.rates = [rate] if rate else []
        self._axes[0].delays_s = [] if figures.delay_s is None else [figures.delay_s]

    def note_sent(self, now_s: float, command: Velocity) -> None:
        """Note a command that has just left for the base."""
        speeds = (axis_of(command, 0), axis_of(command, 1) * _RIM_M)
        if not self._track or (self._sent and speeds == self._sent[-1][1:]):
            return
        self._sent.append((now_s, *speeds))
        for number, (axis, speed) in enumerate(zip(self._axes, speeds, strict=True)):
            is_onward = axis.along(speed) > _AT_REST_MPS
            if axis.stopped_s is not None:
                if is_onward and axis.resumed_s is None:
                    axis.resumed_s = now_s
            elif axis.is_driven and not is_onward:
                axis.stopped_s = now_s
            elif abs(speed) > _AT_REST_MPS:
                if not axis.is_driven and abs(self._speed(number)) < _AT_REST_MPS:
                    axis.started_s = now_s
                axis.bearing_rad = cmath.phase(speed)
            axis.is_driven = abs(speed) > _AT_REST_MPS

    def receive(self, now: Now, odometry: Odometry) -> list[Finding]:
        """Take in odometry, and judge any stop that it completes."""
        at_s, pose, track = self.time_of(now, odometry.stamp_ns), odometry.pose, self._track
        last_s, way_m, turn_m = track[-1] if track else (-math.inf, 0j, 0.0)
        if at_s - last_s < _SAMPLE_S or not all(
            abs(each) < 1e9 for each in (pose.place.real, pose.place.imag, pose.heading_rad)
        ):
            return []
        (chord, turn_rad), self._pose = pose.seen_from(self._pose), pose
        way_m += chord * cmath.rect(1, -turn_rad / 2)
        track.append((at_s, way_m, turn_m + turn_rad * _RIM_M))
        findings = []
        for number, axis in enumerate(self._axes):
            if axis.started_s is not None:
                self._watch_start(number, axis.started_s)
            if axis.stopped_s is not None and self._is_over(number, axis.stopped_s):
                findings += self._judge(number, axis.stopped_s)
        return findings

    def as_json(self, now_s: float) -> dict[str, Any]:
        """Return the state as JSON, with enough history to measure a stop in progress."""
        tops_s = [self._last_top(number)[0] for number in (0, 1)]
        # Bound the history, since a stop stays unfinished if odometry has ceased.
        since_s = max(min(now_s, *tops_s), now_s - _LONGEST_STOP_S) - _LONGEST_LAG_S - 2 * _CRUISE_S
        first = max(sum(row[0] < since_s for row in self._sent) - 1, 0)
        rows = {
            'sent': list(self._sent)[first:],
            'track': [row for row in self._track if row[0] >= since_s],
        }
        return {
            'now_s': now_s,
            'axes': [asdict(axis) for axis in self._axes],
            'doubt': self.doubt,
            'pose': [self._pose.place.real, self._pose.place.imag, self._pose.heading_rad],
        } | {
            name: [[at_s, way.real, way.imag, turn.real] for at_s, way, turn in each]
            for name, each in rows.items()
        }

    def restore(self, now_s: float, stored: dict[str, Any]) -> None:
        """Go on from what `as_json` returned."""
        later_s = now_s - stored['now_s']
        self._axes = [_Axis(**each) for each in stored['axes']]
        for axis in self._axes:
            for name in ('started_s', 'stopped_s', 'resumed_s', 'judged_s'):
                if (at_s := getattr(axis, name)) is not None:
                    setattr(axis, name, at_s + later_s)
        for rows, name in ((self._sent, 'sent'), (self._track, 'track')):
            rows.clear()
            rows.extend((at_s + later_s, complex(x, y), turn) for at_s, x, y, turn in stored[name])
        x, y, heading_rad = stored['pose']
        self._pose, self.doubt = Pose(complex(x, y), heading_rad), stored['doubt']

    def time_of(self, now: Now, stamp_ns: int) -> float:
        """Return when odometry was measured, by its stamp.

        If the stamps come from another clock, the message with the least lag counts as on time.
        """
        lag_s = now.age_s(stamp_ns)
        if 0 <= lag_s < _LONGEST_LAG_S:
            self._clock_offset_s = 0.0
        elif not 0 <= lag_s - self._clock_offset_s < _LONGEST_LAG_S:
            self._clock_offset_s = lag_s
        return now.s - (lag_s - self._clock_offset_s)

    def _since(self, number: int, from_s: float) -> tuple[complex, float]:
        """Return the distance and time from the last sample before `from_s` to the newest."""
        newest = self._track[-1]
        then = next((row for row in reversed(self._track) if row[0] <= from_s), self._track[0])
        return newest[1 + number] - then[1 + number], newest[0] - then[0]

    def _speed(self, number: int) -> complex:
        way_m, time_s = self._since(number, self._track[-1][0] - _RESTED_S)
        return way_m / time_s if time_s else 0j

    def _watch_start(self, number: int, started_s: float) -> None:
        axis, waited_s = self._axes[number], self._track[-1][0] - started_s
        if waited_s > _LONGEST_LAG_S or abs(self._since(number, started_s)[0]) > _UNDER_WAY_M:
            axis.longest_wait_s, axis.started_s = min(waited_s, _LONGEST_LAG_S), None

    def _is_over(self, number: int, stopped_s: float) -> bool:
        axis, at_s = self._axes[number], self._track[-1][0]
        if at_s >= (stopped_s + _LONGEST_STOP_S if axis.resumed_s is None else axis.resumed_s):
            return True
        is_at_rest: bool = axis.along(self._speed(number)) < _AT_REST_MPS
        return is_at_rest and at_s > stopped_s + _RESTED_S

    def _last_top(self, number: int) -> tuple[float, float]:
        """Return when the command last began to fall, and from what speed."""
        axis, top_s, top, until_s = self._axes[number], math.inf, 0.0, math.inf
        if not axis.is_driven and axis.stopped_s is None:
            return top_s, top
        for row in reversed(self._sent):
            is_past = top >= _LEAST_MPS and until_s < min(top_s, self._sent[-1][0]) - _LONGEST_LAG_S
            if is_past or (axis.judged_s is not None and until_s <= axis.judged_s):
                break
            is_before_stop = axis.stopped_s is None or row[0] < axis.stopped_s
            if is_before_stop and (speed := axis.along(row[1 + number])) > top * 1.02:
                top_s, top = until_s, speed
            until_s = row[0]
        return top_s, top

    def _judge(self, number: int, stopped_s: float) -> list[Finding]:
        axis, (top_s, top) = self._axes[number], self._last_top(number)
        until_s = math.inf if axis.resumed_s is None else axis.resumed_s
        axis.stopped_s, axis.resumed_s, axis.judged_s = None, None, stopped_s
        finding = None
        try:
            if top >= _LEAST_MPS and until_s > stopped_s:
                finding = Finding(number, stopped_s, *self._measure(number, top_s, top, until_s))
                self._learn(axis, finding)
        except _UnclearError as unclear:
            if until_s == math.inf:  # do not report a stop that the driver cut short
                finding = Finding(number, stopped_s, doubt=str(unclear))
        if self._sent[-1][1 + number]:
            axis.bearing_rad = cmath.phase(self._sent[-1][1 + number])
        if finding:
            self.doubt = finding.doubt
        return [finding] if finding else []

    def _measure(self, number: int, top_s: float, top: float, until_s: float) -> tuple[Any, ...]:
        axis, unit_m = self._axes[number], (1, _RIM_M)[number]
        sent = np.array([row for row in self._sent if row[0] < until_s], complex).T
        track = np.array(self._track, complex).T
        commands = _Curve(sent[0].real - top_s, axis.along(sent[1 + number]))
        ways = _Curve(track[0].real - top_s, axis.along(track[1 + number]))
        stop = _Stop.of(commands, ways, top)
        given_rate = getattr(self.given, BrakingEstimate._fields[1 + number]) * unit_m
        wait_s, delay_s, rate, is_bound, is_close = _fit(stop, self.given.delay_s, given_rate)
        # A push or stuck odometry gives a poor fit, or a longer delay than the last start showed.
        # Accept such a result only if it repeats, since then it is the base's own.
        (last_s, last_rate), axis.last_fit = axis.last_fit, [wait_s, rate]
        is_repeat = abs(wait_s - last_s) < _DELAY_ERROR_S and abs(rate - last_rate) < rate * _GENTLE
        is_usual = is_close and (delay_s is None or wait_s <= axis.longest_wait_s)
        if not (is_usual or is_repeat) or wait_s > _LONGEST_LAG_S:
            raise _UnclearError(_DISTURBED)
        is_bound |= stop.is_paced_by(_Curve(ways.times_s, track[2 - number]))
        rate = round(max(rate / unit_m, _LEAST_RATE), 3)
        return None if delay_s is None else round(max(delay_s, 0), 3), rate, is_bound

    def _learn(self, axis: _Axis, finding: Finding) -> None:
        rate = finding.deceleration or 0
        if finding.delay_s is not None:
            axis.delays_s = [*axis.delays_s, finding.delay_s][-_STOPS_KEPT:]
        if finding.is_bound:
            axis.at_least = rate
        if not finding.is_bound or rate > (axis.rate or math.inf) * (1 + _GENTLE):
            axis.rates = [*axis.rates, None if finding.is_bound else rate][-_STOPS_KEPT:]


class _Curve(NamedTuple):
    """Values against the time since the command began to fall."""

    times_s: Numbers
    values: Any

    def slope(self, from_s: Any, to_s: Any) -> Any:
        return (np.interp(to_s, *self) - np.interp(from_s, *self)) / (to_s - from_s)


class _Stop(NamedTuple):
    """One deceleration, as if from a steady speed, in odometry's own scale."""

    asked: _Curve  # the integral of the commanded speed
    covered: _Curve
    span: int  # how many samples each speed is averaged over
    first: float  # the speeds at the start and at the end
    last: float
    scale: float  # the ratio of odometry's speed to the commanded speed
    scale_error: float
    noise: float
    ramp_s: float  # how long the commands took to fall, on average
    delay_error_s: float

    @classmethod
    def of(cls, commands: _Curve, ways: _Curve, top: float) -> _Stop:
        """Extract a stop from the history. Raise _UnclearError if it was disturbed."""
        since = int(np.searchsorted(ways.times_s, -2 * _CRUISE_S))
        times_s, ways_m = (each[max(since - 1, 0) :] for each in ways)
        if times_s[0] > -_CRUISE_S or times_s[-1] < 0 or np.diff(times_s).max() > _LONGEST_GAP_S:
            raise _UnclearError('odometry paused, or comes at under 3 Hz')
        span, speeds, noise = _smoothed(times_s, ways_m, _MODEL_ERROR * top)
        middles_s = (times_s[span:] + times_s[:-span]) / 2
        peak = int(np.where(times_s[span:] > 0, speeds, -math.inf).argmax())
        cruise = float(ways.slope(-_CRUISE_S, 0))
        is_rising = speeds[peak] > cruise * (1 + _MODEL_ERROR) + 3 * noise
        first = float(speeds[peak]) if is_rising else cruise
        if first < _LEAST_MPS * (1 - _SCALE_ERROR):
            raise _UnclearError('odometry showed hardly any of the speed that was sent')
        if first > top * (1 + _SCALE_ERROR) or speeds[0] > first * (1 + _GENTLE) + 3 * noise:
            raise _UnclearError(_DISTURBED)

        is_reversed = (middles_s > middles_s[peak]) & (speeds < -_AT_REST_MPS - 2 * noise)
        end = int(is_reversed.argmax()) if is_reversed.any() else len(speeds)
        last = 0.0 if is_reversed.any() else max(float(speeds[-1]), 0)
        from_s = max(float(middles_s[peak]), 0) if is_rising else 0.0
        times_s = times_s[: end + span]
        times_s = np.append(0, times_s[times_s > _SAMPLE_S / 2])
        if last > first / 2 or len(times_s) < span + 2:
            raise _UnclearError('the base did not come to rest')
        ways_m = np.interp(np.maximum(times_s, from_s), *ways) + first * np.minimum(times_s, from_s)

        later = commands.times_s >= 0
        at_s, asked = commands.times_s[later], commands.values[later]
        if (asked.clip(0) - np.minimum.accumulate(asked.clip(0))).max() > top * _GENTLE:
            raise _UnclearError('the command rose again on the way')
        # A base at its top speed, or still gaining, does not show odometry's scale.
        is_scaled = not is_rising and first > top * (1 - _SCALE_ERROR)
        scale = first / top if is_scaled else 1.0
        at_s = np.append(at_s, at_s[-1] + 2 * _LONGEST_STOP_S + times_s[-1])
        steps_m = np.minimum(asked * scale, first) * np.diff(at_s)
        ramp_s = float(steps_m[:-1].clip(0).sum()) / first
        scale_error = _MODEL_ERROR + noise / first + (abs(1 - scale) if is_scaled else _GENTLE)
        error_s = _SAMPLE_S / 2 + scale_error * ramp_s
        if is_rising:  # its peak is blurred
            error_s += float(times_s[span + 1] - times_s[1]) / 2
        curves = _Curve(at_s, np.append(0, steps_m.cumsum())), _Curve(times_s, ways_m - ways_m[0])
        return cls(*curves, span, first, last, scale, scale_error, noise, ramp_s, error_s)

    def is_paced_by(self, other: _Curve) -> bool:
        """Whether this axis only slowed in step with the other, to hold the path's curvature."""
        first, times_s = other.slope(-_CRUISE_S, 0), self.covered.times_s
        if abs(first) < 2 * self.first:
            return False
        theirs = _speeds(times_s, np.interp(times_s, *other), self.span) / first
        apart = abs(theirs - _speeds(*self.covered, self.span) / self.first)
        return bool(apart.mean() < _MOST_MISFIT)


class _Fit(NamedTuple):
    wait_s: float  # the dead time
    delay_s: float | None  # the dead time plus any lag
    rate: float
    is_bound: bool
    is_close: bool  # the misfit is no more than noise explains


def _speeds(times_s: Numbers, ways_m: Any, span: int) -> Any:
    return (ways_m[..., span:] - ways_m[..., :-span]) / (times_s[span:] - times_s[:-span])


def _smoothed(times_s: Numbers, ways_m: Numbers, most_noise: float) -> tuple[int, Numbers, float]:
    """Smooth just enough. Return the window in samples, the speeds, and the remaining noise."""
    gaps_s = np.diff(times_s)
    for smoothed_s in _SMOOTHED_S:
        span = min(max(round(smoothed_s / float(np.median(gaps_s))), 1), len(gaps_s))
        speeds = _speeds(times_s, ways_m, span)
        # A steady change of speed adds nothing to this standard deviation.
        bends = abs(np.diff(speeds, 2))[speeds[1:-1] > speeds.max() / 4]
        if (noise := 0.6 * float(np.median(bends)) if len(bends) else 0.0) < most_noise:
            break
    return span, speeds, noise


def _fit(stop: _Stop, given_s: float, given_rate: float) -> _Fit:
    """Find the model that best fits the stop, preferring one as good as the parameters say."""
    (times_s, covered_m), first, last = stop.covered, stop.first, stop.last
    step_s = times_s[-1] * _RAMPS[-1] / _STEPS
    rates = (first - last) / (_RAMPS * times_s[-1])
    speeds = _models(stop, rates, step_s)

    # Each model gets the dead time with which it covers the same way as the base did.
    ways_m = ((speeds[..., 1:] + speeds[..., :-1]) * (step_s / 2)).cumsum(axis=-1)
    ways_m = np.concatenate([np.zeros_like(ways_m[..., :1]), ways_m], axis=-1)
    beyond_m = ((speeds - last).clip(0).sum(axis=-1) - (first - last) / 2) * step_s
    waits_s = (covered_m[-1] - last * times_s[-1] - beyond_m) / (first - last)
    at = (times_s - waits_s[..., None]) / step_s
    index = at.astype(int).clip(0, _STEPS - 1)
    before_m, after_m = (np.take_along_axis(ways_m, index + n, axis=-1) for n in (0, 1))
    modelled_m = np.where(
        at < 0, at * first * step_s, before_m + (at - index) * (after_m - before_m)
    )
    misfits = _speeds(times_s, modelled_m - covered_m, stop.span) ** 2
    costs = np.where(waits_s > -stop.delay_error_s, misfits.mean(axis=-1), math.inf)
    if not costs.min() < (_MOST_MISFIT * first) ** 2:
        raise _UnclearError(_DISTURBED)
    misfit = float(costs.min()) ** 0.5
    variance = max(misfit**2, (_MODEL_ERROR * first) ** 2)
    by_chance = 9 * stop.span / misfits.shape[-1]  # three standard deviations, for each variance
    fits = costs <= costs.min() + variance * by_chance
    costs[1:] *= 1 + by_chance / 2  # some lag always fits noise a little better

    # All of a lag counts as delay, as it does under the gate's own gradual braking.
    delays_s = waits_s + _EASING_S + _SMOOTHING_S
    is_gentle = (speeds - speeds[:, :1]).max(axis=-1) < (stop.scale_error + _MODEL_ERROR) * first
    is_prompt = delays_s <= given_s + stop.delay_error_s + _CRUISE_S * misfit / first
    is_sound = is_prompt & (is_gentle | (rates >= given_rate * min(stop.scale, 1)))
    is_excused = is_gentle & (stop.ramp_s > _DELAY_ERROR_S)
    among = next(each for each in (fits & is_sound, fits & is_excused, fits) if each.any())
    best = np.unravel_index(np.where(among, costs, math.inf).argmin(), costs.shape)

    is_bound = bool(is_gentle[best])
    rate = rates[fits.any(axis=0)].min() if is_bound else rates[best[1]]
    rate, delay_s = float(rate / max(stop.scale, 1)), float(delays_s[best])
    if is_sound[best]:
        rate, delay_s = rate if is_bound else max(rate, given_rate), min(delay_s, given_s)
    is_timed = stop.delay_error_s <= _DELAY_ERROR_S or not is_prompt[best]
    is_close = misfit < 2 * (_MODEL_ERROR * first + stop.noise)
    return _Fit(float(waits_s[best]), delay_s if is_timed else None, rate, is_bound, is_close)


def _models(stop: _Stop, rates: Numbers, step_s: float) -> Numbers:
    """Give the commands to bases without dead time. Return speeds by [lag, rate, step]."""
    ends_s = np.arange(1, _STEPS + 1) * step_s
    targets = stop.asked.slope(ends_s - step_s / 2, ends_s + step_s / 2)
    easing, smoothing = step_s / (step_s + _EASING_S), step_s / (step_s + _SMOOTHING_S)
    speeds = np.full((_STEPS + 1, len(_EASING_S), len(rates)), stop.first)
    ramp, most_lost = speeds[0].copy(), -rates * step_s
    for step, target in enumerate(targets):
        ramp += np.maximum((target - ramp) * easing, most_lost)
        speeds[step + 1] = speeds[step] + (ramp - speeds[step]) * smoothing
    return np.moveaxis(speeds.clip(0), 0, -1)
