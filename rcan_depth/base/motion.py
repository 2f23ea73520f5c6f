"""Estimates the robot's pose from odometry and from the commands sent, and compares the two."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

from rcan_depth.base.deadband import IgnoredCommands
from rcan_depth.base.odometry_faults import Standstill, TwistFrame
from rcan_depth.base.steering import Steering
from rcan_depth.clock import Now
from rcan_depth.geometry import ZERO, Odometry, Pose, Velocity, is_valid
from rcan_depth.settings.gate import Braking
from rcan_depth.settings.shared import Body

BRISK = 4  # a base accelerates at most this many times as fast as its weakest braking
_ODOMETRY_TIMEOUT_S = 0.3
_OFF_THE_EARTH = 1e9
_JUMP_M, _JUMP_RAD = 0.1, 0.2
_SPIKE_MPS, _SPIKE_RADPS = 2.0, 5.0  # no base gains as much between two messages
_GRIP_MPS2 = 8.0  # of rubber on a good floor
_APART_M, _APART_RAD = 0.04, 0.12
_STEP_S = 0.05
_LONGEST_COAST_S = 10.0
_CHECK_S = 0.08
# The error that each metre driven, or radian turned, may add.
_DRIFT, _DRIFT_BY_COMMANDS = 0.015, 0.05
_NOISE = (0.03, 0.1)  # of a speed and of a turning rate that are measured over one check


def axis_of(velocity: Velocity, axis: int) -> complex:
    """Return the linear velocity for axis 0, and the turning rate for axis 1."""
    return complex(velocity.yaw) if axis else velocity.linear


def approach(value: complex, target: complex, gain: float, loss: float, time_s: float) -> complex:
    """Move a speed toward its target, at the rate `gain` when speeding up and `loss` when not."""
    if value == target:
        return target
    gap = target - value
    change = (loss if (gap * value.conjugate()).real < 0 else gain) * time_s
    return target if abs(gap) <= change else value + gap * (change / abs(gap))


def odometry_lag_s(now: Now, odometry: Odometry) -> float:
    """Return how old odometry is on arrival, or 0 if its stamp seems to be of another clock."""
    age_s = now.age_s(odometry.stamp_ns)
    return age_s if 0 < age_s < _ODOMETRY_TIMEOUT_S else 0.0


class Estimate(NamedTuple):
    """The robot's pose in a frame that never jumps, and the drift accumulated so far."""

    pose: Pose = Pose()
    velocity: Velocity = ZERO
    drift_m: float = 0.0
    drift_rad: float = 0.0
    slack: float = _DRIFT  # the possible error of the latest motion, as a fraction

    def driven(self, velocity: Velocity, time_s: float, drift: float) -> Estimate:
        """Return the estimate after a short drive."""
        return Estimate(
            self.pose.driven(velocity, time_s),
            velocity,
            self.drift_m + drift * abs(velocity.linear) * time_s,
            self.drift_rad + drift * abs(velocity.yaw) * time_s,
            drift,
        )


class _Axis(NamedTuple):
    """A speed, or a turning rate, at one moment."""

    least: complex  # the speed of the slowest plausible base
    measured: complex
    target: complex
    most: complex  # the speed of the quickest plausible base


class _Check(NamedTuple):
    time_s: float
    pose: Pose
    axes: list[_Axis]


