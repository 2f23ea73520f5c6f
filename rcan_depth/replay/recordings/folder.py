"""Frame folders: `depth/*.png`, optional `color/` and optional `camera.json`."""

from __future__ import annotations

import dataclasses
import difflib
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from rcan_depth.errors import InputError
from rcan_depth.replay.recordings import recording
from rcan_depth.replay.recordings.recording import CameraInfo, Color, Recording, Sample
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.images.picture import decode_color_picture, decode_depth_png
from rcan_depth.settings.json_file import read_json_object

_KEYS = ('depth_scale', 'fx', 'fy', 'cx', 'cy', 'rate_hz')
_SIZE_KEYS = ('width', 'height')  # ignored, because the size is read from the images
_QUANTITY = re.compile(r'\s*[0-9.,/]+(e-?[0-9]+)?\s*[a-zµ]{0,2}\s*$', re.IGNORECASE)
_DEFAULT_RATE_HZ = 10.0
_SCALE_WORDS = re.compile('scale|unit|factor|divisor|multiplier', re.IGNORECASE)


def open_folder(path: Path) -> Recording:
    """Open a frame folder."""
    depth_folder, camera_file = member(path, 'depth'), member(path, 'camera.json')
    frames = recording.in_order(_pictures(depth_folder, {'.png'}))
    if not frames:
        raise InputError(f'{depth_folder}: it holds no PNG files')
    colors = {f.stem: f for f in _pictures(member(path, 'color'), {'.png', '.jpg', '.jpeg'})}
    camera, notes = _read_camera(camera_file)
    rate_hz = camera.get('rate_hz', _DEFAULT_RATE_HZ)
    intrinsics = _intrinsics(camera, frames, camera_file)

    def samples(with_color: bool) -> Iterator[Sample]:
        if intrinsics:
            yield CameraInfo(0, intrinsics)
        for index, file in enumerate(frames):
            load = partial(_load, decode_depth_png, file)
            depth = recording.unstamped_frame(index, rate_hz, load, file.stem)
            if with_color and file.stem in colors:
                yield Color(depth.time_ns, partial(_load, decode_color_picture, colors[file.stem]))
            yield depth

    parameters = {'depth_scale': camera['depth_scale']} if 'depth_scale' in camera else {}
    note = f'{len(frames)} frames at {"" if "rate_hz" in camera else "an assumed "}{rate_hz:g} Hz'
    if not camera_file.exists():
        notes += [
            f'{file} is not read; a scale, a lens and a rate belong in {camera_file}'
            for file in sorted([*path.iterdir(), *depth_folder.glob('camera*')])
            if {'.json', '.yaml', '.yml'}.intersection(map(str.lower, file.suffixes))
        ]
    return Recording(samples, len(frames), parameters=parameters, notes=[note, *notes])


def member(folder: Path, name: str) -> Path:
    """Find a file or folder by name, ignoring case, as some file systems do."""
    found = sorted(path for path in folder.iterdir() if path.name.lower() == name)
    if len(found) > 1:
        raise InputError(f'{folder}: it has both {found[0].name} and {found[1].name}')
    return found[0] if found else folder / name


def _pictures(folder: Path, suffixes: set[str]) -> list[Path]:
    files = folder.iterdir() if folder.is_dir() else ()
    return [f for f in files if f.suffix.lower() in suffixes and not f.name.startswith('.')]


def _load(decode: Callable[[memoryview], Pixels], file: Path) -> Pixels:
    try:
        return decode(memoryview(file.read_bytes()))
    except (InputError, OSError) as error:
        raise InputError(f'{file}: {getattr(error, "strerror", error)}') from error


def _read_camera(file: Path) -> tuple[dict[str, float], list[str]]:
    values = read_json_object(file) if file.exists() else {}
    unread = sorted(values.keys() - set(_KEYS))
    for key in unread:
        meant = difflib.get_close_matches(key.strip().lower(), _KEYS, n=1, cutoff=0.85)
        if _SCALE_WORDS.search(key):
            meant.append('depth_scale')
        if meant and meant[0] not in values:
            raise InputError(f'{file}: {key!r} is not read; did you mean {meant[0]}?')
    given = [key for key in _KEYS if key in values]
    numbers = [key for key in unread if key not in _SIZE_KEYS and _holds_number(values[key])]
    if numbers and 'depth_scale' not in given:
        raise InputError(
            f'{file}: {numbers[0]!r} is not read, and might be the scale; '
            'add depth_scale, which is 0.001 for millimetres'
        )
    notes = [f'{file}: not read: {", ".join(unread)}'] if unread else []
    return {key: recording.positive_number(values[key], key, file) for key in given}, notes


def _holds_number(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_number, value.values()))
    return type(value) in {int, float} or (isinstance(value, str) and bool(_QUANTITY.match(value)))


def _intrinsics(camera: dict[str, float], frames: list[Path], file: Path) -> Intrinsics | None:
    if not (focal := camera.get('fx') or camera.get('fy')):
        return None
    for frame in frames:
        try:
            height, width = _load(decode_depth_png, frame).shape
        except InputError:
            continue  # playback reports the bad frame when it reaches it
        centred = Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
        given = {key: camera[key] for key in ('fx', 'fy', 'cx', 'cy') if key in camera}
        try:
            return dataclasses.replace(centred, **given).checked()  # type: ignore[arg-type]
        except InputError as error:
            raise InputError(f'{file}: {error}') from error
    return None
