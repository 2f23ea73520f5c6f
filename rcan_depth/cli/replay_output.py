"""What `rcan_depth replay` writes: rows, pictures and the summary."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

import cv2

from rcan_depth.incidents.pictures import from_above
from rcan_depth.observation import MAIN
from rcan_depth.replay.expectation import describe
from rcan_depth.replay.playback import Playback
from rcan_depth.replay.recordings.recording import Recording
from rcan_depth.replay.run import Row, Run
from rcan_depth.replay.stops import Stop
from rcan_depth.sensors.images.overlay import encode_jpeg
from rcan_depth.settings.gate import GateSettings
from rcan_depth.zones import CM_FIELDS

Sink = Callable[[Row], None]


def print_json(row: Row) -> None:
    """Print the obstacles JSON with the gate's state."""
    print(json.dumps({**row.obstacles, 'state': row.state}))


def csv_sink(file: TextIO) -> Sink:
    """Write the CSV header, and return a function that writes one row."""
    writer = csv.writer(file, lineterminator='\n')
    writer.writerow(['time_s', 'frame', *CM_FIELDS, 'blind', 'state', 'cause', 'speed_mps'])

    def write(row: Row) -> None:
        # A spreadsheet would run a file name that starts like a formula.
        name = f"'{row.name}" if row.name.lstrip().startswith(('=', '+', '-', '@')) else row.name
        zones = [*map(row.obstacles.get, CM_FIELDS), ' '.join(row.obstacles.get('blind', []))]
        writer.writerow(
            [f'{row.time_s:.3f}', name, *zones, row.state, row.cause, f'{row.speed_mps:.3f}']
        )

    return write


def picture_sink(folder: Path, playback: Playback, run: Run) -> Sink:
    """Return a function that saves pictures of each new stop.

    It saves the depth overlay and, if braking is enabled, a top view of the map. For a stop on
    stale depth, the overlay shows the last frame before the gap.
    """
    folder.mkdir(parents=True, exist_ok=True)
    saved = 0

    def save(_: Row | None = None) -> None:
        nonlocal saved
        for stop in run.stops.found[saved:]:
            saved += 1
            name = f'stop-{saved:03d}-{stop.time_s:.2f}s-{stop.cause}'
            if (image := playback.overlay(run)) is not None:
                (folder / f'{name}.jpg').write_bytes(encode_jpeg(image, 90))
            if run.gate_settings.braking.enabled:
                above = cv2.imencode('.png', from_above(run.surroundings()))[1]
                (folder / f'{name}-above.png').write_bytes(above.tobytes())

    playback.before_frame = save
    return save


def summary(recording: Recording, playback: Playback, runs: dict[str, Run]) -> Iterator[str]:
    """Describe the recording, and then each run."""
    rate = f' at {(playback.frames - 1) / playback.span_s:.1f} Hz' if playback.span_s else ''
    yield f'frames   {playback.frames} in {playback.span_s:.1f} s{rate}'
    longest = f'the longest interval is {playback.longest_gap_s:.2f} s'
    has_camera = MAIN in recording.primary_sensors
    timeout = 'depth_timeout_s' if has_camera else "their sensor's timeout_s"
    yield f'gaps     {playback.gaps} over {timeout}; {longest}'
    if playback.unusable:
        yield f'unusable {playback.unusable}, the first {playback.first_unusable}'
    for label, run in runs.items():
        if label:
            yield ''
            yield label
        yield 'nearest  ' + ('{} cm at {:.2f} s'.format(*run.nearest) if run.nearest else 'none')
        unchecked = _unchecked(run.gate_settings) if has_camera else ''
        yield f'stops    {len(run.stops.found)}{unchecked}'
        yield from map(describe, run.stops.found)
        if incident := recording.incident:
            time_s = (incident.time_ns - recording.start_ns) / 1e9
            yield f'incident {incident.id}'
            yield describe(Stop(time_s, incident.cause, incident.reason))
            again = run.stops.nearest(incident.event, Stop(time_s, incident.cause, ''))
            yield f'reproduced at {again.time_s:.2f} s' if again else 'not reproduced'


def _unchecked(settings: GateSettings) -> str:
    if settings.depth_enabled:
        return ''
    origin = f' (see {settings.rcan_config})' if settings.rcan_config else ''
    return f', since depth_enabled is false{origin}: the gate does not look at depth'
