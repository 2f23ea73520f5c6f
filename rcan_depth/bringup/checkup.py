"""Finds faults in a survey of a running robot, and says how to fix each. Needs no ROS."""

from __future__ import annotations

import cmath
import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rcan_depth.observation import MAIN
from rcan_depth.sensors.health.monitors import NO_CAMERA_HINT
from rcan_depth.sensors.ranging import cliff
from rcan_depth.settings.fields import Field
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.shared import Sensor

_USEFUL_TYPES = {'Image', 'LaserScan', 'PointCloud2', 'Range', 'Odometry', 'Twist', 'TwistStamped'}
_LACK_OF_CAMERA = ('no depth reading has arrived yet', NO_CAMERA_HINT)
_MIN_ODOMETRY_HZ = 4.0
_MOVING_MPS = 0.05
_ON_CHANGE_S = 0.05  # the assumed period of a switch that publishes only when it changes
_DIRECTIONS = {
    'forward': 'm/s',
    'back': 'm/s',
    'left': 'm/s',
    'right': 'm/s',
    'turn_left': 'rad/s',
    'turn_right': 'rad/s',
}


class Health(NamedTuple):
    """One entry of `/diagnostics`."""

    problem: str
    values: dict[str, str]


class Link(NamedTuple):
    """One of the gate's topics, and the nodes that are connected to it."""

    topic: str = ''
    kind: str = ''
    peers: Sequence[str] = ()  # the nodes at the other end
    others: Sequence[str] = ()  # other topics of this type that have such nodes
    listeners: Sequence[str] = ()  # the topic's subscribers, other than the gate


class OdometrySample(NamedTuple):
    """One odometry message, and the forward speed that the gate was sending."""

    received_s: float
    stamp_s: float
    place: complex
    heading_rad: float
    linear: complex
    turn_radps: float
    sent_mps: float


@dataclass
class Survey:
    """Everything that `rcan_depth check` received from the running robot."""

    gate: str = ''
    settings: GateSettings | None = None
    status: dict[str, str] = field(default_factory=dict)
    health: dict[str, Health] = field(default_factory=dict)
    commands: Link = field(default_factory=Link)
    base: Link = field(default_factory=Link)
    odometry: Link = field(default_factory=Link)
    samples: list[OdometrySample] = field(default_factory=list)
    # topic types; only if no gate is found
    topics_seen: dict[str, str] = field(default_factory=dict)


