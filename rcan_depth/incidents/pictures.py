"""An incident's two pictures: what the camera saw, and the view from above."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np

from rcan_depth.audit.chain import Record
from rcan_depth.geometry import Mount, Points
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.sensors.images.overlay import render_overlay
from rcan_depth.sensors.transforms import OPTICAL_TO_BODY, body_to_level
from rcan_depth.settings.zones import ZonesSettings

_HEIGHT = 480
_ABOVE = 600
_ABOVE_M = 3.0  # from the middle to the edge
_NEAR_M = 0.06
_WHITE, _GREY, _BLACK, _RED = (255, 255, 255), (225, 225, 225), (0, 0, 0), (40, 40, 220)
_DOTS = {'seen': (60, 60, 60), 'remembered': (0, 150, 240), 'drops': (190, 60, 160)}


def marked_depth(seen: Measurement, settings: ZonesSettings, record: Record) -> Pixels:
    """Draw a frame, and box what the record names: its limit's place, or else the nearest thing."""
    turns = -seen.frame.turns  # back to how the camera sent it, as the colour is
    frame, camera = seen.frame.turned(turns).as_uint16(), seen.camera.turned(turns)
    image = _scaled(render_overlay(frame, None, settings.overlay))
    depth_m = frame.codes * np.float32(frame.scale_m)
    places, is_raised = _places(camera, depth_m, settings.mount, settings.floor.tolerance_m)
    is_threshold = record['source'] == 'sensor' and record['event'] != 'held'
    is_cause = np.zeros(depth_m.shape, bool)
    if (limit := record.get('limit')) and limit['x_m'] is not None:
        is_cause = (depth_m > 0) & (abs(places - complex(limit['x_m'], limit['y_m'])) < _NEAR_M)
    elif is_threshold and (cm := seen.zones.nearest_cm) is not None:
        is_cause = (depth_m > 0) & (abs(depth_m - cm / 100) < _NEAR_M / 2)
    # The floor is marked only where nothing stands on it, as at the edge of a drop.
    if (is_cause & is_raised).any():
        is_cause &= is_raised
    if is_cause.any():
        box = np.array(cv2.boundingRect(is_cause.view(np.uint8))) * _HEIGHT / len(depth_m)
        corners = np.clip([box[:2] - 8, box[:2] + box[2:] + 8], 3, np.array(image.shape[1::-1]) - 4)
        first, last = corners.astype(int).tolist()
        for color, thickness in ((_BLACK, 7), (_WHITE, 3)):
            cv2.rectangle(image, first, last, color, thickness)
    return image


def side_by_side(depth: Pixels | None, color: Pixels | None, caption: str) -> Pixels:
    """Put the depth, or what stands for it, and the colour of a moment later over a caption."""
    if depth is None:
        depth = np.zeros((_HEIGHT, 640, 3), np.uint8)
        _write(depth, 'no depth frame', (240, _HEIGHT // 2), _WHITE)
    image = np.hstack([_scaled(each) for each in (depth, color) if each is not None])
    image = cv2.copyMakeBorder(image, 0, 36, 0, 0, cv2.BORDER_CONSTANT)
    _write(image, caption, (10, _HEIGHT + 24), _WHITE)
    return image


def from_above(surroundings: dict[str, Any]) -> Pixels:
    """Draw the gate's surroundings, with forward up and a ring for each metre."""
    image = np.full((_ABOVE, _ABOVE, 3), 255, np.uint8)
    for sensor in surroundings.get('sensors', ()):
        if sensor['fresh'] and sensor['view']:
            cv2.fillPoly(image, [_pixels(sensor['view'])], (250, 238, 225))
    for metres in (1, 2, 3):
        cv2.circle(image, (_ABOVE // 2,) * 2, round(metres * _ABOVE / 2 / _ABOVE_M), _GREY)
    for field in surroundings.get('fields', ()):
        corners, color = _pixels(field['outline']), _RED if field['occupied'] else (160, 160, 160)
        cv2.polylines(image, [corners], True, color, 1, cv2.LINE_AA)
        _write(image, field['name'], tuple(corners[0].tolist()), color)
    body = np.array([complex(*corner) for corner in surroundings.get('footprint', ())])
    poses = [(pose, (140, 200, 140)) for pose in surroundings.get('path', ())]
    for (x, y, heading_rad), color in [*poses, ((0, 0, 0), _BLACK)] if len(body) else ():
        outline = body * np.exp(1j * heading_rad) + complex(x, y)
        corners = _pixels(np.column_stack([outline.real, outline.imag]))
        cv2.polylines(image, [corners], True, color, 1, cv2.LINE_AA)
    for row, (name, color) in enumerate(_DOTS.items()):
        _write(image, name, (10, 24 + 22 * row), color)
        for point in _pixels(surroundings.get(name, ())).tolist():
            cv2.circle(image, point, 2, color, cv2.FILLED)
    for thing in surroundings.get('moving', ()):
        x, y = thing['x'], thing['y']
        ends = _pixels([(x, y), (x + thing['vx'], y + thing['vy'])]).tolist()
        cv2.arrowedLine(image, ends[0], ends[1], (200, 110, 0), 2, cv2.LINE_AA)
    if (limit := surroundings.get('limit')) and limit['x'] is not None:
        [(u, v)] = _pixels([(limit['x'], limit['y'])]).tolist()
        cv2.circle(image, (u, v), 12, _RED, 2, cv2.LINE_AA)
        _write(image, limit['cause'], (u + 16, v - 12), _RED)
    return image


def _places(
    camera: Intrinsics, depth_m: Pixels, mount: Mount, tolerance_m: float
) -> tuple[Points, Pixels]:
    """Return each pixel's place in the robot's frame, and whether it is above the floor."""
    right = (np.arange(camera.width, dtype=np.float32) - camera.cx) / camera.fx
    down = (np.arange(camera.height, dtype=np.float32)[:, None] - camera.cy) / camera.fy
    turn = (body_to_level(mount) @ OPTICAL_TO_BODY).tolist()
    x, y, z = ((a * right + b * down + c) * depth_m for a, b, c in turn)
    floor_m = 2 * tolerance_m - mount.height_m if mount.height_m else -math.inf
    return mount.pose.to_world(x + 1j * y), z > floor_m


def _scaled(image: Pixels) -> Pixels:
    width = min(max(round(image.shape[1] * _HEIGHT / len(image)), 1), 4 * _HEIGHT)
    return cv2.resize(image, (width, _HEIGHT), interpolation=cv2.INTER_AREA)


def _pixels(points: Any) -> Pixels:
    forward_and_left = np.clip(np.reshape(points, (-1, 2)), -100, 100)
    return np.asarray(_ABOVE / 2 * (1 - forward_and_left[:, ::-1] / _ABOVE_M), np.int32)


def _write(image: Pixels, text: str, corner: tuple[int, int], color: tuple[int, int, int]) -> None:
    cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, color, 1, cv2.LINE_AA)
