"""Builds `/api/context`: the situation for an AI agent, as data and as text for a prompt."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from rcan_depth.web import words
from rcan_depth.web.robot import Robot
from rcan_depth.web.words import Status
from rcan_depth.zones import ZONE_NAMES

_GATE_STATUS_KEYS = ('state', 'cause', 'reason', 'free', 'last_limited', 'stops')
_DIRECTION_PHRASES = {
    'forward': 'drive forward at up to {:g} m/s',
    'back': 'reverse at up to {:g} m/s',
    'left': 'move sideways to the left at up to {:g} m/s',
    'right': 'move sideways to the right at up to {:g} m/s',
    'turn_left': 'turn left at up to {:g} rad/s',
    'turn_right': 'turn right at up to {:g} rad/s',
}
_RECENT_S = 60  # an older refusal would only distract a model


def context(robot: Robot) -> dict[str, Any]:
    """Answer `/api/context`."""
    status = robot.gate_status()
    obstacles = robot.obstacles_answer()
    ts = robot.record_report_time()
    return {
        'ts': ts,
        'obstacles': obstacles,
        **{name: status.get(name) for name in _GATE_STATUS_KEYS},
        'text': context_text(status, obstacles),
    }


def context_text(status: Status, obstacles: dict[str, Any]) -> str:
    """Describe the situation in a few sentences. The last one says what the agent can do next."""
    if status['state'] == 'unknown':
        return 'The state of the safety gate is not known. You can only wait, and ask again.'
    sentences = [
        *_zones(obstacles),
        words.cause_sentence(status['cause']),
        *_limit_place(status.get('limit')),
        *_last_limited(status),
        _next_step(status),
    ]
    return ' '.join(sentences)


def _zones(obstacles: dict[str, Any]) -> Iterator[str]:
    def reading(name: str) -> str:
        cm = obstacles[f'{name}_cm']
        return 'unknown' if cm is None or name in obstacles.get('blind', ()) else f'{cm} cm'

    if obstacles['available']:
        left, center, right = map(reading, ZONE_NAMES)
        yield f'Free space ahead: {left} on the left, {center} in the middle, {right} on the right.'


def _limit_place(place: dict[str, float] | None) -> Iterator[str]:
    if place:
        x_m, y_m = place['x_m'], place['y_m']
        yield (
            f'The spot is {abs(x_m):.1f} m {"ahead of" if x_m >= 0 else "behind"} the '
            f"robot's centre and {abs(y_m):.1f} m to its {'left' if y_m >= 0 else 'right'}."
        )


def _last_limited(status: Status) -> Iterator[str]:
    if not (last := status.get('last_limited')):
        return
    if (age_s := max(status['at_ms'] - last['at_ms'], 0) / 1000) <= _RECENT_S:
        is_refused = not any(last['allowed'].values())
        outcome = 'refused' if is_refused else f'changed to {_velocity(last["allowed"])}'
        why = words.cause_sentence(last['cause'])
        why = 'for that reason.' if last['cause'] == status['cause'] else f'for this reason: {why}'
        yield f'A command of {_velocity(last["asked"])} was {outcome} {age_s:.0f} s ago, {why}'


def _velocity(velocity: dict[str, float]) -> str:
    x, y, yaw = velocity['x'], velocity['y'], velocity['yaw']
    parts = [
        (x, f'{abs(x):.2f} m/s {"forward" if x > 0 else "backward"}'),
        (y, f'{abs(y):.2f} m/s to the {"left" if y > 0 else "right"}'),
        (yaw, f'{abs(yaw):.2f} rad/s turning {"left" if yaw > 0 else "right"}'),
    ]
    return ' and '.join(text for speed, text in parts if not math.isclose(speed, 0)) or 'nothing'


def _next_step(status: Status) -> str:
    if stops := status.get('stops'):
        if all(stop.get('obstacle') for stop in stops):
            return (
                'An obstacle caused it. You can clear it with {"only": "obstacle"}; '
                'if that is refused, wait for the obstacle to go.'
            )
        return 'Only a person may end this stop, so you can only wait.'
    if status['cause'] == 'awaiting_idle':
        return 'You can send a zero command, and then drive again.'
    if not (free := status.get('free')):
        return 'The free directions are not known yet, so you can only ask again.'
    if not (
        ways := [
            form.format(free[way]) for way, form in _DIRECTION_PHRASES.items() if free.get(way)
        ]
    ):
        return 'No way is free, so you can only wait.'
    *others, last = ways
    return f'You can {", ".join(others)}{" or " if others else ""}{last}.'
