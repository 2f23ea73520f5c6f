"""Feeds one pass over a recording to any number of runs."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence

from rcan_depth.errors import InputError, one_line
from rcan_depth.observation import MAIN
from rcan_depth.replay.recordings.recording import (
    CameraInfo,
    Color,
    Depth,
    Input,
    Ranges,
    Recording,
    Transforms,
)
from rcan_depth.replay.run import Options, Row, Run
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.images.overlay import render_overlay
from rcan_depth.sensors.transforms import Tree


class Playback:
    """Decodes each frame once for all runs, and counts frames, gaps and unusable frames."""

    def __init__(self, recording: Recording, runs: Sequence[Run], options: Options) -> None:
        self._recording = recording
        self._runs = runs
        self._options = options
        self._tree = Tree()
        self._intrinsics: dict[str, Intrinsics] = {}
        self._color_camera: Intrinsics | None = None
        self._color: Color | None = None
        self._next_color: Color | None = None
        self._first_s = self._last_s = math.nan
        self._last_frame_s: dict[str, float] = {}
        self._now_s = 0.0
        self.frames = self.gaps = self.unusable = 0
        self.longest_gap_s = 0.0
        self.first_unusable = ''
        self.error = ''
        self.before_frame: Callable[[], None] = lambda: None

    @property
    def span_s(self) -> float:
        """The time from the first frame to the last."""
        return self._last_s - self._first_s if self.frames else 0.0

    def rows(self, *, with_color: bool = False) -> Iterator[Row]:
        """Play the recording, and yield the first run's row for each frame.

        A read error ends the playback. Its message is then in `error`.
        """
        start_s, duration_s = self._options.start_s, self._options.duration_s
        try:
            for sample in self._recording.samples(with_color):
                now_s = (sample.time_ns - self._recording.start_ns) / 1e9
                if duration_s is not None and now_s >= start_s + duration_s - 1e-9:
                    break
                if isinstance(sample, CameraInfo | Color | Transforms):
                    self._remember(sample)
                elif now_s >= start_s:
                    with self._reporting_damaged_incident():
                        yield from self._play(now_s, sample)
            for run in self._runs:
                with self._reporting_damaged_incident():
                    run.check_health(self._now_s)
        except InputError as error:
            self.error = str(error)

    def overlay(self, run: Run) -> Pixels | None:
        """Render the latest frame."""
        if run.seen is None:
            return None
        color = None
        with contextlib.suppress(InputError):
            color = self._color.load() if self._color else None
        cameras = (self._intrinsics.get(MAIN), self._color_camera)
        return render_overlay(
            run.seen.frame, color, run.zones_settings.overlay, cameras, run.seen.zones
        )

    @contextlib.contextmanager
    def _reporting_damaged_incident(self) -> Iterator[None]:
        """Report any exception during an incident's replay as damage to that incident.

        A damaged checkpoint can make the gate fail when it is restored, or several steps later.
        """
        try:
            yield
        except Exception as error:
            if not (incident := self._recording.incident):
                raise
            fault = f'{error} is missing' if isinstance(error, KeyError) else one_line(error)
            raise InputError(
                f'incident {incident.id} has a damaged checkpoint or record: {fault}'
            ) from error

    def _remember(self, sample: CameraInfo | Color | Transforms) -> None:
        if isinstance(sample, Color):
            self._next_color = sample
        elif isinstance(sample, Transforms):
            for transform in sample.message.transforms:
                self._tree.add(transform, static=sample.is_static)
        elif sample.is_color:
            self._color_camera = sample.intrinsics
        else:
            self._intrinsics[sample.sensor] = sample.intrinsics

    def _play(self, now_s: float, sample: Depth | Ranges | Input) -> Iterator[Row]:
        self._now_s = now_s
        for run in self._runs:
            run.advance(now_s)
            if isinstance(sample, Input):
                run.feed(now_s, sample.item)
        if isinstance(sample, Input):
            return
        if self._recording.is_frame(sample) and not self._runs[0].is_in_lead_in:
            self.before_frame()
            self._color = self._next_color
            self._count_frame(now_s, sample.sensor)
            yield self._feed_reading(now_s, sample)
        else:
            self._feed_reading(now_s, sample)

    def _count_frame(self, now_s: float, sensor: str) -> None:
        settings = self._runs[0].gate_settings
        timeouts_s = {each.name: each.timeout_s or math.inf for each in settings.sensors}
        gap_s = now_s - self._last_frame_s.get(sensor, now_s)
        self.longest_gap_s = max(self.longest_gap_s, gap_s)
        if gap_s > timeouts_s.get(sensor, settings.depth_timeout_s):
            self.gaps += 1
        if not self.frames:
            self._first_s = now_s
        self.frames, self._last_s, self._last_frame_s[sensor] = self.frames + 1, now_s, now_s

    def _feed_reading(self, now_s: float, sample: Depth | Ranges) -> Row:
        if isinstance(sample, Depth):
            return self._feed_depth(now_s, sample)
        rows = [run.ranges(now_s, sample, self._tree) for run in self._runs]
        return rows[0]

    def _feed_depth(self, now_s: float, depth: Depth) -> Row:
        try:
            codes, lens = depth.load(), self._intrinsics.get(depth.sensor)
            rows = [run.frame(now_s, depth, codes, lens, self._tree) for run in self._runs]
        except InputError as error:
            self.unusable += 1
            whose = f' of sensors.{depth.sensor}' if depth.sensor else ''
            self.first_unusable = self.first_unusable or f'at {now_s:.2f} s{whose}: {error}'
            return self._runs[0].row(now_s, depth.name, {'available': False, 'reason': str(error)})
        return rows[0]