class Checkup:
    """The result of a check: a table of sensors, labelled summary lines, and the faults."""

    def __init__(self, survey: Survey) -> None:
        self.sensors: list[tuple[str, ...]] = []
        self.lines: list[tuple[str, str]] = []
        self.faults: list[str] = []
        self._survey = survey
        sensors = survey.settings.sensors if survey.settings else ()
        self._disabled = {sensor.name for sensor in sensors if not sensor.enabled}
        if not survey.gate:
            self.lines = [
                (k, t) for t, k in sorted(survey.topics_seen.items()) if k in _USEFUL_TYPES
            ]
            self.faults.append(
                'no safety_gate was found; start it with "ros2 launch rcan_depth '
                'rcan_depth.launch.py", and run this with the same ROS_DOMAIN_ID'
            )
        elif not (survey.settings and survey.status):
            self.faults.append(
                f'{survey.gate} is silent; it is frozen or short of CPU, so restart it'
            )
        else:
            self._check_sensors(survey.settings)
            self._describe_switches(survey.settings)
            self._check_commands()
            self._check_odometry(survey.settings)
            self._describe_gate(survey.settings)
            self._add_diagnostic_faults()

    def _add_diagnostic_faults(self) -> None:
        health = sorted(self._survey.health.items())
        health = [pair for pair in health if pair[1].values.get('sensor') not in self._disabled]
        # Every node reports a missing camera. Keep only the report of `depth_zones`, which has the
        # most detail.
        is_named = any(
            each.values.get('sensor') == MAIN and NO_CAMERA_HINT in each.problem
            for _, each in health
        )
        for name, each in health:
            repeats = _LACK_OF_CAMERA if is_named and 'sensor' not in each.values else ()
            if problem := '; '.join(
                part for part in each.problem.split('; ') if part not in repeats
            ):
                self.faults.append(f'{name.removesuffix(": status")}: {problem}')

    def _check_sensors(self, settings: GateSettings) -> None:
        heard = {h.values.get('sensor'): h.values for h in self._survey.health.values()}
        expected = [(MAIN, 'depth', settings.depth_timeout_s)] if settings.depth_enabled else []
        expected += [(sensor.name, sensor.kind, sensor.timeout_s) for sensor in settings.sensors]
        for name, kind, timeout_s in expected:
            label = name or 'main camera'
            if name in self._disabled:
                self.sensors.append((label, kind, 'disabled', '-', '-', '-'))
                continue
            if not (values := heard.get(name)):
                self.sensors.append((label, kind, '?', '-', '-', '-'))
                option = f' --ros-args -p sensor:={name}' if name else ''
                hint = '' if name else f'; {NO_CAMERA_HINT}'
                self.faults.append(
                    f'no node reads {label}; start "ros2 run rcan_depth depth_zones{option}" with '
                    f"the gate's parameter files and namespace{hint}"
                )
                continue
            rate_hz, lag_s = float(values['rate_hz']), float(values.get('lag_s', 'nan'))
            lag = f'{lag_s * 1000:.0f} ms' if rate_hz and math.isfinite(lag_s) else '-'
            rate = f'{rate_hz:.1f} Hz' if timeout_s else 'on change'
            self.sensors.append((label, kind, values['topic'], rate, lag, values['mount']))
            if not timeout_s:
                continue
            timeout = f'sensors.{name}.timeout_s' if name else 'depth_timeout_s'
            if rate_hz and settings.check_stamps and abs(lag_s) > timeout_s:
                self.faults.append(
                    f"{label}'s stamps are {abs(lag_s):.1f} s {'old' if lag_s > 0 else 'ahead'}; "
                    'synchronise the clocks, match use_sim_time, or set check_stamps: false'
                )
            elif rate_hz and rate_hz * timeout_s < 1.5:
                self.faults.append(
                    f'{label} at {rate_hz:.1f} Hz will often be stale; speed it up, or set '
                    f'{timeout}: {2.5 / rate_hz:.1f}'
                )

        if not expected:
            self.faults.append(
                'there is no sensor, so no obstacle stops the robot; name one under sensors'
            )

    def _describe_switches(self, settings: GateSettings) -> None:
        heard = {h.values.get('sensor'): h.values for h in self._survey.health.values()}
        states = json.loads(self._survey.status.get('sensors', '{}'))
        for sensor in settings.sensors:
            if not (sensor.is_switch and sensor.enabled and (values := heard.get(sensor.name))):
                continue
            is_triggered = states.get(sensor.name, {}).get('triggered')
            if sensor.kind == 'cliff':
                state = 'no floor' if is_triggered else 'floor'
                text = f'{state}; {_cliff_speed(sensor, values, settings)}'
            else:
                text = 'pressed' if is_triggered else 'not pressed'
            self.lines.append((f'{sensor.kind.capitalize()} {sensor.name}', text))

    def _check_commands(self) -> None:
        commands, base = self._survey.commands, self._survey.base
        senders, subscribers = (', '.join(link.peers) or 'nobody' for link in (commands, base))
        self.lines.append(('Commands in', f'{commands.topic} ({commands.kind}) from {senders}'))
        self.lines.append(('Commands out', f'{base.topic} ({base.kind}) to {subscribers}'))
        # Having no publisher is normal while nobody drives. It is a fault only if commands are
        # published on another topic.
        if not commands.peers and commands.others:
            self.faults.append(
                f'nobody sends on {commands.topic}; {_launch_hint("cmd_vel_in", commands.others)}'
            )
        self.faults += [
            f'{node} listens on {commands.topic} too, so commands reach it past the gate'
            for node in commands.listeners
            if node in base.peers
        ]
        if not base.peers:
            self.faults.append(
                f'no base listens on {base.topic}; {_launch_hint("cmd_vel_out", base.others)}'
            )

    def _check_odometry(self, settings: GateSettings) -> None:
        link, samples = self._survey.odometry, self._survey.samples
        if not link.topic:
            self.lines.append(('Odometry', 'not used'))
        elif len(samples) < 2:
            self.lines.append(('Odometry', f'{link.topic}: none, so commands stand in for it'))
            if settings.braking.enabled and (link.peers or link.others):
                self.faults.append(
                    f'no odometry on {link.topic}; {_launch_hint("odom_topic", link.others)}'
                )
        else:
            rate_hz = (len(samples) - 1) / (samples[-1].received_s - samples[0].received_s)
            fault, moves = _odometry_fault(samples, rate_hz), any(s.sent_mps for s in samples)
            verdict = 'sane' if moves else 'sane at rest; drive, and check again'
            self.lines.append(
                ('Odometry', f'{link.topic} at {rate_hz:.0f} Hz: {"faulty" if fault else verdict}')
            )
            if fault:
                self.faults.append(f'odometry on {link.topic} {fault}')

    def _describe_gate(self, settings: GateSettings) -> None:
        status = self._survey.status
        reason = f' ({status["reason"]})' if status.get('reason') else ''
        self.lines.append(('Gate', f'{self._survey.gate}: {status["state"]}{reason}'))
        if base := json.loads(status.get('base', 'null')):
            self.lines.append(('Base', base['summary']))
            if base['paste']:
                self.lines.append(('Parameters to save', base['paste']))
        occupied = status.get('fields', '').split(',')
        self.lines += [
            (f'Field {each.name}', _describe_field(each, is_occupied=each.name in occupied))
            for each in settings.fields
        ]
        free = json.loads(status.get('free', '{}'))
        speeds = [
            f'{way.replace("_", " ")} {_speed(free[way], unit)}'
            for way, unit in _DIRECTIONS.items()
            if way in free
        ]
        otherwise = 'unknown' if settings.braking.enabled else 'not limited; set preset: indoor'
        speeds = ['none'] if status.get('cause') == 'stale' else speeds
        self.lines.append(('Top speed now', ', '.join(speeds) or otherwise))


