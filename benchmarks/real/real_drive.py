"""A real lidar bag, decoded once, and the product's replay of any part of it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rcan_depth.clock import Now
from rcan_depth.gate.decision import Decision
from rcan_depth.gate.items import Command
from rcan_depth.geometry import Odometry
from rcan_depth.replay.playback import Playback
from rcan_depth.replay.recordings.recording import Input, Ranges, Sample, Transforms
from rcan_depth.replay.recordings.sources import open_recording
from rcan_depth.replay.run import Options, Row, Run
from rcan_depth.replay.stops import Stops
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import read_params_file, resolve
from rcan_depth.settings.zones import ZonesSettings


class Log(Stops):
    """Also keeps the speed that was asked for and the one that was sent, at every decision."""

    def __init__(self) -> None:
        super().__init__()
        self.speeds: list[tuple[float, float, float]] = []
        self.limits: list[str] = []

    def note(self, now_s: float, decision: Decision) -> None:
        """Take in a decision."""
        super().note(now_s, decision)
        self.speeds.append((now_s, abs(decision.asked.linear), abs(decision.sent.linear)))
        # A command that was turned down stays so after its cause has ended.
        self.limits.append(decision.limit.cause or 'awaiting the next command')


class Drive:
    """A bag's folder with its `params.yaml`. Places are x + iy in the frame of its odometry."""

    def __init__(self, folder: Path, duration_s: float) -> None:
        self.name = folder.resolve().name
        given = read_params_file(folder / 'params.yaml', 'safety_gate')
        self.settings = resolve(GateSettings, given)[0]
        self.lidars = {each.name: each for each in self.settings.sensors if each.kind == 'scan'}
        self._zones = resolve(ZonesSettings, given)[0]
        with open_recording(folder, given=given) as self._recording:
            self.samples = [s for s in self._recording.samples(False) if self.s(s) < duration_s]
        inputs = [(self.s(each), each.item) for each in self.samples if isinstance(each, Input)]
        self.commands = [(s, item.velocity) for s, item in inputs if isinstance(item, Command)]
        poses = [(s, *item.pose) for s, item in inputs if isinstance(item, Odometry)]
        times_s, self.places, headings = np.array(poses or [(0, 0, 0)], complex).T
        self.times_s, self._headings = times_s.real, np.unwrap(headings.real)
        self.way_m = np.append(0, abs(np.diff(self.places)).cumsum())

    def s(self, sample: Sample) -> float:
        """Return a sample's time, from the start of the bag."""
        return (sample.time_ns - self._recording.start_ns) / 1e9

    def between(self, from_s: float, to_s: float) -> list[Sample]:
        """Cut out a part, with the static transforms."""
        return [
            each
            for each in self.samples
            if from_s <= self.s(each) <= to_s or (isinstance(each, Transforms) and each.is_static)
        ]

    def is_scan(self, sample: Sample) -> bool:
        """Whether a sample is of a 2D lidar."""
        return isinstance(sample, Ranges) and sample.sensor in self.lidars

    def pose(self, time_s: Any) -> tuple[Any, Any]:
        """Return the robot's place, and its heading as a number of length 1."""
        heading = np.interp(time_s, self.times_s, self._headings)
        return np.interp(time_s, self.times_s, self.places), np.exp(1j * heading)

    def beams(self, scan: Ranges) -> tuple[complex, Any, Any]:
        """Return a scan's origin and directions in the robot's frame; no echo is infinitely far."""
        message, mount = scan.message, self.lidars[scan.sensor].mount
        angles = message.angle_min + message.angle_increment * np.arange(len(message.ranges))
        angles = np.radians(mount.yaw_deg) + (angles if abs(mount.roll_deg) < 90 else -angles)
        is_echo = (message.ranges > max(message.range_min, 0.02)) & (
            message.ranges < message.range_max
        )
        ranges_m = np.where(is_echo, message.ranges, np.inf)
        return complex(mount.x_m, mount.y_m), np.exp(1j * angles), ranges_m

    def replay(self, samples: Sequence[Sample]) -> tuple[Run, Log, Iterator[Row]]:
        """Start a fresh gate, which takes in the samples as the rows are drawn."""
        part = dataclasses.replace(self._recording, samples=lambda _: iter(samples))
        run = Run(self._zones, self.settings, Options(), part)
        run.stops = log = Log()
        return run, log, Playback(part, [run], Options()).rows()

    def surroundings(self, run: Run, time_s: float) -> dict[str, Any]:
        """Ask a run's gate for its view from above."""
        return run.gate.surroundings(Now.offline(time_s, self._recording.start_ns))
