"""Draws the zones for rviz."""

from __future__ import annotations

import cmath
import math

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from rcan_depth.geometry import Pose
from rcan_depth.nodes.drawing import TEXT_LIFT_M, text_scale
from rcan_depth.zones import ZONE_NAMES, Zones, threshold_cm

_COLORS = {
    'clear': ColorRGBA(r=0.1, g=0.75, b=0.35, a=0.2),
    'near': ColorRGBA(r=1.0, g=0.7, b=0.0, a=0.35),
    'stop': ColorRGBA(r=0.9, g=0.1, b=0.1, a=0.7),
    'blind': ColorRGBA(r=0.5, g=0.5, b=0.5, a=0.35),
}
_LABEL_COLORS = {
    'clear': ColorRGBA(r=0.5, g=1.0, b=0.65, a=1.0),
    'near': ColorRGBA(r=1.0, g=0.8, b=0.25, a=1.0),
    'stop': ColorRGBA(r=1.0, g=0.42, b=0.39, a=1.0),
    'blind': ColorRGBA(r=0.8, g=0.8, b=0.8, a=1.0),
}
_WHITE = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_FULL_SIZE = Vector3(x=1.0, y=1.0, z=1.0)
_LINE_WIDTH = Vector3(x=0.01)
_NEAR_FACTOR = 2.0
_SHORTEST_M = 0.1
_BLIND_M = 1.0
_LABEL_HEIGHT_M = 0.08
_LABEL_WIDTH_M = 0.32
_LABEL_GAP_M = 0.25  # inside the end of its wedge, since the obstacle is drawn at the end


def zone_markers(
    header: Header,
    zones: Zones,
    *,
    camera: Pose,
    blind: list[str],
    fov_rad: float,
    threshold_m: float,
    lifetime_s: float,
) -> MarkerArray:
    """Return a wedge and a label per zone, and a line at the threshold, all on the floor.

    The header names the robot's frame, and `camera` is the camera's pose in it.
    """
    lifetime = Duration(sec=int(lifetime_s), nanosec=int(lifetime_s % 1 * 1e9))
    half_width = math.tan(fov_rad / 2)
    # Nearer than this, a zone is narrower than its label, and the labels would overlap.
    nearest_label_m = _LABEL_WIDTH_M / (half_width * 2 / 3)

    def marker(group: str, index: int, kind: int, scale: Vector3, **fields: object) -> Marker:
        return Marker(
            header=header, ns=group, id=index, type=kind, scale=scale, lifetime=lifetime, **fields
        )

    def point(depth_m: float, across: float) -> Point:
        """Place a point of the view. `across` is 1 at its left edge and -1 at its right."""
        place = camera.place + cmath.rect(depth_m, camera.heading_rad) * complex(
            1, across * half_width
        )
        return Point(x=place.real, y=place.imag)

    markers = []
    for index, (name, cm) in enumerate(zip(ZONE_NAMES, zones.cm.values(), strict=False)):
        style = _style(cm, threshold_m, is_blind=name in blind)
        depth_m = _BLIND_M if style == 'blind' else max((cm or 0) / 100, _SHORTEST_M)
        left = 1 - index * 2 / 3
        corners = [point(0, 0), point(depth_m, left - 2 / 3), point(depth_m, left)]
        wedge = marker(
            'zones', index, Marker.TRIANGLE_LIST, _FULL_SIZE, points=corners, color=_COLORS[style]
        )
        label = marker('labels', index, Marker.TEXT_VIEW_FACING, text_scale(_LABEL_HEIGHT_M))
        label.text = f'{name}\nblind' if style == 'blind' else f'{name}\n{cm} cm'
        label.color = _LABEL_COLORS[style]
        label.pose.position = point(max(depth_m - _LABEL_GAP_M, nearest_label_m), left - 1 / 3)
        label.pose.position.z = TEXT_LIFT_M
        markers += [wedge, label]
    ends = [point(threshold_m, 1), point(threshold_m, -1)]
    markers.append(
        marker('threshold', 0, Marker.LINE_STRIP, _LINE_WIDTH, points=ends, color=_WHITE)
    )
    return MarkerArray(markers=markers)


def _style(cm: int | None, threshold_m: float, *, is_blind: bool) -> str:
    if cm is not None and cm < threshold_cm(threshold_m):
        return 'stop'
    if cm is None or is_blind:
        return 'blind'
    return 'near' if cm < threshold_cm(threshold_m) * _NEAR_FACTOR else 'clear'
