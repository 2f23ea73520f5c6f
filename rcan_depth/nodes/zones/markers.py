"""Draws the zones for rviz."""

from __future__ import annotations

import math

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from rcan_depth.zones import ZONE_NAMES, Zones, threshold_cm

_COLORS = {
    'clear': ColorRGBA(r=0.1, g=0.75, b=0.35, a=0.45),
    'near': ColorRGBA(r=1.0, g=0.7, b=0.0, a=0.55),
    'stop': ColorRGBA(r=0.9, g=0.1, b=0.1, a=0.7),
    'blind': ColorRGBA(r=0.5, g=0.5, b=0.5, a=0.55),
}
_WHITE = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_NEAR_FACTOR = 2.0
_SHORTEST_M = 0.1
_BLIND_M = 1.0


def zone_markers(
    header: Header,
    zones: Zones,
    *,
    blind: list[str],
    fov_rad: float,
    threshold_m: float,
    lifetime_s: float,
) -> MarkerArray:
    """Return a wedge and a label per zone, and a line at the threshold."""
    lifetime = Duration(sec=int(lifetime_s), nanosec=int(lifetime_s % 1 * 1e9))
    half_width = math.tan(fov_rad / 2)

    def marker(group: str, index: int, kind: int, size: float, **fields: object) -> Marker:
        scale = Vector3(x=size, y=size, z=size)
        return Marker(
            header=header, ns=group, id=index, type=kind, scale=scale, lifetime=lifetime, **fields
        )

    def point(depth_m: float, across: float) -> Point:
        return Point(x=depth_m, y=depth_m * across * half_width)

    markers = []
    for index, (name, cm) in enumerate(zip(ZONE_NAMES, zones.cm.values(), strict=False)):
        style = _style(cm, threshold_m, is_blind=name in blind)
        depth_m = _BLIND_M if style == 'blind' else max((cm or 0) / 100, _SHORTEST_M)
        left = 1 - index * 2 / 3
        corners = [Point(), point(depth_m, left - 2 / 3), point(depth_m, left)]
        wedge = marker(
            'zones', index, Marker.TRIANGLE_LIST, 1.0, points=corners, color=_COLORS[style]
        )
        text = f'{name}:blind' if style == 'blind' else f'{name}:{cm}cm'
        label = marker('labels', index, Marker.TEXT_VIEW_FACING, 0.1, text=text, color=_WHITE)
        label.pose.position = point(depth_m + _SHORTEST_M, left - 1 / 3)
        markers += [wedge, label]
    ends = [point(threshold_m, 1), point(threshold_m, -1)]
    markers.append(marker('threshold', 0, Marker.LINE_STRIP, 0.015, points=ends, color=_WHITE))
    return MarkerArray(markers=markers)


def _style(cm: int | None, threshold_m: float, *, is_blind: bool) -> str:
    if cm is not None and cm < threshold_cm(threshold_m):
        return 'stop'
    if cm is None or is_blind:
        return 'blind'
    return 'near' if cm < threshold_cm(threshold_m) * _NEAR_FACTOR else 'clear'