class Motion:
    """Tracks two pose estimates: one from odometry, and one from the commands sent.

    While odometry agrees with the commands, only its estimate is used. Until it is confirmed, and
    whenever it disagrees, the gate brakes for both.
    """

    def __init__(self, braking: Braking, robot: Body = Body()) -> None:
        self._braking, self._robot = braking, robot
        self.ignored_commands = IgnoredCommands()
        self._time_s = -math.inf
        self._twist_frame = TwistFrame()
        self.restart(ZERO)

    def restart(self, velocity: Velocity) -> None:
        """Put the robot at the origin, at this velocity."""
        self.best = self._commanded = Estimate(velocity=velocity)
        self.odometry: Odometry | None = None
        self.doubts: dict[str, str] = {}  # the verdict, by axis, where odometry has not fitted
        self._odometry_s, self._last_twist = -math.inf, ZERO
        self._target = velocity
        self._in_flight: deque[tuple[float, Velocity]] = deque(maxlen=1000)
        self._least = [0j, 0j]  # the speed and turning rate that even a sluggish base would have
        self._anchor = Pose()  # where the last odometry put the robot
        self._standstill = Standstill()
        self.steering = Steering(self._robot) if self._robot.wheelbase_m else None
        self._note_check(-math.inf, velocity)

    def configure(self, braking: Braking) -> None:
        """Apply new braking parameters. The commands already sent keep their order."""
        later_s, self._braking = braking.delay_s - self._braking.delay_s, braking
        for _ in range(len(self._in_flight)):
            at_s, command = self._in_flight.popleft()
            self._in_flight.append((max(at_s + later_s, self._time_s), command))

    @property
    def estimates(self) -> list[Estimate]:
        """The best estimate, and the one from the commands if that differs."""
        if self._commanded is self.best and not self.doubts:
            return [self.best]
        (place, heading_rad), best = self._commanded.pose, self.best.pose
        is_apart = abs(place - best.place) > _APART_M
        is_apart |= abs(math.remainder(heading_rad - best.heading_rad, math.tau)) > _APART_RAD
        return [self.best, self._commanded] if is_apart or self.doubts else [self.best]

    @property
    def has_odometry(self) -> bool:
        """Whether odometry is arriving."""
        return self._time_s - self._odometry_s <= _ODOMETRY_TIMEOUT_S

    @property
    def is_at_rest(self) -> bool:
        """Whether the base is at rest, and has not been told to move."""
        is_told = self._in_flight or self._target != ZERO
        return self.best.velocity == self._commanded.velocity == ZERO and not is_told

    @property
    def last_sent(self) -> Velocity:
        """The last command that the base was given."""
        return self._in_flight[-1][1] if self._in_flight else self._target

    def warnings(self) -> list[str]:
        """Name what is amiss with odometry or with the base."""
        warnings = [*self._twist_frame.warnings(), *self.ignored_commands.warnings()]
        if self.doubts and self.has_odometry and not self.ignored_commands:
            warnings.append(
                'odometry disagrees with the commands sent: it is frozen or of the wrong sign, or '
                'the base has stalled; braking for both'
            )
        return warnings

    def under_way(self) -> list[tuple[float, Velocity]]:
        """Return (duration, command) for each sent command that acts during the base's delay."""
        starts = [(self._time_s, self._target), *self._in_flight]
        ends_s = [*(at_s for at_s, _ in self._in_flight), self._time_s + self._braking.delay_s]
        return [(end - start, sent) for (start, sent), end in zip(starts, ends_s, strict=True)]

    def note_sent(self, command: Velocity) -> None:
        """Note a command that has just left the gate."""
        command = command.flushed()
        if command != self.last_sent:
            self._in_flight.append((self._time_s + self._braking.delay_s, command))

    def advance(self, now_s: float) -> None:
        """Bring the estimates up to now."""
        is_first = self._time_s == -math.inf
        self._time_s = now_s if is_first else max(self._time_s, now_s - _LONGEST_COAST_S)
        while self._time_s < now_s:
            while self._in_flight and self._in_flight[0][0] <= self._time_s:
                self._target = self._in_flight.popleft()[1]
            next_command_s = self._in_flight[0][0] if self._in_flight else math.inf
            until_s = min(now_s, self._time_s + _STEP_S, next_command_s)
            step_s, self._time_s = until_s - self._time_s, until_s
            self._drive(step_s)

    def receive(self, now: Now, odometry: Odometry) -> None:
        """Replace the estimate since the last odometry by the measured step, unless it jumped."""
        last, (pose, velocity, stamp_ns), before = self.odometry, odometry, self.best.velocity
        is_repeat = last and stamp_ns and stamp_ns == last.stamp_ns
        numbers = (pose.place.real, pose.place.imag, pose.heading_rad)
        if is_repeat or not (is_valid(velocity) and all(abs(n) < _OFF_THE_EARTH for n in numbers)):
            return
        velocity = self._twist_frame.in_body_frame(now.s, pose, velocity).flushed()
        lag_s = odometry_lag_s(now, odometry)
        last_twist, self._last_twist = self._last_twist, velocity
        if last and self.has_odometry and _is_spike(velocity, last_twist, self.best.velocity):
            velocity = self.best.velocity
        if last and self.has_odometry and self._is_smooth(step := pose.seen_from(last.pose), last):
            is_told_to_stand = self._target == ZERO and not self._in_flight
            self._anchor = self._standstill.without_drift(
                now.s, self._anchor.then(step), is_told_to_stand=is_told_to_stand
            )
            self._compare(now.s - lag_s)
        else:
            self._anchor = self.best.pose.driven(velocity, -lag_s)
            self._note_check(now.s - lag_s, velocity)
            self.best = self.best._replace(velocity=velocity)
        is_confirmed = self._commanded is self.best
        if velocity == ZERO or self.doubts:  # some drivers send no twist, and a twist can freeze
            velocity = self.best.velocity
        if self.has_odometry:
            # Odometry that catches up after a pause claims more speed than wheels can gain.
            most_mps = abs(before.linear) + _GRIP_MPS2 * (now.s - self._odometry_s)
            velocity = velocity.scaled(velocity.factor_within(most_mps, math.inf))
        self.best = Estimate(self._anchor.driven(velocity, lag_s), velocity, *self.best[2:])
        if is_confirmed:
            self._commanded = self.best
        self.odometry, self._odometry_s = odometry, now.s

    def _is_smooth(self, step: Pose, last: Odometry) -> bool:
        """Whether a step is real motion and not a reset of odometry.

        After a freeze, odometry may jump as far as the commands have moved the robot.
        """
        interval_s, velocity = self._time_s - self._odometry_s, last.velocity
        behind = self._commanded.pose.seen_from(self._anchor)
        most_m = max(abs(velocity.linear) * interval_s, abs(behind.place)) + _JUMP_M
        most_rad = max(abs(velocity.yaw) * interval_s, abs(behind.heading_rad)) + _JUMP_RAD
        return abs(step.place) <= most_m and abs(step.heading_rad) <= most_rad

    def _drive(self, step_s: float) -> None:
        rate, turn_rate = self._braking.deceleration_mps2, self._braking.turn_deceleration_radps2
        velocity, target = self._commanded.velocity, self._target
        if self.steering:
            self.steering.follow(target, step_s)
        if velocity == target == self.best.velocity == ZERO:
            self._least = [0j, 0j]
            return
        # Quick to gain speed and slow to lose it, so that obstacles seem too near if it is wrong.
        linear = approach(velocity.linear, target.linear, BRISK * rate, rate, step_s)
        yaw = approach(velocity.yaw, target.yaw, 2 * turn_rate, 2 * turn_rate, step_s).real
        sure = self._outside_deadband(target)
        self._least = [
            approach(self._least[0], sure.linear, rate / 2, math.inf, step_s),
            approach(self._least[1], sure.yaw, turn_rate / 2, math.inf, step_s),
        ]
        if steering := self.steering:  # a car turns by its speed and the angle of its wheels
            yaw = steering.yaw_at(linear.real, steering.likely_rad)
            least_mps = self._least[0].real
            self._least[1] = steering.least_yaw_at(least_mps if least_mps * linear.real > 0 else 0)
        modelled = Velocity(linear.real, linear.imag, yaw=yaw)
        if self.has_odometry:
            self.best = self.best.driven(self.best.velocity, step_s, _DRIFT)
        else:
            self.best = self.best.driven(modelled, step_s, _DRIFT_BY_COMMANDS)
        self._commanded = self._commanded.driven(modelled, step_s, _DRIFT_BY_COMMANDS)

    def _outside_deadband(self, command: Velocity) -> Velocity:
        """Return the part of a command that the base is sure to follow."""
        if abs(command.linear) < self._robot.min_speed_mps:
            command = command._replace(x=0.0, y=0.0)
        if abs(command.yaw) < self._robot.min_turn_radps:
            command = command._replace(yaw=0.0)
        return command

    def _compare(self, at_s: float) -> None:
        """Compare the motion since the last check with what the commands make plausible."""
        last = self._check
        if at_s - last.time_s < _CHECK_S:
            return
        step, time_s = self._anchor.seen_from(last.pose), at_s - last.time_s
        measured = Velocity(
            step.place.real / time_s, step.place.imag / time_s, yaw=step.heading_rad / time_s
        ).flushed()
        self._note_check(at_s, measured)
        self.best = self.best._replace(velocity=measured)
        is_confirmed = True
        for axis, name in enumerate(('speed', 'turning')):
            coming = [axis_of(command, axis) for _, command in self._in_flight]
            verdict = _verdict(last.axes[axis], self._check.axes[axis], coming, _NOISE[axis])
            doubt = self.doubts.get(name)
            if verdict == 'contradicts' or (verdict == 'exceeds' and not doubt):
                self.doubts[name] = verdict
            elif verdict == 'proves' or (verdict, doubt) == ('rests', 'exceeds'):  # it was pushed
                self.doubts.pop(name, None)
            is_confirmed &= verdict != 'waits'
            if axis == (0 if self._target.linear else 1) and self._target != ZERO:
                self._note_response(verdict, is_still=not axis_of(measured, axis))
        if is_confirmed and not self.doubts:
            self._commanded = self.best

    def _note_response(self, verdict: str, *, is_still: bool) -> None:
        if verdict == 'proves' or (verdict == 'contradicts' and is_still):
            self.ignored_commands.note(self._target, is_followed=verdict == 'proves')

    def _note_check(self, at_s: float, measured: Velocity) -> None:
        velocities = (measured, self._outside_deadband(self._target), self._commanded.velocity)
        axes = [
            _Axis(self._least[axis], *(axis_of(each, axis) for each in velocities))
            for axis in (0, 1)
        ]
        self._check = _Check(at_s, self._anchor, axes)


