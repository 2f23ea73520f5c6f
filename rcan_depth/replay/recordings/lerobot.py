"""LeRobot-style recordings: depth as lossless FFV1 video, and colour as MP4."""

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


def open_lerobot(path: Path, wanted: str | None) -> Recording:
    """Open the depth stream of a data set, or the wanted one if it has several."""
    info_file = path / 'meta' / 'info.json'
    info = read_json_object(info_file)
    key, fields = _choose_entry(info, wanted, info_file)
    rate = next((fields[name] for name in _RATE_KEYS if name in fields), info.get('fps'))
    rate_hz = recording.positive_number(rate, f'the frame rate of {key}', info_file)
    scale = fields.get('depth_scale')
    parameters = {
        'depth_scale': recording.positive_number(scale, f'depth_scale of {key}', info_file),
        'max_code_is_clear': str(fields.get('sensor_model', '')).lower() == 'none',
    }
    depth_files = _videos(path, key, 'mkv')
    if not depth_files:
        raise InputError(f'{path / "videos" / key}: it holds no chunk-NNN/file-NNN.mkv')
    color_files = _videos(path, key.removesuffix(_SUFFIX), 'mp4')

    def samples(with_color: bool) -> Iterator[Sample]:
        colors = _frames(color_files if with_color else [], is_depth=False)
        for index, frame in enumerate(_frames(depth_files, is_depth=True)):
            depth = recording.unstamped_frame(index, rate_hz, partial(_codes, frame), str(index))
            with contextlib.suppress(StopIteration, InputError):  # depth is whole without colour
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
        if key.startswith(_PREFIX) and key.endswith(_SUFFIX):
            entries[key] = dict(reversed(list(_walk(entry)))) | entries.get(key, {})
    if not entries:
        raise InputError(f'{file}: it has no entry {_PREFIX}<Name>{_SUFFIX}, so there is no depth')
    usable = [key for key, fields in entries.items() if 'debug_channel' not in fields]
    named = [key for key in entries if wanted in {key, key[len(_PREFIX) : -len(_SUFFIX)]}]
    choices = named if wanted else usable or list(entries)[:1]
    if len(choices) != 1:
        raise InputError(f'{file}: choose with --depth-topic among {", ".join(entries)}')
    if choices[0] not in usable:
        raise InputError(
            f'{file}: {choices[0]} has a debug_channel: it is a diagnostic capture, not depth'
        )
    return choices[0], entries[choices[0]]


def _videos(path: Path, key: str, suffix: str) -> list[Path]:
    files = (path / 'videos' / key).glob(f'chunk-*/file-*.{suffix}')
    return recording.in_order(files)


def _frames(files: list[Path], *, is_depth: bool) -> Iterator[Any]:
    av = require('av')
    for file in files:
        try:
            with av.open(str(file)) as container:
                stream = container.streams.video[0]
                check_size(stream.width, stream.height)
                if is_depth and (kind := getattr(stream.format, 'name', None)) != 'gray16le':
                    raise InputError(f'its pixels are {kind}, not gray16le depth')
                time_s = 0.0
                for frame in container.decode(stream):
                    time_s = frame.time or 0.0
                    yield frame
                # A cut Matroska file ends without an error, but its header still has the length.
                length_s = (container.duration or 0) / av.time_base
                if length_s - time_s > 1.5 / (stream.average_rate or 1):
                    raise InputError(f'it is cut short, at {time_s:.1f} of {length_s:.1f} s')
        except (av.FFmpegError, InputError, IndexError) as error:
            raise InputError(f'{file}: {one_line(error)}') from error


def _codes(frame: Any) -> Pixels:
    plane = frame.planes[0]
    rows = np.frombuffer(plane, '<u2').reshape(-1, plane.line_size // 2)
    return rows[: frame.height, : frame.width].copy()
