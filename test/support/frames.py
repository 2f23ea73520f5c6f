"""Depth scenes and encoders, written from the format descriptions and not from the decoders."""

import struct
from types import SimpleNamespace

import cv2
import numpy as np

from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.geometry import Pose
from rcan_depth.sensors.depth.frame import Intrinsics
from rcan_depth.sensors.depth.front_end import Perception
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import ZonesSettings

LENS = Intrinsics.from_fov(424, 240, 87)


def thirds(left, center, right, dtype=np.uint16, shape=(48, 20)):
    return np.hstack([np.full(shape, value, dtype) for value in (left, center, right)])


def image_fields(pixels, encoding, padding=0, *, big_endian=False):
    stored = pixels.astype(pixels.dtype.newbyteorder('>' if big_endian else '<'))
    rows = [row.tobytes() + b'\x01' * padding for row in stored]
    height, width = pixels.shape[:2]
    return {
        'height': height,
        'width': width,
        'encoding': encoding,
        'is_bigendian': int(big_endian),
        'step': len(rows[0]),
        'data': b''.join(rows),
    }


def raw_image(*arguments, **options):
    return SimpleNamespace(**image_fields(*arguments, **options))


def png(pixels):
    return cv2.imencode('.png', pixels)[1].tobytes()


def rvl(pixels):
    nibbles, flat, at, previous = [], pixels.ravel().tolist(), 0, 0

    def put(number):
        while number > 7:
            nibbles.append(number & 7 | 8)
            number >>= 3
        nibbles.append(number)

    while at < len(flat):
        start = at
        while at < len(flat) and flat[at] == 0:
            at += 1
        put(at - start)
        start = at
        while at < len(flat) and flat[at] != 0:
            at += 1
        put(at - start)
        for value in flat[start:at]:
            step, previous = value - previous, value
            put(2 * step if step >= 0 else -2 * step - 1)
    digits = ''.join(f'{nibble:x}' for nibble in nibbles) + '0' * (-len(nibbles) % 8)
    words = [int(digits[i : i + 8], 16) for i in range(0, len(digits), 8)]
    return struct.pack(f'<II{len(words)}I', pixels.shape[1], pixels.shape[0], *words)


def perception_of(mount=None, **parameters):
    given = {f'mount.{name}': float(value) for name, value in vars(mount).items()} if mount else {}
    given |= {name.replace('__', '.'): value for name, value in parameters.items()}
    return Perception(resolve(ZonesSettings, given)[0])


def measure(codes, camera=None, **parameters):
    return perception_of(**parameters).measure(codes, camera)


def cm(codes, camera=None, **parameters):
    return tuple(measure(codes, camera, **parameters).zones.cm.values())[:3]


def render(solids, mount, model='clean', seed=0):
    camera = Camera(LENS, mount, SensorSpec(model), seed)
    return camera.frame(solids, Pose())


def write_folder(folder, frames, camera_json=None):
    (folder / 'depth').mkdir(parents=True)
    for index, frame in enumerate(frames):
        (folder / 'depth' / f'{index}.png').write_bytes(png(frame))
    if camera_json:
        (folder / 'camera.json').write_text(camera_json)
    return folder
