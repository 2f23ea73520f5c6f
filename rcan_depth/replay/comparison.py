"""Compares two replays of one recording: their stops, allowed speeds and clearances."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rcan_depth.geometry import Velocity
from rcan_depth.replay.behaviour import MAX_CLEARANCE_M, SAMPLE_S, Behaviour, Sample
from rcan_depth.replay.expectation import unmatched

_SAME_SPAN_S = 1.0  # differences that are nearer together than this are reported as one
_TURN_RADIUS_M = 0.5  # a turn is compared by the speed that it gives a point this far out


@dataclass(frozen=True)
class Tolerances:
    """How far the new replay may differ from the old."""

    time_s: float
    speed_mps: float
    room_m: float


class Difference(NamedTuple):
    """One difference between the replays, and the time at which it begins."""

    time_s: float
    kind: str  # 'stop', 'speed' or 'room'
    text: str

    def __str__(self) -> str:
        return f'{self.time_s:8.2f} s  {self.kind:<5}  {self.text}'


class _Deviation(NamedTuple):
    step: int
    size: float
    text: str


def differences(old: Behaviour, new: Behaviour, tolerances: Tolerances) -> list[Difference]:
    """List what differs beyond the tolerances, in order of time."""
    missing, added = unmatched(old.stops, new.stops, tolerances.time_s)
    found = [Difference(s.time_s, 'stop', f'no longer: {s.cause}: {s.reason}') for s in missing]
    found += [Difference(s.time_s, 'stop', f'new: {s.cause}: {s.reason}') for s in added]

    steps = sorted(old.samples.keys() & new.samples.keys())
    speeds = [_speed_deviation(step, old.samples[step], new.samples[step]) for step in steps]
    clearances = [each for step in steps for each in _clearance_deviations(step, old, new)]
    found += _spans('speed', [each for each in speeds if each.size > tolerances.speed_mps], old)
    found += _spans('room', [each for each in clearances if each.size > tolerances.room_m], old)
    return sorted(found)


def _speed_deviation(step: int, old: Sample, new: Sample) -> _Deviation:
    size = max(
        abs(new.allowed.linear - old.allowed.linear),
        abs(new.allowed.yaw - old.allowed.yaw) * _TURN_RADIUS_M,
    )
    now, before = (_speed_text(sample.allowed, sample.cause) for sample in (new, old))
    return _Deviation(step, size, f'allows {now}, not {before}')


def _speed_text(velocity: Velocity, cause: str) -> str:
    text = f'{abs(velocity.linear):.2f} m/s'
    if abs(velocity.yaw) >= 0.005:
        text += f' and {abs(velocity.yaw):.2f} rad/s'
    return f'{text} ({cause})' if cause else text


def _clearance_deviations(step: int, old: Behaviour, new: Behaviour) -> Iterator[_Deviation]:
    old_clearances_m = old.samples[step].clearances_m
    new_clearances_m = new.samples[step].clearances_m
    for command in old_clearances_m:
        if command in new_clearances_m:
            old_m, new_m = old_clearances_m[command], new_clearances_m[command]
            text = f'{command} leaves {_clearance_text(new_m)}, not {_clearance_text(old_m)}'
            yield _Deviation(step, abs(new_m - old_m), text)


def _clearance_text(room_m: float) -> str:
    if room_m <= 0:
        return 'no room'
    return f'{"over " if room_m >= MAX_CLEARANCE_M else ""}{room_m * 100:.1f} cm'


def _spans(kind: str, deviations: list[_Deviation], old: Behaviour) -> Iterator[Difference]:
    """Group deviations that are close in time, and describe each group by its largest one."""
    spans: list[list[_Deviation]] = []
    for deviation in deviations:
        if spans and (deviation.step - spans[-1][-1].step) * SAMPLE_S <= _SAME_SPAN_S:
            spans[-1].append(deviation)
        else:
            spans.append([deviation])
    for span in spans:
        worst = max(span, key=lambda deviation: deviation.size)
        where = f'at {worst.step * SAMPLE_S:.1f} s'
        if pose := old.samples[worst.step].pose:
            where += f' and ({pose.place.real:.1f}, {pose.place.imag:.1f}) m'
        if span[-1].step > span[0].step:
            where = f'until {span[-1].step * SAMPLE_S:.1f} s; largest {where}'
        yield Difference(span[0].step * SAMPLE_S, kind, f'{where}, {worst.text}')