def _is_spike(velocity: Velocity, *before: Velocity) -> bool:
    """Whether a twist is far from all earlier ones, as where a driver's heading wraps round."""
    return all(
        abs(velocity.linear - each.linear) > _SPIKE_MPS
        or abs(velocity.yaw - each.yaw) > _SPIKE_RADPS
        for each in before
    )


def _verdict(before: _Axis, now: _Axis, coming: list[complex], noise: float) -> str:
    """Compare a measured speed with the commands, and return a verdict.

    'exceeds' is far faster than commanded. 'contradicts' is too slow or the wrong way. 'proves' is
    moving as commanded. 'waits' is not yet moving, although commanded to. 'rests' is at rest, as
    commanded. '' is plausible but proves nothing.
    """
    measured, possible = now.measured, [before.most, now.most, now.target]
    if abs(measured) > 1.5 * max(map(abs, [*possible, *coming])) + 4 * noise:
        return 'exceeds'
    least = min(before.least, now.least, key=abs)
    if abs(least) > 2 * noise and (before.least * now.least.conjugate()).real > 0:
        along, was_along = (
            (m * least.conjugate()).real / abs(least) for m in (measured, before.measured)
        )
        if along < -noise:  # a base goes the wrong way only while it is turning round
            return 'contradicts' if along < was_along + noise / 3 else ''
        if all((each * least.conjugate()).real >= 0 for each in possible):
            return 'proves' if along > 0.25 * abs(least) else 'contradicts'
    # Standing still proves nothing while the base is asked to move.
    if abs(measured) < 1e-6 and abs(now.target) > noise / 3:
        return 'waits'
    return 'rests' if max(map(abs, [measured, before.measured, *possible])) < noise else ''
