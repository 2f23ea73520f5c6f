"""LeRobot data sets: depth as 16-bit FFV1 or as quantised 12-bit video; colour as MP4."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rcan_depth.errors import InputError, one_line, require
from rcan_depth.replay.recordings import recording
from rcan_depth.replay.recordings.recording import Color, Recording, Sample
from rcan_depth.sensors.depth.frame import Pixels, check_size
from rcan_depth.settings.json_file import read_json_object

_PREFIX, _SUFFIX = 'observation.images.', '_depth'
_RATE_KEYS = ('video.fps', 'fps', 'frame_rate', 'rate_hz')
_DEPTH_FLAGS = ('is_depth_map', 'video.is_depth_map')
_QUANTISER = {  # with LeRobot's defaults, in metres
    'video.depth_min': 0.01,
    'video.depth_max': 10.0,
    'video.shift': 3.5,
    'video.use_log': True,
}
_QUANTISED_FORMATS = ('gray12le', 'yuv420p12le')
_QUANTISER_LEVELS = 4096


def open_lerobot(path: Path, wanted: str | None) -> Recording:
    """Open the depth stream of a data set, or the wanted one if it has several."""
    info_file = path / 'meta' / 'info.json'
    info = read_json_object(info_file)
    key, fields = _choose_entry(info, wanted, info_file)
    rate = next((fields[name] for name in _RATE_KEYS if name in fields), info.get('fps'))
    rate_hz = recording.positive_number(rate, f'the frame rate of {key}', info_file)
    metres = _metres_of_codes(fields, info_file) if _is_quantised(fields) else None
    parameters = _ffv1_parameters(key, fields, info_file) if metres is None else {}
    suffix, formats = ('mkv', ('gray16le',)) if metres is None else ('mp4', _QUANTISED_FORMATS)
    if not (depth_files := _videos(path, key, suffix)):
        raise InputError(f'{path / "videos" / key}: it holds no chunk-NNN/file-NNN.{suffix}')
    color_files = _videos(path, key.removesuffix(_SUFFIX), 'mp4') if key.endswith(_SUFFIX) else []

    def samples(with_color: bool) -> Iterator[Sample]:
        colors = _frames(color_files if with_color else [])
        for index, frame in enumerate(_frames(depth_files, formats)):
            load = partial(_depth, frame, metres)
            depth = recording.unstamped_frame(index, rate_hz, load, str(index))
            # Missing colour frames do not affect the depth.
            with contextlib.suppress(StopIteration, InputError):
                yield Color(depth.time_ns, partial(next(colors).to_ndarray, format='bgr24'))
            yield depth

    total = info.get('total_frames')
    notes = [f'depth: {key} at {rate_hz:g} Hz']
    if 'zero_means' in fields:
        notes.append(f'0 is read as not measured; the recording calls it {fields["zero_means"]!r}')
    return Recording(samples, total if type(total) is int else None, 0, False, parameters, notes)


def _walk(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield every key and value, at any depth, the shallowest first."""
    waiting = [value]
    for node in waiting:
        if isinstance(node, dict):
            yield from node.items()
            waiting.extend(node.values())
        elif isinstance(node, list):
            waiting.extend(node)


def _choose_entry(info: dict[str, Any], wanted: str | None, file: Path) -> tuple[str, Any]:
    entries: dict[str, dict[str, Any]] = {}
    for key, entry in _walk(info):
        if key.startswith('observation.'):
            fields = dict(reversed(list(_walk(entry))))
            if key.endswith(_SUFFIX) or any(map(fields.get, _DEPTH_FLAGS)):
                entries[key] = fields | entries.get(key, {})
    if not entries:
        raise InputError(f'{file}: no entry is a depth map or named {_PREFIX}<Name>{_SUFFIX}')
    usable = [key for key, fields in entries.items() if 'debug_channel' not in fields]
    named = [
        key
        for key in entries
        if wanted
        in {key, key.removeprefix(_PREFIX), key.removeprefix(_PREFIX).removesuffix(_SUFFIX)}
    ]
    choices = named if wanted else usable or list(entries)[:1]
    if len(choices) != 1:
        raise InputError(f'{file}: choose with --depth-topic among {", ".join(entries)}')
    if choices[0] not in usable:
        raise InputError(
            f'{file}: {choices[0]} has a debug_channel: it is a diagnostic capture, not depth'
        )
    return choices[0], entries[choices[0]]


def _ffv1_parameters(key: str, fields: dict[str, Any], file: Path) -> dict[str, Any]:
    scale = recording.positive_number(fields.get('depth_scale'), f'depth_scale of {key}', file)
    is_ideal = str(fields.get('sensor_model', '')).lower() == 'none'
    return {'depth_scale': scale, 'max_code_is_clear': is_ideal}


def _is_quantised(fields: dict[str, Any]) -> bool:
    has_quantiser = not fields.keys().isdisjoint(_QUANTISER)
    return has_quantiser or fields.get('video.pix_fmt') in _QUANTISED_FORMATS


def _metres_of_codes(fields: dict[str, Any], file: Path) -> Pixels:
    """Return the depth in metres for each quantised code.

    The codes are evenly spaced in depth, or with `use_log` in log(depth + shift).
    """
    values = _QUANTISER | {
        name: fields[name] for name in _QUANTISER if fields.get(name) is not None
    }
    *lengths, use_log = values.values()
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        near_m, far_m, shift_m = map(float, lengths)
        is_valid = 0 <= near_m < far_m < 1e6 and (not use_log or -near_m < shift_m < 1e6)
        if is_valid and isinstance(use_log, bool):
            space = np.geomspace if use_log else np.linspace
            metres = space(near_m + shift_m, far_m + shift_m, _QUANTISER_LEVELS) - shift_m
            metres[0] = 0  # pixels without depth are stored as code 0
            return metres.astype(np.float32)
    raise InputError(f'{file}: invalid depth quantisation settings: {values!r:.200}')


def _videos(path: Path, key: str, suffix: str) -> list[Path]:
    files = (path / 'videos' / key).glob(f'chunk-*/file-*.{suffix}')
    return recording.in_order(files)


def _frames(files: list[Path], formats: tuple[str, ...] = ()) -> Iterator[Any]:
    av = require('av')
    for file in files:
        try:
            with av.open(str(file)) as container:
                stream = container.streams.video[0]
                check_size(stream.width, stream.height)
                if formats and (kind := getattr(stream.format, 'name', None)) not in formats:
                    raise InputError(f'its pixels are {kind}, not {formats[0]} depth')
                time_s = 0.0
                for frame in container.decode(stream):
                    time_s = frame.time or 0.0
                    yield frame
                # A truncated Matroska file ends without an error, so compare with the length in its
                # header.
                length_s = (container.duration or 0) / av.time_base
                if length_s - time_s > 1.5 / (stream.average_rate or 1):
                    raise InputError(f'it is cut short, at {time_s:.1f} of {length_s:.1f} s')
        except (av.FFmpegError, InputError, IndexError) as error:
            raise InputError(f'{file}: {one_line(error)}') from error


def _depth(frame: Any, metres: Pixels | None) -> Pixels:
    plane = frame.planes[0]
    rows = np.frombuffer(plane, '<u2').reshape(-1, plane.line_size // 2)
    codes = rows[: frame.height, : frame.width]
    return codes.copy() if metres is None else metres.take(codes, mode='clip')