def _cliff_speed(sensor: Sensor, values: dict[str, str], settings: GateSettings) -> str:
    """Say how fast the robot may drive toward an edge that only this sensor would find."""
    mount = replace(sensor.mount, x_m=float(values.get('x_m', sensor.mount.x_m)))  # from TF
    rate_hz, lag_s = float(values['rate_hz']), max(float(values.get('lag_s', 0)), 0)
    if not (lead_m := cliff.lead_m(mount, settings.robot.shape())):
        return 'it is level with the turning centre, so it allows no speed; check mount.x_m'
    if sensor.timeout_s and not rate_hz:
        return 'its speed is unknown while it is silent'
    period_s = 1 / rate_hz if sensor.timeout_s else _ON_CHANGE_S
    speed_mps = (
        math.floor(100 * cliff.top_speed_mps(lead_m, period_s, lag_s, settings.braking)) / 100
    )
    way = 'forward' if mount.x_m > 0 else 'back'
    return f'allows {speed_mps:.2f} m/s {way}, if it leads each wheel and caster by {lead_m:.2f} m'


def _odometry_fault(samples: list[OdometrySample], rate_hz: float) -> str:
    if not all(cmath.isfinite(value) for sample in samples for value in sample):
        return 'holds NaN or Inf; fix the base driver'
    elapsed_s = samples[-1].stamp_s - samples[0].stamp_s
    if elapsed_s <= 0:
        return 'has stamps that do not advance; stamp each message with the current time'
    if rate_hz < _MIN_ODOMETRY_HZ:
        return f'comes at only {rate_hz:.1f} Hz; publish it at 10 Hz or more'
    by_pose = by_twist = 0j
    for before, after in itertools.pairwise(samples):
        by_pose += (after.place - before.place) * cmath.rect(1, -before.heading_rad) / elapsed_s
        by_twist += before.linear * (after.stamp_s - before.stamp_s) / elapsed_s
    sent_mps = sum(sample.sent_mps for sample in samples) / len(samples)
    if abs(by_pose - by_twist) > _MOVING_MPS + 0.3 * max(abs(by_pose), abs(by_twist)):
        return (
            f'moves at {by_pose.real:.2f} m/s by its pose and {by_twist.real:.2f} by its twist; '
            "give the twist in the robot's frame, and keep the pose up to date"
        )
    # A base that is only slow to start is not at fault.
    has_lasted = min(abs(sample.sent_mps) for sample in samples) > _MOVING_MPS
    if has_lasted and abs(sent_mps) > _MOVING_MPS and by_pose.real / sent_mps < 0.2:
        return (
            f'shows {by_pose.real:.2f} m/s while {sent_mps:.2f} is sent; check that the base is '
            'free to move, and the signs of its encoders'
        )
    return ''


def _describe_field(area: Field, *, is_occupied: bool) -> str:
    words = [
        area.action,
        f'radius {area.radius_m:g} m' if area.radius_m else area.polygon,
        area.speed_mps and _speed(area.speed_mps, 'm/s'),
        area.turn_radps and _speed(area.turn_radps, 'rad/s'),
        area.moving_only and 'moving things only',
    ]
    state = 'occupied' if is_occupied else 'enabled' if area.enabled else 'disabled'
    return f'{", ".join(str(word) for word in words if word)}: {state}'


def _launch_hint(argument: str, topics: Sequence[str]) -> str:
    return f'launch with {argument}:={" or ".join(topics) or "TOPIC"}'


def _speed(value: float | None, unit: str) -> str:
    return 'unlimited' if value is None or math.isinf(value) else f'{value:.2f} {unit}'
