"""Incident folders like the recorder's, for tests of what serves them."""

import json

import cv2
import numpy as np

from rcan_depth.incidents.store import FILES

SURROUNDINGS = {
    'footprint': [[0.2, 0.15], [-0.2, 0.15], [-0.2, -0.15], [0.2, -0.15]],
    'sensors': [{'name': '', 'fresh': True, 'view': [[0.2, 0], [3, 2], [3, -2]]}],
    'seen': [[0.8, y / 20] for y in range(-10, 10)],
    **{name: [] for name in ('remembered', 'drops', 'moving')},
    'path': [[0, 0, 0], [0.5, 0, 0]],
    'limit': {'cause': 'braking', 'x': 0.8, 'y': 0},
    'asked': {'x': 0.5, 'y': 0, 'yaw': 0},
    'allowed': {'x': 0.25, 'y': 0, 'yaw': 0},
}


def write_incident(folder, identifier, timestamp_ms=1):
    (path := folder / identifier).mkdir(parents=True)
    cv2.imwrite(str(path / FILES['picture']), np.full((48, 64, 3), 128, np.uint8))
    (path / FILES['surroundings']).write_text(json.dumps(SURROUNDINGS))
    (path / FILES['bag']).write_bytes(b'\x89MCAP0\r\n')
    details = {'id': identifier, 'timestamp_ms': timestamp_ms, 'cause': 'latch', 'reason': '<b>'}
    (path / FILES['details']).write_text(json.dumps(details))
    return path
