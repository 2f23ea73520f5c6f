"""Draws what the gate knows of its surroundings for rviz."""

from __future__ import annotations

import cmath
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from rcan_depth.errors import printable
from rcan_depth.nodes.drawing import TEXT_LIFT_M, text_scale

Rows = Sequence[Sequence[float]]

# The page's colours.
_WHITE = ColorRGBA(r=0.93, g=0.94, b=0.95, a=1.0)
_BLUE = ColorRGBA(r=0.42, g=0.71, b=1.0, a=0.6)
_GREEN = ColorRGBA(r=0.26, g=0.76, b=0.51, a=0.7)
_AMBER = ColorRGBA(r=0.94, g=0.71, b=0.24, a=1.0)
_RED = ColorRGBA(r=1.0, g=0.42, b=0.39, a=1.0)
_PURPLE = ColorRGBA(r=0.76, g=0.6, b=1.0, a=1.0)
_ORANGE = ColorRGBA(r=1.0, g=0.55, b=0.2, a=1.0)
_CYAN = ColorRGBA(r=0.3, g=0.87, b=0.9, a=1.0)
_GREY = ColorRGBA(r=0.6, g=0.64, b=0.68, a=0.7)
_OCCUPIED = {'stop': _RED, 'limit': _AMBER, 'report': _CYAN}
_STATE_COLORS = {'running': _WHITE, 'limited': _AMBER, 'stopped': _RED, 'estop': _RED}
_LINE_HEIGHT_M = 0.1
_CAPTION_COLUMNS = 30
_CAPTION_HALF_WIDTH_M = 0.55
_MAX_REASON_LINES = 5
_LIFETIME = Duration(sec=1)  # a dead gate leaves no picture behind
# The gate's own thread makes these messages, and pays for every point.
_MAX_DOTS = 120
_MAX_VIEW_CORNERS = 24
_MAX_POSES = 12
_MAX_MOVERS = 8


def surroundings_markers(
    surroundings: dict[str, Any], header: Header, state: str, reason: str
) -> MarkerArray:
    """Draw `Gate.surroundings`, and the gate's state. The header names the robot's frame."""
    markers: list[Marker] = []

    def draw(name: str, kind: int, size_m: float, color: ColorRGBA, places: list[complex]) -> Any:
        marker = Marker(header=header, ns=name, type=kind, color=color, lifetime=_LIFETIME)
        marker.scale = Vector3(x=size_m, y=size_m, z=size_m)
        marker.points = [Point(x=place.real, y=place.imag) for place in places]
        marker.action = Marker.ADD if places else Marker.DELETE
        markers.append(marker)
        return marker

    body = _places(surroundings['footprint'])
    draw('footprint', Marker.LINE_STRIP, 0.015, _WHITE, body + body[:1])
    for sensor in surroundings['sensors']:
        view = _places(_thinned(sensor['view'], _MAX_VIEW_CORNERS))
        color = _RED if not sensor['fresh'] else _ORANGE if sensor.get('triggered') else _BLUE
        draw(f'view/{sensor["name"]}', Marker.LINE_STRIP, 0.008, color, view + view[:1])
    for field in surroundings.get('fields', ()):
        corners = _places(field['outline'])
        color = _OCCUPIED[field['action']] if field['occupied'] else _GREY
        draw(f'field/{field["name"]}', Marker.LINE_STRIP, 0.012, color, corners + corners[:1])
    for name, color in (('seen', _WHITE), ('remembered', _PURPLE), ('drops', _ORANGE)):
        draw(name, Marker.POINTS, 0.035, color, _places(_nearest_first(surroundings[name])))
    draw('moving', Marker.LINE_LIST, 0.02, _CYAN, _movers(surroundings['moving']))

    limit = surroundings['limit']
    path = _swept(body, _thinned(surroundings['path'], _MAX_POSES))
    draw('path', Marker.LINE_LIST, 0.008, _AMBER if limit else _GREEN, path)
    asked_path = _swept(body, _thinned(surroundings.get('asked_path', []), _MAX_POSES))
    draw('asked_path', Marker.LINE_LIST, 0.008, _GREY, asked_path)
    spot = [complex(limit['x'], limit['y'])] if limit and limit['x'] is not None else []
    draw('limit', Marker.SPHERE_LIST, 0.12, _RED, spot)

    caption = draw('state', Marker.TEXT_VIEW_FACING, _LINE_HEIGHT_M, _STATE_COLORS[state], [])
    caption.action, caption.text = Marker.ADD, _caption(surroundings, state, reason)
    caption.scale = text_scale(_LINE_HEIGHT_M)
    # rviz turns text toward the viewer. This far behind, it clears the robot from every side.
    behind_m = max(map(abs, body)) + _CAPTION_HALF_WIDTH_M
    caption.pose.position = Point(x=-behind_m, z=TEXT_LIFT_M)
    return MarkerArray(markers=markers)


def _caption(surroundings: dict[str, Any], state: str, reason: str) -> str:
    """Say what the gate is doing and why, and what speed was asked for and sent."""
    lines = ['EMERGENCY STOP' if state == 'estop' else state.upper()]
    if limit := surroundings['limit']:
        lines[0] += f' ({limit["cause"]})'
        # A reason may hold a user's text, and rviz's font has only ASCII.
        plain = printable(reason).encode('ascii', 'replace').decode()
        lines += textwrap.wrap(plain, _CAPTION_COLUMNS, max_lines=_MAX_REASON_LINES)
    for name, velocity in (('asked', surroundings['asked']), ('sent', surroundings['allowed'])):
        speed_mps = math.hypot(velocity['x'], velocity['y'])
        lines.append(f'{name} {speed_mps:.2f} m/s, {velocity["yaw"]:.1f} rad/s')
    return '\n'.join(lines)


def _places(rows: Iterable[Sequence[float]]) -> list[complex]:
    return [complex(x, y) for x, y in rows]


def _thinned(rows: Rows, count: int) -> Rows:
    """Keep evenly spaced rows, with the first and the last among them."""
    if len(rows) <= count:
        return rows
    return [rows[index * (len(rows) - 1) // (count - 1)] for index in range(count)]


def _nearest_first(rows: Rows) -> Rows:
    """Keep all of the nearest, which are what stops the robot, and a sample of the rest."""
    ordered, half = sorted(rows, key=lambda row: math.hypot(*row)), _MAX_DOTS // 2
    return [*ordered[:half], *_thinned(ordered[half:], half)]


def _edges(corners: list[complex]) -> list[complex]:
    return [end for edge in zip(corners, corners[1:] + corners[:1], strict=True) for end in edge]


def _swept(body: list[complex], poses: Rows) -> list[complex]:
    """Return a line along the path, and the body where the path ends."""
    centres = [complex(x, y) for x, y, _ in poses]
    at_end = [centres[-1] + c * cmath.rect(1, poses[-1][2]) for c in body] if poses else []
    return _edges(centres)[:-2] + _edges(at_end)


def _movers(movers: list[dict[str, float]]) -> list[complex]:
    """Return a ring for each, and a line to where it will be in a second."""
    lines = []
    for mover in movers[:_MAX_MOVERS]:
        centre = complex(mover['x'], mover['y'])
        lines += _edges([centre + cmath.rect(mover['radius'], math.tau * i / 8) for i in range(8)])
        lines += [centre, centre + complex(mover['vx'], mover['vy'])]
    return lines
